#include "report/read/notes.h"

#include "common/base/demangle.h"
#include "report/compare.h"
#include "report/escape.h"

static void add_restart(struct ct_trace *trace, struct ct_traced_image *image, const struct ct_note *note,
                        const uint8_t *ids)
{
    for (size_t i = 0; i + sizeof(uint32_t) <= note->payload_bytes; i += sizeof(uint32_t)) {
        uint32_t id;
        memcpy(&id, ids + i, sizeof id);
        uint64_t earlier_ns = ct_image_restart_ns(image, id);
        if (note->value <= earlier_ns)
            continue;
        trace->note_bytes += earlier_ns ? 0 : sizeof(struct ct_kept_note);
        g_hash_table_insert(image->restarts, GUINT_TO_POINTER(id), g_memdup2(&note->value, sizeof note->value));
    }
}

static bool add_signature(struct ct_trace *trace, struct ct_kept_note *kept)
{
    struct ct_signature *signature = kept->meaning = ct_signature_parse(kept->payload, kept->note.payload_bytes);
    if (!signature)
        return false;
    g_ptr_array_add(trace->signatures, signature);
    trace->note_bytes += sizeof *signature + signature->count * sizeof(struct ct_typed_parameter);
    trace->has_values = true;
    return true;
}

static bool add_note(struct ct_trace *trace, struct ct_traced_image *image, const struct ct_note *note,
                     const uint8_t *payload)
{
    if (note->kind == CT_NOTE_RESTART) {
        add_restart(trace, image, note, payload);
        return true;
    }
    if (note->kind < CT_NOTE_MODULE || note->kind > CT_NOTE_SPIKE)
        return true;
    if (!ct_note_is_well_formed(note))
        return false;
    struct ct_kept_note *kept = ct_notebook_add(image->notebook, note, payload);
    if (kept && note->kind == CT_NOTE_SIGNATURE && !add_signature(trace, kept)) {
        g_hash_table_remove(image->notebook->notes, kept);
        return false;
    }
    trace->note_bytes += kept ? sizeof *kept + note->payload_bytes + 1 : 0;
    return true;
}

bool ct_notes_add(struct ct_trace *trace, struct ct_traced_image *image, const uint8_t *body, size_t size_bytes)
{
    bool well_formed = true;
    struct ct_note note;
    const char *rest = (const char *)body;
    for (const char *payload; (payload = ct_note_take(&rest, &size_bytes, &note));)
        well_formed &= add_note(trace, image, &note, (const uint8_t *)payload);
    return well_formed && !size_bytes;
}

const struct ct_catalog_function *ct_image_function(const struct ct_traced_image *image, uint32_t id)
{
    const struct ct_kept_note *kept = ct_notebook_find(image->notebook, CT_NOTE_FUNCTION, id);
    return kept ? kept->meaning : NULL;
}

const struct ct_signature *ct_image_signature(const struct ct_traced_image *image, uint32_t id)
{
    const struct ct_kept_note *kept = ct_notebook_find(image->notebook, CT_NOTE_SIGNATURE, id);
    return kept ? kept->meaning : NULL;
}

uint64_t ct_image_restart_ns(const struct ct_traced_image *image, uint32_t id)
{
    const uint64_t *time_ns = g_hash_table_lookup(image->restarts, GUINT_TO_POINTER(id));
    return time_ns ? *time_ns : 0;
}

void ct_image_each_note(const struct ct_traced_image *image, ct_note_taker *take, void *context)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, image->notebook->notes);
    for (void *kept; g_hash_table_iter_next(&iterator, &kept, NULL);)
        take(&((struct ct_kept_note *)kept)->note, ((struct ct_kept_note *)kept)->payload, context);
    g_hash_table_iter_init(&iterator, image->restarts);
    for (void *key, *time_ns; g_hash_table_iter_next(&iterator, &key, &time_ns);) {
        uint32_t id = GPOINTER_TO_UINT(key);
        take(&(struct ct_note){CT_NOTE_RESTART, sizeof id, .value = *(uint64_t *)time_ns}, &id, context);
    }
}

const struct ct_catalog_module *ct_image_module(const struct ct_traced_image *image, uint32_t id)
{
    const struct ct_kept_note *kept = ct_notebook_find(image->notebook, CT_NOTE_MODULE, id);
    return kept ? kept->meaning : NULL;
}

