#include "report/view/table.h"

#include "report/compare.h"
#include "report/error.h"

struct sort_key {
    const struct ct_column *column;
    bool falling;
};

/* A column answers to its name, with or without its unit, and to its group's name. */
static bool answers_to(const struct ct_column *column, const char *word)
{
    if (g_ascii_strncasecmp(column->name, word, strlen(word)) != 0)
        return false;
    const char *rest = column->name + strlen(word);
    return !*rest || *rest == '.' || strcmp(rest, "_ns") == 0;
}

/* An underscore may stand for a space, which would need quotes. */
static bool is_headed(const struct ct_column *column, const char *word)
{
    g_autofree char *spaced = g_strdelimit(g_strdup(word), "_", ' ');
    return column->heading &&
           (g_ascii_strcasecmp(column->heading, word) == 0 || g_ascii_strcasecmp(column->heading, spaced) == 0);
}

/* Returns the first column that a word means, or NULL. If the word is the name of one and the heading of another,
 * people get the one whose heading they saw, and programs the one whose name they saw. */
static const struct ct_column *find_column(const struct ct_table *table, const char *word)
{
    const struct ct_column *named = NULL;
    const struct ct_column *headed = NULL;
    for (const struct ct_column *column = table->view->columns; column->name; column++) {
        named = !named && answers_to(column, word) ? column : named;
        headed = !headed && is_headed(column, word) ? column : headed;
    }
    return table->brief ? headed ?: named : named ?: headed;
}

static bool refuse_column(const struct ct_view *view, const char *word, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const struct ct_column *column = view->columns; column->name; column++)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", column->name);
    g_set_error(error, CT_ERROR, CT_ERROR_USAGE, "the %s view has no column '%s'%s%s; it has %s", view->name, word,
                view->option ? " under " : "", view->option ?: "", names->str);
    return false;
}

static bool is_same_group(const struct ct_column *a, const struct ct_column *b)
{
    const char *dot = strchr(a->name, '.');
    return dot && strncmp(a->name, b->name, dot + 1 - a->name) == 0;
}

/* Members of a group stay together, and no column comes twice. */
static void add_column(GPtrArray *columns, const struct ct_column *column)
{
    guint place = columns->len;
    for (guint i = 0; i < columns->len; i++)
        if (is_same_group(column, columns->pdata[i]))
            place = i + 1;
    if (!g_ptr_array_find(columns, column, NULL))
        g_ptr_array_insert(columns, (int)place, (void *)column);
}

static bool choose_columns(struct ct_table *table, const char *list, GError **error)
{
    const struct ct_view *view = table->view;
    for (const struct ct_column *column = view->columns; !list && column->name; column++)
        if (!(column->traits & CT_ON_REQUEST))
            add_column(table->columns, column);
    g_auto(GStrv) words = g_strsplit(list ?: "", ",", -1);
    for (char **word = words; *word; word++) {
        const struct ct_column *first = find_column(table, g_strstrip(*word));
        if (!first)
            return refuse_column(view, *word, error);
        for (const struct ct_column *column = first; column->name; column++)
            if (column == first || (is_same_group(first, column) && answers_to(column, *word)))
                add_column(table->columns, column);
    }
    return table->columns->len || refuse_column(view, "", error);
}

static bool add_sort_keys(struct ct_table *table, const char *list, GError **error)
{
    g_auto(GStrv) words = g_strsplit(list ?: "", ",", -1);
    for (char **word = words; *word; word++) {
        char sign = *g_strstrip(*word);
        const char *name = *word + (sign == '+' || sign == '-');
        const struct ct_column *column = find_column(table, name);
        if (!column)
            return refuse_column(table->view, name, error);
        bool is_amount = column->type != CT_TYPE_TEXT && column->type != CT_TYPE_ID && column->type != CT_TYPE_INSTANT;
        struct sort_key key = {column, sign == '-' || (sign != '+' && is_amount)};
        g_array_append_val(table->sort_keys, key);
    }
    return true;
}

bool ct_table_init(struct ct_table *table, const struct ct_view *view, const struct ct_layout *layout, GError **error)
{
    uint64_t default_top = layout->brief ? view->brief_top : view->top;
    *table = (struct ct_table){
        .view = view,
        .columns = g_ptr_array_new(),
        .sort_keys = g_array_new(false, false, sizeof(struct sort_key)),
        .top = (layout->top == CT_UNKNOWN ? default_top : layout->top) ?: UINT64_MAX,
        .brief = layout->brief,
        .has_default_columns = !layout->columns,
        .items = g_array_new(false, false, view->item_bytes),
        .strings = g_string_chunk_new(1 << 12),
    };
    if (layout->sort && !view->order) {
        g_set_error(error, CT_ERROR, CT_ERROR_USAGE, "the %s view has a fixed order, and takes no --sort", view->name);
        return false;
    }
    const char *brief_columns =
        layout->by_cpu && view->cpu_brief_columns ? view->cpu_brief_columns : view->brief_columns;
    const char *order = layout->by_cpu && view->cpu_order ? view->cpu_order : view->order;
    return choose_columns(table, layout->columns ?: (layout->brief ? brief_columns : NULL), error) &&
           add_sort_keys(table, layout->sort, error) && add_sort_keys(table, order, error);
}

void ct_table_clear(struct ct_table *table)
{
    if (table->state)
        table->free_state(table->state);
    g_clear_pointer(&table->strings, g_string_chunk_free);
    g_clear_pointer(&table->items, g_array_unref);
    g_clear_pointer(&table->sort_keys, g_array_unref);
    g_clear_pointer(&table->columns, g_ptr_array_unref);
}

