#include "control/signals.h"

#include <glib.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Job control must still stop this process along with the program. */
sigset_t ct_signals_to_pass_on(void)
{
    static const int KEPT[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    sigset_t set;
    sigfillset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(KEPT); i++)
        sigdelset(&set, KEPT[i]);
    return set;
}

/* The terminal signals the whole process group, so the program has had those already. A hang-up is the exception: it
 * goes to the leader of the session alone. */
static bool is_for_program(const siginfo_t *info, pid_t program)
{
    if (info->si_code > SI_USER)
        return info->si_signo == SIGHUP && getsid(0) == getpid();
    return info->si_signo != SIGCHLD && info->si_pid != program && info->si_pid != getpid();
}

int ct_signals_start_witness(const char *path)
{
    int ends[2];
    if (!path || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 1}, sizeof(struct timeval));
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDOUT_FILENO);
    pid_t pid;
    if (posix_spawn(&pid, path, &actions, &attributes, (char *[]){"signal-witness", NULL}, (char *[]){NULL}) == 0)
        waitpid(pid, NULL, 0);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    close(ends[1]);
    return ends[0];
}

/* The kernel signals a group's newer members first, so the witness has had its copy by now. */
static bool went_to_whole_group(const siginfo_t *info, int *witness_fd)
{
    bool has_had = false;
    if (send(*witness_fd, info, sizeof *info, MSG_NOSIGNAL) < 0 || recv(*witness_fd, &has_had, sizeof has_had, 0) <= 0)
        *witness_fd = -1; /* a late answer would be taken for the next question's */
    return has_had;
}

void ct_signals_pass_on(const siginfo_t *info, pid_t program, int *witness_fd)
{
    bool has_reached_it =
        info->si_signo != SIGCHLD && went_to_whole_group(info, witness_fd) && getpgid(program) == getpgrp();
    if (has_reached_it || !is_for_program(info, program))
        return;
    if (info->si_code == SI_QUEUE)
        sigqueue(program, info->si_signo, info->si_value);
    else
        kill(program, info->si_signo);
}
