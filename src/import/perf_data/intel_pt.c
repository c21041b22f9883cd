#include "base/numbers.h"
#include "import/perf_data/aux_kind.h"
#include "import/perf_data/pt_pieces.h"

// Those that end in BIT or BITS are masks of the event's config.
enum setting {
	PMU_TYPE,
	TIME_SHIFT,
	TIME_MULTIPLIER,
	TIME_ZERO,
	HAS_TIME_ZERO,
	TSC_BIT,
	NO_RETURN_COMPRESSION_BIT,
	HAS_SWITCHES,
	IS_SNAPSHOT,
	IS_PER_CPU,
	MTC_BIT,
	MTC_PERIOD_BITS,
	TSC_TICKS,
	CRYSTAL_TICKS,
	CYC_BIT,
	NOMINAL_RATIO,
};

enum {
	MTC_PERIOD_MAX = 15
};

struct intel_pt {
	struct pt_setup setup;
	VECTOR(struct pt_stream) streams;
};

static uint64_t config_of(const struct perf_data *data, const struct aux_data *aux)
{
	VECTOR_FOR_EACH(event, &data->events.list)
		if ((*event)->attr.type == aux_data_setting(aux, PMU_TYPE))
			return (*event)->attr.config;
	return 0;
}

static struct pt_setup setup_of(const struct aux_data *aux, uint64_t config)
{
	uint64_t period_bits = aux_data_setting(aux, MTC_PERIOD_BITS);
	uint64_t period = period_bits ? (config & period_bits) >> __builtin_ctzll(period_bits) : 0;

	return (struct pt_setup){
		config & aux_data_setting(aux, TSC_BIT) && aux_data_setting(aux, HAS_TIME_ZERO) &&
			(uint32_t)aux_data_setting(aux, TIME_MULTIPLIER) &&
			aux_data_setting(aux, TIME_SHIFT) < 64,
		(uint8_t)smaller(period, MTC_PERIOD_MAX),
		(uint32_t)aux_data_setting(aux, TSC_TICKS),
		(uint32_t)aux_data_setting(aux, CRYSTAL_TICKS),
		(uint8_t)aux_data_setting(aux, NOMINAL_RATIO),
	};
}

static void plan_pt(const struct perf_data *data, const struct aux_data *aux, struct aux_plan *plan)
{
	struct intel_pt *pt = plan->own = NEW(struct intel_pt);

	pt->setup = setup_of(aux, config_of(data, aux));
	VECTOR_FOR_EACH(buffer, &aux->buffers)
		VECTOR_PUSH(&pt->streams, (struct pt_stream){ buffer->cpu, buffer->tid });
	if (aux_data_setting(aux, IS_SNAPSHOT))
		pt_pieces_of_snapshots(aux, pt->streams.items);
	else
		pt_pieces_of_whole_trace(aux, pt->streams.items);
	plan->has_time = pt->setup.has_tsc;
	if (!plan->has_time)
		return;
	plan->scale = (struct tick_scale){ aux_data_setting(aux, TIME_ZERO),
					   (uint32_t)aux_data_setting(aux, TIME_MULTIPLIER),
					   (uint8_t)aux_data_setting(aux, TIME_SHIFT) };
	plan->first_time = import_first_pt_time(pt->streams.items, pt->streams.count, &plan->scale);
}

static struct error *decode_pt(const struct aux_plan *plan, struct perf_session *session,
			       struct import_target *target)
{
	const struct intel_pt *pt = plan->own;

	if (!plan->has_time && pt->streams.items[0].cpu >= 0)
		import_target_remark(target, "without times, all that a CPU traced counts as the "
					     "last thread's that ran on it");
	return import_target_decode_pt(target, &pt->setup, perf_session_sideband(session),
				       pt->streams.items, pt->streams.count);
}

static void deinit_pt(struct aux_plan *plan)
{
	struct intel_pt *pt = plan->own;

	VECTOR_FOR_EACH(stream, &pt->streams)
		VECTOR_DEINIT(&stream->pieces);
	VECTOR_DEINIT(&pt->streams);
	free(pt);
}

const struct aux_kind intel_pt_kind = { "Intel PT", "pt", plan_pt, decode_pt, deinit_pt };
