/* The file that -o names. Whatever was there is replaced only once the new report is whole. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct ct_report_file {
    FILE *file; /* write the report here */

    /* Private. */
    const char *path;
    enum {
        CT_FILE_BORROWED, /* standard output */
        CT_FILE_STREAMED, /* a pipe or a device, which has nothing to lose */
        CT_FILE_CREATED,
        CT_FILE_STAGED, /* the report goes to a file with no name first, so that a kill leaves nothing behind */
    } kind;
};

/* path is borrowed, and NULL stands for standard_output. Both return false, with errno set, if they fail. */
bool ct_report_file_open(struct ct_report_file *output, const char *path, FILE *standard_output);

/* Unless is_whole, or if a write has failed, the path is left as it was found. */
bool ct_report_file_close(struct ct_report_file *output, bool is_whole);
