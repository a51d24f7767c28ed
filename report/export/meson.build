# Compilers do not list what .incbin reads as a dependency, so they are given a copy that is renewed with the page.
embedded_page = custom_target('embedded-page',
  input: 'embedded.c',
  output: 'embedded-page.c',
  command: ['cp', '@INPUT@', '@OUTPUT@'],
  depend_files: files(
    'page/address.js', 'page/common.js', 'page/details.js', 'page/flame.js', 'page/frames.js', 'page/histogram.js',
    'page/main.js', 'page/page.css', 'page/page.html', 'page/profile.js', 'page/rows.js', 'page/search.js',
    'page/slowest.js', 'page/source.js', 'page/table.js', 'page/tooltip.js'))

# LTO does not see the symbols that assembly defines.
page_library = static_library('page', embedded_page, include_directories: root, c_args: '-fno-lto')

export_sources = files(
  'callgrind.c', 'folded.c', 'html.c', 'html_functions.c', 'html_graph.c', 'html_json.c', 'html_source.c', 'labels.c',
  'perfetto.c', 'pprof.c', 'protobuf.c', 'reduced.c', 'short_paths.c', 'suggest.c', 'timeline.c')
