"""Frames end when an exception leaves them, whether or not the compiler runs their exit hooks."""

import pytest

from harness.builds import every_build

pytestmark = every_build

RUNTIMES = ["", "-static-libgcc", "-static-libstdc++"]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_thrower_inlined_into_a_catcher_that_is_inlined_too(work, runtime):
    trace = work.profile(work.cxx("""
        static volatile bool bad = true;
        INLINED void thrower() { if (bad) throw 1; }
        INLINED void between() { thrower(); }
        INLINED void recover() {}
        INLINED void catcher() { try { between(); } catch (int) { recover(); } }
        int main() { REPEAT(3) catcher(); recover(); }
    """, *runtime.split()))

    assert trace.paths == {"main": 1, "main;catcher": 3, "main;catcher;between": 3, "main;catcher;between;thrower": 3,
                           "main;catcher;recover": 3, "main;recover": 1}
    assert trace.ended("catcher") == {"return": 3}
    assert trace.ended("between") == trace.ended("thrower") == {"exception": 3}


@pytest.mark.parametrize("runtime", ["-static-libstdc++", "-static-libstdc++ -static-libgcc"])
@pytest.mark.parametrize("settings", [{}, {"LIBCALLS": "*"}], ids=["hooks", "libcalls"])
def test_a_static_runtime_tells_thrown_calls_from_those_that_return(work, runtime, settings):
    trace = work.profile(work.cxx("""
        static volatile int turn;
        NOINLINE void release() { __asm__ volatile(""); }
        INLINED void note() {}
        struct Guard { __attribute__((always_inline)) ~Guard() { if (turn >= 0) release(); } };
        NOINLINE void thrower() { Guard guard; if (turn % 3) throw 1; }
        INLINED void wants_text() { try { Guard guard; thrower(); } catch (const char *) { note(); } }
        NOINLINE void passes_on() { try { wants_text(); } catch (...) { note(); throw; } }
        INLINED void between() { Guard guard; passes_on(); }
        INLINED void catcher() { try { Guard guard; between(); } catch (int) { if (turn % 2) note(); } }
        NOINLINE void serve() { catcher(); note(); }
        int main() { for (turn = 0; turn < 6; turn = turn + 1) serve(); }
    """, *runtime.split()), **settings)

    for name in "thrower", "wants_text", "passes_on", "between":
        ended = trace.ended(name)
        assert ended in ({"return": 2, "exception": 4}, {"return": 2, "inferred": 4}), name
        assert "exception" in ended or work.build.cc == "clang"
    assert trace.ended("catcher") == trace.ended("serve") == {"return": 6}
    assert trace.ended("Guard::~Guard") == trace.ended("release") == {"return": 24}
    assert trace.ended("note") == {"return": 12}


def test_throw_passes_an_inlined_catcher_of_another_type(work):
    trace = work.profile(work.cxx("""
        static volatile bool bad = true;
        NOINLINE void thrower() { if (bad) throw 1; }
        INLINED void recover() {}
        INLINED void wants_text() { try { thrower(); } catch (const char *) { recover(); } }
        INLINED void wants_number() { try { wants_text(); } catch (int) { recover(); } }
        int main() { wants_number(); }
    """))

    assert trace.paths == {"main": 1, "main;wants_number": 1, "main;wants_number;wants_text": 1,
                           "main;wants_number;wants_text;thrower": 1, "main;wants_number;recover": 1}
    assert (trace.ended("wants_text"), trace.ended("wants_number")) == ({"exception": 1}, {"return": 1})


def test_rethrow_from_an_inlined_handler(work):
    trace = work.profile(work.cxx("""
        INLINED void thrower() { throw 1; }
        INLINED void note() {}
        INLINED void relay() { try { thrower(); } catch (...) { note(); throw; } }
        int main() { REPEAT(2) try { relay(); } catch (int) { note(); } }
    """))

    assert trace.paths == {"main": 1, "main;relay": 2, "main;relay;thrower": 2, "main;relay;note": 2, "main;note": 2}
    assert (trace.ended("relay"), trace.ended("note")) == ({"exception": 2}, {"return": 4})


def test_destructors_of_inlined_frames_hang_beneath_them(work):
    trace = work.profile(work.cxx("""
        NOINLINE void release() { __asm__ volatile(""); }
        struct Guard { UNTRACED ~Guard() { release(); } };
        INLINED void thrower() { throw 1; }
        INLINED void inner() { Guard guard; thrower(); }
        INLINED void outer() { Guard guard; inner(); }
        int main() { try { outer(); } catch (int) {} }
    """))

    assert trace.paths == {"main": 1, "main;outer": 1, "main;outer;inner": 1, "main;outer;inner;thrower": 1,
                           "main;outer;inner;release": 1, "main;outer;release": 1}
    assert trace.ended("release") == {"return": 2}


