#include "import/perf_data/import.h"

#include "base/numbers.h"
#include "base/units.h"
#include "import/perf_data/aux_kind.h"
#include "import/perf_data/order.h"
#include "import/perf_data/origin.h"
#include "import/spe_input.h"
#include "trace/format.h"

struct perf_import {
	struct import_target *target;
	struct perf_data data;
	struct perf_survey survey;
	const struct aux_kind *aux_kind; // NULL unless there is AUX data that weft reads
	struct aux_plan aux_plan;
	uint64_t start_time;
	struct perf_session *session;
	bool has_checked_code;
};

bool perf_data_suits(struct import_input *input)
{
	return perf_data_has_magic(&input->head);
}

static bool counts_instructions(const struct perf_import *import)
{
	return import->aux_kind && !import->aux_plan.has_time;
}

// The records' times then mean nothing in the trace.
static bool has_other_clock(const struct perf_import *import)
{
	return import->aux_kind && (!import->aux_plan.has_time || import->aux_plan.own_clock);
}

static bool samples_memory(const struct perf_import *import)
{
	return import->aux_kind == &arm_spe_kind || import->survey.memory_events.indexes.count;
}

// No record's time can be set against a count of instructions, so all come before the first.
static uint64_t time_of(void *context, uint64_t perf_ns)
{
	const struct perf_import *import = ((struct import_target *)context)->format;

	if (counts_instructions(import) || perf_ns < import->start_time)
		return 0;
	return smaller(perf_ns - import->start_time, TIME_NS_MAX);
}

static struct tick_scale scale_at(void *context, uint64_t tsc)
{
	const struct perf_import *import = ((struct import_target *)context)->format;
	struct tick_scale scale = import->aux_plan.scale;

	scale.zero_ns -= import->start_time;
	return scale;
}

static void plan_aux(struct perf_import *import)
{
	const struct aux_data *aux = &import->survey.aux;
	const struct aux_kind *kind = aux_kind_of(aux->type);

	import->aux_plan.first_time = UINT64_MAX;
	if (!aux->buffers.count || !kind->plan)
		return;
	import->aux_kind = kind;
	kind->plan(&import->data, aux, &import->aux_plan);
}

static char *list_sources(const struct perf_import *import)
{
	const char *names[] = {
		perf_survey_has_plain_samples(&import->survey) ? "samples" : NULL,
		import->survey.has_switches && !has_other_clock(import) ? "sched" : NULL,
		import->aux_kind ? import->aux_kind->source : NULL,
		samples_memory(import) ? "mem" : NULL,
	};
	struct buffer list = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		if (names[i] && list.size)
			buffer_put_u8(&list, ',');
		buffer_put_text(&list, names[i] ?: "");
	}
	buffer_put_u8(&list, 0);
	return (char *)list.bytes;
}

static void begin_trace(struct perf_import *import, time_t written)
{
	const struct perf_facts *facts = &import->data.facts;
	const struct aux_plan *plan = &import->aux_plan;
	uint64_t first_time =
		smaller(plan->own_clock ? UINT64_MAX : import->survey.first_time, plan->first_time);
	bool has_time = first_time != UINT64_MAX && !counts_instructions(import);
	AUTO_FREE char *sources = list_sources(import);

	import->start_time = has_time ? first_time : 0;

	const struct trace_header header = {
		.start_monotonic_ns = import->start_time,
		.start_realtime_ns = has_time && facts->clock_ns && !plan->own_clock
					     ? facts->realtime_ns + (first_time - facts->clock_ns)
					     : 0,
		.command = facts->command,
		.host = facts->host,
		.kernel = facts->release,
		.clock = counts_instructions(import) ? "instructions" : plan->own_clock ?: "perf",
		.sources = sources,
	};

	import_target_begin(import->target, header, import->data.kcore_dir,
			    perf_was_recorded_here(facts, &import->survey, written) ? written : 0);
}

static void begin_session(struct perf_import *import)
{
	struct import_target *target = import->target;
	const struct perf_facts *facts = &import->data.facts;
	struct perf_session_setup setup = import_target_session_setup(target, &import->data.events);

	target->format = import;
	setup.host.time_of = time_of;
	setup.host.scale_at = scale_at;
	setup.omits_processes = setup.omits_sched = has_other_clock(import);
	setup.keeps_schedule = import->aux_kind == &intel_pt_kind;
	setup.samples_memory = target->result->has_memory = samples_memory(import);
	import->session = perf_session_create(&setup);
	VECTOR_FOR_EACH(id, &facts->build_ids)
		perf_session_add_build_id(import->session, id->path, id->hex);
	perf_session_set_kernel(import->session, facts->release, facts->arch);
	memory_events_begin(&import->survey.memory_events, &import->data.events, facts,
			    import->session, target->writer);
	if (import->aux_kind && import->aux_kind->begin)
		import->aux_kind->begin(&import->aux_plan, import->session, target);
}

