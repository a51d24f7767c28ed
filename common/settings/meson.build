settings_sources = files('filter.c', 'pattern.c', 'settings.c', 'triggers.c', 'units.c')
settings_dep = declare_dependency(link_with: static_library('settings', settings_sources, dependencies: base_dep),
                                  dependencies: base_dep)
