"""Whatever the library exports or loads, it forces on every host. Lengthen these lists only for a reason."""

import re

HOOKS = {"__cyg_profile_func_enter", "__cyg_profile_func_exit", "calltime_serve"}
JUMPS = {"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", "setcontext", "swapcontext"}
EXCEPTIONS = {"_Unwind_RaiseException", "_Unwind_SetIP", "__cxa_begin_catch", "_dl_find_object", "backtrace"}
PROCESSES = {"clone", "vfork", "_exit", "_Exit",
             "execl", "execle", "execlp", "execv", "execve", "execveat", "execvp", "execvpe", "fexecve",
             "posix_spawn", "posix_spawnp", "system", "popen", "pthread_setname_np"}
PRIVILEGES = {"setuid", "seteuid", "setreuid", "setresuid", "chroot", "prctl", "syscall"}
OTHER_LIBRARIES = {"dlopen", "dlmopen", "dlsym", "dlclose",
                   "dl_iterate_phdr", "mincore", "pipe2", "sigprocmask", "pthread_sigmask",
                   "__asan_default_options", "__gmon_start__"}

# A program may replace any of these, and they may be called from a signal handler. dlerror is called only
# by the constructor, and libiberty prints numbers with the two of stdio's functions that touch no stream.
IMPORTS = set("""
    __cxa_atexit __cxa_finalize __errno_location __register_atfork __stack_chk_fail __stack_chk_guard
    getauxval __getauxval pthread_key_create pthread_self pthread_setspecific strerrordesc_np
    __x86_get_cpuid_feature_leaf
    __environ environ __libc_single_threaded __libc_stack_end __progname program_invocation_short_name _r_debug
    __rseq_offset __rseq_size
    dlerror __snprintf_chk __sprintf_chk
    _Unwind_Backtrace _Unwind_GetIP _Unwind_GetCFA _Unwind_GetGR _Unwind_GetIPInfo __udivti3 __clear_cache
    _ULx86_64_get_proc_info_by_ip _ULx86_64_init_local2 _ULx86_64_local_addr_space _ULx86_64_reg_states_iterate
    ZSTD_trace_compress_begin ZSTD_trace_compress_end _ITM_deregisterTMCloneTable _ITM_registerTMCloneTable
""".split())


def test_exported_symbols(work, product):
    exported = work.run("nm", "--dynamic", "--defined-only", "--format=just-symbols", product.library).stdout.split()

    assert set(exported) == HOOKS | JUMPS | EXCEPTIONS | PROCESSES | PRIVILEGES | OTHER_LIBRARIES


def test_imports_neither_allocate_nor_print_nor_cancel(work, product):
    listed = work.run("nm", "--dynamic", "--undefined-only", "--format=just-symbols", product.library).stdout.split()

    assert {name.split("@")[0] for name in listed} - IMPORTS == set()


def test_needed_libraries_put_the_real_cxx_unwinder_before_libunwind(work, product):
    needed = re.findall(r"NEEDED +(\S+)", work.run("objdump", "--private-headers", product.library).stdout)

    assert [name for name in needed if not name.startswith("ld-linux")] == [
        "libc.so.6", "libgcc_s.so.1", *(["libunwind.so.8"] if product.machine == "x86_64" else [])]


def test_hosts_stacks_neither_shrink_nor_become_executable(work, product):
    headers = work.run("readelf", "--program-headers", "--wide", product.library).stdout
    segments = {words[0]: words for words in map(str.split, headers.splitlines()) if words}

    assert int(segments["TLS"][5], 16) <= 128
    assert segments["GNU_STACK"][6] == "RW"
