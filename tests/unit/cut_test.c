#include <glob.h>

#include "analysis/profile.h"
#include "base/memory.h"
#include "cut/cut.h"
#include "cut/redact_text.h"
#include "event_description.h"
#include "random_trace.h"
#include "sample_values.h"
#include "trace/event_values.h"
#include "trace/file/section.h"
#include "trace/write/kernel_writer.h"
#include "trace/write/memory_writer.h"
#include "trace/write/sample_writer.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

enum {
	ROUNDS = 300,
};

static struct error *cut_bytes(struct trace *trace, const struct selection *selection, bool redacts,
			       struct buffer *bytes)
{
	AUTO_CLOSE int fd = memory_file();
	struct cut_result result;

	TRY(cut_trace(trace, &(struct cut_options){ selection, redacts }, fd, &result));
	*bytes = file_bytes(fd);
	assert_int_equal(result.size, bytes->size);
	return NULL;
}

// NULL if nothing is chosen.
static struct trace *cut_of(struct trace *trace, const struct selection *selection, bool redacts)
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };
	struct error *error = cut_bytes(trace, selection, redacts, &bytes);
	struct trace *cut;

	if (error) {
		assert_fails(error, "choose nothing");
		return NULL;
	}
	assert_ok(trace_from_bytes(bytes.bytes, bytes.size, &cut));
	assert_ok(check_trace(cut));
	assert_int_equal(!cut->damage, !trace->damage);
	return cut;
}

static const struct selection everything = { { 0, UINT64_MAX } };

static void assert_same_events(struct trace *cut, struct trace *trace,
			       const struct selection *selection)
{
	AUTO_FREE char *wanted = describe_all(trace, selection);
	AUTO_FREE char *found = cut ? describe_all(cut, &everything) : xstrdup("");

	assert_string_equal(found, wanted);
}

// Returns whether there was a cut.
static bool check_random_cuts(uint64_t *seed, struct trace *trace)
{
	CLEANUP(selection_deinit)
	struct selection selection = { random_window(seed, trace, WHOLE_TRACE) };

	if (trace->threads.count && random_below(seed, 3) == 0)
		VECTOR_PUSH(&selection.tids,
			    trace->threads.items[random_below(seed, trace->threads.count)].tid);

	AUTO_DESTROY(trace) struct trace *cut = cut_of(trace, &selection, false);

	assert_same_events(cut, trace, &selection);
	if (!cut)
		return false;
	selection.window = random_window(seed, trace, selection.window);

	AUTO_DESTROY(trace) struct trace *again = cut_of(cut, &selection, false);

	assert_same_events(again, cut, &selection);
	return true;
}

static void a_cut_has_the_events_of_its_window(void **state)
{
	unsigned cuts = 0;

	for (uint64_t round = 0; round < ROUNDS; round++) {
		uint64_t seed = round;
		AUTO_DESTROY(trace) struct trace *trace = open_random_trace(&seed, round % 2);

		cuts += check_random_cuts(&seed, trace);
	}
	assert_true(cuts > ROUNDS / 2);
}

static void so_has_a_cut_of_each_golden_file(void **state)
{
	CLEANUP(globfree) glob_t paths;
	uint64_t seed = 1;

	assert_int_equal(glob(TESTS_FOLDER "/golden/*.weft", 0, NULL, &paths), 0);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		AUTO_DESTROY(trace) struct trace *trace = NULL;

		assert_ok(trace_open(paths.gl_pathv[i], &trace));

		AUTO_DESTROY(trace) struct trace *whole = cut_of(trace, &everything, false);

		assert_same_events(whole, trace, &everything);
		assert_int_equal(whole->major_version, trace->major_version);
		for (int round = 0; round < 10; round++)
			check_random_cuts(&seed, trace);
	}
}

