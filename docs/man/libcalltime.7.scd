LIBCALLTIME(7) "calltime"

# NAME

libcalltime - record a program's function calls

# SYNOPSIS

*LD_PRELOAD=libcalltime.so* _PROGRAM_ [_ARGS_...]

# DESCRIPTION

The library writes a trace of the program's calls, which *calltime-report*(1) reads. The program must be dynamically
linked. In place of *LD_PRELOAD*, use *calltime run*, or link with the flags that *pkg-config --libs calltime* prints.

It records the functions that *CALLTIME_PATCH* chooses, and those that were built with pads or with
*-finstrument-functions*; *calltime flags* prints the flags for either. Every call is counted. Calls are also timed, except
for those of hot, tiny functions, which get their time from samples.

The first process starts a _recording_ and passes it on to its descendants. No file appears until one of them makes a
recorded call, so a shell or *make* can come first. A setuid program records nothing. The environment and the
command's arguments are not recorded.

The program's exit status is its own. If the library has a problem, it writes one line on stderr and the program runs
on.

# ENVIRONMENT

*CALLTIME_OUTPUT*
	The trace; by default _out.zst_. *%p* is the process id, *%h* the host, *%q{*_NAME_*}* a variable and *%%* a percent
	sign. It must be a regular file, or _/dev/null_ to turn recording off.

*CALLTIME_SPOOL*
	An existing folder for live buffers; by default the trace's, or _/dev/shm_ on btrfs, ZFS and bcachefs.
	Set it if the trace is on a network file system.

*CALLTIME_CLOCK*
	*auto*, the default, uses the cycle counter if the kernel trusts it. *monotonic* uses *clock_gettime*(2).

*CALLTIME_FILTER*
	Rules (see below), or *@*_FILE_ to read up to 1 MiB of them. By default every function starts as timed.

*CALLTIME_START*
	*running*, the default, or *paused*.

*CALLTIME_MIN_DURATION*
	Shorter calls are counted but not kept, and their time goes to their caller. The default is 0.

*CALLTIME_THROTTLE*
	The share of a thread's CPU time that timing may cost, such as *5%*. The default, *auto*, is 10%. Past it, the
	hottest and tiniest functions drop to *count* for the rest of the run. That never happens in a process's first
	100,000 calls, to a function whose calls average 10 us or more, or to one that is chosen by a *time* rule, by
	*CALLTIME_VALUES*, or by a glob of *CALLTIME_LIBCALLS* other than *\**.

	*off* times every call. _CALLS_*:*_MEAN_ looks at each function every _CALLS_ calls, chosen or not, and drops it if
	they took less than _MEAN_ each, overhead included. *on* is *1000:300ns*.

*CALLTIME_SAMPLE*
	Samples give counted functions their time. *auto*, the default, samples once a function is being counted, where the
	system allows it. It takes one every 250 us of a thread's CPU time, every 500 us after a quarter of a second, and every
	millisecond after four seconds, unless the thread has lost the right to change that. *off* never samples. A period
	from *50us* to *1s* keeps that rate from the start, also under a seccomp filter, and warns if it cannot.

*CALLTIME_RING*
	Makes a flight recording, which keeps only the last so many bytes of each thread's events, up to *1G*. A timed
	call takes 16. By default all are kept.

*CALLTIME_MAX_SIZE*
	Stop keeping calls at this file size, and count the rest as lost. Names and totals may add a little. By default
	there is no limit.

*CALLTIME_PATCH*
	Globs, separated by *;*, for functions to instrument in memory, with no rebuild. They apply to the program, and to
	libraries outside the system's folders. *module:*_GLOB_ reaches a system library too, but never libc or the loader.
	By default the functions with pads are patched, outside the system's folders. *off* patches nothing. On aarch64 a
	function needs a pad.

*CALLTIME_LIBCALLS*
	Globs, separated by *;*, for imported functions to time although they are not instrumented. By default none are.

