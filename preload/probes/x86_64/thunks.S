/* The way into and out of a call that has no exit hook (preload/probes/relays.h). Every register and the flags are
 * kept, since gcc leaves values in scratch registers across a call that it knows to spare them. The runtime touches no
 * vector or x87 register outside ct_slow_run(), so only the general ones are saved here. */
#include "preload/probes/libcalls/thunks.h"
#include "preload/probes/x86_64/append.inc"

/* From the stack pointer, above the registers by DWARF number. From RECORD up they are still in the red zone once the
 * frame is gone. */
#define FLAGS 128
#define RECORD 136 /* the way in, or the relay */
#define VIA 144
#define TARGET 152
#define OWN_R11 160
#define RETURN_SLOT 168
#define CFA 176

    .macro scratch_registers action
    \action rdx, 1
    \action rcx, 2
    \action rsi, 4
    \action rdi, 5
    \action r8, 8
    \action r9, 9
    \action r10, 10
    .endm

    .macro store register, number
    mov %\register, 8 * \number(%rsp)
    .endm

    .macro load register, number
    mov 8 * \number(%rsp), %\register
    .endm

    .macro save_all
    lea -RETURN_SLOT(%rsp), %rsp
    .cfi_def_cfa_offset CFA
    store rax, 0
    lahf
    seto %al
    mov %eax, FLAGS(%rsp)
    scratch_registers store
    mov %r11, RECORD(%rsp)
    .endm

/* Leaves the stack pointer this far above where it was. */
    .macro restore_all to
    mov FLAGS(%rsp), %eax
    add $127, %al
    sahf
    load rax, 0
    scratch_registers load
    mov OWN_R11(%rsp), %r11
    .cfi_remember_state
    lea \to(%rsp), %rsp
    .cfi_def_cfa_offset CFA - \to
    .endm

/* With the record, the return slot and the cfa as the first three arguments. */
    .macro call_c function
    mov RECORD(%rsp), %rdi
    lea RETURN_SLOT(%rsp), %rsi
    lea CFA(%rsp), %rdx
    store rbx, 3
    .cfi_offset %rbx, 8 * 3 - CFA
    mov %rsp, %rbx
    .cfi_def_cfa_register %rbx
    and $-16, %rsp
    call \function
    mov %rbx, %rsp
    .cfi_def_cfa_register %rsp
    load rbx, 3
    .cfi_restore %rbx
    .endm

function ct_thunk_enter
    _CET_ENDBR
    save_all
    find_thread .Lenter_carefully
    testl $~LANE_MEASURING, LANE_FLAGS(%r9)
    jnz .Lenter_carefully
    mov WAY_SITE(%r11), %r11
    test %r11, %r11
    jz .Lenter_carefully
    cmpb $0, SITE_LEVEL(%r11)
    jne .Lenter_carefully
    mov RETURN_SLOT(%rsp), %rdx
    xor %edi, %edi
    find_site caller, .Lenter_carefully
    mov %rdx, VIA(%rsp)
    mov SITE_RELAY(%r8), %rsi
    cmp $2, %rsi                          /* it has none, or none yet */
    jbe .Lenter_carefully
    lea CFA(%rsp), %rdi
    cmpb $0, SITE_CFI_FROM_FP(%r8)
    cmovne %rbp, %rdi
    movslq SITE_CFA_OFFSET(%r8), %rax
    add %rax, %rdi                        /* the caller's cfa */
    mov %r11, %r8
    begin_rseq enter, .Lenter_after_all
    check_samples .Lenter_after_all
    find_top .Lenter_after_all
    lea CFA(%rsp), %rax
    test %r11d, %r11d
    jnz 2f
    mov %eax, %edx                        /* no call is open, as in a program that is not instrumented */
    shr $4, %edx
    and $OUTERMOST_MASK, %edx
    cmp THREAD_OUTERMOST(%r10, %rdx, 8), %rax
    jne .Lenter_after_all
    jmp 3f
2:  cmp TOP_CFA(%rcx), %rdi
    jne .Lenter_after_all
    check_caller .Lenter_after_all
3:  mov %rsi, RETURN_SLOT(%rsp)
    lea RETURN_SLOT(%rsp), %rdx
    mov %rdx, TOP_SP + FRAME_BYTES(%rcx)
    mov SITE_BIT(%r8), %rdx
    mov SITE_FUNCTION(%r8), %rdi
    fill_frame
    read_clock
    stack_clock
    mov %rax, TOP_ENTERED_TICKS + FRAME_BYTES(%rcx)
    commit_entry enter, .Lenter_after_all
    lea -CT_TRAMPOLINE_CALL_BYTES(%rsi), %rax
