#include "preload/code/levels.h"

#include "common/base/arena.h"
#include "common/format/spool/mail.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/output/image.h"

struct ct_levels ct_levels;

/* Kept once for each distinct text, so that a program can switch rules for ever in constant space. */
struct rule {
    struct rule *older;
    struct ct_filter_rule parsed;
    uint32_t id;
    bool has_matched;
    char text[];
};

struct pause {
    struct pause *older;
    bool is_in_force;
    bool paused;
    char selector[];
};

static struct rule *newest_rule;
static struct filter {
    size_t count;
    size_t capacity;
    struct rule *rules[];
} * filter;
static struct pause *newest_pause; /* the newest that matches decides */

static void note(enum ct_note_kind kind, uint32_t id, const char *text)
{
    ct_image_note((struct ct_note){.kind = kind, .id = id}, ct_span_of(text), ct_span_of(""));
}

enum ct_level ct_level_of(const struct ct_function *function)
{
    if (function->is_paused)
        return CT_LEVEL_OFF;
    return function->rule_level == CT_LEVEL_TIME && function->is_throttled ? CT_LEVEL_COUNT : function->rule_level;
}

void ct_levels_update_site(struct ct_site *site, const struct ct_function *function)
{
    uint8_t level = ct_level_of(function);
    /* The release lets no hook see an untimed site before it can see any_untimed. */
    __atomic_store_n(&site->route.level, level == CT_LEVEL_TIME && site->plan ? CT_LEVEL_TIME_WITH_VALUES : level,
                     __ATOMIC_RELEASE);
}

static void update_sites(struct ct_function *function)
{
    if (ct_level_of(function) != CT_LEVEL_TIME)
        ct_levels.any_untimed = function->was_ever_untimed = true;
    for (struct ct_site *site = function->sites; site; site = site->sibling)
        ct_levels_update_site(site, function);
}

/* Returns whether any rule matched. */
static bool apply_rules(struct ct_function *function)
{
    const struct rule *last_match = NULL;
    for (size_t i = filter ? filter->count : 0; i--;) {
        struct rule *rule = filter->rules[i];
        if ((last_match && rule->has_matched) || !ct_function_matches(function, rule->parsed.selector))
            continue;
        if (!rule->has_matched)
            note(CT_NOTE_RULE_MATCHED, rule->id, "");
        rule->has_matched = true;
        last_match = last_match ? last_match : rule;
    }
    function->rule_level = last_match ? last_match->parsed.level : CT_LEVEL_TIME;
    return last_match;
}

void ct_levels_assign(struct ct_function *function)
{
    apply_rules(function);
    const struct pause *pause = newest_pause;
    while (pause && !(pause->is_in_force && ct_function_matches(function, ct_span_of(pause->selector))))
        pause = pause->older;
    function->is_paused = pause && pause->paused;
    update_sites(function);
}

static bool is_text(const char *string, struct ct_span text)
{
    return strlen(string) == text.length && memcmp(string, text.chars, text.length) == 0;
}

static struct rule *keep_rule(struct ct_filter_rule parsed)
{
    static struct ct_map by_hash;
    uint64_t hash = ct_hash_bytes(parsed.text.chars, parsed.text.length) | 1;
    struct rule *rule = ct_map_find(&by_hash, hash);
    if (rule && is_text(rule->text, parsed.text))
        return rule;
    if (!(rule = ct_arena_take(sizeof *rule + parsed.text.length + 1)))
        return NULL;
    memcpy(rule->text, parsed.text.chars, parsed.text.length);
    parsed.selector.chars = rule->text + (parsed.selector.chars - parsed.text.chars);
    parsed.text.chars = rule->text;
    rule->parsed = parsed;
    rule->older = newest_rule;
    rule->id = newest_rule ? newest_rule->id + 1 : 0;
    newest_rule = rule;
    ct_map_put(&by_hash, hash, rule);
    note(CT_NOTE_RULE, rule->id, rule->text);
    return rule;
}

