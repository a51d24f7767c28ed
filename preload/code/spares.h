/* The sites of unloaded modules, kept for when the same code is loaded again. All of this needs the lock.
 *
 * A site cannot be freed: a hook may be reading it, and a dead frame or the landing cache may point to it. So it is
 * used again only for the same place in the same code, where its function and its CFI stay as they were. */
#pragma once

#include "unwind/site.h"

/* Which code a module holds, and where. */
struct ct_loaded_code {
    uintptr_t bias;
    uint64_t layout_hash; /* of its segments and build id */
    uint32_t file_id;     /* set before any hook's site is added */
};

/* For ct_site_forget(). The context is the struct ct_loaded_code that held the site. */
void ct_spares_keep(struct ct_site *site, void *code);

/* Takes out the forgotten site that stood where this new one does, or returns NULL. */
struct ct_site *ct_spares_take(const struct ct_site *site, const struct ct_loaded_code *code);
