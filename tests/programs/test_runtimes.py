"""Patching programs of other languages, and programs whose runtimes have their own ideas about the stack."""

from pathlib import Path

import pytest

from harness.builds import built
from harness.patching import OPAQUE, both_ways, plain_build, plain_builds, unharmed, untimed

CORPUS = Path(__file__).parents[1] / "corpus"


@pytest.mark.extra_tools
@plain_build
@pytest.mark.parametrize("level", ["0", "2"])
def test_rust_program_catches_its_panics(work, level):
    work.write("app.rs", """
        struct Guard;
        impl Drop for Guard { fn drop(&mut self) { clean_up() } }
        #[inline(never)] #[no_mangle] fn clean_up() { println!("dropped") }
        #[inline(never)] #[no_mangle] fn fail(n: u32) -> u32 { if n % 2 == 1 { panic!("odd") } n / 2 }
        #[inline(never)] #[no_mangle] fn guarded(n: u32) -> u32 { let _guard = Guard; fail(n) + 1 }
        #[inline(never)] #[no_mangle] fn recover() { println!("caught") }
        #[inline(never)] #[no_mangle] fn catcher(n: u32) {
            match std::panic::catch_unwind(|| guarded(n)) { Ok(n) => println!("{}", n), Err(_) => recover() }
            println!("done")
        }
        fn main() {
            std::panic::set_hook(Box::new(|_| {}));
            for n in 0..9 + std::env::args().count() as u32 { catcher(n) }
        }
    """)
    work.run("rustc", f"-Copt-level={level}", "app.rs")

    for globs in "*", "catcher;guarded;fail;clean_up;recover":
        trace = unharmed(work, "./app", PATCH=globs)

        assert trace.ended("catcher") == trace.ended("clean_up") == {"return": 10}
        assert trace.ended("guarded") == trace.ended("fail") == {"return": 5, "exception": 5}
        assert {(row["kind"], row["to"]) for row in trace.view("exits")} == {("exception", "catcher")} or globs == "*"
        assert sum(row["count"] for row in trace.view("exits")) == 5
        assert {row["type"] for row in trace.view("exits")} == {None}
    assert trace.paths == {"catcher": 10, "catcher;guarded": 10, "catcher;guarded;fail": 10,
                           "catcher;guarded;clean_up": 10, "catcher;recover": 5}


@built("gcc-O2-plain", "gcc-O2-pads")
def test_openmp_loop(work):
    trace = unharmed(work, work.c(OPAQUE + """
        OPAQUE long square(long n) { sink++; return n * n; }
        int main(void)
        {
            long sum = 0;
            #pragma omp parallel for num_threads(4) schedule(static) reduction(+ : sum)
            for (long n = 0; n < 4000; n++)
                sum += square(n);
            printf("%ld\\n", sum);
        }
    """, "-fopenmp"), PATCH="main*;square", THROTTLE="off")

    (body,) = trace.calls.keys() - {"main", "square"}
    assert trace.paths == {"main": 1, f"main;{body}": 1, f"main;{body};square": 1000, body: 3, f"{body};square": 3000}


@pytest.mark.extra_tools
@plain_build
def test_go_is_left_alone_and_its_c_is_recorded(work, tmp_path_factory):
    work.write("app.go", """
        package main

        // static volatile int sink;
        // __attribute__((noipa)) int in_c(int n) { return n + sink; }
        import "C"
        import "runtime"

        func deep(n int) int {
            if n == 0 {
                runtime.GC()
                return int(C.in_c(1))
            }
            return deep(n-1) + 1
        }

        func main() {
            results := make(chan int)
            for i := 0; i < 8; i++ {
                go func() { results <- deep(10000) }()
            }
            for i := 0; i < 8; i++ {
                println(<-results)
            }
        }
    """)
    work.run("go", "build", "app.go", env={"GOCACHE": str(tmp_path_factory.mktemp("go")), "CGO_ENABLED": "1"})

    trace = unharmed(work, "./app")

    assert trace.calls["in_c"] == 8
    assert trace.patching["left_alone.managed"] > 500 and not any("main.deep" in name for name in trace.calls)


