#include "control/names.h"

#include "format/notes.h"
#include "format/reader.h"
#include "format/unpack.h"
#include "rules/demangle.h"
#include "rules/glob.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

struct function {
    uint64_t address;
    uint32_t module;
    char symbol[];
};

struct image {
    uint64_t id;
    uint64_t parent;
    uint32_t inherited_functions;
    GHashTable *functions; /* struct function, by id */
    GHashTable *modules;   /* paths, by id */
};

struct ct_names {
    GHashTable *images;
};

static void free_image(void *item)
{
    struct image *image = item;
    g_hash_table_unref(image->functions);
    g_hash_table_unref(image->modules);
    g_free(image);
}

static struct image *image_for(struct ct_names *names, uint64_t id)
{
    struct image *image = g_hash_table_lookup(names->images, &id);
    if (!image) {
        image = g_new0(struct image, 1);
        image->id = id;
        image->functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        image->modules = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_hash_table_insert(names->images, &image->id, image);
    }
    return image;
}

static void read_notes(struct image *image, const char *bytes, size_t size_bytes)
{
    struct ct_note note;
    for (const char *payload; (payload = ct_note_take(&bytes, &size_bytes, &note));) {
        if (note.kind == CT_NOTE_FUNCTION) {
            struct function *function = g_malloc0(sizeof *function + note.payload_bytes + 1);
            function->address = note.value;
            function->module = note.module;
            memcpy(function->symbol, payload, note.payload_bytes);
            g_hash_table_insert(image->functions, GUINT_TO_POINTER(note.id), function);
        } else if (note.kind == CT_NOTE_MODULE && note.value <= note.payload_bytes) {
            g_hash_table_insert(image->modules, GUINT_TO_POINTER(note.id),
                                g_strndup(payload + note.value, note.payload_bytes - note.value));
        }
    }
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
    if (body && record->kind == CT_RECORD_NOTES) {
        read_notes(image, body, size_bytes);
    } else if (body && size_bytes >= sizeof(struct ct_image_info)) {
        const struct ct_image_info *info = body;
        image->parent = info->parent_image;
        image->inherited_functions = info->inherited_functions;
    }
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

struct ct_names *ct_names_read(const struct ct_recording *recording)
{
    struct ct_names *names = g_new(struct ct_names, 1);
    names->images = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_image);
    struct ct_output spools = {.fd = memfd_create("spools", MFD_CLOEXEC)};
    if (ct_output_begin(&spools, recording->header.recording, ""))
        ct_seal_copy_spools(recording->packer, &spools, recording->spool_folder.chars);
    read_and_close(names, spools.fd);
    read_and_close(names, open(recording->trace_path, O_RDONLY | O_CLOEXEC));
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

/* An image and its ancestors, nearest first. */
static GPtrArray *line_of(const struct ct_names *names, uint64_t id)
{
    GPtrArray *line = g_ptr_array_new();
    for (struct image *image;
         line->len < g_hash_table_size(names->images) && (image = g_hash_table_lookup(names->images, &id));
         id = image->parent)
        g_ptr_array_add(line, image);
    return line;
}

static const char *module_name(const GPtrArray *line, uint32_t id)
{
    for (guint i = 0; i < line->len; i++) {
        const char *path = g_hash_table_lookup(((struct image *)line->pdata[i])->modules, GUINT_TO_POINTER(id));
        if (path)
            return ct_path_file_name(path);
    }
    return "";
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
    g_autoptr(GPtrArray) line = line_of(names, image_id);
    uint32_t id_limit = UINT32_MAX; /* a parent reuses the ids that its child gave out after the fork */
    for (guint i = 0; i < line->len; i++) {
        const struct image *image = line->pdata[i];
        GHashTableIter functions;
        g_hash_table_iter_init(&functions, image->functions);
        for (void *key, *value; g_hash_table_iter_next(&functions, &key, &value);) {
            const struct function *function = value;
            uint32_t id = GPOINTER_TO_UINT(key);
            const char *module = module_name(line, function->module);
            if (id < id_limit && matches_any(selectors, function->symbol, module)) {
                g_array_append_val(ids, id);
                g_hash_table_add(distinct,
                                 g_strdup_printf("%s/%s/%" PRIx64, module, function->symbol, function->address));
            }
        }
        id_limit = MIN(id_limit, image->inherited_functions);
    }
}
