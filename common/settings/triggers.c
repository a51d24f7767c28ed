#include "common/settings/triggers.h"

#include "common/settings/units.h"

bool ct_trigger_next(struct ct_span *rest, struct ct_trigger *trigger)
{
    struct ct_span item = {0};
    while (rest->length && !item.length)
        item = ct_span_trim(ct_span_split(rest, ';'));
    /* A C++ name may have a > of its own. */
    size_t time_at = item.length;
    while (time_at && item.chars[time_at - 1] != '>')
        time_at--;
    *trigger = (struct ct_trigger){0};
    if (time_at && ct_parse_duration_ns(ct_span_skip(item, time_at), &trigger->limit_ns))
        trigger->glob = ct_span_trim((struct ct_span){item.chars, time_at - 1});
    return item.length;
}
