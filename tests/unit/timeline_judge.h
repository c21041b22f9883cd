// Holds every picture against a plain decoding of the same trace.
#pragma once

#include <inttypes.h>

#include "base/numbers.h"
#include "base/search.h"
#include "syscalls/describe.h"
#include "timeline_programs.h"
#include "trace/file/storage.h"
#include "trace_checks.h"
#include "view/timeline/row.h"
#include "view/timeline/timeline.h"

struct span {
	uint64_t start_ns, end_ns;
	int64_t value;
	uint32_t flags;
};

struct spans {
	VECTOR(struct span) all;
};

struct truth {
	VECTOR(struct spans) rows[THREADS];
	struct spans syscalls, states, stalls, marks, memory, gaps;
};

// A trace, and a timeline over it.
struct subject {
	struct buffer file;
	struct truth truth;
	uint64_t end_ns;
	struct view_timeline *timeline;
	struct timeline_request request;
	struct buffer json;
	uint64_t slack_ns; // two pixels
	unsigned answers;
};

static void note_call(struct truth *truth, const struct event *event)
{
	__auto_type rows = &truth->rows[event->thread];

	VECTOR_RESERVE(rows, event->depth + 1);
	rows->count = larger(rows->count, event->depth + 1);

	struct spans *row = &rows->items[event->depth];

	if (event->type == EVENT_ENTER) {
		VECTOR_PUSH(&row->all, (struct span){ event->time_ns, 0, event->function,
						      event->resumed ? ITEM_CUT_START : 0 });
		return;
	}
	VECTOR_LAST(&row->all)->end_ns = event->time_ns;
	if (event->how == EXIT_SWITCHED || event->how == EXIT_UNFINISHED)
		VECTOR_LAST(&row->all)->flags |= ITEM_CUT_END;
}

static void end_state(struct truth *truth, uint64_t time_ns, uint32_t flags)
{
	struct span *state = truth->states.all.count ? VECTOR_LAST(&truth->states.all) : NULL;

	if (state && state->end_ns == UINT64_MAX)
		*state = (struct span){ state->start_ns, time_ns, state->value, flags };
}

static void note_event(struct truth *truth, const struct event *event)
{
	struct span span = { event->time_ns, event->time_ns + event->duration_ns, NO_VALUE };

	if (event->type == EVENT_ENTER || event->type == EVENT_EXIT) {
		note_call(truth, event);
	} else if (event->type == EVENT_SYSCALL) {
		span.value = event->syscall->number;
		span.flags = syscall_failed(event->syscall) ? ITEM_FAILED : 0;
		VECTOR_PUSH(&truth->syscalls.all, span);
	} else if (event->type == EVENT_SCHED) {
		end_state(truth, event->time_ns, 0);
		VECTOR_PUSH(&truth->states.all,
			    (struct span){ event->time_ns, UINT64_MAX, event->sched->state });
	} else if (event->type == EVENT_GAP && event->thread == 0) {
		if (event->gap->lost == 3)
			end_state(truth, event->time_ns, ITEM_CUT_END);
		VECTOR_PUSH(&truth->gaps.all, span);
	} else if (event->type == EVENT_STALL) {
		VECTOR_PUSH(&truth->stalls.all, span);
	} else if (event->type == EVENT_MEMORY) {
		VECTOR_PUSH(&truth->memory.all, span);
	} else if (event->type == EVENT_MARK || event->type == EVENT_CUSTOM) {
		VECTOR_PUSH(&truth->marks.all, span);
	}
}

static struct view_timeline *timeline_over(const struct buffer *file)
{
	AUTO_CLOSE int fd = memory_file();
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	struct view_timeline *timeline;

	assert_int_equal(write(fd, file->bytes, file->size), file->size);
	assert_ok(view_timeline_create(path, UINT64_MAX, &timeline));
	return timeline;
}

// Takes over the file.
static void subject_init(struct subject *subject, struct buffer file)
{
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	const struct event *events;

	*subject = (struct subject){ .file = file, .timeline = timeline_over(&file) };
	assert_ok(trace_from_bytes(file.bytes, file.size, &trace));
	subject->end_ns = trace->duration_ns + 1;
	for (uint32_t thread = 0; thread < trace->threads.count; thread++) {
		AUTO_DESTROY(event_stream)
		struct event_stream *stream =
			thread_stream_create(trace, thread, WHOLE_TRACE, NULL);

		for (size_t count; (count = stream->next(stream, &events));)
			for (size_t i = 0; i < count; i++)
				note_event(&subject->truth, &events[i]);
	}
	end_state(&subject->truth, thread_stream_end_ns(trace, 0, WHOLE_TRACE), ITEM_CUT_END);
}