// The first records tell which kernel ran, and the first sample may need it.
static struct error *check_code(struct perf_import *import)
{
	if (import->has_checked_code)
		return NULL;
	import->has_checked_code = true;
	return code_finder_check(import->target->finder);
}

// Without its time, a record cannot tell who ran when.
static void take_at_start(struct perf_import *import, struct perf_record record)
{
	record.time = smaller(record.time, 1);
	if (record.type != PERF_RECORD_SWITCH && record.type != PERF_RECORD_SWITCH_CPU_WIDE &&
	    record.type != PERF_RECORD_ITRACE_START)
		perf_session_take(import->session, &record);
}

static struct error *take_record(void *context, const struct perf_record *record)
{
	struct perf_import *import = context;

	if (record->type == PERF_RECORD_SAMPLE)
		TRY(check_code(import));
	if (import->aux_plan.own_clock)
		take_at_start(import, *record);
	else
		perf_session_take(import->session, record);
	return NULL;
}

static void miss_records(void *context, uint64_t lost, const char *why)
{
	struct perf_import *import = context;

	import_target_remark(import->target, "%s", why);
	perf_session_add_gap(import->session, &(struct gap){ lost, why });
}

static void remark_on_recording(struct perf_import *import, uint64_t late_count)
{
	const struct aux_data *aux = &import->survey.aux;
	const struct perf_data *data = &import->data;
	struct import_target *target = import->target;

	if (data->facts.trouble)
		import_target_remark(target, "%s may lack build ids and names: %s",
				     data->parts.items[0].name, data->facts.trouble->message);
	if (late_count)
		import_target_remark(target,
				     "records too far out of order, which got a later time: %s",
				     format_count(late_count).text);
	if (aux->size && !import->aux_kind)
		import_target_remark(target, "the recording has %s of %s, which was not read",
				     format_size(aux->size).text, aux_kind_of(aux->type)->name);
	if (!aux->size && !import->survey.has_samples && !import->survey.has_switches)
		import_target_remark(target,
				     "the recording has no samples: the run was too short for one, "
				     "or it is of 'perf stat', whose counts are not read");
	if (import->survey.has_samples && import->aux_kind && has_other_clock(import))
		import_target_remark(target, "the samples are all at time 0, since %s had no clock",
				     import->aux_kind->name);
	else if (import->survey.has_untimed_samples)
		import_target_remark(
			target,
			"samples were recorded without times, and show that of an earlier record");
}

static struct error *write_trace(struct perf_import *import)
{
	const struct perf_order_listener listener = { import, take_record, miss_records };
	uint64_t late_count;

	TRY(perf_order_replay(&import->data, &listener, &late_count));
	TRY(check_code(import));
	remark_on_recording(import, late_count);
	perf_session_finish(import->session);
	if (import->aux_kind)
		TRY(import->aux_kind->decode(&import->aux_plan, import->session, import->target));
	return import_target_finish_session(import->target, import->session);
}

static void perf_import_deinit(struct perf_import *import)
{
	if (import->session)
		perf_session_destroy(import->session);
	if (import->aux_kind)
		import->aux_kind->deinit(&import->aux_plan);
	perf_survey_deinit(&import->survey);
	perf_data_deinit(&import->data);
}

struct error *perf_data_import(struct import_input *input, struct import_target *target)
{
	CLEANUP(perf_import_deinit) struct perf_import import = { target };

	TRY(perf_data_init(&import.data, input));
	TRY(perf_survey_init(&import.survey, &import.data));
	plan_aux(&import);
	begin_trace(&import, input->written);
	begin_session(&import);
	return write_trace(&import);
}

struct error *perf_data_dump(struct import_input *input, FILE *out)
{
	CLEANUP(perf_import_deinit) struct perf_import import = { 0 };

	TRY(perf_data_init(&import.data, input));
	TRY(perf_survey_init(&import.survey, &import.data));
	plan_aux(&import);
	if (!import.aux_kind || !import.aux_kind->dump)
		return spe_refuse_dump(import.data.parts.items[0].name);
	return import.aux_kind->dump(&import.aux_plan, out);
}
