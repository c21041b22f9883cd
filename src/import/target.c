#include "import/target.h"

#include "base/numbers.h"
#include "base/threads.h"
#include "import/absences.h"

void import_target_begin(struct import_target *target, struct trace_header header,
			 const char *kcore_dir, time_t written_here)
{
	struct code_search search = target->options->search;

	if (kcore_dir && !search.kcore_dir)
		search.kcore_dir = target->kcore_dir = xstrdup(kcore_dir);
	search.is_live = written_here != 0;
	search.written = written_here;
	header.weft_version = WEFT_VERSION;
	target->result->start_ns = header.start_monotonic_ns;
	target->writer = trace_writer_create(target->options->output_fd, &header);
	target->finder = code_finder_create(&search);
	target->map = code_map_create(target->finder);
	target->catalog = code_catalog_create(target->writer);
	if ((target->options->workers ?: usable_cpus()) > 1)
		code_catalog_read_ahead(target->catalog);
}

void import_target_remark(struct import_target *target, const char *format, ...)
{
	char *text = FORMAT_ARGUMENTS(format);

	trace_writer_add_remark(target->writer, text);
	VECTOR_PUSH(&target->result->remarks, text);
}

void import_target_add_gap(struct import_target *target, uint32_t thread, uint64_t time_ns,
			   const struct gap *gap)
{
	trace_writer_add_gap(target->writer, thread, time_ns, gap);
	target->result->gaps++;
	if (gap->lost != LOST_UNKNOWN)
		target->result->lost += gap->lost;
}

static void add_remark(void *target, const char *text)
{
	import_target_remark(target, "%s", text);
}

struct error *import_target_decode_pt(struct import_target *target, const struct pt_setup *setup,
				      struct pt_sideband sideband, const struct pt_stream *streams,
				      size_t count)
{
	const struct pt_job job = { *setup,
				    sideband,
				    target->map,
				    target->catalog,
				    target->writer,
				    target->options->workers,
				    target->options->observer,
				    add_remark,
				    target };
	AUTO_DESTROY(pt_decoder) struct pt_decoder *decoder = pt_decoder_create(&job);
	CLEANUP(progress_deinit) struct progress progress;
	uint64_t size = 0;

	for (size_t i = 0; i < count; i++)
		VECTOR_FOR_EACH(piece, &streams[i].pieces)
			size += piece->size;
	progress_init(&progress, "decoding", size);
	TRY(pt_decoder_run(decoder, streams, count, &progress));
	target->result->has_pt = true;
	target->result->pt = pt_decoder_summary(decoder);
	return NULL;
}

static uint32_t thread_of(void *context, const struct trace_thread *task, uint32_t known)
{
	const struct import_target *target = context;

	if (known != NO_THREAD)
		return known;

	struct trace_thread thread = *task;

	// Of a task that only shares a CPU with the traced ones, perf records the ids alone.
	if (!*thread.name)
		thread.name = "[unnamed]";
	return trace_writer_add_thread(target->writer, &thread);
}

static void rename_thread(void *target, uint32_t thread, const char *name)
{
	trace_writer_rename_thread(((struct import_target *)target)->writer, thread, name);
}

static void add_gap(void *target, uint32_t thread, uint64_t time_ns, const struct gap *gap)
{
	import_target_add_gap(target, thread, time_ns, gap);
}

struct perf_session_setup import_target_session_setup(struct import_target *target,
						      const struct perf_events *events)
{
	return (struct perf_session_setup){
		{ target, NULL, NULL, thread_of, rename_thread, add_gap, add_remark },
		target->writer,
		target->finder,
		target->map,
		target->catalog,
		events,
	};
}

struct absence_notes {
	struct import_target *target;
	struct absence_summary summary;
};

static void note_absence(void *context, const struct code_absence *absence)
{
	struct absence_notes *notes = context;

	if (absence->kind == ABSENCE_OF_KERNEL) {
		add_remark(notes->target, absence->sentence);
		return;
	}
	trace_writer_add_remark(notes->target->writer, absence->sentence);
	absence_summary_add(&notes->summary, absence);
}

// The trace gets a remark for each file, and the result one for each kind.
static void remark_on_absences(struct import_target *target)
{
	struct absence_notes notes = { target };

	code_finder_list_absences(target->finder, note_absence, &notes);
	for (enum absence_kind kind = ABSENCE_OF_FILE; kind < ABSENCE_KINDS; kind++) {
		char *line = absence_summary_line(&notes.summary, kind);

		if (line)
			VECTOR_PUSH(&target->result->remarks, line);
	}
	absence_summary_deinit(&notes.summary);
}

// An import that fails leaves no trace, so the writer's word on reading the rest does not hold.
static struct error *finish_writer(struct import_target *target, uint64_t end_ns)
{
	return error_remedy(trace_writer_finish(target->writer, end_ns),
			    "make room, or name another place with -o");
}

struct error *import_target_finish(struct import_target *target, uint64_t end_ns)
{
	code_catalog_locate(target->catalog);
	remark_on_absences(target);
	TRY(finish_writer(target, larger(end_ns, target->result->pt.end_ns)));
	target->result->size = trace_writer_size(target->writer);
	return NULL;
}

struct error *import_target_finish_session(struct import_target *target,
					   const struct perf_session *session)
{
	struct perf_totals totals = perf_session_totals(session);

	target->result->samples = totals.samples;
	target->result->switches = totals.switches;
	target->result->accesses = totals.accesses;
	target->result->branches = totals.branches;
	return import_target_finish(target, totals.end_ns);
}

void import_target_deinit(struct import_target *target)
{
	if (!target->writer)
		return;
	code_catalog_destroy(target->catalog);
	code_map_destroy(target->map);
	code_finder_destroy(target->finder);
	trace_writer_destroy(target->writer);
	free(target->kcore_dir);
}

uint64_t import_first_pt_time(const struct pt_stream *streams, size_t count,
			      const struct tick_scale *scale)
{
	uint64_t first_ns = UINT64_MAX, tsc;

	for (size_t i = 0; i < count; i++)
		if (pt_stream_first_tsc(&streams[i], &tsc))
			first_ns = smaller(first_ns, tick_scale_ns(scale, tsc));
	return first_ns;
}
