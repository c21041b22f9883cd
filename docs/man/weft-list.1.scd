weft-list(1)

# NAME

weft-list - show which functions of a program or the kernel can be traced

# SYNOPSIS

*weft list* [_options_] _BINARY_

*weft list* *--kernel* [_options_] [_SPEC_...]

# DESCRIPTION

Shows each function of _BINARY_, an x86-64 program or shared library, in address
order: how *weft-record*(1) would trace it, or why it would not. Nothing is run.
A name that is not in the current directory is looked up in *PATH*. On aarch64,
only *--kernel* works so far.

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

*-k*, *--kernel*
	List the kernel's functions: all, or those that each _SPEC_ names. See
	*KERNEL FUNCTIONS*. It does not go with *-F*, *-N* or *--patches*.

*--patches*
	List the runs of bytes that a recording would overwrite, instead of the
	functions. In JSON, *patches* each have *address* and *size*.

*--format* *table*|*json*|*csv*
	JSON is one object, whose *functions* each have *name*, *symbol*, *module*,
	*address*, *size*, *tracing* and *reason*, and with *--kernel* also
	*mechanism*. CSV has the same columns.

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

# KERNEL FUNCTIONS

*--kernel* shows what *weft record -k* would do with the same specs, and says so
if that recording would fail. It needs root, and attaches nothing.

_GLOB_[*@*_MODULE_]
	Functions of the kernel and of its loaded modules. The kernel's own module
	is *vmlinux*, *@*_MODULE_ alone is all of one, and hyphens and underscores
	are alike in its name. Functions that share a name get a probe each, and a
	copy such as _NAME_*.isra.0* also matches _NAME_. Cold parts and padding
	are no functions.

_SYMBOL_*+*_OFFSET_[*@*_MODULE_], *0x*_ADDRESS_
	A point inside a function, which has no return. It must be the start of an
	instruction, which the kernel checks when the probe is attached. A
	function's start stands for the function, and from Linux 6.5 so does the
	point after its *endbr64*.

_NAME_*=*_SPEC_
	Names one place: up to 128 letters, digits and underscores.

Each function gets the first mechanism that the kernel allows and that suits it.
With more than 100 probes, *kprobe-multi* comes first.

*fentry*
	The cheapest. It needs a unique name, a function that returns, and a
	prototype in BTF with no variable arguments, no union or structure of over
	16 bytes by value, and no structure as the result. The arguments may take
	12 words, or 6 before Linux 6.6.

*kprobe*
	Any function, and the only way to probe a point inside one.

*kprobe-multi*
	Attaches all its functions at once. It needs *CONFIG_FPROBE*.

A recording has at most 20,000 probes, and at most 500 without *kprobe-multi*.
The result and arguments of a copy, or of a name that its module has twice, are
unknown.

A function is *skipped* if it is built without a hook (*notrace*), is on the
kernel's kprobe blacklist, or lies in *noinstr*, entry, idle or freed start-up
code. So are those that are unsafe: spin locks, what runs around a probe, what
weft's own BPF programs call, and the handlers of traps and non-maskable
interrupts. A recording fails if all that one spec matches is skipped.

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
or for another CPU, if a _SPEC_ is malformed or matches nothing, or if the kernel
hides its addresses; 2 on bad usage.

# EXAMPLES

```
weft list ./program
weft list -F 'sqlite3Btree*' -N '*Cursor*' --format json ./program
sudo weft list --kernel 'vfs_*' @ext4
```

# SEE ALSO

*weft*(1), *weft-record*(1)
