/* The way into and out of a timed library call (preload/probes/libcalls/relays.h). The runtime touches no vector or x87
 * register outside ct_slow_run(), so only the general ones are saved here. */
#include "preload/probes/libcalls/thunks.h"
#include "preload/probes/x86_64/append.inc"

#define SAVED rax, rcx, rdx, rsi, rdi, r8, r9, r10

/* From the frame pointer. They are still in the red zone once the frame is gone. */
#define RECORD -72 /* the import, or the relay */
#define VIA -80

    .macro call_c function
    sub $8, %rsp
    and $-16, %rsp
    mov RECORD(%rbp), %rdi
    lea 8(%rbp), %rsi
    lea 16(%rbp), %rdx
    mov (%rbp), %rcx
    call \function
    .endm

function ct_thunk_enter
    enter_frame SAVED, r11
    find_thread .Lenter_carefully
    mov IMPORT_SLOT(%r11), %rdi
    mov 8(%rbp), %rdx
    find_site enter, .Lenter_carefully
    mov SITE_ROUTE(%r8), %eax
    cmp LANE_FLAGS(%r9), %eax
    jne .Lenter_carefully
    mov %rdx, VIA(%rbp)
    begin_rseq enter, .Lenter_after_all
    find_top .Lenter_after_all
    lea 16(%rbp), %rax
    test %r11d, %r11d
    jnz 2f
    mov %eax, %edx                        /* no call is open, as in a program that is not instrumented */
    shr $4, %edx
    and $OUTERMOST_MASK, %edx
    cmp THREAD_OUTERMOST(%r10, %rdx, 8), %rax
    jne .Lenter_after_all
    jmp 3f
2:  cmp TOP_SP(%rcx), %rax
    jne .Lenter_after_all
    check_caller .Lenter_after_all
3:  mov SITE_RELAY(%r8), %rsi
    mov TRAMPOLINE_RETURN_ADDRESS(%rsi), %rsi
    mov %rsi, 8(%rbp)
    lea 8(%rbp), %rdx
    mov %rdx, TOP_SP + FRAME_BYTES(%rcx)
    mov SITE_BIT(%r8), %rdx
    fill_frame
    read_clock
    commit_entry enter, .Lenter_after_all
    mov RECORD(%rbp), %r11
    mov IMPORT_TARGET(%r11), %r11
    lea -CT_TRAMPOLINE_CALL_BYTES(%rsi), %rdx
.Lenter_routed:
    mov %rdx, VIA(%rbp)
    test %rdx, %rdx
    .cfi_remember_state
    leave_frame SAVED
    jnz 1f
    jmp *%r11
1:  add $8, %rsp
    .cfi_def_cfa_offset 0
    notrack jmp *VIA - 16(%rsp)
    .cfi_restore_state

    next_site enter

    restart_signature
.Lenter_after_all:
    mov VIA(%rbp), %rdx                   /* still the caller's return address */
    mov %rdx, 8(%rbp)
.Lenter_carefully:
    call_c ct_libcall_enter
    mov %rax, %r11
    jmp .Lenter_routed
end ct_thunk_enter

/* The target of a lazy import. mold's PLT passes the relocation's index in r11, which the stubs need.
 * ct_thunk_enter has just left its record in the red zone. */
function ct_thunk_bind
    _CET_ENDBR
    mov RECORD - 8(%rsp), %r11
    pushq IMPORT_UNBOUND(%r11)
    .cfi_adjust_cfa_offset 8
    mov IMPORT_RELOCATION_INDEX(%r11), %r11d
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    notrack jmp *-8(%rsp)
end ct_thunk_bind

function ct_thunk_leave
    .cfi_def_cfa_offset 0
    push TRAMPOLINE_RETURN_ADDRESS(%r11)
    .cfi_def_cfa_offset 8
    enter_frame SAVED, r11
    find_thread .Lleave_carefully
    cmpl $0, LANE_FLAGS(%r9)
    jne .Lleave_carefully
    mov TRAMPOLINE_DESTINATION(%r11), %rsi
    mov TRAMPOLINE_FUNCTION(%r11), %rdi
    begin_rseq leave, .Lleave_carefully
    find_top
    lea 16(%rbp), %rax
    cmp TOP_CFA(%rcx), %rax
    jne .Lleave_carefully
    cmp TOP_FUNCTION(%rcx), %rdi
    jne .Lleave_carefully
    mov TOP_SITE(%rcx), %r8               /* or else it is a function that this one jumped to */
    cmp SITE_ADDRESS(%r8), %rsi
    jne .Lleave_carefully
    read_clock
    commit_exit leave, .Lleave_carefully
    mov %rsi, 8(%rbp)
.Lleft:
    .cfi_remember_state
    leave_frame SAVED
    ret
    .cfi_restore_state

    restart_signature
.Lleave_carefully:
    call_c ct_libcall_leave
    jmp .Lleft
end ct_thunk_leave

/* The assembler may not pad the stubs below, so their jumps are spelt out. */
    .macro jump to
    .byte 0xE9
    .long \to - . - 4
    .endm

function ct_import_stubs
    .set index, 0
    .rept CT_MAX_IMPORTS
    endbr64
    lea ct_imports + index * CT_IMPORT_BYTES(%rip), %r11
    jump ct_thunk_enter
    .set index, index + 1
    .endr
end ct_import_stubs
