/* The floor for a profiler that times every call (x86-64): read the cycle counter twice, keep nothing. */
#include <x86intrin.h>

static __thread unsigned long long last __attribute__((tls_model("initial-exec"), used));

void __cyg_profile_func_enter(void *function, void *call_site)
{
    last = __rdtsc();
}
void __cyg_profile_func_exit(void *function, void *call_site)
{
    last = __rdtsc();
}
