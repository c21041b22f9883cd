// The kernel's image, from each source of names and code.
#include <elf.h>

#include "code_fixture.h"
#include "symbols/kernel/build_id.h"
#include "symbols/kernel/symbols.h"

#define LINKED UINT64_C(0xffffffff81000000)
#define MOVED UINT64_C(0xffffffff9a200000)
#define MODULE UINT64_C(0xffffffffc0100000)
#define PROGRAM UINT64_C(0xffffffffc0200000)
#define MODULE_PATH "/lib/modules/6.1/snd-toy.ko"

static const char kallsyms[] = "ffffffff9a200000 T _stext\n"
			       "ffffffff9a200000 T __pfx_vfs_write\n"
			       "ffffffff9a200010 T vfs_write\n"
			       "ffffffff9a200020 t show\n"
			       "ffffffff9a200030 t show\n"
			       "ffffffff9a200040 t vfs_write.cold\n"
			       "ffffffff9a200050 t show.cold\n"
			       "ffffffff9a200060 T _etext\n"
			       "ffffffffc0100000 t show\t[snd_toy]\n"
			       "ffffffffc0100010 t show.cold\t[snd_toy]\n"
			       "ffffffffc0200000 t bpf_prog_1\t[bpf]\n";

static void put_kcore_dir(struct fixture *fixture, uint16_t machine)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segments[2];
		uint8_t text[2][0x60];
	} core = {
		{ { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB },
		  ET_CORE,
		  machine,
		  .e_phoff = sizeof(Elf64_Ehdr),
		  .e_phentsize = sizeof(Elf64_Phdr),
		  .e_phnum = 2 },
	};

	for (size_t i = 0; i < 2; i++) {
		core.segments[i] = (Elf64_Phdr){ PT_LOAD,
						 PF_X,
						 (size_t)(core.text[i] - (uint8_t *)&core),
						 i ? MODULE : MOVED,
						 0,
						 sizeof(core.text[i]) };
		memset(core.text[i], 0x70 + (int)i, sizeof(core.text[i]));
	}
	scratch_put(fixture->folder, "saved/kcore", &core, sizeof(core));
	put_text(fixture, "saved/kallsyms", kallsyms);
	put_text(fixture, "saved/modules", "snd_toy 8192 0 - Live 0xffffffffc0100000\n");
	fixture->search.kcore_dir = inside(fixture, "saved");
}

static struct code_image *record(struct fixture *fixture, const char *build_id, uint64_t start)
{
	restart(fixture);
	code_finder_set_kernel(fixture->finder,
			       &(struct recorded_kernel){ build_id, "6.1", "_stext", start });
	return code_finder_kernel(fixture->finder);
}

static void record_module(struct fixture *fixture, const char *path, const char *build_id,
			  uint64_t start)
{
	code_finder_add_kernel_module(fixture->finder, &(struct recorded_file){ path, build_id },
				      start, start + 8192);
}

static const char *place_of(struct fixture *fixture, uint64_t address)
{
	const struct code_function *function = code_map_function(fixture->map, 1, 0, address);

	assert_true(function->module->is_kernel);
	return keep(fixture, xasprintf("%s %s", function->module->name, function->symbol));
}

static void a_kcore_dir_gives_everything(void **state)
{
	struct fixture *fixture = *state;

	put_kcore_dir(fixture, EM_X86_64);
	struct code_image *image = record(fixture, SAMPLE_ID, MOVED);

	assert_ok(code_finder_check(fixture->finder));
	assert_string_equal(name_at(image, MOVED), "(none)");
	assert_string_equal(place_of(fixture, MOVED + 0x1f), "vmlinux vfs_write");
	assert_string_equal(place_of(fixture, MOVED + 0x40), "vmlinux vfs_write");
	assert_string_equal(place_of(fixture, MOVED + 0x50), "vmlinux show.cold");
	assert_true(code_image_span(image, MOVED + 0x50).is_part);
	assert_string_equal(place_of(fixture, MOVED + 0x60), "vmlinux [unknown]");
	assert_string_equal(place_of(fixture, MODULE + 0x10), "snd_toy show");
	assert_string_equal(place_of(fixture, PROGRAM), "bpf bpf_prog_1");
	assert_int_equal(byte_at(image, MOVED), 0x70);
	assert_int_equal(byte_at(image, MODULE), 0x71);
	assert_string_equal(absences(fixture), "");
	assert_int_equal(byte_at(image, MODULE + 0x60), -1);
	assert_holds(code_image_absence(image, MODULE + 0x60), "module snd_toy");
	assert_ptr_equal(code_image_absence(image, MODULE + 0x60),
			 code_image_absence(image, MODULE + 0x61));
}

