// The names of variables, fields, lines and call sites, in files from several compilers.
#include "data_sample.h"
#include "namer_fixture.h"
#include "symbols/elf/data_symbols.h"
#include "symbols/elf/elf_contents.h"

#define BIAS UINT64_C(0x7f0000000000)
#define HEAP UINT64_C(0x10000000)
#define DATA_ID "1122334455667788"

struct expectation {
	char text[EXPECTATION_SIZE];
	uint64_t address;
};

typedef VECTOR(struct expectation) expectations;

static void expectations_deinit(expectations *list)
{
	VECTOR_DEINIT(list);
}

static expectations expectations_of(const char *sample)
{
	CLEANUP(buffer_deinit) struct buffer bytes = sample_bytes(sample);
	expectations list = { 0 };

	for (size_t at = 0; at + sizeof(struct expectation) <= bytes.size; at += 8) {
		const uint8_t *text = bytes.bytes + at;

		if (!memcmp(text, "DATA ", 5) || !memcmp(text, "SITE ", 5) ||
		    !memcmp(text, "CALL ", 5))
			memcpy(VECTOR_PUSH(&list, (struct expectation){ 0 }), text,
			       sizeof(struct expectation));
	}
	assert_true(list.count > 0);
	return list;
}

// Only the code is mapped, as in most recordings.
static void map_code(struct fixture *fixture, const char *sample, const char *build_id)
{
	AUTO_FREE char *path = optional_sample_path(sample);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_DESTROY(elf_outline) struct elf_outline *outline = elf_outline_create(fd);

	restart(fixture);
	VECTOR_FOR_EACH(segment, &outline->segments)
		if (segment->executable)
			code_map_add(fixture->map, PID, 1,
				     &(struct code_mapping){ BIAS + segment->address,
							     BIAS + segment->address +
								     segment->file_size,
							     segment->offset,
							     { "/app", build_id } });
}

static void ask(struct naming *naming, const expectations *list)
{
	VECTOR_FOR_EACH(wanted, list) {
		uint64_t address = BIAS + wanted->address;

		if (wanted->text[0] == 'C')
			memory_namer_allocate(naming->namer, PID, naming->time_ns, HEAP, 8,
					      address + 1);
		touch(naming, address, wanted->text[0] == 'D' ? address : HEAP);
	}
}

static const char *answer(struct naming *naming, size_t index, char kind, const char *source)
{
	const struct trace *trace = naming->trace;
	const struct trace_site *site = &trace->sites.items[naming->accesses.items[index].site];
	const char *name = data_name(naming, index);
	const char *place = keep(naming->fixture, xasprintf(" (%s:", source));

	if (kind == 'D')
		return keep(naming->fixture, xasprintf("DATA %s", name));
	if (kind == 'S') {
		assert_holds(site->file ?: "", source);
		return keep(naming->fixture,
			    xasprintf("SITE %s:%u", trace->functions.items[site->function].name,
				      site->line));
	}
	assert_holds(name, place);
	const char *end = strstr(name, place);

	return keep(naming->fixture, xasprintf("CALL %.*s:%lu", (int)(end - name), name,
					       strtoul(end + strlen(place), NULL, 10)));
}

// Each is asked for twice, the second time from the caches.
static void check_mapped(struct fixture *fixture, const char *sample, const char *source)
{
	CLEANUP(expectations_deinit) expectations list = expectations_of(sample);
	CLEANUP(naming_deinit) struct naming naming;

	naming_begin(&naming, fixture);
	ask(&naming, &list);
	ask(&naming, &list);
	naming_end(&naming);
	for (size_t i = 0; i < list.count; i++) {
		const struct memory_access *first = &naming.accesses.items[i];

		assert_string_equal(answer(&naming, i, list.items[i].text[0], source),
				    list.items[i].text);
		assert_int_equal(first->site, first[list.count].site);
		assert_int_equal(first->field, first[list.count].field);
		if (list.items[i].text[0] != 'S')
			assert_int_equal(first->object, first[list.count].object);
	}
}

static void check(struct fixture *fixture, const char *sample, const char *source)
{
	map_code(fixture, sample, NULL);
	put_sample(fixture, "root/app", sample);
	check_mapped(fixture, sample, source);
}

static void gcc_of_each_dwarf_version(void **state)
{
	check(*state, "data_sample_gcc_2", "data_sample.c");
	check(*state, "data_sample_gcc_4", "data_sample.c");
	check(*state, "data_sample_gcc_5", "data_sample.c");
}

