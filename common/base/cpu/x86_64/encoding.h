/* Splits an x86-64 instruction into its prefixes, opcode, ModRM, SIB, displacement and immediate. Context: signal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum ct_x86_map {
    CT_X86_MAP_PLAIN,
    CT_X86_MAP_0F,
    CT_X86_MAP_0F38,
    CT_X86_MAP_0F3A
};

/* Registers have their numbers in the encoding, from 0 to 15, and not their DWARF numbers. */
struct ct_x86_fields {
    uint8_t length; /* 0 if the instruction is not understood */
    uint8_t map;    /* enum ct_x86_map */
    uint8_t opcode;
    uint8_t prefix;    /* the 0x66, 0xF2 or 0xF3 that selects a variant of the opcode, or 0 */
    uint8_t vex_bytes; /* the length of the vectors that a VEX prefix selects, or 0 if there is no such prefix */
    bool has_rex;
    bool is_wide;         /* REX.W, or the same bit of VEX or EVEX */
    bool is_thread_local; /* it has the fs prefix */
    bool has_rare_prefix; /* lock, the address size, a segment other than cs and fs, or EVEX */
    bool has_modrm;
    uint8_t reg;     /* ModRM's reg field; without ModRM, the register in the opcode's low bits */
    uint8_t rm;      /* the other register, unless has_memory is set */
    bool has_memory; /* the fields from here to displacement describe that operand */
    bool is_rip_relative;
    bool has_base;
    bool has_index;
    uint8_t base;
    uint8_t index;
    int32_t displacement;
    int64_t immediate; /* sign-extended; a branch's offset counts as one */
};

/* Reads no byte past the instruction's end. */
void ct_x86_parse(const uint8_t *start, struct ct_x86_fields *fields);

/* What ct_cpu_decode() says of an instruction that has been parsed and ends at end, without its use of registers. */
struct ct_instruction ct_x86_flow(const struct ct_x86_fields *fields, uintptr_t end);

/* Whether the opcode is in the list for its map. */
static inline bool ct_x86_is_among(const struct ct_x86_fields *fields, const char *plain, const char *after_0f)
{
    const char *opcode = fields->map == CT_X86_MAP_PLAIN ? plain : fields->map == CT_X86_MAP_0F ? after_0f : "";
    while (*opcode && (uint8_t)*opcode != fields->opcode)
        opcode++;
    return *opcode;
}
