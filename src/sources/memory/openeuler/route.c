// The SPE records that openEuler's kernel samples and decodes for its own use. The kernel decides
// what is sampled, and weft only listens.
#include "sources/memory/route.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "memory/spe/openeuler.h"
#include "sources/memory/openeuler/programs.h"
#include "sources/memory/settings.h"
#include "sources/pmu/system.h"

#define SWITCH "kernel.mem_sampling_enable"
#define SWITCH_FILE "sys/kernel/mem_sampling_enable"

// By how much a converted timestamp may seem to follow its decoding, as the clocks are matched.
#define CLOCK_SLACK_NS NS_PER_MS

enum {
	KERNEL_LEAST_LATENCY = 120,                                            // in cycles
	ROUND_HITS_LIMIT = OPENEULER_RING_SIZE / sizeof(struct openeuler_hit), // above a full ring
};

// What a trace must own up to, once it has such a record.
enum caveat {
	NO_CONTEXT,
	NO_TIMESTAMP,
	STRAY_TIMESTAMP,
	NO_SOURCE,
	CAVEATS,
};

static const char *const caveat_remarks[CAVEATS] = {
	[NO_CONTEXT] = "some SPE records name no thread, as without CONFIG_PID_IN_CONTEXTIDR; each "
		       "is put down to the thread that it interrupted, but may be another's",
	[NO_TIMESTAMP] =
		"some SPE records have no timestamp; each has the time at which the kernel "
		"decoded it, which is later than the access",
	[STRAY_TIMESTAMP] = "some SPE records have a timestamp outside the recording; each has the "
			    "time at which the kernel decoded it",
	[NO_SOURCE] =
		"the kernel's BTF does not say where its SPE records keep the data source, so "
		"that is unknown",
};

struct openeuler_route {
	struct openeuler_programs programs;
	struct ring_buffer *ring;
	const struct route_host *host;
	struct map midr_of_cpu;
	uint32_t round_hits;
	uint64_t told_lost, told_unfollowed;
	uint64_t unreadable; // in this round
	bool is_switched_off;
	bool has_caveat[CAVEATS];
};

static struct error *check_switch(void)
{
	AUTO_FREE char *setting = read_first_line(pmu_system.proc_folder, SWITCH_FILE);

	if (!setting)
		return route_is_absent("this kernel has no " SWITCH);
	if (strcmp(setting, "0") == 0)
		return error_remedy(error_new(SWITCH " is 0"),
				    "`sudo sysctl " SWITCH "=1` switches it on, for every process");
	return NULL;
}

static struct error *probe(void)
{
	TRY(check_switch());
	return openeuler_programs_check();
}

static void note_caveat(struct openeuler_route *route, enum caveat caveat)
{
	if (!route->has_caveat[caveat])
		trace_writer_add_remark(route->host->capture->ledger->writer,
					caveat_remarks[caveat]);
	route->has_caveat[caveat] = true;
}

static uint64_t midr_of(struct openeuler_route *route, uint32_t cpu)
{
	const uint64_t *known = map_find(&route->midr_of_cpu, cpu);

	return known ? *known : (*map_insert(&route->midr_of_cpu, cpu) = cpu_midr(cpu));
}

// The kernel has the hardware stamp its records with the counter that programs read.
static uint64_t kernel_time_of(struct openeuler_route *route, const struct openeuler_hit *hit)
{
	const struct pmu_capture *capture = route->host->capture;

	if (!hit->ticks) {
		note_caveat(route, NO_TIMESTAMP);
		return hit->time_ns;
	}
	struct tick_scale scale = tick_history_scale(&capture->ticks, hit->ticks);
	// It wraps around for a time before the recording.
	uint64_t sampled_ns = tick_scale_ns(&scale, hit->ticks);
	uint64_t decoded_ns = ledger_time(capture->ledger, hit->time_ns);

	if (sampled_ns > decoded_ns + CLOCK_SLACK_NS)
		note_caveat(route, STRAY_TIMESTAMP);
	return sampled_ns < decoded_ns ? hit->time_ns - (decoded_ns - sampled_ns) : hit->time_ns;
}

static void add_hit(struct openeuler_route *route, const struct openeuler_hit *hit)
{
	const struct openeuler_record record = {
		.type = hit->type,
		.op = hit->op,
		.latency = hit->latency,
		.pc = hit->pc,
		.target = hit->target,
		.address = hit->address,
		.physical = hit->physical,
		.source = hit->source,
	};
	struct memory_access access;

	if (!openeuler_access(&record, midr_of(route, hit->cpu), &access)) {
		route->unreadable++;
		return;
	}
	if (hit->lacks_context)
		note_caveat(route, NO_CONTEXT);
	if (hit->lacks_source)
		note_caveat(route, NO_SOURCE);
	access.cpu = hit->cpu;
	route->host->add_access(route->host->context, hit->tid, kernel_time_of(route, hit),
				&access);
}

