CALLTIME(1) "calltime"

# NAME

calltime - record a program's function calls, and steer the recording

# SYNOPSIS

*calltime run* [_OPTIONS_] *--* _PROGRAM_ [_ARGS_...]++
*calltime* _COMMAND_ _TRACE_ [_ARGUMENT_]++
*calltime flags* [*--inlined*] [_COMPILER_]++
*calltime* *--help*|*--version*

# COMMANDS

*run* [_OPTIONS_] *--* _PROGRAM_ [_ARGS_...]
	Records a program, and prints its table on stderr. Use *--patch*, or build it with *calltime flags*. *run* finds
	*libcalltime*(7) beside itself, compresses on another core, passes signals on, and seals the trace however the
	program ends. If *calltime* is killed, the program records on. It also opens the trace for processes that have
	dropped their privileges, and as root stays in the background for daemons that outlive the program. If nothing was
	recorded it says why, and gives the command with *--patch* where that can help.

*status* _TRACE_
	Lists the processes that are recording.

*pause* _TRACE_ [_GLOB_]
	New calls are neither timed nor counted. Open ones finish normally.

*resume* _TRACE_ [_GLOB_]
	Undoes *pause*. Pausing is separate from the rules: a function resumes at the level that the rules give it.

*restart* _TRACE_ [_GLOB_]
	Resumes recording. Reports then leave out the earlier calls, and time the open ones from the restart.

*filter* _TRACE_ _RULES_
	Replaces the rules. *@*_FILE_ reads them, up to 60 KiB without comments.

*snapshot* _TRACE_ _FILE_
	Writes the recording so far to a trace of its own, while the program runs on. Open calls last until now.
	_FILE_ may be an older trace, but no other file.

*seal* _TRACE_
	Folds what killed processes left in the spool into the trace.

*flags* [*--inlined*] [_COMPILER_]
	Prints compile flags for gcc, gfortran or clang. They leave a _pad_ of no-ops at each function's entry, which is
	patched when the program is recorded. *--inlined* prints *-finstrument-functions* and what it needs instead, so that
	inlined functions have rows too; give those to the link as well. For rustc it prints none: use *--patch*.

*calltime record* is another name for *run*, and *calltime report* runs *calltime-report*(1).

*libcalltime*(7) describes globs and rules. Without a glob a command applies to every function. It prints how many of
the functions entered so far matched, and it also applies to matching functions that are first entered later.

A command reaches every running process of the recording, and any that they fork. No call that starts after it returns
is recorded the old way. A program that is started later by *exec* takes its settings from its environment. Commands
need write access to the spool, and a forked process has no spool until its first call.

# OPTIONS

These are for *run*. All but the first set the variable of the same name, so *--min-duration* sets
*CALLTIME_MIN_DURATION*. *libcalltime*(7) gives their values in full.

*-q*, *--quiet*
	Print neither the table nor the names of snapshots.

*-o*, *--output* _FILE_
	Where the trace goes. The default is _out.zst_.

*--spool* _FOLDER_
	Where live buffers go. The default is beside the trace.

*--clock* *auto*|*monotonic*
	The clock to read.

*--filter* _RULES_
	Which functions to time, count or leave alone. By default every function starts as timed.

*--start* *running*|*paused*
	Whether to record from the start.

*--min-duration* _TIME_
	Count shorter calls without keeping them.

*--throttle* *auto*|_N_*%*|*off*|*on*|_CALLS_*:*_MEAN_
	What timing may cost before hot, tiny functions are only counted.

*--sample* *auto*|*off*|_PERIOD_
	When to take the samples that give counted functions their time.

*--ring* _SIZE_
	Keep only the latest events of each thread.

*--max-size* _SIZE_
	Stop keeping calls at this file size.

*--patch* _GLOBS_|*off*
	Instrument these functions in memory, with no rebuild. The default is those that have pads.

*--libcalls* _GLOBS_
	Time the calls to these library functions, such as *read* or *malloc*.

*--values* _GLOBS_
	Record the arguments and results of these functions.

*--trigger* _GLOB_*>*_TIME_
	Write a snapshot when such a call has lasted longer. Quote it for the shell.

# ENVIRONMENT

*run* passes on the variables of *libcalltime*(7) that no option replaces.

*CC*
	The compiler that *flags* asks, if none is given. The default is *cc*.

# EXIT STATUS

*0*
	Done.

*1*
	The trace cannot be used, its recording has finished, or there are no such flags for the compiler.

*2*
	The command line is wrong, or a rule does not parse. *run* has started nothing.

*126*, *127*
	*run* could not execute, or could not find, the program.

Otherwise *run* ends as the program did, with its status or by its signal.

# EXAMPLES

Record an ordinary build and see its table:

```
g++ -O2 orders.cc -o orders
calltime run --patch '*' -- ./orders
```

Build it with pads, so that no function is left out:

```
g++ -O2 $(calltime flags g++) orders.cc -o orders
calltime run -- ./orders
```

Record only part of what a server does:

```
mkfifo requests replies
calltime run --start paused --quiet -- ./server <requests >replies &
exec 3>requests 4<replies
echo 1 >&3; read -r reply <&4
calltime resume out.zst 'look*'
echo 2 >&3; read -r reply <&4
calltime status out.zst
calltime-report --columns calls,name
exec 3>&-; wait
```

# SEE ALSO

*calltime-report*(1), *calltime.h*(3), *libcalltime*(7)
