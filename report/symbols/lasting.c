#include "report/symbols/lasting.h"

#include "common/base/names/suffix.h"
#include "report/compare.h"

/* A function whose name has a number in it that a rebuild can change. */
struct numbered {
    struct ct_lasting_name function;
    const char *family; /* its name without such numbers */
    bool is_region;
};

static const char *region_suffix_of(const char *symbol)
{
    const char *suffix = symbol ? strchr(symbol, '.') : NULL;
    return suffix && ct_suffix_is_region(suffix) ? suffix : NULL;
}

static const char *without_clone_suffix(struct ct_function_row *row, GStringChunk *strings)
{
    const char *symbol = ct_row_symbol(row);
    if (!symbol)
        return ct_row_name(row);
    const char *name = ct_row_signature(row);
    const char *suffix = strcmp(name, symbol) == 0 ? strchr(name, '.') : strstr(name, " [clone ");
    if (!suffix || suffix == name)
        return name;
    g_autofree char *whole = g_strdup_printf("%.*s%s", (int)(suffix - name), name, region_suffix_of(symbol) ?: "");
    return g_string_chunk_insert(strings, whole);
}

/* Drops the number from each $_N, and from a region's suffix each .N, which its first region lacks. */
static const char *without_numbers(const char *name, bool is_region, GStringChunk *strings)
{
    g_autoptr(GString) family = g_string_new(NULL);
    while (*name) {
        bool is_lambda = g_str_has_prefix(name, "$_");
        if (is_lambda || (is_region && *name == '.' && g_ascii_isdigit(name[1]))) {
            g_string_append(family, is_lambda ? "$_" : "");
            name += 1 + is_lambda;
            name += strspn(name, "0123456789");
        } else {
            g_string_append_c(family, *name++);
        }
    }
    return g_string_chunk_insert_const(strings, family->str);
}

static const struct ct_catalog_function *function_of(const struct numbered *numbered)
{
    return numbered->function.row->function;
}

/* Within a run, lambdas are in the order of their numbers. Regions are not, if they come from several files. */
static int compare_numbered(const void *left, const void *right)
{
    const struct numbered *a = left;
    const struct numbered *b = right;
    return strcmp(a->family, b->family) ?: CT_COMPARE(a->function.run, b->function.run)
        ?: g_strcmp0(ct_row_module(a->function.row), ct_row_module(b->function.row))
        ?: (a->is_region ? 0 : strverscmp(*a->function.name, *b->function.name))
        ?: CT_COMPARE(function_of(a)->address, function_of(b)->address);
}

static bool is_same_build(const struct ct_catalog_module *a, const struct ct_catalog_module *b)
{
    return a && b && (*a->build_id || a->fingerprint) && strcmp(a->build_id, b->build_id) == 0 &&
           a->fingerprint == b->fingerprint;
}

static size_t run_length(const struct numbered *family, size_t first, size_t count)
{
    size_t end = first;
    while (end < count && family[end].function.run == family[first].function.run)
        end++;
    return end - first;
}

/* Numbers pair the members of a family rightly within one build. Between builds their order does, if each run has as
 * many. Returns false if it has not. */
static bool pair_by_order(const struct numbered *family, size_t count, GStringChunk *strings)
{
    size_t each = run_length(family, 0, count);
    bool is_one_build = true;
    for (size_t first = 0; first < count; first += each)
        if (run_length(family, first, count) != each)
            return false;
    for (size_t i = each; i < count; i++)
        is_one_build &= is_same_build(function_of(&family[i])->module, function_of(&family[i % each])->module);
    for (size_t i = 0; !is_one_build && i < count; i++) {
        g_autofree char *name = g_strdup_printf("%s #%zu", family[i].family, i % each);
        *family[i].function.name = g_string_chunk_insert_const(strings, name);
    }
    return true;
}

/* clang 14 does not name a region after its function, but it puts the region soon after that function's code. */
static void add_owner(struct numbered *region, GStringChunk *strings)
{
    const struct ct_catalog_function *own = function_of(region);
    const struct ct_catalog_function *owner = NULL;
    for (guint i = 0; own->module && i < own->module->functions->len; i++) {
        const struct ct_catalog_function *other = own->module->functions->pdata[i];
        if (other->address < own->address && (!owner || other->address > owner->address) && other->symbol &&
            other->symbol[0] != '.')
            owner = other;
    }
    g_autofree char *name = g_strconcat(owner ? owner->symbol : "?", region->family, NULL);
    region->family = g_string_chunk_insert_const(strings, name);
}

static void pair_families(struct numbered *all, size_t count, GStringChunk *strings) // NOLINT(misc-no-recursion)
{
    qsort(all, count, sizeof *all, compare_numbered);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && all[end].family == all[first].family)
            end++;
        if (pair_by_order(all + first, end - first, strings) || all[first].family[0] != '.' || !all[first].is_region)
            continue;
        for (size_t i = first; i < end; i++) {
            add_owner(&all[i], strings);
            g_autofree char *name = g_strconcat(all[i].family, *all[i].function.name, NULL);
            *all[i].function.name = g_string_chunk_insert_const(strings, name);
        }
        pair_families(all + first, end - first, strings);
    }
}

void ct_lasting_names_find(const struct ct_lasting_name *functions, size_t count, GStringChunk *strings)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct numbered));
    for (size_t i = 0; i < count; i++) {
        const char *symbol = ct_row_symbol(functions[i].row);
        const char *name = *functions[i].name = without_clone_suffix(functions[i].row, strings);
        bool is_region = region_suffix_of(symbol);
        if (is_region || (symbol && strstr(name, "$_"))) {
            struct numbered numbered = {functions[i], without_numbers(name, is_region, strings), is_region};
            g_array_append_val(all, numbered);
        }
    }
    if (all->len)
        pair_families((struct numbered *)all->data, all->len, strings);
}
