#include "export/details.h"

#include <inttypes.h>

#include "base/memory.h"
#include "trace/event_values.h"

char *detail_code_text(const struct detail *detail)
{
	return xasprintf("%s+0x%" PRIx64, detail->code.symbol, detail->code.offset);
}

static void add_number(struct details *details, const char *key, uint64_t number, bool known)
{
	details->items[details->count++] =
		(struct detail){ key, known ? DETAIL_NUMBER : DETAIL_UNKNOWN, .number = number };
}

static void add_text(struct details *details, const char *key, enum detail_kind kind,
		     const char *text)
{
	details->items[details->count++] =
		(struct detail){ key, text ? kind : DETAIL_UNKNOWN, .text = text };
}

static void add_process(struct details *details, const struct process_change *change)
{
	add_text(details, "what", DETAIL_WORD, process_what_name(change->what));
	switch (change->what) {
	case PROCESS_FORK:
		add_number(details, "parent_pid", (uint64_t)change->parent_pid,
			   change->parent_pid > 0);
		break;
	case PROCESS_EXEC:
		add_text(details, "path", DETAIL_TEXT, change->path);
		break;
	case PROCESS_EXIT:
		add_number(details, "status", (uint64_t)change->status, change->status >= 0);
		__attribute__((fallthrough));
	case PROCESS_SIGNAL:
		add_number(details, "signal", (uint64_t)change->signal, change->signal > 0);
		break;
	}
}

static void add_how(struct details *details, const struct event *exit)
{
	add_text(details, "how", DETAIL_WORD, exit_how_name(exit->how));
}

static void add_part(struct details *details, const char *key, enum detail_kind kind)
{
	details->items[details->count++] = (struct detail){ key, kind };
}

static void add_arguments(struct details *details)
{
	const struct signature *signature = details->call.signature;
	struct value_reader reader = values_open(details->call.values);
	bool marked = false;

	add_part(details, "args", DETAIL_ARGUMENTS);
	for (uint32_t i = FIRST_ARGUMENT_FIELD; i < signature->count; i++)
		marked = marked || value_mark(&signature->fields[i], values_read(&reader, i));
	if (marked)
		add_part(details, "arg_marks", DETAIL_ARGUMENT_MARKS);
}

static void add_result(struct details *details)
{
	const struct field *field = &details->call.signature->fields[RESULT_FIELD];
	struct value result = values_result(details->call.values);
	const char *mark = value_mark(field, result);

	add_part(details, "result", DETAIL_RESULT);
	if (mark)
		add_text(details, "result_mark", DETAIL_WORD, mark);
	if (value_error(field, result))
		add_text(details, "error", DETAIL_WORD,
			 error_number_name(value_error(field, result)));
}

static void add_address(struct details *details, const char *key, uint64_t address)
{
	details->items[details->count++] =
		(struct detail){ key, address ? DETAIL_ADDRESS : DETAIL_UNKNOWN,
				 .number = address };
}

static void add_place(struct details *details, const struct trace *trace, const struct event *event)
{
	if (!event->in_kernel) {
		// A decoded call has no place to show whose it is.
		if (trace_function_is_kernel(trace, event->function))
			add_part(details, "kernel", DETAIL_TRUE);
		return;
	}

	struct kernel_place place = event_kernel_place(event);
	const struct trace_kernel_symbol *parent = trace_find_kernel_symbol(trace, place.parent_ip);

	add_address(details, "ip", place.ip);
	add_address(details, "parent_ip", place.parent_ip);
	if (parent && place.parent_ip)
		details->items[details->count++] =
			(struct detail){ "parent", DETAIL_KERNEL_CODE,
					 .code = { parent->name,
						   place.parent_ip - parent->address } };
}

static void add_values(struct details *details, const struct trace *trace,
		       const struct event *event)
{
	const struct signature *signature = trace->functions.items[event->function].signature;

	if (!signature)
		return;
	details->call = (struct call_values){ signature, event_values(event) };
	if (event->type == EVENT_ENTER && shows_arguments(signature, event))
		add_arguments(details);
	else if (event->type == EVENT_EXIT && event->how != EXIT_SWITCHED &&
		 signature->fields[RESULT_FIELD].kind != VALUE_VOID)
		add_result(details);
}

static void add_dictionaries(struct details *details, const struct event *event)
{
	static const char *const keys[] = {
		[KERNEL_VALUES] = "args",
		[KERNEL_MARKS] = "arg_marks",
		[KERNEL_PATHS] = "arg_paths",
	};
	unsigned present = kernel_values_present(event) | 1U << KERNEL_VALUES;

	details->kernel_event = event;
	for (enum kernel_dictionary i = KERNEL_VALUES; i <= KERNEL_PATHS; i++)
		if (present & 1U << i)
			details->items[details->count++] =
				(struct detail){ keys[i], DETAIL_DICTIONARY, .dictionary = i };
}

