/* Commands from outside to a running process, through its spool. Context: signal. */
#pragma once

#include "common/format/spool/spool.h"

enum ct_mail_kind {
    CT_MAIL_PAUSE = 1, /* a selector */
    CT_MAIL_RESUME = 2,
    CT_MAIL_FILTER = 3, /* rules */
};

struct ct_mail {
    uint32_t kind;
    uint32_t text_bytes;
};

/* Returns false when the mailbox has no room. The caller holds the trace's lock. */
bool ct_mail_send(struct ct_spool *spool, struct ct_mail mail, const char *text);

/* Makes each thread read its mail before it records another call. One whose lane is not mapped yet reads it anyway. */
void ct_mail_ring(struct ct_spool *spool);

/* For the owner, one thread at a time. text has room for CT_MAILBOX_BYTES. Returns false when there is no more. */
bool ct_mail_peek(const struct ct_spool *spool, struct ct_mail *mail, char *text);
void ct_mail_done(struct ct_spool *spool, struct ct_mail mail);

/* For a forked child that holds the trace's lock: takes over the mail that its parent had not read at the fork. */
void ct_mail_inherit(struct ct_spool *spool, const struct ct_spool *parent);

static inline bool ct_mail_is_waiting(const struct ct_spool *spool)
{
    /* Pairs with the stores in ct_mail_send() and ct_mail_done(). */
    return __atomic_load_n(&spool->header->mailbox_sent, __ATOMIC_SEQ_CST) !=
           __atomic_load_n(&spool->mail_position, __ATOMIC_SEQ_CST);
}
