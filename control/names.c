#include "control/names.h"

#include "common/base/names/naming.h"
#include "common/format/trace/notebook.h"
#include "common/format/trace/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

static void read_notes(struct ct_notebook *notebook, const char *bytes, size_t size_bytes)
{
    struct ct_note note;
    for (const char *payload; (payload = ct_note_take(&bytes, &size_bytes, &note));)
        if ((note.kind == CT_NOTE_FUNCTION || note.kind == CT_NOTE_MODULE) && ct_note_is_well_formed(&note))
            ct_notebook_add(notebook, &note, payload);
}

static void read_record(GHashTable *notebooks, struct ct_fetcher *fetcher, const struct ct_reader *reader)
{
    const struct ct_record *record = &reader->record;
    if (record->kind != CT_RECORD_NOTES && record->kind != CT_RECORD_IMAGE)
        return;
    size_t size_bytes;
    const void *body = ct_fetch_body(fetcher, reader->body, &size_bytes);
    struct ct_notebook *notebook = ct_notebook_for(notebooks, record->image);
    struct ct_image_info info;
    if (body && record->kind == CT_RECORD_NOTES)
        read_notes(notebook, body, size_bytes);
    else if (body && size_bytes >= sizeof info)
        ct_notebook_describe(notebook, memcpy(&info, body, sizeof info));
}

static void read_and_close(GHashTable *notebooks, int fd)
{
    struct ct_fetcher *fetcher = ct_fetcher_open();
    struct ct_reader reader = {.fd = fd};
    for (enum ct_read result; fetcher && (result = ct_reader_next(&reader)) < CT_READ_END;)
        if (result == CT_READ_RECORD)
            read_record(notebooks, fetcher, &reader);
    g_clear_pointer(&fetcher, ct_fetcher_close);
    close(fd);
}

GHashTable *ct_names_read(const struct ct_recording *recording)
{
    GHashTable *notebooks = ct_notebooks_new();
    bool is_whole;
    read_and_close(notebooks,
                   ct_reader_copy_spools(recording->header.recording, recording->spool_folder.chars, &is_whole));
    read_and_close(notebooks, open(recording->trace_path, O_RDONLY | O_CLOEXEC));
    g_autoptr(GList) all = g_hash_table_get_values(notebooks);
    for (const GList *link = all; link; link = link->next)
        ct_notebook_link(notebooks, link->data);
    return notebooks;
}

static struct ct_named named(const struct ct_notebook *notebook, const struct ct_kept_note *function)
{
    const struct ct_kept_note *module = ct_notebook_find(notebook, CT_NOTE_MODULE, function->note.module);
    return (struct ct_named){{function->payload, function->note.payload_bytes},
                             module ? ct_path_file_name(ct_module_path(module)) : "",
                             function->note.value};
}

/* They last until the next call. */
static struct ct_span spellings_of(const struct ct_named *function)
{
    static char buffer[2 * CT_MAX_NAME_BYTES];
    return ct_named_spell(function, buffer, sizeof buffer);
}

static bool matches_any(const GArray *selectors, const struct ct_named *function)
{
    struct ct_span spellings = spellings_of(function);
    for (guint i = 0; i < selectors->len; i++)
        if (ct_named_matches(function, spellings, g_array_index(selectors, struct ct_span, i)))
            return true;
    return false;
}

void ct_names_match(GHashTable *notebooks, uint64_t image, const GArray *selectors, GArray *ids, GHashTable *distinct)
{
    const struct ct_notebook *own = g_hash_table_lookup(notebooks, &image);
    for (const struct ct_notebook *notebook = own; notebook; notebook = notebook->parent) {
        GHashTableIter notes;
        g_hash_table_iter_init(&notes, notebook->notes);
        for (void *key; g_hash_table_iter_next(&notes, &key, NULL);) {
            const struct ct_kept_note *function = key;
            /* Not all of an ancestor's functions are inherited. */
            if (ct_notebook_find(own, CT_NOTE_FUNCTION, function->note.id) != function)
                continue;
            struct ct_named names = named(notebook, function);
            if (!matches_any(selectors, &names))
                continue;
            g_array_append_val(ids, function->note.id);
            g_hash_table_add(distinct,
                             g_strdup_printf("%s/%s/%" PRIx64, names.module, function->payload, function->note.value));
        }
    }
}

struct ct_text ct_names_near(const struct ct_recording *recording, struct ct_span selector)
{
    struct ct_near_names near = {.selector = selector};
    g_autoptr(GHashTable) notebooks = ct_names_read(recording);
    g_autoptr(GList) all = g_hash_table_get_values(notebooks);
    for (const GList *link = all; link; link = link->next) {
        const struct ct_notebook *notebook = link->data;
        GHashTableIter notes;
        g_hash_table_iter_init(&notes, notebook->notes);
        for (void *key; g_hash_table_iter_next(&notes, &key, NULL);) {
            const struct ct_kept_note *function = key;
            if (function->note.kind != CT_NOTE_FUNCTION)
                continue;
            struct ct_named names = named(notebook, function);
            ct_near_consider(&near, spellings_of(&names), names.module);
        }
    }
    return ct_near_question(&near);
}