@pytest.mark.extra_tools
@plain_build
def test_ocaml_is_left_alone_and_its_c_is_recorded(work):
    work.write("app.ml", """
        external in_c : int -> int = "in_c"
        let rec deep n = if n = 0 then (Gc.compact (); [in_c 1]) else n :: deep (n - 1)
        let () = for _ = 1 to 8 do
          try if List.length (deep 10000) > 0 then raise Exit with Exit -> print_endline "caught"
        done
    """)
    code = work.c(OPAQUE + "long in_c(long n) { return n + sink; }", name="stubs.o")
    work.run("ocamlopt", "app.ml", code, "-o", "app")

    trace = unharmed(work, "./app")

    assert trace.calls["in_c"] == 8
    assert not any(name.startswith("caml") for name in trace.calls)


@plain_build
@pytest.mark.parametrize("flags", [[], ["-s"]], ids=["named", "stripped"])
def test_split_stacks_are_left_alone(work, flags):
    work.c(OPAQUE + "void start(void) { sink++; }", name="libstart.so")
    program = work.c(OPAQUE + """
        void start(void);
        OPAQUE long deep(long n) { volatile char large[1000]; large[0] = 1; return n ? deep(n - 1) + large[0] : 0; }
        int main(void) { start(); printf("%ld\\n", deep(20000)); }
    """, "-fsplit-stack", *flags, "libstart.so", "-Wl,-rpath,$ORIGIN")

    trace = unharmed(work, program)

    assert (trace.calls["start"], max(trace.calls.values())) == (1, 1)
    assert trace.patching["left_alone.managed"] >= 2


@plain_builds
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitized_host_without_hooks(work, sanitizer):
    app = work.cxx(OPAQUE + """
        extern "C" {
        OPAQUE void step() { volatile char bytes[8]; bytes[sink] = 0; }
        OPAQUE void thrower() { throw 1; }
        OPAQUE void *worker(void *) { REPEAT(20000) step(); try { thrower(); } catch (int) {} return nullptr; }
        }
        int main()
        {
            pthread_t threads[3];
            for (pthread_t &thread : threads) pthread_create(&thread, nullptr, worker, nullptr);
            for (pthread_t &thread : threads) pthread_join(thread, nullptr);
        }
    """, f"-fsanitize={sanitizer}")

    # Older sanitizers cannot start under a newer kernel's address randomisation.
    trace = work.profile("setarch", "--addr-no-randomize", app, PATCH="module:app", THROTTLE="off")

    assert [trace.calls[name] for name in ("main", "worker", "step", "thrower")] == [1, 3, 60000, 3]
    # ThreadSanitizer's own instrumentation reads each function's return address.
    assert "step" in untimed(trace) if sanitizer == "thread" else trace.ended("thrower") == {"exception": 3}


@both_ways
def test_program_whose_code_may_not_be_written_gets_one_warning(work):
    work.needs_native("PR_SET_MDWE")
    work.c(OPAQUE + "OPAQUE void inner(void) { sink++; }", name="libinner.so")
    work.c('void inner(void); int main(void) { inner(); puts("ran"); }', "libinner.so", "-Wl,-rpath,$ORIGIN")
    starter = work.c("""
        #include <sys/prctl.h>
        int main(void)
        {
            enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
            return prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) ? puts("unsupported") < 0 : execl("./app", "app", NULL);
        }
    """, "-static", name="starter", instrumented=False)
    if "unsupported" in work.run(starter).stdout:
        pytest.skip("it needs PR_SET_MDWE, which came with Linux 6.3")

    run = work.record(starter)

    assert (run.status, run.stdout) == (0, "ran\n")
    assert "does not let its code be changed" in run.warning
