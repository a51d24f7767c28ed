/* Our own x86-64 decoder against Zydis, on every function of some large libraries. */
#include "common/base/cpu/decode.h"
#include "common/base/cpu/x86_64/encoding.h"
#include "unwind/fdes.h"

#include <Zydis/Zydis.h>
#include <criterion/criterion.h>
#include <dlfcn.h>
#include <link.h>

struct totals {
    size_t instructions;
    size_t not_understood;
    size_t branches;
    size_t relative_operands;
};

static void compare(uintptr_t address, const ZydisDecodedInstruction *theirs, struct totals *totals)
{
    struct ct_x86_fields fields;
    ct_x86_parse((const uint8_t *)address, &fields);
    struct ct_instruction ours = ct_cpu_decode(address);
    const char *name = ZydisMnemonicGetString(theirs->mnemonic);
    bool is_branch = theirs->raw.imm[0].is_relative;
    totals->instructions++;
    if (!fields.length) {
        totals->not_understood++;
        cr_assert(!is_branch && !ours.length, "%s", name);
        return;
    }

    /* Criterion's assertions are too slow for millions of them. */
#define CHECK(condition) ((condition) ? (void)0 : ({ cr_assert_fail("%s: %s", name, #condition); }))
    CHECK(fields.length == theirs->length && ours.length == theirs->length);
    uintptr_t end = address + theirs->length;
    /* A transaction's abort is no branch that a walk could follow. */
    if (theirs->mnemonic != ZYDIS_MNEMONIC_XBEGIN)
        CHECK(ours.target == (is_branch ? end + theirs->raw.imm[0].value.s : 0));
    CHECK(!is_branch || fields.immediate == theirs->raw.imm[0].value.s);
    CHECK(ours.is_call == (theirs->mnemonic == ZYDIS_MNEMONIC_CALL));
    bool is_relative = theirs->attributes & ZYDIS_ATTRIB_IS_RELATIVE && !is_branch;
    CHECK((fields.has_memory && fields.is_rip_relative) == is_relative);
    CHECK(!is_relative || fields.displacement == theirs->raw.disp.value);
    bool goes_through_slot = is_relative && (ours.is_call || theirs->mnemonic == ZYDIS_MNEMONIC_JMP);
    CHECK(ours.target_slot == (goes_through_slot ? end + theirs->raw.disp.value : 0));
    totals->branches += is_branch;
    totals->relative_operands += is_relative;
}

static int find_index(struct dl_phdr_info *module, size_t size_bytes, void *address)
{
    (void)size_bytes;
    for (int i = 0; i < module->dlpi_phnum && module->dlpi_addr == *(uintptr_t *)address; i++)
        if (module->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME)
            return *(uintptr_t *)address += module->dlpi_phdr[i].p_vaddr, 1;
    return 0;
}

static void compare_library(const char *name)
{
    const struct link_map *library = dlopen(name, RTLD_LAZY);
    cr_assert(library, "%s", dlerror());
    uintptr_t header = library->l_addr;
    cr_assert(dl_iterate_phdr(find_index, &header));
    struct ct_fde_index index = ct_fde_index_at((const void *)header);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    struct totals totals = {0};
    for (size_t number = 0; number < index.count; number++) {
        struct ct_fde fde = ct_fde_at(index, number);
        ZydisDecodedInstruction theirs;
        for (uintptr_t at = fde.start;
             ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, (const void *)at, fde.end - at, &theirs));
             at += theirs.length)
            compare(at, &theirs, &totals);
    }
    cr_log_info("%s: %zu instructions, %zu not understood", name, totals.instructions, totals.not_understood);
    cr_expect(totals.instructions > 50000 && totals.branches > 5000 && totals.relative_operands > 1000);
    cr_expect_lt(totals.not_understood, totals.instructions / 1000);
}

Test(decode_real_code, libc_with_its_vector_routines)
{
    compare_library("libc.so.6");
}

Test(decode_real_code, libm_with_its_x87_and_fused_arithmetic)
{
    compare_library("libm.so.6");
}

Test(decode_real_code, libstdcxx)
{
    compare_library("libstdc++.so.6");
}
