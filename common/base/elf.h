/* Reads 64-bit ELF files in memory. A file may be damaged, so every offset is checked, and whatever lies outside the
 * file counts as absent. An absent span has NULL chars and a length of 0. Context: signal. */
#pragma once

#include "common/base/span.h"

#include <elf.h>

enum {
    CT_MAX_BUILD_ID_BYTES = 64
};

/* A zeroed one has no sections. Every span and string that is read from it points into the file. */
struct ct_elf {
    struct ct_span file;
    const Elf64_Shdr *sections;
    size_t section_count;
    uint64_t version; /* from ct_elf_map(): a hash of the file's inode, size and times, which any write changes */
};

/* Borrows the bytes. The result has no sections unless they are an ELF file with a whole section header table. */
struct ct_elf ct_elf_parse(struct ct_span file);

/* Maps a file read-only and parses it. If that fails, file is absent and errno may be set. */
struct ct_elf ct_elf_map(const char *path);
void ct_elf_unmap(const struct ct_elf *elf); /* does nothing if file is absent */

/* A section's bytes as they are stored, which may be compressed. */
struct ct_span ct_elf_contents(const struct ct_elf *elf, const Elf64_Shdr *section);
struct ct_span ct_elf_contents_named(const struct ct_elf *elf, const char *name);

/* Whether a compiler or the linker has left this word in the .comment section. */
bool ct_elf_comment_has(const struct ct_elf *elf, const char *word);

/* Both return "" for a string that is absent. table is the index of a string table's section. */
const char *ct_elf_string(const struct ct_elf *elf, size_t table, uint64_t offset);
const char *ct_elf_section_name(const struct ct_elf *elf, const Elf64_Shdr *section);

/* The read-only section that holds a link-time address and has all of these SHF_ flags, or NULL. */
const Elf64_Shdr *ct_elf_constant_section(const struct ct_elf *elf, uint64_t address, uint64_t flags);
/* The bytes of that section, from the address to its end. */
struct ct_span ct_elf_constant_at(const struct ct_elf *elf, uint64_t address, uint64_t flags);

/* The GNU build id among the notes of a PT_NOTE segment or SHT_NOTE section, whose header gives the alignment. */
struct ct_span ct_elf_build_id_in(struct ct_span notes, uint64_t alignment);
struct ct_span ct_elf_build_id(const struct ct_elf *elf);

/* Stands in for the build id of a mapped file that has none. It is a hash of the contents, or of the version if the
 * file is too large to be read while a program waits. It is 0 only for a file that is absent. */
uint64_t ct_elf_fingerprint(const struct ct_elf *elf);
