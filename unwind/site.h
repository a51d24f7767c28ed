/* The site table: what is known of each address from which a hook was called, or that a walk has passed.
 * It turns DWARF unwinding into one look-up. Readers take no lock; there is one writer at a time. */
#pragma once

#include "unwind/cfi.h"
#include "unwind/trampoline.h"

#include <stddef.h>

/* Compilers merge the hook calls of different functions, so a site is keyed on both address and function.
 * These stand for the function of a site that is not an entry. */
enum {
    CT_SITE_RETURN_ADDRESS = 0,
    CT_SITE_NEXT_INSTRUCTION = 1
};

/* Never freed. Only the level and the fields for values change while a site is in the table. */
struct ct_site {
    uintptr_t address;
    uintptr_t function;
    struct ct_site *next; /* in its bucket */
    /* A cheap test for entering a site whose frame is still open: each frame holds the bits of the sites open in its
     * machine frame. A site that may be the start of a machine function conflicts with all of them. */
    union {
        uint64_t bit;
        uintptr_t relay; /* of a return address: what a call with no exit hook gets in its place, or 0 */
    };
    uint64_t conflicts;

    uint32_t id;   /* of the function that is entered here */
    uint32_t code; /* of the event that says so */
    struct {       /* the hooks read these as one word, which is 0 for the commonest kind of entry */
        uint16_t zero;
        bool from_fp;
        uint8_t level;
    } route;
    struct ct_cfi cfi;

    /* The rest lies beyond the cache line that a hook reads. */
    _Alignas(16) struct ct_function *callee;
    struct ct_site *sibling; /* the callee's next site */
    struct ct_container container;
    bool is_diverted;  /* an entry with no exit hook, whose frames return through a relay */
    bool is_tail_call; /* such an entry, when it inherits the relay */
    bool holds_chain;  /* a tail call that later ones nest beneath, unless they hold the chain too */
    bool is_known_inlined;
    bool skips_exit_hooks; /* its compiler runs none while an exception unwinds */

    /* For values: the plan of an entry, the way out after an exit hook, and the detour to a return address. */
    uint8_t way_out;
    const struct ct_site_plan *plan;
    uintptr_t detour;
};

enum {
    CT_SITE_BUCKETS = 1 << 18
};
extern __attribute__((visibility("hidden"))) struct ct_site *ct_site_buckets[CT_SITE_BUCKETS];

/* Neighbours in the code are neighbours here, so the table has the locality of the program. */
static inline struct ct_site **ct_site_bucket(uintptr_t address)
{
    return &ct_site_buckets[address / sizeof address % CT_SITE_BUCKETS];
}

static inline struct ct_site *ct_site_search(uintptr_t address, uintptr_t function)
{
    /* These pair with the releases in ct_site_publish() and ct_site_copy_over(). */
    struct ct_site *site = __atomic_load_n(ct_site_bucket(address), __ATOMIC_ACQUIRE);
    while (site && __builtin_expect(
                       __atomic_load_n(&site->address, __ATOMIC_ACQUIRE) != address || site->function != function, 0))
        site = __atomic_load_n(&site->next, __ATOMIC_RELAXED);
    return site;
}

/* A search can miss if a site on its way is reused, and so leads into another bucket. This one cannot. */
__attribute__((cold, visibility("hidden"))) struct ct_site *ct_site_search_surely(uintptr_t address,
                                                                                  uintptr_t function);

/* Context: hook. */
static inline struct ct_site *ct_site_find(uintptr_t address, uintptr_t function)
{
    return ct_site_search(address, function) ?: ct_site_search_surely(address, function);
}

/* The rest is Context: signal. */

/* Makes a lasting copy and gives it its bits, or returns NULL. It can be found once it is published. */
struct ct_site *ct_site_copy(const struct ct_site *site);
void ct_site_publish(struct ct_site *site);

/* The same, in the memory of a forgotten site if that is not NULL. Hooks may still be reading that one. */
struct ct_site *ct_site_copy_over(struct ct_site *forgotten, const struct ct_site *site);

/* Forgets the sites whose address or function lies in code that has been unloaded. keep, if any, gets those that can be
 * reused: a site whose address is still in use could be taken for another while it changes. */
void ct_site_forget(uintptr_t start, uintptr_t end, void (*keep)(struct ct_site *site, void *context), void *context);
