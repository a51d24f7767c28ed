#include "report/symbols/build_id.h"

#include "common/base/elf.h"

#include <glib.h>

char *ct_hex_of(const void *bytes, size_t size_bytes)
{
    char *hex = g_malloc0(2 * size_bytes + 1);
    for (size_t i = 0; i < 2 * size_bytes; i++)
        hex[i] = "0123456789abcdef"[((const uint8_t *)bytes)[i / 2] >> (i % 2 ? 0 : 4) & 0xF];
    return hex;
}

bool ct_build_id_matches(const char *path, const char *build_id)
{
    /* The path comes from a trace, and merely opening a device or a pipe can have effects. */
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    struct ct_elf elf = ct_elf_map(path);
    struct ct_span id = ct_elf_build_id(&elf);
    g_autofree char *found = ct_hex_of(id.chars, id.length);
    ct_elf_unmap(&elf);
    return id.length && strcmp(found, build_id) == 0;
}
