/* An independent count of entry hooks in a single-threaded program, printed to stderr at exit. */
#include <stdio.h>

static unsigned long calls;

void __cyg_profile_func_enter(void *function, void *call_site)
{
    calls++;
}
__attribute__((destructor)) static void print_calls(void)
{
    fprintf(stderr, "calls=%lu\n", calls);
}
