unwind_sources = files('detour.c', 'landing.c', 'lsda.c', 'memory.c', 'rule.c', 'site.c', 'stack.c', 'walk.c')

# Here, in preload/ and in values/, the folder of this name holds what depends on the processor.
architecture = host_machine.cpu_family()
if architecture not in ['aarch64', 'x86_64']
  error('calltime supports x86-64 and aarch64, not ' + architecture)
endif
subdir(architecture)
unwind_sources += decoder_sources

libunwind = dependency('libunwind')
unwind_library = static_library('unwind_rules', unwind_sources, include_directories: root,
                                dependencies: libunwind.partial_dependency(compile_args: true),
                                gnu_symbol_visibility: 'hidden')
unwind_dep = declare_dependency(link_with: unwind_library, include_directories: root, dependencies: libunwind)
