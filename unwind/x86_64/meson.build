unwind_sources += files('rows.c', 'trampoline.S')
libunwind = dependency('libunwind')
libunwind_link_args = ['-lunwind']
