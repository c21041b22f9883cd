// An image's spans and functions, and how the catalog names them.
#include <inttypes.h>
#include <pthread.h>

#include "code/catalog.h"
#include "code/image_kinds.h"
#include "code_fixture.h"

#define LIBRARY "code_sample.so"

enum {
	THREAD_COUNT = 4,
	SPACE = 64,
};

static struct code_image *image_named(struct fixture *fixture, const char *path)
{
	return code_finder_file(fixture->finder, &(struct recorded_file){ path });
}

static struct code_image *open_sample(struct fixture *fixture, const char *sample)
{
	put_sample(fixture, keep(fixture, xasprintf("root/%s", sample)), sample);
	return image_named(fixture, keep(fixture, xasprintf("/%s", sample)));
}

// Visits each span, and checks that together they are all addresses.
#define FOR_EACH_SPAN(span, image)                                                                 \
	for (struct code_span span = code_image_span(image, 0); (span).start < (span).end;         \
	     (span) = span_after(image, span))

static struct code_span span_after(struct code_image *image, struct code_span span)
{
	assert_int_equal(code_image_span(image, span.end - 1).start, span.start);
	if (span.end == UINT64_MAX)
		return (struct code_span){ 0 };
	struct code_span next = code_image_span(image, span.end);

	assert_int_equal(next.start, span.end);
	assert_true(next.end > next.start);
	return next;
}

static struct code_span span_filled_with(struct code_image *image, uint8_t filling)
{
	FOR_EACH_SPAN(span, image)
	if (span.function && byte_at(image, span.start) == filling)
		return span;
	fail_msg("no span starts with %#x", filling);
	abort();
}

static const struct code_function *function_named(struct code_image *image, const char *name)
{
	FOR_EACH_SPAN(span, image)
	if (strcmp(name_at(image, span.start), name) == 0)
		return span.function;
	fail_msg("no function is called %s", name);
	abort();
}

static void a_function_goes_on_after_what_is_inside_it(void **state)
{
	static const char *const names[] = { "plain",  "outer",      "outer",   "nested", "outer",
					     "(none)", "(nameless)", "unsized", "twin" };
	struct code_image *image = open_sample(*state, LIBRARY);
	uint64_t plain = span_filled_with(image, 0x11).start;

	for (size_t i = 0; i < 16 * ARRAY_LENGTH(names); i++)
		assert_string_equal(name_at(image, plain + i), names[i / 16]);
	assert_ptr_equal(code_image_span(image, plain + 16).function,
			 code_image_span(image, plain + 64).function);
}

static void cold_parts_belong_to_their_own_files_function(void **state)
{
	static const uint8_t wholes[][2] = {
		{ 0x1a, 0x18 }, { 0x2a, 0x28 }, { 0x1b, 0x12 }, { 0x1c, 0x1c }
	};
	struct code_image *image = open_sample(*state, LIBRARY);

	for (size_t i = 0; i < ARRAY_LENGTH(wholes); i++) {
		struct code_span part = span_filled_with(image, wholes[i][0]);

		assert_true(part.is_part);
		assert_int_equal(byte_at(image, part.function->address), wholes[i][1]);
	}
	assert_false(span_filled_with(image, 0x12).is_part);
}

static uint64_t call_target(struct code_image *image, uint64_t call)
{
	const uint8_t *bytes;
	int32_t distance;

	assert_int_equal(code_image_bytes(image, call, 5, &bytes), 5);
	memcpy(&distance, bytes + 1, sizeof(distance));
	return call + 5 + (uint64_t)distance;
}

static void stubs_are_linkage_and_named_for_samples(void **state)
{
	static const char *const names[] = { "puts@plt", "_Z4workv@plt", "by_pointer@plt",
					     "picked@plt" };
	static const char *const samples[] = { LIBRARY, "code_sample_ibt.so" };

	for (size_t i = 0; i < ARRAY_LENGTH(samples); i++) {
		struct code_image *image = open_sample(*state, samples[i]);
		uint64_t caller = function_named(image, "caller")->address;

		for (size_t call = 0; call < ARRAY_LENGTH(names); call++) {
			uint64_t stub = call_target(image, caller + 5 * call);

			assert_true(code_image_span(image, stub).is_linkage);
			assert_null(code_image_span(image, stub).function);
			assert_string_equal(code_image_function(image, stub + 7)->symbol,
					    names[call]);
		}
	}
}