static struct ct_catalog_module *add_module(struct ct_trace *trace, const struct ct_kept_note *kept)
{
    g_autofree char *build_id = ct_hex_of(kept->payload, kept->note.value);
    return ct_catalog_add_module(trace->catalog, ct_module_path(kept), build_id, ct_module_fingerprint(kept));
}

static struct ct_catalog_module *module_of(struct ct_trace *trace, const struct ct_traced_image *image, uint32_t id)
{
    struct ct_kept_note *kept =
        id == CT_NO_MODULE ? NULL : (struct ct_kept_note *)ct_notebook_find(image->notebook, CT_NOTE_MODULE, id);
    if (kept && !kept->meaning)
        kept->meaning = add_module(trace, kept);
    return kept ? kept->meaning : NULL;
}

static void catalog_functions(struct ct_trace *trace, struct ct_traced_image *image)
{
    GHashTableIter notes;
    g_hash_table_iter_init(&notes, image->notebook->notes);
    for (void *key; g_hash_table_iter_next(&notes, &key, NULL);) {
        struct ct_kept_note *kept = key;
        if (kept->note.kind == CT_NOTE_FUNCTION)
            kept->meaning =
                ct_catalog_add_function(trace->catalog, module_of(trace, image, kept->note.module), kept->note.value,
                                        (struct ct_span){kept->payload, kept->note.payload_bytes});
    }
}

/* rules maps the text of each rule to whether it has matched in any image. */
static void apply_verdicts(struct ct_trace *trace, struct ct_traced_image *image, GHashTable *rules)
{
    GHashTableIter notes;
    g_hash_table_iter_init(&notes, image->notebook->notes);
    for (void *key; g_hash_table_iter_next(&notes, &key, NULL);) {
        struct ct_kept_note *kept = key;
        if (kept->note.kind == CT_NOTE_RULE && !g_hash_table_contains(rules, kept->payload)) {
            g_hash_table_insert(rules, kept->payload, GINT_TO_POINTER(false));
        } else if (kept->note.kind == CT_NOTE_RULE_MATCHED) {
            const struct ct_kept_note *rule = ct_notebook_find(image->notebook, CT_NOTE_RULE, kept->note.id);
            if (rule)
                g_hash_table_insert(rules, (void *)rule->payload, GINT_TO_POINTER(true));
        } else if (kept->note.kind == CT_NOTE_THROTTLED) {
            const struct ct_catalog_function *function = ct_image_function(image, kept->note.id);
            if (function)
                ct_catalog_row(trace->catalog, function->row)->throttled = true;
        }
    }
}

/* A note whose module or function has lost its name is of no use. */
static void apply_patches(struct ct_trace *trace, const struct ct_traced_image *image, GHashTable *modules)
{
    GHashTableIter notes;
    g_hash_table_iter_init(&notes, image->notebook->notes);
    for (void *key; g_hash_table_iter_next(&notes, &key, NULL);) {
        const struct ct_note *note = key;
        const struct ct_kept_note *module =
            note->kind == CT_NOTE_PATCHED ? ct_notebook_find(image->notebook, CT_NOTE_MODULE, note->module) : NULL;
        const struct ct_catalog_function *function =
            note->kind == CT_NOTE_NOT_TIMED ? ct_image_function(image, note->id) : NULL;
        if (module)
            ct_patches_add(modules, add_module(trace, module), note->id, note->value);
        if (function)
            ct_catalog_row(trace->catalog, function->row)->untimed_reasons |=
                1U << ct_patch_outcome_of(note->value, CT_ONLY_COUNTED);
    }
}

static void list_patches(struct ct_trace *trace)
{
    g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < trace->images->len; i++)
        apply_patches(trace, trace->images->pdata[i], modules);
    ct_patches_list(modules, trace->patched_modules);
}

static int compare_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void add_reason(const struct ct_note *note, const void *symbol, void *reasons_by_symbol)
{
    if (note->kind != CT_NOTE_SKIPPED_IMPORT)
        return;
    unsigned reasons = GPOINTER_TO_UINT(g_hash_table_lookup(reasons_by_symbol, symbol));
    reasons |= 1U << (note->value <= CT_SKIP_NOT_WRITABLE ? note->value : 0);
    g_hash_table_insert(reasons_by_symbol, (void *)symbol, GUINT_TO_POINTER(reasons));
}

static int compare_imports(const void *left, const void *right)
{
    return strcmp(((const struct ct_skipped_import *)left)->name, ((const struct ct_skipped_import *)right)->name);
}

