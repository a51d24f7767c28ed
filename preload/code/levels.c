#include "preload/code/levels.h"

#include "common/base/arena.h"
#include "common/format/spool/mail.h"
#include "common/settings/settings.h"
#include "common/settings/triggers.h"
#include "preload/code/selectors.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/host/features.h"
#include "preload/output/notes.h"
#include "preload/output/spool.h"

struct ct_levels ct_levels;

/* Kept once for each distinct text, so that a program can switch rules for ever in constant space. */
struct kept_rule {
    struct kept_rule *older;
    struct ct_filter_rule parsed;
    uint32_t id;
    bool has_matched;
    char text[];
};

/* The last pause or resume with one selector. Of those that match a function, the latest decides. */
struct pause {
    struct pause *older;
    uint64_t command; /* counts up by twos, plus 1 for a pause; one store changes both */
    char selector[];
};

static struct kept_rule *newest_rule;
static struct filter {
    size_t count;
    size_t capacity;
    struct kept_rule *rules[];
} * filter, *spare_filter;
static struct pause *newest_pause;

/* The globs of CALLTIME_VALUES, CALLTIME_PATCH and CALLTIME_TRIGGER are kept as the first rules. They set no level, but
 * the trace says if they matched. */
static struct kept_rule *newest_glob;

/* Some functions may not have heard of the latest change yet. A child that is forked meanwhile tells them again. */
static volatile bool is_changing;

static void note(enum ct_note_kind kind, uint32_t id, const char *text)
{
    ct_notes_write_text((struct ct_note){.kind = kind, .id = id}, text);
}

static enum ct_level level_of(const struct ct_function *function)
{
    if (function->is_paused)
        return CT_LEVEL_OFF;
    return function->rule_level == CT_LEVEL_TIME && (function->is_throttled || function->is_never_timed)
               ? CT_LEVEL_COUNT
               : function->rule_level;
}

void ct_levels_update_site(struct ct_site *site, const struct ct_function *function)
{
    uint8_t level = function->level;
    if (level == CT_LEVEL_TIME && (site->plan || function->trigger_ticks))
        level = CT_LEVEL_TIME_IN_C;
    /* The release lets no hook see an untimed site before it can see any_untimed. */
    __atomic_store_n(&site->route.level, level, __ATOMIC_RELEASE);
}

static void mark_throttled(struct ct_function *function)
{
    if (!function->is_throttled)
        note(CT_NOTE_THROTTLED, function->id, "");
    function->is_throttled = true;
}

static bool prepare_features(struct ct_function *function, enum ct_level level)
{
    CT_FOR_FEATURES_WITH(level_changing, feature)
    if (level != function->level && !feature->level_changing(function, level))
        return false;
    return true;
}

static void update_sites(struct ct_function *function)
{
    enum ct_level level = level_of(function);
    if (!prepare_features(function, level)) {
        mark_throttled(function);
        prepare_features(function, level = CT_LEVEL_COUNT);
    }
    if (level != CT_LEVEL_TIME)
        ct_levels.any_untimed = function->was_ever_untimed = true;
    ct_levels.any_counted |= level == CT_LEVEL_COUNT;
    ct_levels.any_counted_at_any_length |= level == CT_LEVEL_COUNT && !function->is_throttled;
    function->level = level;
    for (struct ct_site *site = function->sites; site; site = site->sibling)
        ct_levels_update_site(site, function);
}

static bool try_rule(struct kept_rule *rule, struct ct_function *function)
{
    if (!ct_function_matches(function, rule->parsed.selector))
        return false;
    if (!rule->has_matched)
        note(CT_NOTE_RULE_MATCHED, rule->id, "");
    return rule->has_matched = true;
}

static bool may_be_throttled(const struct ct_function *function)
{
    return !function->trigger_ticks && (!function->is_chosen || ct_levels.throttle_calls);
}

/* Returns whether any rule matched. */
static bool apply_rules(struct ct_function *function)
{
    const struct kept_rule *last_match = NULL;
    for (size_t i = filter ? filter->count : 0; i--;) {
        struct kept_rule *rule = filter->rules[i];
        if (!(last_match && rule->has_matched) && try_rule(rule, function) && !last_match)
            last_match = rule;
    }
    function->rule_level = last_match ? last_match->parsed.level : CT_LEVEL_TIME;
    if (function->trigger_ticks && function->rule_level == CT_LEVEL_COUNT)
        function->rule_level = CT_LEVEL_TIME;
    function->is_chosen = (last_match || function->trigger_ticks) && function->rule_level == CT_LEVEL_TIME;
    CT_FOR_FEATURES_WITH(chooses, feature)
    function->is_chosen |= feature->chooses(function);
    function->is_throttled &= may_be_throttled(function);
    return last_match;
}

/* Of the triggers that name the function, the shortest decides. */
static void apply_triggers(struct ct_function *function)
{
    struct ct_trigger trigger;
    for (struct ct_span rest = ct_environment.settings.triggers; ct_trigger_next(&rest, &trigger);) {
        uint64_t ticks = ct_function_matches(function, trigger.glob) ? ct_clock_ticks_in(trigger.limit_ns) : 0;
        if (ticks && (!function->trigger_ticks || ticks < function->trigger_ticks))
            function->trigger_ticks = ticks;
    }
}

void ct_levels_assign(struct ct_function *function)
{
    apply_triggers(function);
    apply_rules(function);
    for (struct kept_rule *rule = newest_glob; rule; rule = rule->older)
        if (!rule->has_matched)
            try_rule(rule, function);
    uint64_t latest = 0;
    for (const struct pause *pause = newest_pause; pause; pause = pause->older)
        if (pause->command > latest && ct_function_matches(function, ct_span_of(pause->selector)))
            latest = pause->command;
    function->is_paused = latest % 2;
    update_sites(function);
}

