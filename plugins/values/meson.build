planner_sources = files(
  'compiler.c', 'entry.c', 'follow.c', 'function.c', 'location.c', 'moves.c', 'parameter.c', 'places.c', 'planner.c',
  'signature.c', 'spelling.c', 'types.c', architecture / 'convention.c', architecture / 'operation.c')

# It runs inside other people's programs, so it is never built with a sanitizer.
planner = shared_module('calltime-values', planner_sources, dwarf_sources, reader_sources,
  name_prefix: '',
  include_directories: root,
  dependencies: [libdwarf, zstd, dependency('zlib')],
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none'],
  link_args: '-Wl,--exclude-libs,ALL,--gc-sections,-z,now,-z,defs',
  install: true,
  install_dir: get_option('libdir') / 'calltime')
