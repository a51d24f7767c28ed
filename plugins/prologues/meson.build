zydis = cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')

# It runs inside other people's programs, so it is never built with a sanitizer.
mover = shared_module('calltime-prologues', 'mover.c', 'survey.c', '../../common/base/cpu/x86_64/encoding.c',
  name_prefix: '',
  include_directories: root,
  dependencies: zydis,
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none'],
  link_args: '-Wl,-z,now,-z,defs',
  install: true,
  install_dir: get_option('libdir') / 'calltime')
