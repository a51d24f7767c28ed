#include "preload/host/sandbox.h"

#include "common/base/text.h"
#include "common/format/trace/trace.h"
#include "common/settings/settings.h"
#include "preload/host/runtime.h"

#include <errno.h>
#include <stdarg.h>
#include <unistd.h>

enum {
    MOST_WORDS = 36 << 10,   /* more than the kernel lets a thread have */
    MOST_PASSED_WORDS = 8000 /* an environment string has at most 128 KiB */
};

static const char PREFIX[] = CT_SECCOMP_VARIABLE "=";

/* Each filter is its length, and then its steps. One of length 0 forbids everything. */
static union {
    uint64_t word;
    struct sock_filter step;
} words[MOST_WORDS];
static size_t word_count;

static void inherit(void)
{
    static bool has_looked;
    if (has_looked || !environ)
        return;
    has_looked = true;
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, PREFIX, strlen(PREFIX)) == 0)
            for (size_t left = strlen(*entry + strlen(PREFIX)) / 16; word_count < left && word_count < MOST_WORDS;
                 word_count++)
                words[word_count].word = ct_hex_word(*entry + strlen(PREFIX) + 16 * word_count);
}

bool ct_sandbox_exists(void)
{
    inherit();
    return __atomic_load_n(&word_count, __ATOMIC_ACQUIRE);
}

bool ct_sandbox_allows(long number, const long arguments[CT_SYSCALL_ARGUMENTS])
{
    for (size_t at = 0, end = ct_sandbox_exists() ? word_count : 0; at < end; at += 1 + words[at].word)
        if (words[at].word >= end - at || !ct_seccomp_allows(&words[at + 1].step, words[at].word, number, arguments))
            return false;
    return true;
}

long ct_sandbox_call(long number, const long arguments[CT_SYSCALL_ARGUMENTS])
{
    /* A descriptor that could not be closed would stay in the program's way. */
    bool opens = number == SYS_openat || number == SYS_socket;
    if (ct_sandbox_allows(number, arguments) && (!opens || CT_MAY_CALL(SYS_close, 3)))
        return ct_cpu_long_syscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                                   arguments[5]);
    __atomic_fetch_or(&ct_host_flags, CT_IMAGE_SANDBOXED, __ATOMIC_RELAXED);
    return -EPERM;
}

/* Like the kernel, a filter sees whatever is in the place of arguments that were not given. */
__attribute__((used)) long __wrap_syscall(long number, ...)
{
    long arguments[CT_SYSCALL_ARGUMENTS];
    va_list given;
    va_start(given, number);
    for (size_t i = 0; i < CT_SYSCALL_ARGUMENTS; i++)
        arguments[i] = va_arg(given, long);
    va_end(given);
    long result = ct_sandbox_call(number, arguments);
    if ((unsigned long)result <= -4096UL)
        return result;
    errno = (int)-result;
    return -1;
}

void ct_sandbox_add(const struct sock_filter *filter, size_t length)
{
    inherit();
    if (word_count + 1 + length >= MOST_WORDS) {
        words[0].word = 0;
        return;
    }
    words[word_count].word = length;
    memcpy(&words[word_count + 1], filter, length * sizeof *filter);
    __atomic_store_n(&word_count, word_count + 1 + length, __ATOMIC_SEQ_CST);
}

void ct_sandbox_take_back(size_t length)
{
    if (words[0].word || !length)
        __atomic_store_n(&word_count, word_count - 1 - length, __ATOMIC_SEQ_CST);
}

char *ct_sandbox_variable(void)
{
    static char variable[sizeof PREFIX + (size_t)16 * MOST_PASSED_WORDS];
    char *end = (char *)memcpy(variable, PREFIX, sizeof PREFIX - 1) + sizeof PREFIX - 1;
    bool fits = word_count <= MOST_PASSED_WORDS;
    for (size_t i = 0; i < 16 * (fits ? word_count : 1); i++)
        *end++ = "0123456789abcdef"[fits ? words[i / 16].word >> (60 - i % 16 * 4) & 0xF : 0];
    *end = '\0';
    return variable;
}
