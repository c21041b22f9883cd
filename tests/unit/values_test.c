// Values come back as they were packed, and stay with their events through every stream.
#include "unit.h"

#include <math.h>

#include "analysis/selection.h"
#include "base/memory.h"
#include "sample_values.h"
#include "trace_builder.h"
#include "trace_checks.h"

enum {
	TEXT_SIZE = 300,
};

static void assert_same_value(struct value found, struct value wanted)
{
	assert_int_equal(found.state, wanted.state);
	assert_int_equal(found.bits, wanted.bits);
	assert_string_equal(found.text ?: "(none)", wanted.text ?: "(none)");
}

static struct buffer with_size(const struct buffer *entries)
{
	struct buffer packed = { 0 };

	buffer_put_uleb(&packed, entries->size);
	if (entries->size)
		buffer_put(&packed, entries->bytes, entries->size);
	return packed;
}

static struct cursor cursor_on(const struct buffer *entries)
{
	return cursor_over(entries->bytes, entries->size, "values");
}

struct random_event {
	struct value values[SIGNATURE_FIELDS_MAX];
	char text[TEXT_SIZE];
	struct buffer halves[2]; // the entries below some field, and the rest
	struct value_totals totals;
};

static void random_event_init(struct random_event *event, uint64_t *random)
{
	uint64_t rarity = 1 + random_below(random, 100);
	uint64_t split = random_below(random, SIGNATURE_FIELDS_MAX);

	*event = (struct random_event){ 0 };
	for (size_t i = 0; i + 1 < TEXT_SIZE; i++)
		event->text[i] = (char)(1 + random_below(random, 255));
	for (uint32_t field = 0; field < SIGNATURE_FIELDS_MAX; field++) {
		struct value *value = &event->values[field];

		if (random_below(random, rarity))
			continue;
		value->state = random_below(random, VALUE_STATES);
		value->bits = random_any_width(random);
		if (value->state == VALUE_TEXT || value->state == VALUE_TRUNCATED)
			value->text = event->text + random_below(random, TEXT_SIZE);
		values_pack(&event->halves[field >= split], field, *value);
		event->totals.by_state[value->state]++;
	}
}

static void random_event_deinit(struct random_event *event)
{
	buffer_deinit(&event->halves[0]);
	buffer_deinit(&event->halves[1]);
}

static void joined_values_read_back_and_are_counted(void **state)
{
	for (uint64_t seed = 0; seed < 1000; seed++) {
		CLEANUP(random_event_deinit) struct random_event event;
		struct value_totals totals = { 0 };
		uint64_t random = seed;

		random_event_init(&event, &random);

		CLEANUP(buffer_deinit) struct buffer low = with_size(&event.halves[0]);
		CLEANUP(buffer_deinit) struct buffer high = with_size(&event.halves[1]);
		AUTO_FREE struct packed_values *both =
			values_join((const void *)low.bytes, (const void *)high.bytes);
		struct value_reader reader = values_open(both);

		assert_ok(values_check(reader.entries, &totals));
		assert_memory_equal(&totals, &event.totals, sizeof(totals));
		assert_same_value(values_result(both), event.values[RESULT_FIELD]);
		for (uint32_t field = 0; field < SIGNATURE_FIELDS_MAX; field++)
			if (random_below(&random, 4))
				assert_same_value(values_read(&reader, field), event.values[field]);
	}
}

static bool is_printable(const char *text)
{
	while ((uint8_t)*text >= ' ' && *text != '\x7f')
		text++;
	return !*text;
}

static void damaged_entries_are_refused_or_stay_text(void **state)
{
	unsigned refused = 0, shown = 0;

	for (uint64_t seed = 0; seed < 20000; seed++) {
		CLEANUP(buffer_deinit) struct buffer entries = sample_entries(seed, true);
		uint64_t random = seed;

		entries.bytes[random_below(&random, entries.size)] ^= 1 << random_below(&random, 8);
		entries.size -= random_below(&random, 2);

		struct error *error =
			values_check(cursor_on(&entries), &(struct value_totals){ 0 });
		CLEANUP(buffer_deinit) struct buffer packed = with_size(&entries);

		for (int json = 0; !error && json < 2; json++) {
			AUTO_FREE char *text = describe_values(&sample_signature,
							       (const void *)packed.bytes, json);

			assert_true(is_printable(text));
		}
		++*(error ? &refused : &shown);
		error_free(error);
	}
	assert_true(refused > 1000 && shown > 1000);
}

static void a_repeated_field_is_refused(void **state)
{
	CLEANUP(buffer_deinit) struct buffer entries = { 0 };

	values_pack(&entries, 3, (struct value){ VALUE_BITS, 1 });
	values_pack(&entries, 3, (struct value){ VALUE_BITS, 2 });
	assert_fails(values_check(cursor_on(&entries), &(struct value_totals){ 0 }),
		     "out of order");
}

static void reals_read_back_exactly(void **state)
{
	uint64_t random = 1;

	for (int round = 0; round < 20000; round++) {
		const struct field field = { "real", VALUE_FLOAT, round % 2 ? 4 : 8 };
		struct value value = { VALUE_BITS, field_bits(&field, random_next(&random)) };
		CLEANUP(buffer_deinit) struct buffer text = { 0 };
		double real = value_real(&field, value);

		value_put_text(&text, &field, value);
		buffer_put_u8(&text, '\0');

		const char *digits = (const char *)text.bytes;
		double read = round % 2 ? strtof(digits, NULL) : strtod(digits, NULL);

		assert_true(read == real || (isnan(read) && isnan(real)));
	}
}

