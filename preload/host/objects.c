#include "preload/host/objects.h"

#include "common/base/system.h"

#include <sys/single_threaded.h>

const struct link_map *ct_objects_own(void)
{
    static const struct link_map *own;
    const struct link_map *object = __atomic_load_n(&own, __ATOMIC_RELAXED);
    if (object)
        return object;
    for (object = _r_debug.r_map; object->l_ld != _DYNAMIC;)
        object = object->l_next;
    __atomic_store_n(&own, object, __ATOMIC_RELAXED);
    return object;
}

static const struct link_map *last_initial(void)
{
    static const struct link_map *last;
    if (!last) {
        const struct link_map *end = _r_debug.r_map;
        while (end->l_next)
            end = end->l_next;
        last = end;
    }
    return last;
}

const struct link_map *ct_objects_next_initial(const struct link_map *object)
{
    return object == last_initial() ? NULL : object->l_next;
}

bool ct_objects_is_initial(const struct link_map *object)
{
    const struct link_map *initial = _r_debug.r_map;
    while (initial && initial != object)
        initial = ct_objects_next_initial(initial);
    return initial;
}

/* Two runs of private fields of a link_map. They come in this order in every glibc that needs this search. */
struct object_segments {
    const Elf64_Phdr *first;
    uintptr_t entry;
    uint16_t count;
};

struct object_extent {
    uintptr_t start;
    uintptr_t end;
};

extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

/* Finds a field, at or after an offset, by the value that it has for this library, and remembers where it is. */
static size_t find_field(size_t *known, size_t offset, uintptr_t own_value)
{
    if (!__atomic_load_n(known, __ATOMIC_RELAXED)) {
        for (const char *own = (const char *)ct_objects_own(); *(const uintptr_t *)(own + offset) != own_value;)
            offset += sizeof own_value;
        __atomic_store_n(known, offset, __ATOMIC_RELAXED);
    }
    return __atomic_load_n(known, __ATOMIC_RELAXED);
}

static size_t segments_offset(void)
{
    static size_t known;
    return find_field(&known, sizeof(struct link_map), (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff);
}

static const struct object_extent *extent_of(const struct link_map *object)
{
    static size_t known;
    size_t offset = find_field(&known, segments_offset() + sizeof(struct object_segments), (uintptr_t)&__ehdr_start);
    return (const void *)((const char *)object + offset);
}

/* An entry that another thread has freed can lead anywhere. */
static bool really_follows(const struct link_map *object, const struct link_map *previous)
{
    return ct_sys_is_readable((uintptr_t)object) && ct_sys_is_readable((uintptr_t)&extent_of(object)->end) &&
           object->l_prev == previous;
}

enum search_outcome {
    FOUND,
    ABSENT,
    SEEMS_ABSENT, /* unless an entry was freed and used again while the search stood on it */
    DISTURBED
};

static enum search_outcome search_once(uintptr_t address, struct dl_find_object *found)
{
    bool may_change = false;
    for (struct link_map *object = _r_debug.r_map, *next; object; object = next) {
        struct object_extent extent = *extent_of(object);
        if (extent.start <= address && address < extent.end) {
            *found = (struct dl_find_object){
                .dlfo_map_start = (void *)extent.start, .dlfo_map_end = (void *)extent.end, .dlfo_link_map = object};
            return FOUND;
        }
        may_change |= object == last_initial() && !__libc_single_threaded;
        next = __atomic_load_n(&object->l_next, __ATOMIC_RELAXED);
        if (next && may_change && !really_follows(next, object))
            return DISTURBED;
    }
    return may_change ? SEEMS_ABSENT : ABSENT;
}

bool ct_objects_find(uintptr_t address, struct dl_find_object *found)
{
    enum {
        MISSES_TO_BE_SURE = 3,
        MOST_ATTEMPTS = 1000 /* a fork or a signal can leave the list half changed for good */
    };
    for (unsigned attempt = 0, misses = 0; attempt < MOST_ATTEMPTS && misses < MISSES_TO_BE_SURE; attempt++) {
        enum search_outcome outcome = search_once(address, found);
        if (outcome == FOUND || outcome == ABSENT)
            return outcome == FOUND;
        misses += outcome == SEEMS_ABSENT;
        if (outcome == DISTURBED)
            ct_sys_back_off(attempt);
    }
    return false;
}

int ct_objects_find_for_unwinder(void *address, struct dl_find_object *found)
{
    if (!ct_objects_find((uintptr_t)address, found))
        return -1;
    const struct object_segments *segments = (const void *)((const char *)found->dlfo_link_map + segments_offset());
    for (const Elf64_Phdr *segment = segments->first; segment < segments->first + segments->count; segment++)
        if (segment->p_type == PT_GNU_EH_FRAME)
            found->dlfo_eh_frame = (void *)(found->dlfo_link_map->l_addr + segment->p_vaddr);
    return 0;
}
