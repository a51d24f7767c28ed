#include "report/source/listing.h"

#include "common/base/glob.h"

static guint hash_line(const void *line)
{
    const struct ct_source_place *place = &((const struct ct_listed_line *)line)->place;
    return g_direct_hash(place->file) + place->line;
}

static bool is_same_line(struct ct_source_place a, struct ct_source_place b)
{
    return a.file == b.file && a.line == b.line;
}

static gboolean lines_equal(const void *left, const void *right)
{
    return is_same_line(((const struct ct_listed_line *)left)->place, ((const struct ct_listed_line *)right)->place);
}

static void free_line(void *line)
{
    g_clear_pointer(&((struct ct_listed_line *)line)->library, g_array_unref);
    g_free(line);
}

static void free_section(void *pointer)
{
    struct ct_section *section = pointer;
    g_hash_table_unref(section->lines);
    g_hash_table_unref(section->scopes);
    g_free(section);
}

static void free_listing(void *pointer)
{
    struct ct_listing *listing = pointer;
    g_clear_pointer(&listing->unplaced.library, g_array_unref);
    g_ptr_array_unref(listing->sections);
    g_free(listing);
}

struct ct_listings ct_listings_make(struct ct_outlines *outlines)
{
    return (struct ct_listings){outlines, g_hash_table_new_full(NULL, NULL, NULL, free_listing)};
}

void ct_listings_clear(struct ct_listings *listings)
{
    g_clear_pointer(&listings->by_row, g_hash_table_unref);
}

static struct ct_section *add_section(struct ct_listing *listing)
{
    struct ct_section *section = g_new0(struct ct_section, 1);
    section->scopes = g_hash_table_new(NULL, NULL);
    section->lines = g_hash_table_new_full(hash_line, lines_equal, free_line, NULL);
    g_ptr_array_add(listing->sections, section);
    return section;
}

/* Templates and constructors have many functions for one text, and those share a section. */
static struct ct_section *section_for(struct ct_listing *listing, const struct ct_scope *scope, bool is_own)
{
    struct ct_section *section = is_own ? listing->sections->pdata[0] : NULL;
    for (guint i = 0; !is_own && !section && i < listing->sections->len; i++) {
        struct ct_section *known = listing->sections->pdata[i];
        if (known->scope && is_same_line(known->scope->declared, scope->declared))
            section = known;
    }
    section = section ?: add_section(listing);
    section->scope = section->scope ?: scope;
    if (scope)
        g_hash_table_add(section->scopes, (void *)scope);
    return section;
}

struct ct_listing *ct_listings_add(struct ct_listings *listings, const struct ct_function_row *row)
{
    struct ct_listing *listing = g_hash_table_lookup(listings->by_row, GUINT_TO_POINTER(row->id));
    if (listing)
        return listing;
    g_hash_table_insert(listings->by_row, GUINT_TO_POINTER(row->id), listing = g_new0(struct ct_listing, 1));
    listing->row = row->id;
    listing->sections = g_ptr_array_new_with_free_func(free_section);
    add_section(listing);
    const struct ct_catalog_function *function = row->function;
    if (function)
        section_for(listing,
                    ct_scope_outermost(ct_outlines_spot(listings->outlines, function->module, function->address).scope),
                    true);
    return listing;
}

struct ct_listed_line *ct_section_line(struct ct_section *section, struct ct_source_place place)
{
    struct ct_listed_line key = {.place = {place.file, place.line, 0}};
    struct ct_listed_line *line = g_hash_table_lookup(section->lines, &key);
    if (!line)
        g_hash_table_add(section->lines, line = g_memdup2(&key, sizeof key));
    return line;
}

/* One trail's time, on its way to a line. */
struct hit {
    struct ct_listings *listings;
    struct ct_listing *listing;
    uint64_t ns;
    uint64_t samples;
    const char *library; /* the function without lines in which it was spent, or NULL */
};

static void add_self(struct ct_listed_line *line, const struct hit *hit)
{
    line->self_ns += hit->ns;
    line->samples += hit->samples;
    if (!hit->library)
        return;
    line->library = line->library ?: g_array_new(false, false, sizeof(struct ct_library_time));
    for (guint i = 0; i < line->library->len; i++) {
        struct ct_library_time *time = &g_array_index(line->library, struct ct_library_time, i);
        if (strcmp(time->name, hit->library) == 0) {
            time->ns += hit->ns;
            return;
        }
    }
    g_array_append_vals(line->library, (&(struct ct_library_time){hit->library, hit->ns}), 1);
}

/* What is inlined from the system's headers or Rust's library is a library function like any other. */
static bool is_from_system(const struct ct_scope *scope)
{
    static const char HEADERS[] =
        "/rustc/*;/usr/include/*;/usr/lib*/include/*;*/include/c++/*;*/lib*/clang/*;*/lib*/gcc/*";
    return scope->declared.file && ct_globs_match(ct_span_of(HEADERS), scope->declared.file->path);
}

