#include "common/format/spool/mail.h"

static void put(struct ct_spool_header *header, uint64_t position, const void *bytes, size_t size_bytes)
{
    for (size_t i = 0; i < size_bytes; i++)
        header->mailbox[(position + i) % CT_MAILBOX_BYTES] = ((const char *)bytes)[i];
}

static void get(const struct ct_spool_header *header, uint64_t position, void *bytes, size_t size_bytes)
{
    for (size_t i = 0; i < size_bytes; i++)
        ((char *)bytes)[i] = header->mailbox[(position + i) % CT_MAILBOX_BYTES];
}

bool ct_mail_send(struct ct_spool *spool, struct ct_mail mail, const char *text)
{
    struct ct_spool_header *header = spool->header;
    uint64_t start = header->mailbox_sent;
    uint64_t end = start + sizeof mail + mail.text_bytes;
    if (end - __atomic_load_n(&header->mailbox_taken, __ATOMIC_ACQUIRE) > CT_MAILBOX_BYTES)
        return false;
    put(header, start, &mail, sizeof mail);
    put(header, start + sizeof mail, text, mail.text_bytes);
    __atomic_store_n(&header->mailbox_sent, end, __ATOMIC_SEQ_CST);
    return true;
}

void ct_mail_ring(struct ct_spool *spool)
{
    for (uint32_t i = 0; i < spool->block_count; i++)
        if (spool->blocks[i].kind == CT_BLOCK_LANE)
            __atomic_fetch_or(&((struct ct_lane *)spool->blocks[i].memory)->flags, CT_LANE_MAIL, __ATOMIC_SEQ_CST);
}

bool ct_mail_peek(const struct ct_spool *spool, struct ct_mail *mail, char *text)
{
    if (!ct_mail_is_waiting(spool))
        return false;
    get(spool->header, spool->mail_position, mail, sizeof *mail);
    if (mail->text_bytes > CT_MAILBOX_BYTES)
        return false;
    get(spool->header, spool->mail_position + sizeof *mail, text, mail->text_bytes);
    return true;
}

void ct_mail_done(struct ct_spool *spool, struct ct_mail mail)
{
    uint64_t position = __atomic_add_fetch(&spool->mail_position, sizeof mail + mail.text_bytes, __ATOMIC_SEQ_CST);
    __atomic_store_n(&spool->header->mailbox_taken, position, __ATOMIC_RELEASE);
}

void ct_mail_inherit(struct ct_spool *spool, const struct ct_spool *parent)
{
    uint64_t size_bytes = __atomic_load_n(&parent->header->mailbox_sent, __ATOMIC_ACQUIRE) - parent->mail_position;
    if (size_bytes > CT_MAILBOX_BYTES)
        return; /* later mail has overwritten it */
    get(parent->header, parent->mail_position, spool->header->mailbox, size_bytes);
    spool->header->mailbox_sent = size_bytes;
}
