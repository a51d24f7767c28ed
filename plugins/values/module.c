#include "plugins/values/module.h"

#include "plugins/values/debug_file.h"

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

struct open_module {
    struct ct_debug_module public; /* stays first */
    struct ct_elf described;       /* the loaded file, or a debug file that this owns */
    void **expanded;               /* for each of its sections */
    access_interface access;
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
    const struct ct_elf *file = &((struct open_module *)context)->described;
    const Elf64_Shdr *header = &file->sections[number];
    struct ct_span contents = ct_elf_contents(file, header);
    *section = (access_section){FIELD(name) = ct_elf_section_name(file, header), FIELD(type) = header->sh_type,
                                FIELD(size) = header->sh_flags & SHF_COMPRESSED ? compression_of(contents).ch_size
                                                                                : contents.length};
    return DW_DLV_OK;
}

static int load_section(void *context, section_number number, Dwarf_Small **contents, int *error UNUSED)
{
    struct open_module *module = context;
    const Elf64_Shdr *header = &module->described.sections[number];
    if (header->sh_flags & SHF_COMPRESSED && !module->expanded[number])
        module->expanded[number] = expand(ct_elf_contents(&module->described, header));
    *contents = header->sh_flags & SHF_COMPRESSED ? module->expanded[number]
                                                  : (Dwarf_Small *)ct_elf_contents(&module->described, header).chars;
    return *contents ? DW_DLV_OK : DW_DLV_NO_ENTRY;
}

static Dwarf_Unsigned count_sections(void *context)
{
    return ((struct open_module *)context)->described.section_count;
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
/* libdwarf takes a section that is larger than its file for damage, and expanded ones can be. */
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

struct ct_debug_module *ct_debug_module_open(const struct ct_plan_request *request)
{
    struct ct_elf loaded = ct_elf_parse((struct ct_span){request->file, request->file_bytes});
    if (!loaded.section_count)
        return NULL;
    struct open_module *module = malloc(sizeof *module);
    if (!module)
        return NULL;
    *module = (struct open_module){.public.loaded = loaded, .described = loaded, .access = {module, &METHODS}};
    struct ct_elf separate;
    if (!ct_elf_contents_named(&loaded, ".debug_info").length && ct_debug_file_read(&loaded, request->path, &separate))
        module->described = separate;
    module->expanded = calloc(module->described.section_count, sizeof *module->expanded);
    Dwarf_Debug debug;
    if (module->expanded && ct_elf_contents_named(&module->described, ".debug_info").length &&
        dwarf_object_init_b(&module->access, ct_dwarf_ignore_error, NULL, DW_GROUPNUMBER_ANY, &debug, NULL) ==
            DW_DLV_OK) {
        module->public.debug = debug;
        return &module->public;
    }
    ct_debug_module_close(&module->public);
    return NULL;
}

void ct_debug_module_close(struct ct_debug_module *public)
{
    struct open_module *module = (struct open_module *)public;
    if (!module)
        return;
    if (public->debug)
        CLOSE_DWARF(public->debug);
    for (size_t i = 0; module->expanded && i < module->described.section_count; i++)
        free(module->expanded[i]);
    free(module->expanded);
    if (module->described.file.chars != public->loaded.file.chars)
        free((void *)module->described.file.chars);
    free(module);
}
