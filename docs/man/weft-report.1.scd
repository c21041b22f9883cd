weft-report(1)

# NAME

weft-report - show where the time went, by function or system call

# SYNOPSIS

*weft report* [_options_] [_TRACE_]

# DESCRIPTION

Prints a row for each function that was called in _TRACE_ (default:
_trace.weft_), heaviest first. Memory depends on the number of functions and the
depth of the stack, and not on the length of the trace.

*CALLS*
	How often the function was entered. A coroutine's frame that comes back is
	no new call.

*TOTAL*
	Time from entry to exit, callees included, summed over threads. Recursion
	counts once. A tail call ends its caller.

*SELF*, *SELF%*
	The same without traced callees, and its share of all rows' self time.
	Time in functions that were not traced belongs to their caller.

*MIN*, *P50*, *P99*, *MAX*
	The durations of single calls, nested ones too. Percentiles are by nearest
	rank. They are exact up to 256 calls of a function, and within 1% beyond.
	*MIN* and *MAX* are always exact.

*RUN%*, *WAIT%*, *BLOCK%*
	The shares of *TOTAL* for which the thread was on a CPU, waiting for one, and
	blocked. They appear if the trace has scheduling, and take the room of *MIN*
	unless the table is sorted by it.

Times are elapsed time, so they include sleeping and blocking. They leave out
the time for which a coroutine was switched out, and stalls, in which the
program waited for weft.

A mark may follow the name:

*[kernel]*, *[*_N_ *failed]*
	It is a function of the kernel, and so many of its calls returned an error.
	Its time is left out of the self time of the function that made the system
	call, which counts as its caller.

*[unfinished]*, *[*_N_ *unfinished]*
	The thread, the trace or the chosen window ended first, or a coroutine was
	never resumed. The times are those seen, so they are lower bounds. A
	coroutine's call that was left switched out has no part in *MIN* to *MAX*.

*[entry only]*
	Only entries could be traced, so there is a count and no times. The time
	is in the caller's self time.

*[*_N_ *already in progress]*
	These calls were running when weft attached, or was enabled again. The time
	that was seen of them is in *TOTAL* and *SELF*. As their start is unknown, they
	have no part in *CALLS* or in *MIN* to *MAX*.

*[partial:* _REASON_*]*
	The function was switched off during the recording, by *--budget* or *weft ctl*.
	Calls made while it was off are not counted, and their time is in their callers'
	self time. An edge is partial if either end is. A window that ends before the switch is not.
	A function of which *weft-cut*(1) kept only some calls is partial too.

*[began earlier]*
	The function was on the stack, but none of its calls began in what was read.

Functions that share a name have a row each, marked with module and source line.

# SYSTEM CALLS

With *--by syscall* a row is a system call, with *CALLS*, *ERRORS*, *TOTAL*, *MIN*
to *MAX*, and *TOTAL%*, its share of all rows. A call without a result, such as
*exit_group*, is *[unfinished]*. *[32-bit]* calls have rows of their own. *-F*
keeps the system calls made beneath a function.

# SAMPLES

With *--by sample*, which is the default for a trace with samples and no calls, a
row is a function that was on a sample's stack.

*TOTAL%*, *SAMPLES*
	The samples that have it on their stack, as a share of the periods of all
	chosen samples, and their number. Recursion counts once.

*SELF%*, *SELF*
	The same for the samples that were taken in the function itself.

The table is of one counter, since their periods cannot be added up. Lines below it
name that and the others, and count the stacks that lack outer frames.

# OPTIONS

*-s*, *--sort* _COLUMN_
	*total* (the default), *self*, *calls*, *min*, *p50*, *p99*, *max*,
	*running*, *runnable*, *blocked*, *errors*, *unfinished* or *line*, largest first; or
	*name*, *module* or *file*, in order of bytes. Ties are in order of name.
	System calls sort by *total*, *calls*, *errors*, *min*, *p50*, *p99*, *max*,
	*unfinished* or *name*. Samples sort by *total*, *self*, *samples*, *name*, *module*,
	*file* or *line*.

