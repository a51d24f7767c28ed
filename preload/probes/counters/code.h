/* The machine code of stubs and patched hook calls, for each processor. Context: signal. */
#pragma once

#include "common/base/cpu/decode.h"

#include <stddef.h>

enum {
#if defined(__x86_64__)
    CT_STUB_SLOT_BYTES = 64,
    CT_SILENCING_BYTES = 1,
    CT_TRACKED_REGISTERS = 16,
    CT_FIRST_ARGUMENT = 7,
#else
    CT_STUB_SLOT_BYTES = 128,
    CT_SILENCING_BYTES = 4,
    CT_TRACKED_REGISTERS = 32,
    CT_FIRST_ARGUMENT = 0,
#endif
    CT_FAR_JUMP_BYTES = 16,
};

/* A stub acts for a hook if the hook's first argument equals a word in memory, and otherwise jumps on. */
struct ct_stub_code {
    uintptr_t address;
    const uintptr_t *word;
    uintptr_t otherwise;
    uintptr_t careful;     /* where an entry goes when its lane is closed, or its counter is due for a poll */
    size_t counter_offset; /* in the lane */
};

/* The stub of a function whose own entry is patched counts while its word is not 0. It keeps every register. */
struct ct_patched_entry {
    uintptr_t head;   /* where it goes if it cannot count */
    uintptr_t resume; /* and once it has */
    /* If not 0, so much of the code there is copied, which saves a jump and a cache line. Each bit of distances is an
     * offset in it at which lies a 32-bit distance. */
    uint8_t resume_bytes;
    uint32_t distances;
    bool keeps_flags;
};

/* Fills at most two slots. Returns the address at which it resumes, or 0 if something is out of reach. */
uintptr_t ct_cpu_make_patched_stub(uint8_t *bytes, const struct ct_stub_code *stub, struct ct_patched_entry entry);

/* These fill at most a slot, and return false if something is out of reach. An exit stub only returns. */
bool ct_cpu_make_entry_stub(uint8_t *bytes, const struct ct_stub_code *stub);
bool ct_cpu_make_exit_stub(uint8_t *bytes, const struct ct_stub_code *stub);
void ct_cpu_make_far_jump(uint8_t *bytes, uintptr_t target);

/* Where the call that returns to pc starts, if it is of a kind that can be patched. Otherwise 0. */
uintptr_t ct_cpu_patchable_call_before(uintptr_t pc);

/* These change a copy of the bytes of a call or a jump. The first gives it another target. The second makes it do what
 * it would if its target only returned. Each returns false for a kind that it does not know. */
bool ct_cpu_redirect(uint8_t *bytes, uintptr_t address, uintptr_t target);
bool ct_cpu_silence(uint8_t *bytes);

#define CT_LOADED ((uintptr_t)1 << 63)

/* What an instruction does to the general registers, as far as constants go. */
struct ct_effect {
    uintptr_t addend; /* destination gets this plus any source; with CT_LOADED set, the word at that address */
    uint32_t written; /* too many rather than too few */
    uint8_t destination;
    uint8_t source;
    bool has_source;
    bool is_padding;
};

struct ct_effect ct_cpu_effect_of(uintptr_t address, const struct ct_instruction *instruction);
