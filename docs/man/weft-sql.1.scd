weft-sql(1)

# NAME

weft-sql - query one trace or many with SQL

# SYNOPSIS

*weft sql* [_options_] _QUERY_ [_TRACE_...]

# DESCRIPTION

Runs one *SELECT* over the traces (default: _trace.weft_), on SQLite unless
*--engine* names Spark. A query only reads. Put *--* before one that begins with a
comment.

*--from* and *--to* clip rows to the window, as in *weft-report*(1). A condition on
*start_ns* or *time_ns* chooses whole rows. Both skip the rest of the file, and so
does *=* on *trace*, *pid* or *tid*. The *self_ns* of a call that outlasts a
condition's window needs the chunks that hold its direct callees.

# TABLES

Each begins with *trace*, and all but *traces* go on with *pid* and *tid*. Times are
nanoseconds, flags are 0 or 1, and what is unknown is NULL. Odd bytes in text are
backslash escapes. _docs/sql.md_ explains every column.

*calls*
	*name*, *module*, *depth*, *start_ns*, *duration_ns*, *self_ns*, *end_ns*, *caller*,
	*how*, *resumed*, *in_progress*, *outermost*, *earlier_ns*, *kernel*.
	A *resumed* row is no new call. The sum of *duration_ns* over the *outermost*
	rows counts recursion once.

*syscalls*
	*name*, *start_ns*, *duration_ns*, *result*, *error*, *args*, *arg_marks*,
	*arg_paths*, *function*, *resumed*, *in_progress*, *unfinished*, *abi*.
	The arguments are JSON.

*sched*
	*state*, *start_ns*, *duration_ns*, *cpu*, *waker_tid*, *waker_kind*, *waker_name*,
	*resumed*.

*memory*
	*time_ns*, *ip*, *address*, *physical*, *op*, *latency*, *level*, *tlb_miss*,
	*function*, *module*, *object*, *field*, *size*, *cpu*, *route*.

*threads*
	*name*, *end_ns*.

*gaps*
	*time_ns*, *lost*, *reason*.

*traces*
	*command*, *host*, *clock*, *epoch_ns*, *duration_ns*, *events*, *lost*, *gaps*,
	*complete*, *damage*.

On SQLite, the aggregate *percentile(*_X_*,* _P_*)* gives a percentile as
*weft-report*(1) does. _P_ is a whole number from 0 to 100. On Spark it is refused; use
*percentile_disc*.

# OPTIONS

*-i*, *--input* _FILE_
	A trace, as an operand is. Repeatable.

*--engine* *sqlite*|*spark://*_HOST_*:*_PORT_
	Where the query runs. Spark has its own dialect of SQL, and its workers must
	find the traces at the same paths. See _docs/spark.md_.

*--format* *table*|*json*|*csv*
	See *FORMATS*.

*--no-pager*
	Write straight to the terminal.

*--from*, *--to*, *--tid*, *-F*, *--function*, *-N*, *--exclude*, *-D*, *--depth*, *-t*, *--least-duration*, *--wall-clock*
	Choose what the tables hold of each trace, as in *weft-replay*(1).

# FORMATS

Rows are printed as they come. A table takes its widths from the first 1,000.

JSON is an object with *columns*, a list of names, and *rows*, a list of objects. A
name that is used twice gets *:2* the second time. If the query fails after its
first row, the object is left open.

CSV has a line of names. NULL is an empty field, and empty text is *""*. Text that
a spreadsheet would take for a formula gets a *'* in front.

In all three a blob is text such as *x'00ff'*, and an infinity is the text *inf*.

# ENVIRONMENT

*TMPDIR*
	Where large sorts and groups are kept; by default _/var/tmp_.

*SPARK_HOME*
	Where Spark is, if *spark-submit* is not in *PATH*.

*WEFT_SPARK_WAIT*
	How many seconds to wait for Spark's master to take the query, and for a first
	executor; by default 30.

*WEFT_SPARK_LOG*
	1 shows Spark's log on stderr.

# EXIT STATUS

0 on success, also after a warning that a trace is incomplete or has gaps; 1 on a
bad query or a failed write, or if any trace cannot be opened, in which case the
result is that of the others; 2 on bad usage.

# EXAMPLES

```
weft sql 'SELECT name, count(*), sum(self_ns) FROM calls GROUP BY name'
weft sql 'SELECT name, error, count(*) FROM syscalls GROUP BY 1, 2' -F load_config
weft sql 'SELECT * FROM calls WHERE start_ns BETWEEN 1.5e9 AND 1.501e9' --format csv
weft sql "SELECT trace, percentile(duration_ns, 99) FROM calls
          WHERE name = 'request' GROUP BY trace" hosts/*.weft
```

# SEE ALSO

*weft*(1), *weft-report*(1), *weft-export*(1), *weft-info*(1)
