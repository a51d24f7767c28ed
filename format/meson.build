# The writing half also runs inside the profiled program, so it uses neither malloc nor stdio.
format_writer_sources = files('drain.c', 'leader.c', 'mail.c', 'output.c', 'seal.c', 'spool.c', 'system.c', 'text.c',
                              'trace.c')
format_pack_sources = files('pack.c', 'planes.c', architecture / 'groups.c')
format_sources = format_writer_sources + format_pack_sources + files('reader.c', 'unpack.c', architecture / 'decode.c')

# Not through pkg-config, which would pair another prefix's header with the system's archive. pack.c uses the part of
# the interface that changes between versions.
zstd = cc.find_library('zstd', has_headers: 'zstd.h', static: true)
format_dep = declare_dependency(
  link_with: static_library('format', format_sources, include_directories: root, dependencies: zstd),
  include_directories: root,
  dependencies: zstd)

# Only the commands have GLib.
glib = dependency('glib-2.0', version: '>=2.68', include_type: 'system')
notebook_dep = declare_dependency(
  link_with: static_library('notebook', 'notebook.c', include_directories: root, dependencies: glib),
  dependencies: [format_dep, glib])
