/* The sections of an ELF file in memory. libelf would write to a compressed section's header, and the runtime's
 * mapping is read-only. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

struct ct_bytes {
    const uint8_t *start;
    size_t size_bytes;
};

struct ct_file {
    struct ct_bytes whole;
    const Elf64_Shdr *sections;
    size_t section_count;
    struct ct_bytes names;
};

/* Borrows the bytes. Fails unless they are a 64-bit ELF file with section headers. */
bool ct_file_parse(struct ct_file *file, struct ct_bytes whole);

const char *ct_file_section_name(const struct ct_file *file, const Elf64_Shdr *section);

/* As stored. Both are empty if the file lacks the section's contents. */
struct ct_bytes ct_file_contents(const struct ct_file *file, const Elf64_Shdr *section);
struct ct_bytes ct_file_section(const struct ct_file *file, const char *name);

/* From a link-time address to the end of its section. Empty unless that is read-only and has all these flags. */
struct ct_bytes ct_file_constant_at(const struct ct_file *file, uint64_t address, uint64_t flags);

/* A section's size once expanded, and for a compressed one its contents, which the caller frees; NULL on failure. */
size_t ct_file_expanded_bytes(const struct ct_file *file, const Elf64_Shdr *section);
void *ct_file_expand(const struct ct_file *file, const Elf64_Shdr *section);
