tui_dep = declare_dependency()
