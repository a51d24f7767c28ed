decoder_sources = files('decode.c')
unwind_sources += files('counter.c', 'detour.S', 'edges.c', 'glue.S', 'rows.c')
libunwind = declare_dependency()
libunwind_link_args = []
