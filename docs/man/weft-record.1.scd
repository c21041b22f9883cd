weft-record(1)

# NAME

weft-record - run a command and write a trace of its calls

# SYNOPSIS

*weft record* [_options_] [*--*] _CMD_ [_ARG_...]++
*weft record* [_options_] *-p* _PID_++
*weft record* [_options_] *-a*

# DESCRIPTION

Runs _CMD_, patches its functions in memory, and writes every call to a trace.
It follows threads, fork, vfork, exec and dlopen, and ends with the last traced
process. It leaves the program's stdin, stdout, terminal, environment and
descriptors alone.

Functions need no root. Where it is permitted, weft also records system calls and
scheduling; *weft-doctor*(1) says what that takes.

The program needs no rebuild. By default weft traces the executable and every
library that has XRay sleds; *-F '\*@libc'* reaches into any other library.
*weft-list*(1) shows what can be traced in a file.

Whatever the trace lacks is said on stderr: functions that were skipped, lost
events, and programs that ran untraced. *weft-info*(1) has the details.

# OPTIONS

*-o*, *--output* _FILE_
	Write the trace to _FILE_, not _trace.weft_. An existing one becomes
	_FILE.old_ once _CMD_ has started. The trace has mode 0600, and under sudo
	belongs to the caller. *-* is stdout, which the program shares.

*-F*, *--function* _GLOB_[*@*_MODULE_]
	Trace only these functions. Repeatable. _GLOB_ matches a demangled name,
	with or without its parameters, or a symbol. _MODULE_ is a glob on a file's
	name, in which _.so_ and the version may be left out; without it, the
	executable.

	*-F strlen@libc* names an indirect function (ifunc), whose implementations are
	then traced under that name.

*-N*, *--exclude* _GLOB_[*@*_MODULE_]
	Do not trace these functions. Repeatable. What they call is still traced.

*--args* _GLOB_[*@*_MODULE_]
	Also record the arguments and results of these functions. Repeatable. They
	are traced even if *-F* leaves them out, but not if *-N* names them. See
	*ARGUMENTS AND RESULTS*.

*--sources* _LIST_
	What to record: any of *functions*, *syscalls*, *sched*, *kernel*, *pt* and *mem*, with
	commas. The default is the first three, less any that is not permitted, which weft says;
	*-k* adds *kernel*. A source that is named here, or that an option needs, must run.
	*+*_NAME_ names one and keeps the defaults. On aarch64, *functions* is not
	supported yet.

	*pt* takes the calls of every function from Intel PT, in place of *functions*, and
	decodes them when the recording ends or for a snapshot. It excludes *-F*, *-N* and
	*--budget*, and but for kernel probes *--args* and *--snapshot-on*. It has not run
	on hardware.

	*mem* samples the accesses of user code to memory, for *weft-mem*(1). weft picks the
	best route and says which. Beside *functions*, the allocators are traced too, so that
	heap blocks are named by the call that made them.

*--pt* _TERM_[*=*_N_][*,*...]
	Add the source *pt*, and set it up. Repeatable. *kernel* traces the kernel too, and
	excludes *-k*. *buffer=*_SIZE_ is each CPU's buffer, a power of two from *32K* to
	*1G*. Other terms are those of _/sys/bus/event\_source/devices/intel\_pt/format_,
	such as *cyc* and *mtc\_period=0*; the defaults are those of *perf-intel-pt*(1).

*--mem-route* *auto*|*spe*|*openeuler*|*pebs*|*ibs*|*timer*
	Add the source *mem*, as the next four do too, and sample only in this way. By default
	weft takes the first of these that the machine has and that can honour the options.
	*timer* needs no hardware and no root, but knows no latency or cache level. The others
	have not run on hardware.

*--mem-frequency* _HZ_
	Take so many samples in each second that a thread runs; the default is 701. For the
	timer, PEBS and IBS.

*--mem-period* _N_
	Take one sample in _N_ operations (SPE: a multiple of 256, by default 65536), loads or
	stores (PEBS), or cycles (IBS: a multiple of 16).

*--mem-latency* _CYCLES_
	Have the hardware skip quicker accesses. The default is 30 for PEBS's loads, 120 for
	openEuler, and otherwise none. IBS takes a multiple of 128, from Zen 5 on.

*--mem-branches*
	With SPE, sample branches too.

*-e*, *--syscall* _LIST_
	Record only these system calls: names or classes such as *%file* and *%net*,
	with commas. *!* negates, and a leading *trace=* is ignored. Repeatable.
	*weft-trace*(1) lists the classes.

*-s*, *--string-size* _N_
	Keep this many bytes, up to 4096, of each buffer that is read or written.
	The default is none, since they may hold secrets. Paths are always whole.

*-y*, *--paths*
	Record the path of each descriptor.

*--bpf* _FILE.o_
	Load this BPF object, and record the events that it emits through
	_<weft/bpf.h>_, which describes them. Repeatable.

*-k*, *--kernel* _SPEC_
	Also trace these kernel functions. Repeatable. _SPEC_ is _GLOB_[*@*_MODULE_],
	_SYMBOL_*+*_OFFSET_ or *0x*_ADDRESS_, with an optional _NAME_*=* in front; see
	*weft-list*(1). *--args* and *--snapshot-on* apply to them too, and do not then turn
	on *functions*.

*--kernel-probes* *auto*|*fentry*|*kprobe-multi*|*kprobe*
	Probe them only in this way. By default weft chooses for each function.

