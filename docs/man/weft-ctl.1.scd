weft-ctl(1)

# NAME

weft-ctl - steer a recording while it runs

# SYNOPSIS

*weft ctl* _PID_ *enable*|*disable* [_SOURCE_|_GLOB_[@_MODULE_]]

*weft ctl* _PID_ *snapshot*

*weft ctl* _PID_ *status* [_options_]

# DESCRIPTION

Steers a running *weft record* or *weft trace*. _PID_ is the recorder, or any
process or thread that it traces. The action has taken effect when *ctl* returns.

If several recorders trace the process, the one that has the named source, or
the ring, is chosen. If that leaves more than one, the error lists their ids.

A recorder that is still starting is waited for: 15 seconds if _PID_ is weft
itself, and otherwise 2.

# ACTIONS

*disable*, *enable*
	Switch every source of the recording.

*disable* _SOURCE_, *enable* _SOURCE_
	Switch one of *functions*, *syscalls*, *sched*, *kernel*, *pt* and *mem*. A source that
	the recording did not start with cannot be added.

*disable* _GLOB_, *enable* _GLOB_
	Unpatch the traced functions that match, as for *-F*, or patch them again;
	kernel probes that match are switched too. A
	function is recorded while both it and the source *functions* are enabled. The
	words *functions*, *syscalls*, *sched*, *kernel*, *pt* and *mem* always mean
	sources; write *'[m]em'* for a function of that name.

*snapshot*
	Write what the ring of *--ring* holds, and print the file's path.

*status*
	Show the sources, the counts so far, the output and the ring.

# WHAT THE TRACE SHOWS

Each live thread gets a gap, with its reason, where a source is disabled. A
system call that is open then ends there, with no result. One that is in
progress when *syscalls* is enabled starts at that moment, and is marked as having
begun earlier. A thread's scheduling state is unknown until its next change.

Processes that are born meanwhile are covered once the source is enabled again,
and their forks, execs and exits are still recorded. Signals, and the events of
*--bpf*, stop only when neither *syscalls* nor *sched* is enabled.

# ACCESS

Only the recorder's own user and root can steer it. A recorder under *sudo*(8) is
root's, so it takes *sudo weft ctl*: the traced program runs as the user who ran
sudo, and must not be able to switch its recording off. A request names no file;
snapshots go where *-o* said.

The channel is an abstract Unix socket with a random name, so it leaves no file,
and each end checks the other's credentials. _PID_ is read in the pid namespace of
*ctl*. A recorder in another network namespace can be reached only by root, and
only if it is _PID_, an ancestor of _PID_, or in the namespace of _PID_.

# OPTIONS

*--format* *table*|*json*
	For *status*. JSON has *recorder*, *output*, *elapsed_ns*, *size*, *gaps*, *lost*,
	*functions_enabled*, *functions_disabled*, *functions_dropped*, *ring_size*,
	*ring_used*, *ring_span_ns*, *snapshots_written*, *snapshots_refused*, *pt_held*
	(bytes that wait to be decoded), *accesses* (sampled so far), and a list, *sources*, in
	which each has *name*, *enabled* and *calls*. What does not apply is *null*.

# EXIT STATUS

0 on success, 1 if there is no such recorder or it refuses, 2 on bad usage.

It is 1 too if the code cannot be changed, as under a debugger. The setting then
holds all the same, and the same command changes the code once that is possible.

# EXAMPLES

Record a server only while a test runs:

```
weft record -p 4242 &
weft ctl 4242 disable
weft ctl 4242 enable; ./load-test; weft ctl 4242 disable
```

# SEE ALSO

*weft*(1), *weft-record*(1), *weft-trace*(1)
