# The writing half also runs inside the profiled program, so it uses neither malloc nor stdio.
format_writer_sources = files('spool/beacon.c', 'spool/broker.c', 'spool/drain.c', 'spool/kept.c', 'spool/life.c',
                              'spool/mail.c', 'spool/output.c', 'spool/present.c', 'spool/seal.c', 'spool/shelf.c',
                              'spool/spikes.c', 'spool/spool.c', 'trace/leader.c', 'trace/trace.c')
format_pack_sources = files('codec/pack.c', 'codec/planes.c', 'codec' / architecture / 'groups.c')
format_reader_sources = files('codec/unpack.c', 'codec' / architecture / 'decode.c', 'trace/reader.c')

# Not through pkg-config, which would pair another prefix's header with the system's archive. pack.c uses the part of
# the interface that changes between versions.
zstd = cc.find_library('zstd', has_headers: 'zstd.h', static: true)
format_dep = declare_dependency(
  link_with: static_library('format', format_writer_sources, format_pack_sources, format_reader_sources,
                            dependencies: [base_dep, zstd]),
  dependencies: [base_dep, zstd])

# Only the commands have GLib.
glib = dependency('glib-2.0', version: '>=2.68', include_type: 'system')
notebook_dep = declare_dependency(
  link_with: static_library('notebook', 'trace/notebook.c', include_directories: root, dependencies: glib),
  dependencies: [format_dep, glib])
