// The format's promises: old files stay readable, and what later releases add is skipped.
#include "base/memory.h"
#include "trace/file/section.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

// The golden file was written by the first release. Never write it again: add another beside it.
static int open_golden(void **state)
{
	require_ok(trace_open(TESTS_FOLDER "/golden/v1.weft", (struct trace **)state));
	return 0;
}

static int close_golden(void **state)
{
	trace_destroy(*state);
	return 0;
}

static void expect_thread(struct trace *trace, uint32_t thread, struct time_window window,
			  const char *wanted)
{
	AUTO_FREE char *found =
		describe_stream(trace, thread_stream_create(trace, thread, window, NULL));

	assert_string_equal(found, wanted);
}

static void golden_header_and_totals(void **state)
{
	struct trace *trace = *state;
	const struct trace_header *header = &trace->header;
	struct trace_totals totals = { .events = 424,
				       .calls = 206,
				       .lost = 7,
				       .gaps = 2,
				       .unmeasured_gaps = 1,
				       .stalls = 1,
				       .stalled_ns = 1000 };
	AUTO_FREE char *texts =
		xasprintf("%s|%s|%s|%s|%s|%s", header->command, header->host, header->kernel,
			  header->weft_version, header->clock, header->sources);

	assert_int_equal(trace->major_version, 1);
	assert_int_equal(trace->minor_version, 0);
	assert_int_equal(header->start_monotonic_ns, 5000000000);
	assert_int_equal(header->start_realtime_ns, 1700000000000000000);
	assert_string_equal(texts, "app --flag|host|6.1.0|0.1.0|tsc|functions");
	assert_int_equal(trace->duration_ns, 5000002000);
	assert_memory_equal(&trace->totals, &totals, sizeof(totals));
	assert_ok(check_trace(trace));
	assert_null(trace->damage);
}

static char *describe_catalog(const struct trace *trace)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	VECTOR_FOR_EACH(module, &trace->modules)
		fprintf(out, "%s %s %s %u/%u/%u\n", module->name, module->path,
			module->build_id ?: "-", module->functions[0], module->functions[1],
			module->functions[2]);
	VECTOR_FOR_EACH(function, &trace->functions)
		fprintf(out, "%s %s %u %lx %s:%u\n", function->name, function->symbol ?: "-",
			function->module, function->address, function->file ?: "-", function->line);
	VECTOR_FOR_EACH(omission, &trace->omissions)
		fprintf(out, "%s %u %s: %s\n", omission->name, omission->module,
			tracing_name(omission->tracing), omission->reason);
	VECTOR_FOR_EACH(thread, &trace->threads)
		fprintf(out, "%d/%d %s\n", thread->pid, thread->tid, thread->name);
	VECTOR_FOR_EACH(remark, &trace->remarks)
		fprintf(out, "%s\n", *remark);
	VECTOR_FOR_EACH(note, &trace->notes)
		if (note->type == EVENT_GAP)
			fprintf(out, "%s\n", note->gap->reason);
	fclose(out);
	return text;
}

static void golden_catalog(void **state)
{
	AUTO_FREE char *found = describe_catalog(*state);

	assert_string_equal(found, "app /bin/app - 0/0/0\n"
				   "libshape.so /lib/libshape.so 0123abcd 3/2/1\n"
				   "main - 0 1000 main.c:12\n"
				   "work - 0 1010 -:0\n"
				   "shape::area() _ZN5shape4areaEv 1 2040 shape.cpp:7\n"
				   "tiny 1 skipped: it is too short\n"
				   "100/100 renamed\n"
				   "200/200 thread-200\n"
				   "100/101 thread-101\n"
				   "a remark\n"
				   "scripted\n"
				   "scripted\n");
}

static void golden_events(void **state)
{
	expect_thread(*state, 0, WHOLE_TRACE,
		      "@10 main( @15 work( @315 )tail=300 work( @320 stall:1000 @1325 )unwound=10 "
		      "work( )untimed=0 work( @1330 )switched=5 @1340 work~5( @1342 )=2 gap:7 "
		      "signal:15 @5000002000 )unfinished=5000000990 exit:3");
	expect_thread(
		*state, 1, WHOLE_TRACE,
		"thread:200 @500 fork:100 main~490( @600 )unfinished=100 exec:/bin/other gap:? "
		"@700 killed:9");
}

