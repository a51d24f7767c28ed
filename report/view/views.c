#include "report/view/table.h"

extern const struct ct_view ct_functions_view, ct_tree_view, ct_threads_view, ct_calls_view, ct_exits_view,
    ct_health_view, ct_callers_view, ct_slowest_view, ct_source_view;

const struct ct_view *const ct_views[] = {
    &ct_functions_view, &ct_tree_view,  &ct_callers_view, &ct_source_view, &ct_threads_view,
    &ct_slowest_view,   &ct_calls_view, &ct_exits_view,   &ct_health_view, NULL,
};