/* People get the process's number beside the first id. Programs get it last, so that no other column moves. */
static void tell_processes_apart(struct ct_table *table)
{
    for (guint i = 0; i < table->columns->len; i++) {
        if (!answers_to(table->columns->pdata[i], "pid") && !answers_to(table->columns->pdata[i], "tid"))
            continue;
        choose_columns(table, "process_number", NULL);
        if (table->brief)
            g_ptr_array_insert(table->columns, (int)i,
                               g_ptr_array_steal_index(table->columns, table->columns->len - 1));
        return;
    }
}

/* Whether people get the whole run at a glance, with threads weighed against each other. */
static bool is_overview(const struct ct_table *table)
{
    const struct ct_selection *selection = &table->analysis->query->selection;
    return table->brief && table->view->sums_threads && !table->analysis->base_count && !selection->by &&
           !selection->functions && !ct_selection_is_partial(selection);
}

bool ct_table_fill(struct ct_table *table, struct ct_analysis *analysis, GError **error)
{
    table->analysis = analysis;
    if ((is_overview(table) && !ct_analysis_even_out(analysis, error)) || !table->view->fill(table, error))
        return false;
    table->all_ns = ct_tally_self_ns(&analysis->totals.sum, ct_analysis_by_cpu(analysis)) - table->left_out_ns;
    if (table->has_default_columns && analysis->query->trace->has_shared_pids)
        tell_processes_apart(table);
    return true;
}

bool ct_table_each(struct ct_table *table, ct_item_taker *take, void *context, GError **error)
{
    if (table->view->stream)
        return table->view->stream(table, take, context, error);
    for (size_t i = 0; i < table->items->len && take(table->items->data + i * table->view->item_bytes, context); i++)
        continue;
    return true;
}

/* What is not known comes last, whichever way the key runs. */
static int compare_by(const struct sort_key *key, const void *left, const void *right)
{
    struct ct_cell a = ct_column_read(key->column, left);
    struct ct_cell b = ct_column_read(key->column, right);
    if (!a.known || !b.known)
        return b.known - a.known;
    int order = a.text ? strcmp(a.text, b.text) : CT_COMPARE(a.number, b.number);
    if (a.is_negative || b.is_negative)
        order = (b.is_negative - a.is_negative) ?: -order;
    return key->falling ? -order : order;
}

int ct_table_compare(const void *left, const void *right, void *table)
{
    const GArray *keys = ((struct ct_table *)table)->sort_keys;
    int order = 0;
    for (guint i = 0; !order && i < keys->len; i++)
        order = compare_by(&g_array_index(keys, struct sort_key, i), left, right);
    return order;
}

/* Keeps the top items and at most as many others, in a stable order. Most items cost only one comparison. */
static void drop_most_losers(struct ct_table *table)
{
    g_autoptr(GArray) all = table->items;
    size_t item_bytes = table->view->item_bytes;
    GArray *kept = table->items = g_array_new(false, false, item_bytes);
    bool has_winners = false;
    for (size_t i = 0; i < all->len; i++) {
        const char *item = all->data + i * item_bytes;
        if (has_winners && ct_table_compare(item, kept->data + (table->top - 1) * item_bytes, table) >= 0)
            continue;
        if (g_array_append_vals(kept, item, 1)->len == 2 * table->top) {
            g_array_sort_with_data(kept, ct_table_compare, table);
            g_array_set_size(kept, table->top);
            has_winners = true;
        }
    }
}

void ct_table_rank(struct ct_table *table)
{
    if (table->items->len > table->top) {
        table->left_out = table->items->len - table->top;
        drop_most_losers(table);
    }
    g_array_sort_with_data(table->items, ct_table_compare, table);
    g_array_set_size(table->items, MIN(table->items->len, table->top));
}

const char *ct_table_printf(struct ct_table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(table->strings, text);
}

struct ct_figure ct_table_path_calls(const struct ct_table *table, uint32_t row, uint64_t calls)
{
    const struct ct_totals *totals = &table->analysis->totals;
    const struct ct_tally *tally = &totals->tallies[row];
    if (tally->counted_calls || ct_tally_has_samples(tally))
        return (struct ct_figure){calls, '+'};
    return (struct ct_figure){calls, totals->sum.counted_calls || totals->sum.sampled_ns ? ' ' : 0};
}

struct ct_figure ct_table_path_total(const struct ct_table *table, uint32_t row, uint64_t ns)
{
    return ct_time_figure(ns, ct_tally_has_samples(&table->analysis->totals.tallies[row]));
}

void ct_table_default_to(struct ct_table *table, const char *columns)
{
    if (table->has_default_columns)
        g_ptr_array_set_size(table->columns, 0);
    ct_table_default_also(table, columns);
}

void ct_table_default_also(struct ct_table *table, const char *columns)
{
    if (table->has_default_columns)
        choose_columns(table, columns, NULL);
}

bool ct_table_uses(const struct ct_table *table, enum ct_column_trait trait)
{
    unsigned traits = 0;
    for (guint i = 0; i < table->columns->len; i++)
        traits |= ((const struct ct_column *)table->columns->pdata[i])->traits;
    for (guint i = 0; i < table->sort_keys->len; i++)
        traits |= g_array_index(table->sort_keys, struct sort_key, i).column->traits;
    return traits & trait;
}

bool ct_table_shows(const struct ct_table *table, const char *column_name)
{
    for (guint i = 0; i < table->columns->len; i++)
        if (answers_to(table->columns->pdata[i], column_name))
            return true;
    return false;
}
