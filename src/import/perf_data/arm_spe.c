#include "base/numbers.h"
#include "import/perf_data/aux_kind.h"
#include "import/spe_input.h"
#include "trace/write/memory_writer.h"

// Version 1 has two settings, of which the first is the PMU's type. Later ones start so:
enum header_setting {
	VERSION,
	HEADER_LENGTH,
	SHARED_PMU_TYPE,
	CPU_COUNT,
};

// And then, for each CPU:
enum cpu_setting {
	MAGIC,
	CPU,
	PARAMETER_COUNT,
	MIDR, // the first parameter
};

enum {
	FIRST_VERSION_LENGTH = 2,
	// Of the event's config and config2.
	FIRST_FILTER_BIT = 32, // for branches; those for loads and stores follow
	LEAST_LATENCY_BITS = 0xfff,
};

struct arm_spe {
	const struct perf_data *data;
	const struct aux_data *aux;
	struct spe_input *inputs; // one for each buffer
	struct map midr_of_cpu;
	uint64_t common_midr; // of all CPUs, or 0
	bool counts_ticks;
};

static bool is_first_version(const struct aux_data *aux)
{
	return aux->settings.count <= FIRST_VERSION_LENGTH;
}

// perf notes the first CPU's as the machine's, which is all that version 1 has.
static void find_midrs(struct arm_spe *spe)
{
	const struct aux_data *aux = spe->aux;
	const char *cpu_id = spe->data->facts.cpu_id;
	uint64_t at = aux_data_setting(aux, HEADER_LENGTH),
		 count = aux_data_setting(aux, CPU_COUNT);

	spe->common_midr = cpu_id && strncmp(cpu_id, "0x", 2) == 0 ? strtoull(cpu_id, NULL, 16) : 0;
	for (uint64_t i = 0; i < count && at < aux->settings.count; i++) {
		uint64_t midr = aux_data_setting(aux, at + MIDR);

		*map_insert(&spe->midr_of_cpu, aux_data_setting(aux, at + CPU)) = midr;
		spe->common_midr = i == 0 || midr == spe->common_midr ? midr : 0;
		at = saturated_sum(at + MIDR, aux_data_setting(aux, at + PARAMETER_COUNT));
	}
}

// Splits it at each mark that ends inside it or with it. Returns the first mark that is left.
static const struct aux_mark *add_chunk(struct spe_input *input, struct aux_chunk chunk,
					const struct aux_mark *mark, const struct aux_mark *end)
{
	for (; mark != end && mark->position <= chunk.position + chunk.size; mark++) {
		uint64_t size = mark->position > chunk.position
					? smaller(mark->position - chunk.position, chunk.size)
					: 0;

		VECTOR_PUSH(&input->runs,
			    (struct spe_run){ chunk.fd, chunk.offset, size, mark->flags });
		chunk.offset += size;
		chunk.position += size;
		chunk.size -= size;
	}
	if (chunk.size)
		VECTOR_PUSH(&input->runs, (struct spe_run){ chunk.fd, chunk.offset, chunk.size });
	return mark;
}

static void join_buffer(const struct aux_buffer *buffer, struct spe_input *input)
{
	const struct aux_mark *mark = buffer->marks.items;
	const struct aux_mark *end = mark ? mark + buffer->marks.count : NULL;
	uint64_t expected = buffer->chunks.items[0].position;

	for (size_t i = 0; i < buffer->chunks.count; i++) {
		struct aux_chunk chunk = buffer->chunks.items[i];

		chunk.size = aux_unpadded_size(buffer, i);
		if (chunk.position != expected)
			VECTOR_PUSH(&input->runs,
				    (struct spe_run){ .aux_flags = PERF_AUX_FLAG_OVERWRITE });
		expected = chunk.position + chunk.size;
		mark = add_chunk(input, chunk, mark, end);
	}
	for (; mark != end; mark++)
		VECTOR_PUSH(&input->runs, (struct spe_run){ .aux_flags = mark->flags });
}

static void plan_spe(const struct perf_data *data, const struct aux_data *aux,
		     struct aux_plan *plan)
{
	struct arm_spe *spe = plan->own = NEW(struct arm_spe);
	uint64_t ticks;

