weft(1)

# NAME

weft - record every call that a program makes, and show where its time went

# SYNOPSIS

*weft* _COMMAND_ [_options_]

*weft* *--help* | *--version*

# DESCRIPTION

*weft record* runs a program and writes each entry to and exit from its
functions, with its system calls and scheduling where that is permitted, to one
file, _trace.weft_. The other commands read that file. It holds
every name that it needs, so it opens on another machine and after the program
is gone.

# COMMANDS

*weft-record*(1)
	Run a program and write its trace.

*weft-trace*(1)
	Run a program and print its system calls as they happen.

*weft-ctl*(1)
	Steer a recording while it runs.

*weft-report*(1)
	Show calls and times by function.

*weft-why*(1)
	Show why a function's slowest calls were slow.

*weft-mem*(1)
	Show which data is slow to reach, in which function, and why.

*weft-view*(1)
	Explore a trace in a browser.

*weft-replay*(1)
	Show the call tree in time order.

*weft-diff*(1)
	Show what changed between two traces.

*weft-sql*(1)
	Query one trace or many with SQL.

*weft-info*(1)
	Show what a trace holds, and what it lacks.

*weft-import*(1)
	Turn a recording of perf or simple-pt into a trace.

*weft-export*(1)
	Convert a trace for other tools.

*weft-cut*(1)
	Make a smaller trace, or one that is safe to share.

*weft-list*(1)
	Show which functions of a binary or the kernel can be traced.

*weft-doctor*(1)
	Check what works on this machine.

*weft-completion*(1)
	Print a shell's completion script.

*weft-help*(1)
	List the commands, or show the options of one.

# OPTIONS

*-h*, *--help*
	List the commands. After a command, show its options.

*-V*, *--version*
	Show the version.

# VALUES

A time is a number and one of the units *ns*, *us*, *ms*, *s*, *m* and *h*, as
in *1.5s*. A size is a number of bytes, or a number and one of *K*, *M*, *G* and
*T*, which are powers of 1024 and may be followed by *B* or *iB*.

Functions are chosen by _GLOB_[*@*_MODULE_]. _GLOB_ is a *glob*(7) pattern on the
symbol or on the demangled name, whose parameters, return type and clone suffix
may be left out. _MODULE_ is a pattern on the file name of an executable or
library, whose *.so* and version may be left out.

# FILES

A trace can hold secrets. Every file that weft writes has mode 0600 and, under
*sudo*(8), belongs to the user who ran sudo. A symbolic link at an output's name
is replaced, never followed. A character device, a pipe of your own,
_/dev/stdout_ and _/dev/fd/N_ are written in place.

# EXIT STATUS

*weft record* exits with the program's status, or 128 + _N_ if signal _N_ ended
it; with 125 if weft itself failed; and with 126 or 127 if the program could not
be run.

The other commands exit with 0 on success, 1 on bad input or a failed write, and
2 on bad usage.

# EXAMPLE

```
clang -O2 -fxray-instrument -fxray-instruction-threshold=1 app.c -o app
weft record -- ./app
weft report
```
