/* The operands of CT_OP_RAISED: a wide id, then a length and a type's mangled name as in a mark. The name is left out
 * if the chunk has given it for that id before. Version 1 has no id. */
#pragma once

enum {
    CT_RAISED_ID_OPERANDS = 2,
    CT_RAISED_ID_MARK = 1 << 30, /* set in an id's first operand; no length is so great */
    CT_MAX_TYPE_BYTES = 2048,    /* a longer name is not known */
};
