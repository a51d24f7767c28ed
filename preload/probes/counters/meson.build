preload_sources += files('constants.c', 'counters.c', 'exits.c', 'hook_calls.c', 'open_frames.c', 'stubs.c',
  architecture / 'code.c')
