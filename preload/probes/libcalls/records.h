/* The imports whose GOT slots lead to a stub, and from there to the thunk of preload/probes/relays.h. */
#pragma once

#include "common/format/trace/notes.h"
#include "preload/probes/libcalls/thunks.h"
#include "preload/probes/relays.h"

/* One slot of one module. */
struct ct_import {
    /* Its key is the slot. Its target is the real function, or until a lazy slot is bound the way to the loader. */
    _Alignas(CT_IMPORT_BYTES) struct ct_way_in way;
    struct ct_module *importer; /* NULL while the record is free */
    struct ct_module *definer;  /* or NULL */
    uintptr_t definition;       /* the symbol's value there */
    const char *symbol;
    uintptr_t unbound; /* what a lazy slot held */
    uint32_t relocation_index;
    bool is_called; /* these two are for slot_uses.c */
    bool is_address_taken;
};

/* These need the lock. */

/* Returns NULL if there are too many. */
struct ct_import *ct_import_add(const struct ct_import *import);

/* The record in use that follows this one, or after NULL the first. NULL after the last. */
struct ct_import *ct_imports_next(const struct ct_import *after);

/* Its target is still the PLT code that asks the loader, for the relocation with this index. */
void ct_import_bind_lazily(struct ct_import *import, uint32_t relocation_index);

/* What to store in its slot. */
uintptr_t ct_import_stub(const struct ct_import *import);

/* Some of its calls are not going to be timed. */
void ct_import_note_skipped(const struct ct_import *import, enum ct_skip_reason reason);

/* The symbol of the import that this slot leads to, or NULL. Its relocation may no longer say. */
const char *ct_import_at(uintptr_t slot);

/* The module has been unloaded. */
void ct_imports_forget(const struct ct_module *module);