def test_three_exceptions_in_flight_at_once(work):
    trace = work.profile(work.cxx("""
        void attempt(int depth);
        struct Retry { int depth; UNTRACED ~Retry() { if (depth) attempt(depth - 1); } };
        void fail(int depth) { Retry retry{depth}; throw depth; }
        void attempt(int depth) { try { fail(depth); } catch (int) {} }
        int main() { attempt(2); }
    """))

    frames = ["main", *["attempt", "fail"] * 3]
    assert trace.paths == {";".join(frames[:depth]): 1 for depth in range(1, 8)}
    assert (trace.ended("fail"), trace.ended("attempt")) == ({"exception": 3}, {"return": 3})


def test_one_level_of_a_recursion_catches(work):
    trace = work.profile(work.cxx("""
        static void recover() {}
        static void descend(int depth)
        {
            if (depth == 5)
                throw 1;
            try { descend(depth + 1); } catch (int) { if (depth != 2) throw; recover(); }
        }
        int main() { descend(1); }
    """))

    assert trace.paths["main;descend;descend;recover"] == 1
    assert trace.ended("descend") == {"exception": 3, "return": 2}


def test_throw_from_inside_the_standard_library(work):
    trace = work.profile(work.cxx("""
        void *volatile kept;
        volatile size_t far_too_much = size_t(1) << 62;
        void allocate() { kept = operator new(far_too_much); }
        void recover() {}
        int main() { try { allocate(); } catch (...) { recover(); } }
    """))

    assert trace.paths == {"main": 1, "main;allocate": 1, "main;recover": 1}
    assert trace.ended("allocate") == {"exception": 1}


def test_uncaught_exception_leaves_its_frames_unfinished(work):
    run = work.record(work.cxx("void thrower() { throw 1; } int main() { thrower(); }"))

    assert run.status == -6
    assert run.trace.ended("thrower") == run.trace.ended("main") == {"unfinished": 1}


@pytest.mark.parametrize("leave", ["pthread_exit(nullptr)", "pthread_cancel(pthread_self()), pause()"])
@pytest.mark.parametrize("scope", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_cxx_plugin_in_a_c_host_ends_its_thread_and_runs_destructors(work, leave, scope):
    work.cxx(f"""
        void release() {{ puts("released"); }}
        struct Guard {{ UNTRACED ~Guard() {{ release(); }} }};
        void quit() {{ {leave}; }}
        extern "C" void *serve(void *) {{ Guard guard; quit(); return nullptr; }}
    """, name="plugin.so")
    host = work.c(f'int main(void) {{ run_thread(dlsym(dlopen("./plugin.so", RTLD_NOW | {scope}), "serve"), NULL); }}')

    run = work.record(host)

    assert (run.status, run.stdout, run.stderr) == (0, "released\n", "")
    assert run.trace.paths == {"main": 1, "serve": 1, "serve;quit": 1, "serve;release": 1}
    assert run.trace.ended("quit") == run.trace.ended("serve") == {"thread_exit": 1}
    assert run.trace.ended("release") == {"return": 1}


def test_plugins_with_their_own_cxx_runtimes_throw_in_turn(work):
    plugin = 'static void fail() { throw 1; } extern "C" void serve() { try { fail(); } catch (int) {} }'
    work.cxx(plugin, name="shared.so")
    work.cxx(plugin, "-static-libstdc++", name="static.so")

    trace = work.profile(work.c("""
        int main(void)
        {
            REPEAT(4) {
                void *plugin = dlopen(repeat % 2 ? "./shared.so" : "./static.so", RTLD_NOW);
                ((void (*)(void))dlsym(plugin, "serve"))();
                dlclose(plugin);
            }
        }
    """))

    assert trace.paths == {"main": 1, "main;serve": 4, "main;serve;fail": 4}
    assert [row["ended"]["exception"] for row in trace.rows if row["name"] == "fail"] == [2, 2]


def test_exits_within_a_destructor_keep_their_own_kind_while_the_thread_ends(work):
    work.needs_builtin_longjmp()
    trace = work.profile(work.cxx("""
        static void *back[5];
        NOINLINE void escape() { __builtin_longjmp(back, 1); }
        NOINLINE void thrower() { throw 1; }
        NOINLINE void jump() { if (!__builtin_setjmp(back)) escape(); }
        NOINLINE void tidy() { jump(); try { thrower(); } catch (int) {} }
        struct Guard { UNTRACED ~Guard() { tidy(); } };
        void *quit(void *) { Guard guard; pthread_exit(nullptr); }
        int main() { run_thread(quit, nullptr); }
    """))

    assert [trace.ended(name) for name in ("escape", "thrower", "tidy", "quit")] == [
        {"inferred": 1}, {"exception": 1}, {"return": 1}, {"thread_exit": 1}]
