/* What a thread records: a sequence of 32-bit codes, each stamped with a time in ticks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A code is an operation, an entry into a function, or an operand. Operands come just before their operation,
 * in the same chunk; they are listed here in order. A "wide" value is two operands, the high 31 bits first. */
enum ct_code {
    /* The top frame ends. */
    CT_END_RETURN = 0,
    CT_END_EXCEPTION = 1,
    CT_END_LONGJMP = 2,
    CT_END_THREAD_EXIT = 3,
    CT_END_INFERRED = 4,
    CT_END_UNFINISHED = 5,
    CT_END_DROPPED = 6, /* too short to keep: the call is only counted, and its time is its caller's */

    CT_OP_NOTHING = 7,     /* time passes */
    CT_OP_TIME = 8,        /* wide ticks: the absolute time of this event */
    CT_OP_STALL = 9,       /* the time since the previous operation or entry was the profiler's */
    CT_OP_OFF_CPU = 10,    /* wide ns: for how long the thread did not run since the previous operation or entry */
    CT_OP_STACK = 11,      /* fiber, visit, depth, then the functions of none, some or all frames, outermost first */
    CT_OP_THROW = 12,      /* the top frame throws */
    CT_OP_CATCH = 13,      /* the latest throw on this stack is caught in or beneath the top frame */
    CT_OP_JUMP = 14,       /* the top frame starts a longjmp */
    CT_OP_LANDED = 15,     /* it arrives in or beneath the top frame */
    CT_OP_COUNTED = 16,    /* function: one call, counted and not kept */
    CT_OP_MARK = 17,       /* length, then the text, three bytes an operand, lowest first */
    CT_OP_USER_EVENT = 18, /* wide type, length, then the bytes, as in a mark */
    CT_OP_ARGUMENTS = 19,  /* length, then bytes (common/format/trace/values.h), as in a mark: those of the top frame */
    CT_OP_RESULT = 20,     /* likewise: what the call that ended last on this stack returned; no entry comes between */
    CT_OP_RAISED = 21,     /* see raised.h: the type that the next CT_OP_THROW throws */
    CT_OP_JUMP_VALUE = 22, /* wide 32-bit value: what the next CT_OP_JUMP makes setjmp return */
    CT_OP_SAMPLE = 23, /* CPU ns, enum ct_sample_flag, then its frames: where some of the top frame's own time went */

    CT_CODE_FIRST_FUNCTION = 64, /* plus a function's id: that function is entered */
};

/* A sample lists machine frames, innermost first, as three operands each: the id of the function that the frame belongs
 * to, or 0; the id of its module; and the link-time address of its instruction. Modules without hooks are left out. */
enum ct_sample_flag {
    CT_SAMPLE_REACHED = 1 << 0,    /* the last one is the top frame's own machine frame, or else some may be missing */
    CT_SAMPLE_PROFILER = 1 << 1,   /* the time was spent in a hook or a stub, and there are no frames */
    CT_SAMPLE_IN_LIBRARY = 1 << 2, /* it was taken in code that is left out, so the first frame is a caller too */
    CT_SAMPLE_GUESSED = 1 << 3,    /* it is a copy of another, and stands for time whose frames are not known */
    CT_SAMPLE_GUESSED_CALLERS = 1 << 4, /* all frames but the first may be from another in the same function */
    CT_SAMPLE_DATED = 1 << 5,
};

enum {
    CT_SAMPLE_FRAME_OPERANDS = 3,
    CT_MAX_SAMPLE_FRAMES = 96,
    CT_SAMPLE_FLAG_BITS = 8,
    CT_SAMPLE_TIME_SHIFT = 20,
};

/* A sample is stamped with the time of the event before it. One with CT_SAMPLE_DATED also has its own above its flags:
 * the bits of CLOCK_BOOTTIME that fit, in steps of about a millisecond. */
static inline uint32_t ct_sample_date(uint64_t time_ns)
{
    return CT_SAMPLE_DATED | ((uint32_t)(time_ns >> CT_SAMPLE_TIME_SHIFT) << (CT_SAMPLE_FLAG_BITS + 1) >> 1);
}

#define CT_CODE_OPERAND 0x80000000U /* plus a 31-bit value */

enum {
    CT_END_KINDS = CT_END_UNFINISHED + 1, /* ways in which a kept call ends */
    CT_OPERAND_BITS = 31,
    CT_BYTES_PER_OPERAND = 3,
    CT_MAX_CHUNK_EVENTS = 1 << 16,
};

/* In the spool an event is one word: its code above the low 32 bits of its time. */
static inline uint64_t ct_event_make(uint32_t code, uint64_t ticks)
{
    return (uint64_t)code << 32 | (uint32_t)ticks;
}

/* In the spool, this is added to the code of an event that was given the time of the one before. No operand has it. */
#define CT_EVENT_SAME_TIME 0x40000000U

static inline bool ct_event_has_same_time(uint64_t event)
{
    return event >> 62 == CT_EVENT_SAME_TIME >> 30;
}

static inline uint32_t ct_event_code(uint64_t event)
{
    return (uint32_t)(event >> 32) - (ct_event_has_same_time(event) ? CT_EVENT_SAME_TIME : 0);
}

static inline uint32_t ct_event_stamp(uint64_t event)
{
    return (uint32_t)event;
}

/* In a file, a chunk's first frame holds 16-bit codes and its second 4-bit time steps. A value that does not fit
 * is an escape there, and follows the plane as a varint. */
enum {
    /* The first event has no step, and says this in its place if any other has none. The codes of those are marked. */
    CT_SOME_STEPLESS = 1,
    CT_CODE_STEPLESS = 0x8000,
    CT_LEAST_WIDE_CODE = 0x7FFF, /* as they are written; a chunk without marks may hold any code as it is */
    CT_CODE_ESCAPE = 0xFFFF,
    CT_STEP_ESCAPE = 0xF,
    CT_MAX_VARINT_BYTES = 5,
};
