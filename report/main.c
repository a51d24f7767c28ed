#include "report/report.h"

#include <sys/resource.h>

/* Every input stays open until its events have been replayed, and a job may leave a file for each of its ranks. */
static void allow_many_inputs(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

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
        allow_many_inputs();
        return ct_report(&options, stdout, stderr);
    }
}
