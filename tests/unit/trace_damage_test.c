// Files that are cut, corrupted, hostile or no trace at all.
#include <errno.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

// Its chunks: the header, a catalog, and then three of calls.
static const char three_chunks[] = "a( @10 b( | @20 ) @30 b( @35 b( | @40 ) ) @50 )";
enum {
	NAMES = 1,
	FIRST_CALLS,
	MIDDLE_CALLS,
	LAST_CALLS
};

static const char varied[] = "fork:1 a( +5 b@libc( +300 stall:9 | )tail thread:101 +7 c~4( gap:3 | "
			     "+5000000000 )switched thread:100 +2 d( | exec:/x ) +1 ) exit:0";

struct specimen {
	struct buffer file;
	struct loose_chunks chunks;
};

static struct specimen dissect(struct buffer file)
{
	return (struct specimen){ file, split_chunks(&file) };
}

static void specimen_deinit(struct specimen *specimen)
{
	buffer_deinit(&specimen->file);
	VECTOR_DEINIT(&specimen->chunks);
}

#define SPECIMEN(name, script)                                                                     \
	CLEANUP(specimen_deinit) struct specimen name = dissect(bytes_from_script(script))

static struct trace *open_bytes(const struct buffer *file)
{
	struct trace *trace;

	assert_ok(trace_from_bytes(file->bytes, file->size, &trace));
	return trace;
}

static struct trace *open_rejoined(const struct specimen *specimen)
{
	CLEANUP(buffer_deinit) struct buffer file = join_chunks(&specimen->chunks);

	return open_bytes(&file);
}

static void remove_bytes(struct buffer *file, size_t offset, size_t count)
{
	memmove(file->bytes + offset, file->bytes + offset + count, file->size - offset - count);
	file->size -= count;
}

static void expect_events(struct trace *trace, struct time_window window, const char *wanted)
{
	AUTO_FREE char *found = describe_stream(trace, all_threads_stream(trace, window));

	assert_string_equal(found, wanted);
}

// Destroys `trace`.
static void expect_damaged(struct trace *trace, const char *damage, const char *events)
{
	expect_events(trace, WHOLE_TRACE, events);
	assert_ok(check_trace(trace));
	if (!trace->damage || !strstr(trace->damage, damage))
		fail_msg("wanted damage with \"%s\", got: %s", damage, trace->damage);
	trace_destroy(trace);
}

static const char intact[] = "@0 a( @10 b( @20 )=10 @30 b( @35 b( @40 )=5 )=10 @50 )=50";
static const char middle_bad[] = "@0 a( @10 b( )unfinished=0 )unfinished=10 @20 gap:3 "
				 "@40 a~40( b~10( b~5( )=0 )=0 @50 )=10";
static const char middle_missing[] = "@0 a( @10 b( )unfinished=0 )unfinished=10 gap:3 "
				     "@40 a~40( b~10( b~5( )=0 )=0 @50 )=10";

static void a_bad_chunk_becomes_a_gap(void **state)
{
	SPECIMEN(specimen, three_chunks);

	specimen.chunks.items[MIDDLE_CALLS].payload[3] ^= 1;
	expect_damaged(open_bytes(&specimen.file), "checksum", middle_bad);

	AUTO_DESTROY(trace) struct trace *trace = open_bytes(&specimen.file);

	// A window costs only its own chunks, so this one does not meet the damage.
	expect_events(trace, (struct time_window){ 45, 60 }, "@45 a~45( @50 )=5");
	assert_null(trace->damage);
	trace_verify(trace);
	assert_non_null(trace->damage);
	assert_int_equal(trace->totals.lost, 3);
}

static void a_missing_chunk_becomes_a_gap(void **state)
{
	SPECIMEN(specimen, three_chunks);

	specimen.chunks.items[MIDDLE_CALLS].header.kind = 0;

	struct trace *trace = open_rejoined(&specimen);

	expect_events(trace, (struct time_window){ 5, 25 },
		      "@5 a~5( @10 b( )unfinished=0 )unfinished=5 gap:3");
	expect_events(trace, (struct time_window){ 22, 25 }, "@22 gap:3");
	expect_damaged(trace, "missing", middle_missing);
}

static void scanning_resumes_after_removed_bytes(void **state)
{
	SPECIMEN(in_payload, three_chunks);
	SPECIMEN(in_header, three_chunks);
	size_t offset = in_header.chunks.items[MIDDLE_CALLS].offset;

	remove_bytes(&in_payload.file, offset + CHUNK_HEADER_SIZE + 2, 9);
	expect_damaged(open_bytes(&in_payload.file), "index", middle_bad);
	remove_bytes(&in_header.file, offset + 20, 9);
	expect_damaged(open_bytes(&in_header.file), "index", middle_missing);
}

