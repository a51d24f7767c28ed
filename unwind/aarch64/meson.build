decoder_sources = files('decode.c')
unwind_sources += files('counter.c', 'detour.S', 'edges.c', 'glue.S', 'signed_rows.c')
