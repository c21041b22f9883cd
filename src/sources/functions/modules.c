#include "sources/functions/modules.h"

#include <elf.h>
#include <string.h>

#include "base/memory.h"
#include "base/progress.h"
#include "base/same_file.h"
#include "probe/home.h"
#include "process/proc.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/source_lines.h"

void module_destroy(struct module *module)
{
	patch_image_deinit(&module->placed.image);
	module_values_deinit(&module->values);
	patch_plan_cleanup(&module->plan);
	elf_file_cleanup(&module->elf);
	program_files_cleanup(&module->files);
	free(module);
}

void module_list_deinit(module_list *list)
{
	VECTOR_FOR_EACH(module, list)
		module_destroy(*module);
	VECTOR_DEINIT(list);
}

void modules_deinit(struct modules *modules)
{
	module_list_deinit(&modules->list);
	module_list_deinit(&modules->foreseen);
	site_numbers_deinit(&modules->sites);
	VECTOR_DEINIT(&modules->allocator_sites);
	VECTOR_FOR_EACH(rule, &modules->rules)
		pattern_deinit(&rule->pattern);
	VECTOR_DEINIT(&modules->rules);
	map_deinit(&modules->excused_patterns);
	buffer_deinit(&modules->values);
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
	return is_same_file(a, b) && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static struct error *number_sites(struct site_numbers *sites, struct module *module)
{
	size_t added = module->plan->functions.count;

	if (added > SITE_FUNCTION_LIMIT - sites->count)
		return error_remedy(
			error_new("a recording can hold at most %d functions", SITE_FUNCTION_LIMIT),
			"choose fewer with -F or -N");
	module->first_site = sites->count;
	site_numbers_add(sites, (uint32_t)added);
	for (size_t i = 0; i < added; i++) {
		const struct planned_function *planned = &module->plan->functions.items[i];

		sites->states[module->first_site + i] = (struct site_state){
			.trigger_ns = planned->trigger_ns,
			.has_trigger = planned->trigger_ns != NO_TRIGGER,
			.is_kept = planned->is_named || planned->trigger_ns != NO_TRIGGER,
			.is_skipped = planned->tracing == TRACING_SKIPPED,
			.allocator = planned->allocator,
		};
	}
	return NULL;
}

uint64_t module_load_bias(const struct module *module, uint64_t base)
{
	return base - page_down(module->elf->segments.items[0].address);
}

static void write_coverage(struct modules *modules, struct module *module)
{
	const struct elf_file *elf = module->elf;
	struct trace_module entry = { elf->name, elf->path, elf->build_id };

	VECTOR_FOR_EACH(function, &module->plan->functions) {
		entry.functions[function->tracing]++;
		modules->functions[function->tracing]++;
	}
	module->trace_module = trace_writer_add_module(modules->writer, &entry);
	VECTOR_FOR_EACH(function, &module->plan->functions) {
		if (function->tracing == TRACING_FULL)
			continue;
		AUTO_FREE char *name = demangle(function->symbol);
		const struct trace_omission omission = { name ?: function->symbol,
							 module->trace_module, function->tracing,
							 function->reason };

		trace_writer_add_omission(modules->writer, &omission);
	}
}

static void remark_on_hooks(struct modules *modules, const struct module *module)
{
	if (module->elf->has_go_code) {
		AUTO_FREE char *remark = xasprintf("%s has Go code, and weft does not follow the "
						   "programs that Go code starts",
						   module->elf->name);

		trace_writer_add_remark(modules->writer, remark);
	}
	VECTOR_FOR_EACH(hook, &module->plan->missed_hooks) {
		AUTO_FREE char *remark = xasprintf("%s in %s could not be hooked, so weft does not "
						   "see it happen",
						   *hook, module->elf->name);

		trace_writer_add_remark(modules->writer, remark);
	}
}

// Under `ld.so ./program`, the kernel starts the loader and the loader maps the program.
static bool counts_as_executable(const struct module *module)
{
	return module->elf->is_program || (module->is_executable && module->elf->interpreter);
}

bool module_is_meant_by(const struct module *module, const struct pattern *pattern)
{
	return pattern->module ? pattern_matches_module(pattern, module->elf->name)
			       : counts_as_executable(module);
}

static struct error *plan_module(struct module *module, int fd, const char *path,
				 const struct function_choice *choice)
{
	TRY(elf_file_open(fd, path, &module->files->opener, &module->elf));
	TRY(patch_plan_create(module->elf, counts_as_executable(module), choice, &module->plan));
	module->took_allocators = choice->takes_allocators;
	module_values_init(&module->values, module->elf, module->plan);
	return NULL;
}

static struct error *plan_by_path(struct module *module, pid_t pid, const char *path,
				  const struct function_choice *choice)
{
	TRY(program_files_create(pid, &module->files));
	AUTO_CLOSE int fd = module->files->opener.open(module->files->opener.context, path);

	if (fd < 0 || fstat(fd, &module->identity))
		return error_errno("cannot read %s", path);
	return plan_module(module, take_fd(&fd), path, choice);
}

void foresee_program(module_list *list, pid_t pid, const char *path,
		     const struct function_choice *choice)
{
	AUTO_DESTROY(module) struct module *module = NEW(struct module);
	AUTO_FREE char *real_path = realpath(path, NULL);

	module->is_executable = true;
	struct error *error = real_path ? plan_by_path(module, pid, real_path, choice) : NULL;

	if (real_path && !error)
		VECTOR_PUSH(list, TAKE(module));
	error_free(error);
}

// The caller closes `*fd` and frees `*path`, after an error too.
static struct error *open_mapped(struct module *module, pid_t tid, const struct mapping *mapping,
				 int *fd, char **path)
{
	TRY(program_files_create(tid, &module->files));
	*path = program_files_path(module->files, tid, mapping);
	*fd = program_files_open_mapped(module->files, tid, mapping, module->is_executable);
	if (*fd < 0 || fstat(*fd, &module->identity))
		return error_errno("cannot read %s", *path);
	return NULL;
}

static struct error *foresee_mapped(module_list *list, pid_t tid, const struct mapping *mapping,
				    bool is_executable, const struct function_choice *choice)
{
	AUTO_DESTROY(module) struct module *module = NEW(struct module);
	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int fd = -1;

	module->is_executable = is_executable;
	TRY(open_mapped(module, tid, mapping, &fd, &path));
	TRY(plan_module(module, take_fd(&fd), path, choice));
	VECTOR_PUSH(list, TAKE(module));
	return NULL;
}

void foresee_process(module_list *list, pid_t pid, const struct function_choice *choice)
{
	CLEANUP(mappings_deinit) struct mappings mappings;
	pid_t tid = live_thread(pid);

	error_free(mappings_init(&mappings, tid));
	const struct mapping *entry = mappings_find(&mappings, proc_auxv(tid, AT_ENTRY));

	VECTOR_FOR_EACH(mapping, &mappings.list)
		if (entry && list->count < MODULE_LIMIT &&
		    mappings_starts_code_file(&mappings, mapping))
			error_free(foresee_mapped(list, tid, mapping,
						  mapping->inode == entry->inode, choice));
}

static bool rule_matches(const struct switch_rule *rule, const struct planned_function *planned)
{
	if (planned->tracing == TRACING_SKIPPED)
		return false;
	AUTO_FREE char *name = demangle(planned->symbol);

	return pattern_matches_function(&rule->pattern, name ?: planned->symbol, planned->symbol);
}

static void apply_rule(struct modules *modules, const struct module *module,
		       const struct switch_rule *rule, struct switch_outcome *outcome)
{
	if (!pattern_matches_module(&rule->pattern, module->elf->name))
		return;
	outcome->modules++;
	for (uint32_t i = 0; i < module->plan->functions.count; i++) {
		uint32_t site = module->first_site + i;
		struct site_state *state = &modules->sites.states[site];

		if (!rule_matches(rule, &module->plan->functions.items[i]))
			continue;
		outcome->matched++;
		outcome->changed += rule->on != (state->position == SWITCH_ON);
		if (!rule->on) {
			modules_turn_off(modules, site, SWITCH_DISABLED);
			continue;
		}
		state->is_kept |= state->position == SWITCH_DROPPED;
		state->position = SWITCH_ON;
		site_numbers_refresh(&modules->sites, site);
	}
}

static bool same_pattern(const struct pattern *a, const struct pattern *b)
{
	return strcmp(a->function, b->function) == 0 &&
	       strcmp(a->module ?: "", b->module ?: "") == 0;
}

struct switch_outcome modules_switch(struct modules *modules, const struct pattern *pattern,
				     bool on)
{
	const struct switch_rule rule = { { xstrdup(pattern->function),
					    pattern->module ? xstrdup(pattern->module) : NULL },
					  on };
	struct switch_outcome outcome = { 0 };
	size_t kept = 0;

	VECTOR_FOR_EACH(earlier, &modules->rules) {
		if (same_pattern(&earlier->pattern, pattern))
			pattern_deinit(&earlier->pattern);
		else
			modules->rules.items[kept++] = *earlier;
	}
	modules->rules.count = kept;
	VECTOR_PUSH(&modules->rules, rule);
	VECTOR_FOR_EACH(module, &modules->list)
		apply_rule(modules, *module, &rule, &outcome);
	// The caller reports that as a mistake, which must not take effect later.
	if (!outcome.matched)
		pattern_deinit(&modules->rules.items[--modules->rules.count].pattern);
	return outcome;
}

static void enrol_allocators(struct modules *modules, const struct module *module)
{
	bool lacks_some = false;

	for (uint32_t i = 0; i < module->plan->functions.count; i++) {
		const struct planned_function *planned = &module->plan->functions.items[i];

		if (planned->allocator.is_allocator && planned->tracing != TRACING_SKIPPED)
			VECTOR_PUSH(&modules->allocator_sites, module->first_site + i);
		else
			lacks_some |= planned->allocator.is_allocator;
	}
	if (!lacks_some)
		return;
	AUTO_FREE char *remark = xasprintf("allocators in %s could not be patched, so heap blocks "
					   "may lack their names or keep them too long",
					   module->elf->name);

	trace_writer_add_remark(modules->writer, remark);
}

static struct error *enrol_module(struct modules *modules, struct module *module)
{
	module->number = (uint32_t)modules->list.count;
	TRY(number_sites(&modules->sites, module));
	if (module->plan->functions.count)
		write_coverage(modules, module);
	remark_on_hooks(modules, module);
	enrol_allocators(modules, module);
	VECTOR_FOR_EACH(text, &module->values.notices)
		trace_writer_add_remark(modules->writer, *text);
	return NULL;
}

static struct module **find_same(const module_list *list, const struct module *wanted)
{
	VECTOR_FOR_EACH(module, list)
		if ((*module)->is_executable == wanted->is_executable &&
		    is_unchanged(&(*module)->identity, &wanted->identity))
			return module;
	return NULL;
}

struct error *modules_open(struct modules *modules, pid_t tid, const struct mapping *mapping,
			   bool is_executable, struct module **result)
{
	AUTO_DESTROY(module) struct module *module = NEW(struct module);
	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int fd = -1;

	module->is_executable = is_executable;
	TRY(open_mapped(module, tid, mapping, &fd, &path));
	struct module **known = find_same(&modules->list, module);
	struct module **foreseen = find_same(&modules->foreseen, module);

	if (known) {
		*result = *known;
		return NULL;
	}
	if (foreseen && (*foreseen)->took_allocators == modules->choice->takes_allocators) {
		module_destroy(module);
		module = *foreseen;
		*foreseen = modules->foreseen.items[--modules->foreseen.count];
	} else {
		TRY(plan_module(module, take_fd(&fd), path, modules->choice));
	}
	TRY(enrol_module(modules, module));
	*result = *VECTOR_PUSH(&modules->list, TAKE(module));
	VECTOR_FOR_EACH(rule, &modules->rules)
		apply_rule(modules, *result, rule, &(struct switch_outcome){ 0 });
	return NULL;
}

static const struct module *module_of_site(const struct modules *modules, uint32_t site)
{
	size_t low = 0, high = modules->list.count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		*(modules->list.items[middle]->first_site <= site ? &low : &high) = middle;
	}
	return modules->list.items[low];
}

