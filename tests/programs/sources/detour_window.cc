/* Steps from the end of an exit hook to the caller, and lets a signal handler loose at each instruction in turn.
 * The argument says what the handler does there. */
#include "prelude.h"

#include <execinfo.h>

enum {
    TRAP_FLAG = 0x100
};

static const char *deed;
static volatile long steps_left;
static volatile bool is_over;
static long in_detour;
static greg_t caller_sp; /* known once a detour has been seen; a throw from the caller itself would terminate */
static const unsigned char *detour;
static void *beneath;
static sigjmp_buf back;

extern "C" NOINLINE long inner(long value)
{
    return -value;
}

extern "C" NOINLINE long outer(long value)
{
    return 3 * value;
}

UNTRACED static void trace_back()
{
    void *frames[32];
    int count = backtrace(frames, 32);
    while (count && frames[count - 1] != beneath)
        count--;
    if (!count)
        _exit(3);
}

/* The first trap is a breakpoint where outer's exit hook returns. */
static unsigned char *breakpoint;
static unsigned char replaced;

UNTRACED static void on_step(int, siginfo_t *, void *argument)
{
    greg_t *registers = static_cast<ucontext_t *>(argument)->uc_mcontext.gregs;
    if (*breakpoint != replaced) {
        *breakpoint = replaced;
        registers[REG_RIP]--;
        registers[REG_EFL] |= TRAP_FLAG;
    }
    if (!is_over && --steps_left)
        return;
    registers[REG_EFL] &= ~TRAP_FLAG;
    if (is_over)
        return;
    const auto *code = reinterpret_cast<const unsigned char *>(registers[REG_RIP]);
    bool is_at_detour = !memcmp(code, "\x4C\x89\x5C\x24\xE8", 5); /* mov %r11, -24(%rsp) */
    in_detour += is_at_detour;
    if (is_at_detour)
        caller_sp = registers[REG_RSP], detour = code;
    if (!strcmp(deed, "call") && inner(5) != -5)
        _exit(4);
    if (!strcmp(deed, "backtrace"))
        trace_back();
    if (!strcmp(deed, "jump"))
        siglongjmp(back, 1);
    if (!strcmp(deed, "throw") && (registers[REG_RSP] < caller_sp || (detour <= code && code < detour + 16)))
        throw 1;
}

UNTRACED static void find_breakpoint()
{
    const int CALL_BYTES = 5;
    bool has_passed_entry_hook = false;
    for (breakpoint = reinterpret_cast<unsigned char *>(outer) + CALL_BYTES;; breakpoint++) {
        int32_t distance;
        memcpy(&distance, breakpoint - sizeof distance, sizeof distance);
        if (breakpoint[-CALL_BYTES] != 0xE8 || distance > 0 || distance < -0x10000)
            continue;
        if (has_passed_entry_hook)
            break;
        has_passed_entry_hook = true;
    }
    replaced = *breakpoint;
    mprotect(breakpoint - reinterpret_cast<uintptr_t>(breakpoint) % 4096, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
}

static long (*volatile call_outer)(long) = outer; /* which might throw, for all that the compiler knows */

/* Returns whether the handler's turn came before the call was over. */
extern "C" NOINLINE bool attempt(long step)
{
    beneath = __builtin_return_address(0);
    is_over = false;
    steps_left = step;
    if (step)
        *breakpoint = 0xCC;
    if (sigsetjmp(back, 1))
        return true;
    try {
        long result = call_outer(step);
        is_over = true;
        if (result != 3 * step)
            _exit(5);
    } catch (int) {
    }
    return !steps_left;
}

int main(int, char **argv)
{
    deed = argv[1];
    struct sigaction action = {};
    action.sa_sigaction = on_step;
    action.sa_flags = SA_SIGINFO | SA_NODEFER;
    sigaction(SIGTRAP, &action, nullptr);
    find_breakpoint();
    long step = 0;
    while (attempt(step))
        step++;
    printf("attempts=%ld in_detour=%ld\n", step + 1, in_detour);
}
