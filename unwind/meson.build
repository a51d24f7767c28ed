unwind_sources = files('detour.c', 'landing.c', 'lsda.c', 'memory.c', 'rule.c', 'site.c', 'stack.c', 'walk.c',
                       'x86_64/decode.c', 'x86_64/detour.S', 'x86_64/glue.S', 'x86_64/vectors.c')

libunwind = dependency('libunwind')
unwind_library = static_library('unwind_rules', unwind_sources, include_directories: root,
                                dependencies: libunwind.partial_dependency(compile_args: true),
                                gnu_symbol_visibility: 'hidden')
unwind_dep = declare_dependency(link_with: unwind_library, include_directories: root, dependencies: libunwind)
