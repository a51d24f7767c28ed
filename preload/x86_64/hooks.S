/* The commonest cases of preload/hooks.c, in the same steps; whatever is left goes there with nothing committed.
 * Compilers spend twice as many instructions on this, mostly on saving registers for that hand-over.
 *
 * Plain stores replace the two compare-and-swaps, because each append is a restartable sequence: before it delivers a
 * signal in the middle of one, the kernel sends the thread to the hand-over.
 *
 *   rdi  function        r8   site        r10  thread
 *   rsi  call site       r9   lane        r11  cursor, as it was found */
#include "preload/x86_64/layout.h"

#include <cet.h>

    .macro hook name
    .globl \name
    .type \name, @function
    .p2align 6
\name:
    .cfi_startproc
    _CET_ENDBR
    .endm

    .macro find_thread otherwise
    cmpb $0, ct_live(%rip)
    je \otherwise
    mov ct_self@gottpoff(%rip), %rax
    mov %fs:(%rax), %r10
    mov THREAD_LANE(%r10), %r9
    .endm

/* Starts the sequence .Lname, and leaves the top frame's offset in eax and the frames in rcx. */
    .macro begin_sequence name
    .pushsection .data.rel.ro, "aw"
    .p2align 5
.L\name\()_descriptor:
    .long 0, 0
    .quad .L\name\()_start, .L\name\()_committed - .L\name\()_start, .L\name\()_carefully
    .popsection
    mov THREAD_SEQUENCE(%r10), %rcx
    lea .L\name\()_descriptor(%rip), %rax
    mov %rax, (%rcx)
.L\name\()_start:
    mov LANE_CURSOR(%r9), %r11
    mov THREAD_FRAMES(%r10), %rcx
    mov %r11d, %eax
    .endm

/* Appends an event with this code, and commits it by moving the cursor. */
    .macro commit_sequence name, code, step
    rdtsc
    shl $32 - TICK_SHIFT, %rdx
    shr $TICK_SHIFT, %eax
    or %rax, %rdx
    mov %rdx, %rax
    sub THREAD_LAST_TICKS(%r10), %rax
    cmp $LONG_GAP_TICKS, %rax
    ja .L\name\()_carefully
    mov %r11, %rcx
    shr $CURSOR_COUNT_SHIFT, %rcx
    and THREAD_INDEX_MASK(%r10), %ecx
    jz .L\name\()_carefully
    mov THREAD_BUFFER(%r10), %rax
    mov %edx, (%rax, %rcx, 8)
    movl \code, 4(%rax, %rcx, 8)
    movabs $\step, %rcx
    add %r11, %rcx
    mov %rcx, LANE_CURSOR(%r9)
.L\name\()_committed:
    mov %rdx, THREAD_LAST_TICKS(%r10)
    mov %ecx, THREAD_TOP(%r10)
    .endm

    .macro hand_over name, function, with_values
    .byte 0x0F, 0xB9, 0x3D /* with the signature, an undefined instruction */
    .long SEQUENCE_SIGNATURE
.L\name\()_carefully:
    mov (%rsp), %rdx
    .ifnb \with_values
    cmpb $0, ct_values_are_on(%rip)
    jne \with_values
    .endif
    lea 8(%rsp), %rcx
    mov %rbp, %r8
    jmp \function
    .endm

    .text
hook __cyg_profile_func_enter
    find_thread .Lenter_carefully
    mov (%rsp), %rdx
    mov %edx, %eax
    and $SITE_BUCKET_MASK, %eax
    lea ct_site_buckets(%rip), %r8
    mov (%r8, %rax), %r8
.Lcheck_site:
    test %r8, %r8
    jz .Lenter_carefully
    cmp SITE_ADDRESS(%r8), %rdx
    jne .Lnext_site
    cmp SITE_FUNCTION(%r8), %rdi
    jne .Lnext_site
    movzbl SITE_LEVEL(%r8), %eax
    or LANE_GATE(%r9), %eax
    jnz .Lenter_untimed

    begin_sequence enter
    cmp FRAMES_LAST_TOP(%rcx), %eax
    ja .Lenter_carefully
    add %rax, %rcx
    lea 8(%rsp), %rax
    cmpb $0, SITE_FROM_FP(%r8)
    cmovne %rbp, %rax
    mov SITE_CFA_OFFSET(%r8), %edx
    add %rdx, %rax                        /* the new frame's cfa */
    mov TOP_CFA(%rcx), %rdx
    cmp TOP_SP(%rcx), %rax
    jne .Linlined
    mov -8(%rdx), %rdx
    cmp TOP_RETURN(%rcx), %rdx
    jne .Lenter_carefully
    mov SITE_BIT(%r8), %rdx
    jmp .Lpush