*-p*, *--pid* _PID_
	Attach to a running process, and follow the children that it starts from then
	on. weft pauses it for a moment to patch it, and at the end restores its code.
	Calls that were under way show as already in progress. Another recorder, a
	debugger, Yama and seccomp are errors that leave it untouched.

*--suspend-seccomp*
	With *-p*, as root: lift the process's filter for the few system calls that map
	the probe and unmap it. Its own calls stay filtered.

*--budget* _PERCENT_
	Unpatch the functions with the most and the shortest calls, as the program runs,
	until tracing adds no more than this to its CPU time. Those that *-F* or *--args*
	names with no wildcard stay, as do those of *--snapshot-on*. Readers mark the
	others as partial.

*-a*, *--all*
	Record every process. Their functions can be traced only with *pt*.

*-d*, *--duration* _TIME_
	Stop and detach after this long.

*-f*, *--follow-forks*
	Accepted as in *strace*(1). Children are always followed.

*-u*, *--user* _NAME_
	Run _CMD_ as this user. Under sudo, the default is the user who ran it.
	It changes the user and groups but not the environment, so *HOME*, *USER* and
	*PATH* stay as weft got them.

	The caller is read from *SUDO\_UID* and *SUDO\_GID*. Without the second, the
	group comes from the password database. A malformed one, or the second alone,
	is an error.

*--max-size* _SIZE_
	Stop recording, cleanly, once the trace has reached _SIZE_, such as *100M*.
	It may end larger by what was pending, and ends with a gap. The program runs on, and weft waits
	for it. With *pt*, the bytes that wait to be decoded count.

*--ring* _SIZE_
	Be a flight recorder: keep only the recent past, in _SIZE_ of memory, from
	*64K* to half of the machine's. Snapshots of it go to _NAME.1.weft_,
	_NAME.2.weft_ and so on, for *-o* _NAME.weft_, which itself gets the ring's
	last contents. A crash, *weft ctl snapshot* and *weft_snapshot()* each take one.
	Those of an earlier recording are renamed, and never overwritten. It excludes
	*--max-size*. With *pt*, as much memory again holds its newest bytes.

*--snapshot-on* '_GLOB_[*@*_MODULE_]*>*_TIME_'
	With *--ring*, take a snapshot when a call of such a function has lasted longer
	than _TIME_. Repeatable. The last *>* is the one that counts.

*--snapshot-burst* _N_, *--snapshot-interval* _TIME_, *--max-snapshots* _N_
	Allow so many snapshots at once (10), then one in each interval (1m), and so
	many in all (100). Crashes have the same allowance for themselves, and
	*weft ctl* has no limit. Refused snapshots are counted.

*--on-full* *wait*|*drop*
	What a thread does when it has filled its ring. With *wait*, the default for
	_CMD_, nothing is lost, and the wait is recorded as a stall that readers do not
	charge to the program. With *drop*, the default for *-p*, the events are counted
	in a gap.

*--clock* *auto*|*tsc*|*system*
	By default calls are timed with the TSC if the kernel finds it stable, and
	otherwise with *clock_gettime*(2), which is slower.

# ARGUMENTS AND RESULTS

Names and types come from DWARF, so build with *-g* or install the debug file.
weft shows integers, *bool*, *char*, *float*, *double*, enumerations, pointers and
references, and reads a *char \** as a string. A bad pointer never faults the
program.

A string is _truncated_ after 128 bytes, after 512 in one call, or where readable
memory ends. It is _unreadable_ if it points to no such memory, and _unread_ if a
seccomp filter keeps weft from trying. Each is marked, and *weft-info*(1) counts
them. Strings may hold secrets.

These show as unknown:

- structs, unions and classes by value, wider types and variadic arguments;
- arguments after the first 16 that can be shown;
- arguments that the optimiser removed, or that DWARF does not locate;
- the result of a function whose calling convention may have been changed: a clone
  such as _f.isra.0_, or a *static* or hidden function that clang optimised;
- the result of a call that does not return by itself, as with a tail call.

# WHEN THINGS GO WRONG

The program crashes or is killed
	Every call up to then is in the trace. Those still open end as *unfinished*.

weft is killed
	The program runs on. The trace opens, and lacks about the last quarter of a
	second. The patches stay, and cost a few nanoseconds a call, until the next
	*-p* takes them out, in descendants too. At any other end, weft restores the code itself.

The disk fills
	The program runs on, and weft waits for it and then exits with 125. What was
	written opens.

Ctrl-C, SIGTERM or SIGHUP
	With *-p*, weft detaches at once. Otherwise it records for up to half a second more,
	so that a program which got the
	same signal is followed to its end. It then finishes the trace. It never
	signals the program; one that is still running is left running. After
	Ctrl-C, weft waits for _CMD_, which would otherwise lose the terminal.
	Signals that a traced program sends are ignored.

# EXIT STATUS

That of _CMD_, or 128 plus the number of the signal that ended it or the recording. 125 if weft
itself fails, or cannot restore the code of a process that it attached to; 126 if _CMD_ cannot be run, and 127 if it is not found.

# EXAMPLES

	weft record -- ./server --port 8080++
weft record -F 'parse\_\*' -F '\*@libcodec' -o parse.weft ./convert in.png++
weft record --args 'open\_\*' ./server++
weft record -p 4242 -d 10s --budget 5++
weft record --sources functions,mem -F main ./solver

# SEE ALSO

*weft*(1), *weft-ctl*(1), *weft-trace*(1), *weft-report*(1), *weft-replay*(1), *weft-mem*(1), *weft-info*(1), *weft-doctor*(1)
