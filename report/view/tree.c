/* One row for each call path, parents first. For people, a deep recursion becomes one row, with what it calls. */
#include "report/compare.h"
#include "report/view/table.h"
#include "report/words.h"

enum {
    /* A recursion starts at a function that already occurs this often among the nearest ancestors. */
    REPEATS_SHOWN = 2,
    ANCESTORS_SEARCHED = 32,
    /* A recursion is summed up in one row if it goes on for this many more levels. */
    MIN_LEVELS_SUMMED = 6,
};

typedef struct path_item {
    struct ct_function_row *row;
    uint64_t id;
    uint64_t parent;
    uint64_t depth;
    struct ct_figure calls;
    struct ct_figure total;
    struct ct_figure self;
    struct ct_figure cpu_total;
    struct ct_figure cpu_self;
    uint64_t sampled_ns;
    uint64_t total_weight_ns; /* the two of those that --weight chooses */
    uint64_t self_weight_ns;
    const char *remark;
    /* The nodes that it stands for, as a range of walk.members. They are several only in and beneath a recursion. */
    uint32_t first_member;
    uint32_t end_member;
} column_item;

static const struct ct_column columns[] = {
    CT_NUMBER("id", NULL, ID, id),
    CT_NUMBER("parent", NULL, ID, parent),
    CT_NUMBER("depth", NULL, ID, depth),
    CT_FUNCTION_COLUMNS(row, CT_INDENTED, 0),
    CT_FIGURE("calls", NULL, COUNT, calls),
    CT_FIGURE("total_ns", "total", DURATION, total),
    CT_FIGURE("self_ns", "self", DURATION, self),
    CT_FIGURE("cpu_total_ns", "total cpu", DURATION, cpu_total),
    CT_FIGURE("cpu_self_ns", "self cpu", DURATION, cpu_self),
    CT_NUMBER("sampled_ns", "sampled", DURATION, sampled_ns),
    CT_SHARE("total_percent", "total%", total_weight_ns),
    CT_SHARE("self_percent", "self%", self_weight_ns),
    CT_TEXT("remark", NULL, remark, CT_REMARK | CT_ON_REQUEST),
    {0},
};

struct tree_walk {
    struct ct_table *table;
    const struct ct_path *nodes;
    GArray *members;  /* uint32_t nodes */
    GArray *pending;  /* items to list, the next one last */
    GArray *ancestry; /* uint32_t rows, from the root to the item being listed */
};

/* The rows that a recursion goes round; none if count is 0. */
struct cycle {
    const uint32_t *rows;
    size_t count;
};

static const struct ct_path *member(const struct tree_walk *walk, uint32_t index)
{
    return &walk->nodes[g_array_index(walk->members, uint32_t, index)];
}

static bool is_in_cycle(struct cycle cycle, uint32_t row)
{
    for (size_t i = 0; i < cycle.count; i++)
        if (cycle.rows[i] == row)
            return true;
    return false;
}

static struct cycle find_cycle(const GArray *ancestry)
{
    const uint32_t *last = &g_array_index(ancestry, uint32_t, ancestry->len - 1);
    size_t period = 0;
    for (size_t back = 1, repeats = 0; back < ancestry->len && back <= ANCESTORS_SEARCHED; back++) {
        if (*(last - back) != *last)
            continue;
        period = period ?: back;
        if (++repeats == REPEATS_SHOWN)
            return (struct cycle){last + 1 - period, period};
    }
    return (struct cycle){0};
}

/* Appends the children of a range of members: those that are in the cycle, or those that are not. */
static void add_children(struct tree_walk *walk, uint32_t first, uint32_t end, struct cycle cycle, bool in_cycle)
{
    for (uint32_t i = first; i < end; i++)
        for (uint32_t child = member(walk, i)->first_child; child; child = walk->nodes[child].next_sibling)
            if (is_in_cycle(cycle, walk->nodes[child].row) == in_cycle)
                g_array_append_val(walk->members, child);
}

