unwind_sources += files('edges.c', 'position.S', 'rows.c', 'trampoline.S')
libunwind = declare_dependency()
libunwind_link_args = []
