#include "../fuzz/kernel_check.h"
#include "base/buffer.h"
#include "base/memory.h"
#include "unit.h"

#define KERNEL UINT64_C(0xffffffff81000000)
#define MODULES UINT64_C(0xffffffffc0000000)

// `near` and `far` are laid out as since 6.4, with `far` and its data among the parts of `near`.
static const char modules[] = "near 32768 0 - Live 0xffffffffc0010000 (OE)\n"
			      "far 8192 1 near, Live 0xffffffffc0014000\n"
			      "bare 4096 0 - Live 0xffffffffc0030000\n";
static const char kallsyms[] = "0000000000000000 A fixed_percpu_data\n"
			       "0000000000001000 D cpu_debug_store\n"
			       "ffffffff81000000 T _stext\n"
			       "ffffffff81000000 T _text\n"
			       "ffffffff81000000 T startup_64\n"
			       "ffffffff81000100 T __pfx_vfs_write\n"
			       "ffffffff81000110 T vfs_write\n"
			       "ffffffff81000118 A a_constant\n"
			       "ffffffff81000200 t __cfi_show\n"
			       "ffffffff81000210 t show\n"
			       "ffffffff81000300 t __do_sys_getpid\n"
			       "ffffffff81000300 T __ia32_sys_getpid\n"
			       "ffffffff81000300 T __x64_sys_getpid\n"
			       "ffffffff81000400 T __sched_text_start\n"
			       "ffffffff81000400 t wait.isra.0\n"
			       "ffffffff81000500 T __start_tty\n"
			       "ffffffff81000600 W weak_code\n"
			       "ffffffff81003700 T _etext\n"
			       "ffffffff81003700 T __indirect_thunk_end\n"
			       "ffffffff81200000 W weak_data\n"
			       "ffffffff81200010 D jiffies\n"
			       "ffffffff81300000 T _sinittext\n"
			       "ffffffff81300000 T start_kernel\n"
			       "ffffffff81300080 T _einittext\n"
			       "ffffffffc0012f00 t cleanup_module\t[near]\n"
			       "ffffffffc0012f00 t near_exit\t[near]\n"
			       "ffffffffc0010040 t show\t[near]\n"
			       "ffffffffc0019000 d near_data\t[near]\n"
			       "ffffffffc001c000 d near_constant\t[near]\n"
			       "ffffffffc0019008 r .LC0\t[near]\n"
			       "0000000000035000 d near_per_cpu\t[near]\n"
			       "ffffffffc0014010 T far_last\t[far]\n"
			       "ffffffffc0017000 b far_data\t[far]\n"
			       "ffffffffc0040000 t ftrace_trampoline\t[__builtin__ftrace]\n"
			       "ffffffffc0042000 t kprobe_insn_page\t[__builtin__kprobes]\n"
			       "ffffffffc0046000 t kprobe_insn_page\t[__builtin__kprobes]\n"
			       "ffffffffc0052840 t bpf_prog_02_second\t[bpf]\n"
			       "ffffffffc0050100 t bpf_prog_01_first\t[bpf]\n"
			       "ffffffffc0400040 t bpf_prog_03_elsewhere\t[bpf]\n";

static struct error *read_texts(const char *symbol_text, const char *module_text,
				struct kernel_symbols **symbols)
{
	char *folder = scratch_create();

	if (symbol_text)
		scratch_put(folder, "kallsyms", symbol_text, strlen(symbol_text));
	if (module_text)
		scratch_put(folder, "modules", module_text, strlen(module_text));

	struct error *error = kernel_symbols_read(folder, symbols);

	scratch_remove(folder);
	if (!error)
		kernel_table_check(*symbols);
	return error;
}

static struct kernel_symbols *table_of(const char *symbol_text, const char *module_text)
{
	struct kernel_symbols *symbols = NULL;

	assert_ok(read_texts(symbol_text, module_text, &symbols));
	return symbols;
}