static void only_a_guarded_call_has_a_landing_pad(void **state)
{
	struct code_image *image = open_sample(*state, LIBRARY);
	uint64_t caller = function_named(image, "caller")->address;

	assert_int_equal(code_image_landing_pad(image, caller + 5), 0);
	assert_int_equal(code_image_landing_pad(image, caller + 10), caller + 27);
	assert_int_equal(code_image_landing_pad(image, caller + 15), 0);
	assert_int_equal(code_image_landing_pad(image, 0), 0);
}

static void a_damaged_unwind_table_leaves_the_symbols(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(buffer_deinit) struct buffer bytes = sample_bytes(LIBRARY);
	uint8_t *version = memmem(bytes.bytes, bytes.size, "\0\0\0\0\1zR", 8);

	assert_non_null(version);
	version[4] = 99;
	scratch_put(fixture->folder, "root/a.so", bytes.bytes, bytes.size);
	struct code_image *image = image_named(fixture, "/a.so");
	uint64_t plain = function_named(image, "plain")->address;

	assert_string_equal(name_at(image, plain + 64), "outer");
	assert_string_equal(name_at(image, plain + 96), "(none)");
}

static void any_damage_leaves_sound_spans(void **state)
{
	static const char *const samples[] = { LIBRARY, "code_sample_i386.so",
					       "code_sample.debug" };
	struct fixture *fixture = *state;

	for (uint64_t round = 0, seed = 1; round < 600; round++) {
		CLEANUP(buffer_deinit) struct buffer bytes = sample_bytes(samples[round % 3]);

		// Most of a sample is padding, and its headers and tables are what is not zero.
		for (size_t left = 1 + round % 8; left;) {
			size_t at = random_below(&seed, bytes.size - 8);

			if (!bytes.bytes[at])
				continue;
			bytes.bytes[at + random_below(&seed, 8)] = (uint8_t)random_next(&seed);
			left--;
		}
		scratch_put(fixture->folder, "root/a.so", bytes.bytes, bytes.size);
		restart(fixture);
		struct code_image *image = image_named(fixture, "/a.so");

		FOR_EACH_SPAN(span, image)
		{
			assert_true(byte_at(image, span.start) >= 0 ||
				    code_image_absence(image, span.start));
			assert_true(*name_at(image, span.start));
			code_image_landing_pad(image, span.start + 10);
		}
	}
}

static bool covers(const struct code_symbol *symbol, uint64_t address)
{
	return address - symbol->address < symbol->size;
}

// Of the symbols that cover an address, the one that starts last counts.
static const struct code_symbol *model_symbol(const struct span_table *table, uint64_t address)
{
	const struct code_symbol *found = NULL;
	bool is_inside_sized = false;

	VECTOR_FOR_EACH(symbol, &table->symbols) {
		if (symbol->address > address)
			break;
		is_inside_sized = false;
		for (const struct code_symbol *other = table->symbols.items; other < symbol;
		     other++)
			is_inside_sized |=
				!other->size_is_guessed && covers(other, symbol->address);
		if (found && found->size_is_guessed)
			found = NULL;
		if (covers(symbol, address) && !(symbol->size_is_guessed && is_inside_sized))
			found = symbol;
	}
	return found;
}

static void spans_agree_with_a_model(void **state)
{
	for (uint64_t round = 0, seed = 1; round < 2000; round++) {
		CLEANUP(span_table_deinit) struct span_table table = { 0 };
		struct code_span span;

		for (uint64_t address = SPACE; address--;)
			if (!random_below(&seed, 6))
				VECTOR_PUSH(&table.symbols,
					    (struct code_symbol){
						    address, 1 + random_below(&seed, 20),
						    .size_is_guessed = random_below(&seed, 2) });
		span_table_finish(&table);
		for (uint64_t address = 0; address < 2 * (uint64_t)SPACE; address++) {
			assert_ptr_equal(span_table_find(&table, address, &span),
					 model_symbol(&table, address));
			assert_in_range(address, span.start, span.end - 1);
		}
	}
}

static void *use_everything(void *argument)
{
	struct code_image *image = argument;

	for (uint64_t address = 0, end = 0; end != UINT64_MAX; address = end) {
		end = code_image_span(image, address).end;
		byte_at(image, address);
		code_image_nameless(image, address + 1, true);
		code_image_nameless(image, address, false);
		code_image_landing_pad(image, address + 10);
	}
	return NULL;
}

