# Always compiled, so that it keeps up with the reader. scripts/fuzz builds and runs the fuzzer.
fuzz_reader = static_library('fuzz_reader', 'reader.c', dependencies: report_dep)
if get_option('fuzz').enabled()
  executable('fuzz-reader', link_whole: fuzz_reader, dependencies: report_dep, link_args: '-fsanitize=fuzzer')
endif
