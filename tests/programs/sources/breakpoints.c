/* Interrupts a call at each of its instructions in turn, with a handler that makes a call. An emulator delivers other
 * signals only after a branch, and so never inside a prologue or an epilogue. For aarch64. */
#include "prelude.h"

enum {
    BREAKPOINT = 0xD4200000,
    RETURN = 0xD65F03C0,
    STUB_WORDS = 4
};

static uint32_t *trapped;
static uint32_t replaced;
static int traps;

UNTRACED static uint32_t patch(uint32_t *address, uint32_t word)
{
    uint32_t old = *address;
    uintptr_t page_bytes = sysconf(_SC_PAGESIZE);
    if (mprotect((void *)((uintptr_t)address & -page_bytes), page_bytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        abort();
    *address = word;
    __builtin___clear_cache((char *)address, (char *)(address + 1));
    return old;
}

NOINLINE static void on_trap(void)
{
    traps++;
}

/* The profiler must find the real instruction in place. */
UNTRACED static void handle(int signal)
{
    patch(trapped, replaced);
    if (signal == SIGTRAP)
        on_trap();
}

NOINLINE long victim(long value)
{
    volatile long large[700];
    large[value] = getppid();
    return large[value] + value;
}

NOINLINE long caller(long value)
{
    return victim(value) + 1;
}

UNTRACED static int interrupt_at(uint32_t *address)
{
    replaced = patch(trapped = address, BREAKPOINT);
    caller(traps % 2);
    patch(address, replaced);
    return 1;
}

int main(void)
{
    signal(SIGTRAP, handle);
    uint32_t *stub;
    __asm__("b 2f\n1: b getppid\n2: adr %0, 1b" : "=r"(stub));
    stub += (int32_t)(*stub << 6) >> 6;
    int calls = 0;
    for (uint32_t *address = (uint32_t *)victim; !calls || address[-1] != RETURN; address++)
        calls += interrupt_at(address);
    REPEAT(STUB_WORDS) calls += interrupt_at(stub + repeat);
    printf("calls=%d traps=%d\n", calls, traps);
}
