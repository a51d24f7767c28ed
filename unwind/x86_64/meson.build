decoder_sources = files('decode.c')
unwind_sources += files('detour.S', 'glue.S', 'rows.c', 'vectors.c')
libunwind = dependency('libunwind')
libunwind_link_args = ['-lunwind']
