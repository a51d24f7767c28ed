/* The steps that the fast paths in assembly share. They are those of preload/record/append.h, except that plain
 * stores replace the two compare-and-swaps. Each append is an rseq critical section: before the kernel delivers a
 * signal in the middle of one, it sends the thread to a label from which C takes over, with nothing committed.
 *
 *   r8  site    r9  lane    r10  thread    r11  cursor, as it was found    rcx  top frame */
#include "common/base/cpu/x86_64/macros.inc"
#include <preload/probes/x86_64/layout.inc> /* made from layout.c */

    .macro find_thread otherwise
    movzbl ct_live(%rip), %eax
    test %eax, %eax
    jz \otherwise
    mov ct_self@gottpoff(%rip), %rax
    mov %fs:(%rax), %r10
    mov THREAD_LANE(%r10), %r9
    .endm

/* The site of the address in rdx and the function in rdi. next_site goes somewhere out of the way. */
    .macro find_site name, otherwise
    mov %edx, %eax
    and $SITE_BUCKET_MASK, %eax
    lea ct_site_buckets(%rip), %r8
    mov (%r8, %rax), %r8
.L\name\()_check_site:
    test %r8, %r8
    jz \otherwise
    cmp SITE_ADDRESS(%r8), %rdx
    jne .L\name\()_next_site
    cmp SITE_FUNCTION(%r8), %rdi
    jne .L\name\()_next_site
    .endm

    .macro next_site name
.L\name\()_next_site:
    mov SITE_NEXT(%r8), %r8
    jmp .L\name\()_check_site
    .endm

    .macro describe_rseq name, otherwise
    .pushsection .data.rel.ro, "aw"
    .p2align 5
.L\name\()_descriptor:
    .long 0, 0
    .quad .L\name\()_start, .L\name\()_committed - .L\name\()_start, \otherwise
    .popsection
    mov THREAD_RSEQ_CS(%r10), %rdx
    .endm

/* Changes rax and rdx. */
    .macro begin_rseq name, otherwise
    describe_rseq \name, \otherwise
    lea .L\name\()_descriptor(%rip), %rax
    mov %rax, (%rdx)
.L\name\()_start:
    .endm

/* Comes just before an rseq abort label. With the signature, it is an undefined instruction. */
    .macro restart_signature
    .byte 0x0F, 0xB9, 0x3D
    .long RSEQ_SIGNATURE
    .endm

    .macro find_top full
    mov LANE_CURSOR(%r9), %r11
    .ifnb \full
    cmp THREAD_LAST_TOP(%r10), %r11d
    ja \full
    .endif
    mov %r11d, %ecx
    add THREAD_FRAMES(%r10), %rcx
    .endm

/* The top frame has made the call, and is still there. Changes rdx. */
    .macro check_caller otherwise
    mov TOP_CFA(%rcx), %rdx
    mov -8(%rdx), %rdx
    cmp TOP_RETURN(%rcx), %rdx
    jne \otherwise
    .endm

/* All but its sp: the cfa in rax, the bits in rdx, the return address in rsi and the function in rdi. */
    .macro fill_frame
    mov %rax, TOP_CFA + FRAME_BYTES(%rcx)
    mov %rsi, TOP_RETURN + FRAME_BYTES(%rcx)
    mov %rdi, TOP_FUNCTION + FRAME_BYTES(%rcx)
    mov %r8, TOP_SITE + FRAME_BYTES(%rcx)
    mov %rdx, TOP_BITS + FRAME_BYTES(%rcx)
    .endm

/* Changes rax. */
    .macro check_samples waiting
    mov THREAD_SAMPLE_HEAD(%r10), %rax
    mov (%rax), %rax
    cmp THREAD_SAMPLE_TAIL(%r10), %rax
    jne \waiting
    .endm

/* Into rdx. */
    .macro read_clock
    rdtsc
    shl $32 - TICK_SHIFT, %rdx
    shr $TICK_SHIFT, %eax
    or %rax, %rdx
    .endm

/* For the throttle: turns the time in rdx into that of the current stack, in rax. */
    .macro stack_clock
    mov THREAD_FIBER(%r10), %rax
    mov FIBER_LAG_TICKS(%rax), %rax
    neg %rax
    add %rdx, %rax
    .endm

/* The site's tally, if it has room for one more call. Changes rax. */
    .macro find_tally tally, otherwise
    mov SITE_ID(%r8), %eax
    mov %rax, \tally
    and $TALLY_MASK, \tally
    shl $TALLY_SHIFT, \tally
    lea THREAD_TALLIES(%r10, \tally), \tally
    cmp TALLY_ID(\tally), %eax
    jne \otherwise
    cmpw $1, TALLY_LEFT(\tally)
    jle \otherwise
    .endm

    .macro add_to_tally tally, age
    decw TALLY_LEFT(\tally)
    add \age, TALLY_TICKS(\tally)
    .endm

/* Appends an event with the time in rdx, or else that of the event before, and commits it by moving the cursor. Changes
 * rax, rcx and rdx. last_ticks is left as it is, so C takes over once in each long gap's time, and finds out whether
 * there was one. */
    .macro commit_rseq name, code, step, otherwise, shares
    movzwl LANE_CURSOR + CURSOR_COUNT_SHIFT / 8(%r9), %ecx
    and THREAD_INDEX_MASK(%r10), %ecx
    jz \otherwise
    mov THREAD_BUFFER(%r10), %rax
    .if \shares
    mov -8(%rax, %rcx, 8), %edx
    .endif
    mov %edx, (%rax, %rcx, 8)
    movl \code, 4(%rax, %rcx, 8)
    .if !\shares
    sub THREAD_LAST_TICKS(%r10), %rdx
    cmp $LONG_GAP_TICKS, %rdx
    ja \otherwise
    .endif
    add \step(%rip), %r11
    mov %r11, LANE_CURSOR(%r9)
.L\name\()_committed:
    mov %r11d, THREAD_TOP(%r10)
    .endm

    .macro commit_entry name, otherwise, shares=0
    mov SITE_CODE(%r8), %r8d
    .if \shares
    or $SAME_TIME, %r8d
    .endif
    commit_rseq \name, %r8d, .Lstep_in, \otherwise, \shares
    addq $1, LANE_TABLE_HITS(%r9)
    .endm

    .macro commit_exit name, otherwise, shares=0
    commit_rseq \name, $END_RETURN+SAME_TIME*\shares, .Lstep_out, \otherwise, \shares
    .endm

    .section .rodata
    .p2align 3
.Lstep_in:
    .quad (1 << CURSOR_COUNT_SHIFT) + FRAME_BYTES
.Lstep_out:
    .quad (1 << CURSOR_COUNT_SHIFT) - FRAME_BYTES
    .text