static void subject_deinit(struct subject *subject)
{
	struct truth *truth = &subject->truth;
	struct spans *tracks[] = { &truth->syscalls, &truth->states, &truth->stalls,
				   &truth->marks,    &truth->memory, &truth->gaps };

	for (size_t i = 0; i < ARRAY_LENGTH(tracks); i++)
		VECTOR_DEINIT(&tracks[i]->all);
	for (size_t thread = 0; thread < THREADS; thread++) {
		VECTOR_FOR_EACH(row, &truth->rows[thread])
			VECTOR_DEINIT(&row->all);
		VECTOR_DEINIT(&truth->rows[thread]);
	}
	view_timeline_destroy(subject->timeline);
	buffer_deinit(&subject->file);
	buffer_deinit(&subject->json);
}

// What follows the member's name.
static const char *member(const struct subject *subject, const char *name)
{
	AUTO_FREE char *key = xasprintf("\"%s\":", name);
	const char *found = strstr((const char *)subject->json.bytes, key);

	assert_non_null(found);
	return found + strlen(key);
}

// Reads a flat array in groups of 4, of 3 without a value, or of 3 for points, and moves past it.
static void parse_items(const char **text, size_t group, struct spans *items)
{
	char *next = (char *)*text;

	items->all.count = 0;
	assert_int_equal(*next, '[');
	while (*next != ']' && next[1] != ']') {
		int64_t numbers[4];

		for (size_t i = 0; i < group; i++)
			numbers[i] = strtoll(next + 1, &next, 10);
		VECTOR_PUSH(&items->all, (struct span){ numbers[0], numbers[0] + numbers[1],
							group == 4 ? numbers[2] : NO_VALUE,
							numbers[group - 1] });
	}
	*text = strchr(next, ']') + 1;
}

static void expect(const struct subject *subject, bool holds, const char *what, struct span span)
{
	const struct timeline_request *request = &subject->request;

	if (!holds)
		fail_msg("%s: %" PRIu64 "..%" PRIu64 " of %" PRId64 " with flags %u, in %" PRIu64
			 "..%" PRIu64 " at width %u",
			 what, span.start_ns, span.end_ns, span.value, span.flags,
			 request->window.from_ns, request->window.to_ns, request->width);
}

static size_t ended_before(const struct spans *spans, uint64_t time_ns, uint64_t slack_ns)
{
	return VECTOR_COUNT_LEADING(span, &spans->all, span->end_ns + slack_ns < time_ns);
}

// Whether each moment of the span that is in the window is within two pixels of one of `spans`.
static bool is_covered(const struct subject *subject, const struct spans *spans, struct span span)
{
	uint64_t slack_ns = subject->slack_ns;
	uint64_t time_ns = larger(span.start_ns, subject->request.window.from_ns + slack_ns);
	uint64_t end_ns = smaller(span.end_ns + slack_ns, subject->request.window.to_ns - 1);

	for (size_t i = ended_before(spans, time_ns, slack_ns); time_ns + slack_ns <= end_ns; i++) {
		if (i == spans->all.count || spans->all.items[i].start_ns > time_ns + slack_ns)
			return false;
		time_ns = spans->all.items[i].end_ns + slack_ns + 1;
	}
	return true;
}

// An item may end early with a flag, but only beyond the window.
static bool shows(const struct subject *subject, struct span item, struct span real)
{
	bool is_cut = item.flags == (real.flags | ITEM_CUT_END) && item.end_ns <= real.end_ns &&
		      item.end_ns + 1 >= subject->request.window.to_ns;

	return item.start_ns == real.start_ns && item.value == real.value &&
	       (is_cut || (item.end_ns == real.end_ns && item.flags == real.flags));
}

static bool has_ground(const struct subject *subject, const struct spans *truth, struct span item)
{
	uint64_t slack_ns = item.flags & ITEM_MERGED ? subject->slack_ns : 0;

	for (size_t i = ended_before(truth, item.start_ns, slack_ns);
	     i < truth->all.count && truth->all.items[i].start_ns <= item.end_ns + slack_ns; i++)
		if (item.flags & ITEM_MERGED ? truth->all.items[i].value == item.value
					     : shows(subject, item, truth->all.items[i]))
			return true;
	return false;
}

