/* Appends the fields of a protocol buffer message. A nested message is built in a string of its own. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* With no field number: one element of a packed list. */
void ct_proto_varint(GString *message, uint64_t number);

void ct_proto_number(GString *message, unsigned field, uint64_t number);
void ct_proto_text(GString *message, unsigned field, const char *utf8);

/* Appends a message or a packed list, and empties it for the next. */
void ct_proto_nest(GString *message, unsigned field, GString *inner);
