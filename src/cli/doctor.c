#include <string.h>

#include "cli/commands.h"
#include "cli/table.h"
#include "record/recording.h"
#include "sources/cpu.h"
#include "sources/probes/features.h"
#include "symbols/kernel/symbols.h"

enum {
	YAMA_ADMIN_ONLY = 2
};

static const struct option_spec specs[] = {
	{ 0, "format", "FORMAT", "table (the default), json or csv", option_table_format },
};

static const struct column columns[] = {
	{ "name", "CHECK", CELL_TEXT },
	{ "works", "WORKS", CELL_FLAG },
	{ "detail", "DETAIL", CELL_TEXT },
	{ "remedy", NULL, CELL_TEXT },
};

struct findings {
	struct table table;
	VECTOR(char *) remedies;
};

static void add_finding(struct findings *findings, const char *name, bool works, const char *detail,
			const char *remedy)
{
	table_add_text(&findings->table, name);
	table_add_number(&findings->table, works);
	table_add_text(&findings->table, detail);
	table_add_text(&findings->table, remedy);
	VECTOR_FOR_EACH(given, &findings->remedies)
		if (remedy && strcmp(*given, remedy) == 0)
			return;
	if (remedy)
		VECTOR_PUSH(&findings->remedies, xstrdup(remedy));
}

static int yama_scope(void)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
	int digit = file ? fgetc(file) : EOF;

	return digit == EOF ? 0 : digit - '0';
}

static const char *functions_remedy(void)
{
	if (yama_scope() > YAMA_ADMIN_ONLY)
		return "kernel.yama.ptrace_scope is 3, which forbids ptrace until the next boot";
	if (yama_scope() == YAMA_ADMIN_ONLY && geteuid() != 0)
		return "kernel.yama.ptrace_scope is 2: run weft with sudo, or set it to 1";
	return "weft needs ptrace and writes to /proc/PID/mem: run it outside any debugger, and in "
	       "a container allow SYS_PTRACE";
}

// The surest test is a real recording.
static struct error *try_source(enum source source, struct recording_result *result)
{
	char name[] = "true";
	const struct recording_options options = {
		.command = (char *const[]){ name, NULL },
		.sources = source,
		.output = "/dev/null",
		.keep_descriptors = true,
		.is_trial = true,
		.clock = tsc_is_stable() ? CLOCK_KIND_TSC : CLOCK_KIND_SYSTEM,
		.functions.wait_when_full = true,
	};

	TRY(record_program(&options, result));
	if (result->gaps.gaps)
		return error_new("%s", result->gaps.reasons[0]);
	return result->status ? error_new("`true` failed while it was traced") : NULL;
}

static bool check_source(struct findings *findings, const char *name, enum source source)
{
	CLEANUP(recording_result_deinit) struct recording_result result = { 0 };
	struct error *error = try_source(source, &result);
	const char *success = result.lacks_wake_ups ? "without wake-ups, which need BPF"
						    : result.memory_route ?: "a trial recording succeeded";

	if (!error) {
		add_finding(findings, name, true, success, NULL);
		return true;
	}
	add_finding(findings, name, false, error->message,
		    source == SOURCE_FUNCTIONS ? functions_remedy() : error->remedy);
	error_free(error);
	return false;
}

// Frees `error`.
static void add_outcome(struct findings *findings, const char *name, struct error *error,
			const char *success)
{
	add_finding(findings, name, !error, error ? error->message : success,
		    error ? error->remedy : NULL);
	error_free(error);
}

// Returns whether functions can be recorded; or, on a CPU where they never can, anything else.
static bool check_sources(struct findings *findings)
{
	struct error *unsupported = patching_check();
	bool is_supported = !unsupported;
	bool functions = is_supported && check_source(findings, "functions", SOURCE_FUNCTIONS);

	if (unsupported)
		add_outcome(findings, "functions", unsupported, NULL);
	bool syscalls = check_source(findings, "syscalls", SOURCE_SYSCALLS);
	bool sched = check_source(findings, "sched", SOURCE_SCHED);

	return is_supported ? functions : syscalls || sched;
}

static void check_kernel_probes(struct findings *findings)
{
	static const char *const uses[MECHANISMS] = {
		[MECHANISM_FENTRY] = "the cheapest probe for -k",
		[MECHANISM_KPROBE_MULTI] = "probes thousands of kernel functions at once",
		[MECHANISM_KPROBE] = "probes what fentry cannot, and points inside functions",
	};
	AUTO_DESTROY(kernel_symbols) struct kernel_symbols *symbols = NULL;

	for (enum mechanism mechanism = 0; mechanism < MECHANISMS; mechanism++)
		add_outcome(findings, mechanism_name(mechanism), mechanism_check(mechanism),
			    uses[mechanism]);
	add_outcome(findings, "kallsyms", kernel_symbols_read("/proc", &symbols),
		    "the kernel shows its symbols' addresses");
}

static void check_clock(struct findings *findings)
{
	if (tsc_is_stable())
		add_finding(findings, "fast clock", true, "the TSC is stable", NULL);
	else
		add_finding(
			findings, "fast clock", false,
			"the TSC is not stable, so calls are timed with the slower clock_gettime",
			"in a virtual machine, give the guest an invariant TSC (QEMU: -cpu "
			"host,+invtsc)");
}

static void print_findings(const struct findings *findings, enum table_format format)
{
	const struct screen screen = { .file = stdout };

	if (format == FORMAT_CSV) {
		table_print_csv(&findings->table, stdout);
	} else if (format == FORMAT_JSON) {
		fputs("{\n", stdout);
		table_print_json(&findings->table, stdout, "checks");
		fputs("\n}\n", stdout);
	} else {
		table_print(&findings->table, &screen, "");
		VECTOR_FOR_EACH(remedy, &findings->remedies)
			printf("\n%s\n", *remedy);
	}
}

static int run_doctor(struct invocation *call)
{
	enum table_format format = FORMAT_TABLE;
	const struct option_group groups[] = { OPTION_GROUP("Options", specs, &format) };
	struct findings findings = { 0 };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
		return call->status;
	table_init(&findings.table, columns, ARRAY_LENGTH(columns));

	bool records = check_sources(&findings);

	check_source(&findings, "pt", SOURCE_PT);
	check_source(&findings, "mem", SOURCE_MEMORY);
	check_kernel_probes(&findings);
	if (this_cpu.has_tsc)
		check_clock(&findings);
	print_findings(&findings, format);
	table_deinit(&findings.table);
	VECTOR_FOR_EACH(remedy, &findings.remedies)
		free(*remedy);
	VECTOR_DEINIT(&findings.remedies);
	return records ? 0 : STATUS_BAD_INPUT;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "check what weft can record on this machine",
	.usage = "[options]",
	.description =
		"Makes trial recordings, and says what would make anything that fails work.\n",
	.run = run_doctor,
};
