/* An image's notes, each once, and those that it inherits through forks. Context: normal; any thread may search. */
#pragma once

#include "common/format/trace/notes.h"
#include "common/format/trace/trace.h"

#include <glib.h>

struct ct_kept_note {
    struct ct_note note;
    void *meaning;  /* NULL, until the notebook's user puts something here */
    char payload[]; /* terminated */
};

struct ct_notebook {
    uint64_t image;
    GHashTable *notes;          /* a set of struct ct_kept_note: the image's own */
    struct ct_notebook *parent; /* NULL until it is linked; never a cycle */

    /* Private. The first three are from the image's description. */
    uint64_t parent_image;
    uint32_t inherited_functions;
    uint32_t inherited_modules;
    const struct ct_notebook *linked_from;
};

/* Returns an empty table from a uint64_t image id to its notebook. The table owns the notebooks. */
GHashTable *ct_notebooks_new(void);

/* Returns the image's notebook, which is added if it is new. */
struct ct_notebook *ct_notebook_for(GHashTable *notebooks, uint64_t image);

/* Records what the image inherits, and from which image. */
void ct_notebook_describe(struct ct_notebook *notebook, const struct ct_image_info *info);

/* Links a notebook to its ancestors. Call it for each one after all records have been read. */
void ct_notebook_link(GHashTable *notebooks, struct ct_notebook *start);

/* Whether a notebook can keep the note. A restart is the only kind that may be longer than a name, and is not kept. */
bool ct_note_is_well_formed(const struct ct_note *note);

/* Takes a well-formed note. Returns the copy, or NULL if it is known already. A later wait replaces an earlier,
 * and a larger count of patched functions a smaller. */
struct ct_kept_note *ct_notebook_add(struct ct_notebook *notebook, const struct ct_note *note, const void *payload);

/* Looks in the image, and then in the ancestors that it inherits this id from. Returns NULL if none has the note. */
const struct ct_kept_note *ct_notebook_find(const struct ct_notebook *notebook, enum ct_note_kind kind, uint32_t id);

static inline uint64_t ct_waited_until_ns(const struct ct_kept_note *waited)
{
    uint64_t until_ns;
    memcpy(&until_ns, waited->payload, sizeof until_ns);
    return until_ns;
}

/* A module's note has its build id first. */
static inline const char *ct_module_path(const struct ct_kept_note *module)
{
    return module->payload + module->note.value;
}

/* A fingerprint may follow the path and its NUL. Returns 0 if none does. */
static inline uint64_t ct_module_fingerprint(const struct ct_kept_note *module)
{
    uint64_t fingerprint = 0;
    size_t offset = module->note.value + strlen(ct_module_path(module)) + 1;
    if (offset + sizeof fingerprint <= module->note.payload_bytes)
        memcpy(&fingerprint, module->payload + offset, sizeof fingerprint);
    return fingerprint;
}
