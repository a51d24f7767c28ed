#include "report/source/search.h"

#include "report/source/evidence.h"

static enum ct_verdict judge(const struct ct_found_source *found, const struct ct_source_text *text, bool is_vouched)
{
    const struct ct_source_file *file = found->file;
    if (file->has_md5)
        return ct_text_has_checksum(text, file) ? CT_SOURCE_FOUND : CT_SOURCE_WRONG_CHECKSUM;
    for (guint i = 0; i < found->scopes->len; i++)
        if (!ct_text_fits_scope(text, file, found->scopes->pdata[i]))
            return CT_SOURCE_MISFIT;
    if (text->written_ns <= file->built_ns)
        return CT_SOURCE_FOUND;
    return is_vouched ? CT_SOURCE_VOUCHED : CT_SOURCE_NEWER;
}

static void try_path(struct ct_found_source *found, const char *path, bool is_vouched)
{
    if (found->text)
        return;
    const char *reason = NULL;
    struct ct_source_text *text = ct_source_text_read(path, &reason);
    enum ct_verdict verdict = text ? judge(found, text, is_vouched) : reason ? CT_SOURCE_UNREADABLE : CT_SOURCE_MISSING;
    if (verdict > found->verdict) {
        g_free(found->path);
        found->verdict = verdict;
        found->path = g_strdup(path);
        found->reason = reason;
    }
    if (verdict >= CT_SOURCE_VOUCHED)
        found->text = text;
    else
        ct_source_text_free(text);
}

/* The folder may stand for any of the path's own, so the longest tail is tried first. */
static void try_tails(struct ct_found_source *found, const char *folder)
{
    for (const char *tail = found->file->path; tail; tail = strchr(tail + 1, '/')) {
        g_autofree char *path = g_build_filename(folder, tail, NULL);
        try_path(found, path, true);
        if (!*tail)
            break;
    }
}

/* A path is relative to a folder that the debug info does not name. Builds are mostly in that folder or beneath it. */
static void try_around_binary(struct ct_found_source *found)
{
    g_autofree char *folder = g_strdup(found->file->module->path);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        g_autofree char *path = g_strconcat(folder, "/", found->file->path, NULL);
        try_path(found, path, false);
    }
}

void ct_source_search(struct ct_found_source *found, const GPtrArray *folders)
{
    for (guint i = 0; folders && i < folders->len; i++)
        try_tails(found, folders->pdata[i]);
    if (!g_path_is_absolute(found->file->path))
        try_around_binary(found);
    try_path(found, found->file->path, false);
}