static void add_to_filter(struct rule *rule)
{
    if (!filter || filter->count == filter->capacity) {
        size_t count = filter ? filter->count : 0;
        struct filter *larger = ct_arena_take(sizeof *larger + (2 * count + 6) * sizeof(struct rule *));
        if (!larger)
            return;
        *larger = (struct filter){count, 2 * count + 6};
        for (size_t i = 0; i < count; i++)
            larger->rules[i] = filter->rules[i];
        filter = larger;
    }
    filter->rules[filter->count] = rule;
    __atomic_store_n(&filter->count, filter->count + 1, __ATOMIC_RELEASE);
}

int ct_levels_set_rules(struct ct_span rules)
{
    if (filter)
        filter->count = 0;
    struct ct_filter_parser parser = ct_filter_parse(rules);
    for (struct ct_filter_rule parsed; ct_filter_next(&parser, &parsed);) {
        struct rule *rule = parsed.fault ? NULL : keep_rule(parsed);
        if (rule)
            add_to_filter(rule);
    }
    int matched = 0;
    for (struct ct_function *function = ct_functions_first(); function; function = function->next) {
        matched += apply_rules(function);
        update_sites(function);
    }
    return matched;
}

static void remember_pause(struct ct_span selector, bool paused)
{
    struct pause *pause = NULL;
    bool covers_all = is_text("*", selector);
    for (struct pause **link = &newest_pause; *link;) {
        (*link)->is_in_force &= !covers_all;
        if (is_text((*link)->selector, selector)) {
            pause = *link;
            *link = pause->older;
        } else {
            link = &(*link)->older;
        }
    }
    if (!pause && !(pause = ct_arena_take(sizeof *pause + selector.length + 1)))
        return;
    memcpy(pause->selector, selector.chars, selector.length);
    pause->older = newest_pause;
    pause->is_in_force = true;
    pause->paused = paused;
    newest_pause = pause;
}

int ct_levels_set_paused(struct ct_span selector, bool paused)
{
    remember_pause(selector, paused);
    int matched = 0;
    for (struct ct_function *function = ct_functions_first(); function; function = function->next) {
        if (ct_function_matches(function, selector)) {
            function->is_paused = paused;
            update_sites(function);
            matched++;
        }
    }
    return matched;
}

void ct_levels_throttle(struct ct_function *function)
{
    uint64_t calls = function->recent_calls;
    if (calls < ct_levels.throttle_calls)
        return;
    if (!function->is_throttled && function->recent_ticks / calls < ct_levels.throttle_mean_ticks) {
        function->is_throttled = true;
        note(CT_NOTE_THROTTLED, function->id, "");
        update_sites(function);
    }
    /* A function is judged afresh each time: it gets cheaper once its callees have been throttled. */
    function->recent_calls = function->recent_ticks = 0;
}

void ct_levels_read_mail(void)
{
    static char text[CT_MAILBOX_BYTES];
    for (struct ct_mail mail; ct_mail_peek(&ct_image.spool, &mail, text); ct_mail_done(&ct_image.spool, mail)) {
        if (mail.kind == CT_MAIL_FILTER)
            ct_levels_set_rules((struct ct_span){text, mail.text_bytes});
        else
            ct_levels_set_paused((struct ct_span){text, mail.text_bytes}, mail.kind == CT_MAIL_PAUSE);
    }
}

static void publish_again(void)
{
    for (const struct rule *rule = newest_rule; rule; rule = rule->older) {
        note(CT_NOTE_RULE, rule->id, rule->text);
        if (rule->has_matched)
            note(CT_NOTE_RULE_MATCHED, rule->id, "");
    }
    if (!ct_levels.throttle_calls)
        return;
    for (const struct ct_function *function = ct_functions_first(); function; function = function->next)
        if (function->is_throttled)
            note(CT_NOTE_THROTTLED, function->id, "");
}

void ct_levels_start(void)
{
    static bool has_started;
    const struct ct_settings *settings = &ct_environment.settings;
    if (has_started) {
        publish_again();
        return;
    }
    has_started = true;
    if (settings->min_duration_ns)
        ct_levels.min_duration_ticks = ct_clock_ticks_in(settings->min_duration_ns);
    if ((ct_levels.throttle_calls = settings->throttle_calls))
        ct_levels.throttle_mean_ticks = ct_clock_ticks_in(settings->throttle_mean_ns);
    ct_levels_set_rules(settings->filter);
    if (settings->start_paused)
        ct_levels_set_paused(ct_span_of("*"), true);
}