static bool is_shown(const struct subject *subject, const struct spans *items, struct span real)
{
	for (size_t i = ended_before(items, real.start_ns, 0);
	     i < items->all.count && items->all.items[i].start_ns <= real.start_ns; i++)
		if (shows(subject, items->all.items[i], real))
			return true;
	return false;
}

static void check_order(const struct subject *subject, const struct spans *items)
{
	VECTOR_FOR_EACH(item, &items->all)
		expect(subject,
		       item->start_ns <= item->end_ns &&
			       (item == items->all.items || item[-1].end_ns <= item->start_ns),
		       "out of order", *item);
}

static void check_row(const struct subject *subject, const struct spans *truth,
		      const struct spans *items)
{
	struct time_window window = subject->request.window;

	check_order(subject, items);
	VECTOR_FOR_EACH(item, &items->all) {
		expect(subject, has_ground(subject, truth, *item), "made up", *item);
		expect(subject, is_covered(subject, truth, *item), "drawn over nothing", *item);
	}
	for (size_t i = ended_before(truth, window.from_ns + 1, 0);
	     i < truth->all.count && truth->all.items[i].start_ns < window.to_ns; i++) {
		struct span real = truth->all.items[i];

		if ((real.end_ns - real.start_ns) * subject->request.width >=
		    2 * (window.to_ns - window.from_ns))
			expect(subject, is_shown(subject, items, real), "not exact", real);
		expect(subject, is_covered(subject, items, real), "not drawn", real);
	}
}

static size_t count_near(const struct subject *subject, const struct spans *truth,
			 uint64_t slack_ns)
{
	struct time_window window = subject->request.window;

	return VECTOR_COUNT_LEADING(span, &truth->all, span->start_ns < window.to_ns + slack_ns) -
	       ended_before(truth, window.from_ns, slack_ns);
}

static void check_depth(const struct subject *subject, uint32_t thread)
{
	const __auto_type rows = &subject->truth.rows[thread];
	size_t depth = strtoul(member(subject, thread ? "kernel_depth" : "depth"), NULL, 10);
	struct span said = { .value = (int64_t)depth };

	expect(subject, depth <= rows->count, "too deep", said);
	if (depth > 0)
		expect(subject, count_near(subject, &rows->items[depth - 1], subject->slack_ns),
		       "too deep", said);
	// A call that ends just as the window begins may be left out.
	for (size_t i = depth < rows->count ? ended_before(&rows->items[depth],
							   subject->request.window.from_ns + 1, 0)
					    : 0;
	     depth < rows->count && i < rows->items[depth].all.count; i++)
		expect(subject,
		       rows->items[depth].all.items[i].start_ns >= subject->request.window.to_ns,
		       "too shallow", said);
}

// While an answer is still refining, only its order and its nesting can be judged.
static void check_calls(const struct subject *subject, uint32_t thread, bool is_final)
{
	const struct timeline_request *request = &subject->request;
	const __auto_type rows = &subject->truth.rows[thread];
	const char *text = member(subject, thread ? "kernel" : "calls");
	struct spans items[2] = { 0 }, none = { 0 };
	bool has_more = text[1] == '[';

	for (uint32_t i = 0; i < request->depth_count; i++) {
		struct spans *row = &items[i % 2], *above = &items[(i + 1) % 2];
		uint32_t level = request->first_depth + i;

		row->all.count = 0;
		if (has_more) {
			text++;
			parse_items(&text, 4, row);
			has_more = *text == ',';
		}
		check_order(subject, row);
		if (is_final)
			check_row(subject, level < rows->count ? &rows->items[level] : &none, row);
		VECTOR_FOR_EACH(item, &row->all)
			expect(subject, i == 0 || is_covered(subject, above, *item), "afloat",
			       *item);
	}
	assert_false(has_more);
	VECTOR_DEINIT(&items[0].all);
	VECTOR_DEINIT(&items[1].all);
}

static int64_t syscall_of_label(const struct subject *subject, int64_t label)
{
	const char *text = member(subject, "labels") + 2;

	for (; label > 0; label--)
		text = strstr(text, "\",\"") + 3;
	for (uint32_t number = 0; number < SYSCALLS; number++) {
		struct syscall_name name = syscall_name(&(struct syscall){ .number = number });

		if (strncmp(text, name.text, strlen(name.text)) == 0 &&
		    text[strlen(name.text)] == '"')
			return number;
	}
	return NO_VALUE;
}

