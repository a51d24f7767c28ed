preload_sources += files('../../host/aarch64/jmpbuf.S', 'hooks.S', 'thunks.S')
