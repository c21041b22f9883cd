weft-doctor(1)

# NAME

weft-doctor - check what weft can record on this machine

# SYNOPSIS

*weft doctor* [_options_]

# DESCRIPTION

Records *true*(1) with *functions*, *syscalls*, *sched*, *pt* and *mem* to see whether
each works, and by which route memory is sampled, and checks the clock.
For kernel probes it asks the kernel about *fentry*, *kprobe-multi* and *kprobe*,
of which one is enough, and checks that *kallsyms* shows addresses; it attaches
no probe. For each check that fails, it says what would make it work. It changes
nothing, and writes no file.

# OPTIONS

*--format* *table*|*json*|*csv*
	JSON has a list, *checks*, in which each has *name*, *works*, *detail* and
	*remedy*.

# EXIT STATUS

0 if weft can record functions, 1 if it cannot, 2 on bad usage. On aarch64,
where it cannot yet, 0 if it can record system calls or scheduling.

# SEE ALSO

*weft*(1), *weft-record*(1)