static void index_and_headers_stand_in_for_each_other(void **state)
{
	SPECIMEN(header, three_chunks);
	SPECIMEN(index, three_chunks);

	header.file.bytes[header.chunks.items[MIDDLE_CALLS].offset] ^= 1;
	expect_damaged(open_bytes(&header.file), "header", intact);
	index.chunks.items[LAST_CALLS + 1].payload[0] ^= 1;
	expect_damaged(open_bytes(&index.file), "index", intact);
}

static void another_traces_chunks_are_ignored(void **state)
{
	SPECIMEN(ours, three_chunks);
	SPECIMEN(other, varied);
	CLEANUP(buffer_deinit) struct buffer with_other_id = join_chunks(&other.chunks);

	buffer_put(&ours.file, with_other_id.bytes, with_other_id.size);
	expect_damaged(open_bytes(&ours.file), "index", intact);
}

static void lost_names_get_placeholders(void **state)
{
	SPECIMEN(specimen, "a( ) | b@libc( )");

	specimen.chunks.items[NAMES].payload[0] ^= 1;

	struct trace *trace = open_bytes(&specimen.file);

	assert_string_equal(trace->threads.items[0].name, "[lost thread 0]");
	assert_string_equal(trace->modules.items[trace->functions.items[0].module].name,
			    "[unknown]");
	assert_string_equal(trace->modules.items[trace->functions.items[1].module].name, "libc");
	expect_damaged(trace, "checksum", "@0 [lost function 0]( )=0 b( )=0");
}

static void calls_that_only_a_lost_chunk_listed_stay_hidden(void **state)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	trace_builder_init(&builder);
	trace_builder_function(&builder, "b");
	for (int i = 0; i < 1000; i++)
		trace_builder_run(&builder, "a(");
	trace_builder_run(&builder, "| @10 b( | @20 b( ) ) ) @30 b( )");

	CLEANUP(specimen_deinit) struct specimen specimen = dissect(trace_builder_bytes(&builder));

	assert_int_equal(specimen.chunks.items[LAST_CALLS].header.kept, 1000);
	specimen.chunks.items[MIDDLE_CALLS].payload[0] ^= 1;

	AUTO_DESTROY(trace) struct trace *trace = open_bytes(&specimen.file);

	expect_events(trace, (struct time_window){ 15, 99 }, "@20 b~10( b( )=0 )=0 @30 b( )=0");
	assert_non_null(trace->damage);
	assert_ok(check_trace(trace));
}

static void every_prefix_opens(void **state)
{
	SPECIMEN(specimen, varied);
	uint64_t calls = 0;

	for (size_t size = PREAMBLE_SIZE; size < specimen.file.size; size++) {
		AUTO_DESTROY(trace) struct trace *trace = NULL;

		assert_ok(trace_from_bytes(specimen.file.bytes, size, &trace));
		assert_non_null(trace->damage);
		assert_ok(check_trace(trace));
		assert_true(trace->totals.calls >= calls);
		calls = trace->totals.calls;
		VECTOR_FOR_EACH(function, &trace->functions)
			assert_null(strstr(function->name, "lost"));
	}
	assert_int_equal(calls, 3);
}

static void every_changed_byte_is_noticed(void **state)
{
	SPECIMEN(specimen, varied);
	uint64_t random = 1;

	for (size_t offset = 0; offset < specimen.file.size; offset++) {
		uint8_t change = 1 + random_below(&random, 255);
		AUTO_DESTROY(trace) struct trace *trace = NULL;

		specimen.file.bytes[offset] ^= change;

		struct error *error =
			trace_from_bytes(specimen.file.bytes, specimen.file.size, &trace);

		specimen.file.bytes[offset] ^= change;
		assert_int_equal(error != NULL, offset < offsetof(struct preamble, minor));
		error_free(error);
		if (trace) {
			assert_ok(check_trace(trace));
			assert_non_null(trace->damage);
		}
	}
}