static void clang_of_each_dwarf_version(void **state)
{
	check(*state, "data_sample_clang_4", "data_sample.c");
	check(*state, "data_sample_clang_5", "data_sample.c");
}

static void cxx_of_both_compilers(void **state)
{
	check(*state, "data_sample_gxx", "data_sample.cpp");
	check(*state, "data_sample_clangxx", "data_sample.cpp");
}

static void files_of_other_cpus(void **state)
{
	check(*state, "data_sample_i386", "data_sample.c");
	check(*state, "data_sample_aarch64", "data_sample.c");
}

static void a_copied_variable_has_its_declared_fields(void **state)
{
	check(*state, "data_sample_user", "");
}

static void a_debug_file_serves_with_or_without_its_program(void **state)
{
	static const char debug[] = "root/usr/lib/debug/.build-id/11/22334455667788.debug";

	put_sample(*state, debug, "data_sample.debug");
	map_code(*state, "data_sample_gcc_5", DATA_ID);
	check_mapped(*state, "data_sample_gcc_5", "data_sample.c");
	put_sample(*state, "root/app", "data_sample_stripped");
	map_code(*state, "data_sample_gcc_5", DATA_ID);
	check_mapped(*state, "data_sample_gcc_5", "data_sample.c");
}

static uint64_t address_of(const char *sample, const char *name)
{
	AUTO_FREE char *path = sample_path(sample);
	AUTO_DESTROY(elf_file)
	struct elf_file *file =
		elf_file_open_for_names(open(path, O_RDONLY | O_CLOEXEC), path, &own_file_opener);
	CLEANUP(data_symbols_deinit) struct data_symbols symbols;

	data_symbols_init(&symbols, file);
	VECTOR_FOR_EACH(symbol, &symbols.list)
		if (strcmp(symbol->name, name) == 0)
			return BIAS + symbol->start;
	fail_msg("%s has no %s", sample, name);
	return 0;
}

static uint64_t first_code(const char *sample)
{
	CLEANUP(expectations_deinit) expectations list = expectations_of(sample);

	VECTOR_FOR_EACH(wanted, &list)
		if (wanted->text[0] == 'S')
			return BIAS + wanted->address;
	fail();
	return 0;
}

static void a_field_has_the_place_of_its_first_element(void **state)
{
	CLEANUP(naming_deinit) struct naming naming;

	put_sample(*state, "root/app", "data_sample_gcc_5");
	map_code(*state, "data_sample_gcc_5", NULL);
	naming_begin(&naming, *state);
	touch(&naming, 0, address_of("data_sample_gcc_5", "slots") + 0x39);
	naming_end(&naming);
	const struct trace_field *field = naming.trace->fields.items;
	const struct trace_object *object = naming.trace->objects.items;

	assert_string_equal(all_names(&naming), "slots[].value+39");
	assert_int_equal(field->offset, 8);
	assert_int_equal(field->size, 8);
	assert_int_equal(object->kind, OBJECT_GLOBAL);
	assert_int_equal(object->size, 1600);
	assert_string_equal(object->module, "app");
}

static void stripped_files_give_what_they_can(void **state)
{
	uint64_t code = first_code("data_sample_gcc_5");
	CLEANUP(naming_deinit) struct naming program, library;

	put_sample(*state, "root/app", "data_sample_stripped");
	map_code(*state, "data_sample_stripped", NULL);
	naming_begin(&program, *state);
	touch(&program, code, address_of("data_sample_gcc_5", "huge_table") + 99999);
	memory_namer_allocate(program.namer, PID, program.time_ns, HEAP, 8, code + 1);
	touch(&program, code, HEAP + 1);
	naming_end(&program);
	assert_string_equal(
		all_names(&program),
		keep(*state, xasprintf("[bss of app]+0, app+%#" PRIx64 "+1", code + 1 - BIAS)));
	assert_null(program.trace->sites.items[0].file);

	put_sample(*state, "root/app", "data_sample.so");
	map_code(*state, "data_sample.so", NULL);
	naming_begin(&library, *state);
	touch(&library, 0, address_of("data_sample.so", "counters") + 8);
	naming_end(&library);
	assert_string_equal(all_names(&library), "counters+8");
}

