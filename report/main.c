#include "common/base/system.h"
#include "report/report.h"
#include "report/tui/tui.h"

int main(int argc, char **argv)
{
    __attribute__((cleanup(ct_options_clear))) struct ct_options options;
    GError *error = NULL;
    if (!ct_options_parse(&options, argc, argv, &error))
        return ct_report_error(stderr, error);
    switch (options.action) {
    case CT_ACTION_HELP:
        ct_options_print_help(stdout);
        return 0;
    case CT_ACTION_VERSION:
        puts("calltime-report " CT_VERSION);
        return 0;
    default:
        ct_sys_allow_many_files(); /* every input stays open, and a job may leave one for each of its ranks */
        if (options.browses)
            quick_exit(ct_tui_run(&options)); /* a thread may still be reading, and nobody should wait for it */
        return ct_report(&options, stdout, stderr);
    }
}
