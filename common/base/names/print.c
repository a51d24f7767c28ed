/* Prints a tree of terms. A type has a left and a right part, because C++ writes a declarator inside it. */
#include "common/base/names/terms.h"

enum {
    MAX_DEPTH = 512,
    MAX_STEPS = 1 << 20, /* substitutions let a short symbol stand for an exponentially large tree */
};

/* What the parameters of a template stand for. */
struct binding {
    const struct ct_term *arguments;
    const struct binding *outer; /* in which those arguments are to be read */
    bool is_lambda;              /* its parameters are called auto */
};

struct bound_term {
    const struct ct_term *term;
    const struct binding *binding;
};

struct term_printer {
    ct_piece_taker *take;
    void *context;
    char last;
    bool owes_comma; /* it is put only if something follows, since a pack may be empty */
    size_t pieces;
    size_t pack_index;
    unsigned depth;
    unsigned steps;
    bool has_failed;
};

static void put_span(struct term_printer *printer, struct ct_span text)
{
    if (!text.length)
        return;
    if (printer->owes_comma)
        printer->take(", ", 2, printer->context);
    printer->take(text.chars, text.length, printer->context);
    printer->owes_comma = false;
    printer->last = text.chars[text.length - 1];
    printer->pieces++;
}

static void put(struct term_printer *printer, const char *text)
{
    put_span(printer, ct_span_of(text));
}

/* If this returns true, the caller must lower the depth again. */
static bool descend(struct term_printer *printer, const struct ct_term *term)
{
    printer->has_failed |= printer->depth == MAX_DEPTH || ++printer->steps > MAX_STEPS;
    printer->depth += term && !printer->has_failed;
    return term && !printer->has_failed;
}

static bool is(struct bound_term bound, enum ct_term_kind kind)
{
    return bound.term && bound.term->kind == kind;
}

static struct bound_term first_of(struct bound_term bound)
{
    return (struct bound_term){bound.term ? bound.term->first : NULL, bound.binding};
}

static struct bound_term second_of(struct bound_term bound)
{
    return (struct bound_term){bound.term ? bound.term->second : NULL, bound.binding};
}

static const struct ct_term *member_at(const struct ct_term *list, size_t index)
{
    for (; list && index; index--)
        list = list->second;
    return list ? list->first : NULL;
}

static const struct ct_term *argument_for(struct bound_term parameter)
{
    return parameter.binding ? member_at(parameter.binding->arguments, parameter.term->text.length) : NULL;
}

static struct bound_term resolved(const struct term_printer *printer, struct bound_term bound)
{
    for (const struct ct_term *argument; is(bound, CT_TERM_PARAMETER) && (argument = argument_for(bound));) {
        bound.term = argument->kind == CT_TERM_PACK ? member_at(argument->first, printer->pack_index) : argument;
        bound.binding = bound.binding->outer;
    }
    return bound;
}

static const struct ct_term *pack_within(struct term_printer *printer, struct bound_term bound)
{
    if (is(bound, CT_TERM_EXPANSION) || is(bound, CT_TERM_LAMBDA) || !descend(printer, bound.term))
        return NULL;
    const struct ct_term *found = is(bound, CT_TERM_PARAMETER)
                                      ? argument_for(bound)
                                      : pack_within(printer, first_of(bound)) ?: pack_within(printer, second_of(bound));
    printer->depth--;
    return found && found->kind == CT_TERM_PACK ? found : NULL;
}

static bool is_reference(struct bound_term bound)
{
    return is(bound, CT_TERM_POINTER) && bound.term->text.chars[0] == '&';
}

/* A reference to a reference is one reference. */
static struct bound_term target_of(const struct term_printer *printer, struct bound_term pointer, struct ct_span *sign)
{
    *sign = pointer.term->text;
    struct bound_term target = resolved(printer, first_of(pointer));
    for (; is_reference(pointer) && is_reference(target); target = resolved(printer, first_of(target)))
        if (target.term->text.length < sign->length)
            *sign = target.term->text;
    return target;
}

static struct bound_term unqualified(const struct term_printer *printer, struct bound_term bound)
{
    while (is(bound, CT_TERM_QUALIFIED))
        bound = resolved(printer, first_of(bound));
    return bound;
}

static void print_left(struct term_printer *printer, struct bound_term bound);

static void print(struct term_printer *printer, struct bound_term bound);

static void print_right(struct term_printer *printer, struct bound_term bound)
{
    bound = unqualified(printer, resolved(printer, bound));
    if (!descend(printer, bound.term))
        return;
    if (is(bound, CT_TERM_POINTER)) {
        struct ct_span sign;
        struct bound_term target = unqualified(printer, target_of(printer, bound, &sign));
        put(printer, is(target, CT_TERM_FUNCTION) || is(target, CT_TERM_ARRAY) ? ")" : "");
        print_right(printer, target);
    } else if (is(bound, CT_TERM_FUNCTION) || is(bound, CT_TERM_ARRAY)) {
        put(printer, is(bound, CT_TERM_FUNCTION) ? "" : printer->last == ']' ? "[" : " [");
        print(printer, second_of(bound));
        put(printer, is(bound, CT_TERM_FUNCTION) ? "" : "]");
        print_right(printer, first_of(bound));
    }
    printer->depth--;
}

