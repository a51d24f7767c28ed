/* Filling the site table. These take the lock, and return NULL when out of memory. */
#pragma once

#include "common/base/cpu/decode.h"
#include "preload/host/runtime.h"
#include "unwind/landing.h"
#include "unwind/position.h"

#include <link.h>

/* For a struct ct_walker. */
const struct ct_site *ct_sites_learn(uintptr_t address, uintptr_t key);

/* The site of an entry hook that is being called from position. Its details are its struct ct_function. */
const struct ct_site *ct_sites_learn_entry(struct ct_position position, uintptr_t function, uintptr_t return_address);

/* The machine function that holds an instruction. Unlike the others, this needs the lock. */
struct ct_container ct_sites_container(uintptr_t address);

/* ct_landing_depth() for the code of this process. */
uint32_t ct_sites_landing_depth(const struct ct_frames *frames, uint32_t depth, uintptr_t pc, enum ct_arrival arrival);

/* Around fork(): libunwind has locks of its own, which a child must not inherit held. Context: signal, anywhere. */
void ct_sites_before_fork(void);
void ct_sites_after_fork(void);

/* For a handler that runs before a fork: waits for a flag that ct_sites_keep_forks_away() has set. Keeps errno. */
void ct_sites_hold_fork_while(const bool *is_busy, unsigned most_waits);

/* Sets a flag that fork() waits for, at a moment when no other thread is already forking. */
void ct_sites_keep_forks_away(bool *is_busy);

/* The symbol that a call leads to, or "". With the lock held. */
const char *ct_sites_callee_name(const struct ct_instruction *call);

/* While this thread is asking libunwind: the module in question. Otherwise NULL. */
CT_SHARED CT_THREAD_LOCAL struct dl_phdr_info *ct_sites_asking_about;
