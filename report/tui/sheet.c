#include "report/tui/sheet.h"

#include "report/escape.h"
#include "report/reduce/advice.h"
#include "report/render/format.h"
#include "report/render/outline.h"
#include "report/render/summary.h"

struct copier {
    struct ct_sheet *sheet;
    GHashTable *functions; /* by struct ct_function_row */
    GString *scratch;
};

/* The columns of one view that a copy reads, whether or not they are shown. */
struct sources {
    const struct ct_column *function;
    const struct ct_column *origin;
    const struct ct_column *weight;
    const struct ct_column *source_kind;
    const struct ct_column *place;
    GPtrArray *identifying;
    GPtrArray *shown; /* for each column of the sheet; NULL if the view has no such column */
};

static uint64_t mix(uint64_t key, uint64_t word)
{
    key = (key ^ word) * 0x9E3779B97F4A7C15;
    return key ^ key >> 32;
}

static uint64_t mix_text(uint64_t key, const char *text)
{
    for (; text && *text; text++)
        key = mix(key, (unsigned char)*text);
    return mix(key, UINT64_MAX);
}

uint64_t ct_function_key(struct ct_function_row *row)
{
    uint64_t key = mix_text(mix_text(1, ct_row_module(row)), row->function ? ct_row_symbol(row) : ct_row_name(row));
    return mix(key, row->function ? row->function->address : 0) ?: 1;
}

static const char *keep(struct copier *copier, const char *text)
{
    if (!text)
        return NULL;
    ct_escape_for_terminal(g_string_truncate(copier->scratch, 0), text);
    return g_string_chunk_insert(copier->sheet->strings, copier->scratch->str);
}

static const char *keep_bare(struct copier *copier, const char *name)
{
    if (!strpbrk(name, "<("))
        return name;
    g_auto(CtOutline) outline = ct_outline_of(name);
    ct_outline_spell(g_string_truncate(copier->scratch, 0), &outline, 0, outline.parts->len, CT_SPELL_BARE);
    if (outline.rest)
        g_string_append(g_string_append_c(copier->scratch, ' '), outline.rest);
    return g_string_chunk_insert(copier->sheet->strings, copier->scratch->str);
}

static const struct ct_sheet_function *function_in(struct copier *copier, const struct ct_column *column,
                                                   const char *item)
{
    struct ct_function_row *row = column ? *(struct ct_function_row *const *)(item + column->offset) : NULL;
    struct ct_sheet_function *function = g_hash_table_lookup(copier->functions, row);
    if (function || !row)
        return function;
    function = g_new(struct ct_sheet_function, 1);
    function->key = ct_function_key(row);
    function->name = keep(copier, ct_row_name(row));
    function->bare_name = keep_bare(copier, function->name);
    function->symbol = keep(copier, ct_row_symbol(row));
    function->module = keep(copier, ct_row_module(row));
    g_hash_table_insert(copier->functions, row, function);
    g_ptr_array_add(copier->sheet->functions, function);
    return function;
}

const struct ct_column *ct_view_column(const struct ct_view *view, const char *name)
{
    for (const struct ct_column *column = view->columns; column->name; column++)
        if (strcmp(column->name, name) == 0)
            return column;
    return NULL;
}

/* Whether the column tells apart rows of one function, and stays the same while a recording grows. */
static bool identifies(const struct ct_column *column)
{
    static const char *const texts[] = {"name", "kind", "type", "module", "file", "inlined_function", "text", NULL};
    if (column->read == ct_read_text)
        return g_strv_contains(texts, column->name);
    return column->read != ct_read_line && (column->type == CT_TYPE_ID || column->type == CT_TYPE_INSTANT);
}

static struct sources sources_of(const struct ct_sheet *sheet, const struct ct_view *view)
{
    struct sources sources = {
        .weight = ct_view_column(view, sheet->is_tree ? "total_percent" : "self_ns"),
        .source_kind = ct_view_column(view, "inlined_function") ? ct_view_column(view, "kind") : NULL,
        .place = view == &ct_files_view     ? ct_view_column(view, "file")
                 : view == &ct_modules_view ? ct_view_column(view, "module")
                                            : NULL,
        .identifying = g_ptr_array_new(),
        .shown = g_ptr_array_new(),
    };
    for (const struct ct_column *column = view->columns; column->name; column++) {
        if (column->read == ct_read_name) {
            sources.origin = sources.function;
            sources.function = column;
        } else if (!sheet->is_tree && identifies(column)) {
            g_ptr_array_add(sources.identifying, (void *)column);
        }
    }
    for (guint i = 0; i < sheet->columns->len; i++)
        g_ptr_array_add(sources.shown, (void *)ct_view_column(view, ct_sheet_column(sheet, i)->name));
    return sources;
}