static void print(struct term_printer *printer, struct bound_term bound)
{
    print_left(printer, bound);
    print_right(printer, bound);
}

static void print_pointer(struct term_printer *printer, struct bound_term pointer)
{
    struct ct_span sign;
    struct bound_term target = target_of(printer, pointer, &sign);
    print_left(printer, target);
    target = unqualified(printer, target);
    put(printer, is(target, CT_TERM_FUNCTION) ? "("
                 : is(target, CT_TERM_ARRAY)  ? " ("
                 : pointer.term->second       ? " "
                                              : "");
    print(printer, second_of(pointer));
    put(printer, pointer.term->second ? "::" : "");
    put_span(printer, sign);
}

/* Prints the members of a list, or with a pattern prints that once for each of them. */
static void print_each(struct term_printer *printer, struct bound_term list, const struct ct_term *pattern)
{
    size_t outer_index = printer->pack_index;
    size_t earlier_pieces = printer->pieces;
    for (size_t i = 0; list.term; list = second_of(list), i++) {
        printer->owes_comma |= printer->pieces != earlier_pieces;
        printer->pack_index = pattern ? i : outer_index;
        print(printer, (struct bound_term){pattern ?: list.term->first, list.binding});
    }
    printer->owes_comma &= printer->pieces == earlier_pieces;
    printer->pack_index = outer_index;
}

static void print_expansion(struct term_printer *printer, struct bound_term pattern)
{
    const struct ct_term *pack = pack_within(printer, pattern);
    if (pack) {
        print_each(printer, (struct bound_term){pack->first, pattern.binding}, pattern.term);
        return;
    }
    put(printer, "(");
    print(printer, pattern);
    put(printer, ")...");
}

static void print_unbound(struct term_printer *printer, struct bound_term parameter)
{
    size_t number = parameter.term->text.length + 1;
    put(printer, "auto");
    if (parameter.binding && parameter.binding->is_lambda && number < 10)
        put_span(printer, (struct ct_span){(const char[]){':', '0' + number}, 2});
}

static void print_left(struct term_printer *printer, struct bound_term bound)
{
    bound = resolved(printer, bound);
    const struct ct_term *term = bound.term;
    if (!descend(printer, term))
        return;
    switch (term->kind) {
    case CT_TERM_TEXT:
    case CT_TERM_TAGGED:
    case CT_TERM_MODULE:
    case CT_TERM_SCOPED:
    case CT_TERM_PACK:
        print(printer, first_of(bound));
        put_span(printer, term->kind == CT_TERM_SCOPED ? ct_span_of("::") : term->text);
        print(printer, second_of(bound));
        break;
    case CT_TERM_LIST:
        print_each(printer, bound, NULL);
        break;
    case CT_TERM_TEMPLATE:
        print(printer, first_of(bound));
        put(printer, printer->last == '<' ? " <" : "<");
        print(printer, second_of(bound));
        put(printer, printer->last == '>' ? " >" : ">");
        break;
    case CT_TERM_EXPANSION:
        print_expansion(printer, first_of(bound));
        break;
    case CT_TERM_PARAMETER:
        print_unbound(printer, bound);
        break;
    case CT_TERM_POINTER:
        print_pointer(printer, bound);
        break;
    case CT_TERM_QUALIFIED:
    case CT_TERM_FUNCTION:
    case CT_TERM_ARRAY:
        print_left(printer, first_of(bound));
        put_span(printer, term->kind == CT_TERM_FUNCTION ? ct_span_of(" ") : term->text);
        break;
    case CT_TERM_ENCODING: {
        struct binding own = {ct_term_arguments(term->first), bound.binding, false};
        print(printer, first_of(bound));
        print(printer, (struct bound_term){term->second, own.arguments ? &own : bound.binding});
        break;
    }
    case CT_TERM_LAMBDA:
        put(printer, "{lambda(");
        print(printer, (struct bound_term){term->first, &(struct binding){.is_lambda = true}});
        put(printer, ")#");
        print(printer, second_of(bound));
        put(printer, "}");
        break;
    }
    printer->depth--;
}

bool ct_terms_print(const struct ct_term *root, ct_piece_taker *take, void *context)
{
    struct term_printer printer = {.take = take, .context = context};
    /* The name of a conversion operator uses the arguments that follow it. */
    struct binding own = {.arguments = ct_term_arguments(root->kind == CT_TERM_ENCODING ? root->first : root)};
    print(&printer, (struct bound_term){root, &own});
    return !printer.has_failed;
}
