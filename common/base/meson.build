# All of this may run inside the profiled program, so none of it uses malloc or stdio.
# The plug-ins build these too.
reader_sources = files('debug_file.c', 'elf.c', 'system.c', 'text.c', 'cpu' / architecture / 'decode.c')
if architecture == 'x86_64'
  reader_sources += files('cpu/x86_64/encoding.c')
endif
base_sources = reader_sources + files('arena.c', 'demangle.c', 'glob.c', 'machine.c', 'map.c',
  'names/fortran.c', 'names/naming.c', 'names/near.c', 'names/parse_expression.c', 'names/parse_name.c',
  'names/parse_type.c', 'names/parser.c', 'names/print.c', 'names/symbol_index.c',
  'cpu' / architecture / 'glue.S', architecture == 'x86_64' ? 'cpu/x86_64/vectors.c' : 'cpu/aarch64/counter.c')

iberty = cc.find_library('iberty', static: true)
# With this folder on the include path, our elf.h would hide the system's.
base_dep = declare_dependency(
  link_with: static_library('base', base_sources, include_directories: root, implicit_include_directories: false,
    dependencies: iberty),
  include_directories: root,
  dependencies: iberty)
