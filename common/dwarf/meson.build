libdwarf = dependency('libdwarf', required: false, include_type: 'system')
if not (libdwarf.found() and cc.has_header('libdwarf.h', dependencies: libdwarf))
  # Debian 12's has no pkg-config file, and Debian 13's names a folder of headers that does not exist.
  libdwarf = declare_dependency(
    dependencies: cc.find_library('dwarf', has_headers: 'libdwarf/libdwarf.h'),
    compile_args: '-isystem/usr/include/libdwarf')
endif

dwarf_sources = files('debug_info.c', 'die.c', 'index.c', 'line_program.c', 'lines.c', 'list.c', 'ranges.c')