static void a_bss_is_named_until_another_file_takes_its_place(void **state)
{
	uint64_t table = address_of("data_sample_gcc_5", "huge_table");
	uint64_t page = (table + 0x2000) & ~UINT64_C(0xfff);
	CLEANUP(naming_deinit) struct naming naming;

	put_sample(*state, "root/app", "data_sample_gcc_5");
	map_code(*state, "data_sample_gcc_5", NULL);
	naming_begin(&naming, *state);
	map_data(&naming, page, page + (64 << 20), 0, "//anon");
	touch(&naming, 0, table + 0x5000);
	touch(&naming, 0, page + (32 << 20));
	map_data(&naming, page, page + 0x1000, 0x3000, "/srv/index.db");
	touch(&naming, 0, page + 1);
	touch(&naming, 0, table + 0x5000);
	map_data(&naming, BIAS, page, 0, "//anon");
	touch(&naming, 0, table + 0x5000);
	naming_end(&naming);
	assert_string_equal(all_names(&naming), "huge_table+5000, [anon]+0, /srv/index.db+3001, "
						"huge_table+5000, [anon]+0");
}

static void reading_ahead_changes_no_line(void **state)
{
	uint64_t code = first_code("data_sample_gcc_5");
	struct fixture *fixture = *state;

	put_sample(fixture, "root/app", "data_sample_gcc_5");
	// The pause decides how far the other thread has got.
	for (unsigned pause_us = 0; pause_us < 30000; pause_us = 3 * pause_us + 50) {
		CLEANUP(naming_deinit) struct naming naming;

		map_code(fixture, "data_sample_gcc_5", NULL);
		naming_begin(&naming, fixture);
		code_catalog_read_ahead(naming.catalog);
		code_catalog_number(naming.catalog, code_map_function(fixture->map, PID, 1, code));
		usleep(pause_us);
		touch(&naming, code, address_of("data_sample_gcc_5", "counters"));
		naming_end(&naming);
		assert_string_equal(all_names(&naming), "counters.reads+0");
		assert_holds(naming.trace->functions.items[0].file, "data_sample.c");
	}
}

static struct address_range section_of(const char *sample, const char *name)
{
	AUTO_FREE char *path = sample_path(sample);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_DESTROY(elf_outline) struct elf_outline *outline = elf_outline_create(fd);
	GElf_Shdr header;

	assert_non_null(gelf_getshdr(elf_section_named(outline->elf, name), &header));
	return (struct address_range){ header.sh_offset, header.sh_offset + header.sh_size };
}

static void check_sound(const struct naming *naming)
{
	assert_null(naming->trace->damage);
	VECTOR_FOR_EACH(access, &naming->accesses) {
		const struct trace_object *object = trace_object_of(naming->trace, access->object);

		assert_true(access->site < naming->trace->sites.count);
		assert_true(!object || object->kind == OBJECT_MAPPING ||
			    access->offset < object->size);
	}
}

static void damaged_files_give_sound_names(void **state)
{
	static const char sample[] = "data_sample_gcc_5";
	static const char *const sections[] = { ".debug_info", ".debug_abbrev", ".debug_line",
						".symtab" };
	CLEANUP(expectations_deinit) expectations list = expectations_of(sample);
	struct fixture *fixture = *state;
	uint64_t seed = 1;

	for (int round = 0; round < 400; round++) {
		CLEANUP(buffer_deinit) struct buffer bytes = sample_bytes(sample);
		struct address_range part = section_of(sample, sections[round % 4]);
		CLEANUP(naming_deinit) struct naming naming;

		for (uint64_t changes = 1 + random_below(&seed, 8); changes; changes--)
			bytes.bytes[part.start + random_below(&seed, part.end - part.start)] =
				(uint8_t)random_any_width(&seed);
		scratch_put(fixture->folder, "root/app", bytes.bytes, bytes.size);
		map_code(fixture, sample, NULL);
		naming_begin(&naming, fixture);
		ask(&naming, &list);
		naming_end(&naming);
		check_sound(&naming);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(gcc_of_each_dwarf_version),
		FIXTURE_TEST(clang_of_each_dwarf_version),
		FIXTURE_TEST(cxx_of_both_compilers),
		FIXTURE_TEST(files_of_other_cpus),
		FIXTURE_TEST(a_copied_variable_has_its_declared_fields),
		FIXTURE_TEST(a_debug_file_serves_with_or_without_its_program),
		FIXTURE_TEST(a_field_has_the_place_of_its_first_element),
		FIXTURE_TEST(stripped_files_give_what_they_can),
		FIXTURE_TEST(a_bss_is_named_until_another_file_takes_its_place),
		FIXTURE_TEST(reading_ahead_changes_no_line),
		FIXTURE_TEST(damaged_files_give_sound_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
