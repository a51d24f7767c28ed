/* Our reading of a filter against the kernel's, on random filters. */
#include "preload/host/seccomp.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RANDOM_STEPS = 10,
    FILTERS = 200
};

static uint32_t pick(uint32_t count)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 33) % count;
}

static struct sock_filter random_step(uint32_t steps_left)
{
    static const uint16_t OPERATIONS[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_OR, BPF_AND, BPF_XOR, BPF_LSH, BPF_RSH};
    static const uint16_t TESTS[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    static const uint16_t MOVES[] = {BPF_MISC | BPF_TAX,
                                     BPF_MISC | BPF_TXA,
                                     BPF_ST,
                                     BPF_STX,
                                     BPF_LD | BPF_MEM,
                                     BPF_LDX | BPF_MEM,
                                     BPF_ALU | BPF_NEG,
                                     BPF_LDX,
                                     BPF_LD | BPF_W | BPF_LEN};
    uint16_t source = pick(2) ? BPF_X : BPF_K;
    switch (pick(4)) {
    case 0:
        return (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, pick(4) ? 16 + 4 * pick(12) : 4 * pick(2));
    case 1:
        return (struct sock_filter)BPF_STMT(BPF_ALU | OPERATIONS[pick(8)] | source, pick(32));
    case 2:
        return (struct sock_filter)BPF_JUMP(BPF_JMP | TESTS[pick(4)] | source, pick(8), pick(steps_left),
                                            pick(steps_left));
    default:
        return (struct sock_filter)BPF_STMT(MOVES[pick(9)], 0);
    }
}

static bool kernel_allows(struct sock_filter *filter, size_t length, const long *arguments)
{
    pid_t child = fork();
    if (!child) {
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, filter}))
            _exit(2);
        _exit(syscall(SYS_getppid, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]) >
              0);
    }
    int status;
    cr_assert(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) < 2);
    return WEXITSTATUS(status);
}

Test(seccomp, agrees_with_the_kernel)
{
    unsigned allowed = 0;
    for (int i = 0; i < FILTERS; i++) {
        struct sock_filter filter[4 + RANDOM_STEPS + 3] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                                           BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getppid, 1, 0),
                                                           BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
                                                           BPF_STMT(BPF_ST, 0),
                                                           [4 + RANDOM_STEPS] = BPF_JUMP(BPF_JMP | BPF_JSET, 2, 1, 0),
                                                           BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
                                                           BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM)};
        for (int step = 0; step < RANDOM_STEPS; step++)
            filter[4 + step] = random_step(RANDOM_STEPS - step);
        long arguments[CT_SYSCALL_ARGUMENTS];
        for (int k = 0; k < CT_SYSCALL_ARGUMENTS; k++)
            arguments[k] = (long)pick(8) << 32 | pick(8);
        size_t length = sizeof filter / sizeof *filter;

        bool is_allowed = ct_seccomp_allows(filter, length, SYS_getppid, arguments);

        cr_assert_eq(is_allowed, kernel_allows(filter, length, arguments), "filter %d", i);
        allowed += is_allowed;
    }
    cr_assert(allowed > FILTERS / 10 && allowed < FILTERS * 9 / 10);
}
