story = declare_dependency(
  link_with: static_library('story', 'story.c', dependencies: [criterion, report_dep]),
  dependencies: report_dep)

# Each test is NAME.c, with what it needs.
unit_tests = {
  'analysis': story,
  'comparison': story,
  'damage': story,
  'digests': story,
  'elf': base_dep,
  'drain': declare_dependency(dependencies: format_dep, link_args: '-Wl,--wrap=ct_output_append'),
  'headlines': story,
  'map': base_dep,
  'omissions': story,
  'patches': story,
  'processes': story,
  'layout': story,
  'names': base_dep,
  'reduced': story,
  'replay': story,
  'round_trip': report_dep,
  'rules': settings_dep,
  'samples': story,
  'seccomp': declare_dependency(sources: '../../preload/host/seccomp.c', dependencies: base_dep),
  'selection': story,
  'shortening': story,
  'system': base_dep,
  'value_views': story,
  'views': story,
  'walk': unwind_dep,
}
if architecture == 'x86_64'
  unit_tests += {
    'constants': declare_dependency(dependencies: unwind_dep,
      sources: ['../../preload/probes/counters/constants.c', '../../preload/probes/counters/x86_64/code.c']),
    'decode': unwind_dep,
    'decode_real_code': declare_dependency(dependencies: [unwind_dep, zydis]),
  }
endif

foreach name, needs : unit_tests
  test(name, executable(name, name + '.c', dependencies: [criterion, needs]), suite: 'unit', timeout: 120)
endforeach
