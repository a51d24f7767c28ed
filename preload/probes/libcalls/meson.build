preload_sources += files('definers.c', 'imports.c', 'relays.c', 'skipped.c', 'slot_uses.c')
