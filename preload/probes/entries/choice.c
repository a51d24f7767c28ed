#include "preload/probes/entries/choice.h"

#include "common/base/glob.h"
#include "preload/code/selectors.h"
#include "preload/host/environment.h"
#include "preload/probes/entries/code.h"
#include "preload/probes/entries/routines.h"

#include <errno.h>

static bool is_in_system_folder(const char *path)
{
    static const char FOLDERS[] =
        "/lib/*;/lib64/*;/usr/lib/*;/usr/lib64/*;/usr/libexec/*;/bin/*;/sbin/*;/usr/bin/*;/usr/sbin/*";
    return ct_globs_match(ct_span_of(FOLDERS), path);
}

static bool is_program(const struct ct_module *module)
{
    return module->object == _r_debug.r_map;
}

static bool some_function_has_pad(const struct ct_module *module)
{
    enum {
        MOST_LOOKS = 64
    };
    struct ct_fde_index index = ct_routines_index(module);
    for (size_t number = 0; number < index.count; number += index.count / MOST_LOOKS + 1) {
        struct ct_fde fde = ct_fde_at(index, number);
        if (fde.end > fde.start && ct_range_holds(ct_module_code_at(module, fde.start), fde.end - 1) &&
            ct_cpu_find_pad(&(struct ct_routine){.start = fde.start, .size_bytes = fde.end - fde.start}))
            return true;
    }
    return false;
}

/* Linkers can drop these tables, and a few functions can have pads among many that have none. So both are asked. */
static bool has_pads(const struct ct_module *module)
{
    if (some_function_has_pad(module))
        return true;
    struct ct_elf file = ct_elf_map(is_program(module) ? "/proc/self/exe" : module->object->l_name);
    bool has_table = ct_elf_contents_named(&file, "__patchable_function_entries").length ||
                     ct_elf_contents_named(&file, "xray_instr_map").length;
    ct_elf_unmap(&file);
    return has_table;
}

static bool is_named(const struct ct_module *module, struct ct_span glob)
{
    return ct_glob_matches(glob, ct_module_file_name(module)) ||
           (is_program(module) && ct_glob_matches(glob, program_invocation_short_name));
}

static enum ct_choice choice_by_globs(struct ct_module *module, struct ct_span selectors)
{
    enum ct_choice choice = CT_CHOOSE_NONE;
    bool is_users = is_program(module) ? ct_module_read(module) : !is_in_system_folder(module->object->l_name);
    while (selectors.length) {
        struct ct_span selector = ct_span_trim(ct_span_split(&selectors, ';'));
        struct ct_span glob;
        if (ct_selector_is_module(selector, &glob) ? is_named(module, glob) : is_users && ct_span_is(selector, "*"))
            return CT_CHOOSE_ALL;
        if (is_users && selector.length && !ct_selector_is_module(selector, &glob))
            choice = CT_CHOOSE_BY_NAME;
    }
    return choice;
}

enum ct_choice ct_choice_for(struct ct_module *module)
{
    if (ct_module_is_fundamental(module))
        return CT_CHOOSE_NONE;
    if (ct_environment.settings.patch.length)
        return choice_by_globs(module, ct_environment.settings.patch);
    bool is_taken = !is_in_system_folder(module->object->l_name) && has_pads(module) && ct_module_read(module) &&
                    !is_in_system_folder(module->path);
    return is_taken ? CT_CHOOSE_PADS : CT_CHOOSE_NONE;
}

bool ct_choice_takes(enum ct_choice choice, struct ct_module *module, const struct ct_routine *routine)
{
    return choice == CT_CHOOSE_ALL || (choice == CT_CHOOSE_PADS && routine->has_pad) ||
           (choice == CT_CHOOSE_BY_NAME &&
            ct_address_matches_any(module, routine->start, ct_environment.settings.patch));
}
