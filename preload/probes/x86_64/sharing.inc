/* The steps by which a hook takes the time of the one before (preload/probes/x86_64/neighbours.h). */

/* Notes whether another hook follows this one, which returns to the address in rdx, and goes to closely if this one
 * follows another. Changes rax and rdx. */
    .macro find_gap name, spare, closely
    mov %edx, %eax
    and $NEIGHBOUR_MASK, %eax
    lea ct_neighbours(%rip), \spare
    mov (\spare, %rax), %rax
    test %rax, %rax
    jz .L\name\()_unknown_gap
.L\name\()_found_gap:
    sub %rdx, %rax
    mov THREAD_GAP(%r10), %rdx
    mov %rax, THREAD_GAP(%r10)
    test %rdx, %rdx
    jz \closely
    .endm

/* Goes somewhere out of the way. */
    .macro unknown_gap name, learn
.L\name\()_unknown_gap:
    subl $1, THREAD_HOOKS_UNTIL_LESSON(%r10)
    jg .L\name\()_found_gap
    jmp \learn
    .endm

    .macro learn_gap
    push %rdi
    .cfi_adjust_cfa_offset 8
    push %rsi
    .cfi_adjust_cfa_offset 8
    mov 16(%rsp), %rdi
    push %rdi
    .cfi_adjust_cfa_offset 8
    call ct_neighbours_learn
    pop %rdi
    .cfi_adjust_cfa_offset -8
    pop %rsi
    .cfi_adjust_cfa_offset -8
    pop %rdi
    .cfi_adjust_cfa_offset -8
    .endm

/* For a hook that follows another at once. The kernel clears the other's descriptor at a preemption or a signal, so
 * that is swapped for this one's in a single instruction. A hook of an untimed function passes nothing on, and may be
 * patched away, so nothing is shared once there is one. Changes rax and rdx. */
    .macro begin_sharing_rseq name, spare, read, otherwise
    cmpb $0, ct_levels(%rip)
    jne \read
    subl $1, THREAD_READINGS_LEFT(%r10)
    js \read
    describe_rseq \name, \otherwise
    mov (%rdx), %rax
    test %rax, %rax
    jz \read
    lea .L\name\()_descriptor(%rip), \spare
    cmpxchg \spare, (%rdx)
.L\name\()_start:
    jne \read
    .endm

    .macro read_clock_to_share
    read_clock
    movl $MOST_SHARED_READINGS, THREAD_READINGS_LEFT(%r10)
    .endm
