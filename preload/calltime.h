/* calltime.h: steer the calltime profiler from the program that it records.
 *
 * This header is all that a program needs, in C or C++. There is nothing to link, and without the profiler every
 * function here does nothing and returns -1. They act on the calling process, and any thread may call them.
 *
 * A glob matches a function's qualified name, without return type or parameters; "module:GLOB" matches the file name of
 * its library. NULL means every function. Globs and rules also hold for functions that are first entered later. */
#ifndef CALLTIME_H
#define CALLTIME_H

#include <dlfcn.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Not for direct use. These values never change. */
enum calltime_request {
    CALLTIME_REQUEST_PAUSE = 1,
    CALLTIME_REQUEST_RESUME = 2,
    CALLTIME_REQUEST_RESTART = 3,
    CALLTIME_REQUEST_FILTER = 4,
    CALLTIME_REQUEST_MARK = 5,
    CALLTIME_REQUEST_EVENT = 6,
    CALLTIME_REQUEST_SNAPSHOT = 7
};

#define CALLTIME_FUNCTION static __inline__ __attribute__((no_instrument_function, unused))

CALLTIME_FUNCTION int calltime_send(enum calltime_request request, const void *data, size_t size, unsigned type)
{
    /* A weak reference would not do: the linker settles it to null in a program that is not position-independent. */
    static void *found;
    static int has_looked;
    int (*serve)(int, const void *, size_t, unsigned);
    void *address;
    if (!__atomic_load_n(&has_looked, __ATOMIC_ACQUIRE)) {
        address = dlsym(NULL, "calltime_serve");
        if (!address)
            (void)dlerror();
        __atomic_store_n(&found, address, __ATOMIC_RELAXED);
        __atomic_store_n(&has_looked, 1, __ATOMIC_RELEASE);
    }
    address = __atomic_load_n(&found, __ATOMIC_RELAXED);
    __builtin_memcpy(&serve, &address, sizeof serve);
    return address ? serve(request, data, size, type) : -1;
}

/* The next four return how many of the functions entered so far matched. */

/* New calls are neither timed nor counted. Open ones finish normally. */
CALLTIME_FUNCTION int calltime_pause(const char *glob)
{
    return calltime_send(CALLTIME_REQUEST_PAUSE, glob, 0, 0);
}

CALLTIME_FUNCTION int calltime_resume(const char *glob)
{
    return calltime_send(CALLTIME_REQUEST_RESUME, glob, 0, 0);
}

/* Resumes, with counts and times back at zero. */
CALLTIME_FUNCTION int calltime_restart(const char *glob)
{
    return calltime_send(CALLTIME_REQUEST_RESTART, glob, 0, 0);
}

/* Replaces the rules, such as "off=std::*;count=push_*". A rule that does not parse is named on stderr and left out. */
CALLTIME_FUNCTION int calltime_filter(const char *rules)
{
    return calltime_send(CALLTIME_REQUEST_FILTER, rules, 0, 0);
}

/* The rest return 0, or -1 if they could not do it. */

/* Both appear among the thread's calls. One that is too large for a buffer is refused, and counted. */
CALLTIME_FUNCTION int calltime_mark(const char *text)
{
    return calltime_send(CALLTIME_REQUEST_MARK, text, 0, 0);
}

CALLTIME_FUNCTION int calltime_event(unsigned type, const void *bytes, size_t size)
{
    return calltime_send(CALLTIME_REQUEST_EVENT, bytes, size, type);
}

/* Writes the recording so far to a trace of its own, while other threads run on. */
CALLTIME_FUNCTION int calltime_snapshot(const char *path)
{
    return calltime_send(CALLTIME_REQUEST_SNAPSHOT, path, 0, 0);
}

#undef CALLTIME_FUNCTION

#ifdef __cplusplus
}
#endif

#endif
