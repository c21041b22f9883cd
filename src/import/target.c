#include "import/target.h"

#include "base/numbers.h"

void import_target_begin(struct import_target *target, struct trace_header header,
			 const char *kcore_dir, bool is_live)
{
	struct code_search search = target->options->search;

	if (kcore_dir && !search.kcore_dir)
		search.kcore_dir = target->kcore_dir = xstrdup(kcore_dir);
	search.is_live = is_live;
	header.weft_version = WEFT_VERSION;
	target->result->start_ns = header.start_monotonic_ns;
	target->writer = trace_writer_create(target->options->output_fd, &header);
	target->finder = code_finder_create(&search);
	target->map = code_map_create(target->finder);
	target->catalog = code_catalog_create(target->writer);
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
				    target->options->observer };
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

static void tell_absence(void *target, const char *sentence)
{
	import_target_remark(target, "%s", sentence);
}

struct error *import_target_finish(struct import_target *target, uint64_t end_ns)
{
	code_catalog_locate(target->catalog);
	code_finder_tell_absences(target->finder, tell_absence, target);
	TRY(trace_writer_finish(target->writer, larger(end_ns, target->result->pt.end_ns)));
	target->result->size = trace_writer_size(target->writer);
	return NULL;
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
