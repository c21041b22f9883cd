#include <inttypes.h>
#include <string.h>

#include "analysis/partial.h"
#include "analysis/state_clock.h"
#include "analysis/why/call_path.h"
#include "base/memory.h"
#include "base/units.h"
#include "cli/why/text.h"
#include "cli/wording.h"
#include "trace/mark_text.h"

enum {
	MOST_SHOWN_CAUSES = 3,
	MOST_SHOWN_MARKS = 5,
	NOTABLE_STALL_PERCENT = 5, // of a call's extra time, as for a cause
	WIDEST_PATH = 64,          // a wider one loses steps after its first
	WIDEST_ARGUMENTS = 76,
	// The margins of a cause's path and of the lines under it.
	MARGIN_WITH_STATE = 25,
	MARGIN_WITHOUT_STATE = 15,
};

struct page {
	const struct screen *screen;
	struct trace *trace;
	const struct selection *selection;
	const struct call_census *census;
	bool has_states;
};

static void start_detail(const struct page *page)
{
	fprintf(page->screen->file, "%*s",
		page->has_states ? MARGIN_WITH_STATE : MARGIN_WITHOUT_STATE, "");
}

static void end_line(const struct page *page)
{
	fputc('\n', page->screen->file);
}

static void print_step(const struct page *page, struct path_step step, enum style style)
{
	struct syscall_name room;

	screen_printf(page->screen, step.is_syscall ? STYLE_MAGENTA : style, "%s",
		      path_step_name(step, page->trace, &room));
}

static int step_width(const struct page *page, struct path_step step)
{
	struct syscall_name room;

	return text_width(path_step_name(step, page->trace, &room)) + (int)strlen(" > ");
}

// Returns the step with which the path goes on after its first. The last two always stay.
static size_t find_tail(const struct page *page, const struct call_path *path)
{
	size_t count = path->steps.count, tail = count;
	int width = count ? step_width(page, path->steps.items[0]) : 0;

	for (; tail > 1; tail--) {
		width += step_width(page, path->steps.items[tail - 1]);
		if (width > WIDEST_PATH && count - tail >= 2)
			break;
	}
	return tail > 2 ? tail : 1;
}

static void print_path(const struct page *page, const struct call_path *path)
{
	size_t count = path->steps.count, tail = find_tail(page, path);

	for (size_t i = 0; i < count; i++) {
		if (i == 1 && tail > 1) {
			screen_styled(page->screen, STYLE_DIM, " > ...");
			i = tail;
		}
		if (i)
			screen_styled(page->screen, STYLE_DIM, " > ");
		print_step(page, path->steps.items[i], i + 1 == count ? STYLE_BOLD : STYLE_PLAIN);
	}
	// Probed calls show as the kernel's by following their system call.
	if (!page->trace->has_kernel_calls && call_path_is_in_kernel(path, page->trace))
		screen_styled(page->screen, STYLE_DIM, " [kernel]");
}

static void print_thread(const struct page *page, enum style style, const char *name, int32_t tid)
{
	screen_printf(page->screen, style, "%s", name ? name : "a thread");
	if (tid > 0)
		screen_printf(page->screen, STYLE_DIM, "/%" PRId32, tid);
}

static void print_waking_thread(const struct page *page, const struct wake_up *wake_up)
{
	const struct sched_change *change = &wake_up->change;
	CLEANUP(call_path_deinit) struct call_path path = { 0 };

	print_thread(page, STYLE_CYAN, waker_thread_name(page->trace, change), change->waker_tid);
	if (change->waker_thread == NO_THREAD)
		fputs(", which was not traced", page->screen->file);
	else
		call_path_init_at(&path, page->trace, change->waker_thread, wake_up->time_ns);
	if (path.steps.count)
		fputs(" in ", page->screen->file);
	print_path(page, &path);
}

static void print_waker(const struct page *page, const struct cause *cause,
			const struct wake_up *wake_up)
{
	start_detail(page);
	if (wake_up->blocked_ns < cause->excess_ns - cause->excess_ns / 10)
		fprintf(page->screen->file, "its longest wait, %s, was ended by ",
			format_duration(wake_up->blocked_ns).text);
	else
		fputs("woken by ", page->screen->file);
	if (wake_up->change.waker_kind == WAKER_THREAD)
		print_waking_thread(page, wake_up);
	else
		screen_styled(page->screen, STYLE_CYAN,
			      wake_up->change.waker_kind == WAKER_TIMER ? "a timer"
									: "an interrupt");
	end_line(page);
}

