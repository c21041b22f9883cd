// Holds every picture against a plain decoding of the same trace.
#include "view/timeline/timeline.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/search.h"
#include "syscalls/describe.h"
#include "trace/file/storage.h"
#include "trace/write/kernel_calls.h"
#include "trace/write/kernel_writer.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"
#include "view/timeline/row.h"

enum {
	FUNCTIONS = 40,
	THREADS = 2, // the second has only kernel calls, whose times nothing then moves
	SYSCALLS = 6,
};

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

// The shape of a made-up program.
struct habits {
	size_t steps;
	uint32_t deepest;
	unsigned rare_one_in, pause_one_in, flush_one_in;
};

static void write_other_event(struct trace_builder *builder, uint64_t *random)
{
	static const char *const words[] = { "running",          "blocked",  "woken:timer",
					     "mark:\"m\"",       "custom:c", "running",
					     "mem:load,cycles=9" };
	struct built_thread *thread = builder->thread;
	struct syscall call = { .number = (uint32_t)random_below(random, SYSCALLS),
				.result = random_below(random, 4) ? 0 : -1 };
	uint64_t duration_ns = random_below(random, UINT64_C(1) << random_below(random, 14));

	if (random_below(random, 2)) {
		trace_builder_run(builder, words[random_below(random, ARRAY_LENGTH(words))]);
		return;
	}
	trace_writer_add_syscall(builder->writer, thread->number, thread->time_ns, duration_ns,
				 &call);
	thread->time_ns += duration_ns;
}

static void write_rare_event(struct trace_builder *builder, uint64_t *random)
{
	struct built_thread *thread = builder->thread;
	uint64_t choice = random_below(random, 40);

	if (choice == 0) {
		trace_builder_run(builder, "+1 gap:3 +1");
	} else if (choice < 15) {
		built_thread_stall(thread, random_below(random, 1 << random_below(random, 16)));
	} else if (choice < 30 || thread->stack.count == 0) {
		built_thread_resume(thread, (uint32_t)random_below(random, FUNCTIONS), choice % 3);
		thread->time_ns++; // the builder tells calls in progress from others by their time
	} else {
		built_thread_exit(thread, choice % (EXIT_UNFINISHED + 1));
	}
}

// The depth drifts towards a goal, which changes now and then.
static void write_program(struct trace_builder *builder, uint64_t *random, struct habits habits)
{
	struct built_thread *thread = builder->thread;
	uint64_t goal = 0;

	for (size_t step = 0; step < habits.steps; step++) {
		size_t depth = thread->stack.count;

		thread->time_ns += random_below(random, random_below(random, 50) ? 8 : 600);
		if (random_below(random, habits.pause_one_in) == 0)
			thread->time_ns +=
				random_below(random, UINT64_C(1) << random_below(random, 34));
		if (depth == goal && random_below(random, 100) == 0)
			goal = random_below(random, habits.deepest);
		if (random_below(random, habits.flush_one_in) == 0)
			trace_builder_run(builder, "|");
		if (random_below(random, 12) == 0)
			write_other_event(builder, random);
		else if (random_below(random, habits.rare_one_in) == 0)
			write_rare_event(builder, random);
		else if (depth == 0 || random_below(random, 10) < (depth < goal ? 7 : 3))
			built_thread_enter(thread, (uint32_t)random_below(random, FUNCTIONS));
		else
			built_thread_exit(thread, EXIT_RETURN);
	}
}

static void write_kernel_calls(struct trace_builder *builder, uint64_t *random, size_t steps)
{
	uint32_t thread = trace_builder_switch(builder, FIRST_TID, FIRST_TID + 1)->number;
	const struct buffer none = { 0 };
	uint64_t time_ns = 0;

	for (size_t step = 0, depth = 0; step < steps || depth > 0; step++) {
		bool enters = depth == 0 || (step < steps && random_below(random, 9) > depth);

		time_ns += random_below(random, 1 << random_below(random, 12));
		if (enters)
			trace_writer_enter_kernel(builder->writer, thread, time_ns,
						  (uint32_t)random_below(random, FUNCTIONS),
						  (struct kernel_place){ 1, 2 }, &none);
		else
			trace_writer_exit_kernel(builder->writer, thread, time_ns, EXIT_RETURN,
						 &none);
		depth += enters ? 1 : -1;
	}
}

static struct buffer make_trace(uint64_t *random, struct habits habits)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	trace_builder_init(&builder);
	for (int i = 0; i < FUNCTIONS; i++) {
		AUTO_FREE char *name = xasprintf("f%d", i);

		trace_builder_function(&builder, name);
	}
	trace_builder_run(&builder, "@1000 running");
	write_program(&builder, random, habits);
	write_kernel_calls(&builder, random, habits.steps / 4);
	return trace_builder_bytes(&builder);
}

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

