// A kernel's code, from a kcore_dir or a vmlinux, and its build ids.
#include <elf.h>
#include <pthread.h>
#include <sys/stat.h>

#include "../fuzz/kernel_check.h"
#include "base/numbers.h"
#include "patch_sample.h"
#include "symbols/kernel/build_id.h"
#include "symbols/kernel/code.h"
#include "symbols/kernel/files.h"
#include "symbols/kernel/kcore_dir.h"
#include "symbols/kernel/table.h"

#define KERNEL UINT64_C(0xffffffff81000000)
#define MOVED UINT64_C(0xffffffff9a200000)
#define SAMPLE_ID "00112233445566778899aabbccddeeff"

enum {
	PAGE = 4096,
	SPACE = 24 * PAGE,
	SEGMENT_COUNT = 6,
	THREAD_COUNT = 4,
};

static const char kallsyms[] = "ffffffff81000000 T startup_64\n";

// What a kcore should give at KERNEL and above.
struct model {
	uint8_t bytes[SPACE];
	bool present[SPACE];
	struct buffer file;
};

// Segments are unaligned, out of order, and may touch or overlap. Some pages are zeroes.
static struct model *model_new(uint64_t seed)
{
	struct model *model = NEW(struct model);
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB },
		.e_type = ET_CORE,
		.e_machine = EM_AARCH64,
		.e_phoff = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = SEGMENT_COUNT,
	};
	Elf64_Phdr table[SEGMENT_COUNT];
	uint64_t offset = sizeof(header) + sizeof(table), end = 0;

	for (size_t at = 0; at < SPACE; at++)
		model->bytes[at] = at / PAGE % 7 == 3 ? 0 : (uint8_t)(random_next(&seed) | 1);
	for (size_t i = 0; i < SEGMENT_COUNT; i++) {
		uint64_t start = i % 3 == 1 ? end : random_below(&seed, SPACE);
		uint64_t size = random_below(&seed, i % 2 ? 5 * PAGE : PAGE / 2);

		end = smaller(start + size, SPACE);
		table[i] = (Elf64_Phdr){ PT_LOAD, PF_X, offset, KERNEL + start, 0, end - start };
		offset += end - start;
		for (uint64_t at = start; at < end; at++)
			model->present[at] = model->bytes[at] != 0;
	}
	buffer_put(&model->file, &header, sizeof(header));
	buffer_put(&model->file, table, sizeof(table));
	for (size_t i = 0; i < SEGMENT_COUNT; i++)
		buffer_put(&model->file, model->bytes + (table[i].p_vaddr - KERNEL),
			   table[i].p_filesz);
	return model;
}

static void model_destroy(struct model *model)
{
	buffer_deinit(&model->file);
	free(model);
}
DEFINE_AUTO_DESTROY(model)

static void put_kcore_dir(const char *folder, const struct model *model)
{
	scratch_put(folder, "kallsyms", kallsyms, strlen(kallsyms));
	scratch_put(folder, "kcore", model->file.bytes, model->file.size);
}

static struct error *open_code(const char *folder, struct kernel_code **code)
{
	AUTO_DESTROY(kernel_symbols) struct kernel_symbols *symbols = NULL;

	TRY(kernel_symbols_read(folder, &symbols));
	return kernel_code_open(folder, symbols, code);
}

struct reader {
	const struct model *model;
	struct kernel_code *code;
	uint64_t seed;
	unsigned wrong;
	pthread_t thread;
};

static void *read_at_random(void *context)
{
	struct reader *reader = context;

	for (int i = 0; i < 100; i++) {
		size_t at = random_below(&reader->seed, SPACE), there = 0;
		size_t wanted = random_below(&reader->seed, i % 2 ? 16 : 3 * PAGE);
		const uint8_t *bytes;
		size_t got = kernel_code_at(reader->code, KERNEL + at, wanted, &bytes);

		while (there < wanted && at + there < SPACE && reader->model->present[at + there])
			there++;
		reader->wrong +=
			got != there || (got && memcmp(bytes, reader->model->bytes + at, got) != 0);
	}
	return NULL;
}

static void check_against_model(const char *folder, const struct model *model)
{
	AUTO_DESTROY(kernel_code) struct kernel_code *code = NULL;
	struct reader readers[THREAD_COUNT];
	unsigned wrong = 0;

	assert_ok(open_code(folder, &code));
	for (size_t i = 0; i < THREAD_COUNT; i++) {
		readers[i] = (struct reader){ model, code, i / 2 };
		assert_int_equal(
			pthread_create(&readers[i].thread, NULL, read_at_random, &readers[i]), 0);
	}
	for (size_t i = 0; i < THREAD_COUNT; i++) {
		pthread_join(readers[i].thread, NULL);
		wrong += readers[i].wrong;
	}
	assert_int_equal(wrong, 0);
	assert_int_equal(kernel_code_machine(code), EM_AARCH64);
	assert_ok(kernel_code_check(code));
}