static void check_spans(const struct subject *subject, const char *name, size_t group,
			const struct spans *truth)
{
	const char *text = member(subject, name);
	struct spans items = { 0 };

	parse_items(&text, group, &items);
	VECTOR_FOR_EACH(item, &items.all)
		if (truth == &subject->truth.syscalls)
			item->value = syscall_of_label(subject, item->value);
	check_row(subject, truth, &items);
	VECTOR_DEINIT(&items.all);
}

// A point's count is read as if it were a duration. Returns their sum.
static size_t check_points(const struct subject *subject, const char *name, size_t group,
			   const struct spans *truth)
{
	struct time_window window = subject->request.window;
	const char *text = member(subject, name);
	struct spans items = { 0 };
	size_t count = 0;

	parse_items(&text, group, &items);
	VECTOR_FOR_EACH(item, &items.all) {
		count += item->end_ns - item->start_ns;
		*item = (struct span){ item->start_ns, item->start_ns, NO_VALUE };
		expect(subject,
		       item->start_ns == window.from_ns || has_ground(subject, truth, *item), name,
		       *item);
	}
	check_order(subject, &items);
	for (size_t i = ended_before(truth, window.from_ns, 0);
	     i < truth->all.count && truth->all.items[i].start_ns < window.to_ns; i++)
		expect(subject, is_covered(subject, &items, truth->all.items[i]), name,
		       truth->all.items[i]);
	assert_true(count >= count_near(subject, truth, 0));
	VECTOR_DEINIT(&items.all);
	return count;
}

static bool ask(struct subject *subject, uint32_t thread)
{
	subject->request.threads = &thread;
	subject->request.thread_count = 1;
	subject->json.size = 0;
	view_timeline_answer(subject->timeline, &subject->request, &subject->json);
	buffer_put_u8(&subject->json, 0);
	subject->request.threads = NULL;
	subject->answers++;
	return *member(subject, "refining") == 'f';
}

static void check_view(struct subject *subject, struct timeline_request request)
{
	const struct truth *truth = &subject->truth;

	subject->request = request;
	subject->slack_ns = 2 * (request.window.to_ns - request.window.from_ns) / request.width + 1;
	for (uint32_t thread = THREADS; thread-- > 0;) {
		while (!ask(subject, thread))
			check_calls(subject, thread, false);
		check_calls(subject, thread, true);
		check_depth(subject, thread);
	}
	check_spans(subject, "syscalls", 4, &truth->syscalls);
	check_spans(subject, "states", 4, &truth->states);
	check_spans(subject, "stalls", 3, &truth->stalls);
	check_points(subject, "gaps", 4, &truth->gaps);
	assert_true(check_points(subject, "marks", 3, &truth->marks) <=
		    count_near(subject, &truth->marks, subject->slack_ns));
	assert_true(check_points(subject, "memory", 3, &truth->memory) <=
		    count_near(subject, &truth->memory, subject->slack_ns));
}

static struct timeline_request whole_view(const struct subject *subject, uint32_t width)
{
	return (struct timeline_request){ { 0, subject->end_ns }, width, 0, 64 };
}

// Most of a trace's time may be idle, so windows lie around events.
static void check_random_views(struct subject *subject, uint64_t *random, unsigned count)
{
	const struct spans *anchors = &subject->truth.syscalls;
	size_t deepest = subject->truth.rows[0].count;

	for (unsigned i = 0; i < count; i++) {
		uint64_t anchor_ns =
			anchors->all.items[random_below(random, anchors->all.count)].start_ns;
		int bits = 64 - __builtin_clzll(subject->end_ns);
		uint64_t span_ns =
			1 + random_below(random, UINT64_C(2) << random_below(random, bits));
		uint64_t from_ns = anchor_ns - smaller(anchor_ns, random_below(random, span_ns));
		struct timeline_request request = {
			{ from_ns, from_ns + span_ns },
			1 + (uint32_t)random_below(random, 1 << random_below(random, 12)),
			random_below(random, 2) ? 0 : (uint32_t)random_below(random, deepest),
			random_below(random, 8) ? 40 : 300,
		};

		check_view(subject, request);
	}
}
