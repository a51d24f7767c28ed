#include "preload/probes/entries/outcomes.h"

#include "common/base/arena.h"
#include "preload/output/notes.h"

static const struct kept_note {
    const struct kept_note *older;
    struct ct_note note;
} * newest;

/* A library that is loaded again and again says the same each time. */
static void add(struct ct_note note)
{
    static struct ct_map by_hash;
    uint64_t hash = ct_hash_bytes((const char *)&note, sizeof note);
    struct kept_note *kept = ct_map_find(&by_hash, hash) ? NULL : ct_arena_take(sizeof *kept);
    if (!kept)
        return;
    *kept = (struct kept_note){newest, note};
    __atomic_store_n(&newest, kept, __ATOMIC_RELEASE);
    ct_map_put(&by_hash, hash, kept);
    ct_notes_write_text(note, "");
}

void ct_outcomes_add_module(const struct ct_module *module, const struct ct_routine *routines, size_t count)
{
    uint32_t counts[CT_PATCH_OUTCOMES] = {0};
    for (size_t i = 0; i < count; i++)
        counts[routines[i].outcome]++;
    for (unsigned outcome = CT_PATCH_PADDED; outcome < CT_PATCH_OUTCOMES; outcome++)
        if (counts[outcome])
            add((struct ct_note){.kind = CT_NOTE_PATCHED,
                                 .id = module->id << CT_PATCH_OUTCOME_BITS | outcome,
                                 .module = module->id,
                                 .value = counts[outcome]});
}

void ct_outcomes_add_untimed(const struct ct_function *function, enum ct_patch_outcome reason)
{
    add((struct ct_note){.kind = CT_NOTE_NOT_TIMED, .id = function->id, .module = CT_NO_MODULE, .value = reason});
}

void ct_outcomes_publish(void)
{
    for (const struct kept_note *kept = newest; kept; kept = kept->older)
        ct_notes_write_text(kept->note, "");
}
