preload_sources += files('donors.c', 'places.c', 'reserves.c', 'ring.c', 'sampler.c', 'stretch.c', 'unwinding.c')