static void claimed_sizes_take_no_memory(void **state)
{
	SPECIMEN(specimen, three_chunks);
	struct loose_chunk *middle = &specimen.chunks.items[MIDDLE_CALLS];
	struct chunk_header sound = middle->header;

	middle->header.functions = CATALOG_ENTRIES_MAX;
	expect_damaged(open_rejoined(&specimen), "too large", middle_missing);
	middle->header = sound;
	middle->header.thread = UINT32_MAX;
	expect_damaged(open_rejoined(&specimen), "over the limit", middle_missing);
	middle->header = sound;
	middle->header.depth_before = UINT32_MAX;
	expect_damaged(open_rejoined(&specimen), "impossible", middle_missing);
	middle->header = sound;
	middle->payload[1] = CODEC_ZSTD;
	middle->payload[5] = 0x0f;
	expect_damaged(open_rejoined(&specimen), "more than it can hold", middle_bad);
	middle->payload[5] = 0xff;
	expect_damaged(open_rejoined(&specimen), "over the limit", middle_bad);
}

static void a_full_disk_leaves_a_trace(void **state)
{
	enum {
		ROOM = 3000,
	};
	CLEANUP(trace_builder_deinit) struct trace_builder builder;
	struct rlimit usual;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ ROOM, usual.rlim_max });
	trace_builder_init(&builder);
	for (int i = 0; i < 100; i++)
		trace_builder_run(&builder, "a( +1 b( +1 ) |");
	setrlimit(RLIMIT_FSIZE, &usual);
	trace_builder_run(&builder, "c( ) |");
	assert_true(trace_writer_failed(builder.writer));
	assert_int_equal(trace_writer_size(builder.writer), ROOM);
	assert_fails(trace_builder_finish(&builder), strerror(EFBIG));

	CLEANUP(buffer_deinit) struct buffer file = file_bytes(builder.fd);
	AUTO_DESTROY(trace) struct trace *trace = open_bytes(&file);

	assert_int_equal(file.size, ROOM);
	assert_non_null(trace->damage);
	assert_in_range(trace->totals.calls, 10, 100);
	assert_ok(check_trace(trace));
}

static void expect_refusal(struct error *error, const char *part)
{
	assert_true(error && error->remedy);
	assert_fails(error, part);
}

static void other_contents_are_refused(void **state)
{
	SPECIMEN(newer, "");
	struct trace *trace;

	expect_refusal(trace_from_bytes("", 0, &trace), "empty");
	expect_refusal(trace_from_bytes("hi\n", 3, &trace), "not a weft trace");
	expect_refusal(trace_from_bytes("PERFILE2h", 9, &trace), "perf");
	expect_refusal(trace_open("/proc/self/exe", &trace), "ELF");
	expect_refusal(trace_from_bytes(newer.file.bytes, 10, &trace), "cut off");
	newer.file.bytes[offsetof(struct preamble, major)] = 3;
	expect_refusal(trace_from_bytes(newer.file.bytes, newer.file.size, &trace), "version 3.");
}

static void other_kinds_of_file_are_refused(void **state)
{
	enum {
		NOBODY = 65534
	};
	char folder[] = "/tmp/weft-test-XXXXXX";
	AUTO_FREE char *path = xasprintf("%s/trace.weft", mkdtemp(folder));
	struct trace *trace;

	expect_refusal(trace_open(folder, &trace), "directory");
	expect_refusal(trace_open(path, &trace), strerror(ENOENT));
	assert_int_equal(mkfifo(path, 0600), 0);
	expect_refusal(trace_open(path, &trace), "pipe");
	assert_int_equal(chmod(path, 0), 0);
	assert_int_equal(chmod(folder, 0755), 0);
	setfsuid(NOBODY); // root may read anything; for anyone else this does nothing
	struct error *refusal = trace_open(path, &trace);

	setfsuid(geteuid());
	expect_refusal(refusal, strerror(EACCES));
	unlink(path);
	rmdir(folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bad_chunk_becomes_a_gap),
		cmocka_unit_test(a_missing_chunk_becomes_a_gap),
		cmocka_unit_test(scanning_resumes_after_removed_bytes),
		cmocka_unit_test(index_and_headers_stand_in_for_each_other),
		cmocka_unit_test(another_traces_chunks_are_ignored),
		cmocka_unit_test(lost_names_get_placeholders),
		cmocka_unit_test(calls_that_only_a_lost_chunk_listed_stay_hidden),
		cmocka_unit_test(every_prefix_opens),
		cmocka_unit_test(every_changed_byte_is_noticed),
		cmocka_unit_test(claimed_sizes_take_no_memory),
		cmocka_unit_test(a_full_disk_leaves_a_trace),
		cmocka_unit_test(other_contents_are_refused),
		cmocka_unit_test(other_kinds_of_file_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
