"""A call belongs to the module whose code ran, whatever becomes of its file, and however often it is loaded."""

import pytest

from harness.builds import both_compilers, every_build

PLUGIN = "NOINLINE static void hidden(void) {} void serve(void) { hidden(); }"
LOAD = "void (*serve)(void) = dlsym(dlopen(path, RTLD_NOW), \"serve\");"


def by_module(trace, name):
    return {row["module"]: row["calls"] for row in trace.rows if row["name"] == name}


@every_build
@pytest.mark.parametrize("linking", ["-fPIE -pie", "-fno-PIE -no-pie"])
def test_a_wrapper_and_what_it_wraps_have_a_row_each(work, linking):
    real = work.c("int fetch(int n) { return n; }", name="libreal.so")
    wrapper = work.c("""
        int fetch(int n) { int (*real)(int) = dlsym(RTLD_NEXT, "fetch"); return real(n) + real(n); }
    """, name="libwrap.so")
    app = work.c("int fetch(int); int main(void) { int (*volatile call)(int) = fetch; return call(0); }",
                 *linking.split(), "-Wl,--no-as-needed", wrapper, real)

    assert by_module(work.profile(app), "fetch") == {"libwrap.so": 1, "libreal.so": 2}
    assert by_module(work.profile(app, FILTER="off=module:libwrap.so"), "fetch") == {"libreal.so": 2}


@both_compilers
def test_a_plugin_keeps_a_function_whose_name_libc_exports(work):
    work.c("size_t strlen(const char *text) { return 0; } int getpid(void) { return 0; }", "-fno-builtin",
           name="own.so")
    trace = work.profile(work.c("""
        int main(void)
        {
            void *own = dlopen("./own.so", RTLD_NOW);
            return ((size_t (*)(const char *))dlsym(own, "strlen"))("x") + ((int (*)(void))dlsym(own, "getpid"))();
        }
    """))

    assert by_module(trace, "strlen") == by_module(trace, "getpid") == {"own.so": 1}


def test_an_inlined_copy_belongs_to_the_module_that_defines_it(work):
    library = work.c("int twice(int n) { return 2 * n; }", name="libtwice.so")
    app = work.c("inline int twice(int n) { return 2 * n; } int main(void) { return twice(0); }", library)

    assert by_module(work.profile(app), "twice") == {"libtwice.so": 1}


@both_compilers
@pytest.mark.parametrize("linking", ["-fPIE -pie", "-fno-PIE -no-pie", "-fPIC"])
def test_a_function_with_target_clones_is_named(work, linking):
    work.needs_machine("x86_64")
    app = work.c("""
        __attribute__((target_clones("avx2", "default"))) int scale(int n) { return 3 * n; }
        int main(void) { REPEAT(3) scale(repeat); }
    """, *linking.split())

    assert [row["calls"] for row in work.profile(app).json("--function", "scale")["rows"]] == [3]


@pytest.mark.parametrize("fate", ["unlink(path)", 'rename("other.so", path)'])
def test_a_library_keeps_its_names_when_its_file_goes(work, fate):
    work.c(PLUGIN, "-Wl,--build-id=none", name="plugin.so")
    work.c(PLUGIN.replace("hidden", "wrong_"), "-Wl,--build-id=none", name="other.so")
    trace = work.profile(work.c(f'int main(void) {{ char *path = "./plugin.so"; {LOAD} {fate}; serve(); }}'))

    assert trace.paths == {"main": 1, "main;serve": 1, "main;serve;hidden": 1}
    assert (trace.row("hidden")["module"], trace.row("hidden")["line"]) == ("plugin.so", None)


def test_a_deleted_library_without_start_up_code_keeps_its_exported_names(work):
    work.c(PLUGIN, "-nostartfiles", name="plugin.so")
    app = work.c(f'int main(void) {{ char *path = "./plugin.so"; {LOAD} unlink(path); serve(); }}')

    assert work.profile(app).calls["serve"] == 1


def test_a_library_in_memory_has_its_names(work):
    work.c(PLUGIN, name="plugin.so")
    trace = work.profile(work.c(f"""
        #include <sys/mman.h>
        int main(void)
        {{
            static char bytes[1 << 20], path[64];
            int fd = memfd_create("jit", 0);
            if (write(fd, bytes, fread(bytes, 1, sizeof bytes, fopen("plugin.so", "r"))) < 0)
                return 1;
            sprintf(path, "/proc/self/fd/%d", fd);
            {LOAD}
            close(fd);
            serve();
        }}
    """))

    assert by_module(trace, "hidden") == {"memfd:jit": 1}