static void threads_share_functions_whose_serials_have_no_holes(void **state)
{
	struct code_image *image = open_sample(*state, "glibc_static");
	pthread_t threads[THREAD_COUNT];

	for (size_t i = 0; i < THREAD_COUNT; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, use_everything, image), 0);
	for (size_t i = 0; i < THREAD_COUNT; i++)
		pthread_join(threads[i], NULL);
	CLEANUP(map_deinit) struct map serials = { 0 };

	map_insert(&serials, code_image_nameless(image, 0, false)->serial);
	FOR_EACH_SPAN(span, image)
	{
		map_insert(&serials, code_image_nameless(image, span.start + 1, true)->serial);
		if (span.function)
			map_insert(&serials, span.function->serial);
	}
	assert_true(serials.count > 1000);
	assert_int_equal(code_image_nameless(image, 12345, true)->serial, serials.count);
}

static void the_catalog_names_and_locates_each_function_once(void **state)
{
	struct fixture *fixture = *state;
	struct code_image *image = open_sample(fixture, LIBRARY);
	struct code_span nameless = span_filled_with(image, 0x16);
	uint64_t caller = function_named(image, "caller")->address;
	const struct code_function *functions[] = {
		function_named(image, "_Z4workv"),
		code_image_function(image, call_target(image, caller + 5)),
		code_image_nameless(image, nameless.start, true),
		code_image_nameless(image, 1, false),
		code_map_function(fixture->map, 1, 0, 0x1000),
		function_named(open_sample(fixture, "lines_sample_5.so"), "first"),
	};
	const char *names[] = { "work()",
				"work()@plt",
				keep(fixture, xasprintf(LIBRARY "+0x%" PRIx64, nameless.start)),
				"[unknown]",
				"[unknown]",
				"first" };
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	trace_builder_init(&builder);
	AUTO_DESTROY(code_catalog)
	struct code_catalog *catalog = code_catalog_create(builder.writer);

	assert_ptr_equal(functions[2], nameless.function);
	for (size_t i = 0; i < 2 * ARRAY_LENGTH(functions); i++)
		assert_int_equal(
			code_catalog_number(catalog, functions[i % ARRAY_LENGTH(functions)]),
			i % ARRAY_LENGTH(functions));
	code_catalog_locate(catalog);
	AUTO_DESTROY(trace) struct trace *trace = trace_builder_open(&builder);

	assert_int_equal(trace->modules.count, 3);
	assert_string_equal(trace->modules.items[0].build_id, SAMPLE_ID);
	for (size_t i = 0; i < ARRAY_LENGTH(functions); i++)
		assert_string_equal(trace->functions.items[i].name, names[i]);
	assert_string_equal(trace->functions.items[0].symbol, "_Z4workv");
	assert_holds(VECTOR_LAST(&trace->functions)->file ?: "", "lines_sample.c");
}

static void take_line(void *lines, size_t index, struct source_line line)
{
	((uint32_t *)lines)[index] = line.line;
}

static void an_image_without_descriptors_finds_lines_in_the_same_file_only(void **state)
{
	struct code_image *image = open_sample(*state, "lines_sample_5.so");
	uint32_t lines[2] = { 0 };

	image->commons->open_files_left = 0;
	uint64_t address = function_named(image, "third")->address;

	code_image_locate(image, &address, 1, take_line, &lines[0]);
	put_sample(*state, "root/lines_sample_5.so", "lines_sample_4.so");
	code_image_locate(image, &address, 1, take_line, &lines[1]);
	assert_int_equal(lines[0], 700);
	assert_int_equal(lines[1], 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(a_function_goes_on_after_what_is_inside_it),
		FIXTURE_TEST(cold_parts_belong_to_their_own_files_function),
		FIXTURE_TEST(stubs_are_linkage_and_named_for_samples),
		FIXTURE_TEST(only_a_guarded_call_has_a_landing_pad),
		FIXTURE_TEST(a_damaged_unwind_table_leaves_the_symbols),
		FIXTURE_TEST(any_damage_leaves_sound_spans),
		cmocka_unit_test(spans_agree_with_a_model),
		FIXTURE_TEST(threads_share_functions_whose_serials_have_no_holes),
		FIXTURE_TEST(the_catalog_names_and_locates_each_function_once),
		FIXTURE_TEST(an_image_without_descriptors_finds_lines_in_the_same_file_only),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
