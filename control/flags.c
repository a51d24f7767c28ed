#include "control/commands.h"
#include "control/say.h"

#include <stdbool.h>
#include <string.h>

/* Both sets leave out the tiny functions that cost most to time: clang's those that it inlines, and gcc's those in
 * system headers. gcc's cross-jumping is turned off because it loses the arguments of inlined calls. */
static const char CLANG_FLAGS[] = "-g -finstrument-functions-after-inlining";
static const char GCC_FLAGS[] =
    "-g -finstrument-functions -finstrument-functions-exclude-file-list=/usr/include,/usr/lib/gcc -fno-crossjumping";

int ct_command_flags(char **arguments)
{
    const char *compiler = arguments[1] ?: g_getenv("CC") ?: "cc";
    g_autofree char *command = g_strconcat(compiler, " -dM -E -x c /dev/null", NULL);
    g_autofree char *macros = NULL;
    g_autofree char *complaints = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_spawn_command_line_sync(command, &macros, &complaints, NULL, &error))
        return ct_fail(CT_EXIT_FAILED, "cannot run %s: %s", compiler, error->message);
    if (!strstr(macros, "__GNUC__"))
        return ct_fail(CT_EXIT_FAILED, "%s is neither gcc nor clang", compiler);
    ct_say("%s", strstr(macros, "__clang__") ? CLANG_FLAGS : GCC_FLAGS);
    return CT_EXIT_DONE;
}
