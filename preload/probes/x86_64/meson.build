layout = custom_target('layout', input: 'layout.c', output: 'layout.inc', depfile: 'layout.d',
  command: ['sh', '-c', '"$@" | grep -F -e .equ -e .set >"$0"', '@OUTPUT@', cc.cmd_array(), '-D_GNU_SOURCE', '-I@SOURCE_ROOT@',
            '-MD', '-MF', '@DEPFILE@', '-MT', '@OUTPUT@', '-S', '-o', '-', '@INPUT@'])
preload_sources += [files('hooks.S', 'neighbours.c', 'thunks.S'), layout]