/* Adds the time to the lines that inline the spot, as far out as own. A recursion's lines get it once. */
static void credit_calls(const struct hit *hit, struct ct_listing *listing, struct ct_spot spot,
                         const struct ct_scope *own, GPtrArray *credited)
{
    while (spot.scope != own) {
        spot = ct_scope_call(spot.scope);
        if (!spot.place.file || (spot.scope != own && is_from_system(spot.scope)))
            continue;
        struct ct_listed_line *line = ct_section_line(section_for(listing, spot.scope, spot.scope == own), spot.place);
        if (!g_ptr_array_find(credited, line, NULL)) {
            g_ptr_array_add(credited, line);
            line->inlined_ns += hit->ns;
            listing->has_inlined_time = true;
        }
    }
}

/* A function that was inlined with its hooks has a row of its own. The line that calls it still shows its time. */
static void credit_containers(const struct hit *hit, const struct ct_scope *inner, GPtrArray *credited)
{
    for (const struct ct_scope *scope = inner->outer; scope; scope = scope->outer) {
        if (!scope->row)
            continue;
        struct ct_listing *listing = g_hash_table_lookup(hit->listings->by_row, GUINT_TO_POINTER(scope->row));
        if (listing) {
            credit_calls(hit, listing, (struct ct_spot){.scope = inner}, scope, credited);
            hit->listing->is_inlined_in_another |= listing != hit->listing;
        }
        inner = scope;
    }
}

/* own is the scope of the listing's function, which holds the spot. */
static void place_hit(struct hit *hit, struct ct_spot spot, const struct ct_scope *own)
{
    for (; spot.scope != own && is_from_system(spot.scope); spot = ct_scope_call(spot.scope))
        hit->library = spot.scope->name;
    /* Inlined code that the compiler gave no line is still the work of the line that calls it. */
    while (spot.scope != own && !spot.place.file)
        spot = ct_scope_call(spot.scope);
    struct ct_listed_line *line = &hit->listing->unplaced;
    if (spot.place.file) {
        struct ct_section *section = section_for(hit->listing, spot.scope, spot.scope == own);
        section->self_ns += hit->ns;
        hit->listing->inferred_ns += spot.is_inferred ? hit->ns : 0;
        line = ct_section_line(section, spot.place);
    }
    add_self(line, hit);
    g_autoptr(GPtrArray) credited = g_ptr_array_new();
    g_ptr_array_add(credited, line);
    credit_calls(hit, hit->listing, spot, own, credited);
    if (own)
        credit_containers(hit, own, credited);
}

/* Whether the frame runs the code of the trail's row. If so, sets own to the scope of that, if it has one. */
static bool find_own_scope(const struct ct_sample_trail *trail, uint32_t index, const struct ct_scope *scope,
                           const struct ct_scope **own)
{
    for (*own = scope; *own; *own = (*own)->outer)
        if ((*own)->row == trail->row)
            return true;
    *own = ct_scope_outermost(scope);
    uint32_t row = trail->frames[index].row ?: *own ? (*own)->row : CT_NO_ROW;
    bool is_top = trail->flags & CT_SAMPLE_REACHED && index + 1 == trail->count;
    return (row ?: is_top ? trail->top : CT_NO_ROW) == trail->row;
}

/* The function that this frame had called, which has no row or is hidden. */
static const char *name_callee(struct ct_outlines *outlines, const struct ct_sample_trail *trail, uint32_t index)
{
    const struct ct_sample_frame *frame = &trail->frames[index];
    const char *name =
        frame->module && frame->address ? ct_outlines_callee(outlines, frame->module, frame->address) : NULL;
    if (name || !index)
        return name ?: "(unnamed)";
    const struct ct_scope *scope =
        ct_scope_outermost(ct_outlines_spot(outlines, frame[-1].module, frame[-1].address).scope);
    return scope && scope->name ? scope->name : "(unnamed)";
}

void ct_listings_add_samples(struct ct_listings *listings, const struct ct_sample_trail *trail, uint64_t ns,
                             uint64_t samples)
{
    struct hit hit = {listings, g_hash_table_lookup(listings->by_row, GUINT_TO_POINTER(trail->row)), ns, samples, NULL};
    if (!hit.listing)
        return;
    if (trail->flags & CT_SAMPLE_GUESSED) {
        hit.listing->guessed_ns += ns;
        return;
    }
    hit.listing->sampled_ns += ns;
    hit.listing->samples += samples;
    uint32_t known = trail->flags & CT_SAMPLE_GUESSED_CALLERS ? MIN(trail->count, 1) : trail->count;
    for (uint32_t i = 0; i < known; i++) {
        struct ct_spot spot = ct_outlines_spot(listings->outlines, trail->frames[i].module, trail->frames[i].address);
        const struct ct_scope *own;
        if (!find_own_scope(trail, i, spot.scope, &own))
            continue;
        if (i || trail->flags & CT_SAMPLE_IN_LIBRARY)
            hit.library = name_callee(listings->outlines, trail, i);
        place_hit(&hit, spot, own);
        return;
    }
    add_self(&hit.listing->unplaced, &hit);
}
