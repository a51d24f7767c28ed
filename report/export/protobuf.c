#include "report/export/protobuf.h"

enum wire_type {
    VARINT = 0,
    LENGTH_DELIMITED = 2,
};

void ct_proto_varint(GString *message, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        g_string_append_c(message, (char)(number | 0x80));
    g_string_append_c(message, (char)number);
}

void ct_proto_number(GString *message, unsigned field, uint64_t number)
{
    ct_proto_varint(message, field << 3 | VARINT);
    ct_proto_varint(message, number);
}

static void append_bytes(GString *message, unsigned field, const char *bytes, size_t size_bytes)
{
    ct_proto_varint(message, field << 3 | LENGTH_DELIMITED);
    ct_proto_varint(message, size_bytes);
    g_string_append_len(message, bytes, (gssize)size_bytes);
}

void ct_proto_text(GString *message, unsigned field, const char *utf8)
{
    append_bytes(message, field, utf8, strlen(utf8));
}

void ct_proto_nest(GString *message, unsigned field, GString *inner)
{
    append_bytes(message, field, inner->str, inner->len);
    g_string_truncate(inner, 0);
}
