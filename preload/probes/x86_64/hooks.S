/* The commonest cases of preload/engine/hooks.c, in the same steps; whatever is left goes there with nothing committed.
 * Compilers spend twice as many instructions on this, mostly on saving registers for that hand-over.
 * The function stays in rdi, and its return address in rsi. */
#include "preload/probes/x86_64/append.inc"
#include "preload/probes/x86_64/sharing.inc"

/* Writes the new frame above the top one, if that is its parent. */
    .macro stack_frame may_use_fp
    cmpb $0, SITE_LEVEL(%r8)              /* again: no thread may be held up between this and its commit */
    jne .Lenter_carefully
    find_top .Lenter_carefully
    lea 8(%rsp), %rax
    mov %rax, TOP_SP + FRAME_BYTES(%rcx)
    .if \may_use_fp
    cmpb $0, SITE_FROM_FP(%r8)
    cmovne %rbp, %rax
    .endif
    mov SITE_CFA_OFFSET(%r8), %edx
    add %rdx, %rax                        /* the new frame's cfa */
    cmp TOP_SP(%rcx), %rax
    jne 1f
    check_caller .Lenter_carefully
    mov SITE_BIT(%r8), %rdx
    jmp 2f
1:  cmp TOP_CFA(%rcx), %rax               /* inlined */
    jne .Lenter_carefully
    cmp TOP_RETURN(%rcx), %rsi
    jne .Lenter_carefully
    mov TOP_BITS(%rcx), %rdx
    test SITE_CONFLICTS(%r8), %rdx
    jnz .Lenter_carefully
    or SITE_BIT(%r8), %rdx
2:  fill_frame
    .endm

    .macro enter_timed name, may_use_fp
    find_gap \name, %rcx, .L\name\()_closely
.L\name\()_read:
    begin_rseq \name, .Lenter_carefully
    stack_frame \may_use_fp
    read_clock_to_share
    commit_entry \name, .Lenter_carefully
    ret

    .p2align 4
.L\name\()_closely:
    begin_sharing_rseq \name\()_sharing, %rcx, .L\name\()_read, .Lenter_carefully
    stack_frame \may_use_fp
    commit_entry \name\()_sharing, .Lenter_carefully, 1
    ret

    unknown_gap \name, .Lenter_after_learning
    .endm

function __cyg_profile_func_enter, 6, .globl
    _CET_ENDBR
    find_thread .Lenter_carefully
    mov (%rsp), %rdx
    find_site enter, .Lenter_carefully
    mov SITE_ROUTE(%r8), %eax             /* shares no bit with the flags, so they are equal only if both are 0 */
    cmp LANE_FLAGS(%r9), %eax
    jne .Lenter_otherwise
    enter_timed enter, 0

    next_site enter

.Lenter_otherwise:
    mov LANE_FLAGS(%r9), %ecx
    test %cl, %cl                         /* the flags that close the fast path */
    jnz .Lenter_carefully
    sar $24, %eax                         /* the level */
    cmp $LEVEL_COUNT, %eax
    jne .Lenter_uncounted
    mov SITE_ID(%r8), %edx
    mov %edx, %ecx
    and $LANE_COUNTER_MASK, %ecx
    movabs $(1 << 63) + COUNTER_ID_MASK, %rax
    and LANE_COUNTERS(%r9, %rcx, 8), %rax
    cmp %rdx, %rax
    jne .Lenter_carefully
    subl $1, THREAD_FUEL(%r10)
    js .Lenter_carefully
    check_samples .Lenter_carefully
    addq $1, LANE_TABLE_HITS(%r9)
    addq $COUNTER_ID_MASK + 1, LANE_COUNTERS(%r9, %rcx, 8)
    ret

.Lenter_uncounted:
    jl .Lenter_timed_otherwise
    ret

.Lenter_timed_otherwise:
    or %ecx, %eax
    jnz .Lenter_variant
    enter_timed enter_by_fp, 1

.Lenter_variant:
    cmp $LANE_MEASURING, %eax
    jne .Lenter_carefully
    begin_rseq enter_throttling, .Lenter_carefully
    check_samples .Lenter_carefully
    stack_frame 1
    read_clock
    stack_clock
    mov %rax, TOP_ENTERED_TICKS + FRAME_BYTES(%rcx)
    commit_entry enter_throttling, .Lenter_carefully
    ret

.Lenter_after_learning:
    learn_gap
    jmp .Lenter_carefully

    restart_signature
    .globl ct_hook_enter_carefully
    .hidden ct_hook_enter_carefully
ct_hook_enter_carefully:
.Lenter_carefully:
    _CET_ENDBR
    mov (%rsp), %rdx
    lea 8(%rsp), %rcx
    cmpb $0, ct_hook_saves_registers(%rip)
    jne .Lsave_registers
    mov %rbp, %r8
    jmp ct_hook_enter

