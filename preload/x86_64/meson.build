preload_sources += files('hooks.S', 'layout.c', 'thunks.S')
