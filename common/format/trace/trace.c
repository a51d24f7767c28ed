#include "common/format/trace/trace.h"

#include <string.h>

static uint64_t fnv1a(const void *bytes, size_t size_bytes)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size_bytes; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return hash;
}

uint64_t ct_file_header_check(const struct ct_file_header *header)
{
    return fnv1a(header, offsetof(struct ct_file_header, check));
}

uint64_t ct_record_check(const struct ct_record *record)
{
    return fnv1a(record, offsetof(struct ct_record, check));
}

bool ct_file_header_is_intact(const struct ct_file_header *header)
{
    return header->magic == CT_FILE_MAGIC && memcmp(header->signature, CT_SIGNATURE, sizeof header->signature) == 0 &&
           header->check == ct_file_header_check(header);
}
