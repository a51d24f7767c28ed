/* Filling the site table. Functions that return a site return NULL when out of memory. */
#pragma once

#include "preload/code/modules.h"
#include "preload/host/runtime.h"
#include "unwind/site.h"

#include <link.h>

/* These two take the lock. The first is for a struct ct_walker, and the second for an entry hook that is being called
 * from position. */
const struct ct_site *ct_sites_learn(uintptr_t address, uintptr_t key);
const struct ct_site *ct_sites_learn_entry(struct ct_position position, uintptr_t function, uintptr_t return_address);

/* With the lock held. Adds an entry into site->callee, with that function's id and level. */
const struct ct_site *ct_sites_add_entry(struct ct_site *site);

/* With the lock held. What a site at this address would hold of its frame and its container. module may be NULL. */
struct ct_site ct_sites_describe(uintptr_t address, uintptr_t key, struct ct_module *module);

/* With the lock held. The machine function that holds an instruction. */
struct ct_container ct_sites_container(uintptr_t address);

/* While this thread is asking libunwind: the module in question. Otherwise NULL. */
CT_SHARED CT_THREAD_LOCAL struct dl_phdr_info *ct_sites_libunwind_module;
