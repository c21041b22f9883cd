// allocation_dump [-F PATTERN] [-N PATTERN] [-b SHARE] CMD [ARG...]: records functions into
// trace.weft, and lists in allocations.txt what the allocation listener hears.
#include <inttypes.h>

#include "record/recording.h"

static void take(void *file, const struct allocation *allocation)
{
	static const char *const kinds[] = { "made", "freed", "missed" };

	fprintf(file, "%s %d %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
		kinds[allocation->kind], allocation->pid, allocation->time_ns, allocation->address,
		allocation->size, allocation->return_address);
}

static void parse(int count, char **words, struct function_options *options)
{
	for (int letter; (letter = getopt(count, words, "+F:N:b:")) > 0;) {
		struct function_choice *choice = &options->choice;
		struct pattern pattern;

		if (letter == 'b') {
			options->budget = strtod(optarg, NULL);
			continue;
		}
		pattern_init(&pattern, optarg);
		if (letter == 'F')
			VECTOR_PUSH(&choice->included, pattern);
		else
			VECTOR_PUSH(&choice->excluded, pattern);
	}
}

int main(int count, char **words)
{
	AUTO_FCLOSE FILE *file = fopen("allocations.txt", "we");
	struct recording_options options = {
		.sources = SOURCE_FUNCTIONS,
		.output = "trace.weft",
		.functions = { .wait_when_full = true, .allocations = { take, file } },
	};
	CLEANUP(recording_result_deinit) struct recording_result result = { 1 };

	parse(count, words, &options.functions);
	options.command = words + optind;
	struct error *error = record_program(&options, &result);

	if (error)
		error_report(error);
	function_choice_deinit(&options.functions.choice);
	return result.status;
}
