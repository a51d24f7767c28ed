#include "report/formats.h"
#include "report/options.h"

void ct_options_print_help(FILE *file)
{
    fputs("Usage: calltime-report [OPTIONS] [FILE...]\n"
          "Shows where the time went in traces recorded with libcalltime.so.\n"
          "FILE is out.zst by default, and - is standard input. Several files are merged.\n\n"
          "  --view VIEW        what to show; the first is the default\n",
          file);
    for (const struct ct_view *const *view = ct_views; *view; view++)
        fprintf(file, "      %-14s %s\n", (*view)->name, (*view)->purpose);
    fputs("  --format FORMAT    how to show it; the first is the default\n", file);
    for (const struct ct_format *const *format = ct_formats; *format; format++)
        fprintf(file, "      %-14s %s\n", (*format)->name, (*format)->purpose);
    fputs("  -o, --output FILE  write there, in the format that its name ends with, such as .html\n"
          "  --sort COLUMNS     amounts fall and names rise; a leading + or - sets the way\n"
          "  --top N            show at most N rows; 0 shows all\n"
          "  --depth N          show N levels of a tree, or of folded or pprof paths\n"
          "  --columns COLUMNS  names or headings with commas between; a wrong one lists them all\n"
          "  --weight WEIGHT    rank and compare by self (wall time, the default) or cpu; folded also takes calls\n"
          "  --by thread|process  keep the calls of each apart\n"
          "  --by module|file   one row for each module or source file, instead of each function\n"
          "  --tui              browse in the terminal, and follow a recording that is still running\n"
          "  --source-dir DIR   look there first for source files; it can be repeated\n"
          "  --embed-source     put the text of the hottest functions in the HTML page\n"
          "  --suggest-filter   print rules for CALLTIME_FILTER that remove most of the overhead\n"
          "  --strict           exit with status 1 if the trace is incomplete\n"
          "  -h, --help         show this text\n"
          "  --version          show the version\n\n"
          "Selecting (these combine, and the first four can be repeated).\n"
          "A function's GLOB can also be module:GLOB or file:GLOB.\n"
          "  --function GLOB    only these functions; in a tree or an export, with all that they call\n"
          "  --hide GLOB        give these functions' time to their callers\n"
          "  --thread GLOB      only threads with this id or name\n"
          "  --pid PID          only this process\n"
          "  --from TIME        only from this time after the start, such as 1.5s\n"
          "  --to TIME          only until this time\n"
          "  --min-duration TIME  give the time of shorter calls to their callers\n\n"
          "Comparing:\n"
          "  --diff BASE        show what changed since BASE; repeat it to tell changes from noise\n"
          "  --fail-above PERCENT  exit with status 3 if self time has grown by more than this\n\n"
          "Examples:\n"
          "  LD_PRELOAD=libcalltime.so ./app && calltime-report\n"
          "  calltime-report --hide 'std::*' --view tree\n"
          "  calltime-report --weight cpu --by file\n"
          "  calltime-report -o profile.html\n"
          "  calltime-report --sort p99 --columns calls,p50,p99,max,name\n"
          "  calltime-report --view slowest --function handle_request\n"
          "  calltime-report --view callers --function parse\n"
          "  calltime-report --view calls --thread worker --from 2s --to 2.1s | less\n"
          "  calltime-report --suggest-filter > rules\n"
          "  calltime-report --diff old1.zst --diff old2.zst --fail-above 5 new.zst\n"
          "  calltime-report --format folded | flamegraph.pl > profile.svg\n\n"
          "Exit status: 0 done, 1 unusable input, 2 usage, 3 slower than --fail-above allows.\n",
          file);
}
