unwind_sources = files('cfi.c', 'detour.c', 'fdes.c', 'landing.c', 'lsda.c', 'site.c', 'stack.c', 'trampoline.c', 'walk.c')
subdir(architecture)

unwind_library = static_library('unwind_rules', unwind_sources, gnu_symbol_visibility: 'hidden',
                                dependencies: [base_dep, libunwind.partial_dependency(compile_args: true)])
unwind_dep = declare_dependency(link_with: unwind_library, dependencies: [base_dep, libunwind])
