// named_trace FIRST_THREAD_NAME [WORD NAME SYMBOL FILE]... < SCRIPT > TRACE
//
// Gives the end-to-end tests traces whose every time is known. In the script, which is that of
// trace_builder.h, each WORD stands for a function of libnamed.so, whose name may be any bytes.
#include "base/cleanup.h"
#include "base/memory.h"
#include "trace_builder.h"

static void add_named_functions(struct trace_builder *builder, char **words, int count)
{
	static const struct trace_module module = { "libnamed.so", "/lib/libnamed.so", "0123abcd" };

	VECTOR_PUSH(&builder->modules, xstrdup(module.name));
	trace_writer_add_module(builder->writer, &module);
	for (int i = 0; i < count; i++, words += 4) {
		struct trace_function function = { .name = words[1],
						   .symbol = words[2],
						   .address = 0x500 + i,
						   .file = words[3],
						   .line = 10 + i };

		VECTOR_PUSH(&builder->functions, xstrdup(words[0]));
		trace_writer_add_function(builder->writer, &function);
	}
}

int main(int argc, char **argv)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;
	AUTO_FREE char *script = NULL;
	size_t capacity = 0;

	trace_builder_init_on(&builder, STDOUT_FILENO);
	if (argc % 4 != 2 || getdelim(&script, &capacity, '\0', stdin) < 0)
		return 2;
	add_named_functions(&builder, argv + 2, argc / 4);
	trace_builder_run(&builder, script);
	trace_writer_rename_thread(builder.writer, 0, argv[1]);

	struct error *error = trace_builder_finish(&builder);

	if (!error)
		return 0;
	error_report(error);
	return 1;
}
