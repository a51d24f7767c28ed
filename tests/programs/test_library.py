"""Whatever the library exports or loads, it forces on every host. Lengthen these lists only for a reason."""

import re

HOOKS = {"__cyg_profile_func_enter", "__cyg_profile_func_exit", "calltime_serve"}
JUMPS = {"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", "setcontext", "swapcontext"}
EXCEPTIONS = {"_Unwind_RaiseException", "_Unwind_SetIP", "__cxa_begin_catch", "_dl_find_object"}
PROCESSES = {"clone", "vfork", "_exit", "_Exit",
             "execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe", "fexecve"}
OTHER_LIBRARIES = {"dlclose", "dl_iterate_phdr", "pipe2", "sigprocmask", "__asan_default_options", "__gmon_start__"}


def test_exported_symbols(work, product):
    exported = work.run("nm", "--dynamic", "--defined-only", "--format=just-symbols", product.library).stdout.split()

    assert set(exported) == HOOKS | JUMPS | EXCEPTIONS | PROCESSES | OTHER_LIBRARIES


def test_needed_libraries_put_the_real_cxx_unwinder_before_libunwind(work, product):
    needed = re.findall(r"NEEDED +(\S+)", work.run("objdump", "--private-headers", product.library).stdout)

    assert [name for name in needed if not name.startswith("ld-linux")] == [
        "libc.so.6", "libgcc_s.so.1", *(["libunwind.so.8"] if product.machine == "x86_64" else [])]


def test_hosts_stacks_neither_shrink_nor_become_executable(work, product):
    headers = work.run("readelf", "--program-headers", "--wide", product.library).stdout
    segments = {words[0]: words for words in map(str.split, headers.splitlines()) if words}

    assert int(segments["TLS"][5], 16) <= 128
    assert segments["GNU_STACK"][6] == "RW"
