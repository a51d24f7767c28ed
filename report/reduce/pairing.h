/* Pairs the values in one stack's events with the calls that they belong to. Where there is doubt, a call gets none.
 * Private to reduce/. */
#pragma once

#include "report/reduce/ledger.h"

struct ct_pairing *ct_pairing_open(struct ct_ledger *ledger);
void ct_pairing_close(struct ct_pairing *pairing);

/* A frame opens or ends at this depth. The values, NULL without a signature, are borrowed until the next event. */
void ct_pairing_enter(struct ct_pairing *pairing, uint32_t depth, uint32_t function);
struct ct_values *ct_pairing_end(struct ct_pairing *pairing, uint32_t depth, enum ct_code ending);

/* Takes any other event that is more than time passing. Returns false if its values do not fit their signature. */
bool ct_pairing_take(struct ct_pairing *pairing, uint32_t depth, const struct ct_happening *happening);

/* Declares that no result can now follow for the call that ended last. */
void ct_pairing_interrupt(struct ct_pairing *pairing);

/* Events were missed: the open frames may have ended since, and other calls may stand in their places. */
void ct_pairing_doubt(struct ct_pairing *pairing, uint32_t depth);
