#include "plugins/values/compiler.h"

#include <string.h>

static const char *last_of(const char *flags, const char *flag)
{
    const char *last = NULL;
    for (const char *next = flags; (next = strstr(next, flag)); next++)
        last = next;
    return last;
}

static bool is_enabled(const char *flags, const char *on, const char *off, bool otherwise)
{
    const char *last_on = last_of(flags, on);
    const char *last_off = last_of(flags, off);
    return last_on && last_off ? last_on > last_off : last_on || (!last_off && otherwise);
}

/* gcc records its flags in DW_AT_producer unless it is told not to. If even -g is missing there, assume -O2. */
static struct ct_compiler read_gcc_flags(const char *flags)
{
    const char *option = last_of(flags, " -O");
    const char *level = option ? option + strlen(" -O") : strstr(flags, " -g") ? "0" : "2";
    return (struct ct_compiler){
        .is_gcc = true,
        .is_optimised = *level != '0',
        .merges_tails = is_enabled(flags, " -fcrossjumping", " -fno-crossjumping", !strchr("01g ", *level)),
        .keeps_frame_pointer = is_enabled(flags, " -fno-omit-frame-pointer", " -fomit-frame-pointer", false),
        .has_views = strstr(flags, " -g") && !strstr(flags, " -gno-variable-location-views") &&
                     !strstr(flags, " -gstrict-dwarf") && !strstr(flags, " -fno-var-tracking") &&
                     !strstr(flags, " -fselective-scheduling"),
    };
}

struct ct_compiler ct_compiler_of(Dwarf_Die subprogram)
{
    /* Under LTO, a function was compiled with the flags of the unit that holds its abstract origin. */
    const char *producer = ct_die_text(ct_die_unit(ct_die_abstract(subprogram)), DW_AT_producer)
                               ?: ct_die_text(ct_die_unit(subprogram), DW_AT_producer);
    if (producer && strncmp(producer, "GNU ", strlen("GNU ")) == 0)
        return read_gcc_flags(producer);
    /* clang describes call sites only when it optimises, and only from DWARF 4 on. */
    return (struct ct_compiler){.is_optimised = ct_die_has(subprogram, DW_AT_call_all_calls) ||
                                                ct_die_has(subprogram, DW_AT_GNU_all_call_sites) ||
                                                ct_die_version(subprogram) < 4};
}
