#include "import/raw_spe.h"

#include "base/numbers.h"
#include "import/spe_input.h"
#include "memory/spe/decoder.h"
#include "trace/format.h"
#include "trace/write/memory_writer.h"

enum {
	HEAD_SIZE = 4096
};

static bool has_unknown_packets(const struct buffer *head)
{
	struct spe_decoder decoder = { 0 };
	struct spe_bytes in = { head->bytes, head->bytes + head->size };

	while (spe_decode(&decoder, &in))
		continue;
	return decoder.counts.unknown_packets;
}

bool raw_spe_suits(struct import_input *input)
{
	if (!input->head.size)
		return false;
	// What cannot be SPE is refused without waiting for more.
	if (input->is_stream && !has_unknown_packets(&input->head))
		import_input_extend_head(input, HEAD_SIZE);
	return spe_recognise(input->head.bytes, input->head.size);
}

static void input_init(struct spe_input *spe, const struct import_input *input)
{
	*spe = (struct spe_input){ 0 };
	VECTOR_PUSH(&spe->runs, (struct spe_run){ input->fd, 0, input->size });
}

static uint64_t time_of(void *context, uint64_t ticks)
{
	uint64_t start = ((struct import_target *)context)->result->start_ns;

	return ticks < start ? 0 : smaller(ticks - start, TIME_NS_MAX);
}

static void begin_trace(struct import_target *target, const struct spe_input *spe)
{
	uint64_t ticks;
	bool has_time = spe_input_first_ticks(*spe, &ticks);

	import_target_begin(target,
			    (struct trace_header){ .start_monotonic_ns = has_time ? ticks : 0,
						   .clock = "ticks",
						   .sources = "mem" },
			    NULL, 0);
	if (has_time)
		import_target_remark(target, SPE_TICKS_REMARK);
	spe_remark_on_cpu(target, target->options->midr);
}

struct error *raw_spe_import(struct import_input *input, struct import_target *target)
{
	CLEANUP(spe_input_deinit) struct spe_input spe;
	const struct perf_events events = { 0 };

	input_init(&spe, input);
	begin_trace(target, &spe);

	struct perf_session_setup setup = import_target_session_setup(target, &events);

	setup.host.time_of = time_of;
	setup.samples_memory = target->result->has_memory = true;

	AUTO_DESTROY(perf_session) struct perf_session *session = perf_session_create(&setup);
	uint32_t sampler = trace_writer_add_sampler(
		target->writer, &(struct trace_sampler){ ROUTE_SPE, "a raw buffer of Arm SPE",
							 .line_size = IMPORT_LINE_SIZE });

	perf_session_add_spe(session, &(struct perf_spe_setup){ -1, -1, target->options->midr,
								sampler, spe_input_refill, &spe });
	perf_session_finish(session);
	TRY(spe_input_check(&spe));
	return import_target_finish_session(target, session);
}

struct error *raw_spe_dump(struct import_input *input, FILE *out)
{
	CLEANUP(spe_input_deinit) struct spe_input spe;

	input_init(&spe, input);
	return spe_input_dump(spe, out);
}
