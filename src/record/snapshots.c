#include "record/snapshots.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "record/signals.h"
#include "record/snapshot_names.h"
#include "record/snapshot_queue.h"
#include "trace/write/event_ring.h"

enum {
	WAITING_MAX = 64, // snapshots that are not written yet
};

struct snapshots {
	struct source_set *sources;
	struct ledger *ledger;
	struct event_ring *ring;
	uint64_t ring_size; // as it was asked for
	struct snapshot_queue queue;
	uint64_t written, failed, skipped; // the last as the disk was too slow
	bool told_of_refusal;

	// What `snapshots_take` waits for, and then gets.
	const struct snapshot_job *awaited;
	struct snapshot_job *outcome;
};

struct snapshots *snapshots_create(const struct recording_options *options,
				   struct source_set *sources)
{
	const struct ring_options *limits = &options->ring;
	struct snapshots *snapshots = NEW(struct snapshots);

	snapshots->sources = sources;
	snapshots->ledger = &sources->ledger;
	snapshots->ring = trace_writer_ring(sources->ledger.writer);
	snapshots->ring_size = limits->size;
	snapshot_queue_init(&snapshots->queue, snapshot_stem(options->output));
	snapshots_set_aside(snapshots->queue.stem);
	ledger_take_snapshots(snapshots->ledger, (struct quota){ limits->burst, limits->interval_ns,
								 limits->max_snapshots });
	return snapshots;
}

void snapshots_destroy(struct snapshots *snapshots)
{
	snapshot_queue_deinit(&snapshots->queue);
	free(snapshots);
}

static uint64_t count_refused(const struct snapshots *snapshots)
{
	return snapshots->ledger->wish_quota.refused + snapshots->ledger->crash_quota.refused;
}

// Returns NULL if none is missing.
static char *describe_missing(const struct snapshots *snapshots)
{
	const struct {
		uint64_t count;
		const char *fate;
	} kinds[] = {
		{ count_refused(snapshots), "refused by the limits" },
		{ snapshots->skipped, "skipped while others were being written" },
		{ snapshots->failed, "failed" },
	};
	char *text = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
		if (!kinds[i].count)
			continue;
		AUTO_FREE char *before = text;

		text = xasprintf("%s%s %s %s", before ?: "snapshots not taken:", before ? "," : "",
				 format_count(kinds[i].count).text, kinds[i].fate);
	}
	return text;
}

// Up to this time the ring has all that any source will give.
static uint64_t whole_until_ns(const struct snapshots *snapshots)
{
	return snapshots->sources->stopped
		       ? larger(snapshots->ledger->clock->now.ns, snapshots->ring->newest_ns)
		       : snapshots->sources->settled_ns;
}

static char *describe_wish(const struct snapshots *snapshots, const struct snapshot_wish *wish,
			   uint64_t start_ns)
{
	AUTO_FREE char *thread =
		wish->thread == NO_THREAD
			? NULL
			: xasprintf("thread %d, ",
				    snapshots->ledger->threads.items[wish->thread].tid);

	return xasprintf("snapshot: %s (%sat %.6fs%s)", wish->reason, thread ?: "",
			 (double)wish->time_ns / NS_PER_S,
			 wish->time_ns < start_ns ? ", which the ring had already dropped" : "");
}

// These calls are older than the ring's last events, so making room for them would drop all the
// rest. The ring keeps everything until it is given back its size.
static void decode_pt(struct snapshots *snapshots)
{
	if (!snapshots->sources->pt)
		return;
	snapshots->ring->size = UINT64_MAX - RING_SLACK;
	pt_source_flush(snapshots->sources->pt);
	pt_source_decode(snapshots->sources->pt);
}

static const struct snapshot_job *capture(struct snapshots *snapshots,
					  const struct snapshot_wish *wish)
{
	if (snapshots->sources->functions && !snapshots->sources->stopped)
		function_source_write_lines(snapshots->sources->functions);
	if (snapshots->sources->memory && !snapshots->sources->stopped)
		memory_source_write_lines(snapshots->sources->memory);
	if (!snapshots->sources->stopped)
		decode_pt(snapshots);

	uint64_t end_ns = whole_until_ns(snapshots);
	struct ring_snapshot *snapshot = ring_snapshot_create(snapshots->ledger->writer, end_ns);
	AUTO_FREE char *why = describe_wish(snapshots, wish, ring_snapshot_start_ns(snapshot));
	AUTO_FREE char *missing = describe_missing(snapshots);

	if (!snapshots->sources->stopped)
		snapshots->ring->size = snapshots->ring_size;
	ring_snapshot_add_remark(snapshot, why);
	if (missing)
		ring_snapshot_add_remark(snapshot, missing);
	return snapshot_queue_add(&snapshots->queue,
				  (struct snapshot_job){ snapshot, xstrdup(wish->reason), end_ns });
}

