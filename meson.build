project('calltime', 'c',
  version: '0.2.0',
  meson_version: '>=0.61',
  # On a Debian without dpkg-dev, Meson would choose /usr/local/lib64, where the loader does not look.
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'libdir=lib', 'warning_level=2'])

add_project_arguments('-D_GNU_SOURCE', '-DCT_VERSION="@0@"'.format(meson.project_version()), language: 'c')
add_project_arguments('-DCT_ASSERTIONS=@0@'.format((get_option('buildtype') == 'debug').to_int()), language: 'c')
cc = meson.get_compiler('c')
root = include_directories('.')

architecture = host_machine.cpu_family()
if architecture not in ['aarch64', 'x86_64']
  error('calltime supports x86-64 and aarch64, not ' + architecture)
endif

subdir('common/base')
subdir('common/format')
subdir('common/settings')
subdir('unwind')
subdir('preload')
if get_option('runtime_only')
  subdir_done()
endif

subdir('common/dwarf')
subdir('report')
subdir('plugins/values')
if architecture == 'x86_64'
  subdir('plugins/prologues')
endif
subdir('control')
subdir('docs/man')
subdir('scripts/completion')
subdir('tests')

# Under --as-needed the linker drops the library if it sees no call of a hook: under gcc's LTO, or if only a program's
# own libraries are instrumented.
import('pkgconfig').generate(name: 'calltime',
  description: 'Function-level profiler. calltime.h needs only the Cflags; the Libs make a program record itself',
  libraries: ['-L${libdir}', '-Wl,--push-state,--no-as-needed', '-lcalltime', '-Wl,--pop-state'])

meson.add_install_script('scripts/after-install')
