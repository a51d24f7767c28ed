/* Whatever is packed is unpacked the same. ROUND_TRIP_SEEDS=1000 tries more seeds. */
#include "common/format/codec/pack.h"
#include "common/format/codec/unpack.h"
#include "common/format/trace/events.h"

#include <criterion/criterion.h>
#include <glib.h>

struct random_chunk {
    GRand *random;
    double rarity; /* of everything that needs an escape */
    double sharing;
    uint64_t ticks;
    uint64_t latest_ticks;
    uint32_t count;
    uint64_t events[CT_MAX_CHUNK_EVENTS];
    uint64_t expected_ticks[CT_MAX_CHUNK_EVENTS];
};

/* Of any magnitude up to this many bits, each as likely as the others, and often at its very edge. */
static uint64_t any_size(struct random_chunk *chunk, int bits)
{
    uint64_t edge = (uint64_t)1 << g_rand_int_range(chunk->random, 0, bits + 1);
    uint64_t noise = (uint64_t)g_rand_int(chunk->random) << 32 | g_rand_int(chunk->random);
    return g_rand_boolean(chunk->random) ? edge - 1 : noise & (edge - 1);
}

static bool rarely(struct random_chunk *chunk)
{
    return g_rand_double(chunk->random) < chunk->rarity;
}

static void put(struct random_chunk *chunk, uint32_t code)
{
    bool is_operand = code >= CT_CODE_OPERAND;
    if (!is_operand)
        chunk->latest_ticks = MAX(chunk->latest_ticks, chunk->ticks);
    chunk->expected_ticks[chunk->count] = chunk->latest_ticks;
    chunk->events[chunk->count++] = ct_event_make(code, is_operand ? g_rand_int(chunk->random) : chunk->ticks);
}

static void put_time(struct random_chunk *chunk)
{
    put(chunk, CT_CODE_OPERAND | (uint32_t)(chunk->ticks >> CT_OPERAND_BITS));
    put(chunk, CT_CODE_OPERAND | (uint32_t)chunk->ticks);
    put(chunk, CT_OP_TIME);
}

static uint32_t any_code(struct random_chunk *chunk)
{
    uint32_t code = any_size(chunk, rarely(chunk) ? CT_OPERAND_BITS - 1 : 9);
    return code == CT_OP_TIME ? CT_OP_NOTHING : code;
}

/* As a hook does, which never follows an operand. */
static void put_with_same_time(struct random_chunk *chunk)
{
    bool follows_operand = ct_event_code(chunk->events[chunk->count - 1]) >= CT_CODE_OPERAND;
    put(chunk, any_code(chunk));
    chunk->events[chunk->count - 1] |= ct_event_make(follows_operand ? 0 : CT_EVENT_SAME_TIME, 0);
}

static void fill(struct random_chunk *chunk, uint32_t count)
{
    chunk->count = 0;
    chunk->latest_ticks = 0;
    put_time(chunk);
    while (chunk->count < count) {
        uint64_t step = rarely(chunk) ? any_size(chunk, 40) : any_size(chunk, 4);
        if (step > INT32_MAX && chunk->count + 3 <= count) {
            chunk->ticks += step;
            put_time(chunk);
        } else if (rarely(chunk)) {
            put(chunk, CT_CODE_OPERAND | any_size(chunk, CT_OPERAND_BITS));
        } else if (g_rand_double(chunk->random) < chunk->sharing) {
            put_with_same_time(chunk);
        } else {
            chunk->ticks += rarely(chunk) ? -any_size(chunk, 5) : step & INT32_MAX;
            put(chunk, any_code(chunk));
        }
    }
}

static void check_chunk(const struct random_chunk *chunk, struct ct_packer *packer, struct ct_unpacker *unpacker,
                        unsigned seed)
{
    struct ct_timebase timebase = {.origin_ns = 77, .tick_ns = g_rand_int(chunk->random) * (uint64_t)5};
    g_autofree uint32_t *codes = g_new(uint32_t, chunk->count);
    g_autofree uint64_t *times_ns = g_new(uint64_t, chunk->count);
    struct ct_packed packed = ct_pack_events(packer, (struct ct_record){.event_count = chunk->count}, chunk->events);
    const struct ct_record *record = packed.bytes;
    cr_assert(ct_unpack_events(unpacker, record + 1, record->body_bytes, &timebase,
                               &(struct ct_events){chunk->count, codes, times_ns}),
              "seed %u", seed);
    for (uint32_t i = 0; i < chunk->count; i++) {
        uint64_t expected_ns = 77 + (unsigned __int128)chunk->expected_ticks[i] * timebase.tick_ns / CT_TIMEBASE_ONE_NS;
        if (codes[i] != ct_event_code(chunk->events[i]) || times_ns[i] != expected_ns)
            cr_assert_fail("seed %u: event %u of %u differs", seed, i, chunk->count);
    }
}

Test(round_trip, chunks_of_every_length_with_gaps_of_every_size)
{
    static struct random_chunk chunk;
    struct ct_packer *packer = ct_packer_open();
    struct ct_unpacker *unpacker = ct_unpacker_open();
    unsigned seeds = strtoul(g_getenv("ROUND_TRIP_SEEDS") ?: "24", NULL, 10);
    for (unsigned seed = 0; seed < seeds; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        chunk.random = random;
        chunk.rarity = (double[]){0, 0.002, 0.05, 0.7}[seed % 4];
        chunk.sharing = (double[]){0, 0.4, 0.97}[seed / 8 % 3];
        chunk.ticks = ((uint64_t)1 << 32) - 1000 + any_size(&chunk, 50);
        /* The short ones end at every place in a group of events. */
        for (uint32_t count = 3; count <= 100; count++) {
            fill(&chunk, count < 100 ? count : CT_MAX_CHUNK_EVENTS - seed / 4 % 3);
            check_chunk(&chunk, packer, unpacker, seed);
        }
    }
    ct_unpacker_close(unpacker);
    ct_packer_close(packer);
}