// A snapshot that waits keeps memory which the ring has given up.
static bool is_backed_up(const struct snapshots *snapshots)
{
	const struct snapshot_queue *queue = &snapshots->queue;

	return queue->count >= WAITING_MAX ||
	       (queue->count * snapshots->ring_size > RING_SLACK &&
		STAILQ_FIRST(&queue->jobs)->end_ns < snapshots->ring->contents.horizon_ns);
}

static void grant_wishes(struct snapshots *snapshots)
{
	__auto_type wishes = &snapshots->ledger->wishes;
	size_t kept = 0;

	VECTOR_FOR_EACH(wish, wishes) {
		if (wish->time_ns >= snapshots->sources->settled_ns) {
			wishes->items[kept++] = *wish;
			continue;
		}
		if (is_backed_up(snapshots) && !wish->is_crash)
			snapshots->skipped++;
		else
			capture(snapshots, wish);
		free(wish->reason);
	}
	wishes->count = kept;
}

static void report(struct snapshots *snapshots, struct snapshot_job *job)
{
	if (job->error) {
		snapshots->failed++;
		notice("a snapshot is lost: %s; it was taken as %s", job->error->message,
		       job->reason);
	} else {
		snapshots->written++;
		notice("wrote %s (%s): %s", job->path, format_size(job->size).text, job->reason);
	}
	if (job == snapshots->awaited)
		snapshots->outcome = job;
	else
		snapshot_job_destroy(job);
}

static void collect(struct snapshots *snapshots, bool wait)
{
	for (struct snapshot_job *job; (job = snapshot_queue_collect(&snapshots->queue, wait));)
		report(snapshots, job);
}

void snapshots_poll(struct snapshots *snapshots)
{
	uint64_t settled_ns = snapshots->sources->settled_ns;

	collect(snapshots, false);
	grant_wishes(snapshots);
	if (count_refused(snapshots) && !snapshots->told_of_refusal) {
		snapshots->told_of_refusal = true;
		notice("the limits refused a snapshot; see --snapshot-burst, --snapshot-interval "
		       "and --max-snapshots");
	}
	// What led up to a wish stays until it is granted, and so does what may yet cause one.
	if (snapshots->ledger->wishes.count == 0) {
		const struct pt_source *pt = snapshots->sources->pt;

		event_ring_trim(snapshots->ring, settled_ns);
		ledger_forget_threads(snapshots->ledger,
				      pt ? pt_source_status(pt).needs_ns : settled_ns);
	}
}

void snapshots_finish(struct snapshots *snapshots)
{
	decode_pt(snapshots);
	trace_writer_flush(snapshots->ledger->writer);
	grant_wishes(snapshots);
	collect(snapshots, true);

	AUTO_FREE char *missing = describe_missing(snapshots);

	if (missing) {
		trace_writer_add_remark(snapshots->ledger->writer, missing);
		notice("%s", missing);
	}
}

// So that the program does not wait meanwhile.
static void record_a_round(struct snapshots *snapshots)
{
	source_set_sleep(snapshots->sources);
	source_set_poll(snapshots->sources, signals_doorbell());
	snapshots_poll(snapshots);
}

struct error *snapshots_take(struct snapshots *snapshots, char **path)
{
	char reason[] = "weft ctl asked for it";
	const struct snapshot_wish wish = { NO_THREAD,
					    trace_clock_peek_ns(snapshots->ledger->clock), reason };

	while (snapshots->sources->settled_ns <= wish.time_ns)
		record_a_round(snapshots);
	snapshots->awaited = capture(snapshots, &wish);
	while (!snapshots->outcome)
		record_a_round(snapshots);
	snapshots->awaited = NULL;

	AUTO_DESTROY(snapshot_job) struct snapshot_job *job = TAKE(snapshots->outcome);

	if (job->error)
		return error_remedy(TAKE(job->error),
				    "the recording goes on; make room and ask again");
	*path = realpath(job->path, NULL) ?: TAKE(job->path);
	return NULL;
}

struct snapshot_status snapshots_status(const struct snapshots *snapshots)
{
	const struct event_ring *ring = snapshots->ring;
	const struct pt_source *pt = snapshots->sources->pt;
	uint64_t now_ns = snapshots->ledger->clock->now.ns;
	uint64_t horizon_ns =
		larger(ring->contents.horizon_ns, pt ? pt_source_status(pt).dropped_ns : 0);

	return (struct snapshot_status){
		.written = snapshots->written,
		.refused = count_refused(snapshots) + snapshots->skipped,
		.ring_used = smaller(block_queue_size(&ring->contents.entries), ring->size),
		.ring_size = ring->size,
		.span_ns = now_ns - smaller(horizon_ns, now_ns),
	};
}
