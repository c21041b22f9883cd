weft-list(1)

# NAME

weft-list - show which of a program's functions can be traced

# SYNOPSIS

*weft list* [_options_] _BINARY_

# DESCRIPTION

Shows each function of _BINARY_, an x86-64 program or shared library, in address
order: how *weft-record*(1) would trace it, or why it would not. Nothing is run.
A name that is not in the current directory is looked up in *PATH*.

*full*
	Its entry and every exit are recorded.

*entry-only*
	Its calls are counted but not timed, because an exit cannot be patched
	safely.

*skipped*
	It is not recorded, as a rule because it has no unwind information, like
	the C start-up code.

A tail call ends its caller and is a new call. A direct jump back to a function's
own entry is a loop, and is not counted, unless it has an XRay tail sled. XRay's
own runtime is listed and traced only if *-F* chooses it.

# OPTIONS

*-F*, *--function* _GLOB_[*@*_MODULE_]
	List only these functions. Repeatable. A function matches by any of its
	aliases, mangled or demangled, with or without parameters.

*-N*, *--exclude* _GLOB_[*@*_MODULE_]
	Leave these functions out. Repeatable.

*--patches*
	List the runs of bytes that a recording would overwrite, instead of the
	functions. In JSON, *patches* each have *address* and *size*.

*--format* *table*|*json*|*csv*
	JSON is one object, whose *functions* each have *name*, *symbol*, *module*,
	*address*, *size*, *tracing* and *reason*. CSV has the same columns.

*--no-pager*
	Write straight to the terminal.

# NAMES

Functions come from _.symtab_, _.dynsym_, _.eh_frame_ and the table of sleds.
PLT stubs and _.cold_ parts are not listed. A function that no symbol names is
_MODULE_*+0x*_ADDRESS_. C++ and Rust names are demangled, unless the result would
pass 16 KiB. Of several aliases, the one shown is exported rather than local,
then has the fewest leading underscores, then is global rather than weak.

For a stripped file, a separate debug file is sought in these places:

. _/usr/lib/debug/.build-id/_, by build id
. beside the file, by the name in _.gnu_debuglink_
. in _.debug/_ beside the file, by that name
. under _/usr/lib/debug/_ and the file's directory, by that name
. when recording a program in a container, whose own root holds the places
  above, in the host's _/usr/lib/debug/.build-id/_

One with another build id or the wrong checksum is never used. Without one, names
come from MiniDebugInfo (_.gnu_debugdata_), if that unpacks to at most 128 MiB,
and last from debuginfod. Source lines come from DWARF in the file or its debug
file, and in the file that *dwz* shares between several; _.dwo_ files are not
read.

The table of sleds is found by its section's name, so a file without section
headers is patched as if it had none.

# ENVIRONMENT

These hold for *weft record* too.

*DEBUGINFOD_URLS*
	The servers to ask for a debug file that this machine lacks. Without it,
	weft makes no connection. Only files in which functions may be chosen are
	asked for, and the program waits meanwhile. After a failure other than a
	missing or too large file, the servers are not asked again in that run.
	It needs _libdebuginfod.so.1_; *debuginfod-client-config*(7) describes the
	cache and the other variables.

*DEBUGINFOD_TIMEOUT*, *DEBUGINFOD_MAXTIME*
	In seconds, in place of weft's own limits: 10 for a server's silence, and
	300 for one download.

# EXIT STATUS

0 on success, also if nothing can be traced; 1 if _BINARY_ is missing, malformed
or for another CPU; 2 on bad usage.

# EXAMPLES

```
weft list ./program
weft list -F 'sqlite3Btree*' -N '*Cursor*' --format json ./program
```

# SEE ALSO

*weft*(1), *weft-record*(1)
