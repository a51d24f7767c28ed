story = declare_dependency(
  link_with: static_library('story', 'story.c', dependencies: [criterion, report_dep]),
  dependencies: report_dep)

# Each test is NAME.c, with what it needs.
unit_tests = {
  'damage': story,
  'decode': unwind_dep,
  'replay': story,
  'round_trip': report_dep,
  'rules': rules_dep,
  'views': story,
  'walk': unwind_dep,
}

foreach name, needs : unit_tests
  test(name, executable(name, name + '.c', dependencies: [criterion, needs]), suite: 'unit', timeout: 120)
endforeach
