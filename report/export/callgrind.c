/* The call graph, as KCachegrind and callgrind_annotate read it.
 *
 * They take a function's inclusive cost from the calls that lead to it, if there are any. So "(all)" calls the roots,
 * which other functions may call too. */
#include "report/escape.h"
#include "report/export/labels.h"
#include "report/reduce/graph.h"
#include "report/render/format.h"
#include "report/words.h"

#include <inttypes.h>

/* The file spells each name once and then uses its number. A name like "(7)" is therefore never read as a number. */
struct callgrind_writer {
    FILE *file;
    const struct ct_analysis *analysis;
    GPtrArray *labels;
    GHashTable *module_numbers;
    GHashTable *file_numbers;
    GHashTable *function_numbers;
};

static void write_name(FILE *file, const char *key, GHashTable *numbers, const char *name, bool is_path)
{
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
    if (number) {
        fprintf(file, "%s=(%u)\n", key, number);
        return;
    }
    number = g_hash_table_size(numbers) + 1;
    g_hash_table_insert(numbers, (void *)name, GUINT_TO_POINTER(number));
    g_autofree char *printable = ct_printable(name);
    /* callgrind_annotate strips its working folder from fl= and not from cfi=, and so splits functions in two. It does
     * not recognise a path that starts with "/./". */
    fprintf(file, "%s=(%u) %s%s\n", key, number, is_path && *name == '/' ? "/." : "", printable);
}

/* Returns the function's line, or 0. */
static uint32_t write_function(const struct callgrind_writer *writer, uint32_t id, bool is_callee)
{
    struct ct_function_row *row = ct_query_row(writer->analysis->query, id);
    const char *module = row ? ct_row_module(row) : NULL;
    const char *source = row ? ct_row_file(row) : NULL;
    write_name(writer->file, is_callee ? "cob" : "ob", writer->module_numbers, module ?: "???", false);
    write_name(writer->file, is_callee ? "cfi" : "fl", writer->file_numbers, source ?: "???", true);
    write_name(writer->file, is_callee ? "cfn" : "fn", writer->function_numbers, writer->labels->pdata[id], false);
    return row ? ct_row_line(row) : 0;
}

static void write_functions(const struct callgrind_writer *writer, const GArray *edges)
{
    const struct ct_totals *totals = &writer->analysis->totals;
    guint next = 0;
    for (uint32_t id = CT_NO_ROW; id < writer->labels->len && !ferror(writer->file); id++) {
        const struct ct_tally *tally = id < totals->row_count ? &totals->tallies[id] : &(struct ct_tally){0};
        guint end = next;
        while (end < edges->len && g_array_index(edges, struct ct_edge, end).caller == id)
            end++;
        if (next == end && !tally->self_ns && !ct_tally_timed_calls(tally))
            continue;
        fputc('\n', writer->file);
        uint32_t line = write_function(writer, id, false);
        fprintf(writer->file, "%u %" PRIu64 "\n", line, ct_tally_self_ns(tally, ct_analysis_by_cpu(writer->analysis)));
        for (; next < end; next++) {
            const struct ct_edge *edge = &g_array_index(edges, struct ct_edge, next);
            uint32_t callee_line = write_function(writer, edge->callee, true);
            fprintf(writer->file, "calls=%" PRIu64 " %u\n%u %" PRIu64 "\n", MAX(edge->calls, 1), callee_line, line,
                    edge->outermost_ns);
        }
    }
}

static void write_sentences(FILE *file, const char *kind, const GPtrArray *sentences)
{
    for (guint i = 0; i < sentences->len; i++) {
        g_autofree char *sentence = ct_printable(sentences->pdata[i]);
        fprintf(file, "desc: %s: %s\n", kind, sentence);
    }
}

static void write_header(FILE *file, const struct ct_analysis *analysis)
{
    fputs("# callgrind format\nversion: 1\ncreator: calltime " CT_VERSION "\n", file);
    write_sentences(file, "Warning", analysis->findings.warnings);
    write_sentences(file, "Note", analysis->findings.notes);
    bool by_cpu = ct_analysis_by_cpu(analysis);
    fprintf(file, "positions: line\nevent: ns : %s time (ns)\nevents: ns\nsummary: %" PRIu64 "\n",
            by_cpu ? "CPU" : "Wall", ct_tally_self_ns(&analysis->totals.sum, by_cpu));
}

/* An edge with no calls is written with one, because viewers add the time of "calls=0" to the caller's self time. */
static void note_uncalled_edges(struct ct_findings *findings, const GArray *edges)
{
    uint64_t count = 0;
    for (guint i = 0; i < edges->len; i++)
        count += !g_array_index(edges, struct ct_edge, i).calls;
    if (count)
        CT_SAY(findings->notes,
               "the format needs a call wherever there is time, so the counts include %s "
               "for frames that have none, such as inherited or sampled ones",
               ct_words_quantity(count, "call", "calls").chars);
}

static bool export(struct ct_analysis *analysis, const struct ct_destination *destination, GError **error)
{
    g_auto(CtPaths) paths = ct_paths_make(analysis->query);
    if (!ct_analysis_run_paths(analysis, &paths, error))
        return false;
    if (ct_analysis_by_cpu(analysis))
        ct_paths_drop_waiting(&paths);
    g_autoptr(GArray) edges = ct_graph_edges(&paths);
    g_array_sort(edges, ct_edge_compare);
    g_autoptr(GPtrArray) labels = ct_labels_make(analysis->query);
    g_autoptr(GHashTable) modules = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
    note_uncalled_edges(&analysis->findings, edges);
    write_header(destination->file, analysis);
    write_functions(&(struct callgrind_writer){destination->file, analysis, labels, modules, files, functions}, edges);
    return true;
}

const struct ct_format ct_callgrind_format = {
    .name = "callgrind",
    .purpose = "the call graph, for KCachegrind and callgrind_annotate",
    .export = export,
};
