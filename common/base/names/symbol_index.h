/* The function symbols of a module, by address. Context: signal. */
#pragma once

#include "common/base/elf.h"
#include "common/base/names/suffix.h"

/* A symbol table whose functions are chained by a hash of their address. A link is a symbol's index, or 0 for none. */
struct ct_symbol_table {
    const Elf64_Sym *symbols;
    uint32_t count;
    struct ct_span strings;
    uint32_t *links; /* the head of each chain, and then each symbol's successor; NULL if there is no table */
    size_t chain_count;
};

/* A zeroed index is empty. It borrows the tables that are added to it, until it is cleared. */
struct ct_symbol_index {
    struct ct_symbol_table exported; /* .dynsym */
    struct ct_symbol_table full;     /* .symtab */
    bool is_never_folded;            /* its linker is known not to fold identical functions */
    bool is_fortran_known;
    bool has_fortran;
};

struct ct_symbol {
    const char *name; /* "" if there is none */
    bool is_stand_in; /* the address is a PLT entry, which a non-PIE program uses as a library function's address */
    size_t size_bytes;
    bool is_global; /* or weak */
};

/* Both add only the kinds of table that the index lacks. */
void ct_symbol_index_add_file(struct ct_symbol_index *index, const struct ct_elf *file);
void ct_symbol_index_add_exports(struct ct_symbol_index *index, struct ct_span symbols, struct ct_span strings);
void ct_symbol_index_clear(struct ct_symbol_index *index);

/* The function that starts at this link-time address, by its best name. */
struct ct_symbol ct_symbol_at(const struct ct_symbol_index *index, uint64_t address);

/* The next of the names by which that function is exported, or NULL. *cursor starts at 0. */
const char *ct_symbol_next_export(const struct ct_symbol_index *index, uint64_t address, uint32_t *cursor);

/* Lists all its symbols as struct ct_named wants them, in buffer. What does not fit is left out. */
struct ct_span ct_symbols_at(struct ct_symbol_index *index, uint64_t address, char *buffer, size_t size_bytes);
