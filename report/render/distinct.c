#include "report/render/distinct.h"

#include "report/render/outline.h"
#include "report/render/shorten.h"

enum {
    MIN_CUT_WIDTH = 9, /* of a scope or an argument that has to be cut */
};

struct name {
    const char *text;
    const char *lean; /* without template arguments, which are slow to take out again for each width */
    size_t lean_width;
    unsigned number; /* 0 until it needs one. It keeps it at every width */
};

/* The labels of one width. Texts are interned, so their addresses are the keys. */
struct width_labels {
    size_t width;
    guint sorted_names;     /* how many of the set's names are in lookalikes */
    GHashTable *lookalikes; /* a GPtrArray of the names that ct_shorten() gives each text */
    GHashTable *by_name;
    GHashTable *taken;
};

struct ct_distinct_names {
    GStringChunk *strings;
    GPtrArray *list;
    GHashTable *by_text;
    GHashTable *by_width;
    unsigned numbered;
    bool keeps_scopes;
};

static void free_labels(void *data)
{
    struct width_labels *labels = data;
    g_hash_table_unref(labels->lookalikes);
    g_hash_table_unref(labels->by_name);
    g_hash_table_unref(labels->taken);
    g_free(labels);
}

struct ct_distinct_names *ct_distinct_names_open(bool keeps_scopes)
{
    struct ct_distinct_names names = {
        .strings = g_string_chunk_new(1 << 14),
        .list = g_ptr_array_new_with_free_func(g_free),
        .by_text = g_hash_table_new(g_str_hash, g_str_equal),
        .by_width = g_hash_table_new_full(NULL, NULL, NULL, free_labels),
        .keeps_scopes = keeps_scopes,
    };
    return g_memdup2(&names, sizeof names);
}

void ct_distinct_names_close(struct ct_distinct_names *names)
{
    g_hash_table_unref(names->by_width);
    g_hash_table_unref(names->by_text);
    g_ptr_array_unref(names->list);
    g_string_chunk_free(names->strings);
    g_free(names);
}

static const char *intern(struct ct_distinct_names *names, const char *text)
{
    return g_string_chunk_insert_const(names->strings, text);
}

static struct name *name_for(struct ct_distinct_names *names, const char *text)
{
    struct name *name = g_hash_table_lookup(names->by_text, text);
    if (name)
        return name;
    g_autoptr(GString) lean = g_string_new(text);
    ct_shorten_templates(lean, 0);
    name = g_new(struct name, 1);
    *name = (struct name){intern(names, text), intern(names, lean->str), ct_width_of(lean->str), 0};
    g_hash_table_insert(names->by_text, (void *)name->text, name);
    g_ptr_array_add(names->list, name);
    return name;
}

void ct_distinct_names_add(struct ct_distinct_names *names, const char *name)
{
    name_for(names, name);
}

static void shorten(const struct ct_distinct_names *names, GString *out, const struct name *name, size_t width)
{
    g_string_assign(out, width < name->lean_width ? name->lean : name->text);
    if (names->keeps_scopes)
        ct_shorten_templates(out, width);
    else
        ct_shorten(out, width);
}

/* Returns the first character in which a name differs from the one that is most like it. */
static const char *difference_of(const struct name *name, const GPtrArray *lookalikes)
{
    size_t longest = 0;
    for (guint i = 0; i < lookalikes->len; i++) {
        const char *other = ((const struct name *)lookalikes->pdata[i])->text;
        if (other == name->text || strncmp(name->text, other, longest) != 0)
            continue;
        while (name->text[longest] && name->text[longest] == other[longest])
            longest++;
    }
    while ((name->text[longest] & 0xC0) == 0x80)
        longest--;
    return name->text + longest;
}

/* A label in three pieces, of which only the middle one may be cut. */
struct pieces {
    GString *before;
    GString *telling;
    GString *after;
    size_t offset; /* in telling, of what must stay in view */
};

static void spell_pieces(struct pieces *pieces, const struct ct_outline *outline, const char *difference, guint scopes)
{
    guint index = 0;
    while (index + 1 < outline->parts->len && ct_outline_part(outline, index + 1).chars <= difference)
        index++;
    struct ct_span part = ct_outline_part(outline, index);
    guint first = outline->own - MIN(scopes, outline->own);
    ct_outline_spell(pieces->before, outline, first, index, CT_SPELL_BARE);
    g_string_append(pieces->before, first < index ? "::" : "");
    if (ct_outline_spell_argument(pieces->telling, part, difference)) {
        ct_outline_spell(pieces->before, outline, index, index + (scopes || index >= first), CT_SPELL_BARE);
        g_string_append(pieces->before, g_str_has_suffix(pieces->before->str, "<") ? " " : "");
        g_string_append_c(pieces->before, pieces->telling->str[0]);
        g_string_append_c(pieces->after, pieces->telling->str[pieces->telling->len - 1]);
        g_string_erase(g_string_truncate(pieces->telling, pieces->telling->len - 1), 0, 1);
        if (g_str_has_prefix(pieces->telling->str, CT_DOTS)) {
            g_string_append(pieces->before, CT_DOTS);
            g_string_erase(pieces->telling, 0, strlen(CT_DOTS));
        }
    } else {
        ct_outline_spell(pieces->telling, outline, index, index + 1, CT_SPELL_BARE);
        while (part.chars + pieces->offset < difference &&
               pieces->telling->str[pieces->offset] == part.chars[pieces->offset])
            pieces->offset++;
    }
    if (index + 1 < outline->parts->len)
        g_string_append(pieces->after, index + 1 < first ? "::" CT_DOTS "::" : "::");
    ct_outline_spell(pieces->after, outline, MAX(index + 1, first), outline->parts->len, CT_SPELL_BARE);
    g_string_append(pieces->after, outline->rest ? " | " CT_DOTS : "");
}

