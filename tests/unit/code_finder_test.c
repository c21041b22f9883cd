// Which file a recorded mapping leads to, and what is said when there is none.
#include <elf.h>
#include <sys/resource.h>

#include "code_fixture.h"
#include "sources/cpu.h"
#include "symbols/elf/vdso.h"

#define BASE UINT64_C(0x7f0000000000)
#define LIBRARY "code_sample.so"
#define PID 7

// Maps the page of `sample` that holds the function `plain`, and returns where that ran.
// The vDSO is mapped from its start.
static uint64_t map_sample(struct fixture *fixture, const char *sample, const char *path,
			   const char *build_id)
{
	uint64_t offset = offset_of_filling(sample, 0x11);
	uint64_t skipped = path[0] == '[' ? 0 : offset & ~UINT64_C(4095);

	restart(fixture);
	code_map_add(fixture->map, PID, 0,
		     &(struct code_mapping){ BASE,
					     BASE + (offset | 4095) + 1 - skipped,
					     skipped,
					     { path, build_id, PID } });
	return BASE + offset - skipped;
}

// "code", "names", or why there is neither.
static const char *outcome_with(struct fixture *fixture, const char *sample, const char *path,
				const char *build_id)
{
	uint64_t address = map_sample(fixture, sample, path, build_id);
	const struct code_function *function = code_map_function(fixture->map, PID, 0, address);
	struct code_place place;

	assert_true(code_map_find(fixture->map, PID, 0, address, &place));
	int byte = byte_at(place.image, address - place.bias);

	if (strcmp(function->symbol, "plain") == 0 && function->address == address - place.bias)
		return byte == 0x11 ? "code" : byte == -1 ? "names" : "wrong bytes";
	assert_string_equal(function->symbol, "[unknown]");
	assert_string_equal(function->module->path, path);
	assert_int_equal(byte, -1);
	assert_int_equal(address - place.bias, offset_of_filling(sample, 0x11));
	return code_image_absence(place.image, 0);
}

static const char *outcome(struct fixture *fixture, const char *path, const char *build_id)
{
	return outcome_with(fixture, LIBRARY, path, build_id);
}

static void only_the_recorded_build_is_used(void **state)
{
	struct fixture *fixture = *state;

	assert_string_equal(outcome(fixture, "/lib/a.so", SAMPLE_ID), "/lib/a.so was not found");
	assert_string_equal(absences(fixture),
			    "/lib/a.so was not found, so its functions have no names\n");
	put_sample(fixture, "root/lib/a.so", LIBRARY);
	assert_string_equal(outcome(fixture, "/lib/a.so", SAMPLE_ID), "code");
	assert_string_equal(absences(fixture), "");
	assert_string_equal(
		outcome(fixture, "/lib/a.so", "AABBCCDDEEFF00112233445566778899AABBCCDD"), "code");
	assert_string_equal(outcome(fixture, "/lib/a.so", WRONG_ID),
			    "/lib/a.so has another build id");
	assert_string_equal(outcome(fixture, "/lib/a.so", "aabbccdd"),
			    "/lib/a.so has another build id");
	put_sample(fixture, "root/lib/a.so", "code_sample_no_id.so");
	assert_string_equal(outcome(fixture, "/lib/a.so", SAMPLE_ID),
			    "/lib/a.so has another build id");
}

static void an_unused_file_is_not_spoken_of(void **state)
{
	map_sample(*state, LIBRARY, "/lib/a.so", SAMPLE_ID);
	assert_string_equal(absences(*state), "");
}

static void a_file_without_a_recorded_id_is_used_and_owned_up_to(void **state)
{
	struct fixture *fixture = *state;

	put_sample(fixture, "root/a.so", LIBRARY);
	assert_string_equal(outcome(fixture, "/a.so", NULL), "code");
	assert_holds(absences(fixture), "/a.so was used unchecked");
	assert_string_equal(outcome(fixture, "/a.so", "0000000000000000000000000000000000000000"),
			    "code");
	fixture->search.is_live = true;
	assert_string_equal(outcome(fixture, "/a.so", NULL), "code");
	assert_string_equal(absences(fixture), "");
}

