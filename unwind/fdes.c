#include "unwind/fdes.h"

#include <string.h>

enum {
    /* Version 1, and 4-byte numbers that count from the start of the index. */
    USUAL_HEADER = 0x3B031B01,
    HEADER_WORDS = 3,
    ADVANCE_1 = 0x02,
    ADVANCE_4 = 0x04,
    ADVANCE = 0x40,
    OFFSET = 0x80,
};

struct ct_fde_index ct_fde_index_at(const void *header)
{
    const int32_t *words = header;
    return (struct ct_fde_index){words, words && words[0] == USUAL_HEADER ? words[HEADER_WORDS - 1] : 0};
}

uintptr_t ct_fde_start(struct ct_fde_index index, size_t number)
{
    return (uintptr_t)index.header + index.header[HEADER_WORDS + 2 * number];
}

static struct ct_table_bytes record_at(const uint8_t *start)
{
    uint32_t length;
    memcpy(&length, start, sizeof length);
    start += sizeof length;
    return (struct ct_table_bytes){start, start + (length == UINT32_MAX ? 0 : length)};
}

struct ct_fde ct_fde_at(struct ct_fde_index index, size_t number)
{
    struct ct_fde fde = {.start = ct_fde_start(index, number)};
    struct ct_table_bytes record =
        record_at((const uint8_t *)index.header + index.header[HEADER_WORDS + 2 * number + 1]);
    const uint8_t *common = record.next;
    common -= ct_table_fixed(&record, 4);
    /* Its start and its length take four bytes each, unless the start disagrees with the index. */
    uintptr_t start = (uintptr_t)record.next;
    start += (int32_t)ct_table_fixed(&record, 4);
    fde.end = fde.start;
    if (start != fde.start)
        return fde;
    fde.end += ct_table_fixed(&record, 4);
    fde.common = record_at(common);
    fde.data = ct_table_block(&record);
    fde.program = record;
    return fde;
}

size_t ct_fdes_up_to(struct ct_fde_index index, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = index.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ct_fde_start(index, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool ct_fde_starts_in_frame(struct ct_fde fde)
{
    while (fde.program.next < fde.program.end) {
        unsigned code = ct_table_fixed(&fde.program, 1);
        if (code)
            return !((code > ADVANCE && code < OFFSET) || (code >= ADVANCE_1 && code <= ADVANCE_4));
    }
    return false;
}
