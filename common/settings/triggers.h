/* The GLOB>TIME items of CALLTIME_TRIGGER. Context: signal. */
#pragma once

#include "common/base/span.h"

#include <stdint.h>

struct ct_trigger {
    struct ct_span glob; /* empty if the item is malformed */
    uint64_t limit_ns;
};

/* Takes the next item that is not blank from *rest. Returns false if there is none. */
bool ct_trigger_next(struct ct_span *rest, struct ct_trigger *trigger);
