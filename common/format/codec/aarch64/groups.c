#include "common/format/codec/planes.h"

#include <arm_neon.h>

struct vectors {
    uint16x8_t codes;
    uint16x8_t steps;
};

/* Narrowed with saturation. */
static inline struct vectors load_eight(const uint64_t *events)
{
    const uint32_t *words = (const uint32_t *)events;
    uint32x4x2_t low = vld2q_u32(words);
    uint32x4x2_t high = vld2q_u32(words + 8);
    return (struct vectors){
        vqmovn_high_u32(vqmovn_u32(low.val[1]), high.val[1]),
        vqmovn_high_u32(vqmovn_u32(vsubq_u32(low.val[0], vld2q_u32(words - 2).val[0])),
                        vsubq_u32(high.val[0], vextq_u32(low.val[0], high.val[0], 3))),
    };
}

static inline uint32_t bits_where_at_least(uint16x8_t values, uint16_t least)
{
    return vaddvq_u16(vandq_u16(vcgeq_u16(values, vdupq_n_u16(least)), (uint16x8_t){1, 2, 4, 8, 16, 32, 64, 128}));
}

/* No hook here gives an event the time of the one before. In another processor's spool such an event passes for wide.
 */
uint8_t *ct_planes_narrow_groups(struct ct_planes *planes, const uint64_t *events, size_t end, uint8_t *steps)
{
    for (size_t group = 1; group < end; group++) {
        struct ct_wide_events wide = {0};
        for (size_t bit = 0; bit < CT_GROUP_EVENTS; bit += 8, steps += 8) {
            size_t first = group * CT_GROUP_EVENTS + bit;
            struct vectors eight = load_eight(events + first);
            vst1q_u16(planes->codes + first, eight.codes);
            vst1_u8(steps, vmovn_u16(vminq_u16(eight.steps, vdupq_n_u16(CT_STEP_ESCAPE))));
            wide.codes |= bits_where_at_least(eight.codes, CT_LEAST_WIDE_CODE) << bit;
            wide.steps |= bits_where_at_least(eight.steps, CT_STEP_ESCAPE) << bit;
        }
        planes->wide[group] = wide;
    }
    return steps;
}