static void damage_becomes_gaps(void **state)
{
	CLEANUP(buffer_deinit)
	struct buffer bytes =
		bytes_from_script("main( @10 a( @20 ) | @30 b( @40 ) | @50 c( @60 ) )");
	struct loose_chunks chunks = split_chunks(&bytes);
	AUTO_DESTROY(trace) struct trace *trace = NULL;

	VECTOR_FOR_EACH(chunk, &chunks)
		if (chunk->header.kind == CHUNK_CALLS && chunk->header.first_ns == 30)
			chunk->payload[0] ^= 1;
	VECTOR_DEINIT(&chunks);
	assert_ok(trace_from_bytes(bytes.bytes, bytes.size, &trace));

	const struct selection selection = { { 15, 55 } };
	AUTO_DESTROY(trace) struct trace *cut = cut_of(trace, &selection, false);

	assert_same_events(cut, trace, &selection);
	assert_int_equal(cut->totals.lost, 2);
	assert_non_null(strstr(cut->damage, "cut from a damaged trace"));
	assert_non_null(strstr(*VECTOR_LAST(&cut->remarks), "its source was damaged"));
}

// Deep and long enough for many chunks, and for opening stacks that are not listed whole.
static void deep_stacks_can_be_sought_in_a_cut(void **state)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;
	uint64_t seed = 3;

	trace_builder_init(&builder);
	trace_builder_run(&builder, "main~0( +1 a( +1");
	for (int step = 0; step < 300000; step++) {
		struct built_thread *thread = builder.thread;

		thread->time_ns += random_below(&seed, 300) + (step == 200000 ? 1ULL << 33 : 0);
		if (step % 1000 == 0)
			built_thread_stall(thread, 50);
		else if (step < 20000 || thread->stack.count < 3 || random_below(&seed, 2))
			built_thread_enter(thread, 1);
		else
			built_thread_exit(thread, EXIT_RETURN);
	}

	AUTO_DESTROY(trace) struct trace *trace = trace_builder_open(&builder);
	AUTO_DESTROY(trace)
	struct trace *cut = cut_of(trace, &(struct selection){ { 1000000, UINT64_MAX } }, false);
	const struct selection late = { { trace->duration_ns - 5000, trace->duration_ns } };
	AUTO_FREE char *wanted = describe_all(trace, &late), *found = describe_all(cut, &late);

	assert_true(strcmp(found, wanted) == 0);
}

static const struct tally *tally_named(const struct profile *profile, const char *name)
{
	VECTOR_FOR_EACH(tally, &profile->tallies)
		if (strcmp(profile->trace->functions.items[tally->function].name, name) == 0)
			return tally;
	return NULL;
}

static struct profile profile_of(struct trace *trace, const struct selection *selection)
{
	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(trace, selection, ORDER_BY_THREAD, NULL);
	struct profile profile = { .trace = trace };

	profile_functions(&profile, stream, trace->functions.count);
	return profile;
}

static void assert_same_totals(struct trace *cut, struct trace *trace,
			       const struct selection *selection)
{
	CLEANUP(profile_deinit) struct profile wanted = profile_of(trace, selection);
	CLEANUP(profile_deinit) struct profile found = profile_of(cut, &everything);
	CLEANUP(profile_deinit)
	struct profile all = profile_of(trace, &(struct selection){ selection->window });

	assert_int_equal(found.tallies.count, wanted.tallies.count);
	VECTOR_FOR_EACH(tally, &found.tallies) {
		const struct trace_function *function = &cut->functions.items[tally->function];
		const struct tally *source = tally_named(&wanted, function->name);
		const struct tally *unfiltered = tally_named(&all, function->name);

		assert_int_equal(tally_calls(tally), tally_calls(source));
		assert_int_equal(tally->total_ns, source->total_ns);
		assert_true(tally->self_ns == source->self_ns ||
			    cut->cut.flags & CUT_HIDES_CALLEES);
		assert_int_equal(function->partial.reason != NULL,
				 tally_calls(tally) + tally->resumptions <
					 tally_calls(unfiltered) + unfiltered->resumptions);
	}
}