static void threads_read_what_a_kcore_and_its_saved_copy_hold(void **state)
{
	for (uint64_t round = 0; round < 40; round++) {
		AUTO_DESTROY(model) struct model *model = model_new(round);
		AUTO_FREE char *copy = xasprintf("%s/copy%lu/", (char *)*state, round);

		put_kcore_dir(*state, model);
		check_against_model(*state, model);
		assert_ok(kcore_dir_save(*state, copy));
		check_against_model(copy, model);
	}
}

static void saving_replaces_nothing(void **state)
{
	AUTO_DESTROY(model) struct model *model = model_new(1);
	AUTO_FREE char *link = xasprintf("%s/link", (char *)*state);
	AUTO_FREE char *target = xasprintf("%s/target", (char *)*state);
	AUTO_FREE char *inside = xasprintf("%s/kcore_dir", target);

	put_kcore_dir(*state, model);
	assert_int_equal(symlink(target, link), 0);
	assert_fails(kcore_dir_save(*state, link), "it exists");
	assert_fails(kcore_dir_save(*state, *state), "it exists");
	assert_fails(kcore_dir_save(*state, inside), "cannot create");
	assert_fails(kcore_dir_save(*state, ""), "empty");
	assert_int_not_equal(access(target, F_OK), 0);
}

static void a_change_of_modules_is_noticed(void **state)
{
	static const char *const texts[] = { "m 4096 7 a,b, Live 0xffffffffc0000000\n",
					     "m 4096 0 - Live 0xffffffffc0008000\n", "" };
	CLEANUP(buffer_deinit) struct buffer before = { 0 };

	buffer_put_text(&before, "m 4096 0 - Live 0xffffffffc0000000\n");
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
		scratch_put(*state, "modules", texts[i], strlen(texts[i]));
		if (i)
			assert_fails(kernel_modules_check_unchanged(*state, &before), "unloaded");
		else
			assert_ok(kernel_modules_check_unchanged(*state, &before));
	}
}

static void a_missing_or_cut_kcore_is_an_error(void **state)
{
	AUTO_DESTROY(model) struct model *model = model_new(1);
	AUTO_DESTROY(kernel_code) struct kernel_code *code = NULL;
	AUTO_FREE char *path = xasprintf("%s/kcore", (char *)*state);
	uint64_t address = 0;

	scratch_put(*state, "kallsyms", kallsyms, strlen(kallsyms));
	assert_fails(open_code(*state, &code), "kcore: No such file");
	assert_int_equal(mkfifo(path, 0600), 0);
	assert_fails(open_code(*state, &code), "not a regular file");
	scratch_put(*state, "kcore", model->file.bytes, model->file.size - 1);
	assert_fails(open_code(*state, &code), "cut short");
	put_kcore_dir(*state, model);
	assert_ok(open_code(*state, &code));
	assert_int_equal(truncate(path, 0), 0);
	assert_false(kernel_code_next(code, &address));
	assert_fails(kernel_code_check(code), "cut short while it was being read");
}

static struct vmlinux *open_vmlinux(const char *name)
{
	AUTO_FREE char *path = sample_path(name);
	struct vmlinux *image = NULL;

	assert_ok(vmlinux_open(path, &image));
	return image;
}

static void a_vmlinux_is_read_at_its_offset(void **state)
{
	// The kernel may also run below the address that it was linked for.
	static const uint64_t places[] = { KERNEL, MOVED, UINT64_C(0xffff800008000000) };

	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		AUTO_DESTROY(kernel_symbols) struct kernel_symbols *symbols = NULL;
		AUTO_DESTROY(kernel_code) struct kernel_code *code = NULL;
		struct vmlinux *image = open_vmlinux("vmlinux_sample");
		const uint8_t *bytes;
		uint64_t offset;

		assert_ok(vmlinux_find_offset(image, "vfs_write", places[i] + 32, &offset));
		assert_int_equal(offset, places[i] - KERNEL);
		assert_ok(kernel_symbols_from_vmlinux(image, offset, &symbols));
		assert_ok(kernel_code_from_vmlinux(image, offset, &code));
		vmlinux_destroy(image);
		kernel_table_check(symbols);
		assert_string_equal(kernel_symbols_find(symbols, places[i] + 72)->name,
				    "vfs_write");
		assert_null(kernel_symbols_find(symbols, places[i] + 73));
		assert_int_equal(kernel_symbols_find(symbols, places[i] + 80)->size, 32);
		assert_false(kernel_symbols_named(symbols, "jiffies", NULL)->is_code);
		assert_null(kernel_symbols_named(symbols, "a_constant", NULL));
		assert_int_equal(symbols->modules.items[0].start, places[i]);
		assert_int_equal(symbols->modules.items[0].size, 112);
		assert_int_equal(kernel_code_at(code, places[i] + 72, PAGE, &bytes), 40);
		assert_memory_equal(bytes, "\x55\xcc", 2);
		assert_int_equal(kernel_code_at(code, places[i] - 1, PAGE, &bytes), 0);
	}
}

