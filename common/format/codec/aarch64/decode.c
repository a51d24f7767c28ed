/* There is no vector code for aarch64, so the portable loop decodes every group. */
#include "common/format/codec/decoder.h"

size_t ct_decode_with_vectors(struct ct_decoder *decoder, const struct ct_events *events, size_t first)
{
    (void)decoder;
    (void)events;
    return first;
}

void ct_spread_with_vectors(struct ct_spreading *spreading, size_t count)
{
    (void)spreading, (void)count;
}
