decoder_sources = files('decode.c')
unwind_sources += files('detour.S', 'glue.S', 'vectors.c')
