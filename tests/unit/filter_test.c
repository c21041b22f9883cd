#include "unit.h"

#include "analysis/selection.h"
#include "base/memory.h"
#include "call_model.h"

struct event_list {
	VECTOR(struct event) events;
};

static void event_list_deinit(struct event_list *list)
{
	VECTOR_DEINIT(&list->events);
}

// Takes over `stream`.
static struct event_list drain(struct event_stream *stream)
{
	struct event_list list = { 0 };
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));)
		for (size_t i = 0; i < count; i++)
			VECTOR_PUSH(&list.events, events[i]);
	event_stream_destroy(stream);
	return list;
}

static struct event_list expected_events(const struct call_model *model, bool fold_leaves)
{
	AUTO_FREE bool *dropped = xcalloc(model->events.count + 1, sizeof(bool));
	struct event_list list = { 0 };
	uint32_t depth = 0;

	VECTOR_FOR_EACH(call, &model->calls)
		dropped[call->enter] = dropped[call->exit] = !call->kept;
	for (size_t i = 0; i < model->events.count; i++) {
		struct event event = model->events.items[i];

		if (dropped[i])
			continue;
		depth -= event.type == EVENT_EXIT;
		event.depth = depth;
		depth += event.type == EVENT_ENTER;

		struct event *last = list.events.count ? VECTOR_LAST(&list.events) : NULL;

		if (fold_leaves && event.type == EVENT_EXIT && last && last->type == EVENT_ENTER) {
			last->type = EVENT_LEAF;
			last->how = event.how;
			last->duration_ns = event.duration_ns;
		} else {
			VECTOR_PUSH(&list.events, event);
		}
	}
	return list;
}

static void assert_same_event(const struct event *found, const struct event *wanted)
{
	assert_int_equal(found->type, wanted->type);
	assert_int_equal(found->time_ns, wanted->time_ns);
	assert_int_equal(found->thread, wanted->thread);
	assert_int_equal(found->function, wanted->function);
	assert_int_equal(found->depth, wanted->depth);
	assert_int_equal(found->how, wanted->how);
	assert_int_equal(found->resumed, wanted->resumed);
	assert_int_equal(found->duration_ns, wanted->duration_ns);
	assert_int_equal(found->earlier_ns, wanted->earlier_ns);
}

static void check_against_model(uint64_t seed, bool fold_leaves)
{
	CLEANUP(model_deinit) struct call_model model = { 0 };

	model_randomise(&model, seed);

	struct event_stream *stream = model_filtered_stream_create(&model, false);
	CLEANUP(event_list_deinit)
	struct event_list found = drain(fold_leaves ? leaf_filter_create(stream) : stream);
	CLEANUP(event_list_deinit) struct event_list wanted = expected_events(&model, fold_leaves);

	assert_int_equal(found.events.count, wanted.events.count);
	for (size_t i = 0; i < found.events.count && i < wanted.events.count; i++)
		assert_same_event(&found.events.items[i], &wanted.events.items[i]);
}

static void filters_agree_with_the_model(void **state)
{
	for (uint64_t seed = 0; seed < 600; seed++)
		check_against_model(seed, seed % 2);
}

static size_t events_kept(const struct call_model *model, uint64_t least_ns)
{
	CLEANUP(event_list_deinit)
	struct event_list list =
		drain(duration_filter_create(model_stream_create(model), least_ns, false));

	return list.events.count;
}

static void a_stall_does_not_make_a_call_long(void **state)
{
	CLEANUP(model_deinit) struct call_model model = { 0 };

	model_enter(&model, 0, 0, 0);
	model_stall(&model, 4, 1000);
	model_stall(&model, 4, 1000);
	model_exit(&model, 2, EXIT_RETURN);
	assert_int_equal(events_kept(&model, 10), 4);
	assert_int_equal(events_kept(&model, 11), 2);
}

struct counting_stream {
	struct event_stream stream;
	struct event event;
	uint64_t given;
};

// An entry, and then stalls without end.
static size_t next_endless(struct event_stream *stream, const struct event **events)
{
	struct counting_stream *source = (struct counting_stream *)stream;

	assert_in_range(source->given, 0, 10000);
	source->event = (struct event){ .type = source->given ? EVENT_STALL : EVENT_ENTER,
					.time_ns = source->given * 10,
					.duration_ns = 5 };
	source->given++;
	*events = &source->event;
	return 1;
}

static void leave_alone(struct event_stream *stream)
{
}

static void a_long_call_is_released_before_it_ends(void **state)
{
	struct counting_stream source = { .stream = { next_endless, leave_alone } };
	AUTO_DESTROY(event_stream)
	struct event_stream *stream = duration_filter_create(&source.stream, 100, false);
	const struct event *events;

	assert_true(stream->next(stream, &events) > 0);
	assert_int_equal(events[0].type, EVENT_ENTER);
}

static void a_deep_stack_is_released_in_small_batches(void **state)
{
	CLEANUP(model_deinit) struct call_model model = { 0 };
	const size_t depth = 50000;
	const struct event *events;
	size_t seen = 0;

	for (size_t i = 0; i < depth; i++)
		model_enter(&model, 1, 0, 0);
	for (size_t i = 0; i < depth; i++)
		model_exit(&model, 1, EXIT_RETURN);

	// The innermost ten last 1, 3, ... 19 ns.
	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		duration_filter_create(model_stream_create(&model), 20, false);

	for (size_t count; (count = stream->next(stream, &events)); seen += count)
		assert_in_range(count, 1, 1024);
	assert_int_equal(seen, 2 * (depth - 10));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(filters_agree_with_the_model),
		cmocka_unit_test(a_stall_does_not_make_a_call_long),
		cmocka_unit_test(a_long_call_is_released_before_it_ends),
		cmocka_unit_test(a_deep_stack_is_released_in_small_batches),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
