// pprof's profile.proto.
//
// The entries of repeated fields may be mixed in any order, so samples stream out first, and each
// string is written just before the message that refers to it. A function has one location, with
// the same id.
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "export/flaws.h"
#include "export/job.h"
#include "export/protobuf.h"
#include "export/stacks.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};

enum {
	VALUE_TYPE_NAME = 1,
	VALUE_TYPE_UNIT = 2,
};

enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
};

enum {
	MAPPING_ID = 1,
	MAPPING_MEMORY_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES = 8,
	MAPPING_HAS_LINES = 9,
};

enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,
};

enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
};

enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_SYSTEM_NAME = 3,
	FUNCTION_FILE = 4,
	FUNCTION_START_LINE = 5,
};

// Every stack has a value for each type.
enum {
	COUNTERS_MAX = 256,
};

struct pprof {
	struct export_job *job;
	struct buffer *out;
	uint64_t strings;
	struct stack_frames frames;
	VECTOR(bool) used;         // for each frame, up to its capacity
	VECTOR(uint32_t) counters; // one for each sample type, if it is of samples
};

// Returns the string's index. NULL is the empty string, which comes first.
static uint64_t put_string(struct pprof *pprof, const char *text)
{
	if (!text)
		return 0;
	protobuf_put_text(pprof->out, PROFILE_STRING, text);
	return pprof->strings++;
}

// Returns the index of its name.
static uint64_t put_sample_type(struct pprof *pprof, const char *name, const char *unit)
{
	uint64_t name_index = put_string(pprof, name);
	uint64_t unit_index = put_string(pprof, unit);
	size_t type = protobuf_begin(pprof->out, PROFILE_SAMPLE_TYPE);

	protobuf_put_number(pprof->out, VALUE_TYPE_NAME, name_index);
	protobuf_put_number(pprof->out, VALUE_TYPE_UNIT, unit_index);
	protobuf_end(pprof->out, type);
	return name_index;
}

static void put_values(struct pprof *pprof, const struct stack_sums *stack)
{
	if (!pprof->job->options.of_samples) {
		buffer_put_uleb(pprof->out, stack->calls);
		buffer_put_uleb(pprof->out, stack->self_ns);
	}
	VECTOR_FOR_EACH(counter, &pprof->counters)
		buffer_put_uleb(pprof->out, *counter == stack->counter
						    ? smaller(stack->self_ns, INT64_MAX)
						    : 0);
}

static void put_sample(void *context, const struct stack_sums *stack)
{
	struct pprof *pprof = context;
	struct buffer *out = pprof->out;
	size_t sample = protobuf_begin(out, PROFILE_SAMPLE);
	size_t locations = protobuf_begin(out, SAMPLE_LOCATIONS);

	VECTOR_RESERVE(&pprof->used, stack_frames_count(&pprof->frames));
	for (size_t i = 0; i < stack->depth; i++) {
		pprof->used.items[stack->functions[i]] = true;
		buffer_put_uleb(out, (uint64_t)stack->functions[i] + 1);
	}
	protobuf_end(out, locations);

	size_t values = protobuf_begin(out, SAMPLE_VALUES);
	put_values(pprof, stack);
	protobuf_end(out, values);
	protobuf_end(out, sample);
}

static void put_function(struct pprof *pprof, uint64_t id, const struct trace_function *function)
{
	struct buffer *out = pprof->out;
	uint64_t name = put_string(pprof, function->name);
	uint64_t symbol = function->symbol ? put_string(pprof, function->symbol) : name;
	uint64_t file = put_string(pprof, function->file);
	size_t message = protobuf_begin(out, PROFILE_FUNCTION);

	protobuf_put_number(out, FUNCTION_ID, id);
	protobuf_put_number(out, FUNCTION_NAME, name);
	protobuf_put_number(out, FUNCTION_SYSTEM_NAME, symbol);
	protobuf_put_number(out, FUNCTION_FILE, file);
	protobuf_put_number(out, FUNCTION_START_LINE, function->line);
	protobuf_end(out, message);
}

static void put_location(struct buffer *out, uint64_t id, const struct trace_function *function)
{
	size_t location = protobuf_begin(out, PROFILE_LOCATION);

	protobuf_put_number(out, LOCATION_ID, id);
	if (function->module != NO_MODULE)
		protobuf_put_number(out, LOCATION_MAPPING, (uint64_t)function->module + 1);
	protobuf_put_number(out, LOCATION_ADDRESS, function->address);

	size_t line = protobuf_begin(out, LOCATION_LINE);
	protobuf_put_number(out, LINE_FUNCTION, id);
	protobuf_put_number(out, LINE_NUMBER, function->line);
	protobuf_end(out, line);
	protobuf_end(out, location);
}

static void put_used_functions(struct pprof *pprof)
{
	for (size_t i = 0; i < pprof->used.capacity; i++) {
		if (!pprof->used.items[i])
			continue;
		put_function(pprof, i + 1, stack_frames_at(&pprof->frames, i));
		put_location(pprof->out, i + 1, stack_frames_at(&pprof->frames, i));
		sink_end_record(&pprof->job->sink);
	}
}

