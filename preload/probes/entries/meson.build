preload_sources += files('calls.c', 'choice.c', 'counting.c', 'entries.c', 'outcomes.c', 'readers.c', 'routines.c',
  'runtimes.c', 'slots.c', architecture / 'code.c')
