weft-diff(1)

# NAME

weft-diff - show what changed between two traces

# SYNOPSIS

*weft diff* [_options_] _OLD_ _NEW_

# DESCRIPTION

Prints a row for each function that changed beyond noise, those that move most
time first. A function is judged by its calls and its own time: self time, less
waits for a CPU. Functions are paired by name and module, also across a renamed
file and a compiler's suffixes. _docs/diff.md_ has the method and its limits.

*VERDICT*
	*slower* or *faster*; *slower tail* or *faster tail*, for the p99 of own
	time; *more calls* or *fewer calls*; *new* or *gone*. With *--all*, also *same*
	and *not compared*.

*CHANGE*, *NOISE*
	By how much the figure that the verdict names changed, and how much of that
	chance and the machine can explain.

*IMPACT*
	An estimate of the time that the change adds to the run.

*CALLS*, *TOTAL*, *SELF*, *P99*
	The figures of *weft-report*(1) for _NEW_, and their difference from _OLD_,
	noise included. What is gone has those of _OLD_.

A mark may follow the name:

*[few calls]*
	It has under five, so only a large change can be told from noise.

*[with unpaired callees]*
	Its own time includes callees that are new, gone or not compared.

*[partial]*, *[entry only]*, *[traced in only one]*, *[only a part was read]*
	Why it was not compared.

A trace that has only samples is refused.

# OPTIONS

*--fail-over* _PERCENT_
	Exit with 3 if a row is *slower*, has a *slower tail* or has *more calls*, and its
	*CHANGE* is over _PERCENT_. A new function fails through its caller.

*--by* *function*|*syscall*
	Whether to compare functions or system calls.

*--steady*
	The machine ran at one speed, so a change that many functions share counts too.

*-a*, *--all*
	Also show the rows that are within noise, too small to matter, or not compared.

*-n*, *--limit* _ROWS_
	Show only the first rows. *--fail-over* still looks at all.

*--format* *table*|*json*|*csv*
	See *FORMATS*.

*--no-pager*
	Write straight to the terminal.

*--from*, *--to*, *--tid*, *-F*, *--function*, *-N*, *--exclude*, *-D*, *--depth*, *-t*, *--least-duration*, *--wall-clock*
	Choose what to read of both traces, as in *weft-replay*(1). Give *--tid* the ids
	of both. *-i* and *--input* are refused.

# FORMATS

JSON is an object with a list, *functions* or *syscalls*, and these:

*complete*, *lost*
	As in *weft-report*(1), for both traces together.

*compared*, *not_compared*, *excused*, *failures*
	Numbers of rows. The excused are slower by no more than the machine can explain.

*counts_compared*
	False if only a part of a run was read.

*old_own_ns*, *new_own_ns*, *common_percent*
	The own time of all rows, and the median change of those that were measured well.

CSV is the list, under a line of keys. A row has *name*, *module*, *file* (where it tells
namesakes apart), *verdict*, *notable* (whether it is shown without *--all*),
*change_percent*, *noise_percent*, *impact_ns*, *note*, *old_calls*, *old_total_ns*,
*old_self_ns*, *old_p99_ns*, and the same four for *new*.

# EXIT STATUS

0 on success; 1 on bad input, or if *--fail-over* finds nothing to compare; 2 on
bad usage; 3 on a regression over *--fail-over*.

# EXAMPLES

```
weft diff old.weft new.weft
weft diff old.weft new.weft --fail-over 10 -F handle_request
weft diff old.weft new.weft --by syscall --all
```

# SEE ALSO

*weft*(1), *weft-report*(1), *weft-why*(1)
