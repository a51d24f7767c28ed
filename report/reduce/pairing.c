#include "report/reduce/pairing.h"

enum {
    /* Real throws nest only a few deep. If more than this are in flight, the oldest was caught by untraced code. */
    MAX_THROWS = 64,
};

struct open_call {
    struct ct_values *values;
    uint32_t depth;
};

struct throw_in_flight {
    char *type;     /* a GRefString, or NULL */
    uint32_t depth; /* the frames up to this one have been open since the throw */
};

struct ct_pairing {
    struct ct_ledger *ledger;
    GArray *open_calls;      /* those with a signature, outermost first */
    uint32_t doubted_depth;  /* the frames up to this one were open when events were missed */
    struct ct_values *ended; /* of the call that ended last */
    bool awaits_result;

    GArray *throws; /* the latest last */
    char *next_type;
    int64_t jump_value; /* from a JUMP to its LANDED */
    int64_t next_jump_value;
};

static void forget_type(void *flight)
{
    g_clear_pointer(&((struct throw_in_flight *)flight)->type, g_ref_string_release);
}

struct ct_pairing *ct_pairing_open(struct ct_ledger *ledger)
{
    struct ct_pairing *pairing = g_new(struct ct_pairing, 1);
    *pairing = (struct ct_pairing){
        .ledger = ledger,
        .open_calls = g_array_new(false, false, sizeof(struct open_call)),
        .throws = g_array_new(false, false, sizeof(struct throw_in_flight)),
        .jump_value = CT_NO_JUMP_VALUE,
        .next_jump_value = CT_NO_JUMP_VALUE,
    };
    g_array_set_clear_func(pairing->throws, forget_type);
    return pairing;
}

void ct_pairing_close(struct ct_pairing *pairing)
{
    g_assert(!pairing->open_calls->len);
    ct_pairing_doubt(pairing, 0);
    g_array_unref(pairing->throws);
    g_array_unref(pairing->open_calls);
    g_free(pairing);
}

void ct_pairing_interrupt(struct ct_pairing *pairing)
{
    g_clear_pointer(&pairing->ended, ct_values_unref);
    pairing->awaits_result = false;
}

void ct_pairing_doubt(struct ct_pairing *pairing, uint32_t depth)
{
    ct_pairing_interrupt(pairing);
    pairing->doubted_depth = depth;
    g_array_set_size(pairing->throws, 0);
    g_clear_pointer(&pairing->next_type, g_ref_string_release);
    pairing->jump_value = pairing->next_jump_value = CT_NO_JUMP_VALUE;
}

static void hold_bytes(struct ct_ledger *ledger, size_t size_bytes)
{
    ledger->open_value_bytes += size_bytes;
    if (ledger->open_value_bytes > ledger->trace->limits.value_bytes)
        ct_refuse_past_limit(&ledger->error, ledger->trace->limits.value_bytes, "bytes of values in open calls");
}

void ct_pairing_enter(struct ct_pairing *pairing, uint32_t depth, uint32_t function)
{
    ct_pairing_interrupt(pairing);
    const struct ct_signature *signature = ct_image_signature(pairing->ledger->image, function);
    if (!signature)
        return;
    struct open_call call = {ct_values_new(signature), depth};
    g_array_append_val(pairing->open_calls, call);
    hold_bytes(pairing->ledger, ct_values_size_bytes(call.values));
}

static struct ct_values *values_at(const struct ct_pairing *pairing, uint32_t depth)
{
    const GArray *calls = pairing->open_calls;
    const struct open_call *last = calls->len ? &g_array_index(calls, struct open_call, calls->len - 1) : NULL;
    return last && last->depth == depth ? last->values : NULL;
}

/* Returns the type of the throw that ends the frame, or NULL. If the frame ends in another way, the throws from beneath
 * it were caught by untraced code, and are forgotten. A dropped frame does not say how it ended. */
