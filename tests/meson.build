# The tests in programs/ compile what they need themselves: scripts/test runs them with pytest.
criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

subdir('fuzz')
subdir('unit')
