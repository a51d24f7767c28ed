/* What unwinders other than libgcc's exceptions need in order to pass a trampoline. */
#include "preload/host/lookup.h"
#include "preload/probes/observe.h"
#include "unwind/trampoline.h"

#include <unwind.h>

struct frame {
    uintptr_t sp;
    uintptr_t pc;
};

/* The frame that libunwind stands in, or nonsense for another unwinder. The context of every version starts with two
 * pointers and then these two. Its functions will not do: a copy that is linked into the program has no names to look
 * up, and _Unwind_GetCFA() does not give this CFA in every version. */
static struct frame libunwind_frame(const struct _Unwind_Context *context)
{
    const uintptr_t *words = (const uintptr_t *)context;
    return (struct frame){words[2], words[3]};
}

/* libunwind stores a landing pad where it found the frame's return address, and that must not be a trampoline's record.
 * The frame beneath is being unwound, so its return slot can have the real address back. The context is that of the
 * second step of unwind/trampoline.inc, whose two odd values no other context holds by chance. */
_Unwind_Reason_Code ct_trampoline_personality(int version, _Unwind_Action actions, _Unwind_Exception_Class class,
                                              struct _Unwind_Exception *exception, struct _Unwind_Context *context)
{
    (void)version, (void)class, (void)exception;
    if (!(actions & _UA_CLEANUP_PHASE))
        return _URC_CONTINUE_UNWIND;
    struct frame frame = libunwind_frame(context);
    const struct ct_trampoline *trampoline = ct_trampoline_at(frame.pc - CT_TRAMPOLINE_POOL_BYTES);
    if (trampoline && frame.pc == (uintptr_t)trampoline + CT_TRAMPOLINE_BYTES / 2 && frame.sp % 4 == 1)
        ((uintptr_t *)(frame.sp - 1))[-1] = trampoline->destination;
    return _URC_CONTINUE_UNWIND;
}

struct collection {
    void **addresses;
    int room;
    int count; /* starts below 0, to leave out this library's own frame */
    uintptr_t latest_pc;
    uintptr_t latest_cfa;
};

static _Unwind_Reason_Code collect(struct _Unwind_Context *context, void *argument)
{
    struct collection *collection = argument;
    uintptr_t pc = _Unwind_GetIP(context);
    uintptr_t cfa = _Unwind_GetCFA(context);
    if (!pc || (pc == collection->latest_pc && cfa == collection->latest_cfa))
        return _URC_END_OF_STACK;
    collection->latest_pc = pc;
    collection->latest_cfa = cfa;
    if (pc - (uintptr_t)ct_trampoline_code < 2 * (uintptr_t)CT_TRAMPOLINE_POOL_BYTES)
        return _URC_NO_REASON;
    if (collection->count >= 0)
        collection->addresses[collection->count] = (void *)pc;
    return ++collection->count == collection->room ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* Programs count on the place of a frame in the list, so the trampolines are left out. */
static int backtrace_without_trampolines(void **addresses, int room)
{
    struct collection collection = {addresses, room, -1, 0, 0};
    if (room > 0)
        _Unwind_Backtrace(collect, &collection);
    return collection.count > 0 ? collection.count : 0;
}

CT_OBSERVER(backtrace)
{
    (void)call;
    return ct_trampolines[0].return_address ? (uintptr_t)backtrace_without_trampolines : CT_REAL("backtrace");
}
