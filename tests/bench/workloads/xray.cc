// Starts XRay's flight recorder with the options in BENCH_XRAY, and writes its buffers at exit: it does neither by
// itself. With BENCH_XRAY=count, prints the number of entries that XRay sees, as count.c does.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <xray/xray_interface.h>
#include <xray/xray_log_interface.h>

static unsigned long calls;

static void count(int32_t, XRayEntryType type)
{
    calls += type == ENTRY;
}

static void print_calls()
{
    fprintf(stderr, "calls=%lu\n", calls);
}

static void flush()
{
    if (__xray_log_finalize() != XRAY_LOG_FINALIZED || __xray_log_flushLog() != XRAY_LOG_FLUSHED)
        _Exit(1);
}

// Linked after XRay's runtime, so that this runs after its constructors.
__attribute__((constructor)) static void start()
{
    const char *options = getenv("BENCH_XRAY");
    if (!options)
        return;
    if (strcmp(options, "count") == 0) {
        __xray_set_handler(count);
        atexit(print_calls);
    } else if (__xray_log_select_mode("xray-fdr") == XRAY_REGISTRATION_OK &&
               __xray_log_init_mode("xray-fdr", options) == XRAY_LOG_INITIALIZED) {
        atexit(flush);
    } else {
        _Exit(1);
    }
    if (__xray_patch() != SUCCESS)
        _Exit(1);
}