static void add_syscall(struct details *details, const struct event *event)
{
	const struct syscall *call = event->syscall;
	struct capture path;

	add_dictionaries(details, event);
	details->items[details->count++] =
		(struct detail){ "result",
				 call->flags & SYSCALL_NO_RESULT ? DETAIL_UNKNOWN : DETAIL_SIGNED,
				 .number = (uint64_t)call->result };
	if (syscall_failed(call))
		add_text(details, "error", DETAIL_WORD, error_number_name((int)-call->result));
	if (captures_find(call->captures, SLOT_RESULT_PATH, &path) && path.size)
		details->items[details->count++] =
			(struct detail){ "result_path", DETAIL_BYTES,
					 .bytes = { (const char *)path.bytes, path.size } };
	add_number(details, "duration_ns", event->duration_ns, true);
	if (abi_is_32_bit(call->abi))
		add_text(details, "abi", DETAIL_WORD, abi_name(call->abi));
	if (event->resumed || call->flags & SYSCALL_BEGAN_EARLIER)
		add_part(details, "resumed", DETAIL_TRUE);
	if (event->how == EXIT_UNFINISHED)
		add_how(details, event);
}

static void add_cpu_and_waker(struct details *details, const struct trace *trace,
			      const struct event *event)
{
	const struct sched_change *change = event->sched;
	bool is_traced = change->waker_thread != NO_THREAD;

	add_number(details, "cpu", change->cpu, change->cpu != NO_CPU);
	add_number(details, "waker_tid", (uint64_t)change->waker_tid, change->waker_tid > 0);
	add_text(details, "waker_kind", DETAIL_WORD,
		 change->waker_kind == WAKER_NONE ? NULL : waker_kind_name(change->waker_kind));
	if (change->waker_kind == WAKER_THREAD)
		add_text(details, "waker_name", DETAIL_TEXT,
			 is_traced ? trace->threads.items[change->waker_thread].name
				   : change->waker_name);
	if (event->resumed)
		add_part(details, "resumed", DETAIL_TRUE);
}

static void add_sample(struct details *details, const struct trace *trace,
		       const struct sample *sample)
{
	const struct trace_function *function = &trace->functions.items[sample->frames[0].function];

	add_text(details, "name", DETAIL_TEXT, function->name);
	add_text(details, "module", DETAIL_TEXT, trace->modules.items[function->module].name);
	add_address(details, "ip", sample->ip);
	add_text(details, "counter", DETAIL_TEXT, trace->counters.items[sample->counter].name);
	add_number(details, "period", sample->period, true);
	add_number(details, "cpu", sample->cpu, sample->cpu != NO_CPU);
	details->items[details->count++] =
		(struct detail){ "stack", DETAIL_STACK, .stack = { trace, sample } };
	if (trace_function_is_kernel(trace, sample->frames[0].function))
		add_part(details, "kernel", DETAIL_TRUE);
	if (sample->truncated)
		add_part(details, "truncated", DETAIL_TRUE);
}

static void add_address_if(struct details *details, const char *key, uint64_t address, bool known)
{
	details->items[details->count++] =
		(struct detail){ key, known ? DETAIL_ADDRESS : DETAIL_UNKNOWN, .number = address };
}

static void add_fact(struct details *details, const char *key, const struct memory_access *access,
		     enum memory_detail fact)
{
	enum detail_kind kind = access->facts & fact ? DETAIL_TRUE : DETAIL_FALSE;

	add_part(details, key, access->known & fact ? kind : DETAIL_UNKNOWN);
}

// What accesses and branches have in common.
static void add_instruction(struct details *details, const struct trace *trace,
			    const struct event *event)
{
	const struct memory_access *access = event->memory;
	const struct trace_site *site = &trace->sites.items[access->site];
	const struct trace_function *function = &trace->functions.items[site->function];
	uint32_t known = access->known;

	add_text(details, "comm", DETAIL_TEXT, trace->threads.items[event->thread].name);
	add_text(details, "route", DETAIL_WORD,
		 memory_route_name(trace->samplers.items[access->sampler].route));
	add_number(details, "cpu", access->cpu, access->cpu != NO_CPU);
	add_address_if(details, "ip", access->ip, known & MEMORY_IP);
	add_text(details, "function", DETAIL_TEXT, function->name);
	add_text(details, "module", DETAIL_TEXT, trace->modules.items[function->module].name);
	add_text(details, "file", DETAIL_TEXT, site->file);
	add_number(details, "line", site->line, site->line);
	add_number(details, "latency", access->latency, known & MEMORY_LATENCY);
	add_number(details, "issue_latency", access->issue_latency, known & MEMORY_ISSUE_LATENCY);
}

