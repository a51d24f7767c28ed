/* Why a report could not be made. Messages are one line, with no full stop. */
#pragma once

#include <glib.h>

#define CT_ERROR g_quark_from_static_string("calltime")

/* The codes are the exit statuses. */
enum ct_error {
    CT_ERROR_INPUT = 1,
    CT_ERROR_USAGE = 2,
    CT_ERROR_SLOWER = 3, /* --fail-above */
};

#define CT_NO_TRACE_ADVICE                                                                                             \
    "to record a trace, build the program with -finstrument-functions and dynamic linking, and run it with "           \
    "LD_PRELOAD=libcalltime.so"