static void a_cut_by_function_has_the_filtered_totals(void **state)
{
	static const char *const patterns[] = { "a", "b", "c", "vfs_read" };
	unsigned cuts = 0;

	for (uint64_t round = 0; round < ROUNDS; round++) {
		uint64_t seed = round;
		AUTO_DESTROY(trace) struct trace *trace = open_random_trace(&seed, round % 2);
		CLEANUP(selection_deinit)
		struct selection selection = { random_window(&seed, trace, WHOLE_TRACE),
					       .mark_hidden = true };
		uint64_t filters = 1 + random_below(&seed, 15);

		if (filters & 1)
			VECTOR_PUSH(&selection.included, PICK(&seed, patterns));
		if (filters & 2)
			VECTOR_PUSH(&selection.excluded, PICK(&seed, patterns));
		selection.max_depth = filters & 4 ? 1 + (uint32_t)random_below(&seed, 3) : 0;
		selection.least_ns = filters & 8 ? 1 + random_below(&seed, 1000) : 0;

		AUTO_DESTROY(trace) struct trace *cut = cut_of(trace, &selection, false);

		if (cut)
			assert_same_totals(cut, trace, &selection);
		cuts += cut != NULL;
	}
	assert_true(cuts > ROUNDS / 3);
}

static void a_cut_of_any_damage_has_the_same_totals(void **state)
{
	for (uint64_t round = 0; round < ROUNDS; round++) {
		uint64_t seed = round;
		CLEANUP(buffer_deinit) struct buffer bytes = random_trace(&seed, false);
		AUTO_DESTROY(trace) struct trace *trace = NULL;

		for (int flaw = 0; flaw < 3; flaw++)
			bytes.bytes[PREAMBLE_SIZE +
				    random_below(&seed, bytes.size - PREAMBLE_SIZE)]++;
		bytes.size -= random_below(&seed, 2);
		assert_ok(trace_from_bytes(bytes.bytes, bytes.size, &trace));
		trace_verify(trace);

		const struct selection selection = { random_window(&seed, trace, WHOLE_TRACE) };
		AUTO_DESTROY(trace) struct trace *cut = cut_of(trace, &selection, round % 2);

		if (cut)
			assert_same_totals(cut, trace, &selection);
	}
}

static void the_catalog_holds_only_what_is_used(void **state)
{
	AUTO_DESTROY(trace)
	struct trace *trace = trace_from_script(
		"early( mem:load,global=old,field=old.x,in=early @5 ) "
		"@20 late( mem:load,heap=new,in=late @30 ) thread:101 gone( @3 )");
	AUTO_DESTROY(trace)
	struct trace *cut = cut_of(trace, &(struct selection){ { 10, 40 } }, false);

	assert_int_equal(cut->functions.count, 1);
	assert_int_equal(cut->threads.count, 1);
	assert_int_equal(cut->sites.count, 1);
	assert_int_equal(cut->objects.count, 1);
	assert_int_equal(cut->fields.count, 0);
	assert_int_equal(cut->beginning_ns, 10);
}

#define KERNEL_ADDRESS UINT64_C(0xffffffff8badf00d)
#define SECRET_NUMBER UINT64_C(0x5ec2e75ec2e7)

