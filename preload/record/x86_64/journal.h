#pragma once

#include "preload/host/runtime.h"
#include "preload/record/journal.h"

#include <stddef.h>
#include <sys/rseq.h>

/* The xadd is the commit. It also clears a register, which is all that tells an aborted section how far it came. */
static inline bool ct_cpu_commit_journal(struct ct_journal *journal, const struct ct_journal_commit *commit,
                                         struct ct_lane *closed_lane)
{
    _Static_assert(!offsetof(struct ct_journal, words) && sizeof *journal->words == 16 && sizeof *journal->halves == 16,
                   "the section steps through the entries");
    uint32_t has_failed = 1;
    __asm__ volatile(
        ".pushsection .data.rel.ro, \"aw\"\n"
        ".p2align 5\n"
        "3: .long 0, 0\n"
        "   .quad 1f, 2f - 1f, 4f\n"
        ".popsection\n"
        "   lea 3b(%%rip), %%rax\n"
        "   mov %%rax, (%[rseq_cs])\n"
        "1: cmpb $0, %[recording]\n"
        "   je 4f\n"
        "   cmp %[found], %c[CURSOR](%[lane])\n"
        "   jne 4f\n"
        "   mov %[closed], (%[current])\n"
        "   xadd %[has_failed], %c[PENDING](%[journal])\n"
        "   .set .Lentry, 0\n"
        "   .rept %c[WORDS] + %c[HALVES]\n"
        "   mov 16 * .Lentry(%[journal]), %%rax\n"
        "   .if .Lentry < %c[WORDS]\n"
        "   mov 16 * .Lentry + 8(%[journal]), %%rdx\n"
        "   mov %%rdx, (%%rax)\n"
        "   .else\n"
        "   mov 16 * .Lentry + 8(%[journal]), %%edx\n"
        "   mov %%edx, (%%rax)\n"
        "   .endif\n"
        "   .set .Lentry, .Lentry + 1\n"
        "   .endr\n"
        "   mov %c[NEW_CURSOR](%[journal]), %%rax\n"
        "   mov %%rax, %c[CURSOR](%[lane])\n"
        "   movl $0, %c[PENDING](%[journal])\n"
        "   mov %[lane], (%[current])\n"
        "2: jmp 4f\n"
        "   .byte 0x0F, 0xB9, 0x3D\n" /* with the signature, an undefined instruction */
        "   .long %c[SIGNATURE]\n"
        "4:"
        : [has_failed] "+&r"(has_failed)
        : [journal] "r"(journal), [lane] "r"(commit->lane), [found] "r"(commit->found_cursor),
          [current] "r"(commit->current_lane), [closed] "r"(closed_lane), [rseq_cs] "r"(commit->rseq_cs),
          [recording] "m"(ct_live.recording), [WORDS] "i"(CT_JOURNAL_WORDS), [HALVES] "i"(CT_JOURNAL_HALVES),
          [CURSOR] "i"(offsetof(struct ct_lane, cursor)), [NEW_CURSOR] "i"(offsetof(struct ct_journal, cursor)),
          [PENDING] "i"(offsetof(struct ct_journal, is_pending)), [SIGNATURE] "i"(RSEQ_SIG)
        : "rax", "rdx", "cc", "memory");
    return !has_failed;
}