bool modules_name_site(struct modules *modules, uint32_t site)
{
	if (site >= modules->sites.count)
		return false;
	if (modules->sites.functions[site] != UNNAMED)
		return true;

	const struct module *module = module_of_site(modules, site);
	const struct planned_function *planned =
		&module->plan->functions.items[site - module->first_site];
	AUTO_FREE char *name = demangle(planned->symbol);
	const struct trace_function function = {
		.name = name ?: planned->symbol,
		.symbol = name ? planned->symbol : NULL,
		.module = module->trace_module,
		.address = planned->address,
		.signature = module_values_signature(&module->values, site - module->first_site),
	};

	modules->sites.functions[site] = trace_writer_add_function(modules->writer, &function);
	site_numbers_refresh(&modules->sites, site);
	return true;
}

char *modules_site_name(const struct modules *modules, uint32_t site)
{
	const struct module *module = module_of_site(modules, site);
	const char *symbol = module->plan->functions.items[site - module->first_site].symbol;

	return demangle(symbol) ?: xstrdup(symbol);
}

void modules_turn_off(struct modules *modules, uint32_t site, enum site_switch cause)
{
	struct site_state *state = &modules->sites.states[site];

	state->position = cause;
	modules_name_site(modules, site);
	site_numbers_refresh(&modules->sites, site);
	if (!state->is_partial)
		trace_writer_mark_partial(
			modules->writer, modules->sites.functions[site], modules->clock->now.ns,
			cause == SWITCH_DROPPED ? "dropped by --budget" : "disabled by weft ctl");
	state->is_partial = true;
}

