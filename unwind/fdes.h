/* The FDEs of a loaded module, through the index that its linker made. Context: signal. */
#pragma once

#include "unwind/bytes.h"

#include <stddef.h>

struct ct_fde_index {
    const int32_t *header;
    size_t count; /* in the order of their addresses */
};

struct ct_fde {
    uintptr_t start;
    uintptr_t end;                 /* equals start if the FDE is of a form that no compiler writes */
    struct ct_table_bytes common;  /* its CIE, after the length */
    struct ct_table_bytes data;    /* its augmentation */
    struct ct_table_bytes program; /* its instructions */
};

/* Empty for NULL, and for an index that is not as every linker writes it. */
struct ct_fde_index ct_fde_index_at(const void *header);

uintptr_t ct_fde_start(struct ct_fde_index index, size_t number);
struct ct_fde ct_fde_at(struct ct_fde_index index, size_t number);

/* How many start at or before the address. */
size_t ct_fdes_up_to(struct ct_fde_index index, uintptr_t address);

/* Whether it gives a rule for its very first instruction. A function starts with those of its CIE. */
bool ct_fde_starts_in_frame(struct ct_fde fde);
