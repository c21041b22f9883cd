// Accesses and sampled branches, through the writer and back.
#include "base/memory.h"
#include "trace/file/storage.h"
#include "trace/write/event_ring.h"
#include "trace/write/memory_writer.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

#define GOLDEN TESTS_FOLDER "/golden/v1.6-memory.weft"

enum {
	THREADS = 3,
	ENTRIES = 300,
	STEP_NS = 1000,
};

// Small numbers, the edges of the range, and anything.
static uint64_t any_number(uint64_t *random)
{
	const uint64_t choices[] = {
		0, 0, 1, UINT64_MAX, UINT64_C(1) << 63, random_any_width(random)
	};

	return choices[random_below(random, ARRAY_LENGTH(choices))];
}

static void make_access(struct memory_access *made, uint64_t seed, uint64_t index)
{
	uint64_t random = (seed << 32 | index) * UINT64_C(0x9e3779b97f4a7c15) | 1;
	uint64_t *const wide[] = { &made->ip,     &made->address,     &made->physical,
				   &made->target, &made->data_source, &made->offset };
	uint32_t *const narrow[] = {
		&made->latency, &made->issue_latency, &made->translation_latency,
		&made->known,   &made->facts,         &made->cpu
	};

	for (size_t i = 0; i < ARRAY_LENGTH(wide); i++)
		*wide[i] = any_number(&random);
	for (size_t i = 0; i < ARRAY_LENGTH(narrow); i++)
		*narrow[i] = (uint32_t)any_number(&random);
	made->op = (uint8_t)random_below(&random, MEMORY_OPS);
	made->level = (uint8_t)random_below(&random, MEMORY_LEVELS);
	made->size = (uint8_t)any_number(&random);
	made->sampler = (uint32_t)random_below(&random, ENTRIES);
	made->site = (uint32_t)random_below(&random, ENTRIES);
	made->object = (uint32_t)random_below(&random, ENTRIES + 1) - 1;
	made->field = (uint32_t)random_below(&random, ENTRIES + 1) - 1;
}

static void write_catalog(struct trace_writer *writer)
{
	trace_writer_add_module(writer, &(struct trace_module){ "app", "/app" });
	trace_writer_add_function(writer, &(struct trace_function){ "work" });
	for (int32_t tid = 1; tid <= THREADS; tid++)
		trace_writer_add_thread(writer, &(struct trace_thread){ 1, tid, "app" });
	for (uint32_t i = 0; i < ENTRIES; i++) {
		trace_writer_add_sampler(writer, &(struct trace_sampler){ i % MEMORY_ROUTES, "how",
									  i, i + 1, i + 2 });
		trace_writer_add_site(writer, &(struct trace_site){ 0, i ? "a.c" : NULL, i });
		trace_writer_add_object(writer, &(struct trace_object){ i % OBJECT_KINDS, "data",
									i ? "app" : NULL, i });
		trace_writer_add_field(writer, &(struct trace_field){ i, "data.x", i + 1, i + 2 });
	}
}

static struct trace *finish(struct trace_writer *writer, int fd, uint64_t end_ns)
{
	struct trace *trace;

	assert_ok(trace_writer_finish(writer, end_ns));
	trace_writer_destroy(writer);

	CLEANUP(buffer_deinit) struct buffer file = file_bytes(fd);

	assert_ok(trace_from_bytes(file.bytes, file.size, &trace));
	return trace;
}

static struct trace *write_accesses(uint64_t seed, uint64_t count, uint64_t flush_every,
				    uint64_t ring_size)
{
	const struct trace_header header = { 0 };
	AUTO_CLOSE int fd = memory_file();
	struct trace_writer *writer = ring_size ? trace_writer_create_ring(fd, &header, ring_size)
						: trace_writer_create(fd, &header);
	struct memory_access made;

	write_catalog(writer);
	for (uint64_t i = 0; i < count; i++) {
		make_access(&made, seed, i);
		trace_writer_add_memory(writer, i % THREADS, i * STEP_NS, &made);
		if ((i + 1) % flush_every)
			continue;
		trace_writer_flush(writer);
		if (ring_size)
			event_ring_trim(trace_writer_ring(writer), UINT64_MAX);
	}
	return finish(writer, fd, count * STEP_NS);
}

static void expect_access(const struct memory_access *found, const struct memory_access *given)
{
	assert_memory_equal(found, given, offsetof(struct memory_access, size) + 1);
	assert_int_equal(found->sampler, given->sampler);
	assert_int_equal(found->site, given->site);
	assert_int_equal(found->object, given->object);
	assert_int_equal(found->field, given->field);
	assert_int_equal(found->offset, given->offset);
}