static void ids_may_be_padded_or_cut(void **state)
{
	struct fixture *fixture = *state;
	const char *sample = "code_sample_short_id.so";

	put_sample(fixture, "root/short.so", sample);
	put_sample(fixture, "cache/.build-id/01/23456789abcdef/elf", sample);
	for (const char *const *path = (const char *[]){ "/short.so", "/gone.so", NULL }; *path;
	     path++) {
		assert_string_equal(outcome_with(fixture, sample, *path, "0123456789abcdef"),
				    "code");
		assert_string_equal(outcome_with(fixture, sample, *path,
						 "0123456789abcdef000000000000000000000000"),
				    "code");
	}
	assert_holds(outcome_with(fixture, sample, "/short.so",
				  "0123456789abcdef000000000000000000000001"),
		     "another build id");
	sample = "code_sample_long_id.so";
	put_sample(fixture, "root/long.so", sample);
	assert_string_equal(outcome_with(fixture, sample, "/long.so", SAMPLE_ID), "code");
	assert_holds(outcome_with(fixture, sample, "/long.so", WRONG_ID), "another build id");
}

static void a_deleted_file_needs_its_build_id(void **state)
{
	struct fixture *fixture = *state;

	put_sample(fixture, "root/a.so", LIBRARY);
	assert_string_equal(outcome(fixture, "/a.so (deleted)", NULL), "/a.so was deleted");
	assert_string_equal(outcome(fixture, "/a.so (deleted)", SAMPLE_ID), "code");
	assert_string_equal(code_map_function(fixture->map, PID, 0, BASE)->module->name, "a.so");
}

static void every_layout_of_the_cache_serves(void **state)
{
	struct fixture *fixture = *state;

	put_sample(fixture, "root/a.so", "code_sample_short_id.so");
	put_sample(fixture, CACHED, LIBRARY);
	assert_string_equal(outcome(fixture, "/a.so", SAMPLE_ID), "code");
	put_sample(fixture, "cache/old.so/" SAMPLE_ID, LIBRARY);
	put_link(fixture, CACHED, "../../old.so/" SAMPLE_ID);
	assert_string_equal(outcome(fixture, "/a.so", SAMPLE_ID), "code");
	put_sample(fixture, "cache/new.so/" SAMPLE_ID "/elf", LIBRARY);
	put_link(fixture, CACHED, "../../new.so/" SAMPLE_ID);
	assert_string_equal(outcome(fixture, "/a.so", SAMPLE_ID), "code");
	put_sample(fixture, "cache/new.so/" SAMPLE_ID "/elf", "code_sample_short_id.so");
	assert_holds(outcome(fixture, "/a.so", SAMPLE_ID), "another build id");
	put_sample(fixture, "cache/new.so/" SAMPLE_ID "/vdso", LIBRARY);
	assert_string_equal(outcome(fixture, "[vdso]", SAMPLE_ID), "code");
}

static void a_damaged_copy_gives_way_to_a_whole_one(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(buffer_deinit) struct buffer bytes = sample_bytes(LIBRARY);

	scratch_put(fixture->folder, "root/a.so", bytes.bytes, bytes.size / 2);
	assert_holds(outcome(fixture, "/a.so", SAMPLE_ID), "/a.so is cut short");
	put_sample(fixture, CACHED "/elf", LIBRARY);
	assert_string_equal(outcome(fixture, "/a.so", SAMPLE_ID), "code");
}

static const char *static_name(struct fixture *fixture)
{
	uint64_t plain = map_sample(fixture, LIBRARY, "/a.so", SAMPLE_ID);

	return code_map_function(fixture->map, PID, 0, plain + 48)->symbol;
}

static void debug_files_give_names(void **state)
{
	static const char *const places[] = {
		CACHED "/debug",
		"root/usr/lib/debug/.build-id/aa/bbccddeeff00112233445566778899aabbccdd.debug",
	};
	struct fixture *fixture = *state;

	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		put_sample(fixture, "root/a.so", "code_sample_stripped.so");
		assert_string_equal(static_name(fixture), "outer");
		put_sample(fixture, places[i], "code_sample.debug");
		assert_string_equal(static_name(fixture), "nested");
		unlink(inside(fixture, "root/a.so"));
		assert_string_equal(outcome(fixture, "/a.so", SAMPLE_ID), "names");
		assert_string_equal(absences(fixture),
				    "/a.so was not found, so its code was not decoded\n");
		unlink(inside(fixture, places[i]));
	}
}

static void files_of_other_cpus_give_names_alone(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(buffer_deinit) struct buffer bytes = sample_bytes(LIBRARY);

	put_sample(fixture, "root/a.so", "code_sample_i386.so");
	assert_string_equal(outcome_with(fixture, "code_sample_i386.so", "/a.so", SAMPLE_ID),
			    "names");
	((Elf64_Ehdr *)bytes.bytes)->e_machine = EM_AARCH64;
	scratch_put(fixture->folder, "root/a.so", bytes.bytes, bytes.size);
	assert_string_equal(outcome(fixture, "/a.so", SAMPLE_ID), "names");
	assert_holds(absences(fixture), "/a.so is not x86-64 code");
}

