#include "plugins/prologues/prologue.h"
#include "plugins/prologues/survey.h"

#include <Zydis/Zydis.h>
#include <string.h>

struct copy {
    struct ct_moved *moved;
    uintptr_t address;
};

static bool put(struct copy *copy, const void *bytes, size_t size_bytes)
{
    if (size_bytes > sizeof copy->moved->bytes - copy->moved->size_bytes)
        return false;
    memcpy(copy->moved->bytes + copy->moved->size_bytes, bytes, size_bytes);
    copy->moved->size_bytes += size_bytes;
    return true;
}

/* The operands of the request are absolute addresses, and the encoder makes them relative. */
static bool encode(struct copy *copy, ZydisEncoderRequest *request)
{
    ZyanUSize size_bytes = sizeof copy->moved->bytes - copy->moved->size_bytes;
    request->machine_mode = ZYDIS_MACHINE_MODE_LONG_64;
    if (!size_bytes ||
        !ZYAN_SUCCESS(ZydisEncoderEncodeInstructionAbsolute(request, copy->moved->bytes + copy->moved->size_bytes,
                                                            &size_bytes, copy->address + copy->moved->size_bytes)))
        return false;
    copy->moved->size_bytes += size_bytes;
    return true;
}

static bool put_branch(struct copy *copy, ZydisMnemonic mnemonic, uintptr_t target)
{
    ZydisEncoderRequest request = {
        .mnemonic = mnemonic,
        .branch_type = ZYDIS_BRANCH_TYPE_NEAR,
        .branch_width = ZYDIS_BRANCH_WIDTH_32,
        .operand_count = 1,
        .operands = {{.type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm.u = target}},
    };
    if (!encode(copy, &request))
        return false;
    copy->moved->distances |= 1U << (copy->moved->size_bytes - sizeof(int32_t));
    return true;
}

/* A copy of the bytes, with any distance from the instruction pointer put right. */
static bool put_plain(struct copy *copy, const ZydisDecodedInstruction *instruction, uintptr_t address)
{
    size_t start = copy->moved->size_bytes;
    if (!put(copy, (const void *)address, instruction->length))
        return false;
    if (!(instruction->attributes & ZYDIS_ATTRIB_IS_RELATIVE))
        return true;
    int64_t distance = instruction->raw.disp.value + (int64_t)(address - (copy->address + start));
    memcpy(copy->moved->bytes + start + instruction->raw.disp.offset, &(int32_t){(int32_t)distance}, sizeof(int32_t));
    copy->moved->distances |= 1U << (start + instruction->raw.disp.offset);
    return distance == (int32_t)distance && instruction->address_width == 64;
}

/* The same operand, for a jump that comes after the return address has been pushed. */
static bool put_indirect_jump(struct copy *copy, const ZydisDecodedInstruction *call,
                              const ZydisDecodedOperand *operands, uintptr_t address)
{
    ZydisEncoderRequest request;
    if (!ZYAN_SUCCESS(ZydisEncoderDecodedInstructionToEncoderRequest(call, operands, 1, &request)))
        return false;
    request.mnemonic = ZYDIS_MNEMONIC_JMP;
    ZydisEncoderOperand *operand = &request.operands[0];
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RSP)
        operand->mem.displacement += sizeof address;
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP)
        operand->mem.displacement += (int64_t)(address + call->length);
    return encode(copy, &request);
}

/* The callee gets its usual return address, so unwinders and exception tables need not know of the copy. That address
 * lies in the last bytes of the copy. */
static bool put_call(struct copy *copy, const ZydisDecodedInstruction *call, const ZydisDecodedOperand *operands,
                     uintptr_t address)
{
    uintptr_t return_address = address + call->length;
    size_t word_at = sizeof copy->moved->bytes - sizeof return_address;
    ZydisEncoderRequest push = {
        .mnemonic = ZYDIS_MNEMONIC_PUSH,
        .operand_count = 1,
        .operands = {{.type = ZYDIS_OPERAND_TYPE_MEMORY,
                      .mem = {.base = ZYDIS_REGISTER_RIP,
                              .displacement = (int64_t)(copy->address + word_at),
                              .size = sizeof return_address}}},
    };
    copy->moved->ends_with_call = true;
    if (!encode(copy, &push) ||
        !(call->raw.imm[0].is_relative ? put_branch(copy, ZYDIS_MNEMONIC_JMP, return_address + call->raw.imm[0].value.s)
                                       : put_indirect_jump(copy, call, operands, address)) ||
        copy->moved->size_bytes > word_at)
        return false;
    memcpy(copy->moved->bytes + word_at, &return_address, sizeof return_address);
    return true;
}

static bool move(const struct ct_routine *routine, uintptr_t address, struct ct_moved *moved)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    *moved = (struct ct_moved){0};
    struct copy copy = {moved, address};
    uintptr_t first = routine->start + routine->patch_offset;
    for (unsigned offset = 0;;) {
        moved->copy_starts |= 1U << moved->size_bytes;
        moved->original_starts |= 1U << offset;
        if (offset == routine->covered_bytes)
            return put_branch(&copy, ZYDIS_MNEMONIC_JMP, first + offset);
        ZydisDecoderContext context;
        ZydisDecodedInstruction instruction;
        ZydisDecodedOperand operand;
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, (const void *)(first + offset),
                                                        routine->covered_bytes - offset, &instruction)))
            return false;
        if (instruction.mnemonic == ZYDIS_MNEMONIC_CALL)
            return ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &instruction, &operand, 1)) &&
                   put_call(&copy, &instruction, &operand, first + offset);
        uintptr_t next = first + offset + instruction.length;
        if (!(instruction.raw.imm[0].is_relative
                  ? put_branch(&copy, instruction.mnemonic, next + instruction.raw.imm[0].value.s)
                  : put_plain(&copy, &instruction, first + offset)))
            return false;
        if (instruction.mnemonic == ZYDIS_MNEMONIC_JMP || instruction.mnemonic == ZYDIS_MNEMONIC_RET)
            return true;
        offset += instruction.length;
    }
}

__attribute__((visibility("default"))) const struct ct_mover ct_mover = {CT_VERSION, ct_survey_module, move};
