#include "unwind/site.h"

#include "common/base/arena.h"

struct ct_site *ct_site_buckets[CT_SITE_BUCKETS];

/* A library function can jump to one of the program's, which then has its cfa and is beneath it all the same. */
#define LIBRARY_CALL_BIT (1ULL << 63)

struct listed_site {
    struct ct_site site;
    struct listed_site *older;
};

static struct listed_site *newest;

struct ct_site *ct_site_copy(const struct ct_site *site)
{
    /* Sites nested in one machine frame are first met one after the other, so they seldom share a bit. */
    static unsigned entry_count;
    struct listed_site *added = ct_arena_take(sizeof *added);
    if (!added)
        return NULL;
    *added = (struct listed_site){*site, newest};
    if (site->function > CT_SITE_NEXT_INSTRUCTION && site->relay) {
        added->site.bit = LIBRARY_CALL_BIT;
        added->site.conflicts = UINT64_MAX;
    } else if (site->function > CT_SITE_NEXT_INSTRUCTION) {
        added->site.bit = 1ULL << entry_count++ % 63;
        added->site.conflicts = site->function == site->container.start ? ~LIBRARY_CALL_BIT : added->site.bit;
    }
    __atomic_store_n(&newest, added, __ATOMIC_RELEASE);
    return &added->site;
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

void ct_site_forget(uintptr_t start, uintptr_t end)
{
    for (struct listed_site **link = &newest; *link;) {
        const struct ct_site *site = &(*link)->site;
        if (site->address - start < end - start || site->function - start < end - start) {
            unlink_site(site);
            *link = (*link)->older;
        } else {
            link = &(*link)->older;
        }
    }
}
