project('calltime', 'c',
  version: '0.1.0',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'])

add_project_arguments('-D_GNU_SOURCE', '-DCT_VERSION="@0@"'.format(meson.project_version()), language: 'c')
cc = meson.get_compiler('c')
root = include_directories('.')

subdir('format')
subdir('rules')
subdir('debuginfo')
subdir('report')
subdir('unwind')
subdir('values')
subdir('preload')
subdir('control')
subdir('tests')