static int take_hit(void *context, void *bytes, size_t size)
{
	struct openeuler_route *route = context;

	add_hit(route, bytes);
	// The other sources must have their turn, however fast records come.
	return ++route->round_hits == ROUND_HITS_LIMIT ? -EAGAIN : 0;
}

static void destroy(void *state)
{
	struct openeuler_route *route = state;

	ring_buffer__free(route->ring);
	openeuler_programs_deinit(&route->programs);
	map_deinit(&route->midr_of_cpu);
	free(route);
}

static struct error *check_options(const struct memory_options *options)
{
	if (options->period || options->frequency)
		return error_remedy(error_new("the kernel decides how often it samples"),
				    "leave out --mem-%s", options->period ? "period" : "frequency");
	if (options->has_least_latency && options->least_latency < KERNEL_LEAST_LATENCY)
		return error_remedy(error_new("the kernel samples no access of under %d cycles",
					      KERNEL_LEAST_LATENCY),
				    "give --mem-latency %d or more", KERNEL_LEAST_LATENCY);
	return refuse_branches(options);
}

static struct error *open_ring(struct openeuler_route *route, const struct pmu_target *target)
{
	TRY(openeuler_programs_init(&route->programs, target));
	route->ring = ring_buffer__new(route->programs.ring_fd, take_hit, route, NULL);
	return route->ring ? NULL : error_errno("cannot map the kernel's ring");
}

static struct error *create(const struct memory_options *options, const struct pmu_target *target,
			    struct route_plan *plan, void **state)
{
	TRY(check_options(options));
	struct openeuler_route *route = NEW(struct openeuler_route);
	struct error *error = open_ring(route, target);

	if (error) {
		destroy(route);
		return error;
	}
	plan->least_latency = KERNEL_LEAST_LATENCY;
	if (options->has_least_latency)
		plan->least_latency = route->programs.shared->least_latency =
			options->least_latency;
	plan->description = xasprintf("%s, loads and stores of %u cycles or more",
				      route->programs.tracepoint, plan->least_latency);
	*state = route;
	return NULL;
}

static void set_enabled(void *state, bool on)
{
	struct openeuler_route *route = state;

	__atomic_store_n(&route->programs.shared->is_enabled, on, __ATOMIC_SEQ_CST);
}

static struct error *start(void *state, const struct route_host *host)
{
	((struct openeuler_route *)state)->host = host;
	set_enabled(state, true);
	return NULL;
}

static void stop(void *state)
{
	set_enabled(state, false);
}

// Returns by how much one of the programs' counts has grown since it was last `told`.
static uint64_t growth_of(const __u64 *count, uint64_t *told)
{
	uint64_t growth = __atomic_load_n(count, __ATOMIC_RELAXED) - *told;

	*told += growth;
	return growth;
}

static void tell_losses(struct openeuler_route *route)
{
	const struct route_host *host = route->host;
	const struct openeuler_shared *shared = route->programs.shared;
	uint64_t lost = growth_of(&shared->lost, &route->told_lost);

	if (lost)
		host->add_loss(host->context, lost, "the ring of SPE records was full");
	if (route->unreadable)
		host->add_loss(host->context, route->unreadable,
			       "SPE records told of no load, store or branch");
	if (growth_of(&shared->unfollowed, &route->told_unfollowed))
		host->add_loss(host->context, LOST_UNKNOWN,
			       "there were too many threads for weft to follow their SPE records");
}

// The kernel itself switches it off for as long as perf uses SPE.
static void watch_switch(struct openeuler_route *route)
{
	struct error *error = check_switch();

	if (error && !route->is_switched_off)
		route->host->add_loss(route->host->context, LOST_UNKNOWN,
				      SWITCH " was switched off, or perf took over SPE");
	route->is_switched_off = error;
	error_free(error);
}

static void take_hits(void *state)
{
	struct openeuler_route *route = state;
	struct pmu_capture *capture = route->host->capture;

	// A line needs two pairs, and the first records may come before the second does.
	if (capture->ticks.corners.count < 2)
		tick_history_add(&capture->ticks, tick_history_read(capture->ledger->clock));
	route->round_hits = route->unreadable = 0;
	ring_buffer__consume(route->ring);
	tell_losses(route);
	if (route->programs.shared->is_enabled)
		watch_switch(route);
}

const struct route_driver openeuler_driver = {
	.route = ROUTE_OPENEULER,
	.title = "openEuler's SPE tracepoint",
	.probe = probe,
	.create = create,
	.destroy = destroy,
	.start = start,
	.poll = take_hits,
	.set_enabled = set_enabled,
	.stop = stop,
};
