#include "preload/probes/entries/code.h"

#include "common/base/cpu/aarch64/encoding.h"
#include "common/base/cpu/decode.h"

#include <string.h>
#include <sys/auxv.h>

#define NO_OPERATION 0xD503201FU
#define BRANCH 0x14000000U

enum {
    XRAY_SLED_BYTES = 32
};

static uint32_t word_of(const void *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* No compiled function starts with a nop by chance, since one is never less aligned than a loop. glibc's start-up code,
 * which every program has, keeps one where a landing instruction could go. */
bool ct_cpu_find_pad(struct ct_routine *routine)
{
    const uint8_t *code = (const uint8_t *)routine->start;
    bool has_landing = (word_of(code) & 0xFFFFFF3F) == 0xD503241F; /* bti */
    routine->patch_offset = has_landing ? CT_A64_BYTES : 0;
    code += routine->patch_offset;
    size_t size_bytes = routine->size_bytes - routine->patch_offset;
    if (size_bytes > XRAY_SLED_BYTES && word_of(code) == (BRANCH | XRAY_SLED_BYTES / CT_A64_BYTES) &&
        word_of(code + CT_A64_BYTES) == NO_OPERATION)
        routine->covered_bytes = XRAY_SLED_BYTES;
    else if (size_bytes > CT_A64_BYTES && word_of(code) == NO_OPERATION && routine->start != getauxval(AT_ENTRY))
        routine->covered_bytes = CT_A64_BYTES;
    return routine->has_pad = routine->covered_bytes;
}

bool ct_cpu_checks_stack_limit(const struct ct_routine *routine)
{
    (void)routine;
    return false;
}

void ct_cpu_make_entry_jump(uint8_t *bytes, uintptr_t address, uintptr_t target)
{
    memcpy(bytes, &(uint32_t){BRANCH | ((target - address) / CT_A64_BYTES & 0x03FFFFFF)}, CT_A64_BYTES);
}

void ct_cpu_make_entry_head(uint8_t *bytes, uintptr_t address, const void *way, uintptr_t to_thunk)
{
    uint32_t pages = ((uintptr_t)way >> 12) - (address >> 12);
    uint32_t words[] = {0x90000011 | (pages & 3) << 29 | (pages >> 2 & 0x7FFFF) << 5, /* adrp x17 */
                        0x91000231 | ((uintptr_t)way & 0xFFF) << 10};                 /* add x17, x17 */
    memcpy(bytes, words, sizeof words);
    ct_cpu_make_entry_jump(bytes + sizeof words, address + sizeof words, to_thunk);
}

/* Only compiled code has pads, and no call keeps the flags here. */
bool ct_cpu_ignores_flags(struct ct_pristine code)
{
    (void)code;
    return true;
}

/* Compilers read the return address by copying x30, and strip its signature first. */
bool ct_cpu_reads_return_address(struct ct_pristine code, struct ct_depths depths,
                                 bool (*leads_to_reader)(struct ct_jump_out jump, void *context), void *context)
{
    size_t size_bytes = code.range.high - code.range.low;
    for (size_t at = 0; at + CT_A64_BYTES <= size_bytes; at += CT_A64_BYTES) {
        uint32_t word = word_of(code.bytes + at);
        if (word == 0xD50320FF || (word & 0xFFFFFFE0) == 0xDAC143E0 || (word & 0xFFFFFFE0) == 0xAA1E03E0)
            return true; /* xpaclri, xpaci, and mov from x30 */
        struct ct_instruction flow = ct_cpu_decode((uintptr_t)code.bytes + at);
        size_t target = flow.target - (uintptr_t)code.bytes;
        if (flow.target && !flow.is_call && target >= size_bytes &&
            leads_to_reader((struct ct_jump_out){code.range.low + target, 0, depths}, context))
            return true;
    }
    return false;
}
