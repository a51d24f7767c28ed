"""CALLTIME_LIBCALLS leaves the loader's choices alone: what is bound, when, and at which address."""

import pytest

from harness.builds import both_compilers
from harness.libcalls import WITH_LIBRARY, every_link, library, profile_unchanged, skipped


@both_compilers
@every_link
def test_a_function_keeps_its_address(work, link):
    library(work, """
        void release(void) {}
        void (*own_address(void))(void) { return release; }
    """, "-fno-plt")
    work.c("""
        void release(void), (*own_address(void))(void);
        void (*volatile stored)(void) = release;
        NOINLINE int is_release(void (*function)(void)) { return function == release; }
        NOINLINE void use(void) { REPEAT(10) release(); }
        int main(void) {
            use();
            printf("%d %d %d\\n", is_release(stored), is_release(own_address()),
                   is_release((void (*)(void))dlsym(RTLD_DEFAULT, "release")));
        }
    """, *link, *WITH_LIBRARY)

    trace = profile_unchanged(work, "./app", LIBCALLS="release")

    assert work.run("./app").stdout == "1 1 1\n"
    assert trace.paths["main;use;release"] == 10
    # There the address is the program's own linkage stub, through which calls are timed.
    is_stub = "-no-pie" in link and work.product.machine == "aarch64"
    assert skipped(trace) == ({} if is_stub else {"release": "address_taken"})