.Lenter_routed:
    mov RECORD(%rsp), %rdx
    mov WAY_TARGET(%rdx), %rdx
    mov %rdx, TARGET(%rsp)
    mov %rax, VIA(%rsp)
    test %rax, %rax
    jz 4f
    restore_all CFA
    notrack jmp *VIA - CFA(%rsp)
    .cfi_restore_state
4:  restore_all RETURN_SLOT
    notrack jmp *TARGET - RETURN_SLOT(%rsp)
    .cfi_restore_state

    next_site caller

    restart_signature
.Lenter_after_all:
    mov VIA(%rsp), %rdx                   /* still the caller's return address */
    mov %rdx, RETURN_SLOT(%rsp)
.Lenter_carefully:
    store rbp, 6
    lea RETURN_SLOT(%rsp), %rax
    store rax, 7
    mov OWN_R11(%rsp), %rax
    store rax, 11
    .irp n, 12, 13, 14, 15
    store r\n, \n
    .endr
    mov %rsp, %rcx
    call_c ct_relay_enter
    jmp .Lenter_routed
end ct_thunk_enter

    .if TARGET - CFA != CT_TRAMPOLINE_TARGET_AT
    .error "a relay would call something else"
    .endif

/* The target of a lazy import. mold's PLT passes the relocation's index in r11, which the stubs need.
 * ct_thunk_enter has just left its record in the red zone. */
function ct_thunk_bind
    _CET_ENDBR
    mov RECORD - RETURN_SLOT(%rsp), %r11
    pushq IMPORT_UNBOUND(%r11)
    .cfi_adjust_cfa_offset 8
    mov IMPORT_RELOCATION_INDEX(%r11), %r11d
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    notrack jmp *-8(%rsp)
end ct_thunk_bind

/* The relay goes back into the return slot, so that its frames pass for alive until they have been ended. */
function ct_thunk_leave
    .cfi_def_cfa_offset 0
    push TRAMPOLINE_RETURN_ADDRESS(%r11)
    .cfi_def_cfa_offset 8
    save_all
    mov CFA - 24(%rsp), %rax
    mov %rax, OWN_R11(%rsp)
    find_thread .Lleave_carefully
    mov LANE_FLAGS(%r9), %r8d
    test $~LANE_MEASURING, %r8d
    jnz .Lleave_carefully
    begin_rseq leave, .Lleave_carefully
    check_samples .Lleave_carefully
    find_top
    lea CFA(%rsp), %rax
    cmp TOP_CFA(%rcx), %rax
    jne .Lleave_carefully
    cmp TOP_CFA - FRAME_BYTES(%rcx), %rax /* the top was reached by a tail call */
    je .Lleave_carefully
    mov RETURN_SLOT(%rsp), %rax
    cmp TOP_RETURN(%rcx), %rax
    jne .Lleave_carefully
    cmpb $0, TOP_FUNCTION + 7(%rcx)       /* watched */
    jne .Lleave_carefully
    read_clock
    test %r8d, %r8d
    jz 1f
    mov TOP_SITE(%rcx), %r8
    find_tally %rsi, .Lleave_carefully
    stack_clock
    sub TOP_ENTERED_TICKS(%rcx), %rax
    mov %rax, %rdi
1:  commit_exit leave, .Lleave_carefully
    test %r8, %r8
    jz 2f
    add_to_tally %rsi, %rdi
2:  mov RECORD(%rsp), %rax
    mov TRAMPOLINE_DESTINATION(%rax), %rax
    mov %rax, RETURN_SLOT(%rsp)
.Lleft:
    restore_all RETURN_SLOT
    ret
    .cfi_restore_state

    restart_signature
.Lleave_carefully:
    mov %rbp, %rcx
    load r8, 0
    call_c ct_relay_leave
    jmp .Lleft
end ct_thunk_leave

/* The assembler may not pad the stubs below, so their jumps are spelt out. */
    .macro jump to
    .byte 0xE9
    .long \to - . - 4
    .endm

/* No call of another module keeps r11. */
function ct_import_stubs
    .set index, 0
    .rept CT_MAX_IMPORTS
    endbr64
    lea ct_imports + index * CT_IMPORT_BYTES(%rip), %r11
    jump ct_thunk_enter
    .set index, index + 1
    .endr
end ct_import_stubs
