/* Follows one stream's RAISED events, to tell each throw its type. Private to reduce/. */
#pragma once

#include "report/reduce/cursor.h"
#include "report/reduce/sink.h"

/* Start with zeroes. */
struct ct_raised {
    GStringChunk *strings;
    GHashTable *names; /* by id */
    const char *next;  /* of the next throw, or NULL */
    uint64_t gaps;
};

void ct_raised_clear(struct ct_raised *raised);

/* Takes a RAISED, and gives it with its name as the bytes, if that is known. Returns false if it is malformed. */
bool ct_raised_take(struct ct_raised *raised, struct ct_operands operands, struct ct_happening *happening);

/* Returns the happening for a THROW, CATCH, JUMP or LANDED. */
struct ct_happening ct_raised_transfer(struct ct_raised *raised, enum ct_code code);

/* Events are missing here. */
void ct_raised_doubt(struct ct_raised *raised);
