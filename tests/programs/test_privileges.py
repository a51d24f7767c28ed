"""Programs that drop their privileges or change their root, and children that leave the recording."""

import pytest

from harness import process
from harness.privileges import as_root

SERVE = """
    NOINLINE void leaf(void) { __asm__ volatile(""); }
    NOINLINE void *serve(void *unused) { REPEAT(200000) leaf(); return unused; }
"""
DROPS = pytest.mark.parametrize("drop", ["setuid(65534)", 'mkdir("jail", 0755) || chroot("jail")'],
                                ids=["setuid", "chroot"])


def launch(work, *command):
    """Returns once every descendant has closed its output."""
    done = process.run([work.product.control, "run", "--quiet", "--", *command], work.folder)
    assert (done.returncode, done.stderr) == (0, "")
    work.trace().assert_sound()
    return work.trace()


def server(work, body):
    return work.c(f"#include <sys/stat.h>\n{SERVE} int main(void) {{ {body} }}")


@as_root
@DROPS
def test_the_launcher_records_threads_and_children_that_start_later(work, drop):
    app = server(work, f"""
        if ({drop}) return 1;
        REPEAT(3) run_thread(serve, NULL);
        pid_t child = fork();
        if (child) reap(child); else serve(NULL);""")

    assert launch(work, app).calls["leaf"] == 800000


@as_root
@DROPS
def test_the_launcher_records_a_daemon_that_outlives_it(work, drop):
    app = server(work, f"""
        pid_t launcher = getppid();
        if (fork()) _exit(0);
        setsid();
        while (kill(launcher, 0) == 0 && getppid() == launcher) usleep(1000);
        usleep(50000);
        if ({drop}) return 1;
        if (!fork()) run_thread(serve, NULL);""")

    assert launch(work, app).calls["leaf"] == 200000


@as_root
@DROPS
@pytest.mark.parametrize("later", ["run_thread(serve, NULL);", "if (fork()) _exit(0); usleep(50000); serve(NULL);"],
                         ids=["thread", "daemon"])
def test_without_the_launcher_their_calls_are_counted_as_lost(work, drop, later):
    run = work.record(server(work, f"if ({drop}) return 1; {later}"))

    assert run.status == 0 and not run.trace.summary["complete"]
    assert run.trace.summary["lost_calls"] + run.trace.calls.get("leaf", 0) >= 200000


@pytest.mark.parametrize("start", [
    'if (!fork()) execve("./orphan", words, none);',
    'if (!vfork()) execle("./orphan", "a", "b", "c", "d", "e", "f", "g", "h", NULL, none);',
    'if (!fork()) fexecve(open("orphan", O_RDONLY), words, none);',
    'if (!fork()) unsetenv("LD_PRELOAD"), execlp("./orphan", "orphan", NULL);',
    'posix_spawn(NULL, "./orphan", NULL, NULL, words, none);',
    'clearenv(); system("./orphan hunter2");',
    'clearenv(); pclose(popen("./orphan", "r"));',
], ids=["execve", "execle", "fexecve", "execlp", "posix_spawn", "system", "popen"])
def test_a_child_without_the_environment_is_named(work, start):
    work.c("int main(void) {}", name="orphan")
    run = work.record(work.c(f"""
        #include <spawn.h>
        int main(void) {{ char *words[] = {{"orphan", NULL}}, *none[] = {{NULL}}; {start} wait(NULL); }}
    """))

    table = run.trace.report()
    assert "orphan" in table and "nothing lost" not in table and "hunter2" not in table


def test_children_with_the_environment_and_failed_searches_are_not_named(work):
    run = work.record(work.c("""
        int main(void) { system("true"); execve("./no/such", (char *[]){"such", NULL}, (char *[]){NULL}); }
    """))

    assert "nothing lost" in run.trace.report()


def test_an_earlier_constructor_may_clear_the_environment(work):
    work.c("__attribute__((constructor)) static void clear(void) { clearenv(); }", name="libclear.so",
           instrumented=False)
    app = work.c("int main(void) { return environ != NULL; }", "-Wl,--no-as-needed", "./libclear.so")

    assert work.profile(app, OUTPUT="chosen.zst").calls == {"main": 1}


@pytest.mark.parametrize("link", [["-Wl,-z,lazy"], ["-Wl,-z,now", "-fno-plt"]], ids=["lazy", "now"])
@pytest.mark.parametrize("load", ['dlopen("./plug.so", RTLD_LAZY | RTLD_DEEPBIND)',
                                  'dlmopen(LM_ID_NEWLM, "./plug.so", RTLD_LAZY)'], ids=["deepbind", "dlmopen"])
def test_a_library_that_finds_glibcs_hooks_first_is_recorded(work, load, link):
    work.c("NOINLINE void needed(void) {}", *link, name="libneeded.so")
    work.c("void needed(void); void plug(void) { needed(); }", *link, "./libneeded.so", name="plug.so")

    trace = work.profile(work.c(f'int main(void) {{ void (*plug)(void) = dlsym({load}, "plug"); REPEAT(3) plug(); }}'))

    assert trace.paths == {"main": 1, "main;plug": 3, "main;plug;needed": 3}


def test_a_library_whose_constructors_ran_in_another_namespace_is_named(work):
    work.c("__attribute__((constructor)) void early(void) {} void plug(void) {}", name="plug.so")

    run = work.record(work.c('int main(void) { return !dlsym(dlmopen(LM_ID_NEWLM, "./plug.so", RTLD_NOW), "plug"); }'))

    assert not run.trace.summary["complete"] and "plug.so" in " ".join(run.trace.summary["warnings"])
