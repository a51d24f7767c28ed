/* Repeats one kind of transfer in a child, which the parent traces. For x86-64, with plain_switch.S.
 *
 *   KIND count ROUNDS    prints how many system calls the child makes
 *   KIND DEED OFFSETS    puts a breakpoint at each offset of the profiler in turn, where a handler then does its deed
 *
 * The parent turns each breakpoint into a signal, since a trap would kill a thread that has blocked its signals. */
#include "prelude.h"

#include <sys/ptrace.h>
#include <sys/user.h>

#define TIMED extern "C" NOINLINE

enum {
    BREAKPOINT = 0xCC,
    MOST_PASSES = 4 /* an instruction can run several times in a round */
};

static struct {
    unsigned char *address;
    unsigned char replaced;
    int passes_left;
} volatile *trap;

static const char *kind;
static const char *deed;
static volatile long rounds, deeds, sink;
static bool is_forked;
static sigjmp_buf out_of_round;
static jmp_buf back;
static ucontext_t scheduler, fiber;
static char *fiber_stack;

extern "C" int swap_unseen(ucontext_t *from, const ucontext_t *to);
static int (*swap)(ucontext_t *, const ucontext_t *) = swapcontext;

UNTRACED NOINLINE static void through(void (*function)(), int frames)
{
    volatile char large[1500]; /* so that walks cross pages */
    large[0] = 0;
    frames ? through(function, frames - 1) : function();
    sink = large[0];
}

TIMED void jumper()
{
    _longjmp(back, 1);
}

TIMED void jump()
{
    if (!_setjmp(back))
        through(jumper, 3);
}

extern "C" inline __attribute__((always_inline)) void clean_up(int *)
{
    sink = 1;
}

extern "C" inline __attribute__((always_inline)) void thrower()
{
    throw 1;
}

TIMED void guarded()
{
    __attribute__((cleanup(clean_up))) int guard = 0;
    thrower();
}

TIMED void catcher()
{
    try {
        through(guarded, 3);
    } catch (int) {
        sink = 2;
    }
}

TIMED void yield()
{
    swap(&fiber, &scheduler);
}

TIMED void fiber_main()
{
    for (;;)
        through(yield, 3);
}

UNTRACED static void make_fiber()
{
    fiber.uc_stack = {fiber_stack, 0, 1 << 18};
    makecontext(&fiber, fiber_main, 0);
}

TIMED void resume()
{
    if (strstr(kind, "new"))
        make_fiber();
    swap(&scheduler, &fiber);
}

TIMED void inner()
{
    static jmp_buf within;
    if (!strcmp(deed, "jump") && !_setjmp(within))
        _longjmp(within, 1);
    if (!strcmp(deed, "leave"))
        siglongjmp(out_of_round, 1);
    try {
        if (!strcmp(deed, "throw"))
            throw 2;
    } catch (int) {
        sink = 3;
    }
}

UNTRACED static void on_signal(int)
{
    deeds = deeds + 1;
    if (!strcmp(deed, "nothing"))
        return;
    if (strcmp(deed, "fork") != 0)
        inner();
    else if (pid_t child = fork())
        reap(child);
    else
        is_forked = true;
}

UNTRACED static void play_round()
{
    rounds = rounds + 1;
    (!strcmp(kind, "jump") ? jump : !strcmp(kind, "throw") ? catcher : resume)();
}

TIMED void afterwards()
{
    sink = 4;
}

/* Returns whether the breakpoint was reached. */
UNTRACED static bool interrupt_at(unsigned char *address, int passes)
{
    long deeds_before = deeds;
    trap->address = address;
    trap->replaced = *address;
    trap->passes_left = passes;
    if (_setjmp(out_of_round)) {
        make_fiber();
    } else {
        *address = BREAKPOINT;
        play_round();
    }
    *address = trap->replaced;
    if (deeds == deeds_before)
        return false;
    afterwards();
    if (is_forked)
        _exit(0);
    return true;
}

