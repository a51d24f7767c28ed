preload_sources += files('definers.c', 'imports.c', 'patch.c', 'relays.c', 'skipped.c', 'slot_uses.c')
