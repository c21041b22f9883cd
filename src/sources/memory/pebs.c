// Intel's PEBS: loads above a latency, and stores, on each kind of core that a CPU has.
#include <errno.h>

#include "base/memory.h"
#include "sources/memory/settings.h"

enum {
	USUAL_LATENCY = 30, // beyond the second-level cache
	LEAST_LATENCY = 3,
	// It gives the exact instruction. At 3, loads and stores would contend for one counter.
	EXACT = 2,
};

static const char *const pmu_names[] = { "cpu", "cpu_core", "cpu_atom", "cpu_lowpower" };

struct pebs {
	struct pmu pmus[ARRAY_LENGTH(pmu_names)];
	size_t count;
};

static void destroy(void *state)
{
	struct pebs *pebs = state;

	for (size_t i = 0; i < pebs->count; i++)
		pmu_deinit(&pebs->pmus[i]);
	free(pebs);
}

static bool has_event(const struct pmu *pmu, const char *name)
{
	AUTO_FREE char *folder = xasprintf("%s/events", pmu->folder);
	AUTO_FREE char *terms = read_first_line(folder, name);

	return terms;
}

// A guest may have the counters without PEBS.
static unsigned precision_of(const struct pmu *pmu)
{
	AUTO_FREE char *most = read_first_line(pmu->folder, "caps/max_precise");
	unsigned long level = most ? strtoul(most, NULL, 10) : EXACT;

	return level < EXACT ? (unsigned)level : EXACT;
}

static struct pebs *find_pmus(void)
{
	struct pebs *pebs = NEW(struct pebs);

	for (size_t i = 0; i < ARRAY_LENGTH(pmu_names); i++) {
		struct pmu *pmu = &pebs->pmus[pebs->count];
		struct error *error = pmu_init(pmu, pmu_names[i]);

		if (!error && has_event(pmu, "mem-loads") && precision_of(pmu))
			pebs->count++;
		else
			pmu_deinit(pmu);
		error_free(error);
	}
	return pebs;
}

static struct error *probe(void)
{
	struct pebs *pebs = find_pmus();
	bool has_any = pebs->count;

	destroy(pebs);
	return has_any ? NULL : route_is_absent("this machine has no precise event mem-loads");
}

// Where it exists, the kernel gives no data source without it. It only counts.
static struct error *add_leader(const struct pmu *pmu, struct route_plan *plan)
{
	struct pmu_event *leader = VECTOR_PUSH(
		&plan->events,
		(struct pmu_event){ { .type = pmu->type, .exclude_kernel = 1, .exclude_hv = 1 },
				    &pmu->cpus });

	return pmu_set_terms(pmu, &leader->attr, "mem-loads-aux");
}

static struct error *add_events(const struct pmu *pmu, const struct perf_event_attr *rate,
				struct route_plan *plan)
{
	struct pmu_event stores = precise_event(pmu);

	stores.attr.freq = rate->freq;
	stores.attr.sample_period = rate->sample_period;
	stores.attr.precise_ip = precision_of(pmu) & 3;
	struct pmu_event loads = stores;

	loads.joins_group = has_event(pmu, "mem-loads-aux");
	if (loads.joins_group)
		TRY(add_leader(pmu, plan));
	TRY(pmu_set_terms(pmu, &loads.attr, "mem-loads"));
	TRY(pmu_set_term(pmu, &loads.attr, "ldlat", plan->least_latency));
	VECTOR_PUSH(&plan->events, loads);
	if (!has_event(pmu, "mem-stores"))
		return NULL;
	return pmu_set_terms(pmu, &VECTOR_PUSH(&plan->events, stores)->attr, "mem-stores");
}

static struct error *fill_plan(const struct pebs *pebs, const struct memory_options *options,
			       struct route_plan *plan)
{
	struct perf_event_attr rate = { 0 };
	AUTO_FREE char *words = NULL;
	uint32_t latency = options->has_least_latency ? options->least_latency : USUAL_LATENCY;

	TRY(refuse_branches(options));
	TRY(set_rate(options, "of each", &rate, &words));
	plan->least_latency = latency < LEAST_LATENCY ? LEAST_LATENCY : latency;
	plan->description =
		xasprintf("loads of over %u cycles%s, %s", plan->least_latency,
			  has_event(pebs->pmus, "mem-stores") ? " and stores" : "", words);
	for (size_t i = 0; i < pebs->count; i++)
		TRY(add_events(&pebs->pmus[i], &rate, plan));
	return NULL;
}

static struct error *create(const struct memory_options *options, const struct pmu_target *target,
			    struct route_plan *plan, void **state)
{
	struct pebs *pebs = find_pmus();
	struct error *error = pebs->count ? fill_plan(pebs, options, plan) : probe();

	if (error)
		destroy(pebs);
	else
		*state = pebs;
	return error;
}

static bool retreat(void *state, struct route_plan *plan, int errnum)
{
	bool was_exact = false;

	if (errnum != EINVAL && errnum != EOPNOTSUPP)
		return drop_physical_addresses(plan, errnum);
	VECTOR_FOR_EACH(event, &plan->events)
		if (event->attr.precise_ip == EXACT) {
			event->attr.precise_ip = EXACT - 1;
			was_exact = true;
		}
	return was_exact;
}

static struct error *start(void *state, const struct route_host *host)
{
	VECTOR_FOR_EACH(event, &host->capture->events.layouts.list)
		if ((*event)->attr.precise_ip == EXACT - 1) {
			trace_writer_add_remark(
				host->capture->ledger->writer,
				"this PEBS gives the instruction after each access, "
				"so its line may be the next one");
			break;
		}
	return NULL;
}

const struct route_driver pebs_driver = {
	ROUTE_PEBS, "Intel PEBS", probe, create, destroy, retreat, start,
};
