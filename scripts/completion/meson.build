install_data('calltime', 'calltime-report', install_dir: get_option('datadir') / 'bash-completion/completions')
