/* The types of a function's result and parameters, and the values that bytes of those types hold. */
#pragma once

#include "common/format/trace/values.h"

#include <stdbool.h>
#include <stddef.h>

/* A parameter, or the result. */
struct ct_typed_parameter {
    struct ct_value_type form;
    const char *name; /* empty if it has none */
    const char *type;
    const char *enumerators; /* as the note has them */
};

struct ct_signature {
    struct ct_typed_parameter result;
    uint32_t count;
    struct ct_typed_parameter parameters[];
};

/* Borrows the note's payload. Returns NULL if it is malformed, and otherwise a block for g_free(). */
struct ct_signature *ct_signature_parse(const char *payload, size_t size_bytes);

struct ct_value {
    const struct ct_typed_parameter *parameter;
    enum ct_value_state state;
    uint64_t bits; /* extended as the kind says */
    char text[CT_MAX_STRING_BYTES + 1];
};

/* Takes one value off the front of the bytes. If none is there, sets it to unavailable and returns false. */
bool ct_value_take(struct ct_value *value, const struct ct_typed_parameter *parameter, const uint8_t **bytes,
                   size_t *size_bytes);

/* Whether the bytes are exactly one value for each of the parameters. */
bool ct_values_fit(const struct ct_typed_parameter *parameters, uint32_t count, const uint8_t *bytes,
                   size_t size_bytes);

/* Returns NULL if no enumerator has this value. */
const char *ct_value_enumerator(const struct ct_value *value);
