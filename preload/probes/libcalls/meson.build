preload_sources += files('definers.c', 'imports.c', 'records.c', 'skipped.c', 'slot_uses.c')
