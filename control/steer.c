/* The commands that change what a running program records: pause, resume, restart and filter. */
#include "common/base/glob.h"
#include "common/base/machine.h"
#include "common/format/spool/mail.h"
#include "common/settings/filter.h"
#include "control/commands.h"
#include "control/names.h"
#include "control/rules.h"
#include "control/say.h"

#include <errno.h>

struct order {
    struct ct_mail mail;
    const char *text;
    bool restarts;
    GArray *selectors;    /* struct ct_span */
    GHashTable *distinct; /* the functions that matched */
};

/* Returns NULL, or the reason why the order could not be sent. */
static const char *send_to(struct ct_process *process, struct ct_drain drain, const struct order *order,
                           const GArray *ids)
{
    if (!ct_spool_map_new_blocks(&process->spool, process->fd, true) ||
        (order->restarts && !ct_drain_restart(&drain, (const uint32_t *)ids->data, ids->len)))
        return g_strerror(errno);
    if (!ct_mail_send(&process->spool, order->mail, order->text))
        return "it has made no call since many earlier commands";
    /* A thread that started meanwhile may have looked for mail before it came. */
    if (!ct_spool_map_new_blocks(&process->spool, process->fd, true))
        return g_strerror(errno);
    ct_mail_ring(&process->spool);
    return NULL;
}

static bool is_living(const struct ct_recording *recording, uint64_t image)
{
    for (guint i = 0; i < recording->processes->len; i++)
        if (((const struct ct_process *)recording->processes->pdata[i])->spool.header->image == image)
            return true;
    return false;
}

/* Writes the restart for each process that has ended, by treating it as one with an empty spool. */
static bool restart_ended(const struct ct_recording *recording, GHashTable *notebooks, const struct order *order)
{
    g_autoptr(GList) images = g_hash_table_get_keys(notebooks);
    g_autofree struct ct_spool_header *header = g_new0(struct ct_spool_header, 1);
    struct ct_process ended = {.spool.header = header};
    struct ct_drain drain = ct_recording_drain(recording, &ended);
    header->recording = recording->header.recording;
    for (const GList *link = images; link; link = link->next) {
        header->image = *(const uint64_t *)link->data;
        if (is_living(recording, header->image))
            continue;
        g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        ct_names_match(notebooks, header->image, order->selectors, ids, order->distinct);
        if (!ct_drain_restart(&drain, (const uint32_t *)ids->data, ids->len))
            return false;
    }
    return true;
}

static int send_to_all(struct ct_recording *recording, const struct order *order)
{
    int status = CT_EXIT_DONE;
    ct_machine_learn_clock_offset();
    g_autoptr(GHashTable) notebooks = ct_names_read(recording);
    if (order->restarts && !(ct_recording_seal(recording, true) && restart_ended(recording, notebooks, order)))
        status = ct_fail(CT_EXIT_FAILED, "cannot restart the processes that have ended: %s", g_strerror(errno));
    for (guint i = 0; i < recording->processes->len; i++) {
        struct ct_process *process = recording->processes->pdata[i];
        g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        ct_names_match(notebooks, process->spool.header->image, order->selectors, ids, order->distinct);
        struct ct_output output;
        struct ct_drain drain = ct_recording_drain(recording, process);
        drain.output = &output;
        bool held = ct_recording_hold(recording, &output);
        const char *fault = held ? send_to(process, drain, order, ids) : g_strerror(errno);
        if (held)
            ct_output_close(&output);
        if (fault)
            status = ct_fail(CT_EXIT_FAILED, "cannot reach process %u: %s", process->spool.header->info.pid, fault);
    }
    return status;
}

/* Keeps the rules and drops the comments, which would only fill the mailbox. */
static bool read_filter(const char *argument, GString *text, GArray *selectors)
{
    g_autoptr(GString) rules = ct_rules_load("the rules", argument);
    if (!rules)
        return false;
    struct ct_filter_rule rule;
    struct ct_filter_parser parser = ct_filter_parse((struct ct_span){rules->str, rules->len});
    while (ct_filter_next(&parser, &rule))
        g_string_append_printf(text, "%.*s\n", (int)rule.text.length, rule.text.chars);
    parser = ct_filter_parse((struct ct_span){text->str, text->len});
    while (ct_filter_next(&parser, &rule))
        g_array_append_val(selectors, rule.selector);
    return true;
}

int ct_command_steer(char **arguments)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GArray) selectors = g_array_new(FALSE, FALSE, sizeof(struct ct_span));
    g_autoptr(GHashTable) distinct = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    enum ct_mail_kind kind = g_str_equal(arguments[0], "filter")  ? CT_MAIL_FILTER
                             : g_str_equal(arguments[0], "pause") ? CT_MAIL_PAUSE
                                                                  : CT_MAIL_RESUME;
    if (kind != CT_MAIL_FILTER) {
        struct ct_span selector = ct_span_trim(ct_span_of(arguments[2] ?: "*"));
        if (ct_selector_is_file(selector, &(struct ct_span){0}))
            return ct_fail(CT_EXIT_USAGE, CT_NO_FILE_GLOBS);
        g_string_append_len(text, selector.chars, (gssize)selector.length);
        g_array_append_val(selectors, selector);
    } else if (!read_filter(arguments[2], text, selectors)) {
        return CT_EXIT_USAGE;
    }
    if (text->len + sizeof(struct ct_mail) > CT_MAILBOX_BYTES)
        return ct_fail(CT_EXIT_USAGE, "a running program takes at most %d KiB of rules", CT_MAILBOX_BYTES >> 10);

    g_autoptr(CtRecording) recording = ct_recording_open_or_say(arguments[1]);
    if (!recording)
        return CT_EXIT_FAILED;
    if (!recording->processes->len)
        return ct_fail(CT_EXIT_FAILED, "%s: the recording has finished; no process is running", arguments[1]);
    struct order order = {{kind, text->len}, text->str, g_str_equal(arguments[0], "restart"), selectors, distinct};
    int status = send_to_all(recording, &order);
    guint matched = g_hash_table_size(distinct);
    ct_say("%u function%s matched%s", matched, matched == 1 ? "" : "s",
           !matched && selectors->len ? ct_names_near(recording, *(struct ct_span *)selectors->data).chars : "");
    return status;
}
