"""Other versions of glibc and libunwind, by stand-ins that differ from this machine's as those do, or might."""

import struct
from pathlib import Path

import pytest

from harness import process
from harness.builds import both_compilers

NO_JMP_BUF, NO_CFI = 64, 128  # docs/format.md

JUMP = """
    static jmp_buf back;
    NOINLINE static void escape(void) { longjmp(back, 1); }
    NOINLINE static void inner(void) { escape(); }
    NOINLINE static void after(void) {}
    int main(void) {
        if (!setjmp(back)) inner();
        after();
    }
"""
JUMP_PATHS = {"main": 1, "main;inner": 1, "main;inner;escape": 1, "main;after": 1}


def image_flags(trace):
    """Those of the last IMAGE record."""
    rest = trace.path.read_bytes()
    rest = rest[8 + struct.unpack_from("<4xI", rest)[0]:]
    while rest:
        kind, body_bytes = struct.unpack_from("<8xII", rest)
        if kind == 1:
            (trace.path.parent / "image.zst").write_bytes(rest[64:64 + body_bytes])
        rest = rest[64 + body_bytes:]
    process.succeed(["zstd", "--decompress", "--force", "image.zst"], trace.path.parent)
    return struct.unpack_from("<28xI", (trace.path.parent / "image").read_bytes())[0]


def profile_jump(work, stand_in):
    return work.profile(work.c(JUMP, "-U_FORTIFY_SOURCE", "-Wl,--no-as-needed", stand_in))


def test_this_machines_libraries_are_understood(work):
    trace = work.profile(work.c(JUMP))

    assert (trace.paths, trace.ended("inner"), image_flags(trace)) == (JUMP_PATHS, {"longjmp": 1}, 0)


@pytest.mark.parametrize("scrambling, ending, flags", [
    pytest.param([], "longjmp", 0, id="another guard and rotation"),
    pytest.param(["-DSCRAMBLE(w)=w", "-DUNSCRAMBLE(w)=w"], "longjmp", 0, id="none"),
    pytest.param(["-DSCRAMBLE(w)=__builtin_bswap64(w)", "-DUNSCRAMBLE=SCRAMBLE"], "inferred", NO_JMP_BUF, id="unknown"),
])
def test_jump_buffers_that_are_scrambled_differently(work, scrambling, ending, flags):
    libc = work.compile("other_jump_buffers.c", *scrambling, name="libother.so", instrumented=False)

    trace = profile_jump(work, libc)

    assert (trace.paths, trace.ended("inner"), image_flags(trace)) == (JUMP_PATHS, {ending: 1}, flags)


def other_libunwind(work, change, columns=19):
    """A library that runs `change` on each `row`, which is a copy of libunwind's with this many columns."""
    work.needs_machine("x86_64")
    return work.c(f"""
        #define ROW(columns) struct {{ long return_column; char where[columns]; long value[columns]; }}
        typedef int visitor(void *, void *, size_t, long, long);
        static visitor *visit;
        static int pass_on(void *context, void *original, size_t size, long start, long end) {{
            ROW(19) *real = original;
            ROW({columns}) row = {{real->return_column}};
            for (int from = 0; from < 19; from++) {{
                int to = from < 17 ? from : from - 19 + {columns};
                row.where[to] = real->where[from], row.value[to] = real->value[from];
            }}
            {change};
            return visit(context, &row, sizeof row, start, end);
        }}
        static int (*iterate)(void *, visitor *, void *);
        __attribute__((constructor)) static void find(void) {{
            iterate = dlsym(RTLD_NEXT, "_ULx86_64_reg_states_iterate");
        }}
        int _ULx86_64_reg_states_iterate(void *cursor, visitor *visitor, void *context) {{
            visit = visitor;
            return iterate(cursor, pass_on, context);
        }}
    """, name="libother.so", instrumented=False)


def test_libunwind_with_columns_for_vector_registers(work):
    trace = profile_jump(work, other_libunwind(work, "", columns=35))

    assert (trace.paths, trace.health("unwinder.heuristic")["value"], image_flags(trace)) == (JUMP_PATHS, 0, 0)


@pytest.mark.parametrize("change", [
    pytest.param("for (int i = 0; i < 19; i++) row.where[i] += row.where[i] > 1", id="kinds"),
    pytest.param("row.value[6] /= 8", id="units"),
    pytest.param("return visit(context, &row, 16, start, end)", id="size"),
])
def test_libunwind_whose_rows_are_not_understood(work, change):
    trace = profile_jump(work, other_libunwind(work, change))

    assert (trace.paths, image_flags(trace)) == (JUMP_PATHS, NO_CFI)
    assert trace.health("unwinder.heuristic")["value"] == 4


@pytest.mark.parametrize("function", ["sigprocmask", "pthread_sigmask"])
def test_libunwind_cannot_unblock_the_signal_that_cancels_a_thread(work, function):
    """libunwind 1.8 calls the second. Asynchronous cancellation would then strike while the runtime's lock is held."""
    libunwind = other_libunwind(work, f"""
        sigset_t all;
        uint64_t blocked;
        sigfillset(&all);
        {function}(SIG_SETMASK, &all, NULL);
        syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
        if (!(blocked >> (__SIGRTMIN - 1) & 1)) syscall(SYS_exit_group, 3)""")

    assert profile_jump(work, libunwind).paths == JUMP_PATHS