static const struct kernel_symbol *named(const struct kernel_symbols *symbols, const char *name)
{
	const struct kernel_symbol *symbol = kernel_symbols_named(symbols, name, NULL);

	assert_ok(symbol ? NULL : error_new("there is no %s", name));
	return symbol;
}

static const char *name_at(const struct kernel_symbols *symbols, uint64_t address)
{
	const struct kernel_symbol *symbol = kernel_symbols_find(symbols, address);

	return symbol ? symbol->name : "";
}

static void an_address_has_its_best_name(void **state)
{
	static const struct {
		uint64_t address;
		const char *name;
	} cases[] = {
		{ 0, "" },
		{ 0x1000, "" },
		{ 0x35000, "" },
		{ KERNEL - 1, "" },
		{ KERNEL, "startup_64" },
		{ KERNEL + 0x10f, "__pfx_vfs_write" },
		{ KERNEL + 0x1ff, "vfs_write" },
		{ KERNEL + 0x300, "__x64_sys_getpid" },
		{ KERNEL + 0x400, "wait.isra.0" },
		{ KERNEL + 0x36ff, "weak_code" },
		{ KERNEL + 0x3700, "" },
		{ KERNEL + 0x1fffff, "" },
		{ KERNEL + 0x300080, "" },
		{ MODULES + 0x10000, "" },
		{ MODULES + 0x12eff, "show" },
		{ MODULES + 0x12fff, "near_exit" },
		{ MODULES + 0x13000, "" },
		{ MODULES + 0x14fff, "far_last" },
		{ MODULES + 0x15000, "" },
		{ MODULES + 0x19008, "near_data" },
		{ MODULES + 0x1a000, "" },
		{ MODULES + 0x40fff, "ftrace_trampoline" },
		{ MODULES + 0x43000, "" },
		{ MODULES + 0x5283f, "bpf_prog_01_first" },
		{ MODULES + 0x53840, "" },
		{ UINT64_MAX, "" },
	};

	for (int has_modules = 0; has_modules < 2; has_modules++) {
		AUTO_DESTROY(kernel_symbols)
		struct kernel_symbols *symbols = table_of(kallsyms, has_modules ? modules : NULL);

		for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
			assert_string_equal(name_at(symbols, cases[i].address), cases[i].name);
	}
}

static void symbols_are_told_apart(void **state)
{
	static const char *const code[] = { "vfs_write", "__start_tty", "weak_code",
					    "cleanup_module", "bpf_prog_01_first" };
	static const char *const others[] = { "__pfx_vfs_write",    "__cfi_show", "_text",
					      "__sched_text_start", "weak_data",  "jiffies" };
	AUTO_DESTROY(kernel_symbols) struct kernel_symbols *symbols = table_of(kallsyms, modules);
	const struct kernel_symbol *first = named(symbols, "show");
	const struct kernel_symbol *second = kernel_symbols_named(symbols, "show", first);

	for (size_t i = 0; i < ARRAY_LENGTH(code); i++)
		assert_true(named(symbols, code[i])->is_code);
	for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
		assert_false(named(symbols, others[i])->is_code);
	assert_true(named(symbols, "wait.isra.0")->is_clone && !first->is_clone);
	assert_true(named(symbols, "start_kernel")->is_init && !first->is_init);
	assert_true(first->is_duplicate && !named(symbols, "vfs_write")->is_duplicate);
	assert_string_equal(symbols->modules.items[second->module].name, "near");
	assert_null(kernel_symbols_named(symbols, "show", second));
	assert_ptr_equal(kernel_symbols_named(symbols, "show", named(symbols, "jiffies")), second);
	assert_null(kernel_symbols_named(symbols, "a_constant", NULL));
}