@every_link
@pytest.mark.parametrize("mode", ["RTLD_LAZY | RTLD_DEEPBIND", "RTLD_NOW | RTLD_GLOBAL"])
def test_libraries_loaded_later_are_timed_from_their_constructors_on(work, link, mode):
    (work / "plugins").mkdir()
    library(work, "int helper(void) { return 5; }", "-Wl,-soname,libhelper.so", name="plugins/libhelper.so")
    library(work, """
        int helper(void), never_defined(void) __attribute__((weak));
        __attribute__((constructor)) static void start(void) { getppid(); }
        int run(void) { return helper() + (never_defined ? never_defined() : 1); }
    """, *[flag for flag in link if flag != "-no-pie"], "plugins/libhelper.so", "-Wl,-rpath,$ORIGIN",
            name="plugins/libplugin.so")
    work.c(f"""
        int main(void) {{
            REPEAT(3) {{
                void *plugin = dlopen("libplugin.so", {mode});
                printf("%d\\n", ((int (*)(void))dlsym(plugin, "run"))());
                dlclose(plugin);
            }}
        }}
    """, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/plugins")

    trace = profile_unchanged(work, "./app", LIBCALLS="helper;getppid;never_defined")

    assert trace.paths == {"main": 1, "main;getppid": 3, "main;helper": 3}
    assert trace.row("helper")["module"] == "libhelper.so"


def test_reloading_a_library_does_not_use_up_the_stubs(work):
    names = [f"f{n}" for n in range(200)]
    library(work, "".join(f"void {name}(void) {{}}" for name in names))
    library(work, f"void {'(void), '.join(names)}(void); int run(void) {{ {'(); '.join(names)}(); return 0; }}",
            *WITH_LIBRARY, name="libplugin.so")
    work.c("""
        int main(void) {
            REPEAT(200) {
                void *plugin = dlopen("./libplugin.so", RTLD_LAZY);
                ((int (*)(void))dlsym(plugin, "run"))();
                dlclose(plugin);
            }
        }
    """)

    trace = work.profile("./app", LIBCALLS="module:libplain.so")

    assert trace.calls == {"main": 1} | dict.fromkeys(names, 200)


def test_the_loader_sees_the_real_caller_of_a_function_that_jumps_to_it(work):
    (work / "plugins").mkdir()
    library(work, "int answer = 42;", name="plugins/libanswer.so")
    library(work, "void *load(const char *name) { return dlopen(name, RTLD_NOW); }")
    work.c("""
        void *load(const char *);
        int main(void) { puts(load("libanswer.so") ? "found" : dlerror()); }
    """, *WITH_LIBRARY, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/plugins")

    assert profile_unchanged(work, "./app", LIBCALLS="load").ended("load") == {"return": 1}
    assert work.run("./app").stdout == "found\n"


def test_symbol_versions_and_indirect_functions_bind_as_before(work):
    work.write("versions", "OLD { global: pick; local: *; }; NEW { global: pick; } OLD;")
    library(work, """
        int old(void) { return 1; }  int new(void) { return 2; }
        __asm__(".symver old, pick@OLD\\n.symver new, pick@@NEW");
    """, "-Wl,--version-script=versions")
    work.c("""
        int pick(void), old_pick(void);
        __asm__(".symver old_pick, pick@OLD");
        int main(void) {
            char from[8] = "text", to[8];
            REPEAT(2) printf("%d %d %s %s\\n", old_pick(), pick(), (char *)memcpy(to, from, 5),
                             (char *)memmove(to, from, 5));
        }
    """, "-fno-builtin", *WITH_LIBRARY)

    trace = profile_unchanged(work, "./app", LIBCALLS="pick;mem*")

    assert trace.calls == {"main": 1, "pick": 4, "memcpy": 2, "memmove": 2}


@both_compilers
@pytest.mark.parametrize("link", [[], ["-fno-plt"], ["-fuse-ld=mold"]], ids=["plt", "no-plt", "mold"],
                         indirect=True)
def test_an_instrumented_import_is_counted_once(work, link):
    work.c("int timed(int n) { return n + 1; }  UNTRACED int plain(int n) { return n + 2; }", *link,
           name="libplain.so")
    work.c("int timed(int), plain(int);  int main(void) { return timed(1) + plain(1) != 5; }", *link, *WITH_LIBRARY)

    assert work.profile("./app", LIBCALLS="*").paths == {"main": 1, "main;timed": 1, "main;plain": 1}


def test_an_instrumented_indirect_function_is_counted_once(work):
    work.needs_machine("x86_64")
    work.c('__attribute__((target_clones("avx2", "default"))) int cloned(int n) { return n + 1; }',
           name="libplain.so")
    work.c("int cloned(int);  int main(void) { return cloned(1) != 2; }", *WITH_LIBRARY)

    calls = work.profile("./app", LIBCALLS="*").calls

    assert sum(count for name, count in calls.items() if name.startswith("cloned") and "resolver" not in name) == 1


HOST = """
    int main(int argc, char **argv) {
        void *plugins[8];
        for (int i = 1; i < argc; i++) plugins[i] = dlopen(argv[i], RTLD_GLOBAL * !!strstr(argv[i], "global") | MODE);
        for (int i = 1; i < argc; i++) if (dlsym(plugins[i], "run")) ((void (*)(void))dlsym(plugins[i], "run"))();
    }
"""
CALLER = "void shared(void);  void run(void) { REPEAT(10) shared(); }"


def calls_by_module(trace, name):
    return {row["module"]: row["calls"] for row in trace.rows if row["name"] == name}


@pytest.mark.parametrize("mode", ["RTLD_LAZY", "RTLD_NOW"])
def test_plug_ins_that_use_one_name_each_call_their_own_library(work, mode):
    for name in "abd":
        work.c("void shared(void) {}", name=f"lib{name}.so", instrumented=name == "b")
        library(work, CALLER, f"lib{name}.so", "-Wl,-rpath,$ORIGIN", name=f"{name}.so")
    work.c(HOST, f"-DMODE={mode}")

    trace = work.profile("./app", "./a.so", "./b.so", "./d.so", LIBCALLS="shared")

    assert calls_by_module(trace, "shared") == {"liba.so": 10, "libb.so": 10, "libd.so": 10}


@pytest.mark.parametrize("instrumented", [False, True])
def test_a_function_can_be_loaded_after_its_caller(work, instrumented):
    library(work, CALLER, "-Wl,-z,lazy", name="caller.so")
    work.c("void shared(void) {}", name="global.so", instrumented=instrumented)
    work.c(HOST, "-DMODE=RTLD_LAZY")

    trace = work.profile("./app", "./caller.so", "./global.so", LIBCALLS="shared")

    assert calls_by_module(trace, "shared") == {"global.so": 10}


def test_a_default_that_another_module_overrides_is_an_import(work):
    library(work, "__attribute__((weak)) void shared(void) {}" + CALLER, "-Wl,-z,lazy")
    work.c("void run(void);  UNTRACED void shared(void) {}  int main(void) { run(); }", *WITH_LIBRARY)

    assert calls_by_module(work.profile("./app", LIBCALLS="shared"), "shared") == {"app": 10}


def test_a_library_that_is_reloaded_unseen_is_timed_again(work):
    library(work, "void run(void) { getppid(); }", name="inner.so")
    library(work, """
        void run(void) {
            REPEAT(5) {
                void *inner = dlopen("./inner.so", RTLD_LAZY);
                ((void (*)(void))dlsym(inner, "run"))();
                dlclose(inner);
            }
        }
    """, name="outer.so")
    work.c(HOST, "-DMODE=RTLD_NOW|RTLD_DEEPBIND")

    assert work.profile("./app", "./outer.so", LIBCALLS="getppid").calls["getppid"] == 5


def test_an_address_that_is_read_into_a_vector_stays_the_real_one(work):
    work.needs_machine("x86_64")
    work.c("""
        int main(void) {
            void *read;
            __asm__("pinsrq $0, free@GOTPCREL(%%rip), %%xmm0; movq %%xmm0, %0" : "=r"(read) : : "xmm0");
            free(getenv("NO_SUCH_VARIABLE"));
            printf("%d\\n", read == dlsym(RTLD_DEFAULT, "free"));
        }
    """)

    assert profile_unchanged(work, "./app", LIBCALLS="free").calls["free"] == 1
