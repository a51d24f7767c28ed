#include "common/dwarf/debug_info.h"

#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#ifdef DW_LIBDWARF_VERSION
typedef Dwarf_Obj_Access_Interface_a access_interface;
typedef Dwarf_Obj_Access_Methods_a access_methods;
typedef Dwarf_Obj_Access_Section_a access_section;
typedef Dwarf_Unsigned section_number;
typedef Dwarf_Small byte_order;
#define METHOD(name) .om_##name
#define FIELD(name) .as_##name
#define LITTLE_END DW_END_little
#define CLOSE_DWARF(debug) dwarf_object_finish(debug)
#else
typedef Dwarf_Obj_Access_Interface access_interface;
typedef Dwarf_Obj_Access_Methods access_methods;
typedef Dwarf_Obj_Access_Section access_section;
typedef Dwarf_Half section_number;
typedef Dwarf_Endianness byte_order;
#define METHOD(name) .name
#define FIELD(name) .name
#define LITTLE_END DW_OBJECT_LSB
#define CLOSE_DWARF(debug) dwarf_object_finish(debug, NULL)
#endif

#define UNUSED __attribute__((unused))

struct open_debug_info {
    struct ct_debug_info public; /* stays first */
    access_interface access;
    void *expanded[]; /* the contents of each compressed section that libdwarf has asked for */
};

static Elf64_Chdr compression_of(struct ct_span contents)
{
    Elf64_Chdr header = {0};
    if (contents.length >= sizeof header)
        memcpy(&header, contents.chars, sizeof header);
    return header;
}

/* Returns the contents of a compressed section for the caller to free, or NULL. */
static void *expand(struct ct_span contents)
{
    Elf64_Chdr header = compression_of(contents);
    void *expanded = header.ch_size ? malloc(header.ch_size) : NULL;
    if (!expanded)
        return NULL;
    struct ct_span packed = ct_span_skip(contents, sizeof header);
    uLongf size_bytes = header.ch_size;
    if (header.ch_type == ELFCOMPRESS_ZSTD)
        size_bytes = ZSTD_decompress(expanded, size_bytes, packed.chars, packed.length);
    else if (header.ch_type != ELFCOMPRESS_ZLIB ||
             uncompress(expanded, &size_bytes, (const Bytef *)packed.chars, packed.length) != Z_OK)
        size_bytes = 0;
    if (size_bytes == header.ch_size)
        return expanded;
    free(expanded);
    return NULL;
}

static int describe_section(void *context, section_number number, access_section *section, int *error UNUSED)
{
    const struct ct_elf *file = &((struct ct_debug_info *)context)->elf;
    const Elf64_Shdr *header = &file->sections[number];
    struct ct_span contents = ct_elf_contents(file, header);
    *section = (access_section){FIELD(name) = ct_elf_section_name(file, header), FIELD(type) = header->sh_type,
                                FIELD(size) = header->sh_flags & SHF_COMPRESSED ? compression_of(contents).ch_size
                                                                                : contents.length};
    return DW_DLV_OK;
}

static int load_section(void *context, section_number number, Dwarf_Small **contents, int *error UNUSED)
{
    struct open_debug_info *info = context;
    const Elf64_Shdr *header = &info->public.elf.sections[number];
    struct ct_span stored = ct_elf_contents(&info->public.elf, header);
    if (header->sh_flags & SHF_COMPRESSED && !info->expanded[number])
        info->expanded[number] = expand(stored);
    *contents = header->sh_flags & SHF_COMPRESSED ? info->expanded[number] : (Dwarf_Small *)stored.chars;
    return *contents ? DW_DLV_OK : DW_DLV_NO_ENTRY;
}

static Dwarf_Unsigned count_sections(void *context)
{
    return ((struct ct_debug_info *)context)->elf.section_count;
}

static byte_order little_end(void *context UNUSED)
{
    return LITTLE_END;
}

static Dwarf_Small word_bytes(void *context UNUSED)
{
    return sizeof(uint64_t);
}

#ifdef DW_LIBDWARF_VERSION
/* libdwarf rejects a section that is larger than its file, but an expanded section can be that large. */
static Dwarf_Unsigned unlimited_size(void *context UNUSED)
{
    return INT64_MAX;
}
#endif

static const access_methods METHODS = {
    METHOD(get_section_info) = describe_section, METHOD(get_byte_order) = little_end,
    METHOD(get_length_size) = word_bytes,        METHOD(get_pointer_size) = word_bytes,
    METHOD(get_section_count) = count_sections,  METHOD(load_section) = load_section,
#ifdef DW_LIBDWARF_VERSION
    METHOD(get_filesize) = unlimited_size,
#endif
};

/* Without a handler, libdwarf aborts on an error. */
static void ignore_error(Dwarf_Error error UNUSED, Dwarf_Ptr context UNUSED)
{
}

struct ct_debug_info *ct_debug_info_open(const struct ct_elf *elf)
{
    struct open_debug_info *info = calloc(1, sizeof *info + elf->section_count * sizeof *info->expanded);
    if (!info)
        return NULL;
    info->public.elf = *elf;
    info->access = (access_interface){info, &METHODS};
    Dwarf_Debug debug;
    Dwarf_Error error = NULL; /* the libdwarf of 2021 aborts if it fails to open and has nowhere to say why */
    if (elf->section_count &&
        dwarf_object_init_b(&info->access, ignore_error, NULL, DW_GROUPNUMBER_ANY, &debug, &error) == DW_DLV_OK) {
        info->public.debug = debug;
        return &info->public;
    }
    if (error)
        dwarf_dealloc_error(NULL, error);
    ct_debug_info_close(&info->public);
    return NULL;
}

void ct_debug_info_close(struct ct_debug_info *info)
{
    if (info && info->debug)
        CLOSE_DWARF(info->debug);
    for (size_t i = 0; info && i < info->elf.section_count; i++)
        free(((struct open_debug_info *)info)->expanded[i]);
    free(info);
}

struct ct_span ct_debug_info_section(struct ct_debug_info *info, const char *name)
{
    for (size_t number = 0; number < info->elf.section_count; number++) {
        access_section section;
        Dwarf_Small *contents;
        describe_section(info, number, &section, NULL);
        if (strcmp(section FIELD(name), name) == 0 && load_section(info, number, &contents, NULL) == DW_DLV_OK)
            return (struct ct_span){(const char *)contents, section FIELD(size)};
    }
    return (struct ct_span){0};
}
