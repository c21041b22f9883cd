#include "export/ctf/kernel_trace.h"

#include "base/memory.h"
#include "export/ctf/call_records.h"
#include "export/ctf/syscall_records.h"

void ctf_kernel_trace_init(struct ctf_kernel_trace *kernel, struct trace *trace,
			   struct time_window window, struct private_folder *folder)
{
	*kernel = (struct ctf_kernel_trace){
		.window = window,
		.exits = xcalloc(trace->threads.count, sizeof(*kernel->exits)),
	};
	ctf_output_init(&kernel->output, folder, CTF_KERNEL);
	ctf_tasks_init(&kernel->tasks, trace, &kernel->output);
}

void ctf_kernel_trace_deinit(struct ctf_kernel_trace *kernel)
{
	for (size_t i = 0; i < kernel->tasks.trace->threads.count; i++)
		ctf_record_deinit(&kernel->exits[i].record);
	free(kernel->exits);
	ctf_record_deinit(&kernel->record);
	ctf_record_deinit(&kernel->held.record);
	VECTOR_DEINIT(&kernel->agenda.heap);
	ctf_tasks_deinit(&kernel->tasks);
	ctf_output_deinit(&kernel->output);
}

static void put_record(struct ctf_kernel_trace *kernel, uint32_t thread, uint64_t time_ns,
		       struct ctf_record *record)
{
	struct ctf_place place = ctf_tasks_place(&kernel->tasks, thread, time_ns);

	ctf_output_put(&kernel->output, &place, record);
}

static const char *function_name(const struct ctf_kernel_trace *kernel, uint32_t function)
{
	return kernel->tasks.trace->functions.items[function].name;
}

static void put_held_entry(struct ctf_kernel_trace *kernel, const char *suffix)
{
	if (!kernel->held.record.shape.size)
		return;
	ctf_record_name(&kernel->held.record, function_name(kernel, kernel->held.function), suffix);
	put_record(kernel, kernel->held.thread, kernel->held.time_ns, &kernel->held.record);
}

static void put_due_exit(struct ctf_kernel_trace *kernel, uint32_t thread, uint64_t now_ns)
{
	struct ctf_syscall_exit *exit = &kernel->exits[thread];

	if (!exit->record.shape.size || exit->time_ns > now_ns)
		return;
	put_record(kernel, thread, exit->time_ns, &exit->record);
	ctf_tasks_note_syscall_exit(&kernel->tasks, thread);
}

static void put_due_before(struct ctf_kernel_trace *kernel, uint64_t time_ns)
{
	struct appointment due;

	while (agenda_take(&kernel->agenda, time_ns, &due)) {
		put_due_exit(kernel, due.thread, due.time_ns);
		if (due.kind != DUE_THREAD_END)
			continue;
		ctf_tasks_end(&kernel->tasks, due.thread, due.time_ns);
		if (!kernel->exits[due.thread].record.shape.size)
			ctf_record_deinit(&kernel->exits[due.thread].record);
	}
}

static void introduce(struct ctf_kernel_trace *kernel, const struct event *first)
{
	uint64_t end_ns = thread_stream_end_ns(kernel->tasks.trace, first->thread, kernel->window);

	ctf_tasks_introduce(&kernel->tasks, first);
	if (end_ns >= first->time_ns && end_ns < kernel->window.to_ns)
		agenda_add(&kernel->agenda,
			   (struct appointment){ end_ns, first->thread, DUE_THREAD_END });
}

static void put_syscall(struct ctf_kernel_trace *kernel, const struct event *event)
{
	struct ctf_syscall_exit *exit = &kernel->exits[event->thread];

	// Only a damaged trace has calls that overlap.
	exit->time_ns = event->time_ns;
	put_due_exit(kernel, event->thread, event->time_ns);

	ctf_syscall_records(event->syscall, event->resumed, &kernel->record, &exit->record);
	put_record(kernel, event->thread, event->time_ns, &kernel->record);
	ctf_tasks_note_syscall(&kernel->tasks, event);
	if (event->syscall->flags & SYSCALL_NO_RESULT || event->how == EXIT_UNFINISHED) {
		ctf_record_clear(&exit->record);
		return;
	}
	exit->time_ns += event->duration_ns;
	agenda_add(&kernel->agenda,
		   (struct appointment){ exit->time_ns, event->thread, DUE_SYSCALL_EXIT });
}

static void put_probe(struct ctf_kernel_trace *kernel, const struct event *event)
{
	const struct trace *trace = kernel->tasks.trace;

	if (event->type == EVENT_ENTER) {
		ctf_put_kernel_call(&kernel->held.record, trace, event);
		kernel->held.time_ns = event->time_ns;
		kernel->held.thread = event->thread;
		kernel->held.function = event->function;
	} else if (event->how != EXIT_UNTIMED) {
		ctf_put_kernel_call(&kernel->record, trace, event);
		ctf_record_name(&kernel->record, function_name(kernel, event->function), "_return");
		put_record(kernel, event->thread, event->time_ns, &kernel->record);
	}
}

// What comes at the very time when a system call ends may still lie inside it.
static bool may_precede_exit(const struct event *event)
{
	if (event->type == EVENT_SCHED)
		return event->sched->state == SCHED_RUNNING ||
		       event->sched->waker_kind != WAKER_NONE;
	return event->type == EVENT_EXIT && event->in_kernel;
}

void ctf_kernel_trace_add(struct ctf_kernel_trace *kernel, const struct event *event)
{
	bool ends_point = event->type == EVENT_EXIT && event->how == EXIT_UNTIMED &&
			  event->in_kernel && event->thread == kernel->held.thread;

	put_held_entry(kernel, ends_point ? "" : "_entry");
	put_due_before(kernel, event->time_ns);
	if (!kernel->tasks.items[event->thread].is_known)
		introduce(kernel, event);
	if (!may_precede_exit(event))
		put_due_exit(kernel, event->thread, event->time_ns);
	switch ((enum event_type)event->type) {
	case EVENT_ENTER:
	case EVENT_EXIT:
		if (event->in_kernel)
			put_probe(kernel, event);
		break;
	case EVENT_SYSCALL:
		put_syscall(kernel, event);
		break;
	case EVENT_SCHED:
		ctf_tasks_put_sched(&kernel->tasks, event);
		break;
	case EVENT_PROCESS:
		ctf_tasks_put_process(&kernel->tasks, event);
		break;
	case EVENT_CUSTOM:
		custom_event_visit_fields(event->custom, ctf_put_user_field, &kernel->record);
		ctf_record_name(&kernel->record, "weft_bpf:", event->custom->name);
		put_record(kernel, event->thread, event->time_ns, &kernel->record);
		break;
	case EVENT_GAP:
		ctf_tasks_note_gap(&kernel->tasks, event->thread);
		break;
	case EVENT_STALL:
	case EVENT_MARK:
	case EVENT_SAMPLE:
	case EVENT_MEMORY:
	case EVENT_BRANCH:
		break;
	}
}

void ctf_kernel_trace_end(struct ctf_kernel_trace *kernel)
{
	put_held_entry(kernel, "_entry");
	put_due_before(kernel, UINT64_MAX);
}
