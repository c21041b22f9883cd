// The choice of probes in a made-up kernel, whose files are written to a folder.
#include "unit.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "sources/probes/choice.h"

#define TEXT_START UINT64_C(0xffffffff81000000)
#define MODULE_START UINT64_C(0xffffffffc0000000)

enum {
	FUNCTION_SIZE = 0x100,
	MANY = PROBES_MAX + 1,

	HOOKED = 1,
	TYPED = 2,
	ALIAS = 4, // of the line before
	DATA = 8,
	BLACKLISTED = 16,
	IN_MODULE = 32,
	BEFORE_MANY = 64,
	PLAIN = HOOKED | TYPED,
};

static const struct made_up {
	const char *name;
	unsigned traits;
	int arguments;
} made_up[] = {
	{ "vfs_write", PLAIN, 4 }, // at TEXT_START
	{ "_stext", ALIAS },
	{ "__pfx_vfs_read" },
	{ "vfs_read", PLAIN, 4 },
	{ "vfs_read.cold" },
	{ "vfs_hidden", TYPED },
	{ "vfs_wide", PLAIN, 7 },
	{ "lookup.isra.0", HOOKED },
	{ "show", PLAIN },
	{ "show", HOOKED },
	{ "half", PLAIN },
	{ "half" },
	{ "shared", PLAIN },
	{ "__do_sys_getpid", PLAIN },
	{ "__x64_sys_getpid", ALIAS },
	{ "do_exit", PLAIN | BEFORE_MANY },
	{ "migrate_disable", PLAIN },
	{ "do_trap", PLAIN | BLACKLISTED },
	{ "start_kernel", PLAIN },
	{ "_sinittext", ALIAS },
	{ "_einittext" },
	{ "jiffies", DATA },
	{ "shared", HOOKED | IN_MODULE },
	{ "dm_read", HOOKED | IN_MODULE },
};

struct files {
	FILE *symbols, *names, *addresses, *blacklist;
	struct btf *btf;
	uint64_t address;
};

static void add_symbol(struct files *files, const struct made_up *symbol)
{
	const char *module = symbol->traits & IN_MODULE ? " [dm_mod]" : "";

	files->address += symbol->traits & ALIAS ? 0 : FUNCTION_SIZE;
	if (*module && files->address < MODULE_START)
		files->address = MODULE_START;
	fprintf(files->symbols, "%" PRIx64 " %c %s%s\n", files->address,
		symbol->traits & DATA ? 'D' : 'T', symbol->name, module);
	if (symbol->traits & HOOKED) {
		fprintf(files->names, "%s%s\n", symbol->name, module);
		fprintf(files->addresses, "%" PRIx64 " %s%s\n", files->address + 4, symbol->name,
			module);
	} else if (!(symbol->traits & ALIAS)) {
		fprintf(files->addresses, "%" PRIx64 " __ftrace_invalid_address___84\n",
			files->address + 84);
	}
	if (symbol->traits & BLACKLISTED)
		fprintf(files->blacklist, "0x%" PRIx64 "-0x%" PRIx64 "\t%s\n", files->address,
			files->address + FUNCTION_SIZE, symbol->name);
	if (!(symbol->traits & TYPED))
		return;
	int prototype = btf__add_func_proto(files->btf, 1);

	for (int i = 0; i < symbol->arguments; i++)
		btf__add_func_param(files->btf, "argument", 1);
	btf__add_func(files->btf, symbol->name, BTF_FUNC_GLOBAL, prototype);
}

static void add_many(struct files *files)
{
	for (int i = 0; i < MANY; i++) {
		AUTO_FREE char *name = xasprintf("many_%05d", i);

		add_symbol(files, &(struct made_up){ name, i < 1000 ? PLAIN : HOOKED });
	}
}

static void write_btf(const char *path, struct btf *btf)
{
	AUTO_FCLOSE FILE *file = fopen(path, "we");
	uint32_t size;
	const void *bytes = btf__raw_data(btf, &size);

	fwrite(bytes, 1, size, file);
}

