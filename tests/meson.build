# The tests in programs/ compile what they need themselves: scripts/test runs them with pytest.
criterion = dependency('criterion', required: get_option('tests'))

# Each is the runtime with NAME.c in front of these functions. A build without tests makes one if it is asked to.
runtime_variants = {
  'eager': '--wrap=ct_attention_check,--wrap=ct_patch_code',
  'steps': '--wrap=ct_arena_take,--wrap=ct_sys_map,--wrap=ct_sys_allocate_stack,--wrap=ct_notes_write',
}
foreach name, wraps : runtime_variants
  shared_library('calltime-' + name, name + '.c',
    objects: libcalltime.extract_all_objects(recursive: false),
    include_directories: root,
    dependencies: [zstd, iberty],
    link_whole: [private_bytes, private_pack],
    c_args: no_vectors,
    gnu_symbol_visibility: 'hidden',
    override_options: guest,
    link_args: preload_link_args + ('-Wl,' + wraps),
    build_by_default: criterion.found())
endforeach

if criterion.found()
  subdir('fuzz')
  subdir('unit')
endif