// An event's seed is its time, so that any event can be checked alone. Every third has no values.
static bool has_values_at(uint64_t time_ns)
{
	return time_ns % 3;
}

static void write_event(struct built_thread *thread, uint32_t function, bool enters)
{
	if (enters)
		built_thread_enter(thread, function);
	else
		built_thread_exit(thread, EXIT_RETURN);
	if (has_values_at(thread->time_ns))
		built_thread_attach_sample(thread, thread->time_ns, enters);
}

static struct trace *random_trace(uint64_t *random, int steps)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	trace_builder_init(&builder);
	builder.signature = &sample_signature;

	uint32_t function = trace_builder_function(&builder, "f");

	for (int step = 0; step < steps; step++) {
		struct built_thread *thread =
			trace_builder_switch(&builder, 1, 1 + (int32_t)random_below(random, 3));

		thread->time_ns += 1 + random_below(random, 400);
		write_event(thread, function, !thread->stack.count || random_below(random, 5) < 2);
		if (random_below(random, (uint64_t)steps / 3) == 0)
			trace_writer_flush(builder.writer);
	}
	return trace_builder_open(&builder);
}

static void expect_fields(const struct event *event, uint32_t first, uint32_t end, uint64_t seed)
{
	struct value_reader reader = values_open(event_values(event));

	for (uint32_t field = first; field < end; field++)
		assert_same_value(values_read(&reader, field),
				  has_values_at(seed) ? sample_value(field, seed)
						      : (struct value){ VALUE_UNKNOWN });
}

// Time 0 has no values, as is right for the edges of a window.
static void expect_values(const struct event *event)
{
	uint64_t end_ns = event->time_ns + (event->type == EVENT_LEAF ? event->duration_ns : 0);

	if (event->type != EVENT_EXIT)
		expect_fields(event, FIRST_ARGUMENT_FIELD, SAMPLE_FIELDS,
			      event->resumed ? 0 : event->time_ns);
	if (event->type != EVENT_ENTER)
		expect_fields(event, RESULT_FIELD, FIRST_ARGUMENT_FIELD,
			      event->how == EXIT_RETURN ? end_ns : 0);
}

static size_t check_selection(struct trace *trace, const struct selection *selection)
{
	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(trace, selection, ORDER_BY_TIME, NULL);
	const struct event *events;
	size_t with_values = 0;

	for (size_t count; (count = stream->next(stream, &events));) {
		for (const struct event *event = events; event < events + count; event++) {
			expect_values(event);
			with_values += event->has_values;
		}
	}
	return with_values;
}

static void values_stay_with_their_events(void **state)
{
	for (uint64_t seed = 0; seed < 32; seed++) {
		uint64_t random = seed;
		// The longest fill a chunk's extras.
		AUTO_DESTROY(trace)
		struct trace *trace = random_trace(&random, seed % 7 ? 4000 : 100000);
		struct selection selection = { .window = WHOLE_TRACE,
					       .fold_leaves = seed & 1,
					       .least_ns = seed & 2 ? 300 : 0,
					       .max_depth = seed & 4 ? 3 : 0 };

		if (seed & 8)
			selection.window = (struct time_window){ trace->duration_ns / 4,
								 trace->duration_ns / 4 * 3 };
		assert_true(check_selection(trace, &selection) > 100);
		assert_null(trace->damage);
	}
}

// Never write the golden file again: add another beside it.
static void the_golden_file_has_its_values(void **state)
{
	static const char *const wanted[] = {
		("small=-128 large=18446744073709551615 flag=true letter='\\n' single=0.5 "
		 "precise=-2.25 colour=BELOW address=0x1000 text=\"start\"... "),
		"colour=5 text=0x10 [unreadable] ",
		"=\"whole\" ",
		"text=0x20 [unread] ",
		"",
		"=NULL ",
	};
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	const struct event *events;

	assert_ok(trace_open(TESTS_FOLDER "/golden/v1.1-values.weft", &trace));
	assert_int_equal(trace->minor_version, 1);
	assert_ok(check_trace(trace));
	assert_memory_equal(&trace->values, (&(struct value_totals){ { 1, 10, 1, 1, 1, 1 } }),
			    sizeof(trace->values));

	AUTO_DESTROY(event_stream)
	struct event_stream *stream = all_threads_stream(trace, WHOLE_TRACE);

	assert_int_equal(stream->next(stream, &events), ARRAY_LENGTH(wanted));
	for (size_t i = 0; i < ARRAY_LENGTH(wanted); i++) {
		AUTO_FREE char *found = describe_values(trace->functions.items->signature,
							event_values(&events[i]), false);

		assert_string_equal(found, wanted[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(joined_values_read_back_and_are_counted),
		cmocka_unit_test(damaged_entries_are_refused_or_stay_text),
		cmocka_unit_test(a_repeated_field_is_refused),
		cmocka_unit_test(reals_read_back_exactly),
		cmocka_unit_test(values_stay_with_their_events),
		cmocka_unit_test(the_golden_file_has_its_values),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
