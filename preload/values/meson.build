preload_sources += files('capture.c', 'planner.c', 'plans.c', 'raised.c', 'results.c')
