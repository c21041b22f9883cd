#include "sources/memory/choice.h"

#include <errno.h>

#include "base/memory.h"

enum {
	DATA_SIZE = 256 << 10
};

// The best comes first.
static const struct route_driver *const drivers[] = {
	&spe_driver, &openeuler_driver, &pebs_driver, &ibs_driver, &timer_driver,
};

static void plan_deinit(struct route_plan *plan)
{
	VECTOR_DEINIT(&plan->events);
	free(plan->description);
}

void open_route_deinit(struct open_route *route)
{
	if (route->driver) {
		route->driver->destroy(route->state);
		pmu_capture_deinit(&route->capture);
	}
	plan_deinit(&route->plan);
	*route = (struct open_route){ 0 };
}

// Only AUX bytes need the switches, to be put down to threads.
static struct error *open_events(struct open_route *route, const struct memory_request *request,
				 struct ledger *ledger)
{
	return pmu_capture_init(&route->capture,
				&(struct pmu_request){
					.name = "its events",
					.target = request->target,
					.events = route->plan.events.items,
					.event_count = route->plan.events.count,
					.data_size = DATA_SIZE,
					.aux_size = route->plan.aux_size,
					.maps_data = true,
					.omits_switches = !route->plan.aux_size,
				},
				ledger);
}

static struct error *try_route(struct open_route *route, const struct route_driver *driver,
			       const struct memory_request *request, struct ledger *ledger)
{
	TRY(driver->probe());
	TRY(driver->create(request->options, &request->target, &route->plan, &route->state));
	route->driver = driver;
	for (;;) {
		struct error *error = open_events(route, request, ledger);

		if (!error || !driver->retreat ||
		    !driver->retreat(route->state, &route->plan, error->errnum))
			return error;
		error_free(error);
		pmu_capture_deinit(&route->capture);
	}
}

// Takes over `refusal`.
static void pass_over(const struct route_driver *driver, struct error *refusal, bool is_quiet)
{
	if (refusal->errnum != ENOENT && !is_quiet)
		notice("%s is not used: %s%s%s", driver->title, refusal->message,
		       refusal->remedy ? "; " : "", refusal->remedy ?: "");
	error_free(refusal);
}

struct error *open_route_init(struct open_route *route, const struct memory_request *request,
			      struct ledger *ledger)
{
	const struct memory_options *options = request->options;

	*route = (struct open_route){ 0 };
	for (size_t i = 0; i < ARRAY_LENGTH(drivers); i++) {
		if (options->has_route && options->route != drivers[i]->route)
			continue;
		struct error *error = try_route(route, drivers[i], request, ledger);

		if (!error)
			return NULL;
		open_route_deinit(route);
		if (options->has_route || i + 1 == ARRAY_LENGTH(drivers))
			return error_context(error, "%s", drivers[i]->title);
		pass_over(drivers[i], error, request->is_quiet);
	}
	return error_new("this weft has no route %s", memory_route_name(options->route));
}

static bool samples_cpu(const struct route_plan *plan, uint32_t cpu)
{
	VECTOR_FOR_EACH(event, &plan->events)
		if (!event->cpus || cpu_list_holds(event->cpus, cpu))
			return true;
	return !plan->events.count;
}

size_t open_route_missed_cpus(const struct open_route *route)
{
	size_t missed = 0;

	VECTOR_FOR_EACH(cpu, &route->capture.events.cpus)
		missed += !samples_cpu(&route->plan, cpu->number);
	return missed;
}
