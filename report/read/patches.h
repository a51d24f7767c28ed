/* What became of the functions that were chosen for patching, over all images. */
#pragma once

#include "common/format/trace/patching.h"
#include "report/symbols/catalog.h"

/* Stands for every outcome that only a newer calltime knows. */
#define CT_PATCH_UNKNOWN CT_PATCH_UNDECIDED

struct ct_patched_module {
    struct ct_catalog_module *module;
    /* By the number of an outcome: the most that any image had, so that a module counts once. */
    uint32_t functions[1 << CT_PATCH_OUTCOME_BITS];
};

/* Sets of outcomes, with a bit for each. */
enum {
    CT_PATCHED = 1 << CT_PATCH_PADDED | 1 << CT_PATCH_MOVED,
    CT_ONLY_COUNTED = 1 << CT_PATCH_READS_RETURN | 1 << CT_PATCH_FOREIGN_CALLER | 1 << CT_PATCH_NO_RELAY,
    CT_LEFT_ALONE = ((1 << CT_PATCH_OUTCOMES) - 1) & ~(CT_PATCHED | CT_ONLY_COUNTED | 1 << CT_PATCH_NOT_CHOSEN),
    /* Those that leave a user without a row that was expected. */
    CT_MISSED = CT_LEFT_ALONE &
                ~(1 << CT_PATCH_HOOKED | 1 << CT_PATCH_FRAGMENT | 1 << CT_PATCH_SYSTEM | 1 << CT_PATCH_TOO_SHORT),
    /* Those that befall a whole module, whatever its code is like. */
    CT_REFUSED = 1 << CT_PATCH_NOT_WRITABLE | 1 << CT_PATCH_SHADOW_STACK | 1 << CT_PATCH_RUNNING,
};

/* A note's number, or CT_PATCH_UNKNOWN if it is none of the expected outcomes. */
static inline enum ct_patch_outcome ct_patch_outcome_of(uint64_t number, uint32_t expected)
{
    return number < CT_PATCH_OUTCOMES && expected >> number & 1 ? (enum ct_patch_outcome)number : CT_PATCH_UNKNOWN;
}

/* Takes one CT_NOTE_PATCHED. modules maps a struct ct_catalog_module to its struct ct_patched_module, and owns none. */
void ct_patches_add(GHashTable *modules, struct ct_catalog_module *module, uint32_t note_id, uint64_t functions);

/* Moves them to a list that owns them, by file name. */
void ct_patches_list(GHashTable *modules, GPtrArray *list);

/* How many functions met with any of these outcomes, in one module or in a list of them. */
uint64_t ct_patched_module_count(const struct ct_patched_module *module, uint32_t outcomes);
uint64_t ct_patches_count(const GPtrArray *list, uint32_t outcomes);