static void print_repeat(const struct page *page, const struct slow_call *slow,
			 const struct cause *cause, const struct repeat *repeat)
{
	const struct path_node *node = &slow->tree.nodes.items[repeat->node];

	start_detail(page);
	screen_printf(page->screen, STYLE_YELLOW, "%s",
		      count_of(node->calls, "call", "calls").text);
	fputs(" of ", page->screen->file);
	print_step(page, node->step, STYLE_PLAIN);
	fprintf(page->screen->file, ", typically %s",
		repeat->typical_calls ? format_count(repeat->typical_calls).text : "none");
	if (repeat->excess_ns != cause->excess_ns)
		screen_printf(page->screen, STYLE_DIM, " (+%s)",
			      format_duration(repeat->excess_ns).text);
	end_line(page);
}

// `call` is "name(arguments)", and the path has shown the name.
static void print_arguments(const struct page *page, const char *call)
{
	const char *arguments = call + strcspn(call, "(");
	size_t length = strlen(arguments);

	if (length <= strlen("()"))
		return;
	start_detail(page);
	if (length <= WIDEST_ARGUMENTS) {
		screen_line(page->screen, STYLE_DIM, "%s", arguments);
		return;
	}

	size_t room = WIDEST_ARGUMENTS - strlen("...)");
	const char *space = memrchr(arguments + room / 2, ' ', room - room / 2);

	screen_line(page->screen, STYLE_DIM, "%.*s...)",
		    space ? (int)(space + 1 - arguments) : (int)room, arguments);
}

static void print_partial(const struct page *page, const struct trace_function *function,
			  const char *consequence)
{
	AUTO_FREE char *how =
		describe_switch_off(function->partial, page->trace, page->selection->wall_clock);

	screen_line(page->screen, STYLE_YELLOW, "%s is partial (%s): %s", function->name, how,
		    consequence);
}

static void print_cause(const struct page *page, const struct slow_call *slow,
			const struct cause *cause)
{
	static const struct {
		const char *word;
		enum style style;
	} states[] = {
		[SCHED_RUNNING] = { "running", STYLE_GREEN },
		[SCHED_RUNNABLE] = { "no CPU", STYLE_YELLOW },
		[SCHED_BLOCKED] = { "blocked", STYLE_RED },
	};
	const struct path_node *node = &slow->tree.nodes.items[cause->node];
	const struct wake_up *wake_up = cause_wake_up(slow, cause);
	const struct trace_function *partial =
		cause_partial_function(slow, cause, page->trace, page->selection->window);
	AUTO_FREE char *excess = xasprintf("%s%s", page->census->typical.count ? "+" : "",
					   format_duration(cause->excess_ns).text);
	CLEANUP(call_path_deinit) struct call_path path;

	screen_printf(page->screen, STYLE_PLAIN, "%13s  ", excess);
	if (page->has_states)
		screen_printf(page->screen, states[cause->state].style, "%-10s",
			      states[cause->state].word);
	call_path_init_to_node(&path, &slow->tree, cause->node);
	print_path(page, &path);
	if (cause->spread)
		screen_styled(page->screen, STYLE_DIM, " and its callees");
	end_line(page);
	if (node->longest_syscall && cause->state != SCHED_RUNNABLE)
		print_arguments(page, node->longest_syscall);
	if (wake_up)
		print_waker(page, cause, wake_up);
	for (size_t i = 0; i < cause->repeat_count; i++)
		print_repeat(page, slow, cause, &cause->repeats[i]);
	if (partial) {
		start_detail(page);
		print_partial(page, partial, "this may mislead");
	}
}

static void print_marks(const struct page *page, const struct slow_call *slow)
{
	for (size_t i = 0; i < slow->marks.count && i < MOST_SHOWN_MARKS; i++) {
		const struct kept_mark *kept = &slow->marks.items[i];
		CLEANUP(buffer_deinit) struct buffer text = { 0 };

		mark_put_text(&text, &kept->mark);
		buffer_put_u8(&text, 0);
		fputs("  mark ", page->screen->file);
		screen_styled(page->screen, STYLE_MAGENTA, (const char *)text.bytes);
		screen_line(page->screen, STYLE_DIM, " after %s",
			    format_duration(kept->time_ns - slow->call->start_ns).text);
	}
	if (slow->mark_count > MOST_SHOWN_MARKS)
		screen_line(page->screen, STYLE_DIM, "  (and %s)",
			    count_of(slow->mark_count - MOST_SHOWN_MARKS, "more mark", "more marks")
				    .text);
}

static void print_ratio(const struct page *page, uint64_t duration_ns)
{
	if (!page->census->typical.count || !page->census->median_ns)
		return;

	double ratio = (double)duration_ns / (double)page->census->median_ns;

	if (ratio < 10)
		fprintf(page->screen->file, ", %.1f times the median", ratio);
	else
		fprintf(page->screen->file, ", %s times the median",
			format_count(duration_ns / page->census->median_ns).text);
}

