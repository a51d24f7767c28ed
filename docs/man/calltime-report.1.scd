CALLTIME-REPORT(1) "calltime"

# NAME

calltime-report - show where the time went in a calltime trace

# SYNOPSIS

*calltime-report* [_OPTIONS_] [_FILE_...]

# DESCRIPTION

_FILE_ is _out.zst_ by default, and *-* is standard input. Several files are merged; events that two of them share count
once. If the program is still running, or was killed, its spool is read too, so the report has every call made so far,
and calls that are still open last until now.
No input is ever changed.

A function's _total_ time runs from entry to exit, and its _self_ time is that less the totals of its callees.
A function whose calls were only counted gets both from samples, and a table puts *~* before them. Without samples, its
time is in the self time of its nearest timed caller.

# OPTIONS

*--view* _VIEW_
	What to show: see *VIEWS*.

*--format* _FORMAT_
	How to show it: see *FORMATS*.

*-o*, *--output* _FILE_
	Write to _FILE_ instead of standard output. _FILE_ may not be one of the inputs. An old _FILE_ is replaced only
	once the new report is whole. Without *--format*, the name chooses the format: see *FORMATS*.

*--columns* _A_*,*_B_
	The columns, in this order; a wrong name lists them all. A column goes by its name in CSV and JSON, with or without
	*\_ns*, or by its heading in a table, such as *self%* or *'self cpu'*, in any letter case. *ended* stands for all six
	of its kinds.

*--sort* _A_*,*_B_
	Columns are named as for *--columns*. Amounts descend, and names, ids and start times ascend. *+*_A_ makes a column
	ascend, and *-*_A_ descend. In a tree this orders siblings. *calls* and *health* have a fixed order.

*--top* _N_
	At most _N_ rows, or all for 0. A tree keeps its _N_ longest paths. The default is all, or 1,000 for *slowest*,
	except in a table: 30 functions, 200 paths, 10 slowest calls, and 50 rows of *callers*, *threads* or *exits*.
	In *source* it counts functions, and a table has 5.

*--depth* _N_
	Only the first _N_ levels of *tree*, *folded* or *pprof*, or all for 0. Totals still include what is deeper.

*--weight* *self*|*cpu*|*calls*
	With *cpu*, every view and export, *--diff* and *--fail-above* rank, take percentages and compare by CPU time. The
	default, *self*, is time by the clock. *calls* applies only to *folded*.

*--by* *thread*|*process*|*module*|*file*
	Report the calls of each thread or process separately. *module* and *file* turn the *functions* view into one row
	for each program or library, or for each source file.

*--tui*
	Browse in the terminal, and follow a recording that is still running; see *KEYS*. *--view* is the first screen, and
	*--sort*, *--columns* and *--top* apply to it. It takes no *-o*, *--format*, *--fail-above* or *--view calls*.

*--source-dir* _DIR_
	Look for source files in _DIR_ first, dropping leading folders from their paths. A file there may be newer than the
	binary. It can be repeated.

*--embed-source*
	With *html*, put the text of the hottest functions in the page.

*--suggest-filter*
	Print rules for *CALLTIME_FILTER* that remove most of the overhead, and the saving to expect. Print nothing
	if there is nothing to gain.

*--diff* _BASE_
	Show what changed since _BASE_; positive is slower. Repeat it with more runs to tell changes from noise.

*--fail-above* _PERCENT_
	Exit with status 3 if the summed self time, of the *--function* matches if there are any, is more than this above
	the mean of the bases, by more than sampling error explains. If a run has no samples, a counted function is judged
	as part of its timed callers.

*--strict*
	Exit with status 1 if the trace is incomplete.

*-h*, *--help*, *--version*
	Print a summary of the options, or the version.

## Selecting

These combine, and the first four can be repeated. Globs and durations are as in *libcalltime*(7).
*--function* and *--hide* also take *file:*_GLOB_, for the functions that a source file defines. It matches the file's
own name, or if it has a slash the end of its path: *file:parse.c*, *'file:src/net/\*'*. It needs debug info.

