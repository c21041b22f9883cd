weft-trace(1)

# NAME

weft-trace - run a command and print its system calls as they happen

# SYNOPSIS

*weft trace* [_options_] [*--*] _CMD_ [_ARG_...]++
*weft trace* [_options_] *-p* _PID_++
*weft trace* [_options_] *-a*

# DESCRIPTION

Prints a line for each system call of _CMD_ and of every thread and process that
it starts, and ends with the last of them. The calls are captured in the kernel,
so the program never stops for them. That needs privilege; *weft-doctor*(1) says
which. *weft-record*(1) writes the same events to a file for later.

# OPTIONS

## What to trace

*--sources* _LIST_
	Any of *functions*, *syscalls*, *sched*, *kernel* and *mem*, with commas. The default is
	*syscalls*, and *+*_NAME_ adds to it. A source that cannot run is an error.
	*pt* is decoded too late to be shown live, so only *weft-record*(1) takes it.

*-p*, *--pid* _PID_
	Attach to a running process and its new children. With *functions*, it is patched
	and restored as in *weft-record*(1).

*-a*, *--all*
	Trace every process. Not with *functions*.

*-d*, *--duration* _TIME_
	Stop and detach after this long.

*-u*, *--user* _NAME_
	Run _CMD_ as this user. Under sudo, the default is the user who ran it.
	The environment is not changed; see *weft-record*(1).

*-f*, *--follow-forks*
	Accepted as in *strace*(1). Children are always followed.

## System calls

*-e*, *--syscall* _LIST_
	Only these calls: names or classes such as *%file* and *%net*, with commas.
	*!* negates, and a leading *trace=* is ignored. Repeatable. It takes no
	patterns, and no other qualifier of *strace*(1). See *CLASSES*.

*-s*, *--string-size* _N_
	Show this many bytes of each buffer that is read or written: 32 by default,
	4096 at most. Paths are always whole.

*-y*, *--paths*
	Show the path of each descriptor.

*--bpf* _FILE.o_
	Load this BPF object, and show the events that it emits through
	_<weft/bpf.h>_, which describes them. Repeatable.

## Functions

*-F*, *--function* _GLOB_[*@*_MODULE_]++
*-N*, *--exclude* _GLOB_[*@*_MODULE_]++
*--args* _GLOB_[*@*_MODULE_]
	Choose functions as in *weft-record*(1). Each turns on *functions*, unless
	*--sources* leaves it out, which is an error.

*--budget* _PERCENT_++
*--suspend-seccomp*++
*--on-full* *wait*|*drop*++
*--clock* *auto*|*tsc*|*system*
	As in *weft-record*(1).

## Kernel functions

*-k*, *--kernel* _SPEC_++
*--kernel-probes* *auto*|*fentry*|*kprobe-multi*|*kprobe*
	As in *weft-record*(1).

## Memory

*--mem-route* _ROUTE_++
*--mem-frequency* _HZ_++
*--mem-period* _N_++
*--mem-latency* _CYCLES_++
*--mem-branches*
	As in *weft-record*(1). With *--sources mem* alone, each access is a row of the columns
	*COMM TIME PID LATENCY LADDR PADDR LEVEL SYMBOL*, in which *-* is what the route cannot
	know. Beside other sources it is a line among theirs.

## Output

*-o*, *--output* _FILE_
	Write the lines to _FILE_, not to stderr. It replaces an existing one, has
	mode 0600, and under sudo belongs to the caller. *-* is stdout.

*-t*, *--least-duration* _TIME_
	Show only calls that last at least this long, such as *10ms*. Times and
	durations are always shown, so the *-t*, *-tt* and *-T* of *strace*(1) are not
	needed.

*-Z*, *--failed*
	Show only system calls that fail, and kernel functions that return an error.

*-c*, *--summary*
	End with a table of calls, errors and time for each system call. It counts
	those that *-t* and *-Z* hide too.

With *-t* or *-Z*, the functions around a line that is shown are shown too.
Gaps, signals, forks, execs and exits are never hidden.

# CLASSES

[[ *Class*
:[ *Calls that*
|  *%file*
:  take a path
|  *%desc*
:  take or make a descriptor, apart from socket calls
|  *%net*, *%network*
:  work on sockets
|  *%process*
:  start, replace, signal, await or end a process
|  *%memory*
:  change mappings
|  *%signal*
:  send, handle, block or await signals
|  *%ipc*
:  use System V semaphores, queues and shared memory
|  *%creds*
:  read or change ids and capabilities
|  *%clock*
:  read or set a clock
|  *%stat*
:  ask for a file's status
|  *%sched*
:  read or change priority, policy or affinity

*all* and *none* are accepted too. A class other than *%stat* may go without its *%*.

# THE LINES

Each has the start in milliseconds, the duration, the thread's name and id, and
the event. Odd bytes are backslash escapes.

```
  0.031 ( 0.002 ms): cat/24044 access(filename: "/etc/nope", mode: R) = -1 ENOENT (No such file or directory)
  0.210 (         ): cat/24044 --- received SIGINT ---
```

A system call is printed when it ends, so the starts of different threads may be
out of order. With *functions*, lines are indented by the calls around them.

With *-k*, kernel functions follow the line of their system call, indented, with their
results. To keep that order, all lines appear up to 150 ms late. A system call that
lasts longer has its complete line after its kernel functions.

_call_(...) *= ?*
	It never returns, like *exit_group*, or weft stopped first.

_call_(...) *...*
	It is still blocked after 100 ms, or after *-t* if that is longer. Its
	complete line follows when it ends.

*[began earlier]*
	The call began before weft attached, and is timed from then.

_function_ *{*, *}* _function_, _function_ *{}*
	An entry; an exit, at its own time; and both, with nothing shown between.
	A call that ends other than by returning is marked as in *weft-replay*(1).

*--- forked from*, *exec*, *received*, *exited with*, *killed by*
	What happened to the process. A signal that the program ignores is not shown,
	whether by *SIG\_IGN* or by default, as with SIGCHLD, unless it was blocked when
	it was sent. A signal's line names neither its sender nor a fault's address.

*--- running*, *runnable*, *blocked*
	With *sched*: the thread's new state, and who woke it.

*--- mark*
	The program called *weft_mark()*; *...* follows a truncated text. It needs
	*functions*, and *-t* and *-Z* hide it.

*--- waited for weft*
	A thread's function calls came faster than they could be printed.

*--- gap*
	Events were lost: how many, and why. The total is repeated on stderr.

# EXIT STATUS

As for *weft-record*(1). If the lines cannot be written, as to a closed pipe or a
full disk, weft says so once, waits for the program and exits with 125. With *-p* or
*-a* and no command it ends at once, and restores the program.

# EXAMPLES

	sudo weft trace -e %file -Z make++
sudo weft trace -t 10ms -y -p 4242++
sudo weft trace -F 'load\_\*' -o lines ./server

# SEE ALSO

*weft*(1), *weft-record*(1), *weft-doctor*(1), *strace*(1)
