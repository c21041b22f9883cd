weft-import(1)

# NAME

weft-import - turn a recording of perf or simple-pt into a trace

# SYNOPSIS

*weft import* [*-o* _FILE_] [_options_] _INPUT_

# DESCRIPTION

Reads another tool's recording, and writes a trace that every other command can
read. Intel PT becomes calls, samples keep their stacks, and those of Arm SPE, PEBS
and IBS become accesses for *weft mem*. _INPUT_ is told by its content, and is one of:

- a _perf.data_, as a file or a folder
- the output of *perf record -o -*, from a FIFO or, as *-*, from standard input
- a raw buffer of Arm SPE, whose times are the ticks of the CPU's counter
- simple-pt's _PREFIX.sideband_, which brings every _PREFIX.N_ beside it, or one _PREFIX.N_

weft prints what it wrote, and then what the trace lacks. Files with the same lack share
a line. *weft info* shows the remarks later, with one for each file.

# OPTIONS

*-o*, *--output* _FILE_
	Write the trace here, not to _trace.weft_. It has mode 0600. An existing file
	becomes _FILE.old_, but only once the import has succeeded. Neither may be a part
	of the recording, or a file of the kernel's that an option names.

*-j*, *--jobs* _N_
	Decode Intel PT on _N_ cores. The default is all that weft may use.

*--sysroot* _DIR_
	Look for the recorded machine's files under _DIR_, not under _/_.

*--build-id-cache* _DIR_
	perf's cache of files by build id. The default is *$PERF_BUILDID_DIR*, or else
	_~/.debug_. Only a default may be missing.

*--kcore-dir* _DIR_
	A folder with the recorded kernel's _kallsyms_, _modules_ and _kcore_. The
	default is the _kcore_dir_ that *perf record --kcore* put in _INPUT_.

*--vmlinux* _FILE_
	The recorded kernel's code and symbols.

*--kallsyms* _FILE_
	A copy of the recorded kernel's _/proc/kallsyms_. It has names but no code, so it
	serves for samples and not for Intel PT.

*--midr* _HEX_
	The main ID register of the CPU that recorded SPE, which gives its data sources
	their meaning. It is in _/sys/devices/system/cpu/cpu0/regs/identification/midr_el1_
	there. The default is what a _perf.data_ says.

*--dump*
	List SPE's packets on standard output, and write no trace. A line has the packet's
	position, bytes, kind and value. Lines that start with *#* name a buffer or a loss.

*-h*, *--help*
	Show the usage of this command.

# EXAMPLES

```
perf record -g ./server && weft import perf.data && weft report
perf record -e intel_pt//u -o - ./server | weft import -
weft import --sysroot /mnt/board --vmlinux vmlinux board.data
perf mem record ./server && weft import perf.data && weft mem
weft import --midr 0x410fd0c0 buffer.spe
```

When it reads a pipe, weft outlasts the first Ctrl-C, so that perf can finish.

# ENVIRONMENT

*TMPDIR*
	Holds a nameless copy of a recording that comes through a pipe. The default is
	_/var/tmp_.

# EXIT STATUS

0 on success, 1 if nothing can be imported or the trace cannot be written, and 2 for
bad usage. A recording that is cut or damaged is imported as far as it is sound, with a
warning and a gap.

# SEE ALSO

*weft*(1), *weft-info*(1), *weft-report*(1), *weft-export*(1), *perf-record*(1)
