/* What the core tells the optional features, which it never names. main.c has the table of them. */
#pragma once

#include "preload/host/runtime.h"

struct ct_module;
struct ct_function;
struct ct_site;

/* All but load may be NULL, and run with the lock held. */
struct ct_feature {
    /* From the library's constructor, with hooks ignored on this thread. Returns whether the settings turn the feature
     * on. It then hears of the modules and sites that are already there. Context: normal. */
    bool (*load)(void);

    void (*image_started)(void); /* notes that the feature has written must be written again */

    /* The module has been relocated. The loader's lock is held, or no other library can be loaded yet. */
    void (*module_loaded)(struct ct_module *module);
    void (*module_unloaded)(const struct ct_module *module); /* its symbols are still open */

    void (*function_published)(const struct ct_function *function); /* its name has just been written to an image */

    /* An entry hook's site, which may not be in the table yet. module holds the hook call, and may be NULL. */
    void (*site_added)(struct ct_site *site, const struct ct_module *module);

    /* The symbol that a GOT slot stood for before the feature changed it, or NULL. */
    const char *(*symbol_of_slot)(uintptr_t slot);
};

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