static void modules_have_the_extent_of_their_text(void **state)
{
	static const struct kernel_module wanted[] = {
		{ "vmlinux", KERNEL_MODULE_OWN, KERNEL, 0x3700 },
		{ "near", KERNEL_MODULE_LOADED, MODULES + 0x10000, 0x4000 },
		{ "far", KERNEL_MODULE_LOADED, MODULES + 0x14000, 0x2000 },
		{ "bare", KERNEL_MODULE_LOADED, MODULES + 0x30000, 0 },
		{ "__builtin__ftrace", KERNEL_MODULE_GENERATED },
		{ "__builtin__kprobes", KERNEL_MODULE_GENERATED },
		{ "bpf", KERNEL_MODULE_GENERATED },
	};
	AUTO_DESTROY(kernel_symbols) struct kernel_symbols *symbols = table_of(kallsyms, modules);

	assert_int_equal(symbols->modules.count, ARRAY_LENGTH(wanted));
	for (size_t i = 0; i < ARRAY_LENGTH(wanted); i++) {
		assert_string_equal(symbols->modules.items[i].name, wanted[i].name);
		assert_int_equal(symbols->modules.items[i].kind, wanted[i].kind);
		assert_int_equal(symbols->modules.items[i].start, wanted[i].start);
		assert_int_equal(symbols->modules.items[i].size, wanted[i].size);
	}
	assert_null(kernel_symbols_region(symbols, KERNEL + 0x300000));
}

static void bad_lists_are_refused(void **state)
{
	static const char *const cases[][3] = {
		{ NULL, "", "kallsyms: No such file" },
		{ "", "", "kallsyms names no code" },
		{ "0000000000000000 T _text\n0000000000001000 A cpu\n", "", "hid them" },
		{ "          (null) T _text\n", "m 4096 0 - Live 0x0000000000000000\n",
		  "hid them" },
		{ "ffffffff81000000 T _text\nffffffff81000010 T vfs_wr", "", "line 2 is not" },
		{ "1ffffffff81000000 T _text\n", "", "line 1 is not" },
		{ "ffffffff8100000g T _text\n", "", "line 1 is not" },
		{ "ffffffff81000000 _text\n", "", "line 1 is not" },
		{ "ffffffffc0000000 t f\t[m\n", "", "line 1 is not" },
		{ kallsyms, "m 4096 0 - Live\n", "modules is damaged: line 1" },
		{ kallsyms, "m -1 0 - Live 0xffffffffc0000000\n", "modules is damaged: line 1" },
	};
	CLEANUP(buffer_deinit) struct buffer many = { 0 };
	struct kernel_symbols *symbols = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		assert_fails(read_texts(cases[i][0], cases[i][1], &symbols), cases[i][2]);
	for (int i = 0; i <= 8192; i++)
		buffer_put_text(&many, "m 4096 0 - Live 0xffffffffc0000000\n");
	buffer_put_u8(&many, 0);
	assert_fails(read_texts(kallsyms, (char *)many.bytes, &symbols), "limit of 8192 modules");
	assert_null(symbols);
}

static void a_list_may_have_been_through_windows(void **state)
{
	AUTO_DESTROY(kernel_symbols)
	struct kernel_symbols *symbols = table_of("FFFFFFFF81000000 T first\r\n\r\n"
						  "ffffffffc0000000 t second    [m]\r\n",
						  "m 4096 0 - Live 0xffffffffc0000000\r\n");

	assert_string_equal(name_at(symbols, KERNEL), "first");
	assert_int_equal(named(symbols, "second")->module, 1);
}

enum {
	PAGE = 4096,
	PAGE_COUNT = 256,
	MODULE_COUNT = 6,
};

// Fills some pages with symbols, of which a few are longer than a page.
static void lay_out_part(uint64_t *seed, int module, bool is_text, int first_page, int page_count,
			 struct buffer *lines)
{
	uint64_t start = MODULES + (uint64_t)first_page * PAGE;

