CALLTIME.H(3) "calltime"

# NAME

calltime.h, calltime_pause, calltime_resume, calltime_restart, calltime_filter, calltime_mark, calltime_event,
calltime_snapshot - steer the profiler from the program that it records

# SYNOPSIS

```
#include <calltime.h>

int calltime_pause(const char *glob);
int calltime_resume(const char *glob);
int calltime_restart(const char *glob);
int calltime_filter(const char *rules);
int calltime_mark(const char *text);
int calltime_event(unsigned type, const void *bytes, size_t size);
int calltime_snapshot(const char *path);
```

# DESCRIPTION

The header is all that a C or C++ program needs: there is nothing to link. Any thread may call these functions. The
first use in each source file calls *dlsym*(3), so make it outside a signal handler.

*calltime_pause*(), *calltime_resume*(), *calltime_restart*() and *calltime_filter*() do what the commands of
*calltime*(1) do, but only to the calling process. A NULL _glob_ means every function.

*calltime_mark*() and *calltime_event*() add a line to *calltime-report --view calls*. Each can be up to 48 KiB; a
flight recorder under 2 MiB takes less, but at least 1.5 KiB. A larger one is refused, and counted in *--view health*.

*calltime_snapshot*() writes the recording so far to _path_, with every process that shares the trace.

# RETURN VALUE

The first four return how many of the functions entered so far matched. The others return 0, or -1 if the mark or event
was refused, or the snapshot could not be written. Without the profiler, all do nothing and return -1.

# EXAMPLES

Leave a program's start-up out of its profile:

```
cat >steady.c <<'END'
#include <calltime.h>

static void step(void) {}

int main(void)
{
    step();
    calltime_restart(NULL);
    calltime_mark("warmed up");
    step();
}
END
cc $(calltime flags) $(pkg-config --cflags calltime) steady.c -o steady
./steady
calltime run --quiet -- ./steady
calltime-report --view calls
```

# SEE ALSO

*calltime*(1), *calltime-report*(1), *libcalltime*(7)
