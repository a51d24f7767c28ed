/* A C++ symbol as a tree of terms, for the symbols that libiberty rejects. Context: signal, on a large stack.
 *
 * Since clang 18 and gcc 14, a symbol can hold the constraints of a template and the declarations of its parameters.
 * They are read, because later substitutions count them, and are left out of the tree. Most expressions become "...".
 * Everything else is spelled as libiberty spells it. */
#pragma once

#include "common/base/span.h"

enum ct_term_kind {
    CT_TERM_TEXT,      /* first, text and second, one after the other */
    CT_TERM_SCOPED,    /* first::second */
    CT_TERM_TAGGED,    /* first, with an ABI tag or a module in second */
    CT_TERM_MODULE,    /* second, within the module first; text separates them */
    CT_TERM_LIST,      /* first, and the rest of the list in second */
    CT_TERM_TEMPLATE,  /* first, with the list of arguments second */
    CT_TERM_PACK,      /* of the list first */
    CT_TERM_EXPANSION, /* first, once for each member of the pack that it names */
    CT_TERM_PARAMETER, /* of a template; text.length is its index */
    CT_TERM_QUALIFIED, /* first, then text */
    CT_TERM_POINTER,   /* to first; text is *, & or &&. second is the class, for a pointer to a member */
    CT_TERM_FUNCTION,  /* a type that returns first; second is its parameters in their brackets */
    CT_TERM_ARRAY,     /* of first; second is its size */
    CT_TERM_ENCODING,  /* the function called first; second is its parameters in their brackets */
    CT_TERM_LAMBDA,    /* first is the list of its parameters, and second its number */
};

struct ct_term {
    enum ct_term_kind kind;
    struct ct_span text;
    const struct ct_term *first; /* both may be NULL, which prints nothing */
    const struct ct_term *second;
};

enum {
    CT_MAX_TERMS = 8192
};

/* Parses a symbol up to its suffix, if it has one. Returns the root, which lies in terms, or NULL. */
const struct ct_term *ct_terms_parse(const char *symbol, bool with_parameters, struct ct_term terms[CT_MAX_TERMS]);

/* Returns false, perhaps after some pieces, if the tree makes no sense. */
typedef void ct_piece_taker(const char *piece, size_t length, void *context);
bool ct_terms_print(const struct ct_term *root, ct_piece_taker *take, void *context);

/* The template arguments that a name ends with, or NULL. */
static inline const struct ct_term *ct_term_arguments(const struct ct_term *name)
{
    while (name && name->kind == CT_TERM_SCOPED)
        name = name->second;
    return name && name->kind == CT_TERM_TEMPLATE ? name->second : NULL;
}
