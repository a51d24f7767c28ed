#include "preload/engine/attention.h"

#include "common/base/map.h"
#include "preload/code/levels.h"
#include "preload/engine/balance.h"
#include "preload/engine/slow.h"
#include "preload/host/clock.h"
#include "preload/host/features.h"
#include "preload/host/lock.h"

enum {
    LEAST_FUEL = 128,
    REST_PLACES = 1024,
};

/* A thread that uses up its fuel faster than this is busy with such hooks. The length of a tick is not a constant on
 * every processor. */
#define HOT_TICKS (20 * (uint64_t)CT_LONG_GAP_TICKS)
#define SHORTEST_REST_TICKS HOT_TICKS
#define LONGEST_REST_TICKS (1024 * SHORTEST_REST_TICKS)

/* Hooks that the features could do nothing for are left alone for longer and longer. Several may share a place, but
 * never an entry and an exit: the exit cannot be helped before its entry, and could keep that waiting for good. */
static struct rest {
    uint64_t until_ticks;
    uint64_t length_ticks;
} rests[REST_PLACES][2];

struct request {
    struct ct_hot_hook hook;
    struct ct_subject subject;
    struct rest *rest; /* NULL if the hook is not to be offered */
};

static void attend(struct ct_thread *thread, void *argument)
{
    const struct request *request = argument;
    ct_balance_settle_at(thread, &request->subject);
    struct rest *rest = request->rest;
    if (!rest)
        return;
    bool is_helped = false;
    ct_lock();
    CT_FOR_FEATURES_WITH(speed_up, feature)
    is_helped |= feature->speed_up(&request->hook);
    ct_unlock();
    uint64_t length_ticks = rest->length_ticks < LONGEST_REST_TICKS ? 2 * rest->length_ticks : LONGEST_REST_TICKS;
    rest->length_ticks = is_helped ? 0 : length_ticks ?: SHORTEST_REST_TICKS;
    rest->until_ticks = ct_clock_ticks() + rest->length_ticks;
}

void ct_attention_check(struct ct_thread *thread, const struct ct_hook_call *call, bool is_exit)
{
    struct request request = {{call->position.pc, call->function, is_exit, call->position.pc == call->return_address},
                              is_exit ? (struct ct_subject){.position = call->position} : ct_hook_entry_subject(call),
                              NULL};
    uint64_t now = ct_clock_ticks();
    if (thread->attention.fuel < 0) {
        struct rest *rest =
            &rests[ct_hash_word((request.hook.is_jump ? 0 : request.hook.pc) + call->function) % REST_PLACES][is_exit];
        if (ct_levels.any_counted && now - thread->attention.fueled_ticks < HOT_TICKS && now >= rest->until_ticks)
            request.rest = rest;
        /* A fixed amount would always run out at the same hook of a loop. */
        thread->attention.fuel = LEAST_FUEL + ct_hash_word(now) % LEAST_FUEL;
        thread->attention.fueled_ticks = now;
    }
    bool is_wanted = ct_levels.any_counted && now >= thread->attention.wanted_ticks;
    if (!request.rest && !ct_thread_has_samples(thread) && !is_wanted)
        return;
    ct_slow_run(attend, &request);
    thread->attention.fueled_ticks += ct_clock_ticks() - now;
}
