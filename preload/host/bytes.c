/* Private copies of the string functions that the runtime, zstd and the demangler call. The exported ones may be the
 * program's own, or a sanitizer's, which would report races in our buffers. */
#include "common/base/cpu/cpu.h"

#undef _FORTIFY_SOURCE

#include <stddef.h>

#define PRIVATE __attribute__((visibility("hidden"), used))

PRIVATE void *memcpy(void *restrict to, const void *restrict from, size_t size_bytes)
{
    ct_cpu_copy_upwards(to, from, size_bytes);
    return to;
}

PRIVATE void *memmove(void *to, const void *from, size_t size_bytes)
{
    if ((uintptr_t)to - (uintptr_t)from >= size_bytes)
        ct_cpu_copy_upwards(to, from, size_bytes);
    else
        while (size_bytes--)
            ((char *)to)[size_bytes] = ((const char *)from)[size_bytes];
    return to;
}

PRIVATE void *memset(void *to, int byte, size_t size_bytes)
{
    ct_cpu_fill(to, byte, size_bytes);
    return to;
}

PRIVATE int memcmp(const void *left, const void *right, size_t size_bytes)
{
    const unsigned char *a = left;
    const unsigned char *b = right;
    for (size_t i = 0; i < size_bytes; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

PRIVATE size_t strlen(const char *string)
{
    size_t length = 0;
    while (string[length])
        length++;
    return length;
}

PRIVATE int strncmp(const char *left, const char *right, size_t max_length)
{
    for (size_t i = 0; i < max_length; i++)
        if (left[i] != right[i] || !left[i])
            return (unsigned char)left[i] - (unsigned char)right[i];
    return 0;
}

PRIVATE int strcmp(const char *left, const char *right)
{
    return strncmp(left, right, SIZE_MAX);
}
