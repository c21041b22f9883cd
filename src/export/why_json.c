#include "export/why_json.h"

#include <inttypes.h>

#include "analysis/state_clock.h"
#include "analysis/why/call_path.h"
#include "base/text.h"

// Each of these three prints a member that is not its object's first.
static void put_text(FILE *out, const char *key, const char *text)
{
	fprintf(out, ", \"%s\": ", key);
	text_write_json(out, text);
}

static void put_number_if(FILE *out, const char *key, bool known, uint64_t number)
{
	if (known)
		fprintf(out, ", \"%s\": %" PRIu64, key, number);
	else
		put_text(out, key, NULL);
}

static void put_flag(FILE *out, const char *key, bool flag)
{
	fprintf(out, ", \"%s\": %s", key, flag ? "true" : "false");
}

static void put_number(FILE *out, const char *key, uint64_t number)
{
	put_number_if(out, key, true, number);
}

// `function` is NULL if none is partial.
static void put_partial(FILE *out, const struct trace_function *function)
{
	put_flag(out, "partial", function);
	put_text(out, "partial_function", function ? function->name : NULL);
	put_text(out, "partial_reason", function ? function->partial.reason : NULL);
}

static void print_step(FILE *out, const struct trace *trace, struct path_step step)
{
	struct syscall_name room;

	text_write_json(out, path_step_name(step, trace, &room));
}

static void print_path(FILE *out, const struct trace *trace, const struct call_path *path)
{
	fputs("\"path\": [", out);
	VECTOR_FOR_EACH(step, &path->steps) {
		fputs(step == path->steps.items ? "" : ", ", out);
		print_step(out, trace, *step);
	}
	fputs(call_path_is_in_kernel(path, trace) ? "], \"kernel\": true" : "]", out);
}

static void print_waker(FILE *out, struct trace *trace, const struct wake_up *wake_up)
{
	const struct sched_change *change = &wake_up->change;
	bool is_thread = change->waker_kind == WAKER_THREAD;
	CLEANUP(call_path_deinit) struct call_path path = { 0 };

	if (is_thread && change->waker_thread != NO_THREAD)
		call_path_init_at(&path, trace, change->waker_thread, wake_up->time_ns);
	fprintf(out, "{\"kind\": \"%s\"", waker_kind_name(change->waker_kind));
	put_text(out, "thread", is_thread ? waker_thread_name(trace, change) : NULL);
	put_number_if(out, "tid", is_thread && change->waker_tid > 0, (uint64_t)change->waker_tid);
	fputs(", ", out);
	print_path(out, trace, &path);
	put_number(out, "blocked_ns", wake_up->blocked_ns);
	fputc('}', out);
}

static void print_repeats(FILE *out, const struct trace *trace, const struct slow_call *slow,
			  const struct cause *cause)
{
	fputs(", \"repeated\": [", out);
	for (size_t i = 0; i < cause->repeat_count; i++) {
		const struct repeat *repeat = &cause->repeats[i];
		const struct path_node *node = &slow->tree.nodes.items[repeat->node];

		fputs(i ? ", {\"name\": " : "{\"name\": ", out);
		print_step(out, trace, node->step);
		put_number(out, "calls", node->calls);
		put_number(out, "typical_calls", repeat->typical_calls);
		put_number(out, "excess_ns", repeat->excess_ns);
		fputc('}', out);
	}
	fputc(']', out);
}

static void print_cause(FILE *out, const struct why_answer *answer, const struct slow_call *slow,
			const struct cause *cause)
{
	struct trace *trace = answer->trace;
	const struct wake_up *wake_up = cause_wake_up(slow, cause);
	CLEANUP(call_path_deinit) struct call_path path;

	call_path_init_to_node(&path, &slow->tree, cause->node);
	fputc('{', out);
	print_path(out, trace, &path);
	put_text(out, "state", trace_knows_states(trace) ? sched_state_name(cause->state) : NULL);
	put_number(out, "excess_ns", cause->excess_ns);
	put_flag(out, "subtree", cause->spread);
	put_text(out, "syscall", slow->tree.nodes.items[cause->node].longest_syscall);
	fputs(", \"woken_by\": ", out);
	if (wake_up)
		print_waker(out, trace, wake_up);
	else
		fputs("null", out);
	print_repeats(out, trace, slow, cause);
	put_partial(out, cause_partial_function(slow, cause, trace, answer->selection->window));
	fputc('}', out);
}

