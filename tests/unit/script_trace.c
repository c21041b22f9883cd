// Writes the trace that a script on stdin describes to stdout, for end-to-end tests that need exact
// times. Arguments add what a script cannot say, in groups of five words,
// padded with any. `name` comes before the script, in which WORD then stands for a function of
// libnamed.so whose name may be any bytes.
//
//   skipped|entry-only FUNCTION REASON    locate FUNCTION FILE LINE    remark TEXT
//   name WORD NAME SYMBOL FILE            first-thread NAME
//   sources LIST CLOCK|- (first of all)
#include <string.h>

#include "base/memory.h"
#include "trace_builder.h"

enum {
	GROUP_WORDS = 5,
};

static void add_named_function(struct trace_builder *builder, char *const *words)
{
	static const struct trace_module module = { "libnamed.so", "/lib/libnamed.so", "0123abcd" };
	uint32_t number = (uint32_t)builder->functions.count;
	const struct trace_function function = { .name = words[2],
						 .symbol = words[3],
						 .address = 0x500 + number,
						 .file = words[4],
						 .line = 10 + number };

	if (!number) {
		VECTOR_PUSH(&builder->modules, xstrdup(module.name));
		trace_writer_add_module(builder->writer, &module);
	}
	VECTOR_PUSH(&builder->functions, xstrdup(words[1]));
	trace_writer_add_function(builder->writer, &function);
}

static void add_detail(struct trace_builder *builder, char *const *words)
{
	if (strcmp(words[0], "remark") == 0) {
		trace_writer_add_remark(builder->writer, words[1]);
	} else if (strcmp(words[0], "first-thread") == 0) {
		trace_writer_rename_thread(builder->writer, 0, words[1]);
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
	int at = 1;

	if (at + GROUP_WORDS <= argc && strcmp(argv[at], "sources") == 0) {
		trace_builder_init_with(&builder, STDOUT_FILENO, argv[at + 1],
					strcmp(argv[at + 2], "-") ? argv[at + 2] : NULL);
		at += GROUP_WORDS;
	} else {
		trace_builder_init_on(&builder, STDOUT_FILENO);
	}
	for (; at + GROUP_WORDS <= argc && strcmp(argv[at], "name") == 0; at += GROUP_WORDS)
		add_named_function(&builder, argv + at);
	if (getdelim(&script, &capacity, '\0', stdin) > 0)
		trace_builder_run(&builder, script);
	for (; at + GROUP_WORDS <= argc; at += GROUP_WORDS)
		add_detail(&builder, argv + at);

	struct error *error = trace_builder_finish(&builder);

	if (!error)
		return 0;
	error_report(error);
	return 1;
}
