# Where the installed library is, seen from the installed command, so that the two can move together.
library_from_bindir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'), get_option('prefix') / get_option('libdir'),
  check: true).stdout().strip()

calltime = executable('calltime',
  files('broker.c', 'explain.c', 'flags.c', 'inspect.c', 'main.c', 'names.c', 'places.c', 'recording.c', 'rules.c',
        'run.c', 'run_options.c', 'sampling.c', 'say.c', 'signals.c', 'steer.c', 'tender.c'),
  c_args: '-DCT_LIBRARY_FROM_BINDIR="@0@"'.format(library_from_bindir),
  dependencies: [notebook_dep, settings_dep],
  install: true)

executable('signal-witness', 'witness.c', install: true, install_dir: get_option('libdir') / 'calltime')
