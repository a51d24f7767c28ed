/* A call with its values, as people read it: scale(count=4241, unit="metres") -> 2120.5 */
#pragma once

#include "report/view/column.h"

/* The texts are owned, and NULL for what is not known or did not happen. All but the name in call is printable. */
struct ct_wording {
    struct ct_values *values; /* borrowed */
    char *call;
    size_t name_bytes; /* at the start of call */
    char *arguments;
    char *result;
    char *raised;
    int64_t jump_value;
    bool tells_ending; /* call says that an exception or a longjmp ended it */
};

/* If values is NULL, every text of the result is NULL. */
struct ct_wording ct_wording_of(const char *name, struct ct_values *values, enum ct_code ending);
void ct_wording_clear(struct ct_wording *wording);

/* Returns a mangled type as printable text, for the caller to free. */
char *ct_spell_type(const char *mangled);

void ct_append_value(GString *out, const struct ct_value *value);

/* Readers of a struct ct_wording. */
struct ct_cell ct_read_call(const void *field);
struct ct_cell ct_read_arguments(const void *field);
struct ct_cell ct_read_result(const void *field);

#define CT_VALUE_COLUMN_NAMES "call,arguments,result,raised,longjmp_value"
#define CT_VALUE_COLUMNS                                                                                               \
    CT_COLUMN("call", NULL, TEXT, ct_read_call, wording, CT_ELASTIC | CT_ON_REQUEST),                                  \
        CT_COLUMN("arguments", NULL, TEXT, ct_read_arguments, wording, CT_ON_REQUEST),                                 \
        CT_COLUMN("result", NULL, TEXT, ct_read_result, wording, CT_ON_REQUEST),                                       \
        CT_TEXT("raised", NULL, wording.raised, CT_ON_REQUEST),                                                        \
        CT_COLUMN("longjmp_value", NULL, INTEGER, ct_read_signed, wording.jump_value, CT_ON_REQUEST)
