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
    "Nothing is recorded if the program has neither pads nor -finstrument-functions (use calltime run --patch '*', "   \
    "or build it with calltime flags), if it is linked statically "                                                    \
    "and not dynamically, if LD_PRELOAD=libcalltime.so did not reach it (sudo, env -i and setuid programs drop it), "  \
    "or if it could not write its output (see its stderr)"
