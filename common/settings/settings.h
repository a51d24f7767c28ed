/* The CALLTIME_ variables. One table serves the runtime and the flags of `calltime run`. Context: signal. */
#pragma once

#include "common/base/span.h"

#include <stdint.h>

#define CT_SETTING_PREFIX "CALLTIME_"

/* Spans borrow the values that they were parsed from. */
struct ct_settings {
    struct ct_span output;
    struct ct_span spool;
    struct ct_span filter;
    struct ct_span libcalls; /* selectors, separated by ; */
    struct ct_span values;
    struct ct_span triggers;
    struct ct_span patch; /* empty for the modules that have pads */
    bool patches_nothing;
    bool monotonic_clock;
    bool start_paused;
    uint64_t min_duration_ns;
    /* The throttle has a budget, or a number of calls and a mean, or is off and has neither. */
    uint64_t throttle_basis_points;
    uint64_t throttle_calls;
    uint64_t throttle_mean_ns;
    enum {
        CT_SAMPLE_AUTO,
        CT_SAMPLE_OFF,
        CT_SAMPLE_ALWAYS
    } sample;
    uint64_t sample_period_ns;
    uint64_t ring_bytes;
    uint64_t max_size_bytes;
};

struct ct_setting {
    const char *name; /* after the prefix */
    const char *flag;
    const char *argument;
    const char *summary;
    const char *expected; /* completes "expected ..." */
    bool (*parse)(struct ct_span value, struct ct_settings *settings);
};

/* Ends with a NULL name. */
extern const struct ct_setting ct_setting_table[];

struct ct_settings ct_settings_default(void);
const struct ct_setting *ct_setting_find(struct ct_span name);

/* An empty value is the default. A bad one returns false and changes nothing. */
bool ct_setting_apply(const struct ct_setting *setting, struct ct_span value, struct ct_settings *settings);

/* How a recording is passed on to descendants: its id, a hash of the settings that have been warned about (both as 16
 * hexadecimal digits), 1 if a launcher drains the spool or else 0, and the folder in which it started. */
#define CT_RECORDING_VARIABLE CT_SETTING_PREFIX "RECORDING"
#define CT_BROKER_VARIABLE CT_RECORDING_VARIABLE "_BROKER"   /* the launcher's two secrets, as 32 digits */
#define CT_SECCOMP_VARIABLE CT_RECORDING_VARIABLE "_SECCOMP" /* see preload/host/sandbox.h */
enum {
    CT_RECORDING_HASH_AT = 17,
    CT_RECORDING_LAUNCHED_AT = 34,
    CT_RECORDING_FOLDER_AT = 36
};