static void a_kcore_dir_that_does_not_fit_is_refused(void **state)
{
	struct fixture *fixture = *state;

	put_kcore_dir(fixture, EM_X86_64);
	assert_int_equal(byte_at(record(fixture, SAMPLE_ID, LINKED), MOVED), -1);
	assert_fails(code_finder_check(fixture->finder), "is of another boot");
	assert_string_equal(place_of(fixture, MOVED + 0x10), "vmlinux [unknown]");
	assert_holds(absences(fixture), "neither code nor names");
	put_text(fixture, "saved/kcore", "nonsense");
	record(fixture, SAMPLE_ID, MOVED);
	assert_fails(code_finder_check(fixture->finder), "kcore is damaged");
}

static void a_kcore_dir_without_our_code_still_gives_names(void **state)
{
	struct fixture *fixture = *state;

	put_kcore_dir(fixture, EM_AARCH64);
	assert_int_equal(byte_at(record(fixture, NULL, MOVED), MOVED), -1);
	assert_holds(absences(fixture), "not x86-64");
	unlink(inside(fixture, "saved/kcore"));
	record(fixture, NULL, MOVED);
	assert_ok(code_finder_check(fixture->finder));
	assert_string_equal(place_of(fixture, MOVED + 0x10), "vmlinux vfs_write");
	assert_string_equal(absences(fixture), "");
}

static void a_module_that_took_anothers_place_is_not_used(void **state)
{
	struct fixture *fixture = *state;

	put_kcore_dir(fixture, EM_X86_64);
	struct code_image *image = record(fixture, SAMPLE_ID, MOVED);

	record_module(fixture, "[earlier]", NULL, MODULE);
	assert_string_equal(place_of(fixture, MODULE), "earlier [unknown]");
	assert_int_equal(byte_at(image, MODULE), -1);
	assert_holds(absences(fixture), "the module earlier have no names");
}

static void a_named_kallsyms_is_moved_to_where_the_kernel_ran(void **state)
{
	struct fixture *fixture = *state;

	fixture->search.kallsyms = inside(fixture, "symbols.txt");
	record(fixture, NULL, MOVED);
	assert_fails(code_finder_check(fixture->finder), "symbols.txt");
	put_text(fixture, "symbols.txt", kallsyms);
	assert_string_equal(place_of(fixture, MODULE), "snd_toy show");
	record(fixture, NULL, LINKED);
	assert_ok(code_finder_check(fixture->finder));
	assert_string_equal(place_of(fixture, LINKED + 0x10), "vmlinux vfs_write");
	assert_string_equal(place_of(fixture, MODULE), "vmlinux [unknown]");
	assert_string_equal(place_of(fixture, MODULE + LINKED - MOVED), "vmlinux [unknown]");
	record(fixture, NULL, MOVED + 8);
	assert_fails(code_finder_check(fixture->finder), "is of another kernel");
}

static void a_cached_kallsyms_names_only_modules_that_lay_where_it_says(void **state)
{
	struct fixture *fixture = *state;

	for (const char *const *name = (const char *[]){ CACHED, CACHED "/kallsyms", NULL }; *name;
	     name++) {
		put_text(fixture, *name, kallsyms);
		record(fixture, SAMPLE_ID, MOVED);
		record_module(fixture, MODULE_PATH ".xz", NULL, MODULE);
		assert_string_equal(place_of(fixture, MOVED + 0x10), "vmlinux vfs_write");
		assert_string_equal(place_of(fixture, MODULE), "snd_toy show");
		assert_string_equal(place_of(fixture, PROGRAM), "vmlinux [unknown]");
		record(fixture, SAMPLE_ID, MOVED);
		record_module(fixture, MODULE_PATH, NULL, MODULE - 4096);
		assert_string_equal(place_of(fixture, MODULE), "snd_toy [unknown]");
		record(fixture, WRONG_ID, MOVED);
		assert_string_equal(place_of(fixture, MOVED + 0x10), "vmlinux [unknown]");
		unlink(inside(fixture, *name));
	}
}

// The sample's cold parts come before _stext, so its functions are found from there.
static void expect_sample_kernel(struct code_image *image, uint64_t start)
{
	static const char *const names[] = {
		"plain", "outer", "outer", "nested", "outer", "(none)"
	};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		assert_string_equal(name_at(image, start + 16 * i), names[i]);
	assert_int_equal(byte_at(image, start), 0x11);
}

// Where the sample's _stext was linked.
#define SAMPLE_START (LINKED + 0x40)