static const struct habits steady = { 120000, 30, 3000, 1000000, 30000 };

static void check_habits(struct habits habits, uint64_t seed, unsigned views)
{
	CLEANUP(subject_deinit) struct subject subject;

	subject_init(&subject, make_trace(&seed, habits));
	check_random_views(&subject, &seed, views);
	check_view(&subject, whole_view(&subject, 3));
	check_view(&subject, whole_view(&subject, 1600));
}

static void pictures_of_a_steady_program_are_honest(void **state)
{
	check_habits(steady, 1, 80);
}

static void pictures_of_bursts_between_long_pauses_are_honest(void **state)
{
	check_habits((struct habits){ 60000, 12, 200, 3000, 15000 }, 2, 80);
}

static void pictures_of_small_chunks_are_honest(void **state)
{
	for (uint64_t seed = 0; seed < 10; seed++)
		check_habits((struct habits){ 3000, 8, 10, 500, 40 }, seed, 60);
}

static void pictures_of_deep_stacks_are_honest(void **state)
{
	check_habits((struct habits){ 100000, 9000, 3000, 100000, 3000 }, 3, 40);
	check_habits((struct habits){ 100000, 400, 3000, 100000, 40000 }, 4, 40);
}

// Calls `change` on each chunk, and returns the file with new checksums.
static struct buffer rewritten(struct buffer file, uint64_t *random,
			       void (*change)(struct loose_chunk *, uint64_t *))
{
	struct loose_chunks chunks = split_chunks(&file);

	VECTOR_FOR_EACH(chunk, &chunks)
		change(chunk, random);

	struct buffer joined = join_chunks(&chunks);

	VECTOR_DEINIT(&chunks);
	buffer_deinit(&file);
	return joined;
}

static struct section summary_of(const struct loose_chunk *chunk)
{
	struct sections sections;

	assert_ok(sections_parse(chunk->payload, chunk->header.payload_size, &sections));
	return sections.by_tag[SECTION_SUMMARY];
}

static void hide_summary(struct loose_chunk *chunk, uint64_t *random)
{
	const uint8_t *stored = summary_of(chunk).stored;

	if (stored)
		chunk->payload[stored - chunk->payload - 10] = UINT8_MAX; // its tag
}

static void garble_summary(struct loose_chunk *chunk, uint64_t *random)
{
	struct section summary = summary_of(chunk);

	if (summary.size)
		chunk->payload[(size_t)(summary.stored - chunk->payload) +
			       random_below(random, summary.size)] ^= 1 << random_below(random, 8);
}

static void drop_at_times(struct loose_chunk *chunk, uint64_t *random)
{
	if (chunk->header.kind == CHUNK_CALLS && random_below(random, 6) == 0)
		chunk->header.kind = 0;
}

static const struct timeline_limits one_chunk_an_answer = { 0, 0, SIZE_MAX };

// With the least budget, that is one more than the readings and decodings that it takes.
static unsigned answers_needed(struct buffer file)
{
	CLEANUP(subject_deinit) struct subject subject;

	subject_init(&subject, file);
	view_timeline_limit(subject.timeline, one_chunk_an_answer);
	check_view(&subject, whole_view(&subject, 8));
	return subject.answers;
}

static void summaries_spare_the_decoding(void **state)
{
	uint64_t random = 5, same = 5;
	unsigned with = answers_needed(make_trace(&random, steady));
	unsigned without = answers_needed(rewritten(make_trace(&same, steady), NULL, hide_summary));

	assert_true(with + 3 <= without);
}

static void a_trace_without_summaries_is_refined_until_it_is_honest(void **state)
{
	CLEANUP(subject_deinit) struct subject subject;
	struct habits habits = { 40000, 20, 3000, 1000000, 3000 };
	uint64_t random = 6;

	subject_init(&subject, rewritten(make_trace(&random, habits), NULL, hide_summary));
	view_timeline_limit(subject.timeline, one_chunk_an_answer);
	check_view(&subject, whole_view(&subject, 200));
	assert_true(subject.answers > 20);
	check_random_views(&subject, &random, 20);
}

static void a_full_cache_costs_only_time(void **state)
{
	static const size_t sizes[] = { 0, 20000, 200000 };

	for (uint64_t i = 0, random = 7; i < ARRAY_LENGTH(sizes); i++) {
		CLEANUP(subject_deinit) struct subject subject;

		subject_init(&subject,
			     make_trace(&random, (struct habits){ 20000, 900, 99, 9999, 900 }));
		view_timeline_limit(subject.timeline, (struct timeline_limits){ 0, 0, sizes[i] });
		check_random_views(&subject, &random, 25);
	}
}