// Addresses are the file's own or the kernel's, so each mapping starts at 0. It claims to be
// symbolized whole, or pprof would look for the file and name the addresses anew.
static void put_mapping(struct pprof *pprof, uint64_t id, const struct trace_module *module,
			uint64_t limit)
{
	struct buffer *out = pprof->out;
	uint64_t file = put_string(pprof, module->path ? module->path : module->name);
	uint64_t build_id = put_string(pprof, module->build_id);
	size_t mapping = protobuf_begin(out, PROFILE_MAPPING);

	protobuf_put_number(out, MAPPING_ID, id);
	protobuf_put_number(out, MAPPING_MEMORY_LIMIT, limit);
	protobuf_put_number(out, MAPPING_FILE, file);
	protobuf_put_number(out, MAPPING_BUILD_ID, build_id);
	protobuf_put_number(out, MAPPING_HAS_FUNCTIONS, true);
	protobuf_put_number(out, MAPPING_HAS_FILES, true);
	protobuf_put_number(out, MAPPING_HAS_LINES, true);
	protobuf_end(out, mapping);
}

static void put_mappings(struct pprof *pprof)
{
	const struct trace *trace = pprof->job->trace;
	AUTO_FREE uint64_t *limits = xcalloc(trace->modules.count, sizeof(uint64_t));

	VECTOR_FOR_EACH(function, &trace->functions) {
		if (function->address >= limits[function->module])
			limits[function->module] = function->address + 1;
	}
	for (size_t i = 0; i < trace->modules.count; i++) {
		put_mapping(pprof, i + 1, &trace->modules.items[i], limits[i]);
		sink_end_record(&pprof->job->sink);
	}
}

static void put_period(struct pprof *pprof)
{
	const struct trace *trace = pprof->job->trace;
	struct time_window window = pprof->job->selection.window;
	uint64_t from_ns = larger(window.from_ns, trace->beginning_ns);
	uint64_t end_ns = smaller(window.to_ns, trace->duration_ns);

	if (trace->header.start_realtime_ns)
		protobuf_put_number(pprof->out, PROFILE_TIME_NANOS,
				    trace->header.start_realtime_ns + from_ns);
	if (end_ns > from_ns)
		protobuf_put_number(pprof->out, PROFILE_DURATION_NANOS, end_ns - from_ns);
}

static void put_comment(struct pprof *pprof, const char *text)
{
	if (text)
		protobuf_put_number(pprof->out, PROFILE_COMMENT, put_string(pprof, text));
}

static void put_flaws(struct pprof *pprof)
{
	CLEANUP(text_set_deinit) struct text_set flaws = { 0 };

	flaws_describe(pprof->job->trace, pprof->job->selection.window, &flaws);
	VECTOR_FOR_EACH(flaw, &flaws.texts)
		put_comment(pprof, *flaw);
}

// These two return a remark on what they left out, or NULL. The caller frees it.
static char *put_calls(struct pprof *pprof)
{
	bool is_timed = !clock_counts_instructions(&pprof->job->trace->header);

	put_sample_type(pprof, "calls", "count");
	protobuf_put_number(pprof->out, PROFILE_DEFAULT_SAMPLE_TYPE,
			    is_timed ? put_sample_type(pprof, "time", "nanoseconds")
				     : put_sample_type(pprof, "instructions", "count"));
	return stacks_visit(pprof->job, &pprof->frames, put_sample, pprof);
}

static char *put_samples(struct pprof *pprof)
{
	const struct trace *trace = pprof->job->trace;
	uint32_t chosen = selection_counter(&pprof->job->selection);
	size_t count = 0;

	for (uint32_t i = 0; i < trace->counters.count; i++) {
		const struct trace_counter *counter = &trace->counters.items[i];
		bool is_wanted =
			chosen == ALL_COUNTERS ? trace->by_counter[i].samples : i == chosen;

		if (!is_wanted || count++ >= COUNTERS_MAX)
			continue;
		VECTOR_PUSH(&pprof->counters, i);

		uint64_t name = put_sample_type(pprof, counter->name,
						counter->counts_time ? "nanoseconds" : "count");

		if (count == 1)
			protobuf_put_number(pprof->out, PROFILE_DEFAULT_SAMPLE_TYPE, name);
	}
	sample_stacks_visit(pprof->job, put_sample, pprof);
	if (count <= COUNTERS_MAX)
		return NULL;

	char *remark =
		xasprintf("only the first %d of %zu counters are here; --counter takes another",
			  COUNTERS_MAX, count);

	notice("%s", remark);
	return remark;
}

void export_pprof(struct export_job *job)
{
	struct pprof pprof = { .job = job, .out = &job->sink.pending, .frames.trace = job->trace };

	put_string(&pprof, "");

	AUTO_FREE char *remark = job->options.of_samples ? put_samples(&pprof) : put_calls(&pprof);

	put_used_functions(&pprof);
	put_mappings(&pprof);
	put_period(&pprof);
	put_comment(&pprof, job->trace->header.command);
	put_comment(&pprof, remark);
	put_flaws(&pprof);
	stack_frames_deinit(&pprof.frames);
	VECTOR_DEINIT(&pprof.used);
	VECTOR_DEINIT(&pprof.counters);
}
