unwind_sources += files('detour.S', 'edges.c', 'position.S', 'rows.c')
libunwind = declare_dependency()
libunwind_link_args = []