static struct ct_sheet_cell copy_cell(struct copier *copier, const struct ct_column *column, const char *item)
{
    if (!column)
        return (struct ct_sheet_cell){0};
    struct ct_cell cell = ct_column_read(column, item);
    struct ct_sheet_cell copy = {
        .number = cell.number,
        .whole_tail_bytes = cell.whole_tail_bytes,
        .mark = cell.mark,
        .known = cell.known,
        .is_text = cell.text != NULL,
        .is_name = cell.is_lasting && column->traits & CT_ELASTIC,
        .is_negative = cell.is_negative,
    };
    if (cell.text)
        copy.text = column->read == ct_read_name ? function_in(copier, column, item)->name : keep(copier, cell.text);
    return copy;
}

/* Rows come parents first, so the parent is the previous row or one of its ancestors. */
static uint32_t find_parent(const struct ct_sheet *sheet, uint64_t depth)
{
    uint32_t parent = sheet->rows->len - 1;
    while (parent != CT_NO_PARENT && ct_sheet_row(sheet, parent)->depth >= depth)
        parent = ct_sheet_row(sheet, parent)->parent;
    return parent;
}

static void copy_row(struct copier *copier, const struct ct_view *view, const struct sources *sources, const char *item)
{
    struct ct_sheet *sheet = copier->sheet;
    struct ct_cell weight = sources->weight ? ct_column_read(sources->weight, item) : (struct ct_cell){0};
    const char *kind = sources->source_kind ? ct_column_read(sources->source_kind, item).text : "line";
    struct ct_sheet_row row = {
        .function = function_in(copier, sources->function, item),
        .origin = function_in(copier, sources->origin, item),
        .weight_ns = weight.known && strcmp(kind, "line") == 0 ? weight.number : 0,
        .place = sources->place ? keep(copier, ct_column_read(sources->place, item).text ?: "") : NULL,
        .is_heading = strcmp(kind, "heading") == 0,
        .depth = sheet->is_tree ? *(const uint64_t *)(item + view->depth_offset) : 0,
        .end = sheet->rows->len + 1,
    };
    row.parent = find_parent(sheet, row.depth);
    row.key =
        mix(row.parent == CT_NO_PARENT ? 1 : ct_sheet_row(sheet, row.parent)->key, row.origin ? row.origin->key : 0);
    row.key = mix(row.key, row.function ? row.function->key : 0);
    for (guint i = 0; i < sources->identifying->len; i++) {
        struct ct_cell cell = ct_column_read(sources->identifying->pdata[i], item);
        row.key = mix_text(mix(row.key, cell.number), cell.text);
    }
    sheet->deepest = MAX(sheet->deepest, row.depth);
    sheet->heaviest_ns = MAX(sheet->heaviest_ns, row.weight_ns);
    g_array_append_val(sheet->rows, row);
    for (guint i = 0; i < sources->shown->len; i++) {
        struct ct_sheet_cell cell = copy_cell(copier, sources->shown->pdata[i], item);
        g_array_append_val(sheet->cells, cell);
    }
}

static void copy_rows(struct copier *copier, const struct ct_table *table)
{
    struct sources sources = sources_of(copier->sheet, table->view);
    for (size_t i = 0; i < table->items->len; i++)
        copy_row(copier, table->view, &sources, table->items->data + i * table->view->item_bytes);
    g_ptr_array_unref(sources.identifying);
    g_ptr_array_unref(sources.shown);
}

static void find_ends(struct ct_sheet *sheet)
{
    struct ct_sheet_row *rows = (struct ct_sheet_row *)sheet->rows->data;
    for (guint i = sheet->rows->len; i--;)
        if (rows[i].parent != CT_NO_PARENT)
            rows[rows[i].parent].end = MAX(rows[rows[i].parent].end, rows[i].end);
}

