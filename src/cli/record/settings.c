#include "cli/record/settings.h"

#include <ctype.h>
#include <string.h>

#include "base/private_file.h"
#include "base/units.h"
#include "sources/cpu.h"

enum {
	BUDGET_PERCENT_MAX = 1000
};

static struct error *add_source(struct recording_settings *settings, const char *name)
{
	// In the order of enum source.
	static const char *const names[] = {
		"functions", "syscalls", "sched", "kernel", "pt", "mem"
	};
	size_t index;

	TRY(option_choose(name + (*name == '+'), names, ARRAY_LENGTH(names), &index));
	settings->named_sources |= 1U << index;
	settings->replaces_sources |= *name != '+';
	return NULL;
}

static struct error *parse_sources(void *settings, const char *text)
{
	AUTO_FREE char *list = xstrdup(text);

	for (char *rest = list, *name; (name = strsep(&rest, ","));)
		TRY(add_source(settings, name));
	return NULL;
}

static struct error *parse_pid(void *field, const char *text)
{
	uint64_t pid;

	if (*(pid_t *)field)
		return error_new("weft attaches to one process only");
	TRY(parse_count(text, INT32_MAX, &pid));
	*(pid_t *)field = (pid_t)pid;
	return pid ? NULL : error_new("0 is not a process id");
}

static struct error *parse_time_limit(void *field, const char *text)
{
	TRY(parse_duration(text, field));
	return *(uint64_t *)field ? NULL : error_new("it must be more than 0");
}

static struct error *ignore_option(void *field, const char *text)
{
	return NULL;
}

static struct error *parse_on_full(void *field, const char *text)
{
	static const char *const names[] = { "wait", "drop" };
	struct recording_settings *settings = field;
	size_t index;

	TRY(option_choose(text, names, ARRAY_LENGTH(names), &index));
	settings->recording.functions.wait_when_full = index == 0;
	settings->names_on_full = true;
	return NULL;
}

static struct error *parse_budget(void *field, const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	if (!isdigit((unsigned char)*text) || strcmp(end + (*end == '%'), "") != 0 ||
	    !(percent > 0) || percent > BUDGET_PERCENT_MAX)
		return error_remedy(error_new("'%s' is not a percentage above 0 and up to %d", text,
					      BUDGET_PERCENT_MAX),
				    "give the CPU time that tracing may add, as in --budget 5");
	*(double *)field = percent / 100;
	return NULL;
}

static struct error *parse_clock(void *field, const char *text)
{
	static const char *const names[] = {
		[CLOCK_KIND_AUTO] = "auto", [CLOCK_KIND_TSC] = "tsc", [CLOCK_KIND_SYSTEM] = "system"
	};
	size_t index;

	TRY(option_choose(text, names, ARRAY_LENGTH(names), &index));
	if (index == CLOCK_KIND_TSC && !this_cpu.has_tsc)
		return error_new("%s has no TSC", this_cpu.name);
	*(enum clock_kind *)field = (enum clock_kind)index;
	return NULL;
}

static struct error *parse_syscalls(void *field, const char *text)
{
	struct recording_settings *settings = field;

	settings->needs_syscalls = "-e";
	return syscall_choice_add(&settings->recording.syscalls, text);
}

static struct error *parse_string_size(void *field, const char *text)
{
	struct recording_settings *settings = field;
	uint64_t *size = &settings->recording.syscalls.buffer_size;

	settings->needs_syscalls = "-s";
	TRY(parse_size(text, size));
	if (*size > CAPTURE_SIZE_LIMIT)
		return error_new("at most %d bytes of a buffer can be kept", CAPTURE_SIZE_LIMIT);
	return NULL;
}

static struct error *parse_bpf_object(void *field, const char *text)
{
	struct recording_settings *settings = field;

	settings->needs_syscalls = "--bpf";
	VECTOR_PUSH(&settings->recording.bpf_objects, text);
	return NULL;
}

static struct error *parse_probe(void *field, const char *text)
{
	struct recording_settings *settings = field;

	VECTOR_PUSH(&settings->recording.probes.specs, text);
	return NULL;
}

static struct error *parse_mechanism(void *field, const char *text)
{
	const char *names[1 + MECHANISMS] = { "auto" };
	size_t index;

