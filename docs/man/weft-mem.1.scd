weft-mem(1)

# NAME

weft-mem - show which data is slow to reach, in which function, and why

# SYNOPSIS

*weft mem* [_options_] [_TRACE_]

# DESCRIPTION

Ranks the sampled accesses to memory in _TRACE_ by cost. They come from
*weft record --sources mem* or *weft-import*(1). Sampled branches never count.

The overview begins with how the samples were taken, what the cost is, and what
they cannot tell. Then it has the five costliest of each: data with its fields,
functions, source lines and shared cache lines. Cache levels, a histogram of
latencies, TLB misses and NUMA locality follow where the samples have them.

Cost is latency in cycles, or CPU time where a timer took the samples, or else
their number. *docs/memory.md* explains the columns and the verdicts on sharing.

# OPTIONS

*--by* *object*|*function*|*line*|*level*|*numa*|*sharing*
	Show one table whole. *line* is of source lines, *level* comes with the
	histogram and the TLB misses, and *numa* ranks data by its remote cost.

*-n*, *--limit* _ROWS_
	Show only the first rows of each ranking. A row is an object with its fields,
	or a cache line with its accesses. For people those stop at 16, or 4 in the
	overview; *json* and *csv* have all. Without it, shared lines stop at 10,000, and a
	note says so.

*--format* *table*|*json*|*csv*
	See *JSON AND CSV*.

*--no-pager*
	Write straight to the terminal.

*-i*, *--input*, *--from*, *--to*, *--tid*, *-F*, *--function*, *-N*, *--exclude*, *-D*, *--depth*, *-t*, *--least-duration*, *--wall-clock*
	Choose what to read, as in *weft-replay*(1). Shares and verdicts are of the
	chosen samples alone.

# JSON AND CSV

Addresses are hex strings, and what is unknown is null. Rankings are heaviest
first. The object has:

*complete*, *lost*
	The trace's condition, as in *weft-report*(1).

*samples*, *cost*, *cost_unit*
	The unit is *cycles*, *ns* or *samples*, and holds for every cost.

*loads*, *stores*, *samples_without_address*, *samples_without_cost*, *tlb_hits*, *tlb_misses*, *local_samples*, *remote_samples*
	Counts of samples. An update is both a load and a store.

*line_size*, *dropped_lines*
	A cache line's bytes, and how many cold lines the search for sharing forgot.

*routes*
	Each has *route*, *description*, *samples* and *least_latency*.

*notes*, *left_out*
	Sentences on how to take the numbers; and by its key, why a list could not be made.

The lists follow, or with *--by* only that one. Except in *numa*, a row has *cost*,
*cost_percent* and *samples*. Those of the first three entries below also have *loads*,
*stores*, *mean_latency*, *tlb_misses*, *tlb_miss_percent* and *remote_samples*.

*objects*
	*name*, *kind* (*global*, *heap*, *stack* or *mapping*), *module*, *size*; the
	*function*, *file* and *line* that cost it most; and *fields*, which are rows with
	*name* and *offset* in place of the first four.

*functions*, *lines*
	*name* (in *lines*, *function*), *module*, *file*, *line*, and the costliest *object*.

*levels*
	*level* and *sample_percent*.

*latency_histogram*
	*from_cycles*, and *to_cycles*, which the band does not include.

*numa*
	An object's *name*, *remote_cost*, *remote_cost_percent* (of all cost),
	*remote_samples*, *local_samples* and *remote_percent* (of those two).

*shared_lines*
	The line's *address* and *physical*; *sharing*, which is the string *false* or *true*;
	*false_cost* and *true_cost*; the names of its *fields* and *threads*; and *accesses*.
	Each of those has its own *sharing*, *offset* in the line, *size*, *access* (*read*,
	*write* or *read-write*), *field*, *thread*, *tid*, *function*, *file* and *line*.

CSV is one table, by default of objects, with the same keys. An object's row is
followed by one for each *field*, and a line's by one for each access; leave those
out of a sum. Notes go to stderr.

# EXIT STATUS

0 on success, also after a warning that the trace is incomplete or has gaps; 1
on bad input, a trace for which memory was not sampled, or a failed write; 2 on
bad usage.

# EXAMPLES

```
weft record --sources mem -- ./server && weft mem
weft mem --by sharing --from 10s
weft mem --by line -F 'hash_*' --format csv
```

# SEE ALSO

*weft*(1), *weft-record*(1), *weft-import*(1), *weft-report*(1), *weft-replay*(1)
