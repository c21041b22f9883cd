// Whatever happens to a file, planning it gives an error or a sound plan.
#include <elf.h>

#include "../fuzz/plan_check.h"
#include "patch_sample.h"

enum {
	ROUNDS = 300
};

struct outcomes {
	unsigned plans, errors;
};

static struct buffer read_sample(const char *name)
{
	AUTO_FREE char *path = sample_path(name);
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	struct buffer bytes = { 0 };

	for (ssize_t got; (got = read(fd, buffer_reserve(&bytes, 4096), 4096)) > 0;)
		bytes.size += (size_t)got;
	assert_true(bytes.size > sizeof(Elf64_Ehdr));
	return bytes;
}

static void mutate(uint8_t *bytes, size_t size, uint64_t *seed)
{
	size_t at = random_below(seed, size), width = (size_t)1 << random_below(seed, 4);
	uint64_t value = random_any_width(seed);

	if (random_below(seed, 2)) {
		bytes[at] += (uint8_t)(random_below(seed, 33) - 16);
		return;
	}
	at -= at % width;
	value = random_below(seed, 4) ? value : ~value;
	memcpy(bytes + at, &value, width < size - at ? width : size - at);
}

static struct outcomes damage(const struct buffer *sample, struct address_range part, uint64_t seed)
{
	AUTO_FREE uint8_t *copy = xmalloc(sample->size);
	struct outcomes outcomes = { 0 };
	size_t count;

	for (int round = 0; round < ROUNDS; round++) {
		memcpy(copy, sample->bytes, sample->size);
		for (uint64_t changes = 1 + random_below(&seed, 6); changes; changes--)
			mutate(copy + part.start, part.end - part.start, &seed);
		struct error *error = plan_bytes(copy, sample->size, &count);

		if (error)
			assert_non_null(strstr(error->message, "sample"));
		outcomes.errors += error != NULL;
		outcomes.plans += error == NULL;
		error_free(error);
	}
	return outcomes;
}

static struct address_range section_offsets(const struct buffer *sample, const char *name)
{
	const Elf64_Ehdr *header = (const void *)sample->bytes;
	const Elf64_Shdr *sections = (const void *)(sample->bytes + header->e_shoff);
	const char *names = (const char *)sample->bytes + sections[header->e_shstrndx].sh_offset;

	for (const Elf64_Shdr *at = sections; at < sections + header->e_shnum; at++)
		if (strcmp(names + at->sh_name, name) == 0)
			return (struct address_range){ at->sh_offset, at->sh_offset + at->sh_size };
	abort();
}

static void drop_section_headers(struct buffer *sample)
{
	Elf64_Ehdr *header = (void *)sample->bytes;

	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
}

static void expect_both(struct outcomes outcomes)
{
	assert_true(outcomes.plans > 0);
	assert_true(outcomes.errors > 0);
}

static void damaged_headers(void **state)
{
	CLEANUP(buffer_deinit) struct buffer sample = read_sample("patch_sample.so");
	const Elf64_Ehdr *header = (const void *)sample.bytes;
	struct address_range front = { 0, header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) };

	expect_both(damage(&sample, front, 1));
	expect_both(damage(&sample, (struct address_range){ header->e_shoff, sample.size }, 2));
	drop_section_headers(&sample);
	expect_both(damage(&sample, front, 3));
}

static void damaged_unwind_information_and_sled_map(void **state)
{
	CLEANUP(buffer_deinit) struct buffer sample = read_sample("patch_sample.so");
	struct address_range header = section_offsets(&sample, ".eh_frame_hdr");

	expect_both(damage(&sample, section_offsets(&sample, ".eh_frame"), 4));
	expect_both(damage(&sample, section_offsets(&sample, "xray_instr_map"), 5));
	drop_section_headers(&sample);
	expect_both(damage(&sample, header, 6));
}

static void damage_sections(const char *file, const char *const *names, size_t count)
{
	CLEANUP(buffer_deinit) struct buffer sample = read_sample(file);

	for (size_t i = 0; i < count; i++)
		assert_int_equal(damage(&sample, section_offsets(&sample, names[i]), 7 + i).plans,
				 ROUNDS);
}

static void damaged_code_and_symbols_still_give_a_plan(void **state)
{
	static const char *const names[] = { ".text",    ".symtab",   ".dynsym",
					     ".dynamic", ".gnu.hash", ".rela.dyn" };

	damage_sections("patch_sample.so", names, ARRAY_LENGTH(names));
}

static void damaged_dwarf_still_gives_a_plan(void **state)
{
	static const char *const names[] = { ".debug_info", ".debug_abbrev", ".debug_line" };

	damage_sections("lines_sample_5.so", names, ARRAY_LENGTH(names));
	damage_sections("lines_sample_4.so", &names[2], 1);
}

static void every_cut_is_an_error(void **state)
{
	CLEANUP(buffer_deinit) struct buffer sample = read_sample("patch_sample.so");
	size_t count;

	for (size_t size = SELFMAG; size < sample.size; size += size < 1024 ? 1 : 61)
		assert_fails(plan_bytes(sample.bytes, size, &count), "cut short");
}

static void section_headers_are_not_needed(void **state)
{
	CLEANUP(buffer_deinit) struct buffer sample = read_sample("patch_sample.so");
	size_t with = 0, without = 0;

	assert_ok(plan_bytes(sample.bytes, sample.size, &with));
	drop_section_headers(&sample);
	assert_ok(plan_bytes(sample.bytes, sample.size, &without));
	assert_true(with > 30);
	assert_int_equal(without, with);
}

static void file_that_shrinks_while_open_is_an_error(void **state)
{
	CLEANUP(buffer_deinit) struct buffer sample = read_sample("patch_sample.so");
	AUTO_DESTROY(elf_file) struct elf_file *file = NULL;
	int fd = file_holding(sample.bytes, sample.size);
	struct patch_plan *plan = NULL;

	assert_ok(elf_file_open(fd, "sample", &own_file_opener, &file));
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_fails(patch_plan_create(file, true, &(struct function_choice){ 0 }, &plan),
		     "changed while");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damaged_headers),
		cmocka_unit_test(damaged_unwind_information_and_sled_map),
		cmocka_unit_test(damaged_code_and_symbols_still_give_a_plan),
		cmocka_unit_test(damaged_dwarf_still_gives_a_plan),
		cmocka_unit_test(every_cut_is_an_error),
		cmocka_unit_test(section_headers_are_not_needed),
		cmocka_unit_test(file_that_shrinks_while_open_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
