scdoc = find_program('scdoc')

foreach page : ['calltime.1', 'calltime-report.1', 'calltime.h.3', 'libcalltime.7']
  custom_target(page, input: page + '.scd', output: page, command: scdoc, feed: true, capture: true,
    install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[-1])
endforeach

foreach name : ['pause', 'resume', 'restart', 'filter', 'mark', 'event', 'snapshot']
  install_data('alias.3', rename: 'calltime_@0@.3'.format(name), install_dir: get_option('mandir') / 'man3')
endforeach