static bool is_text(const char *string, struct ct_span text)
{
    return strlen(string) == text.length && memcmp(string, text.chars, text.length) == 0;
}

static struct kept_rule *keep_rule(struct ct_filter_rule parsed)
{
    static struct ct_map by_hash;
    uint64_t hash = ct_hash_bytes(parsed.text.chars, parsed.text.length) | 1;
    struct kept_rule *rule = ct_map_find(&by_hash, hash);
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
    __atomic_store_n(&newest_rule, rule, __ATOMIC_RELEASE);
    ct_map_put(&by_hash, hash, rule);
    note(CT_NOTE_RULE, rule->id, rule->text);
    return rule;
}

/* The new filter is built in the spare one, and takes over whole or not at all. */
static bool replace_filter(struct ct_span rules)
{
    size_t count = 0;
    struct ct_filter_rule parsed;
    for (struct ct_filter_parser parser = ct_filter_parse(rules); ct_filter_next(&parser, &parsed);)
        count++;
    struct filter *fresh = __atomic_exchange_n(&spare_filter, NULL, __ATOMIC_SEQ_CST);
    if (!fresh || fresh->capacity < count) {
        if (!(fresh = ct_arena_take(sizeof *fresh + 2 * count * sizeof(struct kept_rule *))))
            return false;
        fresh->capacity = 2 * count;
    }
    fresh->count = 0;
    for (struct ct_filter_parser parser = ct_filter_parse(rules); ct_filter_next(&parser, &parsed);)
        if (!parsed.fault && !(fresh->rules[fresh->count++] = keep_rule(parsed)))
            return false;
    is_changing = true;
    spare_filter = __atomic_exchange_n(&filter, fresh, __ATOMIC_SEQ_CST);
    return true;
}

int ct_levels_set_rules(struct ct_span rules)
{
    if (!replace_filter(rules))
        return -1;
    int matched = 0;
    for (struct ct_function *function = ct_functions_first(); function; function = function->next) {
        matched += apply_rules(function);
        update_sites(function);
    }
    is_changing = false;
    return matched;
}

static struct pause *keep_pause(struct ct_span selector)
{
    struct pause *pause = newest_pause;
    while (pause && !is_text(pause->selector, selector))
        pause = pause->older;
    if (pause || !(pause = ct_arena_take(sizeof *pause + selector.length + 1)))
        return pause;
    memcpy(pause->selector, selector.chars, selector.length);
    pause->older = newest_pause;
    __atomic_store_n(&newest_pause, pause, __ATOMIC_RELEASE);
    return pause;
}

int ct_levels_set_paused(struct ct_span selector, bool paused)
{
    static uint64_t commands;
    struct pause *pause = keep_pause(selector);
    if (!pause)
        return -1;
    is_changing = true;
    __atomic_store_n(&pause->command, 2 * ++commands + paused, __ATOMIC_SEQ_CST);
    int matched = 0;
    for (struct ct_function *function = ct_functions_first(); function; function = function->next) {
        if (ct_function_matches(function, selector)) {
            function->is_paused = paused;
            update_sites(function);
            matched++;
        }
    }
    is_changing = false;
    return matched;
}

void ct_levels_throttle(struct ct_function *function)
{
    if (!may_be_throttled(function))
        return;
    mark_throttled(function);
    update_sites(function);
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
    for (const struct kept_rule *rule = newest_rule; rule; rule = rule->older) {
        note(CT_NOTE_RULE, rule->id, rule->text);
        if (rule->has_matched)
            note(CT_NOTE_RULE_MATCHED, rule->id, "");
    }
    if (!ct_levels.any_untimed)
        return;
    for (const struct ct_function *function = ct_functions_first(); function; function = function->next)
        if (function->is_throttled)
            note(CT_NOTE_THROTTLED, function->id, "");
}

static void keep_globs(const char *setting, struct ct_span globs)
{
    while (globs.length) {
        struct ct_span glob = ct_span_trim(ct_span_split(&globs, ';'));
        struct ct_text text = {0};
        ct_text_add(&text, setting);
        struct ct_span selector = {text.chars + text.length, glob.length};
        ct_text_add_bytes(&text, glob.chars, glob.length);
        if (glob.length && !text.overflowed)
            keep_rule((struct ct_filter_rule){.text = {text.chars, text.length}, .selector = selector});
    }
    newest_glob = newest_rule;
}

void ct_levels_start(void)
{
    static bool has_started;
    const struct ct_settings *settings = &ct_environment.settings;
    if (has_started) {
        publish_again();
        for (struct ct_function *function = ct_functions_first(); is_changing && function; function = function->next)
            ct_levels_assign(function);
        is_changing = false;
        return;
    }
    if (settings->min_duration_ns)
        ct_levels.min_duration_ticks = ct_clock_ticks_in(settings->min_duration_ns);
    if ((ct_levels.throttle_calls = settings->throttle_calls))
        ct_levels.throttle_mean_ticks = ct_clock_ticks_in(settings->throttle_mean_ns);
    keep_globs("CALLTIME_VALUES=", settings->values);
    keep_globs("CALLTIME_PATCH=", settings->patch);
    struct ct_trigger trigger;
    for (struct ct_span rest = settings->triggers; ct_trigger_next(&rest, &trigger);)
        keep_globs("CALLTIME_TRIGGER=", trigger.glob);
    ct_levels_set_rules(settings->filter);
    if (settings->start_paused)
        ct_levels_set_paused(ct_span_of("*"), true);
    has_started = true;
}