	for (enum mechanism mechanism = 0; mechanism < MECHANISMS; mechanism++)
		names[1 + mechanism] = mechanism_name(mechanism);
	TRY(option_choose(text, names, ARRAY_LENGTH(names), &index));
	*(unsigned *)field = index ? MECHANISM(index - 1) : 0;
	return NULL;
}

static struct error *parse_pt(void *field, const char *text)
{
	struct recording_settings *settings = field;

	settings->needs_pt = "--pt";
	return pt_options_parse(&settings->recording.pt, text);
}

static struct error *parse_route(void *field, const char *text)
{
	struct recording_settings *settings = field;
	const char *names[1 + ROUTE_PERF] = { "auto" };
	size_t index;

	for (enum memory_route route = 0; route < ROUTE_PERF; route++)
		names[1 + route] = memory_route_name(route);
	settings->needs_memory = "--mem-route";
	TRY(option_choose(text, names, ARRAY_LENGTH(names), &index));
	settings->recording.memory.has_route = index;
	settings->recording.memory.route = index ? index - 1 : 0;
	return NULL;
}

static struct error *parse_rate(void *field, const char *text)
{
	TRY(parse_count(text, UINT32_MAX, field));
	return *(uint64_t *)field ? NULL : error_new("it must be more than 0");
}

static struct error *parse_least_latency(void *field, const char *text)
{
	struct memory_options *options = field;
	uint64_t cycles;

	TRY(parse_count(text, UINT16_MAX, &cycles));
	options->least_latency = (uint32_t)cycles;
	options->has_least_latency = true;
	return NULL;
}

#define FIELD(member) offsetof(struct recording_settings, member)

static const struct option_spec target_specs[] = {
	{ 0, "sources", "LIST",
	  "of functions, syscalls, sched, kernel, pt, mem; +NAME adds to the defaults",
	  parse_sources },
	{ 'p', "pid", "PID", "attach to this process in place of a command", parse_pid,
	  FIELD(recording.attach_pid) },
	{ 'a', "all", NULL, "trace every process", option_flag, FIELD(recording.all_processes) },
	{ 'd', "duration", "TIME", "stop and detach after this long", parse_time_limit,
	  FIELD(recording.duration_ns) },
	{ 'u', "user", "NAME", "run CMD as this user (under sudo, the caller)", option_text,
	  FIELD(recording.user) },
	{ 'f', "follow-forks", NULL, "changes nothing: children are always followed",
	  ignore_option },
};

static const struct option_spec function_specs[] = {
	{ 'F', "function", "GLOB[@MODULE]", "trace only these functions; repeatable",
	  option_text_list, FIELD(included) },
	{ 'N', "exclude", "GLOB[@MODULE]", "do not trace these; repeatable", option_text_list,
	  FIELD(excluded) },
	{ 0, "args", "GLOB[@MODULE]", "also record the arguments and results of these; repeatable",
	  option_text_list, FIELD(with_values) },
	{ 0, "on-full", "wait|drop",
	  "what a thread does when weft is behind (default: wait, but drop with -p)",
	  parse_on_full },
	{ 0, "budget", "PERCENT", "unpatch the hottest tiny functions until the overhead fits",
	  parse_budget, FIELD(recording.functions.budget) },
	{ 0, "suspend-seccomp", NULL, "with -p, as root: lift a filter for weft's own few calls",
	  option_flag, FIELD(recording.functions.suspends_seccomp) },
	{ 0, "clock", "auto|tsc|system", "how to time calls (default: the TSC, if stable)",
	  parse_clock, FIELD(recording.clock) },
};

static const struct option_spec syscall_specs[] = {
	{ 'e', "syscall", "LIST", "only these names or classes, such as %file; ! negates",
	  parse_syscalls },
	{ 's', "string-size", "N", "bytes to keep of each buffer (default: trace 32, record 0)",
	  parse_string_size },
	{ 'y', "paths", NULL, "add the path of each descriptor", option_flag,
	  FIELD(recording.syscalls.with_paths) },
	{ 0, "bpf", "FILE.o", "load this BPF object and take its events; repeatable",
	  parse_bpf_object },
};

static const struct option_spec kernel_specs[] = {
	{ 'k', "kernel", "SPEC",
	  "[NAME=] and GLOB[@MODULE], SYMBOL+OFFSET or 0xADDRESS; repeatable", parse_probe },
	{ 0, "kernel-probes", "HOW", "auto, fentry, kprobe-multi or kprobe (default auto)",
	  parse_mechanism, FIELD(recording.probes.mechanisms) },
};

