rules_sources = files('demangle.c', 'filter.c', 'glob.c', 'pattern.c', 'settings.c', 'units.c')

iberty = cc.find_library('iberty', has_headers: 'libiberty/demangle.h', static: true)
rules_dep = declare_dependency(
  link_with: static_library('rules', rules_sources, include_directories: root, dependencies: iberty),
  include_directories: root,
  dependencies: iberty)
