#include "control/names.h"

#include "common/base/demangle.h"
#include "common/base/glob.h"
#include "common/format/codec/unpack.h"
#include "common/format/trace/notebook.h"
#include "common/format/trace/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

struct image {
    uint64_t id;
    struct ct_image_info info;
    struct ct_notebook notebook;
};

struct ct_names {
    GHashTable *images;
};

static void free_image(void *image)
{
    ct_notebook_clear(&((struct image *)image)->notebook);
    g_free(image);
}

static struct image *image_for(struct ct_names *names, uint64_t id)
{
    struct image *image = g_hash_table_lookup(names->images, &id);
    if (!image) {
        image = g_new0(struct image, 1);
        image->id = id;
        ct_notebook_init(&image->notebook, &image->info);
        g_hash_table_insert(names->images, &image->id, image);
    }
    return image;
}

static void read_notes(struct image *image, const char *bytes, size_t size_bytes)
{
    struct ct_note note;
    for (const char *payload; (payload = ct_note_take(&bytes, &size_bytes, &note));)
        if ((note.kind == CT_NOTE_FUNCTION || note.kind == CT_NOTE_MODULE) && ct_note_is_well_formed(&note))
            ct_notebook_add(&image->notebook, &note, payload);
}

static void read_record(struct ct_names *names, struct ct_unpacker *unpacker, const struct ct_reader *reader)
{
    const struct ct_record *record = &reader->record;
    if (record->kind != CT_RECORD_NOTES && record->kind != CT_RECORD_IMAGE)
        return;
    g_autofree char *stored = g_malloc(record->body_bytes);
    size_t size_bytes;
    const void *body = pread(reader->fd, stored, record->body_bytes, (off_t)reader->body_offset) == record->body_bytes
                           ? ct_unpack_body(unpacker, stored, record->body_bytes, &size_bytes)
                           : NULL;
    struct image *image = image_for(names, record->image);
    if (body && record->kind == CT_RECORD_NOTES)
        read_notes(image, body, size_bytes);
    else if (body && size_bytes >= sizeof image->info)
        memcpy(&image->info, body, sizeof image->info);
}

static void read_and_close(struct ct_names *names, int fd)
{
    struct ct_unpacker *unpacker = ct_unpacker_open();
    struct ct_reader reader = {.fd = fd};
    for (enum ct_read result; unpacker && (result = ct_reader_next(&reader)) < CT_READ_END;)
        if (result == CT_READ_RECORD)
            read_record(names, unpacker, &reader);
    ct_unpacker_close(unpacker);
    close(fd);
}

static void link_to_parent(void *id G_GNUC_UNUSED, void *child, void *images)
{
    struct image *image = child;
    const struct image *parent = g_hash_table_lookup(images, &image->info.parent_image);
    for (const struct ct_notebook *above = parent ? &parent->notebook : NULL; above; above = above->parent)
        if (above == &image->notebook)
            return;
    image->notebook.parent = parent ? &parent->notebook : NULL;
}

struct ct_names *ct_names_read(const struct ct_recording *recording)
{
    struct ct_names *names = g_new(struct ct_names, 1);
    names->images = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_image);
    struct ct_output spools = {.fd = memfd_create("spools", MFD_CLOEXEC)};
    if (ct_output_begin(&spools, recording->header.recording, ""))
        ct_seal_copy_spools(recording->packer, &spools, recording->spool_folder.chars);
    read_and_close(names, spools.fd);
    read_and_close(names, open(recording->trace_path, O_RDONLY | O_CLOEXEC));
    g_hash_table_foreach(names->images, link_to_parent, names->images);
    return names;
}

void ct_names_free(struct ct_names *names)
{
    g_hash_table_unref(names->images);
    g_free(names);
}

GArray *ct_names_images(const struct ct_names *names)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    GHashTableIter images;
    g_hash_table_iter_init(&images, names->images);
    for (void *id; g_hash_table_iter_next(&images, &id, NULL);)
        g_array_append_vals(ids, id, 1);
    return ids;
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

void ct_names_match(const struct ct_names *names, uint64_t image_id, const GArray *selectors, GArray *ids,
                    GHashTable *distinct)
{
    const struct image *image = g_hash_table_lookup(names->images, &image_id);
    for (const struct ct_notebook *notebook = image ? &image->notebook : NULL; notebook; notebook = notebook->parent) {
        GHashTableIter notes;
        g_hash_table_iter_init(&notes, notebook->notes);
        for (void *key; g_hash_table_iter_next(&notes, &key, NULL);) {
            const struct ct_kept_note *function = key;
            /* Not all of an ancestor's functions are inherited. */
            if (ct_notebook_find(&image->notebook, CT_NOTE_FUNCTION, function->note.id) != function)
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
