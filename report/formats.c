#include "report/formats.h"

#include "common/base/glob.h"
#include "common/base/text.h"

extern const struct ct_format ct_table_format, ct_csv_format, ct_json_format, ct_folded_format, ct_pprof_format,
    ct_callgrind_format, ct_perfetto_format;

const struct ct_format *const ct_formats[] = {
    &ct_table_format,     &ct_csv_format,      &ct_json_format, &ct_folded_format,  &ct_pprof_format,
    &ct_callgrind_format, &ct_perfetto_format, &ct_html_format, &ct_reduced_format, NULL,
};

const struct ct_format *ct_format_for_file(const char *path)
{
    static const struct {
        const char *globs;
        const struct ct_format *format;
    } names[] = {
        {"*.txt", &ct_table_format},
        {"*.csv", &ct_csv_format},
        {"*.json", &ct_json_format},
        {"*.folded", &ct_folded_format},
        {"*.html;*.htm", &ct_html_format},
        {"*.pb.gz;*.pprof", &ct_pprof_format},
        {"*.pftrace;*.perfetto;*.perfetto-trace", &ct_perfetto_format},
        {"*.callgrind;callgrind.out;callgrind.out.*", &ct_callgrind_format},
    };
    g_autofree char *name = g_ascii_strdown(ct_path_file_name(path), -1);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (ct_globs_match(ct_span_of(names[i].globs), name))
            return names[i].format;
    return NULL;
}
