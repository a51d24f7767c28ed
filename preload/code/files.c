#include "preload/code/files.h"

#include "common/base/arena.h"
#include "common/base/elf.h"
#include "common/base/text.h"
#include "preload/output/notes.h"

/* Adding a file to this list is what gives out its id. */
static const struct ct_module_file *newest;
static struct ct_map by_note;

uint32_t ct_modules_count(void)
{
    return newest ? newest->id + 1 : 0;
}

static void publish(const struct ct_module_file *file)
{
    struct ct_note note = {.kind = CT_NOTE_MODULE, .id = file->id, .value = file->build_id_bytes};
    ct_notes_write(note, file->note, ct_span_of(""));
}

void ct_modules_publish(uint32_t first_id)
{
    for (const struct ct_module_file *file = newest; file && file->id >= first_id; file = file->older)
        publish(file);
}

static struct ct_module_file *add_file(struct ct_span note, size_t build_id_bytes)
{
    struct ct_module_file *file = ct_arena_take(sizeof *file + note.length + 1);
    if (!file)
        return NULL;
    note.chars = memcpy(file + 1, note.chars, note.length);
    *file = (struct ct_module_file){newest, ct_modules_count(), {0}, note, build_id_bytes, note.chars + build_id_bytes};
    publish(file);
    __atomic_store_n(&newest, file, __ATOMIC_RELEASE);
    return file;
}

struct ct_module_file *ct_file_for(const char *path, struct ct_span build_id, uint64_t fingerprint)
{
    char bytes[CT_MAX_BUILD_ID_BYTES + CT_MAX_PATH_BYTES + sizeof fingerprint];
    struct ct_span note = {bytes, build_id.length + strlen(path)};
    memcpy(bytes, build_id.chars, build_id.length);
    memcpy(bytes + build_id.length, path, strlen(path) + 1);
    if (fingerprint) {
        memcpy(bytes + note.length + 1, &fingerprint, sizeof fingerprint);
        note.length += 1 + sizeof fingerprint;
    }
    uint64_t key = ct_hash_bytes(note.chars, note.length);
    struct ct_module_file *file = ct_map_find(&by_note, key);
    if (file && ct_span_equals(file->note, note))
        return file;
    file = add_file(note, build_id.length);
    if (file && (build_id.length || fingerprint))
        ct_map_put(&by_note, key, file);
    return file;
}
