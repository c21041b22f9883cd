#include <inttypes.h>

#include "analysis/partial.h"
#include "export/why_json.h"
#include "view/routes/routes.h"

static ssize_t append_to_buffer(void *buffer, const char *bytes, size_t size)
{
	buffer_put(buffer, bytes, size);
	return (ssize_t)size;
}

struct error *read_why(struct question *question, struct json *json)
{
	struct trace *trace = question->trace;
	const struct selection *selection = &question->selection;
	const uint64_t *numbers = question->query->numbers;
	const struct thread_moment moment = { (uint32_t)numbers[PARAMETER_THREAD],
					      numbers[PARAMETER_START] };
	AUTO_FREE bool *chosen = question_function_set(question);
	CLEANUP(slow_calls_deinit) struct slow_calls calls;
	const struct why_answer answer = {
		trace->functions.items[numbers[PARAMETER_FUNCTION]].name, trace, selection, &calls,
		find_partial_functions(trace, selection->window, chosen).first
	};

	slow_calls_init_at(&calls, trace, selection, chosen, moment);
	if (!calls.slowest.count || selection->watcher->has_given_up)
		return error_new("thread %" PRIu32 " is in no timed call of '%s' at %" PRIu64 " ns",
				 moment.thread, answer.pattern, moment.time_ns);

	AUTO_FCLOSE FILE *out =
		fopencookie(&json->text, "w", (cookie_io_functions_t){ .write = append_to_buffer });

	if (!out)
		return error_errno("cannot write the answer");
	why_print_json(&answer, out);
	return NULL;
}