// This thread has compressed columns, and a last chunk that keeps frames of the one before.
static void golden_deep_stack(void **state)
{
	enum {
		DEPTH = 200,
	};
	char *wanted;
	size_t size;
	FILE *out = open_memstream(&wanted, &size);

	fputs("thread:101 @1000", out);
	for (int level = 0; level < DEPTH; level++)
		fprintf(out, " work~%d(", 1000 - level);
	for (int level = 0; level < DEPTH; level++)
		fprintf(out, " @%d )=%d", 1001 + level, 1 + level);
	fclose(out);
	expect_thread(*state, 2, (struct time_window){ 1000, UINT64_MAX }, wanted);
	free(wanted);
}

#define PUT_PLAIN(payload, tag, text) section_put(payload, NULL, tag, text, sizeof(text) - 1)

static void add_chunk(struct loose_chunks *chunks, struct chunk_header header,
		      const struct buffer *payload)
{
	header.payload_size = payload->size;
	VECTOR_PUSH(chunks, (struct loose_chunk){ .header = header, .payload = payload->bytes });
}

static void later_additions_are_skipped(void **state)
{
	CLEANUP(buffer_deinit) struct buffer old = bytes_from_script("thread:100 thread:101 f( )");
	CLEANUP(buffer_deinit) struct buffer catalog = { 0 }, calls = { 0 };
	struct loose_chunks chunks = split_chunks(&old);
	AUTO_DESTROY(trace) struct trace *trace = NULL;

	// An unknown record, and a remark with one more field.
	PUT_PLAIN(&catalog, SECTION_RECORDS, "\x63\x02zz\x08\x04hi\0\x07");
	add_chunk(&chunks, (struct chunk_header){ .kind = CHUNK_CATALOG }, &catalog);
	add_chunk(&chunks, (struct chunk_header){ .kind = 999, .count = 5 }, &catalog);
	// A far enter, an attachment of three bytes, and a return.
	PUT_PLAIN(&calls, SECTION_STACK, "of a later version");
	calls.bytes[0] = 200;
	PUT_PLAIN(&calls, SECTION_OPS, "\x06\0\x0b\0\0\0");
	PUT_PLAIN(&calls, SECTION_DELTAS, "\0\0\x04");
	PUT_PLAIN(&calls, SECTION_EXTRAS, "\0\x03xyz");
	add_chunk(&chunks,
		  (struct chunk_header){ .kind = CHUNK_CALLS,
					 .count = 2,
					 .calls = 1,
					 .functions = 1,
					 .first_ns = 30,
					 .last_ns = 34 },
		  &calls);

	CLEANUP(buffer_deinit) struct buffer file = join_chunks(&chunks);

	VECTOR_DEINIT(&chunks);
	assert_ok(trace_from_bytes(file.bytes, file.size, &trace));
	expect_thread(trace, 0, WHOLE_TRACE, "@30 f( @34 )=4");
	assert_string_equal(trace->remarks.items[0], "hi");
	assert_ok(check_trace(trace));
	assert_null(trace->damage);
}

// Ten such strings compress far better than a reader allows, so the writer has to hold back.
static void long_strings_are_cut_and_say_so(void **state)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;
	AUTO_FREE char *text = xasprintf("%*s", STRING_SIZE_MAX + 5, "");

	trace_builder_init(&builder);
	for (int i = 0; i < 10; i++)
		trace_writer_add_remark(builder.writer, text);

	AUTO_DESTROY(trace) struct trace *trace = trace_builder_open(&builder);

	assert_null(trace->damage);
	assert_string_equal(trace->remarks.items[9] + STRING_SIZE_MAX, "[5 more bytes]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(golden_header_and_totals),
		cmocka_unit_test(golden_catalog),
		cmocka_unit_test(golden_events),
		cmocka_unit_test(golden_deep_stack),
		cmocka_unit_test(later_additions_are_skipped),
		cmocka_unit_test(long_strings_are_cut_and_say_so),
	};

	return cmocka_run_group_tests(tests, open_golden, close_golden);
}
