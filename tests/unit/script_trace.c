// Writes the trace that a script on stdin describes to stdout, for end-to-end tests that need exact
// times. Arguments add what a script cannot say, in groups of four:
//
//   skipped|entry-only FUNCTION REASON -    locate FUNCTION FILE LINE    remark TEXT - -
#include <string.h>

#include "trace_builder.h"

enum {
	GROUP_WORDS = 4,
};

static void add_detail(struct trace_builder *builder, char *const *words)
{
	if (strcmp(words[0], "remark") == 0) {
		trace_writer_add_remark(builder->writer, words[1]);
	} else if (strcmp(words[0], "locate") == 0) {
		trace_writer_locate_function(builder->writer,
					     trace_builder_function(builder, words[1]), words[2],
					     (uint32_t)strtoul(words[3], NULL, 10));
	} else {
		struct trace_omission omission = {
			.name = words[1],
			.tracing =
				strcmp(words[0], "skipped") ? TRACING_ENTRY_ONLY : TRACING_SKIPPED,
			.reason = words[2],
		};

		trace_writer_add_omission(builder->writer, &omission);
	}
}

int main(int argc, char **argv)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;
	AUTO_FREE char *script = NULL;
	size_t capacity = 0;

	trace_builder_init_on(&builder, STDOUT_FILENO);
	if (getdelim(&script, &capacity, '\0', stdin) > 0)
		trace_builder_run(&builder, script);
	for (int i = 1; i + GROUP_WORDS <= argc; i += GROUP_WORDS)
		add_detail(&builder, argv + i);

	struct error *error = trace_builder_finish(&builder);

	if (!error)
		return 0;
	error_report(error);
	return 1;
}
