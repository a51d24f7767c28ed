#include "report/read/notes.h"

#include "format/notes.h"
#include "report/symbols/build_id.h"
#include "rules/demangle.h"

/* Notes come in any order, so they are kept as they are until all have been seen. */
struct ct_kept_note {
    struct ct_note note;
    struct ct_function *function;   /* of a function note, once settled */
    struct ct_signature *signature; /* of a signature note */
    char payload[];                 /* terminated */
};

/* A skipped import has no id. Its key is always a whole kept note. */
static const char *import_of(const struct ct_note *key)
{
    return key->kind == CT_NOTE_SKIPPED_IMPORT ? ((const struct ct_kept_note *)key)->payload : NULL;
}

static guint hash_note(const void *key)
{
    const struct ct_note *note = key;
    return import_of(note) ? g_str_hash(import_of(note)) + (guint)note->value : note->id * 8 + note->kind;
}

static gboolean is_same_note(const void *left, const void *right)
{
    const struct ct_note *a = left;
    const struct ct_note *b = right;
    if (import_of(a) && import_of(b))
        return a->value == b->value && strcmp(import_of(a), import_of(b)) == 0;
    return a->kind == b->kind && a->id == b->id;
}

static void free_note(void *kept)
{
    g_free(((struct ct_kept_note *)kept)->signature);
    g_free(kept);
}

GHashTable *ct_notes_table_new(void)
{
    return g_hash_table_new_full(hash_note, is_same_note, free_note, NULL);
}

static void add_restart(struct ct_trace *trace, struct ct_image *image, const struct ct_note *note, const uint8_t *ids)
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

static bool add_note(struct ct_trace *trace, struct ct_image *image, const struct ct_note *note, const uint8_t *payload)
{
    if (note->kind == CT_NOTE_RESTART) {
        add_restart(trace, image, note, payload);
        return true;
    }
    if (note->kind < CT_NOTE_MODULE || note->kind > CT_NOTE_SKIPPED_IMPORT)
        return true;
    if (note->payload_bytes > CT_MAX_NAME_BYTES || (note->kind == CT_NOTE_MODULE && note->value > note->payload_bytes))
        return false;
    size_t size_bytes = sizeof(struct ct_kept_note) + note->payload_bytes + 1;
    g_autofree struct ct_kept_note *kept = g_malloc0(size_bytes);
    kept->note = *note;
    memcpy(kept->payload, payload, note->payload_bytes);
    if (g_hash_table_contains(image->notes, kept))
        return true;
    if (note->kind == CT_NOTE_SIGNATURE) {
        if (!(kept->signature = ct_signature_parse(kept->payload, note->payload_bytes)))
            return false;
        size_bytes += sizeof *kept->signature + kept->signature->count * sizeof(struct ct_parameter);
        trace->has_values = true;
    }
    g_hash_table_add(image->notes, g_steal_pointer(&kept));
    trace->note_bytes += size_bytes;
    return true;
}

bool ct_notes_add(struct ct_trace *trace, struct ct_image *image, const uint8_t *body, size_t size_bytes)
{
    bool well_formed = true;
    struct ct_note note;
    const char *rest = (const char *)body;
    for (const char *payload; (payload = ct_note_take(&rest, &size_bytes, &note));)
        well_formed &= add_note(trace, image, &note, (const uint8_t *)payload);
    return well_formed && !size_bytes;
}

static bool is_inherited(const struct ct_image *image, enum ct_note_kind kind, uint32_t id)
{
    if (kind == CT_NOTE_FUNCTION || kind == CT_NOTE_SIGNATURE)
        return id < image->info.inherited_functions;
    return kind != CT_NOTE_MODULE || id < image->info.inherited_modules;
}

static const struct ct_kept_note *find_note(const struct ct_image *image, enum ct_note_kind kind, uint32_t id)
{
    struct ct_kept_note key = {.note = {.kind = kind, .id = id}};
    for (; image; image = is_inherited(image, kind, id) ? image->parent : NULL) {
        const struct ct_kept_note *kept = g_hash_table_lookup(image->notes, &key);
        if (kept)
            return kept;
    }
    return NULL;
}

