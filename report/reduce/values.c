#include "report/reduce/values.h"

struct ct_values *ct_values_new(const struct ct_signature *signature)
{
    struct ct_values *values = g_rc_box_new(struct ct_values);
    *values = (struct ct_values){signature, .jump_value = CT_NO_JUMP_VALUE};
    return values;
}

struct ct_values *ct_values_ref(struct ct_values *values)
{
    return values ? g_rc_box_acquire(values) : NULL;
}

static void clear(void *pointer)
{
    struct ct_values *values = pointer;
    g_free(values->arguments);
    g_free(values->result);
    g_clear_pointer(&values->raised, g_ref_string_release);
}

void ct_values_unref(struct ct_values *values)
{
    if (values)
        g_rc_box_release_full(values, clear);
}

/* The size includes room for a result, so that it does not change when the result arrives. */
size_t ct_values_size_bytes(const struct ct_values *values)
{
    if (!values)
        return 0;
    return sizeof *values + values->argument_bytes + CT_MAX_STRING_BYTES +
           (values->raised ? g_ref_string_length(values->raised) : 0);
}