static bool spell_difference(GString *out, const struct name *name, const char *difference, guint scopes, size_t width)
{
    g_auto(CtOutline) outline = ct_outline_of(name->text);
    g_autoptr(GString) telling = g_string_new(NULL);
    g_autoptr(GString) after = g_string_new(NULL);
    struct pieces pieces = {g_string_truncate(out, 0), telling, after, 0};
    spell_pieces(&pieces, &outline, difference, scopes);
    size_t used = ct_width_of(out->str) + ct_width_of(after->str);
    if (used + MIN(ct_width_of(telling->str), MIN_CUT_WIDTH) > width)
        return false;
    ct_shorten_around(telling, pieces.offset, width - used);
    g_string_append(g_string_append(out, telling->str), after->str);
    return true;
}

static const char *numbered_label(struct ct_distinct_names *names, struct name *name, size_t width)
{
    name->number = name->number ?: ++names->numbered;
    g_autofree char *number = g_strdup_printf(" #%u", name->number);
    g_autoptr(GString) label = g_string_new(NULL);
    shorten(names, label, name, width - MIN(width, strlen(number)));
    return intern(names, g_string_append(label, number)->str);
}

/* Returns NULL if a number is the better way, since it leaves room for the class or nothing else fits. */
static const char *telling_label(struct ct_distinct_names *names, const struct name *name, const GPtrArray *lookalikes,
                                 size_t width)
{
    g_autoptr(GString) label = g_string_new(NULL);
    const char *difference = difference_of(name, lookalikes);
    if (names->keeps_scopes ? spell_difference(label, name, difference, G_MAXUINT, G_MAXSIZE)
                            : spell_difference(label, name, difference, 1, width))
        return intern(names, label->str);
    shorten(names, label, name, width - MIN(width, strlen(" #1")));
    bool number_leaves_class = strstr(label->str, "::");
    return !number_leaves_class && spell_difference(label, name, difference, 0, width) ? intern(names, label->str)
                                                                                       : NULL;
}

static void assign(struct width_labels *labels, struct name *name, const char *label)
{
    g_hash_table_insert(labels->by_name, name, (void *)label);
    g_hash_table_add(labels->taken, (void *)label);
}

static void tell_apart(struct ct_distinct_names *names, struct width_labels *labels, const GPtrArray *lookalikes)
{
    g_autofree const char **drafts = g_new0(const char *, lookalikes->len);
    g_autoptr(GHashTable) drafted = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) shared = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < lookalikes->len; i++) {
        if (!g_hash_table_contains(labels->by_name, lookalikes->pdata[i]))
            drafts[i] = telling_label(names, lookalikes->pdata[i], lookalikes, labels->width);
        if (!g_hash_table_add(drafted, (void *)drafts[i]))
            g_hash_table_add(shared, (void *)drafts[i]);
    }
    for (guint i = 0; i < lookalikes->len; i++) {
        if (g_hash_table_contains(labels->by_name, lookalikes->pdata[i]))
            continue;
        const GPtrArray *owners = g_hash_table_lookup(labels->lookalikes, drafts[i]);
        bool is_free = drafts[i] && !g_hash_table_contains(shared, drafts[i]) &&
                       !g_hash_table_contains(labels->taken, drafts[i]) && (!owners || owners == lookalikes);
        assign(labels, lookalikes->pdata[i],
               is_free ? drafts[i] : numbered_label(names, lookalikes->pdata[i], labels->width));
    }
}

static const char *plain_label(struct ct_distinct_names *names, const struct name *name, size_t width)
{
    g_autoptr(GString) label = g_string_new(NULL);
    shorten(names, label, name, width);
    return intern(names, label->str);
}

static struct width_labels *labels_for(struct ct_distinct_names *names, size_t width)
{
    struct width_labels *labels = g_hash_table_lookup(names->by_width, GSIZE_TO_POINTER(width));
    if (!labels) {
        labels = g_new(struct width_labels, 1);
        *labels = (struct width_labels){
            .width = width,
            .lookalikes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
            .by_name = g_hash_table_new(NULL, NULL),
            .taken = g_hash_table_new(NULL, NULL),
        };
        g_hash_table_insert(names->by_width, GSIZE_TO_POINTER(width), labels);
    }
    while (labels->sorted_names < names->list->len) {
        struct name *name = names->list->pdata[labels->sorted_names++];
        const char *label = plain_label(names, name, width);
        GPtrArray *lookalikes = g_hash_table_lookup(labels->lookalikes, label);
        if (!lookalikes)
            g_hash_table_insert(labels->lookalikes, (void *)label, lookalikes = g_ptr_array_new());
        g_ptr_array_add(lookalikes, name);
        if (label == name->text && !g_hash_table_contains(labels->taken, label))
            assign(labels, name, label);
    }
    return labels;
}

const char *ct_distinct_names_fit(struct ct_distinct_names *names, const char *text, size_t width)
{
    struct name *name = name_for(names, text);
    struct width_labels *labels = labels_for(names, width);
    if (!g_hash_table_contains(labels->by_name, name)) {
        const char *label = plain_label(names, name, width);
        const GPtrArray *lookalikes = g_hash_table_lookup(labels->lookalikes, label);
        if (lookalikes->len == 1 && !g_hash_table_contains(labels->taken, label))
            assign(labels, name, label);
        else
            tell_apart(names, labels, lookalikes);
    }
    return g_hash_table_lookup(labels->by_name, name);
}
