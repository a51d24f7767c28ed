# The flags of ncursesw.pc would redefine _XOPEN_SOURCE and _DEFAULT_SOURCE, which _GNU_SOURCE already sets.
tui_needs = [report_dep, dependency('ncursesw').partial_dependency(link_args: true, links: true)]
tui_sources = files(
  'browser.c', 'frame.c', 'grid.c', 'job.c', 'keys.c', 'library.c', 'order.c', 'pages.c', 'paint.c', 'screen.c',
  'search.c', 'sheet.c', 'steer.c', 'tty.c', 'tui.c')
tui_dep = declare_dependency(
  link_with: static_library('tui', tui_sources, c_args: '-DNCURSES_WIDECHAR=1', dependencies: tui_needs),
  dependencies: tui_needs)
