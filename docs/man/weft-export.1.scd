weft-export(1)

# NAME

weft-export - convert a trace for Perfetto, pprof, flame graphs or scripts

# SYNOPSIS

*weft export* *--format* _FORMAT_ [*-o* _FILE_] [_options_] [_TRACE_]

# DESCRIPTION

Writes _TRACE_, or _trace.weft_, in another tool's format.

[[ *Format*
:[ *Holds*
:[ *Opens in*
|  *jsonl*
:  every event
:  jq, DuckDB, any script
|  *perfetto*
:  a timeline
:  Perfetto
|  *chrome*
:  a timeline
:  speedscope, Perfetto
|  *folded*
:  time or samples by stack
:  flamegraph.pl, speedscope
|  *pprof*
:  calls and time, or samples, by stack
:  pprof, speedscope
|  *ctf*
:  every event
:  babeltrace2, Trace Compass
|  *parquet*
:  the tables of *weft-sql*(1)
:  DuckDB, Spark
|  *svg*
:  a flame graph
:  a browser

The output streams, so memory does not grow with the trace's length. All but
*svg*, *folded* and *pprof* are many times larger than the trace, and most viewers load them
whole. Export part of a long trace with *--from*, *--to*, *-F*, *-D* or *-t*.

# OPTIONS

*--format* _FORMAT_
	Required. See *FORMATS*.

*-o*, *--output* _FILE_
	Write to _FILE_, not to standard output. It has mode 0600, and replaces an
	existing file only once it is complete. weft refuses to write over the trace
	that it reads, or to write *perfetto*, *pprof* or *parquet* to a terminal.

	For *ctf*, and for *parquet* without *--table*, it is required, and names a
	directory that is new or empty. That has mode 0700, and appears only once it is complete.

*--samples*
	For *svg*, *folded* and *pprof*: export the samples, and not the calls. It is the default
	for a trace with samples and no calls.

*--counter* _NAME_
	Only this counter's samples, named as in *weft-report*(1). For *svg*, *folded* and *pprof*
	it implies *--samples*.

*--table* _NAME_
	For *parquet*: only this table, as one file, which may be a pipe. It is one of *calls*,
	*syscalls*, *sched*, *memory*, *threads*, *gaps* and *traces*.

*--part* _K_/_N_
	With *--table*: only the _K_-th of _N_ shares of its rows, counting from 1. _N_ is at
	most 1,000,000. See *parquet*.

*-i*, *--input* _FILE_
	The trace, if it is not given as _TRACE_.

*--from* _TIME_, *--to* _TIME_
	Only this window, as in *1.5s* or *20ms* from the recording's start. A call that
	began earlier is _resumed_ at the window's start, and one that ends later is
	_unfinished_ at its end.

*--tid* _TID_[,_TID_]
	Only these threads. Repeatable.

*-F*, *--function* _GLOB_[@_MODULE_]
	Only these functions and all beneath them. Repeatable.

*-N*, *--exclude* _GLOB_[@_MODULE_]
	Not these functions, nor anything beneath them. Repeatable.

*-D*, *--depth* _LEVELS_
	Only this many levels of calls.

*-t*, *--least-duration* _TIME_
	Only calls that last at least this long.

*--wall-clock*
	Count times from the Unix epoch, not from the trace's start.

*-h*, *--help*
	Show the usage of this command.

# FORMATS

## jsonl

One JSON object a line, in time order across all threads.

```
weft export --format jsonl | jq 'select(.how == "unwound") | .name'
```

Each has *type*, *time_ns*, *pid* and *tid*, and the fields of its type. What is
unknown is *null*.

*enter*
	*name* and *module*. *resumed* is present, and true, where the entry is no new
	call: a coroutine's frame came back, or the call began before the window.
	*in_progress* is present, here and on its *exit*, if the call was already running
	when weft attached or was enabled again, so that its start is unknown.

*exit*
	*name*, *module*, *how* and *duration_ns*, the time since the matching entry
	less any stalls. On each thread, exits match entries like brackets. *how* is
	one of:

	- *return*
	- *tail*: the function ended by jumping to another
	- *unwound*: an exception or *longjmp*(3) left it
	- *switched*: the thread moved to another stack, and may resume the call
	- *untimed*: only the function's entry is traced, so *duration_ns* is null
	- *unfinished*: the thread, the trace or the window ended first

*syscall*
	*name*, *args*, *result* and *duration_ns*, from its entry at *time_ns*. A failed
	call's *result* is the negative error number, and *error* is its name, as in
	*ENOENT*. *result* is null if the call did not return.

	In *args*, numbers are numbers, paths and buffers are their text, and all else is
	a string in the words of *weft trace*. These are present only where they apply:

	- *arg_marks*: *truncated* or *unreadable*, by argument
	- *arg_paths*, *result_path*: the files that descriptors stood for
	- *abi*: *i386* or *arm* for a 32-bit call
	- *resumed*: it began before the window or the recording
	- *how*: *unfinished* if it ends after the window

*sched*
	The thread's *state* from here on, which is *running*, *runnable* or *blocked*, and
	its *cpu*. A wake-up is a change to *runnable* whose *waker_kind* is *thread*,
	*timer* or *interrupt*; a thread has a *waker_tid* and a *waker_name*. *resumed*
	marks the state in which the window found the thread.

*custom*
	An event of your own BPF program: *name*, and its fields as *args*.

*mark*
	The *text* that the program gave to *weft_mark*(), and whether it is *truncated*.

*sample*
	*ip*, with the *name* and *module* of its function; *counter*, *period* and *cpu*;
	and *stack*, a list of *ip*, *name* and *module* from the innermost frame out.
	*truncated* is present if outer frames are missing.

*memory*
	A sampled access: *comm*, *route*, *cpu*; *ip*, *function*, *module*, *file*, *line*;
	*op* (*load*, *store* or *update*), *address*, *physical*, *size*; *latency*,
	*issue_latency* and *translation_latency* in cycles; *level* (*L1*, *fill-buffer*, *L2*,
	*L3*, *peer*, *dram* or *remote*) and the route's own *data_source*; the flags *l1_access*,
	*l1_miss*, *llc_access*, *llc_miss*, *tlb_access*, *tlb_miss*, *remote*, *modified* and
	*locked*; and *object*, *object_kind*, *field* and *offset*. What the route cannot know is null.

*branch*
	A sampled branch: the same up to *line*, *latency*, *issue_latency*, *target*, *taken*
	and *mispredicted*.

*stall*
	The thread waited for weft, from *time_ns* for *duration_ns*.

*gap*
	*lost* events are missing here, for a *reason*.

*process*
	*what* is *fork* (an event of the child, with *parent_pid*), *exec* (with
	*path*), *signal* (with *signal*) or *exit* (with *status* and *signal*, of
	which one is null).

For a function recorded with *--args*, an *enter* that is not resumed has *args*,
an object by name. Its *exit* has *result*, unless it is void or *switched*.

```
"args":{"key":"a long ke","hint":null,"mode":"EXACT"},"arg_marks":{"key":"truncated"}
```

Integers, characters and floats are numbers, except for *"NaN"*, *"Infinity"* and
*"-Infinity"*. Pointers are hex strings. An enumeration is its enumerator's name if
it has one. An argument with no name, or a repeated one, has *#* and its position
added.

A sample in the kernel has *kernel*, which is true, and so do the *enter* and *exit* of a
kernel function that was decoded from Intel PT.

A probed kernel function's *enter* and *exit* have *ip*, where its probe was hit, and *parent_ip*,
to which it returns. Both are hex strings, or null, as for a call that began before the
window. *parent* names the second, as in *ksys_write+0x6b*. The *exit* has *result*, and
*error* with the name if that is an error. Events in an interrupt have the *pid* and *tid* 0,
and a *context* such as *softirq/1*, within which exits match entries.

*arg_marks* and *result_mark* are present where a string is not its whole text:
*truncated*, or else *null*, *unreadable* or *unread*, where the value is its address.

## perfetto

Perfetto's TrackEvent protobuf, at about 17 bytes an event. Open the file at
https://ui.perfetto.dev, or query it with Perfetto's trace processor.

```
weft export --format perfetto -o trace.pftrace
```

Each thread is a track and each call a slice, with its module as the category,
and its file and line where they are known. A slice has the argument *resumed*,
*in_progress* or *how* as in *jsonl*, unless it is an ordinary call and return. A call of no
length, such as each call of an entry-only function, is an instant. *args*, *result*
and their marks are typed arguments of the slice; an unknown value is *[unknown]*.

A stall is a slice named *[stall]* inside the call that it delayed, which is
therefore drawn longer than *weft report* counts it. *[gap]*, *[fork]*, *[exec]*,
*[signal]* and *[exit]* are instants, with the fields of *jsonl* as arguments.

A mark is an instant of the category *mark*, named by its text. A sample is one of the
category *sample*, named by its function, with the fields of *jsonl*; here *stack* is a list of names.
An access is one of the category *memory*, named by its field or object, and a sampled branch one of *branch*.

A system call is a slice of the category *syscall* inside the function that made it,
and a custom event is an instant, both with the fields of *jsonl*. If the function
ends first, as at an exec, so does the slice. Kernel functions are slices inside it, and each
CPU's interrupts have tracks of their own, as do idle tasks and unknown threads. A thread's states are slices on a
track named *state*. A flow leads to each wake-up from an instant named *[wake-up]*
on the waker's track, if that thread is traced and chosen.

The file relates its times to CLOCK_MONOTONIC and, if the trace knows it, CLOCK_REALTIME. Perfetto
shows the first, or with *--wall-clock* the second.

## chrome

The same timeline as Trace Event JSON, which more tools read, at about six times
the size.

```
weft export --format chrome -o trace.json && npx speedscope trace.json
```

The format has no tracks but threads, so a thread's states are on one whose id is
1,000,000,000 higher. Interrupts are threads of the process 0. They, idle tasks and unknown
threads have ids from 500,000,000 on.

Times are microseconds with three exact decimals. With *--wall-clock* they are too
long for a double, so most viewers round them to a quarter of a microsecond.

## folded

A line for each stack: its functions from the outermost, joined by *;*, then a
space and its self time in nanoseconds. Stacks with no self time are left out. A
*;* in a name becomes *:*. For samples, the number is the sum of one counter's periods;
weft says which if there are several. See *STACKS*.

```
weft export --format folded | flamegraph.pl --countname ns > flame.svg
```

## pprof

A gzip-compressed profile.proto with two sample types: *calls*, and *time*, the
self time in nanoseconds, which is the default. Where times count instructions, it is
*instructions*. A profile of samples has a type for each counter, up to 256, whose values are
periods. Functions have their symbol, file
and line, and mappings their build id, so pprof needs no binary. The comments give
the traced command, and say what the profile lacks. See *STACKS*.

```
weft export --format pprof -o profile.pb.gz
go tool pprof -top -sample_index=calls profile.pb.gz
```

## ctf

The Common Trace Format 1.8, under LTTng's names. The directory holds two traces on
one clock, *ust* and *kernel*, and *symbols.txt*.

```
weft export --format ctf -o trace.ctf
babeltrace2 --clock-seconds trace.ctf
```

In Trace Compass, import both traces as one experiment, and give *symbols.txt* to
_Configure Symbols_ as a mapping file. Trace Compass's CTF reader has read these
traces, and their names and fields follow the source of its call-stack and kernel analyses, but
the application itself has not opened one.

Every event has its thread as context: *vpid*, *vtid* and *procname* in *ust*, and
*pid*, *tid* and *procname* in *kernel*. The events of *ust* are:

*lttng_ust_cyg_profile:func_entry*, *lttng_ust_cyg_profile:func_exit*
	*addr*, then any arguments, or the result as *ret*. *symbols.txt* names each
	*addr* in the format of *nm*(1). It is the address in the function's file, with the
	module's number from bit 40 up. A kernel function that was decoded from Intel PT is here
	too, with *weft_kernel*, and its name ends in *[kernel]*.

*lttng_ust_tracef:event*
	A mark, as *msg*.

*weft:sample*
	*counter*, *period*, *cpu*, *ip*, *name*, *module*, and *stack*, as in *lex < parse < main*.

*weft:memory*, *weft:branch*
	The fields of *jsonl* that are known.

*weft:stall*
	*duration_ns*.

Those of *kernel* are:

_NAME_\_entry, _NAME_\_return
	A kernel probe: *ip* and *parent_ip*, which are 0 if unknown, then any arguments, or
	*ret*. A point inside a function is one event, _NAME_.

*syscall_entry_NAME*, *syscall_exit_NAME*
	The arguments, as integers and paths; then *ret*, and the pointers that the call
	fills in. A call that did not return, or not within the window, has no exit. A
	32-bit call has *compat\_* in front.

*sched_switch*, *sched_waking*
	One for each change of a thread's state. The other side of a switch is *[untraced]*,
	with id 0, and viewers draw it as idle. *prev_state* is 0 if the thread is runnable, 1
	if it is blocked, and 64 at its last sign of life. A wake-up's context is the waker,
	with 0 for an unknown id, and its kind is *weft_waker*.

*sched_process_fork*, *sched_process_exec*, *sched_process_exit*, *signal_deliver*
	An exit is that of a process, with *weft_status* or *weft_signal*.

*lttng_statedump_process_state*
	Gives the process and name of each thread that does not begin with a fork.

*weft_bpf:*_NAME_
	An event of your own BPF program, with its fields.

A field of LTTng's that weft does not record, such as *prio* or *call_site*, is left
out, and so is an unknown value. These are present only where they apply:

[[ *Field*
:[ *Meaning*
|  _NAME_\_text
:  what a pointer led to
|  _NAME_\_path
:  a descriptor's file
|  _NAME_\_mark
:  *truncated*, *unreadable*, *unread* or *null*
|  *ret_error*
:  the error's name
|  *weft_resumed*, *weft_how*
:  *resumed* and *how*, as in *jsonl*
|  *weft_inferred*
:  not recorded, but viewers need it: a thread's first or last switch, or a child's return from *fork*(2)

In a field's name, all but ASCII letters and digits become underscores, and a repeated
name has its position added.

A gap is an event *weft:gap* in both traces, with *reason*, and *lost* if that is known.
It counts as discarded events in *ust*, or in *kernel* if the trace has no user functions.
A gap of unknown size counts as one discarded packet instead. If a gap would be a
stream's first event, a *weft:start* comes before it.

A kernel event has a *cpu_id* only while its thread is known to run on that CPU, and
Trace Compass's kernel views pass over those with none. So they need the *sched*
source, show nothing of a thread that never left its CPU, and lose a thread from a gap
until its next switch. A wake-up has the waker's CPU, or else the target's.

weft refuses to export more than 250,000 kinds of event, counted by name and fields.

## parquet

A file for each table of *weft-sql*(1), such as *calls.parquet*, with the same rows and
columns. Samples, marks and custom events are in no table.

```
weft export --format parquet -o tables
duckdb -c "SELECT name, sum(self_ns) FROM 'tables/calls.parquet' GROUP BY name"
```

Columns are 64-bit integers, booleans and UTF-8 strings, compressed with Zstandard. Rows come
thread by thread. A row group has at most 524,288 rows and about 32 MiB, and gives each column's
least and greatest value, so an engine can skip by time or thread. Each file's metadata has:

[[ *Key*
:[ *Value*
|  *weft.trace*, *weft.table*, *weft.part*
:  what it holds
|  *weft.filtered*
:  *true* if an option chose part of the trace, or it is a cut
|  *weft.complete*
:  *false* if the trace is damaged or cut off
|  *weft.gaps*, *weft.lost*
:  the gaps, and the events lost in those of known size
|  *weft.warning.1*, ...
:  what the trace lacks, in words

With *--table*, only the chunks that are read are checked for damage.

*--part* lets processes or machines convert one trace together. With the same filters, the _N_
parts hold each row exactly once, and no call is clipped at a part's edge. Parts end only between
chunks, so those of a small trace are uneven, and some are empty.

Each part reads about 1/_N_ of the trace. With a filter on calls, or in a trace known to be
incomplete, it also reads on until its own calls have ended, which for *main* is the whole thread.

A call that spans a damaged chunk is split there, unless the part in which it begins skips that
chunk: it is then whole, and in no other part. To know which, the part that has the damage also
reads the earlier parts of its thread. It warns.

## svg

A flame graph of the stacks that *folded* has, as one file that refers to no other.

```
weft export --format svg -o flame.svg
```

Callers are above their callees, and siblings are sorted by name. Functions have warm colours,
system calls are blue and kernel functions green; a name has the same shade in every graph. The page
is light or dark, as the system prefers. The heading gives the command, the total, and what the trace
lacks.

Labels and tooltips need no script. Where scripts run, a click zooms to a frame, */* searches
names for a text in any case, and *Esc* resets both.

Frames narrower than 1/12,000 of the total are left out, and so are all but the widest 20,000. They
stay in their callers' widths, and the heading counts them. Past a million distinct frames, weft drops
the narrowest as it reads, and the heading says how much a frame may lack. Names end after 400 bytes,
with an ellipsis.

# STACKS

*svg*, *folded* and *pprof* sum all chosen threads. A function's calls and times are
those of *weft report* with the same options: a resumed entry is no new call, a
stall is nobody's time, and an entry-only function has calls but no time.

A system call is an innermost frame such as *sys_read*. Its time is its own here,
whereas *weft report* counts it in the caller's self time. That of a system call
which a filter hides stays with its caller.

The time of callees that *-N*, *-D* or *-t* hides goes to a frame named
*[filtered]*, so their caller keeps both its total and its self time.

A sample's stack is never shortened. If it lacks outer frames, it begins with *[truncated]*.

A stack of calls keeps its first 1000 callers and its innermost function. One frame named
*[elided]* stands for any between them, and weft says on standard error how many
calls that affected.

After 500,000 distinct stacks, weft writes the sums so far and starts again, to
bound its memory. A stack may therefore come more than once. Readers of
*folded* and *pprof* add such stacks up.

# NAMES

In JSON, control characters are escaped and each byte of invalid UTF-8 becomes
U+FFFD. In the other formats both become backslash escapes, such as *\\n* and
*\\xff*.

# EXIT STATUS

0 on success, 1 if the trace cannot be read or the output cannot be written, and 2
for bad usage. A damaged trace is exported as far as it is sound, with a warning.
Another warns of functions that were switched off during the recording, or thinned by a cut.

# SEE ALSO

*weft*(1), *weft-report*(1), *weft-replay*(1), *weft-sql*(1)
