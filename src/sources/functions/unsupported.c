// The function source of a CPU whose code weft cannot patch. No recording begins with it, as
// `patching_check` fails, so there is never a source for the rest of these to take.
#include "sources/functions/source.h"

void module_list_deinit(module_list *list)
{
}

void function_totals_deinit(struct function_totals *totals)
{
}

void foresee_program(module_list *list, pid_t pid, const char *path,
		     const struct function_choice *choice)
{
}

void foresee_process(module_list *list, pid_t pid, const struct function_choice *choice)
{
}

struct function_source *function_source_create(const struct function_options *options,
					       struct ledger *ledger, module_list *foreseen)
{
	abort();
}

void function_source_destroy(struct function_source *source)
{
	abort();
}

void function_source_excuse_pattern(struct function_source *source, size_t index)
{
	abort();
}

struct error *function_source_follow(struct function_source *source, pid_t pid, const char *path)
{
	return patching_check();
}

struct error *function_source_check_attachable(const struct function_options *options, pid_t pid)
{
	return patching_check();
}

struct error *function_source_attach(struct function_source *source, pid_t pid)
{
	return patching_check();
}

bool function_source_has_tasks(const struct function_source *source)
{
	abort();
}

struct error *function_source_child_changed(struct function_source *source, pid_t pid, int status)
{
	return patching_check();
}

bool function_source_started(const struct function_source *source)
{
	abort();
}

void function_source_poll(struct function_source *source, doorbell_list *doorbells)
{
	abort();
}

void function_source_decline_requests(struct function_source *source, bool declines)
{
	abort();
}

void function_source_sleep(struct function_source *source, const doorbell_list *doorbells,
			   uint64_t most_ns)
{
	abort();
}

struct error *function_source_switch(struct function_source *source, const struct pattern *pattern,
				     bool on, struct switch_outcome *outcome)
{
	return patching_check();
}

struct function_status function_source_status(const struct function_source *source)
{
	abort();
}

bool function_source_has_process(const struct function_source *source, pid_t pid)
{
	abort();
}

void function_source_write_lines(struct function_source *source)
{
	abort();
}

void function_source_stop(struct function_source *source)
{
	abort();
}

struct function_totals function_source_take_totals(struct function_source *source)
{
	abort();
}