static void print_marks(FILE *out, const struct slow_call *slow, uint64_t origin_ns)
{
	put_number(out, "mark_count", slow->mark_count);
	fputs(", \"marks\": [", out);
	VECTOR_FOR_EACH(kept, &slow->marks) {
		fprintf(out, "%s\n      {\"time_ns\": %" PRIu64,
			kept == slow->marks.items ? "" : ",", origin_ns + kept->time_ns);
		put_text(out, "text", kept->mark.text);
		put_flag(out, "truncated", kept->mark.truncated);
		fputc('}', out);
	}
	fputc(']', out);
}

static void print_call(FILE *out, const struct why_answer *answer, const struct slow_call *slow)
{
	const struct whole_call *call = slow->call;
	const struct trace_thread *thread = &answer->trace->threads.items[call->thread];
	uint64_t origin_ns = selection_time_origin(answer->selection, answer->trace);

	if (call->number)
		fprintf(out, "{\"call\": %" PRIu64, call->number);
	else
		fputs("{\"call\": null", out);
	put_number(out, "duration_ns", call->duration_ns);
	put_number(out, "start_ns", call->start_ns + origin_ns);
	put_text(out, "name", answer->trace->functions.items[call->function].name);
	put_text(out, "thread", thread->name);
	fprintf(out, ", \"tid\": %" PRId32, thread->tid);
	put_flag(out, "unfinished", call->unfinished);
	put_flag(out, "gap", slow->has_gap);
	put_number_if(out, "others_stalled_ns", trace_knows_states(answer->trace),
		      slow->others_stalled_ns);
	fputs(", \"causes\": [", out);
	VECTOR_FOR_EACH(cause, &slow->causes) {
		fputs(cause == slow->causes.items ? "\n      " : ",\n      ", out);
		print_cause(out, answer, slow, cause);
	}
	fputc(']', out);
	put_flag(out, "in_progress", call->in_progress);
	print_marks(out, slow, origin_ns);
	fputc('}', out);
}

static void print_histogram(FILE *out, const struct call_census *census)
{
	const char *separator = "";

	fputs(",\n  \"histogram\": [", out);
	for (unsigned band = 0; band < LATENCY_BANDS; band++) {
		if (!census->bands[band])
			continue;
		fprintf(out, "%s\n    {\"from_ns\": %" PRIu64, separator, latency_band_start(band));
		put_number(out, "to_ns", latency_band_start(band + 1));
		put_number(out, "calls", census->bands[band]);
		fputc('}', out);
		separator = ",";
	}
	fputs("\n  ]", out);
}

void why_print_json(const struct why_answer *answer, FILE *out)
{
	const struct call_census *census = &answer->calls->census;

	fputs("{\n  \"function\": ", out);
	text_write_json(out, answer->pattern);
	put_flag(out, "complete", !answer->trace->damage);
	put_number(out, "lost", answer->trace->totals.lost);
	put_partial(out, answer->partial);
	fprintf(out, ",\n  \"calls\": %" PRIu64, census->calls);
	put_number(out, "unfinished", census->unfinished);
	put_number(out, "began_earlier", census->began_earlier);
	put_number(out, "entry_only", census->untimed);
	put_number(out, "in_progress", census->in_progress);
	fprintf(out, ",\n  \"typical_calls\": %zu", census->typical.count);
	put_number_if(out, "median_ns", census->complete.count, census->median_ns);
	put_number_if(out, "p99_ns", census->complete.count, census->p99_ns);
	fputs(",\n  \"slowest\": [", out);
	VECTOR_FOR_EACH(slow, &answer->calls->slowest) {
		fputs(slow == answer->calls->slowest.items ? "\n    " : ",\n    ", out);
		print_call(out, answer, slow);
	}
	fputs("\n  ]", out);
	print_histogram(out, census);
	fputs("\n}\n", out);
}