// Scripts give functions their numbers, so these come after the last script.
static void plant_in_catalog(struct trace_writer *writer)
{
	uint32_t module = trace_writer_add_module(
		writer, &(struct trace_module){ "kcore", "/SECRET/kcore", .is_kernel = true });
	uint32_t function = trace_writer_add_function(
		writer, &(struct trace_function){ "kcore+0xffffffff8badf00d", "ffffffff8badf00d",
						  module, KERNEL_ADDRESS, "/SECRET/k.c" });
	struct memory_access access = {
		KERNEL_ADDRESS,
		KERNEL_ADDRESS,
		SECRET_NUMBER,
		KERNEL_ADDRESS,
		.known = MEMORY_IP | MEMORY_ADDRESS | MEMORY_PHYSICAL | MEMORY_TARGET,
		.site = trace_writer_add_site(writer,
					      &(struct trace_site){ function, "/SECRET/k.c" }),
		.object = trace_writer_add_object(
			writer, &(struct trace_object){ OBJECT_MAPPING, "[anon:SECRET]" }),
		.field = NO_FIELD
	};

	trace_writer_add_memory(writer, 0, 90, &access);
	trace_writer_add_sample(
		writer, 0, 90,
		&(struct sample){ KERNEL_ADDRESS, 1, .frame_count = 1,
				  .frames = &(struct sample_frame){ KERNEL_ADDRESS, function } });
	trace_writer_locate_function(writer, 0, "/SECRET/main.c", 1);
	trace_writer_add_remark(writer, "SECRET");
	trace_writer_add_gap(writer, 0, 1, &(struct gap){ 1, "no code in /SECRET SECRET" });
	trace_writer_add_gap(writer, 0, 2, &(struct gap){ 1, "no code at ffffffff8badf00d" });
	trace_writer_mark_partial(writer, 0, 1, "dropped for 'SECRET'");
	trace_writer_add_omission(
		writer, &(struct trace_omission){ "0xffffffff8badf00d", .reason = "see ./SECRET" });
}

// System call 202 is futex, and 15 is rt_sigreturn.
static struct trace *trace_with_secrets(void)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;
	CLEANUP(buffer_deinit) struct buffer values = { 0 };

	trace_builder_init(&builder);
	builder.signature = &sample_signature;
	trace_builder_run(&builder, "main(");
	values_pack(&values, 1, (struct value){ VALUE_BITS, SECRET_NUMBER });
	values_pack(&values, 2, (struct value){ VALUE_TEXT, 1, "SECRET" });
	call_encoder_attach_values(builder.thread->encoder, &values);
	builder.signature = NULL;
	trace_builder_run(&builder,
			  "+1 openat,3</SECRET>,\"SECRET\",0,0,0x5ec2e75ec2e7[ +1 ]=-2 "
			  "read,3,>\"SECRET\",64[ k:vfs_read,7( +1 k)=-9 ]=6 "
			  "202,0x10,0,0x5ec2e7[ +1 ] 15[ +1 ]=0x5ec2e75ec2e7 "
			  "close,3,name=\"SECRET\"[ +1 ] custom:hit,who=SECRET mark:\"SECRET\" "
			  "exec:/SECRET sample:main mem:load,at=0x10,phys=0x5ec2e75ec2e7,in=main "
			  "mem:load,mapping=/SECRET,in=main @100 )");
	plant_in_catalog(builder.writer);
	return trace_builder_open(&builder);
}

// Every section of the file unpacked, and then what readers make of the coded ones.
static struct buffer all_contents(const struct buffer *file)
{
	struct loose_chunks chunks = split_chunks(file);
	ZSTD_DCtx *decompressor = ZSTD_createDCtx();
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	struct buffer all = { 0 };

	VECTOR_FOR_EACH(chunk, &chunks) {
		struct sections sections;

		assert_ok(sections_parse(chunk->payload, chunk->header.payload_size, &sections));
		for (struct section *section = sections.by_tag;
		     section < sections.by_tag + SECTION_TAGS; section++) {
			if (section->size)
				assert_ok(section_unpack(section, decompressor,
							 buffer_reserve(&all, section->size)));
			all.size += section->size;
		}
	}
	ZSTD_freeDCtx(decompressor);
	VECTOR_DEINIT(&chunks);
	assert_ok(trace_from_bytes(file->bytes, file->size, &trace));
	assert_ok(check_trace(trace));

	AUTO_FREE char *events = describe_all(trace, &everything);

	buffer_put_text(&all, events);
	return all;
}

static bool holds(const struct buffer *all, const void *bytes, size_t size)
{
	return memmem(all->bytes, all->size, bytes, size);
}