UNTRACED static void interrupt_everywhere(FILE *offsets)
{
    struct sigaction action = {};
    action.sa_handler = on_signal;
    action.sa_flags = SA_NODEFER;
    sigaction(SIGUSR1, &action, nullptr);
    Dl_info profiler;
    dladdr(dlsym(RTLD_DEFAULT, "__cyg_profile_func_enter"), &profiler);
    unsigned char *writable = nullptr;
    for (unsigned long offset; fscanf(offsets, "%lx", &offset) == 1;) { // NOLINT(cert-err34-c)
        unsigned char *address = static_cast<unsigned char *>(profiler.dli_fbase) + offset;
        if (writable != address - offset % 4096)
            mprotect(writable = address - offset % 4096, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
        /* The round after a signal could find a long gap before it, and take the slow path. */
        for (int passes = 0; passes < (strcmp(deed, "fork") ? MOST_PASSES : 1) && interrupt_at(address, passes);
             passes++)
            play_round();
    }
}

TIMED void play(const char *argument)
{
    fiber_stack = static_cast<char *>(malloc(1 << 18));
    getcontext(&fiber);
    make_fiber();
    if (strstr(kind, "unseen"))
        swap = swap_unseen;
    REPEAT(strcmp(deed, "count") ? 3 : strtol(argument, nullptr, 10)) play_round();
    if (strcmp(deed, "count") != 0)
        interrupt_everywhere(fopen(argument, "r"));
    printf("rounds=%ld deeds=%ld\n", rounds, deeds);
}

UNTRACED static void put_byte(pid_t child, unsigned char byte)
{
    auto *address = const_cast<unsigned char *>(trap->address);
    ptrace(PTRACE_POKETEXT, child, address, (ptrace(PTRACE_PEEKTEXT, child, address, 0) & ~0xFFL) | byte);
}

/* The kernel unblocks the signal of a trap. */
UNTRACED static void restore_mask(pid_t child)
{
    uint64_t mask = 0;
    ptrace(PTRACE_GETSIGMASK, child, sizeof mask, &mask);
    mask = mask ? UINT64_MAX : 0;
    ptrace(PTRACE_SETSIGMASK, child, sizeof mask, &mask);
}

/* Returns the signal to go on with. */
UNTRACED static long take_breakpoint(pid_t child)
{
    user_regs_struct registers;
    ptrace(PTRACE_GETREGS, child, 0, &registers);
    registers.rip--;
    ptrace(PTRACE_SETREGS, child, 0, &registers);
    put_byte(child, trap->replaced);
    restore_mask(child);
    if (!trap->passes_left)
        return SIGUSR1;
    trap->passes_left = trap->passes_left - 1;
    ptrace(PTRACE_SINGLESTEP, child, 0, 0);
    waitpid(child, nullptr, 0);
    restore_mask(child);
    put_byte(child, BREAKPOINT);
    return 0;
}

UNTRACED static int trace(pid_t child)
{
    bool counts = !strcmp(deed, "count");
    long stops = 0;
    int status;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        long signal = WSTOPSIG(status) == SIGSTOP || WSTOPSIG(status) == SIGCHLD ? 0 : WSTOPSIG(status);
        if (signal == SIGTRAP)
            stops++, signal = counts ? 0 : take_breakpoint(child);
        ptrace(counts ? PTRACE_SYSCALL : PTRACE_CONT, child, 0, signal);
    }
    if (counts)
        printf("system_calls=%ld\n", stops / 2);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

UNTRACED int main(int, char **argv)
{
    enum {
        CANNOT_TRACE = 77
    };
    kind = argv[1];
    deed = argv[2];
    trap = static_cast<decltype(trap)>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    if (pid_t child = fork())
        return trace(child);
    if (ptrace(PTRACE_TRACEME, 0, 0, 0) != 0)
        return CANNOT_TRACE;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr); /* restore_mask() knows only all and none */
    raise(SIGSTOP);
    play(argv[3]);
}
