preload_sources += files('keeping.c', 'rings.c', 'spikes.c')
