# All of this may run inside the profiled program, so none of it uses malloc or stdio.
decoder_sources = files('cpu' / architecture / 'decode.c')
base_sources = decoder_sources + files('arena.c', 'demangle.c', 'glob.c', 'map.c', 'system.c', 'text.c',
  'cpu' / architecture / 'glue.S', architecture == 'x86_64' ? 'cpu/x86_64/vectors.c' : 'cpu/aarch64/counter.c')

iberty = cc.find_library('iberty', has_headers: 'libiberty/demangle.h', static: true)
base_dep = declare_dependency(
  link_with: static_library('base', base_sources, include_directories: root, dependencies: iberty),
  include_directories: root,
  dependencies: iberty)