static const struct option_spec pt_specs[] = {
	{ 0, "pt", "TERM[=N],...", "kernel, buffer=SIZE, and the PMU's terms, such as cyc",
	  parse_pt },
};

static const struct option_spec memory_specs[] = {
	{ 0, "mem-route", "ROUTE", "auto, spe, openeuler, pebs, ibs or timer (default auto)",
	  parse_route },
	{ 0, "mem-frequency", "HZ", "samples in each second that a thread runs (default 701)",
	  parse_rate, FIELD(recording.memory.frequency) },
	{ 0, "mem-period", "N", "one sample in so many of the hardware's events", parse_rate,
	  FIELD(recording.memory.period) },
	{ 0, "mem-latency", "CYCLES", "have the hardware skip quicker accesses",
	  parse_least_latency, FIELD(recording.memory) },
	{ 0, "mem-branches", NULL, "with Arm SPE, sample branches too", option_flag,
	  FIELD(recording.memory.with_branches) },
};

struct option_group recording_memory_options(struct recording_settings *settings)
{
	return OPTION_GROUP("Memory", memory_specs, settings);
}

struct option_group recording_pt_options(struct recording_settings *settings)
{
	return OPTION_GROUP("Intel PT", pt_specs, settings);
}

struct option_group recording_kernel_options(struct recording_settings *settings)
{
	return OPTION_GROUP("Kernel functions", kernel_specs, settings);
}

struct option_group recording_target_options(struct recording_settings *settings)
{
	return OPTION_GROUP("What to trace", target_specs, settings);
}

struct option_group recording_function_options(struct recording_settings *settings)
{
	return OPTION_GROUP("Functions", function_specs, settings);
}

struct option_group recording_syscall_options(struct recording_settings *settings)
{
	return OPTION_GROUP("System calls", syscall_specs, settings);
}

static struct error *check_target(const struct recording_options *options, const char *command_name)
{
	if (options->attach_pid && options->all_processes)
		return error_new("-p and -a exclude each other");
	if (options->attach_pid && options->command)
		return error_new("give either -p or a command to run, not both");
	if (!options->command && !options->attach_pid && !options->all_processes)
		return error_new("%s needs a command to run, or -p PID", command_name);
	if (options->user && !options->command)
		return error_new("-u needs a command to run");
	return NULL;
}

static void note_needs(struct recording_settings *settings)
{
	if (settings->recording.syscalls.with_paths)
		settings->needs_syscalls = "-y";
	if (settings->recording.functions.budget > 0)
		settings->needs_functions = "--budget";
	if (settings->recording.functions.choice.triggers.count &&
	    !settings->recording.probes.specs.count)
		settings->needs_functions = "--snapshot-on";
	if (settings->with_values.count && !settings->recording.probes.specs.count)
		settings->needs_functions = "--args";
	if (settings->excluded.count)
		settings->needs_functions = "-N";
	if (settings->included.count)
		settings->needs_functions = "-F";
}

static struct error *require(struct recording_settings *settings, const char *option,
			     enum source source, const char *name)
{
	if (!option)
		return NULL;
	if (settings->replaces_sources && !(settings->named_sources & source))
		return error_remedy(error_new("%s needs the source %s, which --sources leaves out",
					      option, name),
				    "add %s to --sources", name);
	settings->named_sources |= source;
	return NULL;
}

static struct error *require_memory(struct recording_settings *settings)
{
	const struct memory_options *options = &settings->recording.memory;

	if (options->frequency && options->period)
		return error_new("--mem-frequency and --mem-period exclude each other");
	return require(settings,
		       options->frequency           ? "--mem-frequency"
		       : options->period            ? "--mem-period"
		       : options->has_least_latency ? "--mem-latency"
		       : options->with_branches     ? "--mem-branches"
						    : settings->needs_memory,
		       SOURCE_MEMORY, "mem");
}

// A thread's calls come from one source.
static struct error *check_beside_pt(const struct recording_settings *settings)
{
	const struct recording_options *options = &settings->recording;
	const char *option = settings->needs_functions;