	for (uint64_t at = 0; at < (uint64_t)page_count * PAGE;
	     at += 1 + random_below(seed, random_below(seed, 8) ? 600 : 9000)) {
		AUTO_FREE char *line =
			xasprintf("%lx %c s%lu\t[m%d]\n", start + at, is_text ? 't' : 'd',
				  random_below(seed, 300), module);

		buffer_put_text(lines, line);
	}
}

static void no_symbol_leaves_its_part_of_a_module(void **state)
{
	for (uint64_t round = 0; round < 100; round++) {
		CLEANUP(buffer_deinit) struct buffer lines = { 0 };
		CLEANUP(buffer_deinit) struct buffer listed = { 0 };
		int part_at[PAGE_COUNT] = { 0 }, page = 0, sizes[MODULE_COUNT] = { 0 };
		uint64_t seed = round, starts[MODULE_COUNT] = { 0 };

		for (int part = 1; part <= 4 * MODULE_COUNT; part++) {
			int module = (int)random_below(&seed, MODULE_COUNT);
			int count = 1 + (int)random_below(&seed, 5);
			bool is_text = !starts[module];

			if (is_text)
				starts[module] = MODULES + (uint64_t)page * PAGE;
			lay_out_part(&seed, module, is_text, page, count, &lines);
			sizes[module] += count * PAGE;
			while (count--)
				part_at[page++] = part;
			page += 1 + (int)random_below(&seed, 3);
		}
		for (int module = 0; module < MODULE_COUNT; module++) {
			AUTO_FREE char *line = xasprintf("m%d %d 0 - Live 0x%lx\n", module,
							 sizes[module], starts[module]);

			buffer_put_text(&listed, line);
		}
		buffer_put_u8(&lines, 0);
		buffer_put_u8(&listed, 0);

		AUTO_DESTROY(kernel_symbols)
		struct kernel_symbols *symbols =
			table_of((char *)lines.bytes, round % 4 ? (char *)listed.bytes : NULL);

		VECTOR_FOR_EACH(symbol, &symbols->list) {
			uint64_t first = (symbol->address - MODULES) / PAGE;
			uint64_t last = (symbol->address + symbol->size - 1 - MODULES) / PAGE;

			assert_int_equal(part_at[first], part_at[last]);
			if (!symbol->is_code)
				continue;

			// The text of a module takes in all of its pages.
			const struct kernel_module *module =
				&symbols->modules.items[symbol->module];

			while (part_at[last + 1] == part_at[first])
				last++;
			assert_true(module->start + module->size >= MODULES + (last + 1) * PAGE);
		}
	}
}

static void damaged_lists_give_an_error_or_a_sound_table(void **state)
{
	static const char likely[] = "0123456789abcdef0fTtd \t\n[]";
	AUTO_FREE char *whole = xasprintf("%s\f%s", kallsyms, modules);
	size_t size = strlen(whole), accepted = 0, rounds = 5000;

	for (uint64_t round = 0; round < rounds; round++) {
		AUTO_FREE char *text = xstrdup(whole);
		uint64_t seed = round;

		for (uint64_t left = 1 + random_below(&seed, 6); left; left--)
			text[random_below(&seed, size)] =
				likely[random_below(&seed, sizeof(likely))];
		accepted += kernel_check_bytes("sample", KERNEL_INPUT_LISTS, (uint8_t *)text,
					       round % 8 ? size : random_below(&seed, size));
	}
	assert_in_range(accepted, rounds / 10, rounds - rounds / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_address_has_its_best_name),
		cmocka_unit_test(symbols_are_told_apart),
		cmocka_unit_test(modules_have_the_extent_of_their_text),
		cmocka_unit_test(bad_lists_are_refused),
		cmocka_unit_test(a_list_may_have_been_through_windows),
		cmocka_unit_test(no_symbol_leaves_its_part_of_a_module),
		cmocka_unit_test(damaged_lists_give_an_error_or_a_sound_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
