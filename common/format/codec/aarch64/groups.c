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

static inline uint32_t bits_where_equal(uint16x8_t values, uint16_t escape)
{
    return vaddvq_u16(vandq_u16(vceqq_u16(values, vdupq_n_u16(escape)), (uint16x8_t){1, 2, 4, 8, 16, 32, 64, 128}));
}

bool ct_planes_split_groups(struct ct_planes *planes, const uint64_t *events, size_t end)
{
    for (size_t group = 1; group < end; group++) {
        struct ct_wide_events wide = {0};
        for (size_t bit = 0; bit < CT_GROUP_EVENTS; bit += 8) {
            size_t first = group * CT_GROUP_EVENTS + bit;
            struct vectors eight = load_eight(events + first);
            uint16x8_t steps = vminq_u16(eight.steps, vdupq_n_u16(CT_STEP_ESCAPE));
            uint32x4_t pairs = vreinterpretq_u32_u16(steps);
            uint16x4_t bytes = vmovn_u32(vsraq_n_u32(pairs, pairs, 12));
            uint32_t packed = vget_lane_u32(vreinterpret_u32_u8(vmovn_u16(vcombine_u16(bytes, bytes))), 0);
            vst1q_u16(planes->codes + first, eight.codes);
            __builtin_memcpy(planes->steps + first / 2, &packed, sizeof packed);
            wide.codes |= bits_where_equal(eight.codes, CT_CODE_ESCAPE) << bit;
            wide.steps |= bits_where_equal(steps, CT_STEP_ESCAPE) << bit;
        }
        planes->wide[group] = wide;
    }
    return true;
}