bool modules_unpack_values(struct modules *modules, uint32_t word, struct cursor record)
{
	uint32_t site = site_function_of(word);

	if (site >= modules->sites.count)
		return false;
	const struct module *module = module_of_site(modules, site);

	return module_values_unpack(&module->values, site - module->first_site, site_kind_of(word),
				    record, &modules->values);
}

void modules_write_lines(struct modules *modules)
{
	CLEANUP(progress_deinit) struct progress progress;

	progress_init(&progress, "Finding source lines", modules->sites.count);
	VECTOR_FOR_EACH(entry, &modules->list) {
		uint32_t site = (*entry)->first_site;

		VECTOR_FOR_EACH(function, &(*entry)->plan->functions) {
			struct site_state *state = &modules->sites.states[site];
			uint32_t number = modules->sites.functions[site++];
			bool is_due = number != UNNAMED && !state->is_located;
			struct source_line line;

			state->is_located |= is_due;
			if (is_due && source_line_find((*entry)->elf, function->address, &line))
				trace_writer_locate_function(modules->writer, number, line.file,
							     line.line);
			progress_advance(&progress, 1);
		}
	}
}

bool modules_matched_pattern(const struct modules *modules, size_t included)
{
	VECTOR_FOR_EACH(module, &modules->list)
		if ((*module)->plan->pattern_matched.items[included])
			return true;
	return map_find(&modules->excused_patterns, included);
}

bool modules_all_excluded(const struct modules *modules)
{
	if (modules->sites.count)
		return false;
	VECTOR_FOR_EACH(module, &modules->list)
		VECTOR_FOR_EACH(pattern, &modules->choice->excluded)
			if (module_is_meant_by(*module, pattern))
				return true;
	return false;
}