static void print_others_stalls(const struct page *page, const struct slow_call *slow)
{
	uint64_t usual_ns = page->census->typical.count ? page->census->median_ns : 0;
	uint64_t extra_ns = slow->call->duration_ns - usual_ns;

	if (slow->others_stalled_ns <= extra_ns / (100 / NOTABLE_STALL_PERCENT))
		return;
	screen_line(page->screen, STYLE_YELLOW,
		    "  Up to %s of its waiting is weft's doing: weft held up other threads or "
		    "children.",
		    format_duration(slow->others_stalled_ns).text);
	screen_line(page->screen, STYLE_YELLOW,
		    "  Choose fewer programs' functions, with: weft record -F '*@PROGRAM'");
}

static void print_call(const struct page *page, const struct slow_call *slow)
{
	const struct selection *selection = page->selection;
	const struct screen *screen = page->screen;
	const struct whole_call *call = slow->call;
	const struct trace_thread *thread = &page->trace->threads.items[call->thread];
	uint64_t start_ns = call->start_ns + selection_time_origin(selection, page->trace);

	end_line(page);
	if (call->number)
		screen_printf(screen, STYLE_BOLD, "Call #%" PRIu64, call->number);
	else if (call->in_progress)
		screen_styled(screen, STYLE_BOLD, "A call that was already in progress");
	else
		screen_styled(screen, STYLE_BOLD, "A call that began earlier");
	fputs(call_is_complete(call) ? " took " : " took at least ", screen->file);
	screen_styled(screen, STYLE_BOLD, format_duration(call->duration_ns).text);
	print_ratio(page, call->duration_ns);
	screen_printf(screen, STYLE_DIM, "  (%s", thread->name ? thread->name : "thread");
	if (!thread_is_interrupt(thread))
		screen_printf(screen, STYLE_DIM, "/%" PRId32, thread->tid);
	screen_printf(screen, STYLE_DIM, " at %s%s)",
		      format_moment(start_ns, selection->wall_clock).text,
		      selection->wall_clock ? "" : "s");
	if (call->unfinished)
		screen_styled(screen, STYLE_CYAN, " [unfinished]");
	end_line(page);
	print_marks(page, slow);
	for (size_t i = 0; i < slow->causes.count && i < MOST_SHOWN_CAUSES; i++)
		print_cause(page, slow, &slow->causes.items[i]);
	print_others_stalls(page, slow);
	if (slow->has_gap)
		screen_line(screen, STYLE_RED,
			    "  Events were lost during this call, so its causes may be wrong.");
}

static void print_count_if_any(const struct page *page, uint64_t count, const char *what)
{
	if (count)
		screen_printf(page->screen, STYLE_CYAN, " [%s %s]", format_count(count).text, what);
}

static void print_heading(const struct page *page, const char *pattern)
{
	const struct call_census *census = page->census;

	screen_printf(page->screen, STYLE_BOLD, "%s", pattern);
	fprintf(page->screen->file, ": %s", count_of(census->calls, "call", "calls").text);
	if (census->typical.count)
		fprintf(page->screen->file, ", median %s, p99 %s, slowest %s",
			format_duration(census->median_ns).text,
			format_duration(census->p99_ns).text,
			format_duration(census->slowest.items->duration_ns).text);
	print_count_if_any(page, census->unfinished, "unfinished");
	print_count_if_any(page, census->began_earlier, "began earlier");
	print_count_if_any(page, census->in_progress, "already in progress");
	print_count_if_any(page, census->untimed, "more entry only");
	end_line(page);
	if (!census->typical.count)
		screen_line(
			page->screen, STYLE_PLAIN,
			"With no typical call to compare with, this is where all the time went.");
}

static void print_limits(const struct page *page)
{
	const char *sources = page->trace->header.sources;

	if (!page->has_states)
		screen_line(page->screen, STYLE_DIM, "%s",
			    "The trace has no scheduling, so running cannot be told from waiting.");
	else if (!page->trace->totals.syscalls && !(sources && strstr(sources, "syscalls")))
		screen_line(page->screen, STYLE_DIM, "%s",
			    "The trace has no system calls; 'sudo weft record' takes them, and "
			    "wakers.");
}

void why_print_text(const struct why_answer *answer, const struct screen *screen)
{
	const struct page page = { screen, answer->trace, answer->selection, &answer->calls->census,
				   trace_knows_states(answer->trace) };
	bool any = false;

	print_heading(&page, answer->pattern);
	if (answer->partial)
		print_partial(&page, answer->partial,
			      function_is_thinned(answer->partial)
				      ? "some of its calls are missing"
				      : "calls made while it was off are missing");
	if (page.census->calls > 1) {
		end_line(&page);
		why_print_histogram(page.census, screen);
	}
	VECTOR_FOR_EACH(slow, &answer->calls->slowest) {
		if (call_stands_out(page.census, slow->call)) {
			print_call(&page, slow);
			any = true;
		}
	}
	if (any)
		print_limits(&page);
	else
		fputs("\nNo call was notably slower than the median.\n", screen->file);
}