static void a_named_vmlinux_runs_at_the_recorded_offset(void **state)
{
	struct fixture *fixture = *state;

	fixture->search.vmlinux = keep(fixture, sample_path("code_sample_kernel"));
	expect_sample_kernel(record(fixture, SAMPLE_ID, MOVED + 0x40), MOVED + 0x40);
	assert_ok(code_finder_check(fixture->finder));
	assert_holds(absences(fixture), "lacks the changes");
	expect_sample_kernel(record(fixture, NULL, 0), SAMPLE_START);
	assert_holds(absences(fixture), "where KASLR put it");
	assert_holds(absences(fixture), "used unchecked");
	assert_int_equal(byte_at(record(fixture, WRONG_ID, SAMPLE_START), SAMPLE_START), -1);
	assert_fails(code_finder_check(fixture->finder), "is another kernel");
}

static void a_vmlinux_is_found_in_the_usual_places(void **state)
{
	static const char *const places[] = {
		CACHED "/elf",
		"root/boot/vmlinux-6.1",
		"root/usr/lib/debug/boot/vmlinux-6.1",
		"root/lib/modules/6.1/build/vmlinux",
	};
	struct fixture *fixture = *state;

	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		put_sample(fixture, places[i], "code_sample_kernel");
		expect_sample_kernel(record(fixture, SAMPLE_ID, MOVED + 0x40), MOVED + 0x40);
		assert_int_equal(byte_at(record(fixture, WRONG_ID, SAMPLE_START), SAMPLE_START),
				 -1);
		assert_int_equal(byte_at(record(fixture, SAMPLE_ID, 0), SAMPLE_START), -1);
		unlink(inside(fixture, places[i]));
	}
}

static void a_modules_file_gives_its_names(void **state)
{
	struct fixture *fixture = *state;

	put_sample(fixture, "root" MODULE_PATH, "code_sample.ko");
	record(fixture, NULL, 0);
	record_module(fixture, MODULE_PATH, SAMPLE_ID, MODULE);
	assert_string_equal(place_of(fixture, MODULE + 48), "snd_toy nested");
	assert_string_equal(place_of(fixture, MODULE + 80), "snd_toy [unknown]");
	// .text has 176 bytes, and the cold parts follow at the next multiple of 64.
	assert_string_equal(place_of(fixture, MODULE + 191), "snd_toy [unknown]");
	assert_string_equal(place_of(fixture, MODULE + 192 + 16), "snd_toy outer");
	record(fixture, NULL, 0);
	record_module(fixture, MODULE_PATH, WRONG_ID, MODULE);
	assert_string_equal(place_of(fixture, MODULE), "snd_toy [unknown]");
	assert_holds(absences(fixture), MODULE_PATH " has another build id");
}

static void the_running_kernel_names_only_its_own_build(void **state)
{
	struct fixture *fixture = *state;
	AUTO_DESTROY(kernel_symbols) struct kernel_symbols *live = NULL;
	AUTO_FREE char *build_id = NULL;

	error_free(kernel_symbols_read(KERNEL_LIVE_FOLDER, &live));
	error_free(kernel_build_id_read(KERNEL_LIVE_SYSFS, KERNEL_OWN_MODULE, &build_id));
	if (!live || !build_id) {
		kernel_symbols_cleanup(&live);
		free(build_id);
		print_message("the kernel hides its addresses or its build id\n");
		skip();
		abort();
	}
	uint64_t start = kernel_symbols_named(live, "_stext", NULL)->address;
	uint64_t offset = kernel_symbols_named(live, "schedule", NULL)->address - start;

	assert_string_equal(name_at(record(fixture, build_id, start), start + offset), "schedule");
	assert_string_equal(name_at(record(fixture, WRONG_ID, start), start + offset), "(none)");
	assert_string_equal(name_at(record(fixture, NULL, start), start + offset), "(none)");
	struct code_image *moved = record(fixture, build_id, start + 0x200000);

	assert_string_equal(name_at(moved, start + 0x200000 + offset), "schedule");
	assert_int_equal(byte_at(moved, start + 0x200000 + offset), -1);
	fixture->search.is_live = true;
	assert_string_equal(name_at(record(fixture, NULL, 0), start + offset), "schedule");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(a_kcore_dir_gives_everything),
		FIXTURE_TEST(a_kcore_dir_that_does_not_fit_is_refused),
		FIXTURE_TEST(a_kcore_dir_without_our_code_still_gives_names),
		FIXTURE_TEST(a_module_that_took_anothers_place_is_not_used),
		FIXTURE_TEST(a_named_kallsyms_is_moved_to_where_the_kernel_ran),
		FIXTURE_TEST(a_cached_kallsyms_names_only_modules_that_lay_where_it_says),
		FIXTURE_TEST(a_named_vmlinux_runs_at_the_recorded_offset),
		FIXTURE_TEST(a_vmlinux_is_found_in_the_usual_places),
		FIXTURE_TEST(a_modules_file_gives_its_names),
		FIXTURE_TEST(the_running_kernel_names_only_its_own_build),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
