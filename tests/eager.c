/* Linked with the runtime's own objects, this has it patch a counted function's hooks at their second call, where it
 * would wait for hundreds. So even short programs run patched. The folder $PATCHED appears with the first patch. */
#include "common/base/map.h"
#include "preload/code/patch.h"
#include "preload/engine/attention.h"
#include "preload/host/clock.h"
#include "preload/host/sandbox.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    PLACES = 4096,
    EAGER_TRIES = 4,
    PAST_SETTLING_NS = 1100000
};

void __real_ct_attention_check(struct ct_thread *thread, const struct ct_hook_call *call, bool is_exit);
bool __real_ct_patch_code(const struct ct_module *module, uintptr_t address, const void *old, const void *new,
                          size_t size_bytes);

void __wrap_ct_attention_check(struct ct_thread *thread, const struct ct_hook_call *call, bool is_exit)
{
    static uint64_t tries[PLACES][2];
    uint64_t tried = tries[ct_hash_word(call->position.pc + call->function) % PLACES][is_exit]++;
    if (tried < EAGER_TRIES || tried % 256 == 0) {
        for (uint64_t began_ns = ct_clock_monotonic_ns();
             is_exit && tried < 2 && ct_clock_monotonic_ns() - began_ns < PAST_SETTLING_NS;)
            continue;
        thread->attention.fuel = -1;
        thread->attention.fueled_ticks = ct_clock_ticks();
        __real_ct_attention_check(thread, call, is_exit);
    }
    thread->attention.fuel = 0;
}

bool __wrap_ct_patch_code(const struct ct_module *module, uintptr_t address, const void *old, const void *new,
                          size_t size_bytes)
{
    bool is_patched = __real_ct_patch_code(module, address, old, new, size_bytes);
    if (is_patched)
        CT_SYSCALL(SYS_mkdirat, AT_FDCWD, (long)getenv("PATCHED"), 0700);
    return is_patched;
}
