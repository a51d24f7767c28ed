#include "control/commands.h"
#include "control/places.h"
#include "control/say.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static const struct command {
    const char *name;
    const char *arguments;
    const char *summary;
    int fewest;
    int most;
    int (*run)(char **arguments);
} COMMANDS[] = {
    {"run", "[OPTIONS] -- PROGRAM [ARGS...]", "record a program, compressing on another core", 1, G_MAXINT,
     ct_command_run},
    {"status", "TRACE", "show a recording's processes", 1, 1, ct_command_status},
    {"pause", "TRACE [GLOB]", "stop recording new calls", 1, 2, ct_command_steer},
    {"resume", "TRACE [GLOB]", "record them again", 1, 2, ct_command_steer},
    {"restart", "TRACE [GLOB]", "resume, with counts and times back at zero", 1, 2, ct_command_steer},
    {"filter", "TRACE RULES", "replace the rules; @FILE reads them", 2, 2, ct_command_steer},
    {"snapshot", "TRACE FILE", "write the recording so far to FILE", 2, 2, ct_command_snapshot},
    {"seal", "TRACE", "fold what a killed program left into the trace", 1, 1, ct_command_seal},
    {"flags", "[--inlined] [COMPILER]", "print compile flags: pads, or hooks in inlined code too", 0, 2,
     ct_command_flags},
};

static void print_help(void)
{
    puts("Usage: calltime COMMAND ...\nRecords a program's function calls, and steers recordings.\n");
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
        printf("  %-8s %-31s %s\n", COMMANDS[i].name, COMMANDS[i].arguments, COMMANDS[i].summary);
    puts("\ncalltime-report shows a trace. `calltime report` runs it, and `calltime record` is `calltime run`.");
    puts("\nOptions of run:");
    ct_command_run_print_options();
    puts("\nExamples:\n"
         "  calltime run --patch '*' -- ./app\n"
         "  cc -O2 $(calltime flags) app.c -o app\n"
         "  calltime run -- ./app\n"
         "  calltime run --ring 4M --trigger 'serve>100ms' -- ./server\n"
         "  calltime pause out.zst 'json::*'");
}

static bool asks_for_help(const char *argument)
{
    return g_strcmp0(argument, "--help") == 0 || g_strcmp0(argument, "-h") == 0;
}

/* perf and uftrace have taught people these two words. */
static int report(char **arguments)
{
    ct_fail(0, "report is another name for calltime-report");
    g_autofree char *path = arguments[0] = ct_find_report();
    if (path)
        execv(path, arguments);
    return path ? ct_fail(CT_EXIT_FAILED, "cannot run %s: %s", path, g_strerror(errno)) : CT_EXIT_FAILED;
}

static void take_record_as_run(char **command)
{
    if (g_str_equal(*command, "record")) {
        ct_fail(0, "record is another name for calltime run");
        *command = "run";
    }
}

int main(int count, char **arguments)
{
    if (count < 2)
        return ct_fail(CT_EXIT_USAGE, "a command is needed; see calltime --help");
    if (g_str_equal(arguments[1], "report"))
        return report(arguments + 1);
    take_record_as_run(&arguments[1]);
    if (asks_for_help(arguments[1]) || g_str_equal(arguments[1], "help") || asks_for_help(arguments[2])) {
        print_help();
        return CT_EXIT_DONE;
    }
    if (g_str_equal(arguments[1], "--version")) {
        puts("calltime " CT_VERSION);
        return CT_EXIT_DONE;
    }
    for (const struct command *command = COMMANDS; command < COMMANDS + G_N_ELEMENTS(COMMANDS); command++) {
        if (!g_str_equal(arguments[1], command->name))
            continue;
        if (count - 2 < command->fewest || count - 2 > command->most)
            return ct_fail(CT_EXIT_USAGE, "usage: calltime %s %s", command->name, command->arguments);
        return command->run(arguments + 1);
    }
    return ct_fail(CT_EXIT_USAGE, "there is no command \"%s\"; see calltime --help", arguments[1]);
}
