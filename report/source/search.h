/* Finds the text that a source file had when it was compiled. */
#pragma once

#include "report/source/outline.h"
#include "report/source/text.h"

/* Those that come later say more about why there is no text. */
enum ct_verdict {
    CT_SOURCE_MISSING,
    CT_SOURCE_UNREADABLE,
    CT_SOURCE_NEWER, /* it was written after the binary, and nothing else is wrong with it */
    CT_SOURCE_MISFIT,
    CT_SOURCE_WRONG_CHECKSUM,
    CT_SOURCE_VOUCHED, /* newer too, but in a folder that the user named */
    CT_SOURCE_FOUND,
};

struct ct_found_source {
    const struct ct_source_file *file;
    GPtrArray *scopes; /* those with code in the file, which the text must fit */

    /* Set by the search. */
    enum ct_verdict verdict;
    struct ct_source_text *text; /* NULL unless it is vouched for or found */
    char *path;                  /* of the file that the verdict is about; NULL if it is missing */
    const char *reason;          /* why it is unreadable */
};

/* folders holds the paths that --source-dir gave, and may be NULL. */
void ct_source_search(struct ct_found_source *found, const GPtrArray *folders);