static const char *describe_recursion(const struct tree_walk *walk, struct cycle cycle, uint64_t levels)
{
    g_autoptr(GString) others = g_string_new(NULL);
    size_t functions = 0;
    for (size_t i = 0; i < cycle.count; i++)
        functions += !is_in_cycle((struct cycle){cycle.rows, i}, cycle.rows[i]);
    if (functions > 1)
        g_string_printf(others, ", with %s", ct_row_name(ct_query_row(walk->table->analysis->query, *cycle.rows)));
    if (functions > 2)
        g_string_append_printf(others, " and %zu more", functions - 2);
    return ct_table_printf(walk->table, "%s levels%s", ct_words_count(levels).chars, others->str);
}

/* Makes the item stand for the whole recursion that it starts, if it starts one. Its total already covers that. */
static struct cycle sum_up_recursion(struct tree_walk *walk, struct path_item *item)
{
    struct cycle cycle = find_cycle(walk->ancestry);
    if (!cycle.count)
        return cycle;
    uint32_t first = walk->members->len;
    for (uint32_t i = item->first_member; i < item->end_member; i++) {
        uint32_t node = g_array_index(walk->members, uint32_t, i);
        g_array_append_val(walk->members, node);
    }
    uint64_t levels = 0;
    for (uint32_t level = first, end; level < (end = walk->members->len); level = end, levels++)
        add_children(walk, level, end, cycle, true);
    if (levels < MIN_LEVELS_SUMMED) {
        g_array_set_size(walk->members, first);
        return (struct cycle){0};
    }
    item->first_member = first;
    item->end_member = walk->members->len;
    item->calls.number = item->self.number = item->cpu_self.number = item->sampled_ns = 0;
    for (uint32_t i = first; i < item->end_member; i++) {
        item->calls.number += member(walk, i)->calls;
        item->self.number += member(walk, i)->self_ns;
        item->cpu_self.number += member(walk, i)->cpu_self_ns;
        item->sampled_ns += member(walk, i)->sampled_ns;
    }
    item->remark = describe_recursion(walk, cycle, levels);
    return cycle;
}

static void weigh(const struct ct_table *table, struct path_item *item)
{
    bool by_cpu = ct_analysis_by_cpu(table->analysis);
    item->total_weight_ns = by_cpu ? item->cpu_total.number : item->total.number;
    item->self_weight_ns = by_cpu ? item->cpu_self.number : item->self.number;
}

static void mark(const struct ct_table *table, struct path_item *item)
{
    item->calls = ct_table_path_calls(table, item->row->id, item->calls.number);
    item->total = ct_table_path_total(table, item->row->id, item->total.number);
    item->cpu_total = ct_table_path_total(table, item->row->id, item->cpu_total.number);
    item->self = ct_time_figure(item->self.number, item->sampled_ns);
    item->cpu_self = ct_time_figure(item->cpu_self.number, item->sampled_ns);
}

static int compare_nodes(const void *left, const void *right, void *nodes)
{
    uint32_t a = ((const struct ct_path *)nodes)[*(const uint32_t *)left].row;
    uint32_t b = ((const struct ct_path *)nodes)[*(const uint32_t *)right].row;
    return CT_COMPARE(a, b);
}

static int compare_backwards(const void *left, const void *right, void *table)
{
    return ct_table_compare(right, left, table);
}

