// The files met in any traced process. Each is planned once, and its functions get site numbers
// that hold in every process. A function is named in the trace when it is first called.
#pragma once

#include <sys/stat.h>

#include "base/map.h"
#include "patch/plan.h"
#include "process/program_files.h"
#include "sources/clock.h"
#include "sources/functions/call_tracker.h"
#include "sources/functions/module_values.h"
#include "symbols/elf_outline.h"
#include "trace/write/writer.h"

// A plan's bytes for the place where it was last needed.
struct placed_image {
	uint64_t base, stubs;
	struct patch_image image;
};

// What `weft ctl` said of some functions, which holds for files that are loaded later too.
struct switch_rule {
	struct pattern pattern;
	bool on;
};

struct module {
	uint32_t number;
	struct stat identity;
	bool is_executable;
	bool took_allocators; // the choice did, when it was planned
	struct program_files *files;
	struct elf_file *elf;
	struct patch_plan *plan;
	struct module_values values;
	struct placed_image placed;
	uint32_t first_site;
	uint32_t trace_module;
};

typedef VECTOR(struct module *) module_list;

void module_list_deinit(module_list *list);

struct switch_outcome {
	uint64_t modules;          // loaded files that the pattern's MODULE stands for
	uint64_t matched, changed; // functions
	uint64_t longest_pause_ns;
};

struct modules {
	struct trace_writer *writer;
	const struct trace_clock *clock;
	const struct function_choice *choice;
	module_list list;     // in the order of their sites
	module_list foreseen; // planned before the recording began, and not met yet
	struct site_numbers sites;
	VECTOR(uint32_t) allocator_sites; // of those that are patched
	VECTOR(struct switch_rule) rules;
	struct map excused_patterns;
	uint64_t functions[TRACING_KINDS];
	struct buffer values;     // of the event being read
	address_ranges *own_code; // or NULL
};

void modules_deinit(struct modules *modules);

// These plan the program that process `pid` is about to execute, or every file that it has loaded,
// and touch nothing else. They pass over failures, which `modules_open` will meet again and report.
void foresee_program(module_list *list, pid_t pid, const char *path,
		     const struct function_choice *choice);
void foresee_process(module_list *list, pid_t pid, const struct function_choice *choice);

void module_destroy(struct module *module);
DEFINE_AUTO_DESTROY(module)

// Whether the pattern's MODULE, or its lack of one, stands for this file.
bool module_is_meant_by(const struct module *module, const struct pattern *pattern);

// `base` is where its first page is loaded.
uint64_t module_load_bias(const struct module *module, uint64_t base);

// Finds or plans the file that thread `tid` has mapped.
struct error *modules_open(struct modules *modules, pid_t tid, const struct mapping *mapping,
			   bool is_executable, struct module **result);

// Gives the site's function its number in the trace. False if there is no such site.
bool modules_name_site(struct modules *modules, uint32_t site);

// Switches a site off, and marks its function as partial.
void modules_turn_off(struct modules *modules, uint32_t site, enum site_switch cause);

// Switches the chosen functions that match, now and in later files. Those that it turns on are
// safe from the budget.
struct switch_outcome modules_switch(struct modules *modules, const struct pattern *pattern,
				     bool on);

// Turns the rest of a site's RECORD_VALUES into `values`. False if the site cannot have written it.
bool modules_unpack_values(struct modules *modules, uint32_t word, struct cursor record);

// Adds the source lines of the functions that were first called since it last did.
void modules_write_lines(struct modules *modules);

// The caller frees it.
char *modules_site_name(const struct modules *modules, uint32_t site);

bool modules_matched_pattern(const struct modules *modules, size_t included);

// Whether -N applied to some file, and no function at all was chosen.
bool modules_all_excluded(const struct modules *modules);