static char *unwind(struct ct_pairing *pairing, uint32_t depth, enum ct_code ending)
{
    char *type = NULL;
    for (guint i = 0; i < pairing->throws->len; i++) {
        struct throw_in_flight *flight = &g_array_index(pairing->throws, struct throw_in_flight, i);
        bool was_open = depth <= flight->depth;
        if (was_open && ending != CT_END_EXCEPTION && ending != CT_END_DROPPED)
            forget_type(flight);
        flight->depth = MIN(flight->depth, depth - 1);
        type = was_open ? flight->type : NULL;
    }
    return type;
}

struct ct_values *ct_pairing_end(struct ct_pairing *pairing, uint32_t depth, enum ct_code ending)
{
    ct_pairing_interrupt(pairing);
    char *type = unwind(pairing, depth, ending);
    bool is_doubted = depth <= pairing->doubted_depth;
    pairing->doubted_depth = MIN(pairing->doubted_depth, depth - 1);
    struct ct_values *values = pairing->ended = values_at(pairing, depth);
    if (!values)
        return NULL;
    g_array_set_size(pairing->open_calls, pairing->open_calls->len - 1);
    pairing->ledger->open_value_bytes -= ct_values_size_bytes(values);
    if (is_doubted)
        return values;
    pairing->awaits_result = ending == CT_END_RETURN;
    if (ending == CT_END_EXCEPTION && type)
        values->raised = g_ref_string_acquire(type);
    if (ending == CT_END_LONGJMP)
        values->jump_value = pairing->jump_value;
    return values;
}

static bool take_arguments(struct ct_pairing *pairing, uint32_t depth, const struct ct_happening *happening)
{
    struct ct_values *values = values_at(pairing, depth);
    if (!values || depth <= pairing->doubted_depth)
        return true;
    const struct ct_signature *signature = values->signature;
    if (values->arguments ||
        !ct_values_fit(signature->parameters, signature->count, happening->bytes, happening->size_bytes))
        return false;
    values->arguments = g_memdup2(happening->bytes, happening->size_bytes);
    values->argument_bytes = happening->size_bytes;
    hold_bytes(pairing->ledger, happening->size_bytes);
    return true;
}

static bool take_result(struct ct_values *values, const struct ct_happening *happening)
{
    if (!ct_values_fit(&values->signature->result, 1, happening->bytes, happening->size_bytes))
        return false;
    values->result = g_memdup2(happening->bytes, happening->size_bytes);
    values->result_bytes = happening->size_bytes;
    return true;
}

static void expect_throw(struct ct_pairing *pairing, const struct ct_happening *happening)
{
    g_clear_pointer(&pairing->next_type, g_ref_string_release);
    if (happening->size_bytes)
        pairing->next_type = g_ref_string_new_len((const char *)happening->bytes, (gssize)happening->size_bytes);
}

static void begin_throw(struct ct_pairing *pairing, uint32_t depth)
{
    struct throw_in_flight flight = {g_steal_pointer(&pairing->next_type), depth};
    if (g_array_append_val(pairing->throws, flight)->len > MAX_THROWS)
        g_array_remove_index(pairing->throws, 0);
}

bool ct_pairing_take(struct ct_pairing *pairing, uint32_t depth, const struct ct_happening *happening)
{
    bool fits = true;
    switch (happening->code) {
    case CT_OP_ARGUMENTS:
        fits = take_arguments(pairing, depth, happening);
        break;
    case CT_OP_RESULT:
        fits = !pairing->awaits_result || take_result(pairing->ended, happening);
        break;
    case CT_OP_RAISED:
        expect_throw(pairing, happening);
        break;
    case CT_OP_THROW:
        begin_throw(pairing, depth);
        break;
    case CT_OP_CATCH:
        g_array_set_size(pairing->throws, MAX(pairing->throws->len, 1) - 1);
        break;
    case CT_OP_JUMP_VALUE:
        pairing->next_jump_value = (int32_t)happening->type;
        break;
    case CT_OP_JUMP:
        pairing->jump_value = pairing->next_jump_value;
        pairing->next_jump_value = CT_NO_JUMP_VALUE;
        break;
    case CT_OP_LANDED:
        pairing->jump_value = CT_NO_JUMP_VALUE;
        break;
    default:
        break;
    }
    ct_pairing_interrupt(pairing);
    return fits;
}
