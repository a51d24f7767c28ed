/* Finds the file that a loaded object came from, and its function symbols. */
#pragma once

#include "common/base/names/symbol_index.h"
#include "common/base/text.h"

#include <link.h>

struct ct_symbols {
    const void *file; /* NULL if it could not be read */
    size_t file_bytes;
    struct ct_elf elf; /* the sections of that file */

    /* Set by ct_symbols_read(). */
    struct ct_elf debug_file; /* a copy of its symbols, if the file is stripped */
    struct ct_symbol_index index;
    bool is_from_clang; /* clang compiled at least a part of the file, or may have */
};

struct ct_loaded_object {
    const struct link_map *object;
    const void *start; /* of its first segment */
    size_t file_bytes; /* how much of the start of its file lies there */
    struct ct_span build_id;
};

/* Whether the object calls the entry hook. Needs no lock. */
bool ct_symbols_import_hook(const struct link_map *object);

/* Maps the file of a library that has just been loaded, which the program may delete or replace before it calls it. */
void ct_symbols_hold(struct ct_symbols *symbols, const struct ct_loaded_object *loaded);

/* Indexes the symbols, and sets path. Without the file, only the exported symbols are known. */
void ct_symbols_read(struct ct_symbols *symbols, const struct ct_loaded_object *loaded, struct ct_text *path);
void ct_symbols_close(struct ct_symbols *symbols);
