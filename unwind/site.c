#include "unwind/site.h"

#include "common/base/arena.h"

struct ct_site *ct_site_buckets[CT_SITE_BUCKETS];

/* A diverted call can jump to another function, which then has its cfa and is beneath it all the same. */
#define DIVERTED_BIT (1ULL << 63)
#define TAIL_CALL_BIT (1ULL << 62)
#define HOLDING_BIT (1ULL << 61)

struct listed_site {
    struct ct_site site;
    struct listed_site *older;
};

static struct listed_site *newest;
static unsigned long reuse_count;

struct ct_site *ct_site_search_surely(uintptr_t address, uintptr_t function)
{
    for (;;) {
        unsigned long earlier_count = __atomic_load_n(&reuse_count, __ATOMIC_ACQUIRE);
        struct ct_site *site = ct_site_search(address, function);
        __atomic_thread_fence(__ATOMIC_ACQUIRE); /* pairs with the fence in overwrite() */
        if (site || __atomic_load_n(&reuse_count, __ATOMIC_RELAXED) == earlier_count)
            return site;
    }
}

/* No reader may see a torn pointer, nor the new key before the rest. */
static void overwrite(struct ct_site *forgotten, const struct ct_site *site)
{
    typedef uintptr_t __attribute__((may_alias)) word;
    _Static_assert(offsetof(struct ct_site, address) == 0, "the address is written last");
    __atomic_store_n(&reuse_count, reuse_count + 1, __ATOMIC_RELEASE);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    __atomic_store_n(&forgotten->address, 0, __ATOMIC_RELAXED);
    for (size_t i = sizeof *site / sizeof(word); i--;)
        __atomic_store_n((word *)forgotten + i, ((const word *)site)[i], __ATOMIC_RELEASE);
}

static struct ct_site with_bits(struct ct_site site)
{
    /* Sites nested in one machine frame are first met one after the other, so they seldom share a bit. */
    static unsigned entry_count;
    if (site.holds_chain) {
        site.bit = HOLDING_BIT;
        site.conflicts = ~DIVERTED_BIT;
    } else if (site.is_diverted) {
        site.bit = site.is_tail_call ? TAIL_CALL_BIT : DIVERTED_BIT;
        site.conflicts = site.is_tail_call ? ~(DIVERTED_BIT | HOLDING_BIT) : UINT64_MAX;
    } else if (site.function > CT_SITE_NEXT_INSTRUCTION) {
        site.bit = 1ULL << entry_count++ % 61;
        site.conflicts =
            site.function == site.container.start ? ~(DIVERTED_BIT | TAIL_CALL_BIT | HOLDING_BIT) : site.bit;
    }
    return site;
}

struct ct_site *ct_site_copy_over(struct ct_site *forgotten, const struct ct_site *site)
{
    struct listed_site *added = forgotten ? (struct listed_site *)forgotten : ct_arena_take(sizeof *added);
    if (!added)
        return NULL;
    struct ct_site whole = with_bits(*site);
    if (forgotten)
        overwrite(forgotten, &whole);
    else
        added->site = whole;
    added->older = newest;
    __atomic_store_n(&newest, added, __ATOMIC_RELEASE);
    return &added->site;
}

struct ct_site *ct_site_copy(const struct ct_site *site)
{
    return ct_site_copy_over(NULL, site);
}

void ct_site_publish(struct ct_site *site)
{
    /* At the end of its chain: an address is first met as an entry, which is what the hooks look up. */
    struct ct_site **link = ct_site_bucket(site->address);
    while (*link)
        link = &(*link)->next;
    __atomic_store_n(link, site, __ATOMIC_RELEASE);
}

static void unlink_site(const struct ct_site *site)
{
    struct ct_site **link = ct_site_bucket(site->address);
    while (*link && *link != site)
        link = &(*link)->next;
    if (*link)
        __atomic_store_n(link, site->next, __ATOMIC_RELEASE);
}

void ct_site_forget(uintptr_t start, uintptr_t end, void (*keep)(struct ct_site *site, void *context), void *context)
{
    for (struct listed_site **link = &newest; *link;) {
        struct ct_site *site = &(*link)->site;
        if (site->address - start < end - start || site->function - start < end - start) {
            unlink_site(site);
            __atomic_store_n(link, (*link)->older, __ATOMIC_RELEASE);
            if (keep && site->address - start < end - start)
                keep(site, context);
        } else {
            link = &(*link)->older;
        }
    }
}
