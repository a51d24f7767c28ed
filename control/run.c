/* `calltime run`: starts a program under the profiler, and stands in for it. The program needs nothing from here, and
 * records on if this process is killed. */
#include "common/base/machine.h"
#include "common/format/spool/beacon.h"
#include "common/format/trace/leader.h"
#include "control/broker.h"
#include "control/commands.h"
#include "control/explain.h"
#include "control/places.h"
#include "control/run_options.h"
#include "control/sampling.h"
#include "control/say.h"
#include "control/signals.h"
#include "control/tender.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_BY_SIGNAL = 128,
    /* A busy thread fills a buffer in about half a millisecond. */
    SHORTEST_WAIT_NS = 250000,
    LONGEST_WAIT_NS = 20000000,
    DARK_ROUNDS = 10,
    IDLE_TIME_PER_WAIT = 64, /* waits grow slowly, so spare buffers cover a burst after 0.1 s of quiet */
};

static char **append_to_list(char **environment, const char *variable, const char *item)
{
    const char *others = g_environ_getenv(environment, variable);
    g_autofree char *list = others && *others ? g_strconcat(others, ":", item, NULL) : g_strdup(item);
    return g_environ_setenv(environment, variable, list, TRUE);
}

static char **program_environment(const char *library, uint64_t recording_id)
{
    char **environment = g_get_environ();
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *recording = g_strdup_printf("%016" PRIx64 ":%016x:1:%s", recording_id, 1, folder);
    environment = g_environ_setenv(environment, CT_RECORDING_VARIABLE, recording, TRUE);
    if (!strchr(library, ' '))
        return append_to_list(environment, "LD_PRELOAD", library);
    /* The loader splits LD_PRELOAD at spaces. */
    g_autofree char *library_folder = g_path_get_dirname(library);
    environment = append_to_list(environment, "LD_LIBRARY_PATH", library_folder);
    return append_to_list(environment, "LD_PRELOAD", ct_path_file_name(library));
}

/* Returns 0, or an error number. */
static int start(pid_t *pid, char **command, char **environment, const sigset_t *mask, int stdout_fd)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    if (stdout_fd != STDOUT_FILENO)
        posix_spawn_file_actions_adddup2(&actions, stdout_fd, STDOUT_FILENO);
    int error = posix_spawnp(pid, command[0], &actions, &attributes, command, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* Returns the program's wait status. */
static int tend(struct ct_tender *tender, pid_t pid, const sigset_t *signals, int witness_fd)
{
    int status = 0;
    for (long wait_ns = SHORTEST_WAIT_NS; waitpid(pid, &status, WNOHANG) == 0;) {
        bool has_worked = ct_tender_work(tender);
        wait_ns = has_worked ? SHORTEST_WAIT_NS : MIN(wait_ns + wait_ns / IDLE_TIME_PER_WAIT, LONGEST_WAIT_NS);
        siginfo_t info;
        if (sigtimedwait(signals, &info, &(struct timespec){.tv_nsec = has_worked ? 0 : wait_ns}) > 0)
            ct_signals_pass_on(&info, pid, &witness_fd);
    }
    close(witness_fd);
    return status;
}

/* A daemon that drops root's privileges can reach the trace only through the launcher. So a copy of this process stays
 * in the background for as long as any descendant lives. */
static void stay_for_daemons(struct ct_tender *tender, struct ct_broker_server *broker, const sigset_t *mask)
{
    if (geteuid() != 0 || !ct_beacon_is_lit(tender->recording_id) || fork() != 0)
        return;
    setsid();
    ct_tender_close_files(tender);
    int null_fd = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(null_fd, fd);
    broker->fd = dup2(broker->fd, STDERR_FILENO + 1);
    closefrom(STDERR_FILENO + 2);
    sigprocmask(SIG_SETMASK, mask, NULL);
    ct_broker_server_start(broker);
    /* An exec puts the beacon out for a moment. */
    for (int dark_rounds = 0; dark_rounds < DARK_ROUNDS; g_usleep(LONGEST_WAIT_NS / 1000)) {
        while (ct_tender_work(tender))
            continue;
        dark_rounds = ct_beacon_is_lit(tender->recording_id) ? 0 : dark_rounds + 1;
    }
    ct_tender_seal(tender);
    _exit(0);
}

static void print_table(const struct ct_tender *tender, const struct ct_run_options *options, const sigset_t *mask)
{
    if (!tender->recordings->len) {
        ct_explain_empty_recording(options);
        return;
    }
    g_autofree char *report = ct_find_report();
    g_autoptr(GPtrArray) command = g_ptr_array_new();
    g_ptr_array_add(command, report);
    for (guint i = 0; i < tender->recordings->len; i++)
        g_ptr_array_add(command, ((struct ct_recording *)tender->recordings->pdata[i])->trace_path);
    g_ptr_array_add(command, NULL);
    pid_t pid;
    if (report && start(&pid, (char **)command->pdata, environ, mask, STDERR_FILENO) == 0)
        waitpid(pid, NULL, 0);
}

/* Ends as the program did. A shell stops a loop only if a signal really kills the command. No second core is dumped. */
static int end_as(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(WTERMSIG(status));
    return EXIT_BY_SIGNAL + WTERMSIG(status);
}

int ct_command_run(char **arguments)
{
    struct ct_run_options options;
    if (!ct_run_options_parse(&options, (int)g_strv_length(arguments), arguments))
        return CT_EXIT_USAGE;
    g_autofree char *library = ct_find_beside("../preload/libcalltime.so", CT_LIBRARY_FROM_BINDIR "/libcalltime.so");
    if (!library)
        return CT_EXIT_FAILED;
    uint64_t recording_id = ct_leader_recording_id((uint64_t)g_random_int() << 32 | g_random_int());
    g_auto(GStrv) environment = program_environment(library, recording_id);

    static struct ct_broker_server broker;
    bool has_broker = ct_broker_server_open(&broker, recording_id, options.settings.spool);
    g_autofree char *secrets =
        g_strdup_printf("%016" PRIx64 "%016" PRIx64, broker.secrets.request, broker.secrets.reply);
    environment = g_environ_setenv(environment, CT_BROKER_VARIABLE, has_broker ? secrets : "", TRUE);

    sigset_t signals = ct_signals_to_pass_on();
    sigset_t first_mask;
    sigprocmask(SIG_BLOCK, &signals, &first_mask);
    signal(SIGCHLD, SIG_DFL); /* while it is ignored there is no status to wait for */
    g_autofree char *witness = ct_find_beside("signal-witness", CT_LIBRARY_FROM_BINDIR "/calltime/signal-witness");
    int witness_fd = ct_signals_start_witness(witness);
    pid_t pid;
    int error = start(&pid, options.program, environment, &first_mask, STDOUT_FILENO);
    if (error)
        return ct_fail(error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE, "cannot run %s: %s", options.program[0],
                       g_strerror(error));

    if (has_broker)
        ct_broker_server_start(&broker);
    ct_machine_learn_clock_offset();
    ct_sampling_warm_up(&options.settings);
    struct ct_tender tender;
    ct_tender_open(&tender, recording_id, options.settings.output, options.is_quiet);
    int status = tend(&tender, pid, &signals, witness_fd);
    ct_tender_seal(&tender);
    if (!options.is_quiet)
        print_table(&tender, &options, &first_mask);
    if (has_broker)
        stay_for_daemons(&tender, &broker, &first_mask);
    ct_tender_close(&tender);
    return end_as(status);
}
