#include "preload/probes/libcalls/relays.h"

#include "common/base/system.h"
#include "preload/code/sites.h"
#include "preload/engine/balance.h"
#include "preload/engine/hooks.h"
#include "preload/engine/slow.h"
#include "preload/host/lock.h"
#include "preload/output/spool.h"
#include "preload/probes/libcalls/skipped.h"
#include "preload/probes/libcalls/thunks.h"

/* The stubs find these by their own position. */
struct ct_import ct_imports[CT_MAX_IMPORTS];
CT_SHARED const char ct_import_stubs[];
CT_SHARED const char ct_thunk_leave[];
CT_SHARED const char ct_thunk_bind[]
    __attribute__((weak)); /* only where the stubs lose what the PLT tells the loader */

_Static_assert(sizeof(struct ct_import) == CT_IMPORT_BYTES, "thunks.S");

/* No record below this is free. */
static size_t first_free_import;

struct ct_import *ct_import_add(const struct ct_import *import)
{
    while (first_free_import < CT_MAX_IMPORTS && ct_imports[first_free_import].importer)
        first_free_import++;
    if (first_free_import == CT_MAX_IMPORTS)
        return NULL;
    ct_imports[first_free_import] = *import;
    return &ct_imports[first_free_import];
}

/* Records are handed out lowest first and keep their slot, so the first without one ends those ever used. */
struct ct_import *ct_imports_next(const struct ct_import *after)
{
    for (size_t i = after ? after - ct_imports + 1 : 0; i < CT_MAX_IMPORTS && ct_imports[i].slot; i++)
        if (ct_imports[i].importer)
            return &ct_imports[i];
    return NULL;
}

void ct_import_bind_lazily(struct ct_import *import, uint32_t relocation_index)
{
    import->unbound = import->target;
    import->relocation_index = relocation_index;
    if (ct_thunk_bind)
        import->target = (uintptr_t)ct_thunk_bind;
}

uintptr_t ct_import_stub(const struct ct_import *import)
{
    return (uintptr_t)ct_import_stubs + (import - ct_imports) * CT_STUB_BYTES;
}

void ct_import_note_skipped(const struct ct_import *import, enum ct_skip_reason reason)
{
    if (!import->needs_real_caller)
        ct_skipped_add(import->symbol, reason);
}

const char *ct_import_at(uintptr_t slot)
{
    if (!ct_imports[0].slot || slot % sizeof slot || !ct_sys_is_readable(slot))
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

/* A timed function that ends by jumping to another import passes on its own relay. */
static const struct ct_site *add_site(struct ct_import *import, uintptr_t caller)
{
    struct ct_function *function = ct_function_named(import->definer, import->definition, import->symbol);
    const struct ct_trampoline *relay =
        ct_trampoline_at(caller) ?: ct_trampoline_add(caller, ct_thunk_leave, import->slot);
    struct ct_site site = {
        .address = caller,
        .function = import->slot,
        .cfi = ct_cfi_before_frame(),
        .callee = function,
        .relay = relay,
    };
    if (function && relay)
        return ct_sites_add_entry(&site);
    ct_import_note_skipped(import, CT_SKIP_NO_ROOM);
    import->is_passed_through = true;
    return NULL;
}

struct library_call {
    struct ct_import *import;
    uintptr_t *return_slot;
    struct ct_hook_call call;
    const struct ct_site *site;
};

/* A signal handler must find the frame's return address in place from the moment that it is pushed. */
static void divert(struct library_call *entry)
{
    *entry->return_slot = entry->call.return_address = entry->site->relay->return_address;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static void enter_from_new_place(struct ct_thread *thread, void *argument)
{
    struct library_call *entry = argument;
    ct_lock();
    entry->site = ct_site_find(entry->call.position.pc, entry->call.function);
    if (!entry->site)
        entry->site = add_site(entry->import, entry->call.position.pc);
    ct_unlock();
    if (entry->site) {
        divert(entry);
        ct_balance_enter(thread, &entry->call);
    }
}

/* The import that the relay's function jumped to, if its frame is still the top one; or else 0. */
static uintptr_t successor_on_top(const struct ct_trampoline *relay, uintptr_t cfa)
{
    const struct ct_thread *thread = ct_self;
    if (!ct_live.recording || !thread->frames)
        return 0;
    const struct ct_frame *top = &thread->frames->at[ct_cursor_depth(thread->top)];
    return top->cfa == cfa && top->site->address == relay->return_address ? ct_frame_function(top) : 0;
}

/* Called by thunks.S. Context: hook. */
void ct_libcall_leave(const struct ct_trampoline *relay, uintptr_t *return_slot, uintptr_t cfa, uintptr_t fp)
{
    uintptr_t address = relay->return_address;
    for (uintptr_t ended = 0, next; (next = successor_on_top(relay, cfa)) && next != ended; ended = next)
        ct_hook_exit(next, address, address, cfa, fp);
    ct_hook_exit(relay->function, address, address, cfa, fp);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    *return_slot = relay->destination;
}

/* The stub is 0 if the target is simply to be jumped to. */
struct route {
    uintptr_t target;
    uintptr_t relay_stub;
};

/* Called by thunks.S. Context: hook. */
struct route ct_libcall_enter(struct ct_import *import, uintptr_t *return_slot, uintptr_t cfa, uintptr_t fp)
{
    uintptr_t caller = *return_slot;
    if (CT_UNLIKELY(import->needs_real_caller)) {
        if (ct_trampoline_at(caller))
            ct_libcall_leave(ct_trampoline_at(caller), return_slot, cfa, fp);
        return (struct route){import->target, 0};
    }
    struct ct_position position = {caller, cfa - ct_cfi_before_frame().cfa_offset, fp};
    struct library_call entry = {
        import, return_slot, {position, import->slot, 0, NULL}, ct_site_find(caller, import->slot)};
    if (entry.site) {
        divert(&entry);
        ct_hook_enter(import->slot, entry.call.return_address, caller, position.sp, fp);
    } else if (!import->is_passed_through && !ct_slow_run(enter_from_new_place, &entry) && ct_image.is_locked_out) {
        ct_image_count_lost_call();
    }
    bool is_diverted = *return_slot != caller;
    return (struct route){__atomic_load_n(&import->target, __ATOMIC_RELAXED),
                          is_diverted ? *return_slot - CT_TRAMPOLINE_CALL_BYTES : 0};
}
