/* Whether each function is timed, counted or left alone. The answer is copied into the function's sites, so a rule
 * costs nothing per call. All of this needs the lock. */
#pragma once

#include "common/settings/filter.h"
#include "preload/code/functions.h"
#include "preload/host/runtime.h"

struct ct_levels {
    bool any_untimed; /* then an exit hook without a frame is no surprise; hooks read this without the lock */
    bool any_counted;
    bool any_counted_at_any_length; /* for another reason than the throttle */
    uint64_t min_duration_ticks;
    uint64_t throttle_calls; /* 0 unless the throttle was given CALLS:MEAN */
    uint64_t throttle_mean_ticks;
};
CT_SHARED struct ct_levels ct_levels;

/* The level of a timed site that has a plan or a trigger. As a signed byte it is below CT_LEVEL_TIME, so the hook in
 * assembly needs no test of its own to hand such a site over to C. */
enum {
    CT_LEVEL_TIME_IN_C = 0xFF
};

/* Context: hook. */
static inline bool ct_level_is_timed(uint8_t site_level)
{
    return (int8_t)site_level <= CT_LEVEL_TIME;
}

/* For each new image. The first takes its rules from the settings, and a forked one keeps its parent's. */
void ct_levels_start(void);

/* For a new function. */
void ct_levels_assign(struct ct_function *function);

/* For a new site, and for one that has been given a plan. */
void ct_levels_update_site(struct ct_site *site, const struct ct_function *function);

/* These also hold for functions entered later. They return how many of those entered so far matched, or -1 when
 * out of memory. */
int ct_levels_set_rules(struct ct_span rules);
int ct_levels_set_paused(struct ct_span selector, bool paused);

/* The function is only counted from now on, unless a rule comes to choose it. */
void ct_levels_throttle(struct ct_function *function);

/* Carries out the commands that `calltime` has sent. */
void ct_levels_read_mail(void);
