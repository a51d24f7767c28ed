/* Every function of every image, and the rows that they are reported as. The catalog owns all that it returns. */
#pragma once

#include "common/base/names/naming.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct ct_catalog_module {
    const char *path;
    const char *file_name;
    const char *build_id; /* in hexadecimal; empty if it has none */
    uint64_t fingerprint; /* of a file without a build id, or 0 */
    GPtrArray *functions;
    bool is_patched; /* and is not known to call hooks too */
    bool has_unnamed;
    bool sources_sought;
};

/* One piece of code in one build. */
struct ct_catalog_function {
    struct ct_catalog_module *module; /* or NULL */
    uint64_t address;                 /* at link time */
    const char *symbol;               /* or NULL */
    size_t symbols_length;            /* its other symbols follow that one, as in struct ct_named */
    const char *source_name;          /* of a Fortran procedure whose symbol does not tell; set with the file */
    const char *file;                 /* NULL until the module's sources have been sought, and if they do not tell */
    uint32_t line;
    uint32_t row;
};

/* The functions that share a module file name, a symbol and a source file. */
struct ct_function_row {
    struct ct_catalog *catalog;           /* NULL for a label that a query added */
    struct ct_catalog_function *function; /* one of them; NULL if the row is only a name */
    const char *name;                     /* NULL until asked for */
    struct ct_span spellings;             /* absent until a glob needs them */
    uint32_t id;
    uint32_t untimed_reasons; /* a bit for each enum ct_patch_outcome that made timing its calls unsafe */
    bool throttled;
};

enum {
    CT_NO_ROW = 0,      /* the id of no function */
    CT_UNKNOWN_ROW = 1, /* frames that are known to be open, but not of what */
};

enum ct_sought {
    CT_SEEK_SYMBOLS, /* of the functions that the trace does not name */
    CT_SEEK_SOURCES, /* file, line and source name */
};

/* Completes a module's functions from its files. The catalog asks once for each thing, when it first needs it. */
typedef void ct_source_finder(struct ct_catalog_module *module, enum ct_sought sought, GStringChunk *strings);

struct ct_catalog *ct_catalog_open(ct_source_finder *find_sources);
void ct_catalog_close(struct ct_catalog *catalog);

/* Both copy their strings, and return the existing entry if an equal one was added. symbols may be empty. */
struct ct_catalog_module *ct_catalog_add_module(struct ct_catalog *catalog, const char *path, const char *build_id,
                                                uint64_t fingerprint);
struct ct_catalog_function *ct_catalog_add_function(struct ct_catalog *catalog, struct ct_catalog_module *module,
                                                    uint64_t address, struct ct_span symbols);

/* Gives every function its row, once all have been added. Reads debug info only for functions that share a name. */
void ct_catalog_assign_rows(struct ct_catalog *catalog);

const GPtrArray *ct_catalog_functions(const struct ct_catalog *catalog);
uint32_t ct_catalog_row_count(const struct ct_catalog *catalog);
struct ct_function_row *ct_catalog_row(const struct ct_catalog *catalog, uint32_t id); /* NULL for CT_NO_ROW */

/* These demangle or read debug info on first use. All but the name return NULL, or 0, for what is not known. */
const char *ct_row_name(struct ct_function_row *row);      /* as docs/names.md describes it */
const char *ct_row_signature(struct ct_function_row *row); /* the name, with parameters where the symbol has them */
const char *ct_row_symbol(struct ct_function_row *row);
const char *ct_row_module(struct ct_function_row *row);
const char *ct_row_file(struct ct_function_row *row);
uint32_t ct_row_line(struct ct_function_row *row);

/* What a glob is matched against (common/base/names/naming.h). */
struct ct_span ct_row_spellings(struct ct_function_row *row);
bool ct_row_matches(struct ct_function_row *row, struct ct_span selector);

/* Whether only the debug info can say what the source calls this function. */
bool ct_function_needs_source_name(const struct ct_catalog_function *function);