static void nothing_leads_out_of_the_sysroot(void **state)
{
	struct fixture *fixture = *state;
	const char *outside = inside(fixture, "outside.so");
	const char *paths[] = { outside,     "/../outside.so", "../outside.so",        "/absolute",
				"/relative", "/up/outside.so", "/lib/../../outside.so" };

	put_sample(fixture, "outside.so", LIBRARY);
	put_sample(fixture, "root/lib/real.so", LIBRARY);
	put_link(fixture, "root/absolute", outside);
	put_link(fixture, "root/relative", "../outside.so");
	put_link(fixture, "root/up", "..");
	for (size_t i = 0; i < ARRAY_LENGTH(paths); i++)
		assert_holds(outcome(fixture, paths[i], SAMPLE_ID), "was not found");

	put_link(fixture, "root/usr/lib64", "/lib");
	put_link(fixture, "root/lib/a.so", "../../../usr/./lib64//real.so");
	assert_string_equal(outcome(fixture, "/usr/lib64/a.so", SAMPLE_ID), "code");
	put_link(fixture, "root/loop", "/loop");
	assert_string_equal(outcome(fixture, "/loop", NULL), "/loop cannot be opened");

	fixture->search.sysroot = NULL;
	assert_string_equal(outcome(fixture, outside, SAMPLE_ID), "code");
	fixture->search.sysroot = inside(fixture, "missing");
	assert_holds(outcome(fixture, outside, SAMPLE_ID), "was not found");
	assert_fails(code_finder_check(fixture->finder), "missing as a sysroot");
}

static void only_regular_files_are_opened(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(mkfifo(inside(fixture, "root/pipe"), 0600), 0);
	put_text(fixture, "root/text", "hello");
	assert_string_equal(outcome(fixture, "/pipe", NULL), "/pipe is not a regular file");
	assert_string_equal(outcome(fixture, "/text", NULL), "/text is not an ELF file");
	fixture->search.sysroot = NULL;
	assert_holds(outcome(fixture, inside(fixture, "root/pipe"), NULL), "not a regular file");
	assert_string_equal(outcome(fixture, "/dev/null", NULL), "/dev/null is not a regular file");
}

static struct code_image *numbered_image(struct fixture *fixture, size_t number)
{
	AUTO_FREE char *path = xasprintf("/%zu.so", number);

	return code_finder_file(fixture->finder, &(struct recorded_file){ path, SAMPLE_ID });
}

static void there_may_be_more_files_than_descriptors(void **state)
{
	struct fixture *fixture = *state;
	struct rlimit limit;
	struct code_place place;

	put_sample(fixture, CACHED "/elf", "code_sample_stripped.so");
	put_sample(fixture, CACHED "/debug", "code_sample.debug");
	getrlimit(RLIMIT_NOFILE, &limit);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, limit.rlim_max }), 0);
	uint64_t plain = map_sample(fixture, LIBRARY, "/a.so", SAMPLE_ID);

	assert_true(code_map_find(fixture->map, PID, 0, plain, &place));
	plain -= place.bias;
	for (size_t i = 0; i < 300; i++)
		assert_string_equal(name_at(numbered_image(fixture, i), plain + 48), "nested");
	for (size_t i = 0; i < 299; i++)
		assert_int_equal(byte_at(numbered_image(fixture, i), plain), 0x11);
	put_sample(fixture, CACHED "/elf", LIBRARY);
	assert_int_equal(byte_at(numbered_image(fixture, 298), plain), 0x11);
	assert_int_equal(byte_at(numbered_image(fixture, 299), plain), -1);
	assert_string_equal(absences(fixture), "/299.so changed while it was being read, so its "
					       "code was not decoded\n");
	setrlimit(RLIMIT_NOFILE, &limit);
}

static bool has_vdso(struct fixture *fixture, uint64_t start, const char *build_id)
{
	struct code_place place;

	restart(fixture);
	code_map_add(fixture->map, PID, 0,
		     &(struct code_mapping){ start, start + 8192, start, { "[vdso]", build_id } });
	assert_true(code_map_find(fixture->map, PID, 0, start, &place));
	return byte_at(place.image, start - place.bias) == ELFMAG0;
}