// The window must hold the accesses from `first` up to `end`, and nothing else.
static void expect_accesses(struct trace *trace, struct time_window window, uint64_t seed,
			    uint64_t first, uint64_t end)
{
	AUTO_DESTROY(event_stream) struct event_stream *stream = all_threads_stream(trace, window);
	const struct event *events;
	struct memory_access made;

	for (size_t count; (count = stream->next(stream, &events));) {
		for (const struct event *event = events; event < events + count; event++, first++) {
			make_access(&made, seed, first);
			assert_int_equal(event->type,
					 made.op == MEMORY_OP_BRANCH ? EVENT_BRANCH : EVENT_MEMORY);
			assert_int_equal(event->time_ns, first * STEP_NS);
			assert_int_equal(trace->threads.items[event->thread].tid,
					 1 + first % THREADS);
			expect_access(event->memory, &made);
		}
	}
	assert_int_equal(first, end);
	assert_null(trace->damage);
}

static void expect_catalog(const struct trace *trace)
{
	for (uint32_t i = 0; i < ENTRIES; i++) {
		const struct trace_sampler *sampler = &trace->samplers.items[i];
		const struct trace_site *site = &trace->sites.items[i];
		const struct trace_object *object = &trace->objects.items[i];
		const struct trace_field *field = &trace->fields.items[i];

		assert_true(sampler->route == i % MEMORY_ROUTES && sampler->period_ns == i &&
			    sampler->least_latency == i + 1 && sampler->line_size == i + 2);
		assert_true(site->line == i && !site->file == !i);
		assert_true(object->kind == i % OBJECT_KINDS && object->size == i &&
			    !object->module == !i);
		assert_true(field->object == i && field->offset == i + 1 && field->size == i + 2);
	}
}

static void any_accesses_read_back_in_any_window(void **state)
{
	for (uint64_t seed = 0, random = 1; seed < 20; seed++) {
		uint64_t count = 1 + random_below(&random, 1500);
		uint64_t first = random_below(&random, count), end = (first + count + 1) / 2;
		AUTO_DESTROY(trace)
		struct trace *trace =
			write_accesses(seed, count, 1 + random_below(&random, 400), 0);

		expect_accesses(trace, WHOLE_TRACE, seed, 0, count);
		expect_accesses(trace, (struct time_window){ first * STEP_NS, end * STEP_NS }, seed,
				first, end);
		expect_catalog(trace);
		assert_ok(check_trace(trace));
	}
}

static void full_chunks_end_by_themselves(void **state)
{
	AUTO_DESTROY(trace) struct trace *trace = write_accesses(7, 30000, UINT64_MAX, 0);

	assert_true(trace->storage->threads->kernel[kernel_kind_index(CHUNK_MEMORY)].count > 1);
	expect_accesses(trace, WHOLE_TRACE, 7, 0, 30000);
}

static void a_ring_keeps_the_last_accesses_and_all_names(void **state)
{
	AUTO_DESTROY(trace) struct trace *trace = write_accesses(3, 5000, 100, 64 * 1024);
	uint64_t first = (trace->beginning_ns + STEP_NS - 1) / STEP_NS;

	assert_in_range(first, 1, 4900);
	expect_accesses(trace, WHOLE_TRACE, 3, first, 5000);
	expect_catalog(trace);
	assert_ok(check_trace(trace));
}

static void a_walk_through_a_table_costs_a_few_bytes_an_access(void **state)
{
	AUTO_CLOSE int fd = memory_file();
	struct trace_writer *writer = trace_writer_create(fd, &(struct trace_header){ 0 });
	uint64_t random = 5;

	write_catalog(writer);
	for (uint64_t i = 0; i < 20000; i++) {
		uint64_t offset = random_below(&random, 1 << 20) * 8;

		trace_writer_add_memory(
			writer, 0, i * STEP_NS,
			&(struct memory_access){ 0x401000 + i % 4, 0x7f0000000000 + offset,
						 0x90000000 + offset,
						 .latency = (uint32_t)random_below(&random, 300),
						 .offset = offset });
	}

	AUTO_DESTROY(trace) struct trace *trace = finish(writer, fd, 20000 * STEP_NS);

	assert_in_range(trace->file_size, 1, 20000 * 10);
}

static void expect_events(struct trace *trace, const char *wanted)
{
	AUTO_FREE char *found = describe_stream(trace, all_threads_stream(trace, WHOLE_TRACE));

	assert_string_equal(found, wanted);
	assert_ok(check_trace(trace));
}

// Changes the second chunk of accesses, or else the catalog chunk before it.
static struct trace *spoiled(void (*spoil)(struct loose_chunk *chunk))
{
	CLEANUP(buffer_deinit)
	struct buffer file =
		bytes_from_script("mem:load | @5 mem:store,via=timer,in=b,global=g,field=g.x @6 "
				  "mem:store | @9 mem:update");
	struct loose_chunks chunks = split_chunks(&file);
	struct trace *trace;

	VECTOR_FOR_EACH(chunk, &chunks)
		if (chunk->header.kind == CHUNK_MEMORY && chunk->header.position == 1)
			spoil(chunk);

	CLEANUP(buffer_deinit) struct buffer joined = join_chunks(&chunks);

	VECTOR_DEINIT(&chunks);
	assert_ok(trace_from_bytes(joined.bytes, joined.size, &trace));
	return trace;
}

