#include "preload/probes/own_code.h"

#include "common/base/cpu/cpu.h"
#include "preload/host/objects.h"
#include "preload/record/thread.h"

#include <string.h>

enum {
    PC_RELATIVE_32 = 0x1B,
    OMITTED = 0xFF,
    DEFINE_CFA = 0x0C,
    VALUE_EXPRESSION = 0x16,
    CONSTANT_8_BYTES = 0x0E,
    SAVED_AT = 0x80,
    MINUS_8 = 0x78,
    KEPT_ANSWERS = 256,
    CONSTANT_AT = 13, /* in the CIE of moved code */
};

/* An index with no table, one CIE, and one FDE that covers every address. */
struct tables {
    uint8_t index[4];
    int32_t to_cie;
    uint32_t cie_bytes;
    uint32_t cie_id;
    uint8_t cie[24];
    uint32_t fde_bytes;
    uint32_t back_to_cie;
    uint64_t start;
    uint64_t size_bytes;
    uint32_t end;
};

#define TABLES(...)                                                                                                    \
    {                                                                                                                  \
        {1, PC_RELATIVE_32, OMITTED, OMITTED}, 4, 28, 0, {__VA_ARGS__}, 20, 36, 1, INT64_MAX, 0                        \
    }

static const struct tables FRAMELESS =
    TABLES(1, 0, 1, MINUS_8, CT_DWARF_RETURN, DEFINE_CFA, CT_DWARF_SP, CT_CALL_PUSHES_BYTES,
           CT_CALL_PUSHES_BYTES ? SAVED_AT + CT_DWARF_RETURN : 0, CT_CALL_PUSHES_BYTES / 8);

/* An instruction that has been moved unwinds as if a signal had interrupted the function at its old place. */
static const void *tables_for_moved(uintptr_t origin)
{
    static const struct tables MOVED = TABLES(1, 'S', 0, 1, MINUS_8, CT_DWARF_RETURN, DEFINE_CFA, CT_DWARF_SP, 0,
                                              VALUE_EXPRESSION, CT_DWARF_RETURN, 1 + sizeof origin, CONSTANT_8_BYTES);
    /* An unwinder reads its answer at once, and only a signal brings one here. */
    static struct tables answers[KEPT_ANSWERS];
    static unsigned answer_count;
    struct tables *answer = &answers[__atomic_fetch_add(&answer_count, 1, __ATOMIC_RELAXED) % KEPT_ANSWERS];
    *answer = MOVED;
    memcpy(answer->cie + CONSTANT_AT, &origin, sizeof origin);
    return answer;
}

int ct_own_code_find(void *address, struct dl_find_object *found)
{
    uintptr_t origin = ct_features_origin_of_code((uintptr_t)address);
    const void *tables = origin ? tables_for_moved(origin) : &FRAMELESS;
    if (ct_trampoline_at((uintptr_t)address)) {
        tables = ct_trampoline_unwind_index;
        if (ct_self->fiber)
            ct_self->throttle.epoch.relay_steps++;
    }
    *found = (struct dl_find_object){.dlfo_map_start = address,
                                     .dlfo_map_end = (char *)address + 1,
                                     .dlfo_link_map = (struct link_map *)ct_objects_own(),
                                     .dlfo_eh_frame = (void *)tables};
    return 0;
}
