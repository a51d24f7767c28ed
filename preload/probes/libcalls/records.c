#include "preload/probes/libcalls/records.h"

#include "common/base/system.h"
#include "preload/probes/entries/slots.h"
#include "preload/probes/libcalls/skipped.h"

/* The stubs find these by their own position. */
struct ct_import ct_imports[CT_MAX_IMPORTS];
CT_SHARED const char ct_import_stubs[];
CT_SHARED const char ct_thunk_bind[]
    __attribute__((weak)); /* only where the stubs lose what the PLT tells the loader */

_Static_assert(sizeof(struct ct_import) == CT_IMPORT_BYTES, "thunks.S");

/* No record below this is free. */
static size_t first_free_import;

/* An imported function that has been patched records itself. */
static bool describe(struct ct_way_in *way, struct ct_site *site)
{
    struct ct_import *import = (struct ct_import *)way;
    if (ct_entry_at(import->definition))
        return false;
    site->callee = ct_function_named(import->definer, import->definition, import->symbol);
    bool is_bound = way->target != (uintptr_t)ct_thunk_bind && way->target != import->unbound;
    site->container.start = is_bound ? way->target : import->definition;
    if (!site->callee)
        ct_import_note_skipped(import, CT_SKIP_NO_ROOM);
    return site->callee;
}

static void note_untimed(const struct ct_way_in *way, const struct ct_site *site, bool is_refused)
{
    (void)site, (void)is_refused;
    ct_import_note_skipped((const struct ct_import *)way, CT_SKIP_NO_ROOM);
}

static const struct ct_way_kind IMPORT = {.describe = describe, .note_untimed = note_untimed};

struct ct_import *ct_import_add(const struct ct_import *import)
{
    while (first_free_import < CT_MAX_IMPORTS && ct_imports[first_free_import].importer)
        first_free_import++;
    if (first_free_import == CT_MAX_IMPORTS)
        return NULL;
    ct_imports[first_free_import] = *import;
    ct_imports[first_free_import].way.kind = &IMPORT;
    return &ct_imports[first_free_import];
}

/* Records are handed out lowest first and keep their slot, so the first without one ends those ever used. */
struct ct_import *ct_imports_next(const struct ct_import *after)
{
    for (size_t i = after ? after - ct_imports + 1 : 0; i < CT_MAX_IMPORTS && ct_imports[i].way.key; i++)
        if (ct_imports[i].importer)
            return &ct_imports[i];
    return NULL;
}

void ct_import_bind_lazily(struct ct_import *import, uint32_t relocation_index)
{
    import->unbound = import->way.target;
    import->relocation_index = relocation_index;
    if (ct_thunk_bind)
        import->way.target = (uintptr_t)ct_thunk_bind;
}

uintptr_t ct_import_stub(const struct ct_import *import)
{
    return (uintptr_t)ct_import_stubs + (import - ct_imports) * CT_STUB_BYTES;
}

void ct_import_note_skipped(const struct ct_import *import, enum ct_skip_reason reason)
{
    if (!import->way.needs_real_caller)
        ct_skipped_add(import->symbol, reason);
}

const char *ct_import_at(uintptr_t slot)
{
    if (!ct_imports[0].way.key || slot % sizeof slot || !ct_sys_is_readable(slot))
        return NULL;
    size_t index = (*(const uintptr_t *)slot - (uintptr_t)ct_import_stubs) / CT_STUB_BYTES;
    return index < CT_MAX_IMPORTS ? ct_imports[index].symbol : NULL;
}

void ct_imports_forget(const struct ct_module *module)
{
    for (struct ct_import *import = NULL; (import = ct_imports_next(import));) {
        if (import->importer == module)
            import->importer = NULL;
        if (import->definer == module) {
            import->definer = NULL;
            import->definition = 0;
        }
    }
    first_free_import = 0;
}