*--function* _GLOB_
	Only these functions; in a tree or an export, with all that they call.

*--hide* _GLOB_
	Give these functions' self time to their callers.

*--thread* _GLOB_
	Only threads with this id or name.

*--pid* _PID_
	Only this process.

*--from* _TIME_, *--to* _TIME_
	Only this period, counted from the trace's start.

*--min-duration* _TIME_
	Give the time of shorter calls to their callers.

# VIEWS

*functions*
	Each function's calls and times. The default. Its table leaves out the waiting of threads that did next to nothing
	while others worked, and says so.

*tree*
	Each call path.

*callers*
	Each pair of a caller and a callee.

*threads*
	Each thread and fiber.

*slowest*
	The longest single calls by the clock, with their paths and values.

*calls*
	Every call, mark and event, in order.

*exits*
	Where exceptions and jumps went, the type thrown, and what they cost.

*source*
	The lines of the *--function* matches, or of the hottest functions, with their self time. It needs debug info and
	samples, so record with *CALLTIME_SAMPLE=250us*. Source that is missing or has changed is not shown.

*health*
	What was lost, inferred, throttled, sampled, patched or skipped.

# FORMATS

*table*, *csv*, *json*
	A view. The default is *table*, which is for people: its layout may change.

*folded*
	Call paths, for flame graphs.

*html*
	One page to browse, which needs no server.

*pprof*, *callgrind*, *perfetto*
	For pprof, KCachegrind and Perfetto's timeline.

*reduced*
	A small trace of totals, to merge with others.

Without *--format*, *-o* takes the format from the end of the name, in any letter case: _.csv_, _.json_, _.folded_,
_.html_ or _.htm_; _.pb.gz_ or _.pprof_; _.pftrace_, _.perfetto_ or _.perfetto-trace_; _.callgrind_, _callgrind.out_ or
_callgrind.out.\*_. Any other name gets a table. So does one whose format cannot take the other options, such as
*--top* or *--diff*, with a warning.

# KEYS

Under *--tui*, *1* to *8* and *Tab* choose a screen. For the selected function, *t* opens the tree, *c* its callers, *s* its
slowest calls and *a* its source. */* searches, *<* and *>* sort, *Esc* goes back, *q* quits, and *?* lists every key.

# ENVIRONMENT

*COLUMNS*
	Overrides the terminal's width.

*NO_COLOR*, *TERM*
	A table has colour only on a terminal, and not if *NO_COLOR* is set or *TERM* is *dumb*. These and *LC_CTYPE* also
	apply to *--tui*.

*TMPDIR*
	Where input from a pipe is copied before it is read, and where a report may wait before it replaces an old one.

A read of more than half a second shows its progress if stderr is a terminal. A closed pipe ends the report with no
message.

# EXIT STATUS

*0*
	Done, perhaps with a warning on stderr.

*1*
	An input is missing, empty, foreign, newer or past a limit, or is reduced and lacks what was asked for; the output
	cannot be written; or *--strict* failed.

*2*
	The command line is wrong.

*3*
	Slower than *--fail-above* allows.

# EXAMPLES

Record a program twice:

```
calltime run --quiet --output old.zst -- ./orders
calltime run --quiet -- ./orders
```

Find the functions whose calls vary most, who calls one, and its worst calls:

```
calltime-report --sort p99 --top 3 --columns calls,p50,p99,max,name
calltime-report --view callers --function compute_price
calltime-report --view slowest --function fill_order
```

See which source files the CPU time is in:

```
calltime-report --by file --weight cpu
```

See the call tree without the standard library, and what exceptions cost:

```
calltime-report --view tree --depth 3 --hide 'std::*'
calltime-report --view exits
```

Compare the runs, and make a page to browse:

```
calltime-report --diff old.zst --top 0
calltime-report -o profile.html
```

# SEE ALSO

*calltime*(1), *libcalltime*(7)

In calltime's documentation, _report.md_ defines every column, _names.md_ names and globs, _exports.md_ every export,
_source.md_ the source view, and _tui.md_ the terminal UI.