static void assert_secrets(struct trace *trace, bool redacts)
{
	static const char *const texts[] = { "SECRET", "8badf00d", "ffffffff81", "5ec2e7",
					     "ksys_write" };
	static const uint64_t coded[] = { KERNEL_ADDRESS, SECRET_NUMBER };
	CLEANUP(buffer_deinit) struct buffer file = { 0 };

	assert_ok(cut_bytes(trace, &everything, redacts, &file));

	CLEANUP(buffer_deinit) struct buffer all = all_contents(&file);
	uint8_t leb[LEB_BYTES_MAX];

	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		assert_int_equal(holds(&all, texts[i], strlen(texts[i])), !redacts);
	for (size_t i = 0; i < ARRAY_LENGTH(coded); i++)
		assert_int_equal(holds(&all, leb, (size_t)(store_uleb(leb, coded[i]) - leb)),
				 !redacts);
	assert_int_equal(holds(&all, &(uint64_t){ KERNEL_ADDRESS }, sizeof(uint64_t)), !redacts);
	assert_int_equal(holds(&all, &(uint64_t){ SCRIPTED_PARENT_IP }, sizeof(uint64_t)),
			 !redacts);
}

static void redaction_leaves_no_secret_in_the_file(void **state)
{
	AUTO_DESTROY(trace) struct trace *trace = trace_with_secrets();

	assert_secrets(trace, false);
	assert_secrets(trace, true);
}

static void redacting_twice_changes_no_event(void **state)
{
	AUTO_DESTROY(trace) struct trace *trace = trace_with_secrets();
	AUTO_DESTROY(trace) struct trace *once = cut_of(trace, &everything, true);
	AUTO_DESTROY(trace) struct trace *twice = cut_of(once, &everything, true);
	AUTO_DESTROY(trace) struct trace *copied = cut_of(once, &everything, false);

	assert_same_events(twice, once, &everything);
	assert_true(copied->cut.flags & CUT_REDACTED);
}

static void texts_keep_what_is_harmless(void **state)
{
	static const struct {
		const char *(*redact)(struct text_pool *pool, const char *text);
		const char *text, *kept;
	} cases[] = {
		{ redact_name, "py::run:/srv/my app/x.py", "py::run:[redacted]/x.py" },
		{ redact_name, "net/http.(*conn).serve", "net/http.(*conn).serve" },
		{ redact_name, "app+0x401000", "app+0x401000" },
		{ redact_name, "run::hff00112233445566", "run::hff00112233445566" },
		{ redact_kernel_name, "vfs_read+0x1f", "vfs_read+0x1f" },
		{ redact_kernel_name, "[kernel]+0xc1000000", "[kernel]+[redacted]" },
		{ redact_sentence, "the thread's ring was full", "the thread's ring was full" },
		{ redact_sentence, "no code at 0x1000 in app", "no code at [redacted]" },
		{ redact_command, "/opt/bin/db", "db" },
		{ redact_command, "./db --key 'a b'", "db [redacted]" },
		{ redact_command, "'db: alice idle'", "[redacted]" },
	};
	CLEANUP(text_pool_deinit) struct text_pool pool = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		assert_string_equal(cases[i].redact(&pool, cases[i].text), cases[i].kept);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_has_the_events_of_its_window),
		cmocka_unit_test(so_has_a_cut_of_each_golden_file),
		cmocka_unit_test(damage_becomes_gaps),
		cmocka_unit_test(deep_stacks_can_be_sought_in_a_cut),
		cmocka_unit_test(a_cut_by_function_has_the_filtered_totals),
		cmocka_unit_test(a_cut_of_any_damage_has_the_same_totals),
		cmocka_unit_test(the_catalog_holds_only_what_is_used),
		cmocka_unit_test(redaction_leaves_no_secret_in_the_file),
		cmocka_unit_test(redacting_twice_changes_no_event),
		cmocka_unit_test(texts_keep_what_is_harmless),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
