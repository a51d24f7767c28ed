#include "common/format/trace/notebook.h"

/* A skipped import has no id. Its key is always a whole kept note. */
static const char *import_of(const struct ct_note *key)
{
    return key->kind == CT_NOTE_SKIPPED_IMPORT ? ((const struct ct_kept_note *)key)->payload : NULL;
}

static guint hash_note(const void *key)
{
    const struct ct_note *note = key;
    return import_of(note) ? g_str_hash(import_of(note)) + (guint)note->value : note->id * 8 + note->kind;
}

static gboolean is_same_note(const void *left, const void *right)
{
    const struct ct_note *a = left;
    const struct ct_note *b = right;
    if (import_of(a) && import_of(b))
        return a->value == b->value && strcmp(import_of(a), import_of(b)) == 0;
    return a->kind == b->kind && a->id == b->id;
}

void ct_notebook_init(struct ct_notebook *notebook, const struct ct_image_info *info)
{
    *notebook =
        (struct ct_notebook){.notes = g_hash_table_new_full(hash_note, is_same_note, g_free, NULL), .info = info};
}

void ct_notebook_clear(struct ct_notebook *notebook)
{
    g_hash_table_unref(notebook->notes);
}

bool ct_note_is_well_formed(const struct ct_note *note)
{
    return note->payload_bytes <= CT_MAX_NAME_BYTES &&
           (note->kind != CT_NOTE_MODULE || note->value <= note->payload_bytes);
}

struct ct_kept_note *ct_notebook_add(struct ct_notebook *notebook, const struct ct_note *note, const void *payload)
{
    g_autofree struct ct_kept_note *kept = g_malloc0(sizeof *kept + note->payload_bytes + 1);
    kept->note = *note;
    memcpy(kept->payload, payload, note->payload_bytes);
    if (g_hash_table_contains(notebook->notes, kept))
        return NULL;
    g_hash_table_add(notebook->notes, kept);
    return g_steal_pointer(&kept);
}

/* A parent reuses the ids that its child gave out after the fork. */
static bool is_inherited(const struct ct_image_info *info, enum ct_note_kind kind, uint32_t id)
{
    if (kind == CT_NOTE_FUNCTION || kind == CT_NOTE_SIGNATURE)
        return id < info->inherited_functions;
    return kind != CT_NOTE_MODULE || id < info->inherited_modules;
}

const struct ct_kept_note *ct_notebook_find(const struct ct_notebook *notebook, enum ct_note_kind kind, uint32_t id)
{
    struct ct_kept_note key = {.note = {.kind = kind, .id = id}};
    for (; notebook; notebook = is_inherited(notebook->info, kind, id) ? notebook->parent : NULL) {
        const struct ct_kept_note *kept = g_hash_table_lookup(notebook->notes, &key);
        if (kept)
            return kept;
    }
    return NULL;
}
