// Real C libraries and unwinders take every hook that they need.
#include <dlfcn.h>
#include <link.h>

#include "patch_sample.h"
#include "symbols/functions.h"

struct planned_file {
	struct elf_file *file;
	struct patch_plan *plan;
	struct patch_image image;
};

static const char *const common_wrappers[] = { "vfork",       "execve", "fexecve", "prctl",
					       "syscall",     "_Exit",  "unshare", "setns",
					       "sigaltstack", NULL };

static void planned_file_init(struct planned_file *planned, const char *path, bool is_executable)
{
	planned->file = open_elf(path);
	assert_ok(patch_plan_create(planned->file, is_executable, &(struct function_choice){ 0 },
				    &planned->plan));
	assert_int_equal(planned->plan->missed_hooks.count, 0);
	patch_image_init(&planned->image, planned->plan, &(struct patch_placement){ 0 });
}

static void planned_file_deinit(struct planned_file *planned)
{
	patch_image_deinit(&planned->image);
	patch_plan_destroy(planned->plan);
	elf_file_destroy(planned->file);
}

static bool is_edited(const struct planned_file *planned, const struct symbol_table *symbols,
		      const char *name)
{
	enum {
		ASSEMBLY_SIZE = 64
	}; // for a symbol that does not give its size

	VECTOR_FOR_EACH(symbol, &symbols->list) {
		if (strcmp(symbol->name, name) != 0)
			continue;
		VECTOR_FOR_EACH(edit, &planned->image.edits)
			if (edit->address - symbol->address <
			    (symbol->size ? symbol->size : ASSEMBLY_SIZE))
				return true;
	}
	return false;
}

// `named` is the same code with its symbols.
static void expect_edits(const struct planned_file *planned, struct elf_file *named,
			 const char *const *names)
{
	CLEANUP(symbol_table_deinit) struct symbol_table symbols;

	symbol_table_init(&symbols, named, SYMBOLS_ALL);
	for (; *names; names++)
		if (!is_edited(planned, &symbols, *names))
			fail_msg("%s has no hook in %s", planned->file->name, *names);
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void expect_library(const char *name, const char *const *names)
{
	void *library = dlopen(name, RTLD_NOW);
	struct link_map *loaded;

	assert_non_null(library);
	assert_int_equal(dlinfo(library, RTLD_DI_LINKMAP, &loaded), 0);
	CLEANUP(planned_file_deinit) struct planned_file planned;

	planned_file_init(&planned, loaded->l_name, false);
	expect_edits(&planned, planned.file, names);
}

static void system_libraries(void **state)
{
	expect_library("libc.so.6", common_wrappers);
	expect_library("libc.so.6",
		       NAMES("clone", "_Fork", "execveat", "longjmp", "_longjmp", "siglongjmp",
			     "__longjmp_chk", "makecontext", "swapcontext", "setcontext"));
	expect_library("ld-linux-x86-64.so.2", NAMES("_dl_debug_state"));
	expect_library("libstdc++.so.6", NAMES("__cxa_begin_catch"));
	expect_library("libgcc_s.so.1", NAMES("_Unwind_RaiseException", "_Unwind_Resume",
					      "_Unwind_Resume_or_Rethrow", "_Unwind_ForcedUnwind"));
}

static void expect_static(const char *name, const char *const *wrappers, bool hooks_loader)
{
	AUTO_FREE char *path = sample_path(name), *stripped_path = xasprintf("%s_stripped", path);
	CLEANUP(planned_file_deinit) struct planned_file whole, stripped;

	planned_file_init(&whole, path, true);
	planned_file_init(&stripped, stripped_path, true);
	expect_edits(&whole, whole.file, common_wrappers);
	expect_edits(&whole, whole.file, wrappers);
	expect_edits(&whole, whole.file, NAMES("longjmp"));
	assert_int_equal(whole.plan->hooks_loader, hooks_loader);
	expect_edits(&stripped, whole.file, common_wrappers);
	expect_edits(&stripped, whole.file, wrappers);
}

static void static_glibc(void **state)
{
	expect_static("glibc_static", NAMES("__clone", "__clone3", "_Fork"), true);
}

static void musl(void **state)
{
	AUTO_FREE char *path = optional_sample_path("musl_dynamic");
	AUTO_DESTROY(elf_file) struct elf_file *program = open_elf(path);
	CLEANUP(planned_file_deinit) struct planned_file library;

	assert_false(program->for_glibc);
	planned_file_init(&library, program->interpreter, false);
	assert_true(library.plan->hooks_loader);
	expect_edits(&library, library.file, common_wrappers);
	expect_edits(&library, library.file, NAMES("_Fork", "longjmp"));
	expect_static("musl_static", NAMES("__clone", "_Fork"), false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(system_libraries),
		cmocka_unit_test(static_glibc),
		cmocka_unit_test(musl),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
