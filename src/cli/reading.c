#include "cli/reading.h"

#include <errno.h>
#include <string.h>

#include "analysis/partial.h"
#include "base/units.h"
#include "cli/wording.h"

#define CHOSEN(field) offsetof(struct reading, selection.field)

static struct error *option_tids(void *field, const char *text)
{
	struct selection *selection = field;

	do {
		AUTO_FREE char *number = xstrndup(text, strcspn(text, ","));
		uint64_t tid = 0;
		// An imported trace has -1 where it does not know the thread.
		bool is_unknown = strcmp(number, "-1") == 0;

		if (!is_unknown)
			TRY(parse_count(number, INT32_MAX, &tid));
		VECTOR_PUSH(&selection->tids, is_unknown ? -1 : (int32_t)tid);
		text += strlen(number);
	} while (*text++);
	return NULL;
}

static struct error *option_include(void *field, const char *text)
{
	VECTOR_PUSH(&((struct selection *)field)->included, text);
	return NULL;
}

static struct error *option_exclude(void *field, const char *text)
{
	VECTOR_PUSH(&((struct selection *)field)->excluded, text);
	return NULL;
}

static struct error *option_depth(void *field, const char *text)
{
	uint64_t depth;

	TRY(parse_count(text, UINT32_MAX, &depth));
	if (!depth)
		return error_new("0 would leave nothing; 1 keeps the outermost calls");
	*(uint32_t *)field = (uint32_t)depth;
	return NULL;
}

static const struct option_spec specs[] = {
	{ 'i', "input", "FILE", "the trace (default: " DEFAULT_TRACE ")", option_text,
	  offsetof(struct reading, path) },
	{ 0, "from", "TIME", "start this far into the trace, as in 1.5s or 20ms", option_duration,
	  CHOSEN(window.from_ns) },
	{ 0, "to", "TIME", "stop this far into the trace", option_duration, CHOSEN(window.to_ns) },
	{ 0, "tid", "TID[,TID]", "only these threads; repeatable", option_tids,
	  offsetof(struct reading, selection) },
	{ 'F', "function", "GLOB",
	  "only these functions and all beneath them; GLOB@MODULE narrows it; "
	  "repeatable",
	  option_include, offsetof(struct reading, selection) },
	{ 'N', "exclude", "GLOB", "not these functions, nor anything beneath them; repeatable",
	  option_exclude, offsetof(struct reading, selection) },
	{ 'D', "depth", "LEVELS", "only this many levels of calls", option_depth,
	  CHOSEN(max_depth) },
	{ 't', "least-duration", "TIME", "only calls that last at least this long", option_duration,
	  CHOSEN(least_ns) },
	{ 0, "wall-clock", NULL, "show times by the calendar, not from the trace's start",
	  option_flag, CHOSEN(wall_clock) },
};

void reading_init(struct reading *reading)
{
	*reading = (struct reading){ 0 };
	selection_init(&reading->selection);
}

void reading_deinit(struct reading *reading)
{
	selection_deinit(&reading->selection);
	if (reading->trace)
		trace_destroy(reading->trace);
}

struct option_group reading_options(struct reading *reading)
{
	return OPTION_GROUP("What to read", specs, reading);
}

struct option_group reading_selection_options(struct reading *reading)
{
	struct option_group group = reading_options(reading);

	// -i is the first.
	group.specs++;
	group.count--;
	return group;
}

struct error *reading_check_window(const struct reading *reading)
{
	const struct time_window *window = &reading->selection.window;

	if (window->from_ns >= window->to_ns)
		return error_remedy(error_new("--to must be later than --from"),
				    "both count from the start of the trace");
	return NULL;
}

static struct error *check_usage(const struct reading *reading, const struct invocation *call)
{
	if (reading->path && call->operand_count)
		return error_new("two traces are named: '%s' and '%s'", reading->path,
				 call->operands[call->operand_count - 1]);
	return reading_check_window(reading);
}

static struct error *no_wall_clock(const struct trace *trace)
{
	return error_remedy(error_new("--wall-clock: %s does not say when it began", trace->path),
			    "leave the option out; perf notes the time of day if it records with "
			    "-k CLOCK_MONOTONIC");
}

struct error *reading_accept(const struct trace *trace, const struct selection *selection)
{
	if (selection->wall_clock && !trace->header.start_realtime_ns)
		return no_wall_clock(trace);
	if (clock_counts_instructions(&trace->header))
		notice("%s has no timing, so its times count instructions: 1 ns stands for one",
		       trace->path);
	if (trace->cut.flags & CUT_HIDES_CALLEES)
		notice("%s was cut by function, so self times include the callees that it left out",
		       trace->path);
	return NULL;
}

bool reading_open(struct reading *reading, struct invocation *call)
{
	const char *path =
		call->operand_count ? call->operands[call->operand_count - 1] : reading->path;
	struct error *error = check_usage(reading, call);

	if (error) {
		call->status = command_misuse(call, error);
		return false;
	}
	error = trace_open(path ? path : DEFAULT_TRACE, &reading->trace);
	if (error) {
		if (!path && error->errnum == ENOENT)
			error_remedy(error, "name a trace, or make one with: weft record -- CMD");
		call->status = command_finish(call, error);
		return false;
	}
	error = reading_accept(reading->trace, &reading->selection);
	if (error) {
		call->status = command_finish(call, error);
		return false;
	}
	selection_check(&reading->selection, reading->trace);
	return true;
}

void reading_warn_of_partial(const struct reading *reading)
{
	struct partial_functions partial =
		find_partial_functions(reading->trace, reading->selection.window, NULL);

	if (!partial.count)
		return;

	AUTO_FREE char *how = describe_switch_off(partial.first->partial, reading->trace,
						  reading->selection.wall_clock);

	if (partial.thinned)
		notice("warning: %s %s, so calls are missing; 'weft info' says which",
		       count_of(partial.count, "function was", "functions were").text,
		       partial_cause(partial));
	else if (partial.count == 1)
		notice("warning: '%s' was %s, so its calls are missing for as long as it was off",
		       partial.first->name, how);
	else
		notice("warning: %s functions were switched off, so their calls are missing for as "
		       "long as they were off; 'weft info' lists them",
		       format_count(partial.count).text);
}

int reading_finish(const struct reading *reading, const struct invocation *call,
		   struct error *error)
{
	const struct trace *trace = reading->trace;

	if (trace->damage)
		notice("warning: %s is incomplete, and was read as far as it is sound: %s",
		       trace->path, trace->damage);
	if (trace->totals.gaps) {
		AUTO_FREE char *loss = describe_loss(&trace->totals);

		notice("warning: %s lost %s; 'weft info' lists the reasons", trace->path, loss);
	}
	return command_finish(call, error);
}

int reading_run(struct invocation *call, struct option_group own,
		struct error *(*show)(const void *settings, struct reading *reading))
{
	CLEANUP(reading_deinit) struct reading reading;

	reading_init(&reading);

	const struct option_group groups[] = { own, reading_options(&reading) };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)) || !reading_open(&reading, call))
		return call->status;
	return reading_finish(&reading, call, show(own.settings, &reading));
}
