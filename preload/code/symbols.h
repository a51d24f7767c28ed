/* The function symbols in an ELF file. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

/* A symbol table, with its functions chained by a hash of their address. Links are symbol numbers, and 0 ends a chain.
 */
struct ct_symbol_table {
    const Elf64_Shdr *section;
    uint32_t *links; /* the first of each chain, and then the next after each symbol; NULL if there is no table */
    size_t chain_count;
};

struct ct_symbols {
    const uint8_t *file; /* NULL if it could not be read */
    size_t file_bytes;
    struct ct_symbol_table tables[2]; /* .dynsym and .symtab */
    bool is_from_clang;               /* in part, at least */
};

struct ct_symbol {
    const char *name; /* lasts until close; "" if there is none */
    bool is_stand_in; /* the address is the linkage stub that a non-PIE program uses as that of a library function */
    size_t size_bytes;
};

/* Fails unless the file starts with the same bytes as the loaded object, which include its build id. */
bool ct_symbols_open(struct ct_symbols *symbols, const char *path, const void *loaded_start, size_t loaded_bytes);
void ct_symbols_close(struct ct_symbols *symbols);

/* The function that starts at this link-time address. */
struct ct_symbol ct_symbols_at(const struct ct_symbols *symbols, uint64_t address);
