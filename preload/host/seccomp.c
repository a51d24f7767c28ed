#include "preload/host/seccomp.h"

#include "common/base/cpu/cpu.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

static uint32_t compute(unsigned operation, uint32_t left, uint32_t right)
{
    switch (operation) {
    case BPF_ADD:
        return left + right;
    case BPF_SUB:
        return left - right;
    case BPF_MUL:
        return left * right;
    case BPF_DIV:
        return left / right;
    case BPF_OR:
        return left | right;
    case BPF_AND:
        return left & right;
    case BPF_XOR:
        return left ^ right;
    case BPF_LSH:
        return left << right % 32;
    case BPF_RSH:
        return left >> right % 32;
    default:
        return -left;
    }
}

static uint32_t jump_distance(struct sock_filter step, uint32_t left, uint32_t right)
{
    unsigned test = BPF_OP(step.code);
    bool holds = test == BPF_JEQ   ? left == right
                 : test == BPF_JGT ? left > right
                 : test == BPF_JGE ? left >= right
                                   : left & right;
    return test == BPF_JA ? step.k : holds ? step.jt : step.jf;
}

/* A word of struct seccomp_data. */
static bool load_field(uint32_t offset, long number, const long *arguments, uint32_t *word)
{
    uint32_t in_arguments = offset - offsetof(struct seccomp_data, args);
    if (in_arguments < CT_SYSCALL_ARGUMENTS * sizeof *arguments)
        *word = (unsigned long)arguments[in_arguments / sizeof *arguments] >> in_arguments % sizeof *arguments * 8;
    else
        *word = offset ? CT_AUDIT_ARCH : number;
    return offset - offsetof(struct seccomp_data, instruction_pointer) >= sizeof(uint64_t);
}

bool ct_seccomp_allows(const struct sock_filter *filter, size_t length, long number,
                       const long arguments[CT_SYSCALL_ARGUMENTS])
{
    uint32_t a = 0;
    uint32_t x = 0;
    uint32_t memory[BPF_MEMWORDS] = {0};
    for (size_t at = 0; at < length; at++) {
        struct sock_filter step = filter[at];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? x : step.k;
        uint32_t *loaded = BPF_CLASS(step.code) == BPF_LD ? &a : &x;
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
        case BPF_LDX:
            *loaded = BPF_MODE(step.code) == BPF_MEM   ? memory[step.k % BPF_MEMWORDS]
                      : BPF_MODE(step.code) == BPF_LEN ? sizeof(struct seccomp_data)
                                                       : step.k;
            if (BPF_MODE(step.code) == BPF_ABS && !load_field(step.k, number, arguments, loaded))
                return false;
            break;
        case BPF_ST:
        case BPF_STX:
            memory[step.k % BPF_MEMWORDS] = BPF_CLASS(step.code) == BPF_ST ? a : x;
            break;
        case BPF_ALU:
            if (BPF_OP(step.code) == BPF_DIV && !operand)
                return false;
            a = compute(BPF_OP(step.code), a, operand);
            break;
        case BPF_JMP:
            at += jump_distance(step, a, operand);
            break;
        case BPF_MISC:
            x = a = BPF_MISCOP(step.code) == BPF_TAX ? a : x;
            break;
        default:
            operand = (BPF_RVAL(step.code) == BPF_A ? a : step.k) & SECCOMP_RET_ACTION_FULL;
            return operand == SECCOMP_RET_ALLOW || operand == SECCOMP_RET_LOG;
        }
    }
    return false;
}
