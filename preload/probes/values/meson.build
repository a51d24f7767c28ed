preload_sources += files('planner.c', 'plans.c', 'raised.c')
