#include "cli/record/ring_settings.h"

#include <string.h>

#include "base/units.h"

#define TRIGGER_EXAMPLE "give GLOB>TIME in quotes, as in --snapshot-on 'request>15ms'"

enum {
	RING_SIZE_LEAST = 64 * 1024,
	DEFAULT_BURST = 10,
	DEFAULT_INTERVAL_S = 60,
	DEFAULT_MAX_SNAPSHOTS = 100,
	BURST_MAX = 1000,
};

static struct error *parse_ring_size(void *field, const char *text)
{
	uint64_t *size = field;
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);

	TRY(parse_size(text, size));
	if (*size < RING_SIZE_LEAST)
		return error_remedy(error_new("a ring needs at least 64K"),
				    "give a size with its unit, as in --ring 16M");
	if (*size > memory / 2)
		return error_new("a ring may take at most half of this machine's memory, %s",
				 format_size(memory / 2).text);
	return NULL;
}

static struct error *parse_positive(const char *text, uint64_t most, uint64_t *count)
{
	TRY(parse_count(text, most, count));
	return *count ? NULL : error_new("it must be more than 0");
}

static struct error *parse_burst(void *field, const char *text)
{
	return parse_positive(text, BURST_MAX, field);
}

static struct error *parse_total(void *field, const char *text)
{
	return parse_positive(text, UINT32_MAX, field);
}

static struct error *parse_interval(void *field, const char *text)
{
	TRY(parse_duration(text, field));
	return *(uint64_t *)field ? NULL : error_new("it must be more than 0");
}

// A name may hold '>', and a time never does.
static struct error *parse_trigger(void *field, const char *text)
{
	struct function_choice *choice = field;
	const char *mark = strrchr(text, '>');
	struct function_trigger trigger;

	if (!mark)
		return error_remedy(error_new("'%s' has no '>' and time", text), TRIGGER_EXAMPLE);

	size_t length = (size_t)(mark - text);
	const char *time = mark + 1 + strspn(mark + 1, " ");

	while (length && text[length - 1] == ' ')
		length--;
	if (length == 0)
		return error_remedy(error_new("'%s' names no function", text), TRIGGER_EXAMPLE);
	if (!*time)
		return error_remedy(error_new("'%s' has no time after its last '>'", text),
				    TRIGGER_EXAMPLE);
	TRY(parse_duration(time, &trigger.duration_ns));

	AUTO_FREE char *glob = xstrndup(text, length);

	pattern_init(&trigger.pattern, glob);
	VECTOR_PUSH(&choice->triggers, trigger);
	return NULL;
}

#define FIELD(member) offsetof(struct recording_options, member)

static const struct option_spec specs[] = {
	{ 0, "ring", "SIZE", "keep only the recent past, in this much memory", parse_ring_size,
	  FIELD(ring.size) },
	{ 0, "snapshot-on", "'GLOB>TIME'", "write a snapshot after a slower call; repeatable",
	  parse_trigger, FIELD(functions.choice) },
	{ 0, "snapshot-burst", "N", "allow this many snapshots at once (default 10)", parse_burst,
	  FIELD(ring.burst) },
	{ 0, "snapshot-interval", "TIME", "and then one in this time (default 1m)", parse_interval,
	  FIELD(ring.interval_ns) },
	{ 0, "max-snapshots", "N", "and this many in all (default 100)", parse_total,
	  FIELD(ring.max_snapshots) },
};

struct option_group ring_option_group(struct recording_options *options)
{
	return OPTION_GROUP("Flight recorder", specs, options);
}

// Or NULL.
static const char *option_that_needs_ring(const struct recording_options *options)
{
	if (options->functions.choice.triggers.count)
		return "--snapshot-on";
	if (options->ring.burst)
		return "--snapshot-burst";
	if (options->ring.interval_ns)
		return "--snapshot-interval";
	return options->ring.max_snapshots ? "--max-snapshots" : NULL;
}

struct error *ring_settings_resolve(struct recording_options *options)
{
	struct ring_options *ring = &options->ring;
	const char *option = option_that_needs_ring(options);

	if (option && !ring->size)
		return error_remedy(error_new("%s needs --ring", option),
				    "say how much of the past to keep, as in --ring 16M");
	if (ring->size && options->max_size)
		return error_remedy(error_new("--ring and --max-size exclude each other"),
				    "the ring's size is that of each file; --max-snapshots limits "
				    "their number");
	ring->burst = ring->burst ?: DEFAULT_BURST;
	ring->interval_ns = ring->interval_ns ?: DEFAULT_INTERVAL_S * NS_PER_S;
	ring->max_snapshots = ring->max_snapshots ?: DEFAULT_MAX_SNAPSHOTS;
	return NULL;
}
