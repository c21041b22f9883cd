weft-why(1)

# NAME

weft-why - show why a function's slowest calls were slow

# SYNOPSIS

*weft why* [_options_] _FUNCTION_ [_TRACE_]

# DESCRIPTION

Compares the slowest calls of _FUNCTION_, a _GLOB_[*@*_MODULE_], with its
typical call, and names where the extra time went. It prints a histogram of all
the calls' durations, and then each slow call with its three heaviest causes:

```
Call #1500 took 41.102 ms, 6,320 times the median
   +41.071 ms  blocked   request > lookup > futex
                         woken by compactor/4107 in compact > futex
```

A cause is extra time, a state and a call path. The path starts at _FUNCTION_,
and ends in the system call if there was one, or in the kernel functions
beneath that if they were recorded. *[kernel]* follows one that ends in a kernel function
decoded from Intel PT. The state is *running*, *no CPU*
(runnable, but waiting for one) or *blocked*. Under it may be:

- the arguments of the longest of those system calls;
- what ended the longest block: a timer, an interrupt, or a thread, with that
  thread's own call path at the moment;
- what was called far more often than is typical, with both counts.

Under each call are the first five marks made inside it with *weft_mark*(), which
can tell one request from another.

Page faults count as *running*, except while one sleeps, as for the disk.
Waiting for a CPU does not name who held it.

States need the source *sched*. System calls and wakers need a recording made as
root. What the trace does not hold is left out. Samples have no durations, so a trace
with nothing else is an error.

The trace is read twice, and where it has stalls, once more during the slowest
calls. Memory depends on the number of call paths and on the waits of those
calls, and not on the number of calls.

# HOW CALLS ARE COMPARED

Calls are numbered from 1, in order of entry over all threads, among those that
are read. A call inside another call of _FUNCTION_ is a part of the outer one.
Where a function comes up again on a path, the path goes on from its first
place, so recursion shows as a count of calls.

The typical call is the average of up to 64 calls within 5% of the median. The
median is exact up to 256 calls, and within 1% beyond. A call that is no more
than 5% slower has no causes. With only one call, or no finished one, nothing is
subtracted, and the causes show where all the time went.

A cause holds at least 5% of the call's extra time, and no two hold the same
time. Smaller amounts add up in the caller that they share, which is then marked
*and its callees*. So do the callees of a loop that ran too often, unless one of
them holds more than half. Paths on which the call was faster than usual are not
listed, so the causes may add up to more than the difference.

Times leave out stalls, in which the program waited for weft, and the time for
which a coroutine was switched out. A call whose entry or exit was not read,
such as one already in progress when weft attached, counts with the part that
was; it can be among the slowest, but has no part in the median. A call during
which events were lost says so, even on another thread, which may have woken it.

A line warns if _FUNCTION_, or a function that a cause names, is partial as in
*weft-report*(1). Calls from before and after its switch then differ in their paths.

A call that waits for another thread or a child also waits out that one's
stalls, and this time is not left out. If other threads were stalled while the
call was blocked, for more than 5% of its extra time, a line says for how long.
It is an upper bound, as the call may have waited for something else; a block
that a timer ended does not count. To stall less, choose fewer programs'
functions, with *weft record -F* '\*@_PROGRAM_'.

# OPTIONS

*-n*, *--limit* _CALLS_
	Explain this many of the slowest calls: 5 by default, 1000 at most.

*--format* *text*|*json*
	See *JSON*.

*--no-pager*
	Write straight to the terminal.

*-i*, *--input*, *--from*, *--to*, *--tid*, *-F*, *--function*, *-N*, *--exclude*, *-D*, *--depth*, *-t*, *--least-duration*, *--wall-clock*
	Choose what to read, as in *weft-replay*(1). The time of a callee that is
	filtered out goes to its caller. A waker's path is never filtered.

# JSON

Here a call has up to five causes, and no path is shortened. Times are
nanoseconds, and what is unknown is null. The object has:

*function*, *complete*, *lost*
	_FUNCTION_ as it was given, and the trace's condition as in *weft-report*(1).

*calls*, *unfinished*, *began_earlier*, *in_progress*, *entry_only*, *typical_calls*
	Counts of calls. The last is how many were averaged.

*partial*, *partial_function*, *partial_reason*
	Whether a function that _FUNCTION_ names is partial, which, and why. Each
	cause has the same three, for the functions that it names beneath the call.

*median_ns*, *p99_ns*, *histogram*
	The histogram lists *from_ns*, *to_ns* and *calls* for each band that has any.

*slowest*
	For each call: *call* (null if its entry was not seen), *duration_ns*, *start_ns*,
	*name*, *thread*, *tid*, *unfinished*, *in_progress*, *gap*, *others_stalled_ns*
	(how long it was blocked while weft held up other threads), *causes*,
	*mark_count*, and *marks*: the first 32, with *time_ns*, *text* and *truncated*.

Each cause has:

*path*, *state*, *excess_ns*
	The state is *running*, *runnable* or *blocked*.

*kernel*
	Present, and true, beside a *path* that ends in a kernel function.

*subtree*
	Whether more than a tenth of the time lies in callees of the path's end.

*syscall*
	The longest system call at the path's end, with its arguments.

*woken_by*
	*kind* (*thread*, *timer* or *interrupt*), *thread*, *tid*, *path* (empty
	unless the waker was traced), and *blocked_ns*, the block that it ended.

*repeated*
	A list of *name*, *calls*, *typical_calls* and *excess_ns*, which is a part
	of the cause's.

# EXIT STATUS

0 on success, also after a warning that the trace is incomplete or has gaps; 1
on bad input, a _FUNCTION_ with no timed call, or a failed write; 2 on bad
usage.

# EXAMPLES

```
weft why request
weft why -n 1 --from 10s 'handle_*' server.weft
weft why run_query --format json
```

# SEE ALSO

*weft*(1), *weft-record*(1), *weft-report*(1), *weft-replay*(1)
