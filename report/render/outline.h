/* The parts of a printed name: its scopes, and the brackets within them. Text here is valid UTF-8. */
#pragma once

#include "common/base/span.h"

#include <glib.h>

#define CT_DOTS "..."

enum ct_spelling {
    CT_SPELL_LEAN, /* with dots for arguments and parameters: vector<...> */
    CT_SPELL_BARE, /* without them: vector */
};

/* It borrows the name. Anonymous namespaces are left out, and so is the operator() of a lambda. */
struct ct_outline {
    GArray *parts;    /* struct ct_span, the outermost scope first; at least one */
    guint own;        /* the function's own name. Any parts after it are lambdas within that function */
    const char *rest; /* of several names that were folded into one, those after the first; or NULL */
};

/* A name whose brackets do not pair up is one part. */
struct ct_outline ct_outline_of(const char *name);
void ct_outline_clear(struct ct_outline *outline);
typedef struct ct_outline CtOutline;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtOutline, ct_outline_clear)

static inline struct ct_span ct_outline_part(const struct ct_outline *outline, guint index)
{
    return g_array_index(outline->parts, struct ct_span, index);
}

/* Appends the parts from first up to end, with :: between them. */
void ct_outline_spell(GString *out, const struct ct_outline *outline, guint first, guint end, enum ct_spelling how);

/* If place is within brackets of the part, appends them with only the argument that is there, bare and without its
 * scopes: <char>, or <...char> if it is not the first. Otherwise returns false. */
bool ct_outline_spell_argument(GString *out, struct ct_span part, const char *place);

/* Returns the length of the token at text[index]. Sets nesting to 1 if it opens a bracket, -1 if it closes one, or 0.
 * The brackets of operator<< or -> do neither. */
size_t ct_name_token(const char *text, size_t index, int *nesting);
