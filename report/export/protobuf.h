/* Appends the fields of a protocol buffer message. A nested message is built in a string of its own. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Appends a number with no field number, as an element of a packed list. */
void ct_proto_varint(GString *message, uint64_t number);

void ct_proto_number(GString *message, unsigned field, uint64_t number);
void ct_proto_text(GString *message, unsigned field, const char *utf8);

/* Appends inner, which is a message or a packed list, and empties inner for reuse. */
void ct_proto_nest(GString *message, unsigned field, GString *inner);