static void damage_shows_at_every_zoom(void **state)
{
	CLEANUP(subject_deinit) struct subject subject;
	struct habits habits = { 150000, 20, 100000, 1000000, 10000 };
	uint64_t random = 8;
	struct buffer file = rewritten(make_trace(&random, habits), &random, drop_at_times);
	struct loose_chunks chunks = split_chunks(&file);
	unsigned spoiled = 0;

	VECTOR_FOR_EACH(chunk, &chunks) {
		uint16_t kind = chunk->header.kind;

		if ((kind == CHUNK_CALLS || kind == CHUNK_SYSCALLS) && chunk->header.count > 3 &&
		    random_below(&random, 4) == 0) {
			chunk->payload[chunk->header.payload_size - 1] ^= 1;
			spoiled += summary_of(chunk).size > 0;
		}
	}
	VECTOR_DEINIT(&chunks);
	assert_true(spoiled > 0);
	subject_init(&subject, file);
	check_view(&subject, whole_view(&subject, 1));
	check_view(&subject, whole_view(&subject, 500));
	check_random_views(&subject, &random, 60);
}

static void garbled_summaries_still_give_rows_in_order(void **state)
{
	uint64_t random = 9;
	CLEANUP(buffer_deinit)
	struct buffer sound = make_trace(&random, (struct habits){ 40000, 20, 999, 99999, 99999 });

	for (int i = 0; i < 300; i++) {
		struct buffer copy = { 0 };

		buffer_put(&copy, sound.bytes, sound.size);
		copy = rewritten(copy, &random, garble_summary);

		CLEANUP(subject_deinit)
		struct subject subject = { copy, .end_ns = 3000000,
					   .timeline = timeline_over(&copy) };

		subject.request = whole_view(&subject, 1 + i % 8);
		subject.slack_ns = subject.end_ns;
		ask(&subject, 1);
		check_calls(&subject, 1, false);
		ask(&subject, 0);
		check_calls(&subject, 0, false);
	}
}

static void an_answer_names_what_it_shows(void **state)
{
	CLEANUP(buffer_deinit)
	struct buffer
		json = { 0 },
		file = bytes_from_script(
			"@10 running main( @20 read[ blocked @40 woken:timer @50 running ]=-2 "
			"@60 mark:\"<\\x01>\" mem:load,cycles=7 mem:load,cycles=9 sample:main "
			"@70 stall:5 gap:? @80 k:probe( @85 k) @90 ) exit:0");
	AUTO_DESTROY(view_timeline) struct view_timeline *timeline = timeline_over(&file);

	view_timeline_answer(
		timeline,
		&(struct timeline_request){ { 15, 115 }, 100, 0, 64, &(uint32_t){ 0 }, 1 }, &json);
	buffer_put_u8(&json, 0);
	assert_string_equal(
		(char *)json.bytes,
		"{\"from_ns\":15,\"to_ns\":115,\"width\":100,\"refining\":false,\"threads\":[{"
		"\"id\":0,"
		"\"depth\":1,\"calls\":[[10,80,0,0]],\"kernel_depth\":1,\"kernel\":[[80,5,2,0]],"
		"\"syscalls\":[20,30,0,8],\"states\":[10,10,0,0,20,20,2,0,40,10,1,0,50,25,0,4],"
		"\"stalls\":[70,5,0],\"wakeups\":[40,-1,1],\"memory\":[60,2,9],\"samples\":[60,1],"
		"\"marks\":[60,1,2],\"gaps\":[75,1,-1,3],\"process\":[90,1,4],\"losses\":[]}],"
		"\"functions\":{"
		"\"0\":{\"name\":\"main\",\"module\":\"app\",\"kernel\":false},"
		"\"2\":{\"name\":\"probe\",\"module\":\"vmlinux\",\"kernel\":true}},"
		"\"labels\":[\"read\",\"timer\",\"<\\u0001>\",\"scripted\",\"exit\"]}");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_answer_names_what_it_shows),
		cmocka_unit_test(pictures_of_a_steady_program_are_honest),
		cmocka_unit_test(pictures_of_bursts_between_long_pauses_are_honest),
		cmocka_unit_test(pictures_of_small_chunks_are_honest),
		cmocka_unit_test(pictures_of_deep_stacks_are_honest),
		cmocka_unit_test(summaries_spare_the_decoding),
		cmocka_unit_test(a_trace_without_summaries_is_refined_until_it_is_honest),
		cmocka_unit_test(a_full_cache_costs_only_time),
		cmocka_unit_test(damage_shows_at_every_zoom),
		cmocka_unit_test(garbled_summaries_still_give_rows_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
