#include "control/names.h"

#include "common/base/demangle.h"
#include "common/base/glob.h"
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

static bool matches_any(const GArray *selectors, const char *symbol, const char *module)
{
    static char name[CT_MAX_NAME_BYTES];
    ct_demangle(symbol, CT_NAME_QUALIFIED, name, sizeof name);
    for (guint i = 0; i < selectors->len; i++)
        if (ct_selector_matches(g_array_index(selectors, struct ct_span, i), name, module))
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
            const struct ct_kept_note *module = ct_notebook_find(notebook, CT_NOTE_MODULE, function->note.module);
            const char *module_name = module ? ct_path_file_name(ct_module_path(module)) : "";
            if (!matches_any(selectors, function->payload, module_name))
                continue;
            g_array_append_val(ids, function->note.id);
            g_hash_table_add(distinct,
                             g_strdup_printf("%s/%s/%" PRIx64, module_name, function->payload, function->note.value));
        }
    }
}
