preload_sources += files('hooks.S', 'layout.c', 'observe.S', 'thunks.S')
