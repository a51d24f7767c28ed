#include "control/explain.h"

#include "common/base/elf.h"
#include "control/say.h"

#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_linked_statically(const char *path)
{
    struct ct_elf elf = ct_elf_map(path);
    bool is_static = ct_elf_contents_named(&elf, ".text").length && !ct_elf_contents_named(&elf, ".interp").length;
    ct_elf_unmap(&elf);
    return is_static;
}

void ct_explain_empty_recording(const struct ct_run_options *options)
{
    g_autofree char *program = g_find_program_in_path(options->program[0]);
    g_autofree char *output = g_strndup(options->settings.output.chars, options->settings.output.length);
    g_autofree char *folder = g_path_get_dirname(output);
    struct stat status;
    if (g_str_equal(output, "/dev/null"))
        return;
    if (!strchr(folder, '%') && access(folder, W_OK) != 0)
        ct_fail(0, "nothing was recorded: %s cannot be written", output);
    else if (program && is_linked_statically(program))
        ct_fail(0, "nothing was recorded: %s is linked statically, so LD_PRELOAD cannot reach it", options->program[0]);
    else if (program && stat(program, &status) == 0 && status.st_mode & S_ISUID && status.st_uid != getuid())
        ct_fail(0, "nothing was recorded: %s is setuid, so the loader ignores LD_PRELOAD", options->program[0]);
    else
        ct_fail(0,
                "nothing was recorded; the program needs -finstrument-functions and dynamic linking, whatever starts "
                "it must keep LD_PRELOAD, and it must be able to write %s",
                output);
}
