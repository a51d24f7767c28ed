#include "preload/host/environment.h"

#include "common/base/arena.h"
#include "common/base/glob.h"
#include "common/base/map.h"
#include "common/base/system.h"
#include "common/format/spool/broker.h"
#include "common/format/trace/leader.h"
#include "common/settings/filter.h"
#include "common/settings/pattern.h"
#include "preload/host/warn.h"

#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/utsname.h>

struct ct_environment ct_environment;

uint64_t ct_random_id(void)
{
    /* The clock and the pid tell ids apart in a sandbox that forbids getrandom(). */
    uint64_t random = 0;
    syscall(SYS_getrandom, &random, sizeof random, GRND_NONBLOCK);
    return (random ^ ct_hash_word(ct_sys_clock_ns(CLOCK_REALTIME) ^ (uint64_t)syscall(SYS_getpid) << 40)) | 1;
}

/* Programs overwrite their environment strings to set their title. */
static struct ct_span keep(struct ct_span text)
{
    char *copy = ct_arena_take(text.length + 1);
    return copy ? (struct ct_span){memcpy(copy, text.chars, text.length), text.length} : ct_span_of("");
}

/* Shells define their own getenv() and setenv(), so environ is used directly. */
static char *const *variables(void)
{
    static char *const NONE[] = {NULL};
    return environ ?: ct_environment.first_variables ?: NONE;
}

char *const *ct_environment_find(char *const *variables, struct ct_span name)
{
    for (char *const *entry = variables; entry && *entry; entry++)
        if (strncmp(*entry, name.chars, name.length) == 0 && (*entry)[name.length] == '=')
            return entry;
    return NULL;
}

bool ct_environment_preloads_us(char *const *variables)
{
    char *const *preload = ct_environment_find(variables, ct_span_of("LD_PRELOAD"));
    return preload && ct_globs_match(ct_span_of("*libcalltime*"), *preload);
}

static const char *value_of(struct ct_span name)
{
    char *const *entry = ct_environment_find(variables(), name);
    return entry ? *entry + name.length + 1 : "";
}

void ct_environment_export(char *assignment)
{
    struct ct_span rest = ct_span_of(assignment);
    char **existing = (char **)ct_environment_find(environ, ct_span_split(&rest, '='));
    if (existing)
        *existing = assignment;
    if (existing || !environ || !*assignment)
        return;
    size_t count = 0;
    while (environ[count])
        count++;
    /* Some programs find the auxiliary vector by walking off the end of the environment, so it moves along. */
    extern void *__libc_stack_end;
    const Elf64_auxv_t *auxiliary = (const Elf64_auxv_t *)(environ + count + 1);
    size_t auxiliary_count = 0;
    while ((void *)environ > __libc_stack_end && auxiliary[auxiliary_count].a_type != AT_NULL)
        auxiliary_count++;
    char **grown = ct_arena_take((count + 2) * sizeof *grown + (auxiliary_count + 1) * sizeof *auxiliary);
    if (!grown)
        return;
    memcpy(grown, environ, count * sizeof *grown);
    grown[count] = assignment;
    memcpy(grown + count + 2, auxiliary, auxiliary_count * sizeof *auxiliary);
    environ = grown;
}

static bool is_setting(const char *entry)
{
    return strncmp(entry, CT_SETTING_PREFIX, strlen(CT_SETTING_PREFIX)) == 0 &&
           strncmp(entry, CT_RECORDING_VARIABLE, strlen(CT_RECORDING_VARIABLE)) != 0;
}

static uint64_t settings_hash(void)
{
    uint64_t sum = 0;
    for (char *const *entry = variables(); *entry; entry++)
        if (is_setting(*entry))
            sum += ct_hash_bytes(*entry, strlen(*entry));
    return sum;
}

/* Returns whether these settings are new to the recording, so that a script's every command does not warn again. */
static bool join_recording(void)
{
    uint64_t hash = settings_hash();
    const char *passed = value_of(ct_span_of(CT_RECORDING_VARIABLE));
    struct ct_text text = {0};
    if (strlen(passed) > CT_RECORDING_FOLDER_AT && ct_hex_word(passed)) {
        ct_environment.recording = ct_hex_word(passed);
        ct_environment.is_launched = passed[CT_RECORDING_LAUNCHED_AT] == '1';
        ct_environment.folder = keep(ct_span_of(passed + CT_RECORDING_FOLDER_AT)).chars;
        if (ct_hex_word(passed + CT_RECORDING_HASH_AT) == hash)
            return false;
    } else {
        ct_environment.recording = ct_leader_recording_id(ct_random_id());
        bool has_folder = syscall(SYS_getcwd, text.chars, sizeof text.chars) > 0 && text.chars[0] == '/';
        ct_environment.folder = has_folder ? keep(ct_span_of(text.chars)).chars : ".";
    }
    ct_text_add(&text, CT_RECORDING_VARIABLE "=");
    ct_text_add_hex(&text, ct_environment.recording);
    ct_text_add(&text, ":");
    ct_text_add_hex(&text, hash);
    ct_text_add(&text, ct_environment.is_launched ? ":1:" : ":0:");
    ct_text_add(&text, ct_environment.folder);
    ct_environment_export((char *)keep(ct_span_of(text.chars)).chars);
    return true;
}

