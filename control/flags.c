#include "control/commands.h"
#include "control/say.h"

#include <stdbool.h>
#include <string.h>

/* A pad is room for one jump. */
static const char X86_64_PADS[] = "-g -fpatchable-function-entry=5";
static const char AARCH64_PADS[] = "-g -fpatchable-function-entry=1";

/* An ifunc resolver calls the hooks while the program is being relocated, which crashes unless they are bound by then.
 * gcc leaves out the C++ library, but not all of /usr/include: it goes by where a function was first declared, and so
 * would hide a program's own malloc. Its cross-jumping loses the arguments of inlined calls. clang would warn of the
 * linker's flag when it only compiles. */
static const char GCC_HOOKS[] = "-g -finstrument-functions -Wl,-z,now "
                                "-finstrument-functions-exclude-file-list=/include/c++/,/lib/gcc/ -fno-crossjumping";
static const char CLANG_HOOKS[] = "-g -finstrument-functions -Wl,-z,now -Wno-unused-command-line-argument";

/* compiler may have words of its own, as in "ccache gcc". Returns its stdout, or NULL if it cannot be run. */
static char *ask(const char *compiler, const char *question, GError **error)
{
    g_autofree char *command = g_strconcat(compiler, " ", question, NULL);
    g_autofree char *complaints = NULL;
    char *answer = NULL;
    g_spawn_command_line_sync(command, &answer, &complaints, NULL, error);
    return answer;
}

static int answer_for_other(const char *compiler, bool wants_inlined)
{
    g_autofree char *version = ask(compiler, "--version", NULL);
    if (!version || !g_str_has_prefix(version, "rustc "))
        return ct_fail(CT_EXIT_FAILED, "%s is none of gcc, gfortran, clang and rustc", compiler);
    if (wants_inlined)
        return ct_fail(CT_EXIT_FAILED, "rustc cannot instrument inlined functions; mark them #[inline(never)]");
    return ct_fail(CT_EXIT_DONE, "rustc needs no flags; record the ordinary build with calltime run --patch '*'");
}

int ct_command_flags(char **arguments)
{
    const char *compiler = NULL;
    bool wants_inlined = false;
    while (*++arguments) {
        if (g_str_equal(*arguments, "--inlined"))
            wants_inlined = true;
        else if (compiler || **arguments == '-')
            return ct_fail(CT_EXIT_USAGE, "usage: calltime flags [--inlined] [COMPILER]");
        else
            compiler = *arguments;
    }
    compiler = compiler ?: g_getenv("CC") ?: "cc";

    g_autoptr(GError) error = NULL;
    g_autofree char *macros = ask(compiler, "-dM -E -x c /dev/null", &error);
    if (!macros)
        return ct_fail(CT_EXIT_FAILED, "cannot run %s: %s", compiler, error->message);
    if (!strstr(macros, "__GNUC__"))
        return answer_for_other(compiler, wants_inlined);
    if (wants_inlined)
        ct_say("%s", strstr(macros, "__clang__") ? CLANG_HOOKS : GCC_HOOKS);
    else
        ct_say("%s", strstr(macros, "__aarch64__") ? AARCH64_PADS : X86_64_PADS);
    return CT_EXIT_DONE;
}
