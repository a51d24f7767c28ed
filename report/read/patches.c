#include "report/read/patches.h"

void ct_patches_add(GHashTable *modules, struct ct_catalog_module *module, uint32_t note_id, uint64_t functions)
{
    struct ct_patched_module *patched = g_hash_table_lookup(modules, module);
    if (!patched) {
        patched = g_memdup2(&(struct ct_patched_module){.module = module}, sizeof *patched);
        g_hash_table_insert(modules, module, patched);
    }
    uint32_t *most = &patched->functions[note_id % G_N_ELEMENTS(patched->functions)];
    *most = MAX(*most, MIN(functions, UINT32_MAX));
}

static int compare_modules(const void *left, const void *right)
{
    const struct ct_catalog_module *a = (*(struct ct_patched_module *const *)left)->module;
    const struct ct_catalog_module *b = (*(struct ct_patched_module *const *)right)->module;
    return strcmp(a->file_name, b->file_name) ?: strcmp(a->build_id, b->build_id) ?: strcmp(a->path, b->path);
}

void ct_patches_list(GHashTable *modules, GPtrArray *list)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, modules);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        struct ct_patched_module *patched = value;
        patched->module->is_patched =
            ct_patched_module_count(patched, CT_PATCHED) && !patched->functions[CT_PATCH_HOOKED];
        g_ptr_array_add(list, patched);
    }
    g_ptr_array_sort(list, compare_modules);
}

uint64_t ct_patched_module_count(const struct ct_patched_module *module, uint32_t outcomes)
{
    uint64_t count = 0;
    for (size_t number = 0; number < G_N_ELEMENTS(module->functions); number++)
        if (outcomes >> ct_patch_outcome_of(number, CT_PATCHED | CT_LEFT_ALONE) & 1)
            count += module->functions[number];
    return count;
}

uint64_t ct_patches_count(const GPtrArray *list, uint32_t outcomes)
{
    uint64_t count = 0;
    for (guint i = 0; i < list->len; i++)
        count += ct_patched_module_count(list->pdata[i], outcomes);
    return count;
}