static void write_types(struct btf *own)
{
	btf__add_func(own, "inlined", BTF_FUNC_STATIC, btf__add_func_proto(own, 1));
	btf__add_func(own, "lookup", BTF_FUNC_STATIC, btf__add_func_proto(own, 1));
	write_btf("vmlinux", own);

	struct btf *module = btf__new_empty_split(own);

	btf__add_func(module, "dm_read", BTF_FUNC_GLOBAL, btf__add_func_proto(module, 0));
	write_btf("dm_mod", module);
	btf__free(module);
	btf__free(own);
}

// The folders `old` and `new` are tracefs before and after Linux 6.5.
static int make_kernel(void **state)
{
	static char folder[] = "/tmp/weft-test-XXXXXX";

	*state = folder;
	if (!mkdtemp(folder) || chdir(folder) || mkdir("old", 0700) || mkdir("new", 0700) ||
	    mkdir("kprobes", 0700))
		return -1;
	AUTO_FCLOSE FILE *modules = fopen("modules", "we"), *symbols = fopen("kallsyms", "we");
	AUTO_FCLOSE FILE *names = fopen("old/available_filter_functions", "we");
	AUTO_FCLOSE FILE *addresses = fopen("new/available_filter_functions_addrs", "we");
	AUTO_FCLOSE FILE *blacklist = fopen("kprobes/blacklist", "we");
	struct files files = { symbols, names, addresses, blacklist, btf__new_empty() };

	files.address = TEXT_START - FUNCTION_SIZE;
	btf__add_int(files.btf, "int", 4, BTF_INT_SIGNED);
	for (size_t i = 0; i < ARRAY_LENGTH(made_up); i++) {
		add_symbol(&files, &made_up[i]);
		if (made_up[i].traits & BEFORE_MANY)
			add_many(&files);
	}
	fprintf(symbols, "%" PRIx64 " t bpf_prog_0123_vfs [bpf]\n", MODULE_START + 0x10000);
	fprintf(modules, "dm_mod 512 0 - Live 0x%" PRIx64 "\n", MODULE_START);
	write_types(files.btf);
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static int remove_kernel(void **state)
{
	return chdir("/") || nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

struct trial {
	const char *specs; // with spaces between
	const char *tracefs;
	unsigned mechanisms, words;
	struct probe_options options;
};

static struct error *choose(struct trial trial, struct probe_choice **choice)
{
	AUTO_CLOSE int tracefs = open(trial.tracefs ?: "new", O_PATH), debugfs = open(".", O_PATH);
	const struct kernel_view kernel = {
		".", ".", tracefs, debugfs, trial.mechanisms ?: ALL_MECHANISMS, trial.words ?: 12,
	};
	AUTO_FREE char *specs = xstrdup(trial.specs);

	for (char *rest = specs; rest;)
		VECTOR_PUSH(&trial.options.specs, strsep(&rest, " "));
	struct error *error = probe_choice_create_for(&kernel, &trial.options, choice);

	VECTOR_DEINIT(&trial.options.specs);
	return error;
}

#define CHOOSE(choice, ...)                                                                        \
	AUTO_DESTROY(probe_choice) struct probe_choice *choice = NULL;                             \
	assert_ok(choose((struct trial){ __VA_ARGS__ }, &(choice)))

// Each probe is "NAME:LETTERS", for Fentry, Multi and Kprobe, with the first choice in capitals.
static void check(const char *expected, struct trial trial)
{
	AUTO_DESTROY(probe_choice) struct probe_choice *choice = NULL;
	AUTO_FREE char *text = NULL;
	size_t size;

	assert_ok(choose(trial, &choice));
	FILE *out = open_memstream(&text, &size);

	VECTOR_FOR_EACH(probe, &choice->probes) {
		fprintf(out, "%s%s:", probe == choice->probes.items ? "" : " ", probe->name);
		for (enum mechanism each = 0; each < MECHANISMS; each++)
			if (probe->mechanisms & MECHANISM(each))
				fputc((each == probe->mechanism ? "FMK" : "fmk")[each], out);
	}
	fclose(out);
	assert_string_equal(text, expected);
}

static void check_refusal(const char *expected, struct trial trial)
{
	struct probe_choice *choice = NULL;
	struct error *error = choose(trial, &choice);

	assert_null(choice);
	assert_fails(error_context(error, "%s", error ? error->remedy : ""), expected);
}

#define GIVES(expected, ...) check(expected, (struct trial){ __VA_ARGS__ })
#define FAILS(expected, ...) check_refusal(expected, (struct trial){ __VA_ARGS__ })

static void a_glob_keeps_what_it_cannot_probe(void **state)
{
	GIVES("vfs_write:Fmk vfs_read:Fmk vfs_hidden: vfs_wide:Fmk", "*vfs*");
	GIVES("vfs_write:Fmk vfs_read:Fmk vfs_hidden: vfs_wide:mK", "*vfs*", "old", .words = 6);
}

static void without_ftraces_list_nothing_is_left_to_kprobe_multi(void **state)
{
	GIVES("vfs_write:Fk vfs_hidden:Fk", "vfs_hidden vfs_write", "nowhere");
	FAILS("ftrace's list", "vfs_write", "nowhere", MECHANISM(MECHANISM_KPROBE_MULTI));
}

static void each_place_is_probed_once(void **state)
{
	GIVES("w:Fmk vfs_write+0x10:K", "vfs_wr* vfs_write+16 w=vfs_write 0xffffffff81000010");
	GIVES("__x64_sys_getpid:Fmk", "*getpid __x64_sys_getpid");
	GIVES("__x64_sys_getpid:Fmk", "__x64_sys_getpid", "old");
}

static void a_functions_start_is_the_function(void **state)
{
	GIVES("vfs_write:Fmk", "0xffffffff81000000 0xffffffff81000004 vfs_write+0 vfs_write+4");
	GIVES("vfs_write+0x4:K", "vfs_write+4", "old");
}

static void namesakes_and_clones_get_no_trampoline(void **state)
{
	GIVES("lookup.isra.0:mK show:mK show:mK half:mK half:", "show lookup half");
	GIVES("show:mK show:mK half:K half:K", "show half", "old");
	GIVES("shared:mK shared:mK", "shared");
	FAILS("unique", "show", .mechanisms = MECHANISM(MECHANISM_FENTRY));
}

static void types_are_read_only_where_they_are_sure(void **state)
{
	static const enum value_kind results[] = {
		VALUE_OPAQUE,          VALUE_OPAQUE, VALUE_OPAQUE,
		VALUE_SIGNED_OR_ERROR, VALUE_OPAQUE, VALUE_VOID,
	};
	CHOOSE(choice, "lookup show shared dm_read");

	assert_int_equal(choice->probes.count, ARRAY_LENGTH(results));
	for (size_t i = 0; i < ARRAY_LENGTH(results); i++)
		assert_int_equal(choice->probes.items[i].types.signature.fields->kind, results[i]);
}

static void modules_narrow_a_spec(void **state)
{
	GIVES("shared:mK", "shared@vmlinux");
	GIVES("shared:mK", "sh*@dm-mod", "old");
	CHOOSE(choice, "@dm*");

	assert_int_equal(choice->probes.count, 2);
}

static void arguments_are_read_if_they_are_asked_for(void **state)
{
	char write[] = "vfs_w*", read[] = "vfs_read", module[] = "libc";
	const struct pattern patterns[] = { { write }, { read, module } };
	CHOOSE(choice, "vfs_write vfs_rea?",
	       .options = { .with_values = patterns, .with_values_count = 2 });
	const struct kernel_probe *probes = choice->probes.items;

	assert_true(probes[0].is_named && probes[0].wants_values);
	assert_false(probes[1].is_named || probes[1].wants_values);
	assert_int_equal(probes[0].types.signature.count, 5);
	assert_int_equal(probes[1].types.signature.count, 1);
	assert_true(choice->values_matched.items[0] && !choice->values_matched.items[1]);
}

static void a_function_that_never_returns_gets_no_trampoline(void **state)
{
	CHOOSE(choice, "do_exit");

	assert_true(choice->probes.items->never_returns);
	GIVES("do_exit:mK", "do_exit");
}

static void refusals_give_their_reasons(void **state)
{
	FAILS("notrace", "vfs_write vfs_hidden");
	FAILS("notrace", "vfs_* vfs_hidden+8", "old");
	FAILS("probes are made of", "migrate_disable");
	FAILS("all that 'migrate_*' matches is refused", "migrate_*");
	FAILS("blacklist", "do_trap+8");
	FAILS("__init", "start_kernel");
	FAILS("needs a kprobe", "vfs_write+8", .mechanisms = MECHANISM(MECHANISM_FENTRY));
}

static void mistakes_are_explained(void **state)
{
	FAILS("did you mean vfs_write?", "vfs_wirte");
	FAILS("did you mean @dm_mod?", "@dm_mud");
	FAILS("did you mean dm_read@dm_mod?", "dm_read@vmlinux");
	FAILS("inlined has no code of its own", "inlined");
	FAILS("probably inlined", "quite_unknown");
	FAILS("is data", "jiffies");
	FAILS("is no function", "vfs_read.cold");
	FAILS("is no function", "bpf_prog_0123_vfs");
	FAILS("is in __pfx_vfs_read", "0xffffffff81000100");
	FAILS("no kernel function is at 0x10", "0x10");
	FAILS("no kernel function matches", "nothing*");
	FAILS("past the end", "vfs_write+0x100");
	FAILS("2 functions are named show", "show+8");
	FAILS("one name to 2 functions", "a=show");
	FAILS("clashes", "a=vfs_write a=vfs_read");
	FAILS("clashes", "a=vfs_write b=vfs_write");
}

static void kprobe_multi_comes_first_for_many(void **state)
{
	CHOOSE(few, "many_000??");
	CHOOSE(many, "many_000?? vfs_write");

	assert_int_equal(few->probes.items->mechanism, MECHANISM_FENTRY);
	VECTOR_FOR_EACH(probe, &many->probes)
		assert_int_equal(probe->mechanism, MECHANISM_KPROBE_MULTI);
}

static void the_number_of_probes_is_limited(void **state)
{
	const unsigned singly = ALL_MECHANISMS & ~MECHANISM(MECHANISM_KPROBE_MULTI);
	CHOOSE(most_singly, "many_00[0-4]*", .mechanisms = singly);
	CHOOSE(most, "many_[01]*");
	CHOOSE(listed, "many_*", .options.only_lists = true);

	assert_int_equal(most_singly->probes.count, SINGLE_PROBES_MAX);
	assert_int_equal(most->probes.count, PROBES_MAX);
	assert_fails(TAKE(listed->objection), "over the limit");
	FAILS("over the limit of 500", "many_00[0-4]* vfs_write", .mechanisms = singly);
	FAILS("over the limit of 20,000", "many_*");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_glob_keeps_what_it_cannot_probe),
		cmocka_unit_test(without_ftraces_list_nothing_is_left_to_kprobe_multi),
		cmocka_unit_test(each_place_is_probed_once),
		cmocka_unit_test(a_functions_start_is_the_function),
		cmocka_unit_test(namesakes_and_clones_get_no_trampoline),
		cmocka_unit_test(types_are_read_only_where_they_are_sure),
		cmocka_unit_test(modules_narrow_a_spec),
		cmocka_unit_test(arguments_are_read_if_they_are_asked_for),
		cmocka_unit_test(a_function_that_never_returns_gets_no_trampoline),
		cmocka_unit_test(refusals_give_their_reasons),
		cmocka_unit_test(mistakes_are_explained),
		cmocka_unit_test(kprobe_multi_comes_first_for_many),
		cmocka_unit_test(the_number_of_probes_is_limited),
	};

	return cmocka_run_group_tests(tests, make_kernel, remove_kernel);
}
