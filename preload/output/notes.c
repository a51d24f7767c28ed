#include "preload/output/notes.h"

#include "common/base/map.h"
#include "preload/host/lock.h"
#include "preload/output/drains.h"
#include "preload/output/spool.h"

static struct ct_notes_block *notes;

void ct_notes_write(struct ct_note note, struct ct_span first, struct ct_span second)
{
    CT_ASSERT_LOCKED();
    if (!ct_live.has_spool)
        return;
    note.payload_bytes = first.length + second.length;
    size_t size_bytes = sizeof note + note.payload_bytes;
    if (notes && sizeof *notes + notes->written_bytes + size_bytes > notes->block.size_bytes) {
        /* One buffer can need a megabyte of names, which would stall its thread for long. */
        ct_drains_drain_early(NULL);
        notes = NULL;
    }
    if (!notes)
        notes = ct_spool_add_notes(&ct_image.spool, ct_image.spool_path.chars, size_bytes);
    if (!notes)
        return;
    uint8_t *end = notes->bytes + notes->written_bytes;
    memcpy(end, &note, sizeof note);
    memcpy(end + sizeof note, first.chars, first.length);
    memcpy(end + sizeof note + first.length, second.chars, second.length);
    /* Pairs with the acquire in the drain. */
    __atomic_store_n(&notes->written_bytes, notes->written_bytes + size_bytes, __ATOMIC_RELEASE);
}

void ct_notes_forget_parent(void)
{
    notes = NULL;
}

void ct_notes_name_unrecorded(enum ct_unrecorded kind, const char *name)
{
    static struct ct_map named_in; /* the image that last named each */
    size_t length = strlen(name) < CT_MAX_PATH_BYTES ? strlen(name) : CT_MAX_PATH_BYTES;
    uint64_t hash = ct_hash_bytes(name, length) + kind;
    if ((uintptr_t)ct_map_find(&named_in, hash) == ct_image.id)
        return;
    struct ct_note note = {.kind = CT_NOTE_UNRECORDED, .module = CT_NO_MODULE, .value = kind};
    ct_notes_write(note, (struct ct_span){name, length}, ct_span_of(""));
    ct_map_put(&named_in, hash, (void *)ct_image.id);
}