.Linlined:
    cmp %rdx, %rax
    jne .Lenter_carefully
    cmp TOP_RETURN(%rcx), %rsi
    jne .Lenter_carefully
    mov TOP_BITS(%rcx), %rdx
    test SITE_CONFLICTS(%r8), %rdx
    jnz .Lenter_carefully
    or SITE_BIT(%r8), %rdx
.Lpush:
    mov %rax, TOP_CFA + FRAME_BYTES(%rcx)
    lea 8(%rsp), %rax
    mov %rax, TOP_SP + FRAME_BYTES(%rcx)
    mov %rsi, TOP_RETURN + FRAME_BYTES(%rcx)
    mov %rdi, TOP_FUNCTION + FRAME_BYTES(%rcx)
    mov %r8, TOP_SITE + FRAME_BYTES(%rcx)
    mov %rdx, TOP_BITS + FRAME_BYTES(%rcx)
    mov SITE_ID(%r8), %r8d
    add $FIRST_FUNCTION, %r8d
    commit_sequence enter, %r8d, (1<<CURSOR_COUNT_SHIFT)+FRAME_BYTES
    addq $1, LANE_TABLE_HITS(%r9)
    ret

.Lnext_site:
    mov SITE_NEXT(%r8), %r8
    jmp .Lcheck_site

.Lenter_untimed:
    testb $GATE_CLOSING, LANE_GATE(%r9)
    jnz .Lenter_carefully
    cmpb $LEVEL_COUNT, SITE_LEVEL(%r8)
    jl .Lenter_carefully
    jg .Lreturn
    mov SITE_ID(%r8), %edx
    mov %edx, %ecx
    and $LANE_COUNTER_MASK, %ecx
    movabs $(1 << 63) + COUNTER_ID_MASK, %rax
    and LANE_COUNTERS(%r9, %rcx, 8), %rax
    cmp %rdx, %rax
    jne .Lenter_carefully
    addq $1, LANE_TABLE_HITS(%r9)
    addq $COUNTER_ID_MASK + 1, LANE_COUNTERS(%r9, %rcx, 8)
.Lreturn:
    ret

    hand_over enter, ct_hook_enter, .Lsave_registers

/* Arguments outlive the hook, so they are in memory or in one of these. Each goes to the slot of its DWARF number. */
.Lsave_registers:
    lea 8(%rsp), %rax
    sub $17 * 8, %rsp
    .cfi_adjust_cfa_offset 17 * 8
    mov %rbx, 3 * 8(%rsp)
    mov %rbp, 6 * 8(%rsp)
    mov %rax, 7 * 8(%rsp)
    .irp n, 12, 13, 14, 15
    mov %r\n, \n * 8(%rsp)
    .endr
    mov %rsp, %rcx
    call ct_hook_enter_with_registers
    add $17 * 8, %rsp
    .cfi_adjust_cfa_offset -17 * 8
    ret
    .cfi_endproc
    .size __cyg_profile_func_enter, . - __cyg_profile_func_enter

hook __cyg_profile_func_exit
    find_thread .Lexit_carefully
    mov LANE_GATE(%r9), %r8d
    test $GATE_CLOSING | GATE_NO_SEQUENCES, %r8d
    jnz .Lexit_carefully
    begin_sequence exit
    add %rax, %rcx
    lea 8(%rsp), %rax
    mov TOP_SP(%rcx), %rdx
    cmp TOP_FUNCTION(%rcx), %rdi
    jne .Lexit_untimed
    cmp (%rsp), %rsi
    cmove TOP_CFA(%rcx), %rdx
    xor %rdx, %rax
    or %r8, %rax
    jnz .Lexit_carefully
    commit_sequence exit, $END_RETURN, (1<<CURSOR_COUNT_SHIFT)-FRAME_BYTES
    ret

.Lexit_untimed:
    cmp %rdx, %rax
    ja .Lexit_carefully
    cmpb $0, TOP_FUNCTION + 7(%rcx)       /* marked or watched */
    jne .Lexit_carefully
    movzbl ct_fibers_exist(%rip), %eax
    cmp ct_levels(%rip), %al
    jae .Lexit_carefully
    ret

    hand_over exit, ct_hook_exit
    .cfi_endproc
    .size __cyg_profile_func_exit, . - __cyg_profile_func_exit

    .section .note.GNU-stack, "", @progbits