/* Makes one pending item of the children of each row. */
static void push_children(struct tree_walk *walk, const struct path_item *parent, struct cycle cycle)
{
    uint32_t first = walk->members->len;
    add_children(walk, parent->first_member, parent->end_member, cycle, false);
    uint32_t end = walk->members->len;
    if (first == end)
        return;
    qsort_r(&g_array_index(walk->members, uint32_t, first), end - first, sizeof(uint32_t), compare_nodes,
            (void *)walk->nodes);
    guint first_pending = walk->pending->len;
    for (uint32_t i = first; i < end;) {
        struct path_item item = {.parent = parent->id, .depth = walk->ancestry->len, .first_member = i};
        item.row = ct_query_row(walk->table->analysis->query, member(walk, i)->row);
        for (; i < end && member(walk, i)->row == item.row->id; i++) {
            item.calls.number += member(walk, i)->calls;
            item.total.number += member(walk, i)->total_ns;
            item.self.number += member(walk, i)->self_ns;
            item.cpu_total.number += member(walk, i)->cpu_total_ns;
            item.cpu_self.number += member(walk, i)->cpu_self_ns;
            item.sampled_ns += member(walk, i)->sampled_ns;
        }
        item.end_member = i;
        weigh(walk->table, &item);
        g_array_append_val(walk->pending, item);
    }
    qsort_r(&g_array_index(walk->pending, struct path_item, first_pending), walk->pending->len - first_pending,
            sizeof(struct path_item), compare_backwards, walk->table);
}

static void list_paths(struct ct_table *table, const struct ct_paths *paths)
{
    g_autoptr(GArray) members = g_array_new(false, true, sizeof(uint32_t));
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct path_item));
    g_autoptr(GArray) ancestry = g_array_new(false, false, sizeof(uint32_t));
    struct tree_walk walk = {table, paths->nodes, g_array_set_size(members, 1), pending, ancestry};
    push_children(&walk, &(struct path_item){.id = CT_UNKNOWN, .end_member = 1}, (struct cycle){0});
    while (pending->len) {
        struct path_item item = g_array_index(pending, struct path_item, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        g_array_append_val(g_array_set_size(ancestry, item.depth), item.row->id);
        item.id = table->items->len;
        struct cycle cycle = table->brief ? sum_up_recursion(&walk, &item) : (struct cycle){0};
        weigh(table, &item);
        mark(table, &item);
        g_array_append_val(table->items, item);
        push_children(&walk, &item, cycle);
    }
}

/* No path has more time than its parent, and parents come first, so what is kept is still a tree. */
static void keep_longest(struct ct_table *table)
{
    struct path_item *items = (struct path_item *)table->items->data;
    guint count = table->items->len;
    g_autofree uint64_t *totals_ns = g_new(uint64_t, count);
    for (guint i = 0; i < count; i++)
        totals_ns[i] = items[i].total_weight_ns;
    qsort(totals_ns, count, sizeof *totals_ns, ct_compare_falling);
    uint64_t least_ns = totals_ns[table->top - 1];
    uint64_t ties = 0;
    for (uint64_t i = 0; i < table->top; i++)
        ties += totals_ns[i] == least_ns;

    guint kept = 0;
    for (guint i = 0; i < count; i++) {
        if (items[i].total_weight_ns < least_ns || (items[i].total_weight_ns == least_ns && !ties))
            continue;
        ties -= items[i].total_weight_ns == least_ns;
        items[kept++] = items[i];
    }
    table->left_out = count - kept;
    g_array_set_size(table->items, kept);
}

static bool fill(struct ct_table *table, GError **error)
{
    g_auto(CtPaths) paths = ct_paths_make(table->analysis->query);
    if (!ct_analysis_run_levels(table->analysis, &paths, false, error))
        return false;
    list_paths(table, &paths);
    if (table->items->len > table->top)
        keep_longest(table);
    return true;
}

const struct ct_view ct_tree_view = {
    .name = "tree",
    .purpose = "calls and time of each call path",
    .columns = columns,
    .brief_columns = "total,total_percent,cpu_total,self,calls,name,remark",
    .brief_top = 200,
    .order = "total,calls,name",
    .cpu_brief_columns = "cpu_total,total_percent,total,cpu_self,calls,name,remark",
    .cpu_order = "cpu_total,calls,name",
    .item_bytes = sizeof(struct path_item),
    .depth_offset = offsetof(struct path_item, depth),
    .takes_by = true,
    .takes_depth = true,
    .sums_threads = true,
    .fill = fill,
};
