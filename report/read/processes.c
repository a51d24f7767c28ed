#include "report/read/processes.h"

#include "common/base/map.h"
#include "report/compare.h"

static guint hash_pid(const void *key)
{
    const struct ct_traced_image *image = key;
    return ct_hash_word(image->extra.pid_namespace << 32 | image->info.pid) + g_str_hash(image->info.host);
}

static gboolean has_same_pid(const void *left, const void *right)
{
    const struct ct_traced_image *a = left;
    const struct ct_traced_image *b = right;
    return a->info.pid == b->info.pid && a->extra.pid_namespace == b->extra.pid_namespace &&
           strcmp(a->info.host, b->info.host) == 0;
}

static int compare_starts(const void *left, const void *right)
{
    return CT_COMPARE((*(struct ct_traced_image *const *)left)->info.start.ns,
                      (*(struct ct_traced_image *const *)right)->info.start.ns);
}

static int compare_processes(const void *left, const void *right)
{
    return CT_COMPARE((*(struct ct_traced_image *const *)left)->process ?: UINT32_MAX,
                      (*(struct ct_traced_image *const *)right)->process ?: UINT32_MAX);
}

/* holders is the set of the latest image to have each pid. Returns NULL if the parent was not recorded. */
static const struct ct_traced_image *parent_of(const struct ct_trace *trace, GHashTable *holders,
                                               const struct ct_traced_image *image)
{
    struct ct_traced_image key = *image;
    key.info.pid = image->info.parent_pid;
    return g_hash_table_lookup(trace->images_by_id, &image->info.parent_image) ?: g_hash_table_lookup(holders, &key);
}

/* An image with no streams passes its process's number on to the next exec, and does not keep it. */
static void number_processes(struct ct_trace *trace)
{
    g_autoptr(GHashTable) holders = g_hash_table_new(hash_pid, has_same_pid);
    g_autofree bool *is_parent = g_new0(bool, trace->images->len + 1); /* by process */
    for (guint i = 0; i < trace->images->len; i++) {
        struct ct_traced_image *image = trace->images->pdata[i];
        const struct ct_traced_image *earlier = g_hash_table_lookup(holders, image);
        if (earlier && earlier->info.flags & CT_IMAGE_EXECUTED && !image->info.parent_image)
            image->process = earlier->process;
        if (!image->process && image->streams->len) {
            const struct ct_traced_image *parent = parent_of(trace, holders, image);
            is_parent[parent ? parent->process : 0] = true;
            image->process = ++trace->process_count;
        }
        g_hash_table_add(holders, image);
    }
    for (guint i = 0; i < trace->images->len; i++) {
        struct ct_traced_image *image = trace->images->pdata[i];
        image->is_parent = is_parent[image->process];
        image->process = image->streams->len ? image->process : 0;
    }
}

static bool has_shared_pids(const struct ct_trace *trace)
{
    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < trace->images->len; i++) {
        struct ct_traced_image *image = trace->images->pdata[i];
        if (!image->process)
            continue;
        const struct ct_traced_image *other = g_hash_table_lookup(by_pid, GUINT_TO_POINTER(image->info.pid));
        if (other && !ct_images_share_ids(image, other))
            return true;
        g_hash_table_insert(by_pid, GUINT_TO_POINTER(image->info.pid), image);
    }
    return false;
}

void ct_processes_settle(struct ct_trace *trace)
{
    g_ptr_array_sort(trace->images, compare_starts);
    number_processes(trace);
    g_ptr_array_sort(trace->images, compare_processes); /* the sort is stable */
    trace->has_shared_pids = has_shared_pids(trace);
}
