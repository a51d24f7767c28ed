/* What went into one call of a function that has a signature, and what came out. */
#pragma once

#include "report/read/signature.h"

#include <glib.h>

#define CT_NO_JUMP_VALUE INT64_MIN

/* It is reference-counted. The bytes are either absent or fit the signature, which belongs to the trace. */
struct ct_values {
    const struct ct_signature *signature;
    uint8_t *arguments;
    uint8_t *result; /* follows the call's end in the trace, so it is filled in after leave and before the next enter */
    uint16_t argument_bytes;
    uint16_t result_bytes;
    char *raised;       /* a GRefString: the mangled type of the exception that ended the call; or NULL */
    int64_t jump_value; /* of the longjmp that ended it, or CT_NO_JUMP_VALUE */
};

struct ct_values *ct_values_new(const struct ct_signature *signature);

/* These accept NULL. */
struct ct_values *ct_values_ref(struct ct_values *values);
void ct_values_unref(struct ct_values *values);
size_t ct_values_size_bytes(const struct ct_values *values);
