preload_sources += files('hooks.S', 'thunks.S')
