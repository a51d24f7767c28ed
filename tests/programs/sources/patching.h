/* Lets a program see which of its own instructions have been changed. */
#pragma once

#include "prelude.h"

/* The alignment keeps a short function's hook calls within a cache line, where threads allow them to be patched. */
#define WATCHED __attribute__((noinline, section("watched"), aligned(64)))

extern const volatile unsigned char __start_watched[] __attribute__((visibility("hidden")));
extern const volatile unsigned char __stop_watched[] __attribute__((visibility("hidden")));
static unsigned char as_compiled[1 << 14];

UNTRACED __attribute__((constructor)) static void remember_code(void)
{
    for (long at = 0; at < __stop_watched - __start_watched; at++)
        as_compiled[at] = __start_watched[at];
}

/* How many instructions of the WATCHED functions are not as they were compiled. */
UNTRACED static inline int patches(void)
{
#ifdef __x86_64__
    const long longest_call = 6;
#else
    const long longest_call = 4;
#endif
    int count = 0;
    for (long at = 0; at < __stop_watched - __start_watched; at++) {
        if (as_compiled[at] != __start_watched[at]) {
            count++;
            at += longest_call - 1;
        }
    }
    return count;
}

/* Repeats a statement until there are so many patches, and then for long enough that they are used. */
#define UNTIL_PATCHES(count)                                                                                           \
    for (int rounds_left = 2; rounds_left; rounds_left -= patches() >= (count))                                        \
    REPEAT(3000)

/* How many mappings are both writable and executable. */
UNTRACED static inline int writable_code(void)
{
    int count = 0;
    char line[1024];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        count += strstr(line, " rwx") != NULL;
    fclose(maps);
    return count;
}
