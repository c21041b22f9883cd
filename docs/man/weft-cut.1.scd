weft-cut(1)

# NAME

weft-cut - make a smaller trace, or one that is safe to share

# SYNOPSIS

*weft cut* [_options_] *-o* _FILE_ [_TRACE_]

# DESCRIPTION

Writes the part of a trace that the options choose as a trace of its own, which every
command can read. Its times still count from the start of the recording. Calls and system
calls that are open at its edges are resumed and unfinished, so its report is that of
_TRACE_ with the same *--from*, *--to* and *--tid*. *weft info* shows how it was chosen.

A cut by function has the calls and total times of the filtered report. The time of the
callees that it leaves out becomes their callers' self time, and a function that lost some
of its calls is marked partial.

Damage that is met in _TRACE_ becomes gaps, and the cut stays marked incomplete.

# OPTIONS

*-o*, *--output* _FILE_
	Write the cut here. It has mode 0600. An existing file becomes _FILE.old_, but only
	once the cut is whole. Neither may be _TRACE_.

*--redact*
	Leave out captured strings and buffers, the values of functions, the text of marks and
	remarks, the fields of a BPF program, the command's arguments, the host's name,
	directories, the names of mapped files, and kernel and physical addresses. Readers
	show them as *[redacted]* or as unknown.

	Names from the code and of threads stay, with times, ids, counts and the addresses of
	samples in user space. So do the results of system calls, and their descriptors, flags
	and sizes.

*-i*, *--input* _FILE_
	The trace, if it is not the last argument. The default is _trace.weft_.

*--from* _TIME_, *--to* _TIME_, *--tid* _TID_[,_TID_]
	Keep only this window, or these threads.

*-F*, *--function* _GLOB_, *-N*, *--exclude* _GLOB_, *-D*, *--depth* _LEVELS_, *-t*, *--least-duration* _TIME_
	Keep only the calls that these choose, as *weft*(1) describes.

*--wall-clock*
	Give the times in the closing line by the calendar.

# EXIT STATUS

0 on success, also after a warning that _TRACE_ is incomplete or has gaps; 1 on bad input,
a choice of nothing, or a failed write; 2 on bad usage. A cut that fails or is interrupted
leaves no file.

# EXAMPLES

```
weft cut --from 1.5s --to 1.6s -o slow.weft
weft cut --tid 4312 -F handle_request -o request.weft server.weft
weft cut --redact -o public.weft
```

# SEE ALSO

*weft*(1), *weft-info*(1), *weft-report*(1)