/* Arguments outlive the hook, so they are in memory or in one of these. Each goes to the slot of its DWARF number. */
.Lsave_registers:
    sub $17 * 8, %rsp
    .cfi_adjust_cfa_offset 17 * 8
    mov %rbx, 3 * 8(%rsp)
    mov %rbp, 6 * 8(%rsp)
    mov %rcx, 7 * 8(%rsp)
    .irp n, 12, 13, 14, 15
    mov %r\n, \n * 8(%rsp)
    .endr
    mov %rsp, %rcx
    call ct_hook_enter_with_registers
    add $17 * 8, %rsp
    .cfi_adjust_cfa_offset -17 * 8
    ret
end __cyg_profile_func_enter

/* The top frame is this function's. If that has jumped to the hook, it has already given up its stack. */
    .macro check_exit
    cmp LANE_CURSOR(%r9), %r11
    jne .Lexit_carefully
    mov TOP_SP(%rcx), %rdx
    cmp (%rsp), %rsi
    cmove TOP_CFA(%rcx), %rdx
    lea 8(%rsp), %rax
    cmp %rdx, %rax
    jne .Lexit_beneath_own
    .endm

function __cyg_profile_func_exit, 6, .globl
    _CET_ENDBR
    find_thread .Lexit_carefully
    mov LANE_FLAGS(%r9), %r8d
    test %r8d, %r8d
    jnz .Lexit_otherwise
    find_top
    cmp TOP_FUNCTION(%rcx), %rdi
    jne .Lexit_untimed
    mov (%rsp), %rdx
    find_gap exit, %r8, .Lexit_closely
.Lexit_read:
    begin_rseq exit, .Lexit_carefully
    check_exit
    read_clock_to_share
    commit_exit exit, .Lexit_carefully
    ret

    .p2align 4
.Lexit_closely:
    begin_sharing_rseq exit_sharing, %r8, .Lexit_read, .Lexit_carefully
    check_exit
    commit_exit exit_sharing, .Lexit_carefully, 1
    ret

    unknown_gap exit, .Lexit_after_learning
.Lexit_after_learning:
    learn_gap
    jmp .Lexit_carefully

.Lexit_otherwise:
    test %r8b, %r8b
    jnz .Lexit_carefully
    find_top
    cmp TOP_FUNCTION(%rcx), %rdi
    je .Lexit_variant
.Lexit_untimed:
    cmp TOP_SP(%rcx), %rsp
    jae .Lexit_carefully
    cmpb $0, TOP_FUNCTION + 7(%rcx)       /* unwinding or watched */
    jne .Lexit_carefully
    movzbl ct_fibers_exist(%rip), %eax
    cmp ct_levels(%rip), %al
    jae .Lexit_carefully
    subl $1, THREAD_FUEL(%r10)
    js .Lexit_carefully
    check_samples .Lexit_carefully
    ret

.Lexit_variant:
    cmp $LANE_MEASURING, %r8d
    jne .Lexit_carefully
    begin_rseq exit_throttling, .Lexit_carefully
    check_exit
    read_clock
    check_samples .Lexit_carefully
    mov TOP_SITE(%rcx), %r8
    stack_clock
    sub TOP_ENTERED_TICKS(%rcx), %rax
    mov %rax, -8(%rsp)                    /* the call's age */
    commit_exit exit_throttling, .Lexit_carefully
    mov -8(%rsp), %rdx
    find_tally %rcx, 1f
    add_to_tally %rcx, %rdx
    ret
1:  mov %r10, %rdi
    mov %r8, %rsi
    jmp ct_throttle_settle_tally

/* A recursion that has dropped to counting, beneath its outer calls. */
.Lexit_beneath_own:
    mov TOP_SITE(%rcx), %r8
    cmpb $LEVEL_COUNT, SITE_LEVEL(%r8)
    jne .Lexit_carefully
    mov (%rsp), %rdx
    cmp %rdx, %rsi
    je .Lexit_untimed
    mov %rdi, %r11
    xor %edi, %edi
    find_site exit, 2f
    mov %r11, %rdi
    cmpb $CFI_FRAME, SITE_CFI_KIND(%r8)
    jne .Lexit_carefully
    lea 8(%rsp), %rax
    cmpb $0, SITE_CFI_FROM_FP(%r8)
    cmovne %rbp, %rax
    movslq SITE_CFA_OFFSET(%r8), %rdx
    add %rdx, %rax
    cmp TOP_SP(%rcx), %rax
    jbe .Lexit_untimed
2:  mov %r11, %rdi
    jmp .Lexit_carefully

    next_site exit

    restart_signature
.Lexit_carefully:
    mov (%rsp), %rdx
    lea 8(%rsp), %rcx
    mov %rbp, %r8
    jmp ct_hook_exit
end __cyg_profile_func_exit

/* Builds a struct ct_observed_call for the observer in r11. */
function ct_cpu_observe
    enter_frame r10, rax, r9, r8, rcx, rdx, rsi, rdi
    mov %rsp, %rdi
    call *%r11
    mov %rax, %r11
    leave_frame r10, rax, r9, r8, rcx, rdx, rsi, rdi
    jmp *%r11
end ct_cpu_observe