*-n*, *--limit* _ROWS_
	Show only the first rows.

*--callers* _FUNCTION_
	Split the calls of _FUNCTION_, a _GLOB_[*@*_MODULE_], by their caller.

*--callees* _FUNCTION_
	Show the calls that _FUNCTION_ makes. With either option a row is an edge
	from caller to callee, and its figures are those of the callee when called
	from there. Recursion counts once for each edge, so the totals of a
	recursive function's edges may add up to more than its own. An entry-only
	function has no callees: they count as its caller's.

*--by* *function*|*syscall*|*sample*
	Whether the table is of calls, system calls or samples.

*--counter* _NAME_
	Show this counter's samples, and not those of the first that has any. *cycles*
	also names *cycles:u*, and a number names a place in the list of *weft info*, from 1.
	It implies *--by sample*.

*--source*
	Also show module, file and line in the table.

*--format* *table*|*json*|*csv*
	See *FORMATS*.

*--no-pager*
	Write straight to the terminal.

*-i*, *--input*, *--from*, *--to*, *--tid*, *-F*, *--function*, *-N*, *--exclude*, *-D*, *--depth*, *-t*, *--least-duration*, *--wall-clock*
	Choose what to read, as in *weft-replay*(1).

# FILTERS

*-F*, *-N*, *-D* and *-t* choose which calls are counted. They never change the
times of a call: a callee that is filtered out stays in its caller's total, and
stays out of its caller's self time. Likewise, a sample inside a frame that *-N* or
*-D* hides stays in the totals of the outer frames, and is nobody's self.

With *--from* and *--to*, *TOTAL* and *SELF* hold only time inside the window, and
*CALLS* only calls that begin in it. *MIN* to *MAX* measure each call from its
real beginning.

# FORMATS

JSON is an object with *complete* (false for a cut or damaged file), *lost*
(events in gaps of known size), and a list: *functions*, *callers*, *callees*,
*syscalls* or *samples*. CSV is that list, under a line of keys. A function's row has:

*name*, *module*, *file*, *line*
	The function. For *--callers* it is the caller, null at the top of a stack.

*calls*, *unfinished*, *entry_only*, *in_progress*
	Counts of calls.

*kernel*, *errors*
	Whether the function is the kernel's, and how many calls returned an error:
	null unless it is a kernel function whose result can be one.

*partial*, *partial_reason*
	Whether calls are missing because a function was switched off, and why it was.

*total_ns*, *self_ns*, *min_ns*, *p50_ns*, *p99_ns*, *max_ns*
	Nanoseconds. What is unknown is null in JSON, and empty in CSV.

*running_ns*, *runnable_ns*, *blocked_ns*
	They add up to *total_ns*, and are unknown without scheduling.

*callee* or *caller*
	For an edge, the name at its other end.

A system call's row has *name*, *calls*, *errors*, *total_ns*, *min_ns*, *p50_ns*,
*p99_ns*, *max_ns*, *unfinished* and *abi* (*x86_64*, *i386*, *aarch64* or *arm*).

A row of *samples* has *name*, *module*, *file*, *line*, *kernel*, *counter*,
*total_percent*, *total_period*, *total_samples*, the same three for *self*, and for an edge
*callee* or *caller*. The object then also has *counter*, *other_counters*, *total_samples*,
*total_period* and *truncated_stacks*. If the trace has no calls, their list is there, and empty.

# EXIT STATUS

0 on success, also after a warning that the trace is incomplete or has gaps; 1
on bad input, a _FUNCTION_ or counter that matches nothing, or a failed write; 2 on bad
usage.

# EXAMPLES

```
weft report --sort self -n 20
weft report --sort blocked
weft report --by syscall -F load_config
weft report --counter cache-misses --sort self
weft report --callers sqlite3Malloc
weft report -F 'handle_*' --from 1.5s --to 2s --format csv
```

# SEE ALSO

*weft*(1), *weft-why*(1), *weft-replay*(1), *weft-info*(1)