*CALLTIME_VALUES*
	Globs, separated by *;*, for functions whose arguments and result are recorded. By default none are. Values can hold
	secrets.

*CALLTIME_TRIGGER*
	Items of the form _GLOB_*>*_TIME_, separated by *;*, such as *serve>100ms*. The end of a call that has lasted longer
	writes a snapshot, in which that call is whole even if it overran *CALLTIME_RING*. These functions stay timed, even
	if the throttle or a *count* rule would count them. By default there is no trigger.

*CALLTIME_RECORDING*
	Reserved, with every name that starts like it: they pass the recording on.

Durations take *ns*, *us*, *ms* or *s*, and sizes *K*, *M* or *G*. Letter case, a space before the unit and a trailing
*B* or *iB* do not matter. Relative paths start from where the first process did. A bad value, or an unknown name that
starts with *CALLTIME\_*, gets one line on stderr, and the program runs without it.

# RULES

A rule is _LEVEL_*=*_GLOB_. Rules are separated by *;* or newlines, a line that starts with *#* is a comment, and the
last match wins. The levels are:

*time*
	Calls are timed and kept.

*count*
	Calls are counted exactly, without reading the clock.

*off*
	Calls are left alone.

Without samples, the time of an untimed call goes to its nearest timed caller. Its timed callees hang beneath that
caller. A call keeps the level that it had at its entry.

A glob has *\**, *?*, *[a-z]*, *[!a-z]* and *\\*. It matches the demangled, qualified name without return type or
parameters, such as *json::parse<int>* or *physics::advance*. It also matches that name without what the compiler added:
ABI tags, *(anonymous namespace)::* and suffixes such as *.lto\_priv.0*. Aliases count as names, and so does each of the
functions that the linker folded into one. A name pasted from a report needs no escapes, and a whole mangled symbol
matches too. After *module:* a glob matches the file name of a program or library. *file:*_GLOB_ works only in
*calltime-report*(1).

Rules hold for libraries that are loaded later too. A rule that does not parse is named on stderr with its line, and left
out. The report names the rules, and the globs of *CALLTIME_VALUES*, *CALLTIME_PATCH* and *CALLTIME_TRIGGER*, that
matched no function that was called, and suggests near names.

# FILES

Files are created with mode 0600, and never through a symbolic link.

_out.zst_
	The trace. Descendants share it unless *CALLTIME_OUTPUT* separates them.

_out.zst.old_
	The previous trace. If that one is still being written, or its first process still runs, it is left alone: the
	newcomer records to a name such as _out.1a2b3c4d.zst_, and says so. It does the same if either name belongs to a
	file that is not a trace.

_out.spike-1.zst_ to _out.spike-10.zst_
	The snapshots of *CALLTIME_TRIGGER*. A new recording with a trigger adds _.old_ to the names of an earlier one's.

_out.zst.ID.spool_
	The _spool_, a folder with the latest events of a running program. The last process to exit folds it into the trace
	and removes it. After a kill or a crash it stays: *calltime-report* reads it where it is, and *calltime seal* folds
	it in.

# EXAMPLES

Record an ordinary build and see where its time went:

```
g++ -O2 orders.cc -o orders
CALLTIME_PATCH='*' LD_PRELOAD=libcalltime.so ./orders
calltime-report
```

Build with hooks, only count the parser's calls, and name the trace after the process:

```
g++ -O2 $(calltime flags --inlined g++) orders.cc -o orders
CALLTIME_FILTER='off=std::*;count=parse_*' CALLTIME_OUTPUT=run-%p.zst \\
    LD_PRELOAD=libcalltime.so ./orders
calltime-report --columns calls,timed_calls,name run-*.zst
```

# SEE ALSO

*calltime*(1), *calltime-report*(1), *calltime.h*(3)

_recording.md_, _patching.md_, _values.md_ and _libcalls.md_ in calltime's documentation.
