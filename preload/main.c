/* Loading and unloading the library, and the table of its optional features. */
#include "common/base/system.h"
#include "preload/code/functions.h"
#include "preload/code/levels.h"
#include "preload/engine/finish.h"
#include "preload/engine/slow.h"
#include "preload/engine/start.h"
#include "preload/host/environment.h"
#include "preload/host/features.h"
#include "preload/host/fork_guard.h"
#include "preload/host/lock.h"
#include "preload/host/warn.h"
#include "preload/probes/counters/counters.h"
#include "preload/probes/entries/entries.h"
#include "preload/probes/libcalls/imports.h"
#include "preload/probes/privileges.h"
#include "preload/probes/samples/sampler.h"
#include "preload/probes/spikes/spikes.h"
#include "preload/probes/values/plans.h"
#include "preload/probes/x86_64/neighbours.h"

#include <errno.h>
#include <pthread.h>

/* Spikes come before samples, which drop those that were taken in a stall. */
static const struct ct_feature *const FEATURES[] = {
    &ct_values_feature,     &ct_entries_feature, &ct_libcalls_feature,
    &ct_counters_feature,   &ct_spikes_feature,  &ct_samples_feature,
#if defined(__x86_64__)
    &ct_neighbours_feature,
#endif
};
#define FEATURE_COUNT (sizeof FEATURES / sizeof(struct ct_feature *))

const struct ct_feature *ct_features[FEATURE_COUNT + 1];

static void set_up(struct ct_thread *thread, void *unused)
{
    (void)thread, (void)unused;
    ct_lock();
    ct_start_set_up();
    ct_unlock();
    ct_slow_watch_thread(NULL);
}

static void tell_of_sites(const struct ct_feature *feature)
{
    for (struct ct_function *function = ct_functions_first(); function; function = function->next)
        for (struct ct_site *site = function->sites; site; site = site->sibling)
            if (ct_site_find(site->address, site->function) == site)
                feature->site_added(site, ct_module_at(site->address));
}

/* The constructors of libraries without start-up code may have run already, and made calls. */
static void turn_on(struct ct_thread *thread, void *features)
{
    (void)thread;
    ct_lock();
    memcpy(ct_features, features, sizeof ct_features);
    CT_FOR_FEATURES_WITH(site_added, feature)
    tell_of_sites(feature);
    for (struct ct_function *function = ct_functions_first(); function; function = function->next)
        ct_levels_assign(function);
    if (ct_features_watch_modules())
        ct_modules_announce();
    ct_unlock();
}

static void load_features(void)
{
    const struct ct_feature *wanted[FEATURE_COUNT + 1] = {NULL};
    /* A feature may use the loader, which calls the program's malloc. Those calls are not the program's. */
    struct ct_thread *self = ct_self;
    ct_thread_become(&ct_thread_busy);
    for (size_t i = 0, count = 0; i < FEATURE_COUNT; i++)
        if (FEATURES[i]->load())
            wanted[count++] = FEATURES[i];
    ct_thread_become(self);
    if (wanted[0] && !(ct_functions_first() && ct_slow_run(turn_on, wanted)))
        ct_slow_run_aside(turn_on, wanted);
}

/* A hook that the forking handler interrupted will go on. Starting the image takes the parent's lane out of its way.
 * One that only counts does not say that it is running, and needs no more than that lane gone. */
static void in_forked_child(void)
{
    ct_start_in_forked_child();
    CT_TELL_FEATURES(forked);
    if (ct_self->is_in_hook)
        ct_slow_start_image();
    else if (ct_levels.any_counted && ct_self->stream.block)
        ct_sys_detach(ct_self->stream.block->memory, ct_self->stream.block->size_bytes);
}

void ct_features_load(void)
{
    static bool has_loaded;
    if (has_loaded)
        return;
    has_loaded = true;
    int kept_errno = errno;
    ct_warn_remember_stderr();
    ct_slow_run_bare(set_up, NULL);
    load_features();
    pthread_atfork(ct_privileges_before_fork, NULL, NULL);
    pthread_atfork(ct_fork_guard_before_fork, ct_fork_guard_after_fork, in_forked_child);
    errno = kept_errno;
}

__attribute__((constructor)) static void on_load(int count, char **arguments, char **variables)
{
    (void)count, (void)arguments;
    ct_environment.first_variables = variables;
    ct_features_load();
}

static void on_exit_handler(void *unused)
{
    (void)unused;
    ct_finish_at_exit();
}

/* Other libraries' destructors run after this one. A handler that is registered now runs after all of them. */
__attribute__((destructor)) static void on_unload(void)
{
    extern int __cxa_atexit(void (*handler)(void *), void *argument, void *library);
    if (__cxa_atexit(on_exit_handler, NULL, NULL) != 0)
        ct_finish_at_exit();
}
