#include <dlfcn.h>
#include <errno.h>

#include "patch_sample.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/source_lines.h"
#include "symbols/functions.h"

static void expect_name(const char *symbol, const char *name)
{
	AUTO_FREE char *readable = demangle(symbol);

	assert_non_null(readable);
	assert_string_equal(readable, name);
}

static void names_are_demangled(void **state)
{
	expect_name("_ZNK5shape6circle4areaEi", "shape::circle::area(int) const");
	expect_name("_Z4stepi.isra.0", "step(int) [clone .isra.0]");
	expect_name("_ZN4demo5parse17h0123456789abcdefE", "demo::parse");
	expect_name("_ZN4demo5parse17h0123456789abcdefE.llvm.1234", "demo::parse");
	expect_name("_RNvNtCs1234_4demo5lexer4next", "demo::lexer::next");
	assert_null(demangle("main"));
	assert_null(demangle("_Z"));
	assert_null(demangle("_Reserved"));
}

// Each parameter is a pair of the one before it, so the name doubles with each.
static void name_that_explodes_is_refused(void **state)
{
	char symbol[512] = "_Z1f1PIiiE";

	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++) {
		if (*digit == '1')
			expect_name(symbol, "f(P<int, int>, P<P<int, int>, P<int, int> >)");
		size_t length = strlen(symbol);

		snprintf(symbol + length, sizeof(symbol) - length, "S_IS%c_S%c_E", *digit, *digit);
	}
	assert_null(demangle(symbol));
}

static void best_known_alias_comes_first(void **state)
{
	static struct symbol aliases[] = {
		{ "_IO_puts", 16, 8, SYMBOL_GLOBAL }, { "p", 16, 8, SYMBOL_LOCAL },
		{ "puts@@V_1", 16, 8, SYMBOL_WEAK },  { "weak", 32, 8, SYMBOL_WEAK },
		{ "strong", 32, 8, SYMBOL_GLOBAL },   { "strong.cold", 48, 8, SYMBOL_LOCAL },
	};
	struct symbol_table symbols = { { aliases, ARRAY_LENGTH(aliases) } };
	CLEANUP(function_table_deinit) struct function_table table;

	function_table_init(&table, &symbols, &(struct unwind_table){ 0 }, NULL, 0);
	assert_string_equal(function_table_find(&table, 23)->names->name, "puts");
	assert_int_equal(function_table_find(&table, 16)->name_count, 3);
	assert_null(function_table_find(&table, 24));
	assert_string_equal(function_table_find(&table, 32)->names->name, "strong");
	assert_true(function_table_find(&table, 48)->is_part);
}

static void unwind_entries_keep_landing_pads_and_signal_frames(void **state)
{
	void *library = dlopen("libc.so.6", RTLD_NOW);
	CLEANUP(unwind_table_deinit) struct unwind_table table = { 0 };
	size_t with_landing_pads = 0, signal_frames = 0;
	Dl_info loaded;

	assert_true(dladdr(dlsym(library, "getppid"), &loaded));
	AUTO_DESTROY(elf_file) struct elf_file *file = open_elf(loaded.dli_fname);

	assert_ok(unwind_table_init(&table, file));
	VECTOR_FOR_EACH(entry, &table.entries) {
		struct address_range pads;

		assert_true(elf_file_loaded_section(file, ".gcc_except_table", &pads));
		if (entry->lsda)
			assert_in_range(entry->lsda, pads.start, pads.end - 1);
		with_landing_pads += entry->lsda != 0;
		signal_frames += entry->signal_frame;
	}
	assert_true(with_landing_pads > 0);
	assert_int_equal(signal_frames, 1);
}

static void expect_line(struct elf_file *file, const char *name, const char *source)
{
	int (*function)(void) = dlsym(dlopen(file->path, RTLD_NOW), name);
	struct source_line found;
	Dl_info loaded;

	assert_true(dladdr(function, &loaded));
	assert_true(
		source_line_find(file, (uintptr_t)function - (uintptr_t)loaded.dli_fbase, &found));
	assert_int_equal(found.line, function());
	assert_true(found.file[0] == '/' && strlen(found.file) > strlen(source));
	assert_string_equal(found.file + strlen(found.file) - strlen(source), source);
}

static void definitions_are_found_in_each_form_of_dwarf(void **state)
{
	static const char *const samples[] = { "lines_sample_4.so", "lines_sample_5.so",
					       "lines_sample_compressed.so" };

	for (size_t i = 0; i < ARRAY_LENGTH(samples); i++) {
		AUTO_FREE char *path = sample_path(samples[i]);
		AUTO_DESTROY(elf_file) struct elf_file *file = open_elf(path);
		struct source_line found;

		expect_line(file, "first", "/unit/lines_sample.c");
		expect_line(file, "second", "/unit/lines_sample.c");
		expect_line(file, "third", "/elsewhere/generated.y");
		assert_false(source_line_find(file, 1, &found));
	}
}

static void lambda_is_placed_by_its_class(void **state)
{
	AUTO_FREE char *path = optional_sample_path("lambda_sample.so");
	AUTO_DESTROY(elf_file) struct elf_file *file = open_elf(path);
	CLEANUP(symbol_table_deinit) struct symbol_table symbols;
	struct source_line found = { 0 };

	symbol_table_init(&symbols, file, SYMBOLS_ALL);
	VECTOR_FOR_EACH(symbol, &symbols.list)
		if (strcmp(symbol->name, "_ZZ5outeriENKUlvE_clEv") == 0)
			assert_true(source_line_find(file, symbol->address, &found));
	assert_int_equal(found.line, 4);
}

static int count_and_refuse(void *context, const char *path)
{
	++*(int *)context;
	errno = ENOENT;
	return -1;
}

static int debug_files_sought(const char *path, bool is_executable)
{
	int count = 0;
	struct file_opener opener = { &count, count_and_refuse };
	AUTO_DESTROY(elf_file) struct elf_file *file = NULL;
	AUTO_DESTROY(patch_plan) struct patch_plan *plan = NULL;

	assert_ok(elf_file_open(open(path, O_RDONLY), path, &opener, &file));
	assert_ok(patch_plan_create(file, is_executable, &(struct function_choice){ 0 }, &plan));
	return count;
}

static void debug_file_is_sought_only_if_functions_are_chosen(void **state)
{
	AUTO_FREE char *path = sample_path("lines_sample_stripped.so");

	assert_int_equal(debug_files_sought(path, false), 0);
	assert_int_equal(debug_files_sought(path, true), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_demangled),
		cmocka_unit_test(name_that_explodes_is_refused),
		cmocka_unit_test(best_known_alias_comes_first),
		cmocka_unit_test(unwind_entries_keep_landing_pads_and_signal_frames),
		cmocka_unit_test(definitions_are_found_in_each_form_of_dwarf),
		cmocka_unit_test(lambda_is_placed_by_its_class),
		cmocka_unit_test(debug_file_is_sought_only_if_functions_are_chosen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
