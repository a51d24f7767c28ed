libdwarf = dependency('libdwarf', required: false, include_type: 'system')
if not libdwarf.found()
  # Debian 12's has no pkg-config file.
  libdwarf = declare_dependency(
    dependencies: cc.find_library('dwarf', has_headers: 'libdwarf/libdwarf.h'),
    compile_args: '-isystem/usr/include/libdwarf')
endif

dwarf_sources = files('debug_file.c', 'debug_info.c', 'die.c', 'index.c', 'lines.c', 'list.c', 'ranges.c')
