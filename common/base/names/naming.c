#include "common/base/names/naming.h"

#include "common/base/demangle.h"
#include "common/base/glob.h"
#include "common/base/map.h"

enum {
    MOST_JOINED_NAMES = 256
};

struct name_writer {
    char *next; /* always at a NUL */
    char *last;
};

static void add_text(struct name_writer *writer, const char *text)
{
    while (*text && writer->next < writer->last)
        *writer->next++ = *text++;
    *writer->next = '\0';
}

static void add_demangled(struct name_writer *writer, const char *symbol)
{
    ct_demangle(symbol, CT_NAME_QUALIFIED, writer->next, writer->last - writer->next + 1);
    writer->next += strlen(writer->next);
}

static void add_place(struct name_writer *writer, const struct ct_named *function)
{
    add_text(writer, *function->module ? function->module : "?");
    add_text(writer, "+0x");
    for (int shift = 60; shift >= 0; shift -= 4)
        if (function->address >> shift || !shift)
            add_text(writer, (const char[]){"0123456789abcdef"[function->address >> shift & 0xF], '\0'});
}

/* Returns the symbol after this one, or NULL. Its role is the byte before it. */
static const char *next_symbol(const struct ct_named *function, const char *symbol)
{
    size_t offset = symbol - function->symbols.chars + strlen(symbol) + 2;
    return offset < function->symbols.length ? function->symbols.chars + offset : NULL;
}

/* Overloads and a constructor's variants have one name, which is printed once. */
static void add_printed_name(struct name_writer *writer, const struct ct_named *function)
{
    const char *own = function->symbols.chars;
    for (const char *other = own; (other = next_symbol(function, other));)
        if (other[-1] == CT_SYMBOL_WRITTEN)
            own = other;
    char *name = writer->next;
    add_demangled(writer, own);
    uint64_t hashes[MOST_JOINED_NAMES] = {ct_hash_bytes(name, writer->next - name)};
    size_t count = 1;
    for (const char *other = function->symbols.chars; (other = next_symbol(function, other));) {
        if (other[-1] != CT_SYMBOL_FOLDED)
            continue;
        char *end = writer->next;
        add_text(writer, " | ");
        if (count == MOST_JOINED_NAMES) {
            add_text(writer, "...");
            return;
        }
        name = writer->next;
        add_demangled(writer, other);
        hashes[count] = ct_hash_bytes(name, writer->next - name);
        size_t same = 0;
        while (hashes[same] != hashes[count])
            same++;
        if (same == count)
            count++;
        else
            *(writer->next = end) = '\0';
    }
}

bool ct_named_is_plain(const struct ct_named *function)
{
    const char *symbol = function->symbols.chars;
    return function->symbols.length && symbol[0] != '_' && strlen(symbol) == function->symbols.length;
}

struct ct_span ct_named_spell(const struct ct_named *function, char *buffer, size_t size_bytes)
{
    struct name_writer writer = {buffer, buffer + size_bytes - 1};
    const char *first = function->symbols.chars;
    if (!function->symbols.length || !*first) {
        add_place(&writer, function);
        return ct_spellings_of(buffer);
    }
    bool has_others = next_symbol(function, first);
    writer.last = buffer + size_bytes / 2;
    add_printed_name(&writer, function);
    writer.last = buffer + size_bytes - 1;
    for (const char *symbol = first; has_others && symbol && writer.next < writer.last;
         symbol = next_symbol(function, symbol)) {
        writer.next++;
        add_demangled(&writer, symbol);
    }
    return (struct ct_span){buffer, writer.next - buffer + 1};
}

bool ct_named_matches(const struct ct_named *function, struct ct_span spellings, struct ct_span selector)
{
    for (const char *name = spellings.chars; name < spellings.chars + spellings.length; name += strlen(name) + 1)
        if (ct_selector_matches(selector, name, function->module))
            return true;
    return function->symbols.length && ct_glob_is(selector, function->symbols.chars);
}
