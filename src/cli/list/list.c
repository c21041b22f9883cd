#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/list/kernel.h"
#include "cli/table.h"
#include "patch/plan.h"
#include "process/launch.h"
#include "symbols/demangle.h"

struct list_settings {
	struct function_choice choice;
	enum table_format format;
	bool no_pager, patches, kernel;
};

static struct error *option_included(void *field, const char *text)
{
	struct function_choice *choice = field;

	pattern_init(VECTOR_PUSH(&choice->included, (struct pattern){ 0 }), text);
	return NULL;
}

static struct error *option_excluded(void *field, const char *text)
{
	struct function_choice *choice = field;

	pattern_init(VECTOR_PUSH(&choice->excluded, (struct pattern){ 0 }), text);
	return NULL;
}

static const struct option_spec specs[] = {
	{ 'F', "function", "GLOB", "list only these functions; repeatable", option_included,
	  offsetof(struct list_settings, choice) },
	{ 'N', "exclude", "GLOB", "leave these functions out; repeatable", option_excluded,
	  offsetof(struct list_settings, choice) },
	{ 'k', "kernel", NULL, "list the kernel's functions: all, or those that each SPEC names",
	  option_flag, offsetof(struct list_settings, kernel) },
	{ 0, "patches", NULL, "list the bytes that a recording would overwrite", option_flag,
	  offsetof(struct list_settings, patches) },
	{ 0, "format", "FORMAT", "table (the default), json or csv", option_table_format,
	  offsetof(struct list_settings, format) },
	{ 0, "no-pager", NULL, "write straight to the terminal", option_flag,
	  offsetof(struct list_settings, no_pager) },
};

static void list_settings_deinit(struct list_settings *settings)
{
	function_choice_deinit(&settings->choice);
}

static struct error *open_error(const char *name, const char *found)
{
	struct error *error;

	if (!found)
		error = error_new("cannot find %s here or in PATH", name);
	else if (errno == EINVAL)
		error = error_new("%s is not a regular file", found);
	else
		error = error_errno("cannot open %s", found);
	error_remedy(error, "give the path of a program or a shared library");
	return error;
}

// Links are followed, so that the module has the name that a recording would give it.
static struct error *open_binary(const char *name, struct elf_file **file)
{
	AUTO_FREE char *found = access(name, F_OK) == 0 ? xstrdup(name) : find_command(name);
	int fd = found ? own_file_opener.open(NULL, found) : -1;

	if (fd < 0)
		return open_error(name, found);
	AUTO_FREE char *path = realpath(found, NULL);

	return elf_file_open(fd, path ? path : found, &own_file_opener, file);
}

static void fill_table(struct table *table, const struct elf_file *file,
		       const struct patch_plan *plan)
{
	static const struct column columns[] = {
		{ "address", "ADDRESS", CELL_TEXT, STYLE_DIM },
		{ "size", "SIZE", CELL_COUNT },
		{ "tracing", "TRACING", CELL_TEXT },
		{ "reason", "REASON", CELL_TEXT, STYLE_YELLOW },
		{ "name", "FUNCTION", CELL_TEXT },
		{ "symbol", NULL, CELL_TEXT },
		{ "module", NULL, CELL_TEXT },
	};

	table_init(table, columns, ARRAY_LENGTH(columns));
	VECTOR_FOR_EACH(function, &plan->functions) {
		AUTO_FREE char *address = xasprintf("0x%" PRIx64, function->address);
		AUTO_FREE char *readable = demangle(function->symbol);

		table_add_text(table, address);
		table_add_number_if(table, function->size, function->size);
		table_add_text(table, tracing_name(function->tracing));
		table_add_text(table, function->reason);
		table_add_text(table, readable ? readable : function->symbol);
		table_add_text(table, function->symbol);
		table_add_text(table, file->name);
	}
}

static void fill_patch_table(struct table *table, const struct patch_plan *plan)
{
	static const struct column columns[] = {
		{ "address", "ADDRESS", CELL_TEXT },
		{ "size", "SIZE", CELL_COUNT },
	};
	CLEANUP(patch_image_deinit) struct patch_image image;

	patch_image_init(&image, plan, &(struct patch_placement){ 0 });
	table_init(table, columns, ARRAY_LENGTH(columns));
	VECTOR_FOR_EACH(edit, &image.edits) {
		AUTO_FREE char *address = xasprintf("0x%" PRIx64, edit->address);

		table_add_text(table, address);
		table_add_number(table, edit->size);
	}
}

