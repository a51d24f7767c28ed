report_sources = files(
  'escape.c', 'formats.c', 'help.c', 'options.c', 'output.c', 'progress.c', 'report.c', 'words.c',
  'read/index.c', 'read/input.c', 'read/notes.c', 'read/patches.c', 'read/processes.c', 'read/settle.c',
  'read/signature.c', 'read/trace.c',
  'reduce/advice.c', 'reduce/amend.c', 'reduce/chain.c', 'reduce/claims.c', 'reduce/cursor.c', 'reduce/digest.c',
  'reduce/feed.c', 'reduce/fibers.c', 'reduce/findings.c', 'reduce/graph.c', 'reduce/histogram.c', 'reduce/idle.c',
  'reduce/ledger.c', 'reduce/pairing.c', 'reduce/paths.c', 'reduce/payer.c', 'reduce/player.c', 'reduce/query.c',
  'reduce/raised.c',
  'reduce/reduced.c', 'reduce/replay.c', 'reduce/samples.c', 'reduce/selection.c', 'reduce/sift.c', 'reduce/stack.c',
  'reduce/stretch.c', 'reduce/sums.c', 'reduce/tally.c', 'reduce/totals.c', 'reduce/trails.c', 'reduce/values.c',
  'render/csv.c', 'render/distinct.c', 'render/format.c', 'render/json.c', 'render/json_values.c',
  'render/name_cache.c', 'render/outline.c', 'render/shorten.c', 'render/summary.c', 'render/terminal.c',
  'render/wrap.c',
  'symbols/catalog.c', 'symbols/files.c',
  'symbols/hook_calls.c', 'symbols/inlines.c', 'symbols/lasting.c', 'symbols/origins.c',
  'symbols/sources.c',
  'view/analysis.c', 'view/callers.c', 'view/calls.c', 'view/column.c', 'view/comparison.c', 'view/diff.c',
  'view/exits.c', 'view/functions.c', 'view/health.c', 'view/matching.c', 'view/places.c',
  'view/slowest.c', 'view/spending.c',
  'view/table.c', 'view/threads.c', 'view/tree.c', 'view/views.c', 'view/wording.c')

subdir('export')
subdir('source')
report_sources += export_sources + source_view_sources + dwarf_sources

report_needs = [
  notebook_dep, settings_dep, libdwarf,
  dependency('zlib'), cc.find_library('m'),
]
report_dep = declare_dependency(
  link_with: static_library('report', report_sources, dependencies: report_needs, link_with: page_library),
  dependencies: report_needs)

subdir('tui')

calltime_report = executable('calltime-report', 'main.c', dependencies: [report_dep, tui_dep], install: true)
