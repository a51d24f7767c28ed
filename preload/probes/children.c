/* The calls that start another program. It is recorded only if its environment says so; if not, the trace names it. */
#include "common/base/system.h"
#include "preload/engine/finish.h"
#include "preload/engine/slow.h"
#include "preload/host/environment.h"
#include "preload/host/lock.h"
#include "preload/host/sandbox.h"
#include "preload/output/notes.h"
#include "preload/probes/observe.h"

#include <unistd.h>

static void name_child(struct ct_thread *thread, void *name)
{
    (void)thread;
    ct_lock();
    ct_notes_name_unrecorded(CT_UNRECORDED_CHILD, name);
    ct_unlock();
}

static bool leaves_recording(char *const *variables)
{
    return ct_environment.is_preloaded && !(ct_environment_preloads_us(variables) &&
                                            ct_environment_find(variables, ct_span_of(CT_RECORDING_VARIABLE)));
}

/* Shells try each folder of PATH in turn, so a path that leads nowhere names nothing. */
static void check_program(const char *path, char *const *variables)
{
    if (path && leaves_recording(variables) &&
        (ct_path_file_name(path) == path || CT_SYSCALL(SYS_faccessat, AT_FDCWD, (long)path, X_OK) != -ENOENT) &&
        ct_slow_start_image())
        ct_slow_run_bare(name_child, (void *)ct_path_file_name(path));
}

/* Only a command's first word is kept, since the rest may hold secrets. */
static void check_command(const char *command)
{
    char word[128] = "";
    struct ct_span rest = ct_span_trim(ct_span_of(command ? command : ""));
    for (size_t i = 0; i < rest.length && i < sizeof word - 1 && !ct_is_space(rest.chars[i]) && rest.chars[i] != '=';
         i++)
        word[i] = rest.chars[i];
    check_program(*word ? ct_path_file_name(word) : NULL, environ);
}

/* A child that loads this library must know the seccomp filters that it inherits. The program may have copied its
 * environment before it had them, so the child is given a copy of that copy. */
static uintptr_t with_filters(char *const *variables)
{
    enum {
        MOST_VARIABLES = 1 << 16
    };
    static CT_THREAD_LOCAL char **copy;
    if (!ct_sandbox_exists() || !ct_environment_preloads_us(variables) ||
        (!copy && !(copy = ct_sys_allocate(MOST_VARIABLES * sizeof *copy))))
        return (uintptr_t)variables;
    char *const *stale = ct_environment_find(variables, ct_span_of(CT_SECCOMP_VARIABLE));
    size_t count = 0;
    for (char *const *entry = variables; *entry; entry++) {
        if (count == MOST_VARIABLES - 2)
            return (uintptr_t)variables;
        if (entry != stale)
            copy[count++] = *entry;
    }
    copy[count] = ct_sandbox_variable();
    copy[count + 1] = NULL;
    return (uintptr_t)copy;
}

/* The wrapper passes on whatever is in the place of an argument when its observer returns. */
static uintptr_t *argument_of(const struct ct_observed_call *call, size_t index)
{
    size_t in_registers = sizeof call->arguments / sizeof *call->arguments;
    return (uintptr_t *)(index < in_registers ? call->arguments + index
                                              : (const uintptr_t *)(call + 1) + (index - in_registers));
}

static void observe_start(const char *path, uintptr_t *variables)
{
    int kept_errno = errno;
    check_program(path, variables ? (char *const *)*variables : environ);
    if (variables)
        *variables = with_filters((char *const *)*variables);
    errno = kept_errno;
}

static void observe_exec(uintptr_t path, uintptr_t *variables)
{
    observe_start((const char *)path, variables);
    ct_finish_before_exec();
}

static uintptr_t *variables_after_list(const struct ct_observed_call *call)
{
    size_t index = 1;
    while (*argument_of(call, index++))
        continue;
    return argument_of(call, index);
}

/* A program that is given by a descriptor has only the name that it will see. */
static uintptr_t first_of(uintptr_t arguments)
{
    return arguments && *(const uintptr_t *)arguments ? *(const uintptr_t *)arguments : (uintptr_t) "a program";
}

CT_OBSERVE(execl, observe_exec(call->arguments[0], NULL))
CT_OBSERVE(execlp, observe_exec(call->arguments[0], NULL))
CT_OBSERVE(execv, observe_exec(call->arguments[0], NULL))
CT_OBSERVE(execvp, observe_exec(call->arguments[0], NULL))
CT_OBSERVE(execle, observe_exec(call->arguments[0], variables_after_list(call)))
CT_OBSERVE(execve, observe_exec(call->arguments[0], argument_of(call, 2)))
CT_OBSERVE(execvpe, observe_exec(call->arguments[0], argument_of(call, 2)))
CT_OBSERVE(fexecve,
           observe_exec((uintptr_t)ct_path_file_name((const char *)first_of(call->arguments[1])), argument_of(call, 2)))
CT_OBSERVE(execveat,
           observe_exec((uintptr_t)ct_path_file_name((const char *)first_of(call->arguments[2])), argument_of(call, 3)))
CT_OBSERVE(posix_spawn, observe_start((const char *)call->arguments[1], argument_of(call, 5)))
CT_OBSERVE(posix_spawnp, observe_start((const char *)call->arguments[1], argument_of(call, 5)))
CT_OBSERVE(system, check_command((const char *)call->arguments[0]))
CT_OBSERVE(popen, check_command((const char *)call->arguments[0]))
