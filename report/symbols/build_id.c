#include "report/symbols/build_id.h"

#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <unistd.h>

char *ct_hex_of(const void *bytes, size_t size_bytes)
{
    char *hex = g_malloc0(2 * size_bytes + 1);
    for (size_t i = 0; i < 2 * size_bytes; i++)
        hex[i] = "0123456789abcdef"[((const uint8_t *)bytes)[i / 2] >> (i % 2 ? 0 : 4) & 0xF];
    return hex;
}

static char *build_id_in(Elf_Data *notes)
{
    GElf_Nhdr note;
    size_t name;
    size_t content;
    for (size_t next = 0; (next = gelf_getnote(notes, next, &note, &name, &content));) {
        const char *bytes = notes->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            return ct_hex_of(bytes + content, note.n_descsz);
    }
    return NULL;
}

static char *build_id_of(Elf *elf)
{
    char *build_id = NULL;
    for (Elf_Scn *section = NULL; !build_id && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            build_id = build_id_in(elf_getdata(section, NULL));
    }
    return build_id;
}

bool ct_build_id_matches(const char *path, const char *build_id)
{
    /* The path comes from a trace, and merely opening a device or a pipe can have effects. */
    int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    char *found = build_id_of(elf);
    bool matches = g_strcmp0(found, build_id) == 0;
    g_free(found);
    elf_end(elf);
    close(fd);
    return matches;
}
