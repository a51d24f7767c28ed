#include "report/formats.h"

extern const struct ct_format ct_table_format, ct_csv_format, ct_json_format, ct_folded_format, ct_pprof_format,
    ct_callgrind_format, ct_perfetto_format, ct_html_format;

const struct ct_format *const ct_formats[] = {
    &ct_table_format,     &ct_csv_format,      &ct_json_format, &ct_folded_format,  &ct_pprof_format,
    &ct_callgrind_format, &ct_perfetto_format, &ct_html_format, &ct_reduced_format, NULL,
};
