/* The function symbols in an ELF file. */
#pragma once

#include "common/base/elf.h"

/* A symbol table whose functions are chained by a hash of their address. A link is a symbol's index, or 0 for none. */
struct ct_symbol_table {
    const Elf64_Sym *symbols;
    uint32_t count;
    uint32_t strings; /* the index of the section that holds their names */
    uint32_t *links;  /* the head of each chain, and then each symbol's successor; NULL if there is no table */
    size_t chain_count;
};

struct ct_symbols {
    const void *file; /* NULL if it could not be read */
    size_t file_bytes;
    struct ct_elf elf;                /* the sections of that file */
    struct ct_symbol_table tables[2]; /* .dynsym and .symtab */
    bool is_from_clang;               /* clang compiled at least a part of the file, or may have */
};

struct ct_symbol {
    const char *name; /* lasts until close; "" if there is none */
    bool is_stand_in; /* the address is a PLT entry, which a non-PIE program uses as a library function's address */
    size_t size_bytes;
};

/* Fails unless the file starts with the same bytes as the loaded object, which include its build id. */
bool ct_symbols_open(struct ct_symbols *symbols, const char *path, const void *loaded_start, size_t loaded_bytes);
void ct_symbols_close(struct ct_symbols *symbols);

/* The function that starts at this link-time address. */
struct ct_symbol ct_symbols_at(const struct ct_symbols *symbols, uint64_t address);