def test_libunwind_opens_no_file_where_a_pending_cancellation_would_be_acted_on(work):
    """It would look in the file for the unwind tables of a library that has no index of them."""
    library = work.c("void unindexed(void) {}", "-Wl,--no-eh-frame-hdr", name="libunindexed.so")
    trace = work.profile(work.c("""
        void unindexed(void);
        static void *cancelled(void *unused) {
            pthread_cancel(pthread_self());
            unindexed();
            return NULL;
        }
        int main(void) { run_thread(cancelled, NULL); }
    """, library))

    assert trace.paths == {"main": 1, "cancelled": 1, "cancelled;unindexed": 1}
    assert trace.ended("unindexed") == {"return": 1}


@pytest.fixture
def old_libc(work):
    """The environment for a copy of libc that has no _dl_find_object, as RHEL 9's has none."""
    libc = Path(work.run(*work.cc_command, "-print-file-name=libc.so.6").stdout.strip())
    if work.product.emulation:
        (libc,) = work.product.emulation.sysroot.glob("lib/*/libc.so.6")
    (work / "old").mkdir()
    (work / "old/libc.so.6").write_bytes(libc.read_bytes().replace(b"_dl_find_object\0", b"_dl_gone_object\0"))
    return {"LD_LIBRARY_PATH": str(work / "old")}


@both_compilers
@pytest.mark.parametrize("runtime", [[], ["-static-libgcc", "-static-libstdc++"]], ids=["shared", "static"])
def test_without_dl_find_object_an_unwinder_that_finds_ours_can_throw(work, old_libc, runtime):
    work.c("void relay(void (*callback)(void)) { callback(); }", name="librelay.so")
    trace = work.profile(work.cxx("""
        extern "C" NOINLINE void fail() { throw 1; }
        extern "C" NOINLINE void caught() {}
        int main() {
            REPEAT(2) {
                void *library = dlopen("./librelay.so", RTLD_NOW);
                try { ((void (*)(void (*)()))dlsym(library, "relay"))(fail); } catch (int) { caught(); }
                dlclose(library);
            }
        }
    """, *runtime), env=old_libc)

    assert trace.paths == {"main": 1, "main;relay": 2, "main;relay;fail": 2, "main;caught": 2}
    assert trace.health("unwinder.heuristic")["value"] == 0


def test_without_dl_find_object_libraries_may_come_and_go_during_a_search(work, old_libc):
    for name in "coming", "going", "staying":
        work.c(f"void {name}(void) {{}}", name=f"lib{name}.so")
    trace = work.profile(work.c("""
        static _Atomic int is_done;
        UNTRACED static void *churn(void *unused) {
            REPEAT(500) {
                void *first = dlopen("./libcoming.so", RTLD_NOW), *second = dlopen("./libgoing.so", RTLD_NOW);
                dlclose(first), dlclose(second);
            }
            is_done = 1;
            return NULL;
        }
        int main(void) {
            int (*find)(void *, void **) = dlsym(RTLD_DEFAULT, "_dl_find_object");
            void *found[16];
            pthread_t thread;
            pthread_create(&thread, NULL, churn, NULL);
            do {
                void *library = dlopen("./libstaying.so", RTLD_NOW), *function = dlsym(library, "staying");
                REPEAT(100) if (find(function, found) != 0 || found[3] != library || find(found, found) == 0) return 1;
                dlclose(library);
            } while (!is_done);
            pthread_join(thread, NULL);
        }
    """), env=old_libc)

    assert trace.paths == {"main": 1}


@both_compilers
def test_an_old_unwinder_that_is_linked_in_is_known_by_its_question(work):
    """Before glibc 2.35 it asks dl_iterate_phdr(). This one is today's, with that question put in its place."""
    old = work.c("""
        #include <link.h>
        struct question { uintptr_t address; void **answer; };
        static int answer(struct dl_phdr_info *object, size_t size, void *context) {
            struct question *question = context;
            int holds = 0;
            for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
                uintptr_t start = object->dlpi_addr + part->p_vaddr;
                holds |= part->p_type == PT_LOAD && question->address - start < part->p_memsz;
                if (part->p_type == PT_GNU_EH_FRAME) question->answer[4] = (void *)start;
            }
            return holds;
        }
        int __wrap__dl_find_object(void *address, void **found) {
            return dl_iterate_phdr(answer, &(struct question){(uintptr_t)address, found}) - 1;
        }
    """, name="old.o", instrumented=False)
    trace = work.profile(work.cxx("""
        extern "C" {
        UNTRACED NOINLINE void fail() { throw 1; }
        INLINED void inlined() { fail(); }
        NOINLINE void after() {}
        }
        int main() { try { inlined(); } catch (int) { after(); } }
    """, "-static-libgcc", "-static-libstdc++", "-Wl,--wrap=_dl_find_object", "-l:libstdc++.a", old))

    assert trace.paths == {"main": 1, "main;inlined": 1, "main;after": 1}