static void list_skipped_imports(struct ct_trace *trace)
{
    g_autoptr(GHashTable) reasons_by_symbol = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < trace->images->len; i++)
        ct_image_each_note(trace->images->pdata[i], add_reason, reasons_by_symbol);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, reasons_by_symbol);
    for (void *symbol, *reasons; g_hash_table_iter_next(&iterator, &symbol, &reasons);) {
        char name[CT_MAX_NAME_BYTES + 1];
        ct_demangle(symbol, CT_NAME_SIGNATURE, name, sizeof name);
        struct ct_skipped_import import = {g_strdup(name), GPOINTER_TO_UINT(reasons)};
        g_array_append_val(trace->skipped_imports, import);
    }
    g_array_sort(trace->skipped_imports, compare_imports);
}

struct name_search {
    enum ct_unrecorded what;
    GHashTable *seen;
    GPtrArray *names;
};

static void add_unrecorded(const struct ct_note *note, const void *name, void *context)
{
    struct name_search *search = context;
    if (note->kind == CT_NOTE_UNRECORDED && note->value == search->what && g_hash_table_add(search->seen, (void *)name))
        g_ptr_array_add(search->names, (void *)name);
}

static void list_unrecorded(const struct ct_trace *trace, enum ct_unrecorded what, GPtrArray *names)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < trace->images->len; i++)
        ct_image_each_note(trace->images->pdata[i], add_unrecorded, &(struct name_search){what, seen, names});
    g_ptr_array_sort(names, compare_text);
}

static int compare_spikes(const void *left, const void *right)
{
    return CT_COMPARE(((const struct ct_noted_spike *)left)->start_ns,
                      ((const struct ct_noted_spike *)right)->start_ns);
}

static void list_spikes(struct ct_trace *trace, const struct ct_traced_image *image)
{
    GHashTableIter notes;
    g_hash_table_iter_init(&notes, image->notebook->notes);
    for (void *key; g_hash_table_iter_next(&notes, &key, NULL);) {
        const struct ct_kept_note *kept = key;
        const struct ct_catalog_function *function =
            kept->note.kind == CT_NOTE_SPIKE ? ct_image_function(image, kept->note.id) : NULL;
        if (!function)
            continue;
        struct ct_noted_spike spike = {.row = function->row, .start_ns = kept->note.value};
        memcpy(&spike.elapsed_ns, kept->payload, sizeof spike.elapsed_ns);
        for (guint i = 0; i < image->streams->len; i++)
            if (((const struct ct_stream *)image->streams->pdata[i])->number == kept->note.module)
                spike.stream = image->streams->pdata[i];
        if (spike.stream && spike.start_ns <= CT_MAX_TIME_NS && spike.elapsed_ns <= CT_MAX_TIME_NS)
            g_array_append_val(trace->spikes, spike);
    }
}

static void find_last_wait(struct ct_stream *stream)
{
    const struct ct_kept_note *waited = ct_notebook_find(stream->image->notebook, CT_NOTE_WAITED, stream->number);
    stream->waited_ns = waited ? waited->note.value : 0;
    stream->waited_until_ns = waited ? ct_waited_until_ns(waited) : 0;
}

bool ct_notes_settle(struct ct_trace *trace, GError **error)
{
    for (guint i = 0; i < trace->images->len; i++)
        catalog_functions(trace, trace->images->pdata[i]);
    ct_catalog_assign_rows(trace->catalog);
    if (ct_catalog_row_count(trace->catalog) > trace->limits.functions)
        return ct_refuse_past_limit(error, trace->limits.functions, "functions");

    g_autoptr(GHashTable) rules = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < trace->images->len; i++)
        apply_verdicts(trace, trace->images->pdata[i], rules);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, rules);
    for (void *rule, *matched; g_hash_table_iter_next(&iterator, &rule, &matched);)
        if (!matched)
            g_ptr_array_add(trace->unmatched_rules, rule);
    g_ptr_array_sort(trace->unmatched_rules, compare_text);
    list_patches(trace);
    for (guint i = 0; i < trace->images->len; i++)
        list_spikes(trace, trace->images->pdata[i]);
    g_array_sort(trace->spikes, compare_spikes);
    list_skipped_imports(trace);
    list_unrecorded(trace, CT_UNRECORDED_CHILD, trace->unrecorded_children);
    list_unrecorded(trace, CT_UNRECORDED_LIBRARY, trace->unrecorded_libraries);
    for (guint i = 0; i < trace->streams->len; i++)
        find_last_wait(trace->streams->pdata[i]);
    return true;
}
