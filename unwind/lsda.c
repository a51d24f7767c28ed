#include "unwind/lsda.h"

#include "unwind/bytes.h"

enum {
    ENCODING_ULEB128 = 0x01,
    ENCODING_UDATA4 = 0x03,
    ENCODING_OMITTED = 0xFF
};

struct lsda_reader {
    struct ct_table_bytes bytes;
    uint8_t encoding;
};

/* Offsets from the start of the container. */
struct call_sites {
    uintptr_t start;
    uintptr_t length;
    uintptr_t pad;
};

static uintptr_t read_offset(struct lsda_reader *table)
{
    return table->encoding == ENCODING_ULEB128 ? ct_table_leb(&table->bytes, false) : ct_table_fixed(&table->bytes, 4);
}

/* A table in a form that compilers do not use for whole functions reads as empty. */
static struct lsda_reader open_table(const struct ct_container *container)
{
    struct lsda_reader table = {.bytes = {(const uint8_t *)container->lsda, (const uint8_t *)UINTPTR_MAX}};
    if (!container->lsda || ct_table_fixed(&table.bytes, 1) != ENCODING_OMITTED)
        return (struct lsda_reader){0};
    if (ct_table_fixed(&table.bytes, 1) != ENCODING_OMITTED)
        ct_table_leb(&table.bytes, false); /* the type table's offset */
    table.encoding = ct_table_fixed(&table.bytes, 1);
    uintptr_t size_bytes = ct_table_leb(&table.bytes, false);
    table.bytes.end = table.bytes.next + size_bytes;
    return table.encoding == ENCODING_ULEB128 || table.encoding == ENCODING_UDATA4 ? table : (struct lsda_reader){0};
}

static bool read_entry(struct lsda_reader *table, struct call_sites *entry)
{
    if (table->bytes.next >= table->bytes.end)
        return false;
    entry->start = read_offset(table);
    entry->length = read_offset(table);
    entry->pad = read_offset(table);
    ct_table_leb(&table->bytes, false); /* the action */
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
