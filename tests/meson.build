# The tests in programs/ compile what they need themselves: scripts/test runs them with pytest.
criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

subdir('fuzz')
subdir('unit')

shared_library('calltime-steps', 'steps.c',
  objects: libcalltime.extract_all_objects(recursive: false),
  include_directories: root,
  dependencies: [zstd, iberty],
  link_whole: [private_bytes, private_pack],
  c_args: no_vectors,
  gnu_symbol_visibility: 'hidden',
  override_options: guest,
  link_args: preload_link_args +
             '-Wl,--wrap=ct_arena_take,--wrap=ct_sys_map,--wrap=ct_sys_allocate_stack,--wrap=ct_notes_write')
