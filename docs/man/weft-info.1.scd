weft-info(1)

# NAME

weft-info - show what a trace holds, and what it lacks

# SYNOPSIS

*weft info* [_options_] [_TRACE_]

# DESCRIPTION

Checks all of _TRACE_ (default: _trace.weft_), and shows what was recorded, where
and when; whether the file is complete; its gaps and stalls; its samples by counter or route; its tallies; its modules and
threads; the functions that were switched off, with time and reason; and those
that were not fully traced, grouped by reason.

A gap is a stretch of one thread's events that was lost. A stall is time for
which a thread waited for weft, so that nothing would be lost. A tally is a count by
which an importer or a decoder accounts for its input, such as packets of each kind.
Those of Intel PT have their own paragraphs. *Flow lost* counts the places where
decoding could not go on, for overflow, damage or missing code.

A snapshot keeps only the end of its recording: *Kept from* says where it begins,
and *Duration* counts from there.

# OPTIONS

*-a*, *--all*
	List every module, thread, gap and switched-off function, and not just the
	first 12; and each function that is entry-only or skipped.

*--format* *table*|*json*|*csv*
	JSON always holds everything. CSV is one row, without the lists.

*--no-pager*
	Write straight to the terminal.

*-i*, *--input*, *--from*, *--to*, *--tid*, *-F*, *--function*, *-N*, *--exclude*, *-D*, *--depth*, *-t*, *--least-duration*, *--wall-clock*
	As in *weft-replay*(1). Those that choose events add a count of what they
	choose. All else still describes the whole trace.

# JSON

Times are nanoseconds, and what is unknown is null.

*complete*, *damage*
	Whether the file is whole and sound, and if not, the first flaw met. A
	complete file may still have gaps.

*events*, *calls*, *functions_called*, *threads*, *processes*, *duration_ns*
	What the trace holds. Interrupts in which kernel functions ran are in *thread_list*,
	with the ids 0, but count as neither threads nor processes.

*kernel_calls*
	The calls of kernel functions, which are among *calls*.

*syscalls*, *sched_changes*, *custom_events*
	Its system calls, changes of a thread's state, and events of your own BPF programs.

*marks*, *truncated_marks*
	The program's marks, and those among them whose text was cut.

*samples*, *truncated_stacks*
	The samples of all counters, and those among them that lack outer frames.

*memory_samples*, *branch_samples*
	The sampled accesses to memory, and the branches that were sampled beside them.

*partial_functions*
	How many functions were switched off during the recording, or thinned by a cut.

*lost*, *unmeasured_gaps*
	Events lost in gaps of known size, and the number of other gaps.

*stalls*, *stalled_ns*
	Their number, and their sum over threads.

*values*, *truncated_strings*, *unreadable_strings*, *unread_values*
	The arguments and results that *--args* and *-k* recorded, and those among them that
	fall short; see *weft-record*(1). The remarks count those that it cannot record.

*truncated_captures*, *unreadable_captures*
	Paths, buffers and structs of system calls that were copied in part, as *-s*
	asks for buffers, or not at all.

*command*, *host*, *kernel*, *sources*, *clock*, *weft_version*
	How it was recorded.

*start_realtime_ns*, *start_monotonic_ns*
	The recording's start, on *CLOCK_REALTIME* and *CLOCK_MONOTONIC*. For an imported
	trace the first may be unknown, and the second is on the recording's own clock.

*beginning_ns*
	How long after that start a snapshot begins; otherwise 0.

*path*, *format_version*, *file_size*, *bytes_per_call*
	The file.

*selected_events*, *selected_calls*, *selected_syscalls*, *selected_samples*, *selected_memory_samples*
	What the options choose, or null if none is given.

*remarks*
	The recorder's remarks, as strings.

*modules*
	Each has *name*, *path*, *build_id*, and counts of functions: *full*,
	*entry_only*, *skipped* and *called*, which includes those that were only sampled.

*thread_list*
	Each has *pid*, *tid* and *name*. The idle task has the ids 0, and an unknown thread -1.

*gaps*
	The gaps that the recorder noted. Each has *time_ns*, *pid*, *tid*, *lost*
	and *reason*.

*omissions*
	The chosen functions that were not fully traced. Each has *name*, *module*,
	*tracing* (*entry-only* or *skipped*) and *reason*.

*partial_list*
	The functions that were switched off or thinned. Each has *name*, *module*,
	*time_ns* and *reason*.

*counters*
	Each has *name*, *samples*, *truncated_stacks*, *period*, the sum of its samples'
	periods, and *counts_time*, which says that those are nanoseconds.

*memory_routes*
	Each way in which memory was sampled has *route*, *description*, *samples*, *branches*,
	a timer's *period_ns*, the *least_latency* of a filter, and the cache's *line_size*.

*pt*, *tallies*
	The tallies, nested by the dots in their names. Those of Intel PT, such as
	*instructions*, *errors* and *packets*, are in *pt*, which is null without any. All
	others are in *tallies*. One whose name also begins others has the key *(own)* among them.

# EXIT STATUS

0 on success, also for an incomplete trace; 1 on bad input or a failed write; 2
on bad usage.

# SEE ALSO

*weft*(1), *weft-report*(1), *weft-replay*(1)
