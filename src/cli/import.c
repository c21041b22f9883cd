#include "import/import.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "cli/commands.h"
#include "cli/unfinished.h"
#include "cli/wording.h"
#include "import/output_check.h"

enum {
	JOBS_MAX = 1024,
};

struct import_settings {
	const char *output;
	struct code_search search;
	uint64_t jobs, midr;
	bool dumps;
};

static struct error *parse_jobs(void *field, const char *text)
{
	TRY(parse_count(text, JOBS_MAX, field));
	return *(uint64_t *)field ? NULL : error_new("it must be at least 1");
}

static struct error *parse_midr(void *field, const char *text)
{
	char *end;
	uint64_t midr = *(uint64_t *)field = strtoull(text, &end, 16);

	// The top byte is the maker's, which is never 0.
	if (!isxdigit((unsigned char)*text) || *end || midr > UINT32_MAX || !(midr >> 24))
		return error_new("it must be a main ID register in hex, such as 0x410fd0c0");
	return NULL;
}

#define SETTING(field) offsetof(struct import_settings, field)

static const struct option_spec specs[] = {
	{ 'o', "output", "FILE", "write the trace here (default: trace.weft)", option_text,
	  SETTING(output) },
	{ 'j', "jobs", "N", "decode on N cores (default: all)", parse_jobs, SETTING(jobs) },
};

static const struct option_spec spe_specs[] = {
	{ 0, "midr", "HEX", "the recorded CPU's main ID register", parse_midr, SETTING(midr) },
	{ 0, "dump", NULL, "list the packets, and write no trace", option_flag, SETTING(dumps) },
};

static const struct option_spec code_specs[] = {
	{ 0, "sysroot", "DIR", "the recorded machine's files are under DIR", option_text,
	  SETTING(search.sysroot) },
	{ 0, "build-id-cache", "DIR", "perf's cache of files (default: ~/.debug)", option_text,
	  SETTING(search.build_id_cache) },
	{ 0, "kcore-dir", "DIR", "the kernel's kallsyms, modules and kcore", option_text,
	  SETTING(search.kcore_dir) },
	{ 0, "vmlinux", "FILE", "the kernel's code and symbols", option_text,
	  SETTING(search.vmlinux) },
	{ 0, "kallsyms", "FILE", "the kernel's symbols", option_text, SETTING(search.kallsyms) },
};

static char *default_build_id_cache(void)
{
	const char *named = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	if (named && *named)
		return xstrdup(named);
	return home && *home ? xasprintf("%s/.debug", home) : NULL;
}

static bool stat_input(const char *input, struct stat *status)
{
	return (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(input, status)) == 0;
}

// The default one need not be there, but a slip in a named one would only show as missing names.
static struct error *check_named_cache(const char *cache)
{
	AUTO_CLOSE int fd = open(cache, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0)
		return NULL;
	return error_remedy(error_errno("cannot use %s as a build-id cache", cache),
			    "name a folder like perf's ~/.debug");
}

static void catch_next_interruption(int number)
{
	// NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it only sets handlers
	catch_interruptions();
}

// Ctrl-C is how `perf record -o - | weft import -` is ended, and perf has more to write then.
static void outlast_the_writer(const char *input)
{
	struct stat status;

	if (stat_input(input, &status) && S_ISFIFO(status.st_mode) &&
	    signal(SIGINT, catch_next_interruption) == SIG_IGN)
		signal(SIGINT, SIG_IGN);
}

static void add_count(struct buffer *list, struct counted count)
{
	if (list->size)
		buffer_put_text(list, ", ");
	buffer_put_text(list, count.text);
}

static char *describe_gaps(const struct import_result *result)
{
	uint64_t gaps = result->gaps;

	if (!gaps)
		return NULL;
	return xasprintf("; it has %s%s%s, and 'weft info' says why",
			 count_of(gaps, "gap", "gaps").text, result->lost ? " and lacks " : "",
			 result->lost ? count_of(result->lost, "event", "events").text : "");
}

static void print_summary(const struct import_result *result, const char *output)
{
	CLEANUP(buffer_deinit) struct buffer list = { 0 };

	if (result->has_pt)
		add_count(&list, count_of(result->pt.calls, "call", "calls"));
	if (result->has_memory)
		add_count(&list, count_of(result->accesses, "memory access", "memory accesses"));
	if (result->branches)
		add_count(&list, count_of(result->branches, "branch", "branches"));
	if (result->samples || !list.size)
		add_count(&list, count_of(result->samples, "sample", "samples"));
	if (result->switches)
		add_count(&list, count_of(result->switches, "switch", "switches"));

	AUTO_FREE char *gaps = describe_gaps(result);

	notice("wrote %.*s to %s (%s)%s", (int)list.size, (const char *)list.bytes, output,
	       format_size(result->size).text, gaps ?: "");
}

static struct error *import_to_file(const struct import_settings *settings, const char *input)
{
	CLEANUP(private_file_deinit) struct private_file file = { .fd = -1 };
	CLEANUP(import_result_deinit) struct import_result result = { 0 };

	TRY(import_check_output(input, &settings->search, settings->output));
	signal(SIGXFSZ, SIG_IGN); // makes a limit on file size a write error like any other
	catch_interruptions();
	outlast_the_writer(input);
	TRY(private_file_init(&file, settings->output));
	unfinished_file = file.temporary;

	struct error *error = import_recording(
		&(struct import_options){ input, file.fd, settings->search,
					  (unsigned)settings->jobs, .midr = settings->midr },
		&result);

	unfinished_file = NULL;
	TRY(error);
	TRY(private_file_publish(&file, true));
	print_summary(&result, settings->output);
	VECTOR_FOR_EACH(remark, &result.remarks)
		notice("%s", *remark);
	return NULL;
}

static int run_import(struct invocation *call)
{
	AUTO_FREE char *cache = default_build_id_cache();
	struct import_settings settings = { "trace.weft", { .build_id_cache = cache } };
	const struct option_group groups[] = {
		OPTION_GROUP("Options", specs, &settings),
		OPTION_GROUP("Finding the code", code_specs, &settings),
		OPTION_GROUP("Arm SPE", spe_specs, &settings),
	};

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
		return call->status;
	if (!call->operand_count)
		return command_misuse(call,
				      error_remedy(error_new("no recording is named"),
						   "name one, as in 'weft import perf.data'"));
	if (settings.dumps)
		return command_finish(call, import_dump(call->operands[0], stdout));

	const char *named = settings.search.build_id_cache;
	struct error *error = named == cache ? NULL : check_named_cache(named);

	return command_finish(call, error ?: import_to_file(&settings, call->operands[0]));
}

const struct command import_command = {
	.name = "import",
	.summary = "turn a recording of perf or simple-pt into a trace",
	.usage = "[options] INPUT",
	.description =
		"Reads a perf.data, as a file, a folder or a pipe ('-' is standard input),\n"
		"a raw buffer of Arm SPE, or simple-pt's trace or sideband file. Intel PT becomes\n"
		"calls, and samples of SPE, PEBS and IBS become accesses for 'weft mem'.",
	.most_operands = 1,
	.run = run_import,
};