static void read_setting(const char *entry, bool warns)
{
    struct ct_span value = keep(ct_span_of(entry));
    struct ct_span name = keep(ct_span_split(&value, '='));
    const struct ct_setting *setting = ct_setting_find(ct_span_skip(name, strlen(CT_SETTING_PREFIX)));
    if (!setting && warns)
        ct_warn("ignoring ", name.chars, ": there is no such setting", NULL);
    if (setting && !ct_setting_apply(setting, value, &ct_environment.settings) && warns)
        ct_warn("ignoring ", entry, ": expected ", setting->expected, NULL);
}

static struct ct_span read_rule_file(const char *path, bool warns)
{
    char *text = ct_sys_allocate(CT_MAX_FILTER_BYTES + 1);
    int fd = text ? ct_sys_open(path, O_RDONLY) : -1;
    long length = fd < 0 ? -1 : 0;
    if (fd >= 0) {
        syscall(SYS_fcntl, fd, F_SETFL, 0); /* it may be a pipe */
        for (long got = 1; got > 0 && length <= CT_MAX_FILTER_BYTES;) {
            got = syscall(SYS_read, fd, text + length, CT_MAX_FILTER_BYTES + 1 - length);
            length = got < 0 ? -1 : length + got;
        }
        ct_sys_close(fd);
    }
    if (length >= 0 && length <= CT_MAX_FILTER_BYTES)
        return (struct ct_span){text, length};
    if (warns)
        ct_warn("ignoring the rule file ", path, ": ", length < 0 ? strerrordesc_np(errno) : "it is over 1 MiB", NULL);
    return (struct ct_span){0};
}

static void read_filter(bool warns)
{
    struct ct_span *filter = &ct_environment.settings.filter;
    struct ct_text source = {0};
    if (ct_span_take_prefix(filter, "@")) {
        ct_environment_resolve(&source, ct_span_trim(*filter));
        *filter = read_rule_file(source.chars, warns);
    } else {
        ct_text_add(&source, CT_SETTING_PREFIX "FILTER");
    }
    if (warns)
        ct_warn_of_bad_rules(source.chars, *filter);
}

bool ct_environment_read(void)
{
    int kept = errno;
    bool is_privileged = getauxval(AT_SECURE);
    errno = kept;
    if (is_privileged)
        return false;
    ct_warn_remember_stderr();
    bool warns = join_recording();
    ct_environment.settings = ct_settings_default();
    for (char *const *entry = variables(); *entry; entry++)
        if (is_setting(*entry))
            read_setting(*entry, warns);
    read_filter(warns);
    ct_environment.is_preloaded = ct_environment_preloads_us(variables());
    const char *secrets = value_of(ct_span_of(CT_BROKER_VARIABLE));
    if (ct_environment.is_launched && strlen(secrets) == 2 * sizeof ct_broker.secrets)
        ct_broker = (struct ct_broker){.recording = ct_environment.recording,
                                       .secrets = {ct_hex_word(secrets), ct_hex_word(secrets + 16)}};
    return true;
}

void ct_environment_resolve(struct ct_text *resolved, struct ct_span path)
{
    if (!path.length || path.chars[0] != '/') {
        ct_text_add(resolved, ct_environment.folder);
        ct_text_add(resolved, "/");
    }
    ct_text_add_bytes(resolved, path.chars, path.length);
}

void ct_environment_output(struct ct_text *path)
{
    struct ct_text expanded = {0};
    struct ct_pattern_piece piece;
    struct utsname names = {0};
    for (struct ct_span rest = ct_environment.settings.output; rest.length && ct_pattern_next(&rest, &piece);) {
        if (piece.kind == CT_PIECE_TEXT)
            ct_text_add_bytes(&expanded, piece.text.chars, piece.text.length);
        else if (piece.kind == CT_PIECE_PID)
            ct_text_add_decimal(&expanded, ct_live.pid);
        else if (piece.kind == CT_PIECE_VARIABLE)
            ct_text_add(&expanded, value_of(piece.text));
        else if (syscall(SYS_uname, &names) == 0)
            ct_text_add(&expanded, names.nodename);
    }
    ct_environment_resolve(path, ct_span_of(expanded.chars));
    path->overflowed |= expanded.overflowed;
}