static void our_own_vdso_serves_only_if_it_is_the_one(void **state)
{
	struct fixture *fixture = *state;
	AUTO_DESTROY(elf_file) struct elf_file *own = NULL;

	if (this_cpu.abi != ABI_X86_64) {
		fixture->search.is_live = true;
		assert_false(has_vdso(fixture, BASE, NULL));
		return;
	}
	assert_ok(vdso_open(&own));
	assert_false(has_vdso(fixture, BASE, NULL));
	assert_int_equal(has_vdso(fixture, BASE, own->build_id), own->build_id != NULL);
	fixture->search.is_live = true;
	assert_true(has_vdso(fixture, BASE, NULL));
	assert_false(has_vdso(fixture, BASE, WRONG_ID));
	assert_false(has_vdso(fixture, 0xf7f00000, NULL));
}

static const char *jit_name(struct fixture *fixture, int32_t pid, uint64_t address)
{
	restart(fixture);
	code_map_add(fixture->map, pid, 0,
		     &(struct code_mapping){ 0x1000, 0x9000, 0x1000, { "//anon", NULL, pid } });
	return code_map_function(fixture->map, pid, 0, address)->symbol;
}

static void made_code_is_named_by_its_map(void **state)
{
	struct fixture *fixture = *state;

	put_text(fixture, "root/tmp/perf-7.map",
		 "2000 20 old\nnonsense\n\n0x1000 0x10 JS:*fib a.js:1\n2000 10 new\n"
		 "ffffffffffffff00 ffff wraps\n3000 10 cut sho");
	assert_string_equal(jit_name(fixture, 7, 0x100f), "JS:*fib a.js:1");
	assert_string_equal(jit_name(fixture, 7, 0x1010), "[unknown]");
	assert_string_equal(jit_name(fixture, 7, 0x2000), "new");
	assert_string_equal(jit_name(fixture, 7, 0x3000), "[unknown]");
	assert_string_equal(absences(fixture), "");
	assert_int_equal(byte_at(code_map_function(fixture->map, 7, 0, 0x1000)->image, 0x1000), -1);
	assert_string_equal(jit_name(fixture, 8, 0x1000), "[unknown]");
	assert_holds(absences(fixture), "/tmp/perf-8.map was not found");
}

static int open_in_fixture(void *context, const char *path)
{
	AUTO_FREE char *whole = xasprintf("%s/root%s", ((struct fixture *)context)->folder, path);

	return own_file_opener.open(NULL, whole);
}

static void a_map_that_may_be_anothers_is_not_read(void **state)
{
	struct fixture *fixture = *state;
	static struct file_opener opener = { .open = open_in_fixture };

	opener.context = fixture;
	fixture->search = (struct code_search){ .opener = &opener };
	put_text(fixture, "root/tmp/perf-7.map", "1000 10 fib\n");
	assert_string_equal(jit_name(fixture, 7, 0x1000), "[unknown]");
	assert_holds(absences(fixture), "another machine or boot");
	fixture->search.is_live = true;
	assert_string_equal(jit_name(fixture, 7, 0x1000), "fib");
	if (chown(inside(fixture, "root/tmp/perf-7.map"), 54321, 54321))
		return; // only root can give a file away
	assert_string_equal(jit_name(fixture, 7, 0x1000), "[unknown]");
	assert_holds(absences(fixture), "belongs to another user");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(only_the_recorded_build_is_used),
		FIXTURE_TEST(an_unused_file_is_not_spoken_of),
		FIXTURE_TEST(a_file_without_a_recorded_id_is_used_and_owned_up_to),
		FIXTURE_TEST(ids_may_be_padded_or_cut),
		FIXTURE_TEST(a_deleted_file_needs_its_build_id),
		FIXTURE_TEST(every_layout_of_the_cache_serves),
		FIXTURE_TEST(a_damaged_copy_gives_way_to_a_whole_one),
		FIXTURE_TEST(debug_files_give_names),
		FIXTURE_TEST(files_of_other_cpus_give_names_alone),
		FIXTURE_TEST(nothing_leads_out_of_the_sysroot),
		FIXTURE_TEST(only_regular_files_are_opened),
		FIXTURE_TEST(there_may_be_more_files_than_descriptors),
		FIXTURE_TEST(our_own_vdso_serves_only_if_it_is_the_one),
		FIXTURE_TEST(made_code_is_named_by_its_map),
		FIXTURE_TEST(a_map_that_may_be_anothers_is_not_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
