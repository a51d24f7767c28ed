#include "preload/probes/values/planner.h"

#include "common/base/cpu/cpu.h"
#include "common/base/system.h"
#include "preload/host/fork_guard.h"
#include "preload/host/plug_in.h"
#include "preload/host/sandbox.h"

#include <dlfcn.h>
#include <locale.h>
#include <malloc.h>

static const struct ct_planner *planner;
static const char *fault;
static char *stack_top;
static __typeof__(uselocale) *use_locale; /* of the plug-in's libc */

/* The plug-in needs no lock of the program's, so a fork can afford to wait until it has read a large module. */
static struct ct_fork_guard guard = {.fork_waits = 50000};

static const char *open_plug_in(void)
{
    static struct ct_plug_in plug_in;
    ct_plug_in_load(&plug_in, "values", CT_PLANNER_FILE, CT_PLANNER_SYMBOL);
    const struct ct_planner *found = plug_in.interface;
    if (!found)
        return plug_in.fault.chars;
    __typeof__(mallopt) *set_malloc_option = dlsym(plug_in.handle, "mallopt");
    use_locale = dlsym(plug_in.handle, "uselocale");
    /* It has one caller at a time, and an arena for each thread would reserve 64 MiB. */
    set_malloc_option(M_ARENA_MAX, 1);
    if (!(stack_top = ct_sys_allocate_stack(found->stack_bytes & -(size_t)CT_PAGE_BYTES)))
        return "out of memory";
    planner = found;
    return NULL;
}

void ct_planner_load(void)
{
    fault = open_plug_in();
}

/* The plug-in's libc makes its system calls itself, so the filters are asked about all that it could make. */
static bool sandbox_forbids_plug_in(void)
{
    static const long NEEDED[] = {SYS_brk,   SYS_munmap, SYS_mremap,  SYS_madvise,    SYS_close,      SYS_fstat,
                                  SYS_fcntl, SYS_futex,  SYS_pread64, SYS_newfstatat, SYS_readlinkat, SYS_getrandom};
    bool is_allowed =
        CT_MAY_CALL(SYS_mmap, 0, CT_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1) &&
        CT_MAY_CALL(SYS_mmap, 0, CT_PAGE_BYTES, PROT_READ, MAP_PRIVATE, 3) &&
        CT_MAY_CALL(SYS_openat, AT_FDCWD, 1, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    for (size_t i = 0; is_allowed && i < sizeof NEEDED / sizeof *NEEDED; i++)
        is_allowed = CT_MAY_CALL(NEEDED[i], 0);
    return !is_allowed;
}

const char *ct_planner_fault(void)
{
    if (!fault && sandbox_forbids_plug_in())
        return "the program's seccomp filter forbids reading debug info";
    return guard.is_inside ? "this process was forked while another thread was reading debug info" : fault;
}

static void call_plug_in(void (*work)(void *), void *argument)
{
    ct_fork_guard_enter(&guard);
    /* Only the libc that starts a thread gives it the tables behind isalpha() and its kin. */
    use_locale(LC_GLOBAL_LOCALE);
    ct_cpu_call_on_stack(argument, work, stack_top);
    ct_fork_guard_leave(&guard);
}

struct question {
    const struct ct_plan_request *request;
    struct ct_plan *plan;
    enum ct_plan_outcome outcome;
};

static void ask(void *argument)
{
    struct question *question = argument;
    question->outcome = planner->plan(question->request, question->plan);
}

enum ct_plan_outcome ct_planner_ask(const struct ct_plan_request *request, struct ct_plan *plan)
{
    struct question question = {.request = request, .plan = plan};
    call_plug_in(ask, &question);
    return question.outcome;
}

static void forget(void *module_id)
{
    planner->forget(*(uint32_t *)module_id);
}

void ct_planner_forget(const struct ct_module *module)
{
    uint32_t id = module->id;
    if (planner && module->path && !ct_planner_fault())
        call_plug_in(forget, &id);
}
