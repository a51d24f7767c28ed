/* The ELF reader, on this test's own file and on damaged copies of it. */
#include "common/base/elf.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static bool lies_within(struct ct_span part, struct ct_span whole)
{
    return !part.length || (part.chars >= whole.chars && part.length <= whole.length &&
                            (size_t)(part.chars - whole.chars) <= whole.length - part.length);
}

static void expect_reads_stay_within(struct ct_span file)
{
    struct ct_elf elf = ct_elf_parse(file);
    bool is_within = lies_within(ct_elf_build_id(&elf), file);
    for (const Elf64_Shdr *section = elf.sections; elf.section_count && section < elf.sections + elf.section_count;
         section++)
        is_within &= lies_within(ct_elf_contents(&elf, section), file) &&
                     lies_within(ct_span_of(ct_elf_section_name(&elf, section)), file) &&
                     lies_within(ct_elf_constant_at(&elf, section->sh_addr + 1, 0), file);
    cr_expect(is_within);
}

Test(elf, the_build_id_is_found_after_other_notes_and_only_if_whole)
{
    static const char NOTES[] = "\3\0\0\0\1\0\0\0\3\0\0\0Go\0\0x\0\0\0"
                                "\4\0\0\0\3\0\0\0\3\0\0\0GNU\0abc";
    struct ct_span id = ct_elf_build_id_in((struct ct_span){NOTES, sizeof NOTES - 1}, 4);

    cr_expect(id.length == 3 && memcmp(id.chars, "abc", 3) == 0);
    for (size_t length = 0; length < sizeof NOTES - 1; length++)
        cr_expect_null(ct_elf_build_id_in((struct ct_span){NOTES, length}, 4).chars);
}

Test(elf, damaged_headers_never_lead_outside_the_file)
{
    struct ct_elf own = ct_elf_map("/proc/self/exe");
    cr_assert(ct_elf_contents_named(&own, ".text").length);
    char *copy = memcpy(malloc(own.file.length), own.file.chars, own.file.length);
    size_t table = (const char *)own.sections - own.file.chars;

    /* Each byte of the file header and of the section headers is damaged in turn. */
    for (size_t i = 0; i < own.file.length; i = i == sizeof(Elf64_Ehdr) ? table : i + 1) {
        copy[i] ^= (char)0xF8;
        expect_reads_stay_within((struct ct_span){copy, own.file.length});
        copy[i] ^= (char)0xF8;
    }
    cr_expect_eq(ct_elf_parse((struct ct_span){copy, table + 1}).section_count, 0);
    cr_expect_eq(ct_elf_parse((struct ct_span){copy, SELFMAG}).section_count, 0);
    free(copy);
    ct_elf_unmap(&own);
}