const struct ct_function *ct_image_function(const struct ct_image *image, uint32_t id)
{
    const struct ct_kept_note *kept = find_note(image, CT_NOTE_FUNCTION, id);
    return kept ? kept->function : NULL;
}

const struct ct_signature *ct_image_signature(const struct ct_image *image, uint32_t id)
{
    const struct ct_kept_note *kept = find_note(image, CT_NOTE_SIGNATURE, id);
    return kept ? kept->signature : NULL;
}

uint64_t ct_image_restart_ns(const struct ct_image *image, uint32_t id)
{
    const uint64_t *time_ns = g_hash_table_lookup(image->restarts, GUINT_TO_POINTER(id));
    return time_ns ? *time_ns : 0;
}

void ct_image_each_note(const struct ct_image *image, ct_note_taker *take, void *context)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, image->notes);
    for (void *kept; g_hash_table_iter_next(&iterator, &kept, NULL);)
        take(&((struct ct_kept_note *)kept)->note, ((struct ct_kept_note *)kept)->payload, context);
    g_hash_table_iter_init(&iterator, image->restarts);
    for (void *key, *time_ns; g_hash_table_iter_next(&iterator, &key, &time_ns);) {
        uint32_t id = GPOINTER_TO_UINT(key);
        take(&(struct ct_note){CT_NOTE_RESTART, sizeof id, .value = *(uint64_t *)time_ns}, &id, context);
    }
}

static struct ct_module *module_of(struct ct_trace *trace, const struct ct_image *image, uint32_t id, GHashTable *known)
{
    struct ct_module *module = g_hash_table_lookup(known, GUINT_TO_POINTER(id));
    const struct ct_kept_note *kept = module || id == CT_NO_MODULE ? NULL : find_note(image, CT_NOTE_MODULE, id);
    if (!kept)
        return module;
    g_autofree char *build_id = ct_hex_of(kept->payload, kept->note.value);
    module = ct_catalog_add_module(trace->catalog, kept->payload + kept->note.value, build_id);
    g_hash_table_insert(known, GUINT_TO_POINTER(id), module);
    return module;
}

static void catalog_functions(struct ct_trace *trace, struct ct_image *image)
{
    g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
    GHashTableIter notes;
    g_hash_table_iter_init(&notes, image->notes);
    for (void *key; g_hash_table_iter_next(&notes, &key, NULL);) {
        struct ct_kept_note *kept = key;
        if (kept->note.kind == CT_NOTE_FUNCTION)
            kept->function = ct_catalog_add_function(
                trace->catalog, module_of(trace, image, kept->note.module, modules), kept->note.value, kept->payload);
    }
}

/* rules maps the text of each rule to whether it has matched in any image. */
static void apply_verdicts(struct ct_trace *trace, struct ct_image *image, GHashTable *rules)
{
    GHashTableIter notes;
    g_hash_table_iter_init(&notes, image->notes);
    for (void *key; g_hash_table_iter_next(&notes, &key, NULL);) {
        struct ct_kept_note *kept = key;
        if (kept->note.kind == CT_NOTE_RULE && !g_hash_table_contains(rules, kept->payload)) {
            g_hash_table_insert(rules, kept->payload, GINT_TO_POINTER(false));
        } else if (kept->note.kind == CT_NOTE_RULE_MATCHED) {
            const struct ct_kept_note *rule = find_note(image, CT_NOTE_RULE, kept->note.id);
            if (rule)
                g_hash_table_insert(rules, (void *)rule->payload, GINT_TO_POINTER(true));
        } else if (kept->note.kind == CT_NOTE_THROTTLED) {
            const struct ct_function *function = ct_image_function(image, kept->note.id);
            if (function)
                ct_catalog_row(trace->catalog, function->row)->throttled = true;
        }
    }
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
    list_skipped_imports(trace);
    return true;
}