	*spe = (struct arm_spe){ data, aux, xcalloc(aux->buffers.count, sizeof(*spe->inputs)) };
	find_midrs(spe);
	for (size_t i = 0; i < aux->buffers.count; i++) {
		join_buffer(&aux->buffers.items[i], &spe->inputs[i]);
		if (spe_input_first_ticks(spe->inputs[i], &ticks))
			plan->first_time =
				smaller(plan->first_time, perf_tick_clock_ns(&aux->clock, ticks));
	}
	spe->counts_ticks = !aux->clock.scale.multiplier && plan->first_time != UINT64_MAX;
	plan->own_clock = spe->counts_ticks ? "ticks" : NULL;
	plan->has_time = true;
}

static const struct perf_event_attr *attr_of(const struct arm_spe *spe)
{
	static const struct perf_event_attr none;
	uint64_t type =
		aux_data_setting(spe->aux, is_first_version(spe->aux) ? 0 : SHARED_PMU_TYPE);

	VECTOR_FOR_EACH(event, &spe->data->events.list)
		if ((*event)->attr.type == type)
			return &(*event)->attr;
	return &none;
}

static uint32_t add_sampler(const struct arm_spe *spe, struct trace_writer *writer)
{
	static const char *const sampled[] = {
		"all operations",
		"branches",
		"loads",
		"loads and branches",
		"stores",
		"stores and branches",
		"loads and stores",
		"loads, stores and branches",
	};
	const struct perf_event_attr *attr = attr_of(spe);
	uint32_t least = attr->config2 & LEAST_LATENCY_BITS;
	const char *what = sampled[attr->config >> FIRST_FILTER_BIT & 7];
	AUTO_FREE char *text = least ? xasprintf("Arm SPE, %s of %u cycles or more", what, least)
				     : xasprintf("Arm SPE, %s", what);

	return trace_writer_add_sampler(
		writer, &(struct trace_sampler){ ROUTE_SPE, text, 0, least, IMPORT_LINE_SIZE });
}

static uint64_t midr_of(const struct arm_spe *spe, int32_t cpu, const struct import_target *target)
{
	const uint64_t *own = cpu >= 0 ? map_find(&spe->midr_of_cpu, (uint64_t)cpu) : NULL;

	return target->options->midr ?: own ? *own : spe->common_midr;
}

static void begin_spe(const struct aux_plan *plan, struct perf_session *session,
		      struct import_target *target)
{
	const struct arm_spe *spe = plan->own;
	uint32_t sampler = add_sampler(spe, target->writer);
	CLEANUP(map_deinit) struct map met = { 0 };

	if (spe->counts_ticks)
		import_target_remark(target, SPE_TICKS_REMARK);
	perf_session_set_spe_clock(session, &spe->aux->clock);
	for (size_t i = 0; i < spe->aux->buffers.count; i++) {
		const struct aux_buffer *buffer = &spe->aux->buffers.items[i];
		uint64_t midr = midr_of(spe, buffer->cpu, target);

		if (!(*map_insert(&met, midr))++)
			spe_remark_on_cpu(target, midr);
		perf_session_add_spe(
			session, &(struct perf_spe_setup){ buffer->cpu, buffer->tid, midr, sampler,
							   spe_input_refill, &spe->inputs[i] });
	}
}

static struct error *check_spe(const struct aux_plan *plan, struct perf_session *session,
			       struct import_target *target)
{
	const struct arm_spe *spe = plan->own;

	for (size_t i = 0; i < spe->aux->buffers.count; i++)
		TRY(spe_input_check(&spe->inputs[i]));
	return NULL;
}

static struct error *dump_spe(const struct aux_plan *plan, FILE *out)
{
	const struct arm_spe *spe = plan->own;

	for (size_t i = 0; i < spe->aux->buffers.count; i++) {
		const struct aux_buffer *buffer = &spe->aux->buffers.items[i];

		fprintf(out, "# %s %d\n", buffer->cpu < 0 ? "thread" : "cpu",
			buffer->cpu < 0 ? buffer->tid : buffer->cpu);
		TRY(spe_input_dump(spe->inputs[i], out));
	}
	return NULL;
}

static void deinit_spe(struct aux_plan *plan)
{
	struct arm_spe *spe = plan->own;

	for (size_t i = 0; i < spe->aux->buffers.count; i++)
		spe_input_deinit(&spe->inputs[i]);
	free(spe->inputs);
	map_deinit(&spe->midr_of_cpu);
	free(spe);
}

const struct aux_kind arm_spe_kind = {
	"Arm SPE", NULL, plan_spe, check_spe, deinit_spe, begin_spe, dump_spe,
};
