/* The kernel's copy of a stack for perf ends at the first page that was never touched. stb has such pages in a frame
 * of 34 KiB, and its callers would be missing from every sample beneath it. */
#include <stddef.h>

__attribute__((constructor)) static void touch_stack(void)
{
    volatile char stack[1 << 17];
    for (size_t i = 0; i < sizeof stack; i += 1024)
        stack[i] = 0;
}