// The fields of so small a chunk are not packed.
static uint8_t *first_head(const struct loose_chunk *chunk)
{
	struct sections sections;

	assert_ok(sections_parse(chunk->payload, chunk->header.payload_size, &sections));
	assert_int_equal(sections.by_tag[SECTION_FIELDS].codec, CODEC_NONE);
	return chunk->payload + (sections.by_tag[SECTION_FIELDS].stored - chunk->payload);
}

#define SPOILER(name, change)                                                                      \
	static void name(struct loose_chunk *chunk)                                                \
	{                                                                                          \
		change;                                                                            \
	}

SPOILER(drop_catalog, chunk[-1].header.kind = 0)
SPOILER(claim_too_few_samplers, chunk->header.samplers--)
SPOILER(claim_too_few_sites, chunk->header.sites--)
SPOILER(claim_too_few_objects, chunk->header.objects--)
SPOILER(claim_too_few_fields, chunk->header.fields--)
SPOILER(claim_a_vast_word, first_head(chunk)[1] = 9)
SPOILER(claim_more_bytes, first_head(chunk)[8] = 0x88)
SPOILER(claim_no_row, first_head(chunk)[0] = MEMORY_HISTORY_ROWS)

static void a_bad_chunk_is_a_gap_of_its_count(void **state)
{
	void (*const spoilers[])(struct loose_chunk *) = { claim_too_few_samplers,
							   claim_too_few_sites,
							   claim_too_few_objects,
							   claim_too_few_fields,
							   claim_a_vast_word,
							   claim_more_bytes,
							   claim_no_row };

	for (size_t i = 0; i < ARRAY_LENGTH(spoilers); i++) {
		AUTO_DESTROY(trace) struct trace *trace = spoiled(spoilers[i]);

		expect_events(trace, "@0 mem:load @5 gap:2 @9 mem:update");
		assert_non_null(trace->damage);
	}
}

static void lost_names_have_placeholders(void **state)
{
	AUTO_DESTROY(trace) struct trace *trace = spoiled(drop_catalog);

	expect_events(trace, "@0 mem:load @5 mem:store @6 mem:store @9 mem:update");
	assert_string_equal(trace->samplers.items[1].description, "[lost sampler 1]");
	assert_string_equal(trace->functions.items[trace->sites.items[1].function].name,
			    "[lost site]");
	assert_string_equal(trace->objects.items[0].name, "[lost object 0]");
	assert_string_equal(trace->fields.items[0].name, "[lost field 0]");
}

// It was written by the first release of format 1.6. Never write it again.
static void the_golden_file_reads_as_it_did(void **state)
{
	AUTO_DESTROY(trace) struct trace *trace = NULL;

	assert_ok(trace_open(GOLDEN, &trace));
	expect_events(trace,
		      "@0 main( @10 mem:update,at=0x601000 @20 mem:branch @30 mem:none "
		      "thread:101 @35 mem:load,at=0x7f0000001008,cycles=315 thread:100 @50 )=50");
	assert_null(trace->damage);
	assert_int_equal(trace->minor_version, 6);
	assert_true(trace->samplers.items[0].route == ROUTE_TIMER &&
		    trace->samplers.items[0].period_ns == 1000000);
	assert_int_equal(trace->samplers.items[2].least_latency, 30);
	assert_int_equal(trace->by_sampler[1].branches, 1);
	assert_int_equal(trace->objects.items[0].kind, OBJECT_HEAP);
	assert_string_equal(trace->fields.items[0].name, "counters.writes");
	assert_int_equal(trace->sites.items[1].line, 24);

	AUTO_DESTROY(event_stream)
	struct event_stream *stream = thread_stream_create(trace, 1, WHOLE_TRACE, NULL);
	const struct event *event;

	assert_int_equal(stream->next(stream, &event), 1);
	expect_access(
		event->memory,
		&(struct memory_access){ 0x401010, 0x7f0000001008, 0x5008, .latency = 315,
					 .known = MEMORY_IP | MEMORY_ADDRESS | MEMORY_PHYSICAL |
						  MEMORY_LATENCY | MEMORY_TLB_MISS | MEMORY_REMOTE,
					 .facts = MEMORY_TLB_MISS, .cpu = 3, .op = MEMORY_OP_LOAD,
					 .level = LEVEL_DRAM, .size = 8, .sampler = 2, .site = 1,
					 .object = 1, .field = 0, .offset = 8 });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_accesses_read_back_in_any_window),
		cmocka_unit_test(full_chunks_end_by_themselves),
		cmocka_unit_test(a_ring_keeps_the_last_accesses_and_all_names),
		cmocka_unit_test(a_walk_through_a_table_costs_a_few_bytes_an_access),
		cmocka_unit_test(a_bad_chunk_is_a_gap_of_its_count),
		cmocka_unit_test(lost_names_have_placeholders),
		cmocka_unit_test(the_golden_file_reads_as_it_did),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
