#include "common/format/trace/notebook.h"

/* Some kinds of note have no id, so their text identifies them. Such a key is always a whole struct ct_kept_note. */
static const char *text_of(const struct ct_note *key)
{
    bool has_id = key->kind != CT_NOTE_SKIPPED_IMPORT && key->kind != CT_NOTE_UNRECORDED;
    return has_id ? NULL : ((const struct ct_kept_note *)key)->payload;
}

/* A function can be only counted for several reasons, and have several spikes. */
static bool is_one_of_several(const struct ct_note *note)
{
    return note->kind == CT_NOTE_NOT_TIMED || note->kind == CT_NOTE_SPIKE;
}

static guint hash_note(const void *key)
{
    const struct ct_note *note = key;
    if (text_of(note))
        return g_str_hash(text_of(note)) + (guint)note->value;
    return note->id * 8 + note->kind + (is_one_of_several(note) ? g_int64_hash(&note->value) : 0);
}

static gboolean is_same_note(const void *left, const void *right)
{
    const struct ct_note *a = left;
    const struct ct_note *b = right;
    if (a->kind != b->kind || (is_one_of_several(a) && a->value != b->value))
        return false;
    return text_of(a) ? a->value == b->value && strcmp(text_of(a), text_of(b)) == 0 : a->id == b->id;
}

static void free_notebook(void *notebook)
{
    g_hash_table_unref(((struct ct_notebook *)notebook)->notes);
    g_free(notebook);
}

GHashTable *ct_notebooks_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_notebook);
}

struct ct_notebook *ct_notebook_for(GHashTable *notebooks, uint64_t image)
{
    struct ct_notebook *notebook = g_hash_table_lookup(notebooks, &image);
    if (notebook)
        return notebook;
    notebook = g_new(struct ct_notebook, 1);
    *notebook = (struct ct_notebook){image, .notes = g_hash_table_new_full(hash_note, is_same_note, g_free, NULL)};
    g_hash_table_insert(notebooks, &notebook->image, notebook);
    return notebook;
}

void ct_notebook_describe(struct ct_notebook *notebook, const struct ct_image_info *info)
{
    notebook->parent_image = info->parent_image;
    notebook->inherited_functions = info->inherited_functions;
    notebook->inherited_modules = info->inherited_modules;
}

/* A damaged trace can make an image its own ancestor. The link that would close such a cycle is left out. */
void ct_notebook_link(GHashTable *notebooks, struct ct_notebook *start)
{
    for (struct ct_notebook *child = start; child && !child->linked_from; child = child->parent) {
        child->linked_from = start;
        struct ct_notebook *parent = child->parent_image ? g_hash_table_lookup(notebooks, &child->parent_image) : NULL;
        child->parent = parent && parent->linked_from != start ? parent : NULL;
    }
}

bool ct_note_is_well_formed(const struct ct_note *note)
{
    return note->payload_bytes <= CT_MAX_NAME_BYTES &&
           ((note->kind != CT_NOTE_WAITED && note->kind != CT_NOTE_SPIKE) || note->payload_bytes >= sizeof(uint64_t)) &&
           (note->kind != CT_NOTE_MODULE || note->value <= note->payload_bytes);
}

static bool supersedes(const struct ct_kept_note *kept, const struct ct_kept_note *known)
{
    if (kept->note.kind == CT_NOTE_WAITED)
        return ct_waited_until_ns(kept) > ct_waited_until_ns(known);
    return kept->note.kind == CT_NOTE_PATCHED && kept->note.value > known->note.value;
}

struct ct_kept_note *ct_notebook_add(struct ct_notebook *notebook, const struct ct_note *note, const void *payload)
{
    g_autofree struct ct_kept_note *kept = g_malloc0(sizeof *kept + note->payload_bytes + 1);
    kept->note = *note;
    memcpy(kept->payload, payload, note->payload_bytes);
    const struct ct_kept_note *known = g_hash_table_lookup(notebook->notes, kept);
    if (known && !supersedes(kept, known))
        return NULL;
    g_hash_table_add(notebook->notes, kept);
    return g_steal_pointer(&kept);
}

/* After a fork, parent and child give the same new ids to different things, so only the older ids are inherited. */
static bool is_inherited(const struct ct_notebook *notebook, enum ct_note_kind kind, uint32_t id)
{
    if (kind == CT_NOTE_FUNCTION || kind == CT_NOTE_SIGNATURE)
        return id < notebook->inherited_functions;
    return kind == CT_NOTE_MODULE ? id < notebook->inherited_modules : kind != CT_NOTE_WAITED;
}

const struct ct_kept_note *ct_notebook_find(const struct ct_notebook *notebook, enum ct_note_kind kind, uint32_t id)
{
    struct ct_kept_note key = {.note = {.kind = kind, .id = id}};
    for (; notebook; notebook = is_inherited(notebook, kind, id) ? notebook->parent : NULL) {
        const struct ct_kept_note *kept = g_hash_table_lookup(notebook->notes, &key);
        if (kept)
            return kept;
    }
    return NULL;
}