static void add_object(struct details *details, const struct trace *trace,
		       const struct memory_access *access)
{
	const struct trace_object *object = trace_object_of(trace, access->object);

	add_text(details, "object", DETAIL_TEXT, object ? object->name : NULL);
	add_text(details, "object_kind", DETAIL_WORD,
		 object ? object_kind_name(object->kind) : NULL);
	add_text(details, "field", DETAIL_TEXT,
		 access->field == NO_FIELD ? NULL : trace->fields.items[access->field].name);
	add_number(details, "offset", access->offset,
		   object && access->known & MEMORY_ADDRESS &&
			   object_has_offset(object, access->offset));
}

static void add_access(struct details *details, const struct memory_access *access)
{
	uint32_t known = access->known;

	add_number(details, "translation_latency", access->translation_latency,
		   known & MEMORY_TRANSLATION_LATENCY);
	add_text(details, "op", DETAIL_WORD, memory_op_name(access->op));
	add_address_if(details, "address", access->address, known & MEMORY_ADDRESS);
	add_address_if(details, "physical", access->physical, known & MEMORY_PHYSICAL);
	add_number(details, "size", access->size, access->size);
	add_text(details, "level", DETAIL_WORD, memory_level_name(access->level));
	add_address_if(details, "data_source", access->data_source, known & MEMORY_DATA_SOURCE);
	add_fact(details, "l1_access", access, MEMORY_L1_ACCESS);
	add_fact(details, "l1_miss", access, MEMORY_L1_MISS);
	add_fact(details, "llc_access", access, MEMORY_LLC_ACCESS);
	add_fact(details, "llc_miss", access, MEMORY_LLC_MISS);
	add_fact(details, "tlb_access", access, MEMORY_TLB_ACCESS);
	add_fact(details, "tlb_miss", access, MEMORY_TLB_MISS);
	add_fact(details, "remote", access, MEMORY_REMOTE);
	add_fact(details, "modified", access, MEMORY_MODIFIED);
	add_fact(details, "locked", access, MEMORY_LOCKED);
}

static void add_branch(struct details *details, const struct memory_access *branch)
{
	add_address_if(details, "target", branch->target, branch->known & MEMORY_TARGET);
	add_fact(details, "taken", branch, MEMORY_TAKEN);
	add_fact(details, "mispredicted", branch, MEMORY_MISPREDICTED);
}

void details_add(struct details *details, const struct trace *trace, const struct event *event)
{
	switch ((enum event_type)event->type) {
	case EVENT_ENTER:
		if (event->resumed)
			add_part(details, "resumed", DETAIL_TRUE);
		if (event->in_progress)
			add_part(details, "in_progress", DETAIL_TRUE);
		add_place(details, trace, event);
		add_values(details, trace, event);
		break;
	case EVENT_EXIT:
		add_how(details, event);
		add_number(details, "duration_ns", event->duration_ns, event->how != EXIT_UNTIMED);
		if (event->in_progress)
			add_part(details, "in_progress", DETAIL_TRUE);
		add_place(details, trace, event);
		add_values(details, trace, event);
		break;
	case EVENT_STALL:
		add_number(details, "duration_ns", event->duration_ns, true);
		break;
	case EVENT_GAP:
		add_number(details, "lost", event->gap->lost, event->gap->lost != LOST_UNKNOWN);
		add_text(details, "reason", DETAIL_TEXT, event->gap->reason);
		break;
	case EVENT_PROCESS:
		add_process(details, event->process);
		break;
	case EVENT_SYSCALL:
		add_syscall(details, event);
		break;
	case EVENT_SCHED:
		add_text(details, "state", DETAIL_WORD, sched_state_name(event->sched->state));
		add_cpu_and_waker(details, trace, event);
		break;
	case EVENT_CUSTOM:
		add_dictionaries(details, event);
		break;
	case EVENT_MARK:
		add_text(details, "text", DETAIL_TEXT, event->mark->text);
		add_part(details, "truncated", event->mark->truncated ? DETAIL_TRUE : DETAIL_FALSE);
		break;
	case EVENT_SAMPLE:
		add_sample(details, trace, event->sample);
		break;
	case EVENT_MEMORY:
		add_instruction(details, trace, event);
		add_access(details, event->memory);
		add_object(details, trace, event->memory);
		break;
	case EVENT_BRANCH:
		add_instruction(details, trace, event);
		add_branch(details, event->memory);
		break;
	}
}

void details_add_brief(struct details *details, const struct trace *trace,
		       const struct event *event)
{
	if (event->type == EVENT_SCHED) {
		add_cpu_and_waker(details, trace, event);
		return;
	}
	if (event->type != EVENT_EXIT) {
		details_add(details, trace, event);
		return;
	}
	if (event->how != EXIT_RETURN)
		add_how(details, event);
	add_values(details, trace, event);
}
