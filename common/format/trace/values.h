/* Arguments and results. A function's CT_NOTE_SIGNATURE says what its values are, and events carry their bytes. */
#pragma once

#include <stdint.h>

enum ct_value_kind {
    CT_VALUE_VOID = 0,
    CT_VALUE_OTHER = 1, /* never recorded: it shows as its type */
    CT_VALUE_SIGNED = 2,
    CT_VALUE_UNSIGNED = 3,
    CT_VALUE_BOOL = 4,
    CT_VALUE_CHAR = 5,
    CT_VALUE_FLOAT = 6, /* of 4 or 8 bytes */
    CT_VALUE_POINTER = 7,
    CT_VALUE_STRING = 8,   /* a pointer to char */
    CT_VALUE_VARIADIC = 9, /* the "..." that ends a list of parameters; never recorded */
};

enum {
    CT_MAX_PARAMETERS = 32, /* any further ones are described as one CT_VALUE_VARIADIC in the last place */
    CT_MAX_STRING_BYTES = 64,
    CT_MAX_SIGNATURE_BYTES = 1 << 16,
};

/* A signature is one of these for the result, and then one for each parameter, with no padding. Each is followed by
 * its name (empty for the result, or if it has none) and its type as C spells it, both NUL-terminated, and then by its
 * enumerators: a 64-bit value, extended as the kind says, and a NUL-terminated name. */
struct ct_value_type {
    uint8_t kind;         /* enum ct_value_kind; an enum is SIGNED or UNSIGNED */
    uint8_t size_bytes;   /* 1, 2, 4 or 8; 0 for a kind that is never recorded */
    uint16_t enumerators; /* 0 unless it is an enum */
};
_Static_assert(sizeof(struct ct_value_type) == 4, "on disk");

/* The bytes of a CT_OP_ARGUMENTS are one value for each parameter, and those of a CT_OP_RESULT are one value.
 * A value starts with one of these as a byte. */
enum ct_value_state {
    CT_VALUE_UNAVAILABLE = 0, /* nothing follows; also stands for a kind that is never recorded */
    CT_VALUE_BYTES = 1,       /* size_bytes follow; for a string, the pointer, which is null or could not be read */
    CT_VALUE_TEXT = 2,        /* a byte of length, and the string without its NUL */
    CT_VALUE_CUT_TEXT = 3,    /* likewise, but the string goes on, or runs into memory that cannot be read */
};
