unwind_sources += files('detour.S', 'rows.c')
libunwind = dependency('libunwind')
libunwind_link_args = ['-lunwind']
