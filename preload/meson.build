preload_sources = files(
  'host/clock.c', 'host/dynamic.c', 'host/environment.c', 'host/fork_guard.c', 'host/glibc.c', 'host/lock.c',
  'host/lookup.c', 'host/objects.c', 'host/plug_in.c', 'host/sandbox.c', 'host/seccomp.c', 'host/warn.c',
  'host' / architecture / 'jmpbuf.S',
  'output/claim.c', 'output/drains.c', 'output/image.c', 'output/notes.c', 'output/spool.c',
  'code/callees.c', 'code/files.c', 'code/functions.c', 'code/identify.c', 'code/levels.c', 'code/modules.c',
  'code/patch.c', 'code/selectors.c', 'code/sites.c', 'code/spares.c', 'code/symbols.c',
  'record/append.c', 'record/capture.c', 'record/fibers.c', 'record/log.c', 'record/results.c', 'record/stream.c',
  'record/bundle.c', 'record/journal.c', 'record/thread.c', 'record/throttle.c', 'record/triggers.c',
  'engine/attention.c', 'engine/balance.c', 'engine/finish.c', 'engine/hooks.c', 'engine/slow.c', 'engine/start.c',
  'engine/transfer.c', 'engine/walking.c',
  'probes/api.c', 'probes/exceptions.c', 'probes/jumps.c', 'probes/libunwind.c', 'probes/loader.c',
  'probes/children.c', 'probes/namespaces.c', 'probes/privileges.c', 'probes/processes.c',
  'probes/backtraces.c', 'probes/own_code.c', 'probes/relays.c',
  'main.c')
subdir('probes/counters')
subdir('probes/entries')
subdir('probes/libcalls')
subdir('probes/samples')
subdir('probes/spikes')
subdir('probes/values')
subdir('probes' / architecture)

# The runtime runs inside other people's programs, so it is never built with a sanitizer.
guest = ['b_sanitize=none', 'b_lto=false']
# These undo what distributions put in CFLAGS. Fortified calls go to libc, and LTO would mix the flags below.
guest_args = ['-U_FORTIFY_SOURCE', '-fno-lto']

# A library call's arguments and results stay in the vector registers while its hooks run. Only packing needs them.
no_vectors = ['-mgeneral-regs-only']
private_pack = static_library('private_pack', format_pack_sources, include_directories: root, dependencies: zstd,
  override_options: guest, gnu_symbol_visibility: 'hidden', c_args: guest_args)

# The compiler must not turn these loops back into calls of the functions that they define.
private_bytes = static_library('private_bytes', 'host/bytes.c', include_directories: root, override_options: guest,
  c_args: no_vectors + guest_args + ['-fno-builtin'] + cc.get_supported_arguments('-fno-tree-loop-distribute-patterns'))

# Lazy binding needs more stack than a small thread has. libunwind also defines the C++ unwinder's functions, and must
# come after the real one in libgcc_s.
preload_link_args = ['-Wl,--exclude-libs,ALL,--gc-sections,-z,now,-z,nodelete,-Bsymbolic',
                     '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free',  # see common/base/demangle.c
                     '-Wl,--wrap=syscall',  # see host/sandbox.h
                     '-Wl,--no-as-needed', '-lc', '-lgcc_s'] + libunwind_link_args

# Without vectors, gcc clears and copies even small structures with string instructions, which are slow to start.
short_strings = cc.get_supported_arguments('-mmemset-strategy=unrolled_loop:256:noalign,rep_8byte:-1:noalign',
                                           '-mmemcpy-strategy=unrolled_loop:256:noalign,rep_8byte:-1:noalign')

libcalltime = shared_library('calltime',
  preload_sources, format_writer_sources, settings_sources, base_sources, unwind_sources,
  include_directories: root,
  dependencies: [zstd, iberty, libunwind.partial_dependency(compile_args: true)],
  link_whole: [private_bytes, private_pack],
  # On Skylake, a branch across a 32-byte boundary keeps its code out of the decoded cache.
  c_args: no_vectors + guest_args + short_strings +
          cc.first_supported_argument('-mbranches-within-32B-boundaries', '-Wa,-mbranches-within-32B-boundaries'),
  gnu_symbol_visibility: 'hidden',
  override_options: guest,
  link_args: preload_link_args,
  install: true)

install_headers('calltime.h')
