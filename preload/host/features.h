/* What the core tells the optional features, which it never names. main.c has the table of them. */
#pragma once

#include "preload/host/runtime.h"

#include <stddef.h>

struct ct_module;
struct ct_function;
struct ct_site;
struct ct_thread;

/* A hook of a function that is not timed, which a thread calls often. */
struct ct_hot_hook {
    uintptr_t pc; /* where it returns to */
    uintptr_t function;
    bool is_exit;
    bool is_jump; /* the function has jumped to it, so pc is in its caller */
};

/* All but load may be NULL. They run with the lock held, unless it says otherwise. */
struct ct_feature {
    /* From ct_features_load(), with hooks ignored on this thread. Returns whether the settings turn the feature
     * on. It then hears of the modules and sites that are already there. Context: normal. */
    bool (*load)(void);

    void (*image_started)(void); /* notes that the feature has written must be written again */

    /* The module has been relocated. The loader's lock is held, or no other library can be loaded yet. */
    void (*module_loaded)(struct ct_module *module);
    void (*module_unloaded)(const struct ct_module *module); /* its symbols are still open */

    void (*function_published)(const struct ct_function *function); /* its name has just been written to an image */

    /* An entry's site, which may not be in the table yet. module holds its address, and may be NULL. */
    void (*site_added)(struct ct_site *site, const struct ct_module *module);

    /* Whether the feature's setting names the function. */
    bool (*chooses)(struct ct_function *function);

    /* Before the function's sites hear of it. Returns false if the function cannot be timed again. */
    bool (*level_changing)(struct ct_function *function, unsigned level);

    /* Returns whether it has made the hook cheaper. If not, the hook is offered again later. */
    bool (*speed_up)(const struct ct_hot_hook *hook);

    /* Without the lock: at the start of each ct_slow_run() and perhaps again during its stall, at its end, and in the
     * one in which the thread ends. */
    void (*thread_arrived)(struct ct_thread *thread);
    void (*thread_leaving)(struct ct_thread *thread);
    void (*thread_ending)(struct ct_thread *thread);

    /* Without the lock, before the thread begins a buffer of a flight recording. */
    void (*ring_turning)(struct ct_thread *thread);

    /* Without the lock. The thread has recorded the result of a spike. Context: hook. */
    void (*spike_ended)(void);

    /* Without the lock, before an exit or an exec. */
    void (*image_ending)(struct ct_thread *thread);

    void (*forked)(void); /* in the child of a fork(). Context: signal, anywhere. */

    /* The symbol that the feature's own code at this address stands for, "" for none, or NULL if the code is
     * not its own. Such code uses no stack, unless it has an origin. These three are Context: signal, anywhere. */
    const char *(*symbol_of_code)(uintptr_t address);

    /* Where the instruction at this address was before the feature moved it, or 0. */
    uintptr_t (*origin_of_code)(uintptr_t address);

    /* Whether a call that the feature has moved returns to this address. */
    bool (*moved_call_before)(uintptr_t address);

    /* The symbol that a GOT slot stood for before the feature changed it, or NULL. */
    const char *(*symbol_of_slot)(uintptr_t slot);
};

/* Sets the runtime up, the first time. The start-up code of the first library calls it, so that no constructor is
 * missed. Context: normal. */
void ct_features_load(void);

/* Those that are on, and then NULL. */
CT_SHARED const struct ct_feature *ct_features[];

#define CT_FOR_FEATURES_WITH(member, feature)                                                                          \
    for (const struct ct_feature **next_ = ct_features, *(feature); ((feature) = *next_); next_++)                     \
        if ((feature)->member)

#define CT_TELL_FEATURES(member, ...) CT_FOR_FEATURES_WITH(member, told_) told_->member(__VA_ARGS__)

static inline bool ct_features_watch_modules(void)
{
    CT_FOR_FEATURES_WITH(module_loaded, feature)
    return true;
    return false;
}

static inline const char *ct_features_symbol_of_code(uintptr_t address)
{
    const char *symbol = NULL;
    CT_FOR_FEATURES_WITH(symbol_of_code, feature)
    symbol = symbol ?: feature->symbol_of_code(address);
    return symbol;
}

static inline uintptr_t ct_features_origin_of_code(uintptr_t address)
{
    uintptr_t origin = 0;
    CT_FOR_FEATURES_WITH(origin_of_code, feature)
    origin = origin ?: feature->origin_of_code(address);
    return origin;
}
