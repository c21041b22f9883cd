weft-replay(1)

# NAME

weft-replay - show the calls as a tree, in time order

# SYNOPSIS

*weft replay* [_options_] [_TRACE_]

# DESCRIPTION

Prints the calls and system calls in _TRACE_ (default: _trace.weft_) as an indented tree.

```
       TIME    DURATION  THREAD    FUNCTION
0.000412000              app/4021  main {
0.000412150      310 ns  app/4021    parse
0.000412500              app/4021    run {
0.000412540    2.050 us  app/4021      step
0.000414700    2.200 us  app/4021    } run
0.000414900    2.900 us  app/4021  } main
```

*TIME* is seconds since the recording began. A call with callees takes two lines, and
its duration is on the second. A call with none left to show takes one line, at
the time it began. Threads are interleaved, each with its own indentation and,
on a terminal, its own colour. Indentation starts over every 40 levels, after a
mark such as *[+80]* for the levels left out.

A mark follows a call that did not begin or end in the plain way:

*[tail call]*
	It ended by jumping to another function.

*[unwound]*
	An exception or *longjmp*(3) left it.

*[switched out]*, *[resumed]*
	The thread moved to another stack, or came back. Each part has its own
	duration, and the last also shows their sum, as in *[2.500 ms in all]*.

*[already running]*
	It began before *--from*, or before a snapshot. Its exit also shows how long it
	has run in all.

*[already in progress]*, *[start unknown]*
	It was running when weft attached, or was enabled again, so its duration is
	a lower bound.

*[unfinished]*
	The thread, the trace or the window ended first.

*[entry only]*
	Its exit could not be traced, so its callees appear beside it.

*[kernel]*
	It is a function of the kernel, decoded from Intel PT.

A function recorded with *--args* shows its arguments where it begins and its
result where it ends:

```
lookup(table: 0x55d0c0a1e2a0, key: "a long ke"..., hint: ?, mode: EXACT) = -1
```

*?* is an unknown value, and *...* follows a truncated string. A string that could
not be read is its address and *[unreadable]* or *[unread]*; see *weft-record*(1).
Odd bytes are backslash escapes.

A system call is one line inside the function that made it, in the words of
*weft trace*, and so is an event of your own BPF program. Time off the CPU follows
the system call in which it was spent. Elsewhere it has a line of its own, which
sums all of it up to the thread's next line:

```
  1.208 ms  app/4021    fsync(fd: 3) = 0  [blocked 1.190 ms, woken by jbd2/310]
  7.950 ms  app/4021    --- 3 times: waited 7.950 ms for a CPU ---
```

Kernel functions (*weft record -k*) are indented under the system call during which
they began, or else directly under the user's function, as for a page fault. They show
their result, and time off the CPU is inside the innermost. Those that ran in an interrupt
have a thread such as *softirq/1* or *irq/0*, whose id is 0.

```
write(fd: 3, buf: 0x7ffd2c1e4a10, count: 5) = -1 ENOSPC (No space left on device)
  vfs_write {
    ext4_file_write_iter = -28 ENOSPC (No space left on device)
  } vfs_write = -28 ENOSPC (No space left on device)
```

A mark that the program made with *weft_mark*() is a line inside the call that made
it, as in *--- mark "GET /" ---*.

A sample is a line with its counter and its first eight frames, from the innermost out:

```
--- sample of cycles: clear_page [kernel] < walk < main ---
```

A sampled access to memory, or branch, is a line with as much as is known of it:

```
--- load 0x404048 counters.reads in count_up: dram, 315 cycles, TLB miss ---
```

Other lines between *---* are forks, execs, signals and exits; gaps, where events were
lost; and stalls, where the program waited for weft. Stalls are left out of
every call's duration, and of time off the CPU. Lines for either are not shown if
shorter than *-t*, or outside the calls that *-F* chooses.

A warning at the end says if functions were switched off during the recording.

# OPTIONS

*--by-thread*
	Show one thread after another.

*--no-pager*
	Write straight to the terminal.

# CHOOSING WHAT TO READ

Every command that reads a trace takes these options. Gaps, process events and
changes of state in the chosen threads and window are never filtered out. System
calls are filtered as calls that have no callees and that no pattern names, and
custom events as such calls of no length. So are marks, except that *-t* keeps a
mark with the recorded call around it; *replay* then shows the first eight of each
call. Kernel functions are filtered as calls: *@vmlinux* names
the kernel itself, and for *-D* their system call is a level above them. A pattern, thread id or window that matches
nothing gets a notice.

A sample is filtered by its own stack. *-F* keeps it if a frame matches, and cuts off the
frames outside that. *-N* drops it if a frame matches, except in tables and profiles. *-D* hides
its inner frames. *-t* drops all samples, which have no duration.

A sampled access or branch is filtered like a system call, and *-F* and *-N* also match
its own function, which need not have been traced.

If an imported recording had no timing, times count instructions, at 1 ns each, and a notice says so.

*-i*, *--input* _FILE_
	The trace, in place of the last argument.

*--from* _TIME_, *--to* _TIME_
	Only from the first time up to the second, both counted from the start of
	the recording, as *TIME* is, also in a snapshot. Calls and system calls that
	cross an edge are clipped to it. Only that part of the file is read.

*--tid* _TID_[*,*_TID_]
	Only these threads; *-1* is an imported trace's unknown thread. Repeatable.

*-F*, *--function* _GLOB_[*@*_MODULE_]
	Only calls of these functions, and all beneath them. Repeatable.

*-N*, *--exclude* _GLOB_[*@*_MODULE_]
	No calls of these functions, nor anything beneath them, even if *-F* names
	it. Repeatable.

*-D*, *--depth* _LEVELS_
	Only this many levels, counted from the outermost calls that *-F* leaves.

*-t*, *--least-duration* _TIME_
	Only calls that last this long, stalls aside, and their callers, also where
	part of a call lies outside *--from* and *--to*. This leaves out entry-only functions.

*--wall-clock*
	Show times by the calendar: local time in text, and nanoseconds since 1970
	in JSON. It is an error if an imported trace does not say when it began.

# ENVIRONMENT

These matter only when the output is a terminal.

*PAGER*
	Shows the text of *replay*, *report* and *info*. The default is *less*. If it
	is empty or not installed, there is no pager. *LESS* defaults to *FRX*.

*NO_COLOR*
	Turns colour off, unless empty. *TERM=dumb* turns off the pager too.

# EXIT STATUS

0 on success, also after a warning that the trace is incomplete or has gaps, and
when the other end of a pipe stops reading; 1 on bad input or a failed write; 2
on bad usage.

# EXAMPLES

```
weft replay -t 1ms
weft replay -F sqlite3_prepare_v2 -D 3
weft replay --tid 4021 --from 20ms --to 21ms
```

# SEE ALSO

*weft*(1), *weft-report*(1), *weft-info*(1)
