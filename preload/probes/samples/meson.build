preload_sources += files('places.c', 'ring.c', 'sampler.c', 'unwinding.c')