static void the_wrong_vmlinux_is_refused(void **state)
{
	AUTO_DESTROY(vmlinux) struct vmlinux *image = open_vmlinux("vmlinux_sample");
	AUTO_FREE char *text = xasprintf("%s/vmlinuz", (char *)*state);
	struct vmlinux *other = NULL;
	uint64_t offset;

	assert_ok(vmlinux_check_build_id(image, SAMPLE_ID));
	assert_ok(vmlinux_check_build_id(image, SAMPLE_ID "00000000"));
	assert_fails(vmlinux_check_build_id(image, SAMPLE_ID "00000001"), "another kernel");
	assert_fails(vmlinux_check_build_id(image, "0011"), "another kernel");
	assert_fails(vmlinux_find_offset(image, "_text", 0, &offset), "hid the address");
	assert_fails(vmlinux_find_offset(image, "_text", MOVED + 8, &offset), "cannot have run");
	assert_fails(vmlinux_find_offset(image, "_text", 0x400000, &offset), "cannot have run");
	assert_fails(vmlinux_find_offset(image, "absent", MOVED, &offset), "no symbol absent");
	assert_fails(vmlinux_open("/proc/self/exe", &other), "is not a kernel");
	scratch_put(*state, "vmlinuz", "MZ", 2);
	assert_fails(vmlinux_open(text, &other), "a vmlinuz is compressed");
}

// Another owner's note of the same type comes first.
static const char notes[] = "\6\0\0\0\1\0\0\0\3\0\0\0Linux\0\0\0\7\0\0\0"
			    "\4\0\0\0\3\0\0\0\3\0\0\0GNU\0\xab\xcd\x01";

static void build_ids_come_from_notes(void **state)
{
	AUTO_FREE char *own = NULL;
	AUTO_FREE char *of_module = NULL;
	char *none = NULL;

	scratch_put(*state, "kernel/notes", notes, sizeof(notes));
	scratch_put(*state, "module/m/notes/.note.gnu.build-id", notes + 24, sizeof(notes) - 24);
	assert_ok(kernel_build_id_read(*state, KERNEL_OWN_MODULE, &own));
	assert_ok(kernel_build_id_read(*state, "m", &of_module));
	assert_string_equal(own, "abcd01");
	assert_string_equal(of_module, "abcd01");
	assert_ok(kernel_build_id_read(*state, "absent", &none));
	assert_null(none);
	assert_fails(kernel_build_id_read(*state, "../kernel", &none), "not a module's name");
}

// Changes fall on the first and last bytes, where headers and tables are.
static void check_damage(const char *folder, enum kernel_input input, const struct buffer *whole,
			 size_t head, size_t tail)
{
	size_t accepted = 0, rounds = 600;

	assert_true(kernel_check_bytes(folder, input, whole->bytes, whole->size));
	for (uint64_t round = 0; round < rounds; round++) {
		CLEANUP(buffer_deinit) struct buffer copy = { 0 };
		uint64_t seed = round;

		buffer_put(&copy, whole->bytes, whole->size);
		for (uint64_t left = 1 + random_below(&seed, 4); left; left--) {
			size_t at = random_below(&seed, head + tail);
			uint64_t value = random_any_width(&seed);

			at = at < head ? at : copy.size - 1 - (at - head);
			value = random_below(&seed, 4) ? value : ~value;
			memcpy(copy.bytes + at, &value, left % 2 ? 1 : smaller(8, copy.size - at));
		}
		accepted +=
			kernel_check_bytes(folder, input, copy.bytes,
					   round % 8 ? copy.size : random_below(&seed, copy.size));
	}
	assert_in_range(accepted, rounds / 20, rounds - rounds / 20);
}

static void damaged_files_give_an_error_or_a_sound_result(void **state)
{
	AUTO_DESTROY(model) struct model *model = model_new(1);
	AUTO_FREE char *folder = sample_path(".");
	CLEANUP(buffer_deinit) struct buffer image = { 0 };
	CLEANUP(buffer_deinit) struct buffer note_bytes = { 0 };

	assert_ok(kernel_file_read(folder, "vmlinux_sample", 1 << 20, &image));
	buffer_put(&note_bytes, notes, sizeof(notes));
	check_damage(*state, KERNEL_INPUT_KCORE, &model->file,
		     sizeof(Elf64_Ehdr) + SEGMENT_COUNT * sizeof(Elf64_Phdr), 0);
	check_damage(*state, KERNEL_INPUT_VMLINUX, &image, sizeof(Elf64_Ehdr), 900);
	check_damage(*state, KERNEL_INPUT_NOTES, &note_bytes, sizeof(notes), 0);
}

static int make_folder(void **state)
{
	*state = scratch_create();
	return 0;
}

static int remove_folder(void **state)
{
	scratch_remove(*state);
	return 0;
}

#define FOLDER_TEST(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(threads_read_what_a_kcore_and_its_saved_copy_hold),
		FOLDER_TEST(saving_replaces_nothing),
		FOLDER_TEST(a_change_of_modules_is_noticed),
		FOLDER_TEST(a_missing_or_cut_kcore_is_an_error),
		FOLDER_TEST(a_vmlinux_is_read_at_its_offset),
		FOLDER_TEST(the_wrong_vmlinux_is_refused),
		FOLDER_TEST(build_ids_come_from_notes),
		FOLDER_TEST(damaged_files_give_an_error_or_a_sound_result),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
