#include "bench.h"

#include "../trace_checks.h"

static struct tick_scale scale_at(void *context, uint64_t tsc)
{
	return (struct tick_scale){ .multiplier = 1 };
}

static struct pt_task task_at(void *context, const struct pt_stream *stream, uint64_t time_ns,
			      uint64_t cr3, enum pt_moment moment)
{
	const struct bench *bench = context;
	int32_t tid = FIRST_TID;

	for (size_t i = 0; bench->turns && i < bench->turns->count; i++) {
		const struct turn *turn = &bench->turns->items[i];

		if (turn->cpu == stream->cpu && turn->time_ns <= time_ns)
			tid = turn->tid;
	}
	return (struct pt_task){ FIRST_TID, tid };
}

static uint32_t thread_of(void *context, struct pt_task task, uint64_t time_ns)
{
	struct bench *bench = context;

	for (uint32_t i = 0; i < bench->tids.count; i++)
		if (bench->tids.items[i] == task.tid)
			return i;
	VECTOR_PUSH(&bench->tids, task.tid);
	return trace_writer_add_thread(bench->builder.writer,
				       &(struct trace_thread){ task.pid, task.tid, "app" });
}

static void add_gap(void *context, uint32_t thread, uint64_t time_ns, const char *reason)
{
	trace_writer_add_gap(((struct bench *)context)->builder.writer, thread, time_ns,
			     &(struct gap){ LOST_UNKNOWN, reason });
}

void bench_init(struct bench *bench, struct code_map *map, const struct turns *turns,
		struct pt_setup setup, unsigned workers)
{
	*bench = (struct bench){ .turns = turns, .fd = memory_file() };
	trace_builder_init_with(&bench->builder, memory_file(), "pt", "intel-pt");
	bench->catalog = code_catalog_create(bench->builder.writer);
	bench->decoder = pt_decoder_create(&(struct pt_job){
		.setup = setup,
		.sideband = { bench, scale_at, task_at, thread_of, add_gap },
		.map = map,
		.catalog = bench->catalog,
		.writer = bench->builder.writer,
		.workers = workers,
	});
}

void bench_add(struct bench *bench, size_t cpu, const void *bytes, size_t size, const char *loss)
{
	struct pt_piece piece = { bench->fd, (uint64_t)lseek(bench->fd, 0, SEEK_END), size, 0,
				  loss };

	if (size && write(bench->fd, bytes, size) != (ssize_t)size)
		require_ok(error_errno("write"));
	while (bench->streams.count <= cpu) {
		struct pt_stream stream = { (int32_t)bench->streams.count, -1 };

		VECTOR_PUSH(&bench->streams, stream);
	}
	VECTOR_PUSH(&bench->streams.items[cpu].pieces, piece);
}

void bench_run(struct bench *bench)
{
	require_ok(
		pt_decoder_run(bench->decoder, bench->streams.items, bench->streams.count, NULL));
	VECTOR_FOR_EACH(stream, &bench->streams)
		VECTOR_DEINIT(&stream->pieces);
	VECTOR_DEINIT(&bench->streams);
}

struct trace *bench_finish(struct bench *bench)
{
	CLEANUP(buffer_deinit) struct buffer file = { 0 };
	struct trace *trace;

	bench->summary = pt_decoder_summary(bench->decoder);
	pt_decoder_destroy(bench->decoder);
	code_catalog_destroy(bench->catalog);
	require_ok(trace_writer_finish(bench->builder.writer, bench->summary.end_ns));
	file = file_bytes(bench->builder.fd);
	trace_builder_deinit(&bench->builder);
	VECTOR_DEINIT(&bench->tids);
	close(bench->fd);
	require_ok(trace_from_bytes(file.bytes, file.size, &trace));
	require_ok(check_trace(trace));
	if (trace->damage || trace->totals.calls != bench->summary.calls)
		require_ok(
			error_new("the trace is not whole: %s", trace->damage ?: "calls differ"));
	return trace;
}