RELOADER = """
    #include <sys/mman.h>
    NOINLINE void call_back(void) {}
    UNTRACED static long data_kib(void)
    {
        long pages = 0;
        FILE *file = fopen("/proc/self/statm", "r");
        int got = fscanf(file, "%*d %*d %*d %*d %*d %ld", &pages);
        fclose(file);
        return got * pages * getpagesize() / 1024;
    }
    int main(int count, char **arguments)
    {
        long before = 0;
        REPEAT(1000) {
            void *plugin = dlopen(arguments[1 + repeat % 2], RTLD_NOW), (*serve)(void) = dlsym(plugin, "serve");
            serve();
            dlclose(plugin);
            if (count > 3) /* the next one lies elsewhere */
                mmap((void *)((long)serve & -getpagesize()), 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            if (repeat == 99)
                before = data_kib();
        }
        printf("growth=%ld\\n", data_kib() - before);
    }
"""


@pytest.mark.parametrize("moving", [[], ["moving"]], ids=["in place", "moving"])
def test_reloaded_plugins_take_no_more_memory_or_names(work, moving):
    work.needs_native("the process's own memory figures")
    for name in ("red", "tan"):
        functions = "".join(f"NOINLINE static void {name}{n}(void) {{ call_back(); }}" for n in range(20))
        calls = "".join(f"{name}{n}();" for n in range(20))
        work.c(f"void call_back(void); {functions} void serve(void) {{ {calls} }}", name=f"{name}.so")
    app = work.c(RELOADER, "-rdynamic")

    trace = work.profile(app, "./red.so", "./tan.so", *moving, FILTER="off=tan7")
    assert (trace.calls["red7"], trace.calls["tan8"], trace.calls["call_back"]) == (500, 500, 20000)
    assert "tan7" not in trace.calls
    run = work.record(app, "./red.so", "./tan.so", *moving, RING="64K")
    assert run.printed["growth"] <= 256  # one slab of the arena


@pytest.mark.parametrize("moving", [[], ["moving"]], ids=["in place", "moving"])
@pytest.mark.parametrize("setting", ["VALUES", "LIBCALLS"])
def test_reloaded_plugins_take_no_more_memory_for_values_or_library_calls(work, moving, setting):
    work.needs_native("the process's own memory figures")
    for name in ("red", "tan"):
        functions = "".join(f"NOINLINE int {name}{n}(int n) {{ call_back(); return n + 1; }}" for n in range(20))
        calls = "".join(f"{name}{n}({n});" for n in range(20))
        work.c(f"void call_back(void); {functions} void serve(void) {{ {calls} getppid(); }}", "-g", name=f"{name}.so")
    app = work.c(RELOADER.replace("REPEAT(1000)", "REPEAT(3000)"), "-g", "-rdynamic")

    run = work.record(app, "./red.so", "./tan.so", *moving, RING="64K", **{setting: "*"})

    assert run.stderr == "" and run.printed["growth"] <= 256  # one slab of the arena
    if setting == "VALUES":
        assert {row["call"] for row in run.trace.view("calls", "--function", "tan7")} == {"tan7(n=7) -> 8"}
    else:
        assert by_module(run.trace, "getppid").keys() == {"libc.so.6"}


@every_build
def test_frames_that_a_throw_left_in_a_library_end_before_it_is_unloaded(work):
    for name in ("red", "tan"):
        work.c(f"void {name}(void (*callback)(void)) {{ callback(); }}", name=f"{name}.so")
    app = work.cxx("""
        extern "C" NOINLINE void fail() { throw 1; }
        int main()
        {
            REPEAT(2) {
                void *library = dlopen(repeat ? "./tan.so" : "./red.so", RTLD_NOW);
                try { ((void (*)(void (*)()))dlsym(library, repeat ? "tan" : "red"))(fail); } catch (int) {}
                dlclose(library);
            }
        }
    """, "-static-libstdc++", "-static-libgcc")

    assert work.profile(app).paths == {"main": 1, "main;red": 1, "main;red;fail": 1, "main;tan": 1, "main;tan;fail": 1}


@both_compilers
def test_threads_count_exactly_while_plugins_come_and_go(work):
    work.c(PLUGIN, name="plugin.so")
    trace = work.profile(work.c("""
        NOINLINE void tick(void) {}
        static void *reload(void *unused)
        {
            REPEAT(300) {
                void *plugin = dlopen("./plugin.so", RTLD_NOW);
                ((void (*)(void))dlsym(plugin, "serve"))();
                dlclose(plugin);
                tick();
            }
            return unused;
        }
        int main(void)
        {
            pthread_t threads[4];
            REPEAT(4) pthread_create(&threads[repeat], NULL, reload, NULL);
            REPEAT(4) pthread_join(threads[repeat], NULL);
        }
    """))

    assert trace.calls == {"main": 1, "reload": 4, "serve": 1200, "hidden": 1200, "tick": 1200}
