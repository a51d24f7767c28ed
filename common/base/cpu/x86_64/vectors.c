#include "common/base/cpu/cpu.h"

#include <sys/platform/x86.h>

enum {
    KEPT_COMPONENTS = 0xE7, /* x87, SSE, AVX and the three of AVX-512 */
    LEGACY_BYTES = 512,
    HEADER_BYTES = 64,
    STATE_BYTES = 2688,
};

void ct_cpu_call_keeping_vectors(void *argument, void (*work)(void *))
{
    _Alignas(64) uint8_t state[STATE_BYTES];
    if (CPU_FEATURE_ACTIVE(XSAVE)) {
        ct_cpu_fill(state + LEGACY_BYTES, 0, HEADER_BYTES);
        __asm__ volatile("xsave64 %0" : "+m"(state) : "a"(KEPT_COMPONENTS), "d"(0) : "memory");
        work(argument);
        __asm__ volatile("xrstor64 %0" : : "m"(state), "a"(KEPT_COMPONENTS), "d"(0) : "memory");
    } else {
        __asm__ volatile("fxsave64 %0" : "=m"(state) : : "memory");
        work(argument);
        __asm__ volatile("fxrstor64 %0" : : "m"(state) : "memory");
    }
}
