#include "report/reduce/raised.h"

#include "common/format/trace/raised.h"

void ct_raised_clear(struct ct_raised *raised)
{
    g_clear_pointer(&raised->names, g_hash_table_unref);
    g_clear_pointer(&raised->strings, g_string_chunk_free);
}

/* The operands are a length and a text that has been checked. Returns NULL for an empty or overlong one. */
static const char *intern_name(struct ct_raised *raised, struct ct_operands operands)
{
    char name[CT_MAX_TYPE_BYTES + 1];
    size_t length = ct_operand(operands, 0);
    if (!length || length > CT_MAX_TYPE_BYTES)
        return NULL;
    for (size_t i = 0; i < length; i++)
        name[i] = (char)(ct_operand(operands, 1 + i / CT_BYTES_PER_OPERAND) >> (i % CT_BYTES_PER_OPERAND * 8));
    name[length] = '\0';
    return g_string_chunk_insert_const(raised->strings, name);
}

static struct ct_happening with_name(enum ct_code code, const char *name)
{
    return (struct ct_happening){.code = code, .bytes = (const uint8_t *)name, .size_bytes = name ? strlen(name) : 0};
}

bool ct_raised_take(struct ct_raised *raised, struct ct_operands operands, struct ct_happening *happening)
{
    raised->strings = raised->strings ?: g_string_chunk_new(1 << 10);
    raised->names = raised->names ?: g_hash_table_new(NULL, NULL);
    raised->next = NULL;
    bool has_id = operands.count >= CT_RAISED_ID_OPERANDS && ct_operand(operands, 0) & CT_RAISED_ID_MARK;
    void *id = has_id ? GSIZE_TO_POINTER(ct_wide_operand(operands, 0)) : NULL;
    struct ct_operands text = {operands.codes + has_id * CT_RAISED_ID_OPERANDS,
                               operands.count - has_id * CT_RAISED_ID_OPERANDS};
    if (text.count ? ct_operand(text, 0) > (text.count - 1) * CT_BYTES_PER_OPERAND : !has_id)
        return false;
    raised->next = text.count ? intern_name(raised, text) : g_hash_table_lookup(raised->names, id);
    if (has_id && text.count)
        g_hash_table_insert(raised->names, id, (void *)raised->next);
    *happening = with_name(CT_OP_RAISED, raised->next);
    return true;
}

struct ct_happening ct_raised_transfer(struct ct_raised *raised, enum ct_code code)
{
    const char *name = g_steal_pointer(&raised->next);
    struct ct_happening happening = with_name(code, code == CT_OP_THROW ? name : NULL);
    happening.type = raised->gaps;
    return happening;
}

void ct_raised_doubt(struct ct_raised *raised)
{
    raised->next = NULL;
    raised->gaps++;
}
