#include "unwind/lsda.h"

#include <string.h>

enum {
    ENCODING_ULEB128 = 0x01,
    ENCODING_UDATA4 = 0x03,
    ENCODING_OMITTED = 0xFF
};

struct lsda_reader {
    const uint8_t *next;
    const uint8_t *end;
    uint8_t encoding;
};

/* Offsets from the start of the container. */
struct call_sites {
    uintptr_t start;
    uintptr_t length;
    uintptr_t pad;
};

static uintptr_t read_uleb(struct lsda_reader *table)
{
    uintptr_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *table->next++;
        value |= (uintptr_t)(byte & 0x7F) << shift % 64;
        if (byte < 0x80)
            return value;
    }
}

static uintptr_t read_offset(struct lsda_reader *table)
{
    if (table->encoding == ENCODING_ULEB128)
        return read_uleb(table);
    uint32_t value;
    memcpy(&value, table->next, sizeof value);
    table->next += sizeof value;
    return value;
}

/* A table in a form that compilers do not use for whole functions reads as empty. */
static struct lsda_reader open_table(const struct ct_container *container)
{
    struct lsda_reader table = {.next = (const uint8_t *)container->lsda};
    if (!table.next || *table.next++ != ENCODING_OMITTED)
        return (struct lsda_reader){0};
    if (*table.next++ != ENCODING_OMITTED)
        read_uleb(&table); /* the type table's offset */
    table.encoding = *table.next++;
    uintptr_t size_bytes = read_uleb(&table);
    table.end = table.next + size_bytes;
    return table.encoding == ENCODING_ULEB128 || table.encoding == ENCODING_UDATA4 ? table : (struct lsda_reader){0};
}

static bool read_entry(struct lsda_reader *table, struct call_sites *entry)
{
    if (table->next >= table->end)
        return false;
    entry->start = read_offset(table);
    entry->length = read_offset(table);
    entry->pad = read_offset(table);
    read_uleb(table); /* the action */
    return true;
}

uintptr_t ct_lsda_pad_of(const struct ct_container *container, uintptr_t return_address)
{
    uintptr_t call = return_address - 1 - container->start;
    struct lsda_reader table = open_table(container);
    for (struct call_sites entry; read_entry(&table, &entry);)
        if (call - entry.start < entry.length)
            return entry.pad ? container->start + entry.pad : 0;
    return 0;
}

bool ct_lsda_is_pad(const struct ct_container *container, uintptr_t address)
{
    struct lsda_reader table = open_table(container);
    for (struct call_sites entry; read_entry(&table, &entry);)
        if (entry.pad && container->start + entry.pad == address)
            return true;
    return false;
}
