# The libraries need the coverage flag too, which is why it comes in c_args: docs/report.md has the command.
executable('fuzz-reader', 'reader.c', dependencies: report_dep, link_args: '-fsanitize=fuzzer')
