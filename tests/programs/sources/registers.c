/* Has callers in assembly load every register with new values and make a call. They save all registers before it,
 * inside it and after it. For x86-64. */
#include "prelude.h"

enum {
    ARITHMETIC_FLAGS = 0x8D5,
    CALLS_OF_EACH = 10000 /* enough to fill buffers */
};

struct state {
    _Alignas(16) uint64_t general[15];
    uint64_t flags;
    char legacy[512]; /* as fxsave writes it */
    char vectors[32][64];
};

struct state wanted, before, inside, after;

void aligned(void);
void misaligned(void);

static void check(void (*caller)(void))
{
    static uint64_t noise = 1;
    for (size_t at = 0; at < sizeof wanted; at += sizeof noise) {
        noise = noise * 6364136223846793005U + 1442695040888963407U;
        memcpy((char *)&wanted + at, &noise, sizeof noise);
    }
    wanted.flags = wanted.flags >> 32 & ARITHMETIC_FLAGS;
    caller();
    for (size_t at = 0; at < sizeof wanted; at++) {
        char expected = ((const char *)&before)[at];
        if (((const char *)&inside)[at] != expected || ((const char *)&after)[at] != expected) {
            printf("byte %zu has changed\n", at);
            exit(1);
        }
    }
}

int main(void)
{
    REPEAT(CALLS_OF_EACH) check(aligned), check(misaligned);
}
