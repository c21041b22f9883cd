#include "view/query.h"

#include <inttypes.h>

#include "base/choice.h"
#include "base/memory.h"
#include "base/units.h"
#include "trace/format.h"
#include "view/timeline/timeline.h"

const char *const track_names[TRACKS] = {
	"calls",   "kernel", "syscalls", "states", "wakeups", "memory",
	"samples", "marks",  "stalls",   "gaps",   "process",
};

static const char *const direction_names[] = { "forward", "back" };

static const struct {
	const char *name;
	uint64_t least, most; // of a plain number
} parameters[PARAMETERS] = {
	[PARAMETER_FROM] = { "from", 0, TIME_NS_MAX - 1 },
	[PARAMETER_TO] = { "to", 1, TIME_NS_MAX },
	[PARAMETER_WIDTH] = { "width", 1, TIMELINE_WIDTH_MAX },
	[PARAMETER_FIRST_DEPTH] = { "first_depth", 0, INT32_MAX },
	[PARAMETER_DEPTHS] = { "depths", 1, TIMELINE_DEPTH_MAX },
	[PARAMETER_FUNCTION] = { "function" },
	[PARAMETER_THREAD] = { "thread" },
	[PARAMETER_TIME] = { "time", 0, TIME_NS_MAX },
	[PARAMETER_START] = { "start", 0, TIME_NS_MAX },
	[PARAMETER_DEPTH] = { "depth", 0, INT32_MAX },
	[PARAMETER_WITHIN] = { "within", 0, TIME_NS_MAX },
	[PARAMETER_TRACK] = { "track" },
	[PARAMETER_DIRECTION] = { "direction" },
	[PARAMETER_NESTED] = { "nested", 0, 1 },
	[PARAMETER_THREADS] = { "threads" },
	[PARAMETER_Q] = { "q" },
};

static struct error *parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
	struct error *error = parse_count(text, most, number);

	if (!error && *number >= least)
		return NULL;
	error_free(error);
	return error_new("'%.40s' is not a whole number from %" PRIu64 " to %" PRIu64, text, least,
			 most);
}

static struct error *parse_index(const char *text, size_t count, const char *noun, uint64_t *index)
{
	struct error *error = parse_count(text, UINT64_MAX, index);

	if (!error && *index < count)
		return NULL;
	error_free(error);
	return error_new("'%.40s' is not the number of a %s; the trace has %zu", text, noun, count);
}

static struct error *parse_name(const char *text, const char *const *names, size_t count,
				uint64_t *number)
{
	size_t index;

	if (choice_find(text, names, count, &index)) {
		*number = index;
		return NULL;
	}

	AUTO_FREE char *list = choice_list(names, count);

	return error_new("'%.40s' is none of %s", text, list);
}

static struct error *parse_threads(struct query *query, const char *text, size_t thread_count)
{
	AUTO_FREE bool *listed = xcalloc(thread_count + 1, sizeof(*listed));
	AUTO_FREE char *copy = xstrdup(text);

	for (char *rest = *copy ? copy : NULL; rest;) {
		uint64_t thread;

		TRY(parse_index(strsep(&rest, ","), thread_count, "thread", &thread));
		if (!listed[thread])
			VECTOR_PUSH(&query->threads, (uint32_t)thread);
		listed[thread] = true;
	}
	return NULL;
}

static struct error *parse_value(struct query *query, enum parameter parameter, const char *text,
				 const struct trace *trace)
{
	uint64_t *numbers = query->numbers;

	switch (parameter) {
	case PARAMETER_Q:
		if (strlen(text) > QUERY_TEXT_MAX)
			return error_new("it is longer than %d bytes", QUERY_TEXT_MAX);
		query->text = xstrdup(text);
		return NULL;
	case PARAMETER_THREADS:
		return parse_threads(query, text, trace->threads.count);
	case PARAMETER_THREAD:
		return parse_index(text, trace->threads.count, "thread", &numbers[parameter]);
	case PARAMETER_FUNCTION:
		return parse_index(text, trace->functions.count, "function", &numbers[parameter]);
	case PARAMETER_TRACK:
		return parse_name(text, track_names, TRACKS, &numbers[parameter]);
	case PARAMETER_DIRECTION:
		return parse_name(text, direction_names, ARRAY_LENGTH(direction_names),
				  &numbers[parameter]);
	default:
		return parse_number(text, parameters[parameter].least, parameters[parameter].most,
				    &numbers[parameter]);
	}
}

static struct error *parse_parameter(struct query *query, enum parameter parameter,
				     const struct query_pair *pairs, size_t count,
				     const struct trace *trace)
{
	for (size_t i = 0; i < count; i++) {
		if (strcmp(pairs[i].name, parameters[parameter].name) != 0)
			continue;
		if (query->given & 1U << parameter)
			return error_new("it is given twice");
		query->given |= 1U << parameter;
		TRY(parse_value(query, parameter, pairs[i].value, trace));
	}
	return NULL;
}

struct error *query_parse(struct query *query, const struct query_pair *pairs, size_t count,
			  unsigned taken, unsigned required, const struct trace *trace)
{
	*query = (struct query){ 0 };
	for (enum parameter parameter = 0; parameter < PARAMETERS; parameter++) {
		const char *name = parameters[parameter].name;

		if ((taken | required) & 1U << parameter)
			TRY(error_context(parse_parameter(query, parameter, pairs, count, trace),
					  "%s", name));
		if (required & ~query->given & 1U << parameter)
			return error_new("%s: it is missing", name);
	}
	if (query->numbers[PARAMETER_FROM] >= query_number(query, PARAMETER_TO, UINT64_MAX))
		return error_new("to: it must be later than from");
	return NULL;
}

void query_deinit(struct query *query)
{
	VECTOR_DEINIT(&query->threads);
	free(TAKE(query->text));
}

struct time_window query_window(const struct query *query, const struct trace *trace)
{
	struct time_window extent = trace_extent(trace);
	uint64_t from_ns = query->numbers[PARAMETER_FROM];
	uint64_t to_ns = query_number(query, PARAMETER_TO, UINT64_MAX);

	return (struct time_window){ from_ns <= extent.from_ns ? 0 : from_ns,
				     to_ns >= extent.to_ns ? UINT64_MAX : to_ns };
}

void query_put_key(const struct query *query, const struct trace *trace, struct buffer *key)
{
	struct time_window window = query_window(query, trace);

	buffer_put(key, &window, sizeof(window));
	buffer_put_u32(key, query->given & ~(TAKES(FROM) | TAKES(TO) | TAKES(THREADS)));
	for (enum parameter parameter = PARAMETER_TO + 1; parameter < PARAMETER_THREADS;
	     parameter++)
		buffer_put_uleb(key, query->numbers[parameter]);
	buffer_put_string(key, query->text ?: "");
	if (!(query->given & TAKES(THREADS)) || query->threads.count == trace->threads.count)
		return;
	buffer_put_uleb(key, query->threads.count);
	VECTOR_FOR_EACH(thread, &query->threads)
		buffer_put_uleb(key, *thread);
}
