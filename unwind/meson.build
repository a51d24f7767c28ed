unwind_sources = files('detour.c', 'landing.c', 'lsda.c', 'memory.c', 'rule.c', 'site.c', 'stack.c', 'walk.c')

# Here, in preload/ and in values/, the folder of this name holds what depends on the processor.
subdir(architecture)
unwind_sources += decoder_sources

unwind_library = static_library('unwind_rules', unwind_sources, include_directories: root,
                                dependencies: libunwind.partial_dependency(compile_args: true),
                                gnu_symbol_visibility: 'hidden')
unwind_dep = declare_dependency(link_with: unwind_library, include_directories: root, dependencies: libunwind)
