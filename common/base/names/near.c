#include "common/base/names/near.h"

#include "common/base/glob.h"

enum {
    MOST_EDITS = 3,
    CONTAINS = MOST_EDITS + 1, /* the distance of a name that only has the word in it */
    FAR,
    SHORTEST_PART = 3,
    LONGEST_WORD = 255,
};

static char lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static unsigned least(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

/* How many characters must be added, dropped, changed or swapped, whatever their case; or FAR. */
static unsigned edits_between(struct ct_span word, struct ct_span name)
{
    unsigned limit = least(word.length / 3, MOST_EDITS);
    if (word.length > LONGEST_WORD || name.length > word.length + limit || word.length > name.length + limit)
        return FAR;
    unsigned rows[3][LONGEST_WORD + 1];
    for (size_t i = 0; i <= name.length; i++) {
        unsigned *row = rows[i % 3];
        const unsigned *above = rows[(i + 2) % 3];
        for (size_t k = 0; k <= word.length; k++) {
            if (!i || !k) {
                row[k] = i + k;
                continue;
            }
            unsigned changed = above[k - 1] + (lower(name.chars[i - 1]) != lower(word.chars[k - 1]));
            row[k] = least(changed, least(above[k], row[k - 1]) + 1);
            if (i > 1 && k > 1 && name.chars[i - 1] == word.chars[k - 2] && name.chars[i - 2] == word.chars[k - 1])
                row[k] = least(row[k], rows[(i + 1) % 3][k - 2] + 1);
        }
    }
    unsigned edits = rows[name.length % 3][word.length];
    return edits <= limit ? edits : FAR;
}

static bool contains(struct ct_span name, struct ct_span word)
{
    for (; word.length >= SHORTEST_PART && name.length >= word.length; name = ct_span_skip(name, 1)) {
        size_t same = 0;
        while (same < word.length && lower(name.chars[same]) == lower(word.chars[same]))
            same++;
        if (same == word.length)
            return true;
    }
    return false;
}

/* A function's own name: without its scopes, template arguments, tags, parameters and suffix. */
static struct ct_span own_part(struct ct_span name)
{
    struct ct_span part = {name.chars, 0};
    int nesting = 0;
    for (const char *c = name.chars; c < name.chars + name.length; c++) {
        if (*c == '<' || *c == '(' || *c == '[')
            nesting++;
        else if (*c == '>' || *c == ')' || *c == ']')
            nesting--;
        else if (!nesting && *c == ':')
            part = (struct ct_span){c + 1, 0};
        else if (!nesting && *c != '.' && c == part.chars + part.length)
            part.length++;
    }
    return part;
}

static unsigned distance_to(struct ct_span glob, struct ct_span name)
{
    bool is_prefix = glob.length && glob.chars[glob.length - 1] == '*';
    while (glob.length && glob.chars[0] == '*')
        glob = ct_span_skip(glob, 1);
    while (glob.length && glob.chars[glob.length - 1] == '*')
        glob.length--;
    struct ct_span word = own_part(glob);
    struct ct_span own = own_part(name);
    if (is_prefix && name.length > glob.length)
        name.length = glob.length;
    unsigned distance = least(edits_between(glob, name), word.length ? edits_between(word, own) : FAR);
    return distance == FAR && contains(own, word) ? CONTAINS : distance;
}

static bool is_nearer(const struct ct_near_name *a, const struct ct_near_name *b)
{
    if (a->distance != b->distance)
        return a->distance < b->distance;
    return strlen(a->text) != strlen(b->text) ? strlen(a->text) < strlen(b->text) : strcmp(a->text, b->text) < 0;
}

static void offer(struct ct_near_names *near, struct ct_span glob, const char *prefix, const char *name)
{
    unsigned distance = distance_to(glob, ct_span_of(name));
    /* A rule can miss a name that it spells rightly, if only the report could find that name. */
    if (distance == FAR || !*name || (!*prefix && ct_selector_matches(glob, name, "")))
        return;
    struct ct_near_name offered = {.distance = distance};
    size_t length = strlen(prefix);
    memcpy(offered.text, prefix, length + 1);
    for (; *name && length < sizeof offered.text - 2; name++)
        offered.text[length++] = *name >= ' ' && *name < 0x7F ? *name : '?';
    offered.text[length] = *name ? '*' : '\0';
    for (size_t i = 0; i < near->count; i++)
        if (strcmp(near->best[i].text, offered.text) == 0)
            return;
    size_t place = near->count;
    for (; place && is_nearer(&offered, &near->best[place - 1]); place--)
        near->best[place] = near->best[place - 1];
    near->best[place] = offered;
    near->count += near->count < CT_MOST_NEAR_NAMES;
}

void ct_near_consider(struct ct_near_names *near, struct ct_span spellings, const char *module_file_name)
{
    struct ct_span module_glob;
    struct ct_span file_glob;
    if (!near->selector.length || ct_selector_is_file(near->selector, &file_glob))
        return;
    if (ct_selector_is_module(near->selector, &module_glob)) {
        offer(near, module_glob, "module:", module_file_name);
        return;
    }
    for (const char *name = spellings.chars; name < spellings.chars + spellings.length; name += strlen(name) + 1)
        offer(near, near->selector, "", name);
}

void ct_near_consider_file(struct ct_near_names *near, const char *path)
{
    struct ct_span rest;
    if (!ct_selector_is_file(near->selector, &rest))
        return;
    struct ct_span last_part = {0};
    while (rest.length)
        last_part = ct_span_split(&rest, '/');
    offer(near, last_part, "file:", ct_path_file_name(path));
}

struct ct_text ct_near_question(const struct ct_near_names *near)
{
    struct ct_text question = {0};
    for (size_t i = 0; i < near->count; i++) {
        ct_text_add(&question, !i ? "; did you mean " : i + 1 < near->count ? ", " : " or ");
        ct_text_add(&question, near->best[i].text);
    }
    ct_text_add(&question, near->count ? "?" : "");
    return question;
}