	if (settings->named_sources & SOURCE_FUNCTIONS)
		return error_remedy(
			error_new("the sources functions and pt both record a thread's calls"),
			"name one of them; +pt takes the place of functions");
	if (option)
		return error_remedy(
			error_new("%s needs the source functions, in whose place pt is", option),
			strcmp(option, "-F") == 0 || strcmp(option, "-N") == 0
				? "Intel PT records every call; give %s to report, replay or export"
				: "Intel PT sees no values, and is decoded later; leave out %s or "
				  "pt",
			option);
	if (options->pt.with_kernel && options->probes.specs.count)
		return error_remedy(error_new("-k and --pt kernel both record the kernel's calls"),
				    "leave out one of them");
	return NULL;
}

// The recording itself refuses a source that was asked for.
static void drop_unsupported_defaults(struct recording_settings *settings)
{
	unsigned *sources = &settings->recording.sources;
	struct error *refusal =
		*sources & ~settings->named_sources & SOURCE_FUNCTIONS ? patching_check() : NULL;

	if (!refusal)
		return;
	notice("functions are not recorded, as %s", refusal->message);
	error_free(refusal);
	*sources &= ~(unsigned)SOURCE_FUNCTIONS;
}

static struct error *choose_sources(struct recording_settings *settings)
{
	struct recording_options *options = &settings->recording;
	unsigned defaults = settings->replaces_sources ? 0 : options->sources;

	note_needs(settings);
	TRY(require_memory(settings));
	TRY(require(settings, settings->needs_pt, SOURCE_PT, "pt"));
	if (settings->named_sources & SOURCE_PT) {
		TRY(check_beside_pt(settings));
		defaults &= ~(unsigned)SOURCE_FUNCTIONS;
	}
	if (options->attach_pid)
		options->optional_sources |= SOURCE_FUNCTIONS;
	if (options->all_processes) {
		if (settings->needs_functions || settings->named_sources & SOURCE_FUNCTIONS)
			return error_remedy(
				error_new("tracing functions with -a is not supported"),
				"name one program or process, or trace only syscalls and sched");
		defaults &= ~(unsigned)SOURCE_FUNCTIONS;
	}
	TRY(require(settings, settings->needs_functions, SOURCE_FUNCTIONS, "functions"));
	TRY(require(settings, settings->needs_syscalls, SOURCE_SYSCALLS, "syscalls"));
	if (options->probes.specs.count)
		settings->named_sources |= SOURCE_KERNEL;
	else if (settings->named_sources & SOURCE_KERNEL || options->probes.mechanisms)
		return error_remedy(error_new("%s needs kernel functions to probe",
					      options->probes.mechanisms ? "--kernel-probes"
									 : "the source kernel"),
				    "name them with -k");
	options->sources = defaults | settings->named_sources;
	options->optional_sources &= defaults & ~settings->named_sources;
	return NULL;
}

struct error *recording_settings_resolve(struct recording_settings *settings,
					 const struct invocation *call)
{
	struct function_choice *choice = &settings->recording.functions.choice;

	settings->recording.command = call->operand_count ? call->operands : NULL;
	TRY(check_target(&settings->recording, call->command->name));
	TRY(choose_sources(settings));
	TRY(sudo_caller_check());
	drop_unsupported_defaults(settings);
	if (!settings->names_on_full)
		settings->recording.functions.wait_when_full = !settings->recording.attach_pid;
	VECTOR_FOR_EACH(text, &settings->included)
		pattern_init(VECTOR_PUSH(&choice->included, (struct pattern){ 0 }), *text);
	VECTOR_FOR_EACH(text, &settings->excluded)
		pattern_init(VECTOR_PUSH(&choice->excluded, (struct pattern){ 0 }), *text);
	VECTOR_FOR_EACH(text, &settings->with_values)
		pattern_init(VECTOR_PUSH(&choice->with_values, (struct pattern){ 0 }), *text);
	settings->recording.probes.with_values = choice->with_values.items;
	settings->recording.probes.with_values_count = choice->with_values.count;
	return NULL;
}

void recording_settings_deinit(struct recording_settings *settings)
{
	function_choice_deinit(&settings->recording.functions.choice);
	VECTOR_DEINIT(&settings->recording.bpf_objects);
	VECTOR_DEINIT(&settings->recording.probes.specs);
	pt_options_deinit(&settings->recording.pt);
	VECTOR_DEINIT(&settings->included);
	VECTOR_DEINIT(&settings->excluded);
	VECTOR_DEINIT(&settings->with_values);
}