static GPtrArray *keep_sentences(struct copier *copier, const GPtrArray *sentences, const char *alert)
{
    GPtrArray *kept = g_ptr_array_new();
    for (guint i = 0; i < sentences->len; i++) {
        g_ptr_array_add(kept, (void *)keep(copier, sentences->pdata[i]));
        if (sentences->pdata[i] == alert)
            copier->sheet->alert = kept->pdata[i];
    }
    return kept;
}

/* A count with no mark leaves room for one, as those of the pairs do. */
static void align_own_counts(struct ct_sheet *sheet)
{
    struct ct_sheet_cell *cells = (struct ct_sheet_cell *)sheet->cells->data;
    size_t width = sheet->columns->len;
    for (guint column = 0; sheet->table_rows && column < width; column++)
        if (ct_sheet_column(sheet, column)->type == CT_TYPE_COUNT && cells[column].mark)
            for (size_t row = sheet->table_rows; row < sheet->rows->len; row++)
                cells[row * width + column].mark = ' ';
}

static guint count_general_notes(const struct ct_analysis *analysis)
{
    struct ct_findings findings;
    ct_findings_draw(&findings, analysis->query, &analysis->totals);
    ct_advice_add(&findings, analysis->query, &analysis->totals);
    guint count = findings.notes->len;
    ct_findings_clear(&findings);
    return count;
}

static bool has_indented_column(const struct ct_view *view)
{
    for (const struct ct_column *column = view->columns; column->name; column++)
        if (column->traits & CT_INDENTED)
            return true;
    return false;
}

struct ct_sheet *ct_sheet_copy(const struct ct_table *table, const struct ct_table *own)
{
    const struct ct_findings *findings = &table->analysis->findings;
    g_autoptr(GString) scratch = g_string_new(NULL);
    ct_summary_append(scratch, table);
    struct ct_sheet *sheet = g_new(struct ct_sheet, 1);
    *sheet = (struct ct_sheet){
        .columns = g_ptr_array_copy(table->columns, NULL, NULL),
        .rows = g_array_new(false, false, sizeof(struct ct_sheet_row)),
        .cells = g_array_new(false, false, sizeof(struct ct_sheet_cell)),
        .table_rows = table->items->len,
        .is_tree = has_indented_column(table->view),
        .all_ns = table->all_ns,
        .left_out = table->left_out,
        .summary = g_strsplit(g_strchomp(scratch->str), "\n", -1),
        .general_notes = count_general_notes(table->analysis),
        .is_complete = findings->complete,
        .strings = g_string_chunk_new(1 << 16),
        .functions = g_ptr_array_new_with_free_func(g_free),
    };
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    struct copier copier = {sheet, functions, scratch};
    sheet->warnings = keep_sentences(&copier, findings->warnings, NULL);
    sheet->notes = keep_sentences(&copier, findings->notes, findings->alert);
    copy_rows(&copier, table);
    if (own)
        copy_rows(&copier, own);
    align_own_counts(sheet);
    find_ends(sheet);
    return sheet;
}

void ct_sheet_free(struct ct_sheet *sheet)
{
    g_ptr_array_unref(sheet->functions);
    g_string_chunk_free(sheet->strings);
    g_ptr_array_unref(sheet->notes);
    g_ptr_array_unref(sheet->warnings);
    g_strfreev(sheet->summary);
    g_array_unref(sheet->cells);
    g_array_unref(sheet->rows);
    g_ptr_array_unref(sheet->columns);
    g_free(sheet);
}

const char *ct_sheet_spell(GString *out, const struct ct_sheet *sheet, guint column, const struct ct_sheet_cell *cell)
{
    const struct ct_column *kind = ct_sheet_column(sheet, column);
    g_string_assign(out, cell->is_text ? cell->text : "");
    if (cell->known && !cell->is_text)
        ct_spell_number(
            out, &(struct ct_table){.all_ns = sheet->all_ns}, kind->type,
            (struct ct_cell){
                .known = true, .number = cell->number, .is_negative = cell->is_negative, .mark = cell->mark});
    else if (!cell->known && (kind->type != CT_TYPE_TEXT || kind->traits & CT_ELASTIC))
        g_string_assign(out, "-");
    return out->str;
}
