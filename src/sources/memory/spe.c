// Arm's SPE, through the kernel's arm_spe PMUs. The session decodes what their AUX rings hold.
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "perf/memory.h"
#include "sources/memory/settings.h"

#define FIRST_PID_NAMESPACE 0xeffffffc // its inode

enum {
	USUAL_PERIOD = 1 << 16,
	PERIOD_STEP = 256,
	AUX_SIZE = 1 << 20,
	// Bytes show only at the watermark or a switch of tasks, and names are right only if they
	// show soon.
	WATERMARK = 16 << 10,
};

struct spe {
	VECTOR(struct pmu) pmus; // one for each kind of core
	struct map stream_of_cpu;
	const struct route_host *host;
};

static void destroy(void *state)
{
	struct spe *spe = state;

	VECTOR_FOR_EACH(pmu, &spe->pmus)
		pmu_deinit(pmu);
	VECTOR_DEINIT(&spe->pmus);
	map_deinit(&spe->stream_of_cpu);
	free(spe);
}

static struct error *find_pmus(struct spe *spe)
{
	for (;;) {
		AUTO_FREE char *name = xasprintf("arm_spe_%zu", spe->pmus.count);
		struct error *error = pmu_init(VECTOR_PUSH(&spe->pmus, (struct pmu){ 0 }), name);

		if (!error)
			continue;
		pmu_deinit(&spe->pmus.items[--spe->pmus.count]);
		if (error->errnum != ENOENT)
			return error;
		error_free(error);
		return spe->pmus.count
			       ? NULL
			       : error_remedy(
					 route_is_absent("this machine has no PMU arm_spe_0"),
					 "on a CPU that has SPE, load arm_spe_pmu and boot with "
					 "kpti=off; or leave out --mem-route");
	}
}

static struct error *probe(void)
{
	struct spe *spe = NEW(struct spe);
	struct error *error = find_pmus(spe);

	destroy(spe);
	return error;
}

static struct error *choose_period(const struct spe *spe, const struct memory_options *options,
				   uint64_t *period)
{
	uint64_t least = PERIOD_STEP;

	if (options->frequency)
		return error_remedy(error_new("it counts operations, and keeps no frequency"),
				    "give --mem-period in place of --mem-frequency");
	VECTOR_FOR_EACH(pmu, &spe->pmus)
		least = larger(least, pmu_number(pmu, "caps/min_interval", 10));
	*period = options->period ?: larger(USUAL_PERIOD, least);
	if (*period >= least && *period % PERIOD_STEP == 0)
		return NULL;
	return error_remedy(error_new("it cannot keep that period"),
			    "give --mem-period a multiple of %d, from %" PRIu64, PERIOD_STEP,
			    least);
}

static struct error *add_event(const struct pmu *pmu, const struct memory_options *options,
			       uint64_t period, struct route_plan *plan)
{
	struct pmu_event event = {
		{ .type = pmu->type,
		  .sample_period = period,
		  .exclude_kernel = 1,
		  .exclude_hv = 1,
		  .aux_watermark = WATERMARK },
		&pmu->cpus,
		.has_aux = true,
	};

	TRY(pmu_set_terms(pmu, &event.attr, "ts_enable,pa_enable,jitter,load_filter,store_filter"));
	TRY(pmu_set_term(pmu, &event.attr, "branch_filter", options->with_branches));
	TRY(pmu_set_term(pmu, &event.attr, "min_latency", options->least_latency));
	VECTOR_PUSH(&plan->events, event);
	return NULL;
}

static struct error *fill_plan(const struct spe *spe, const struct memory_options *options,
			       struct route_plan *plan)
{
	AUTO_FREE char *floor = xasprintf(" of %u cycles or more", options->least_latency);
	uint64_t period = 0;

	TRY(choose_period(spe, options, &period));
	VECTOR_FOR_EACH(pmu, &spe->pmus)
		TRY(add_event(pmu, options, period, plan));
	plan->aux_size = AUX_SIZE;
	plan->least_latency = options->least_latency;
	plan->description = xasprintf(
		"%s%s, among one in %s operations",
		options->with_branches ? "loads, stores and branches" : "loads and stores",
		options->least_latency ? floor : "", format_count(period).text);
	return NULL;
}

static struct error *create(const struct memory_options *options, const struct pmu_target *target,
			    struct route_plan *plan, void **state)
{
	struct spe *spe = NEW(struct spe);
	struct error *error = find_pmus(spe) ?: fill_plan(spe, options, plan);

	if (error)
		destroy(spe);
	else
		*state = spe;
	return error;
}

// Physical addresses are for those who may profile the kernel.
static bool retreat(void *state, struct route_plan *plan, int errnum)
{
	const struct spe *spe = state;
	bool had_any = false;

	for (size_t i = 0; errnum == EACCES && i < spe->pmus.count; i++) {
		struct perf_event_attr *attr = &plan->events.items[i].attr;

		had_any |= pmu_get_term(&spe->pmus.items[i], attr, "pa_enable");
		error_free(pmu_set_term(&spe->pmus.items[i], attr, "pa_enable", 0));
	}
	return had_any;
}

static bool is_in_first_pid_namespace(void)
{
	struct stat facts;

	return !stat("/proc/self/ns/pid", &facts) && facts.st_ino == FIRST_PID_NAMESPACE;
}

static struct error *start(void *state, const struct route_host *host)
{
	struct spe *spe = state;
	bool ignores_context = !is_in_first_pid_namespace();

	spe->host = host;
	VECTOR_FOR_EACH(cpu, &host->capture->events.cpus) {
		const struct perf_spe_setup setup = { (int32_t)cpu->number, -1,
						      cpu_midr(cpu->number), host->sampler,
						      .ignores_context = ignores_context };

		if (cpu->ring.aux)
			*map_insert(&spe->stream_of_cpu, cpu->number) =
				(uintptr_t)perf_session_add_spe(host->capture->session, &setup);
	}
	return NULL;
}

// The ring's own clock is the scheduler's, from which the records' drifts away.
static void set_clock(struct pmu_capture *capture)
{
	if (capture->ticks.corners.count < 2)
		tick_history_add(&capture->ticks, capture->now);
	struct perf_tick_clock clock = { tick_history_scale(&capture->ticks, capture->now.ticks) };

	clock.scale.zero_ns += capture->ledger->clock->start_kernel_ns;
	perf_session_set_spe_clock(capture->session, &clock);
}

static void take_aux(void *state, uint32_t cpu, const uint8_t *bytes, size_t size,
		     uint64_t aux_flags)
{
	const struct spe *spe = state;
	const uint64_t *stream = map_find(&spe->stream_of_cpu, cpu);

	if (!stream)
		return;
	set_clock(spe->host->capture);
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	perf_spe_add((struct perf_spe_stream *)(uintptr_t)*stream, bytes, size, aux_flags);
}

const struct route_driver spe_driver = {
	ROUTE_SPE, "Arm SPE", probe, create, destroy, retreat, start, .take_aux = take_aux,
};