static struct error *print(const struct list_settings *settings, const struct table *table,
			   const uint64_t counts[TRACING_KINDS])
{
	struct screen screen;

	screen_open(&screen, settings->format == FORMAT_TABLE && !settings->no_pager);
	if (settings->format == FORMAT_JSON) {
		fputs("{\n", screen.file);
		table_print_json(table, screen.file, settings->patches ? "patches" : "functions");
		fputs("\n}\n", screen.file);
	} else if (settings->format == FORMAT_CSV) {
		table_print_csv(table, screen.file);
	} else {
		table_print(table, &screen, "");
		screen_line(&screen, STYLE_DIM, "%s full, %s entry-only, %s skipped",
			    format_count(counts[TRACING_FULL]).text,
			    format_count(counts[TRACING_ENTRY_ONLY]).text,
			    format_count(counts[TRACING_SKIPPED]).text);
	}
	return screen_close(&screen);
}

static void warn(const struct list_settings *settings, const struct elf_file *file,
		 const struct patch_plan *plan)
{
	for (size_t i = 0; i < settings->choice.included.count; i++) {
		const struct pattern *pattern = &settings->choice.included.items[i];

		if (!plan->pattern_matched.items[i])
			notice("no function of %s matches '%s%s%s'", file->name, pattern->function,
			       pattern->module ? "@" : "", pattern->module ? pattern->module : "");
	}
	VECTOR_FOR_EACH(hook, &plan->missed_hooks)
		notice("%s has a use of %s that a recording cannot follow", file->name, *hook);
}

static struct error *list(const struct list_settings *settings, const char *name)
{
	AUTO_DESTROY(elf_file) struct elf_file *file = NULL;
	AUTO_DESTROY(patch_plan) struct patch_plan *plan = NULL;
	CLEANUP(table_deinit) struct table table = { 0 };
	uint64_t counts[TRACING_KINDS] = { 0 };

	TRY(error_remedy(patching_check(),
			 "--kernel lists the kernel's functions, which -k traces"));
	struct error *error = open_binary(name, &file);

	if (!file)
		return error;
	TRY(patch_plan_create(file, true, &settings->choice, &plan));
	if (settings->patches)
		fill_patch_table(&table, plan);
	else
		fill_table(&table, file, plan);
	VECTOR_FOR_EACH(function, &plan->functions)
		counts[function->tracing]++;
	TRY(print(settings, &table, counts));
	warn(settings, file, plan);
	return NULL;
}

static struct error *list_kernel(const struct list_settings *settings, char **texts)
{
	AUTO_DESTROY(probe_choice) struct probe_choice *choice = NULL;
	CLEANUP(table_deinit) struct table table = { 0 };
	struct probe_options options = { .only_lists = true };
	uint64_t counts[TRACING_KINDS] = { 0 };

	for (char **text = texts; *text; text++)
		VECTOR_PUSH(&options.specs, *text);
	if (!*texts)
		VECTOR_PUSH(&options.specs, "*");
	struct error *error = probe_choice_create(&options, &choice);

	VECTOR_DEINIT(&options.specs);
	if (error)
		return error;
	list_kernel_fill(&table, choice, counts);
	TRY(print(settings, &table, counts));
	// Nobody expects to record the whole kernel.
	if (choice->objection && (*texts || counts[TRACING_SKIPPED] == choice->probes.count))
		error_report(error_context(TAKE(choice->objection), "a recording would fail"));
	return NULL;
}

static struct error *check_usage(const struct list_settings *settings,
				 const struct invocation *call)
{
	if (settings->kernel && (settings->patches || settings->choice.included.count ||
				 settings->choice.excluded.count))
		return error_new("-F, -N and --patches are for programs; --kernel takes SPECs");
	if (!settings->kernel && !call->operand_count)
		return error_new("name a program or a shared library");
	if (!settings->kernel && call->operand_count > 1)
		return error_new("unexpected argument '%s'", call->operands[1]);
	return NULL;
}

static int run_list(struct invocation *call)
{
	CLEANUP(list_settings_deinit) struct list_settings settings = { 0 };
	const struct option_group groups[] = { OPTION_GROUP("Options", specs, &settings) };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
		return call->status;
	struct error *misuse = check_usage(&settings, call);

	if (misuse)
		return command_misuse(call, misuse);
	if (settings.kernel)
		return command_finish(call, list_kernel(&settings, call->operands));
	return command_finish(call, list(&settings, call->operands[0]));
}

const struct command list_command = {
	.name = "list",
	.summary = "show which functions of a program or the kernel can be traced",
	.usage = "[options] BINARY | --kernel [SPEC...]",
	.description = "Shows each function of a program, a shared library or the kernel: how it\n"
		       "would be traced, or why it would not. Nothing is run.",
	.most_operands = INT_MAX,
	.run = run_list,
};
