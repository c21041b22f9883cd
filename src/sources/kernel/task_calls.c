#include "sources/kernel/task_calls.h"

#include <errno.h>
#include <string.h>

#include "sources/kernel/capture_import.h"
#include "sources/kernel/event_fields.h"
#include "trace/write/kernel_writer.h"

// The kernel's own codes for a call that it may run again.
enum {
	ERESTARTSYS = 512,
	ERESTARTNOINTR = 513,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
};

static struct captures captures_in(const struct buffer *buffer)
{
	return (struct captures){ buffer->bytes, buffer->size };
}

static struct syscall syscall_of(const struct kernel_call *call, struct captures captures)
{
	struct syscall made = { call->number, kernel_abi(call->is_32_bit),
				call->start_ns ? 0 : SYSCALL_BEGAN_EARLIER, .captures = captures };

	memcpy(made.arguments, call->arguments, sizeof(made.arguments));
	return made;
}

static struct captures shown_captures(const struct kernel_task *task)
{
	return captures_in(task->fields.size ? &task->fields : &task->captures);
}

static uint64_t start_of(const struct kernel_tasks *tasks, const struct kernel_call *call)
{
	return call->start_ns ? ledger_time(tasks->ledger, call->start_ns) : tasks->calls_since_ns;
}

// A program that was already running sends records from the moment that BPF is attached.
static bool precedes_trace(const struct kernel_tasks *tasks, uint64_t kernel_ns)
{
	return kernel_ns < tasks->ledger->clock->start_kernel_ns;
}

// Writes `call` with the start of the task's own, which is then over.
static void close_call(struct kernel_tasks *tasks, struct kernel_task *task,
		       const struct syscall *call, uint64_t end_ns)
{
	uint64_t start_ns = start_of(tasks, &task->call);
	struct syscall closed = *call;

	if (precedes_trace(tasks, task->call.start_ns))
		closed.flags |= SYSCALL_BEGAN_EARLIER;
	task->is_in_call = false;
	task->restart.phase = RESTART_NONE;
	tasks->syscalls++;
	trace_writer_add_syscall(tasks->ledger->writer, task->thread, start_ns,
				 end_ns > start_ns ? end_ns - start_ns : 0, &closed);
}

void task_abandon_call(struct kernel_tasks *tasks, struct kernel_task *task, uint64_t time_ns)
{
	struct syscall call = syscall_of(&task->call, shown_captures(task));

	call.flags |= SYSCALL_NO_RESULT;
	if (task->is_in_call)
		close_call(tasks, task, &call, time_ns);
	task->fields.size = 0;
}

void task_give_up_restart(struct kernel_tasks *tasks, struct kernel_task *task)
{
	struct restart *restart = &task->restart;
	struct syscall call = syscall_of(&task->call, captures_in(&restart->captures));

	call.result = restart->result;
	if (restart->phase == RESTART_AWAITED)
		close_call(tasks, task, &call, restart->end_ns);
}

static void open_call(struct kernel_task *task, const struct kernel_call *call)
{
	if (!task->is_in_call || task->call.start_ns != call->start_ns)
		task->captures.size = 0;
	task->call = *call;
	task->is_in_call = true;
	task->restart.phase = RESTART_NONE;
}

static void note_sleep(struct kernel_tasks *tasks, const struct kernel_task *task)
{
	struct syscall asleep = syscall_of(&task->call, shown_captures(task));

	trace_writer_note_blocked(tasks->ledger->writer, task->thread, start_of(tasks, &task->call),
				  &asleep);
}

// weft turns EINTR into a restart.
static bool will_restart(int64_t result)
{
	return result == -EINTR || result == -ERESTARTSYS || result == -ERESTARTNOINTR ||
	       result == -ERESTARTNOHAND || result == -ERESTART_RESTARTBLOCK;
}

static void await_restart(struct kernel_task *task, const struct syscall *call, uint64_t end_ns)
{
	struct restart *restart = &task->restart;

	*restart = (struct restart){ RESTART_AWAITED, .result = call->result, .end_ns = end_ns,
				     .captures = restart->captures };
	restart->captures.size = 0;
	buffer_put(&restart->captures, call->captures.bytes, call->captures.size);
	// A user's program sends its fields again.
	if (task->fields.size)
		return;
	task->captures.size = 0;
	buffer_put(&task->captures, restart->captures.bytes, restart->captures.size);
}

static void end_call(struct kernel_tasks *tasks, struct kernel_task *task,
		     const struct call_record *record, struct captures late)
{
	uint64_t end_ns = ledger_time(tasks->ledger, record->header.time_ns);
	struct captures early = captures_in(&task->captures);
	struct syscall call = syscall_of(&task->call, shown_captures(task));

	if (late.size && !task->fields.size) {
		tasks->joined.size = 0;
		keep_captures(&tasks->joined, early, late);
		if (record->ran_script)
			import_script_captures(&tasks->joined, late, early);
		else
			import_captures(&tasks->joined, late);
		call.captures = captures_in(&tasks->joined);
	}
	call.result = record->result;
	if (record->never_returns)
		call.flags |= SYSCALL_NO_RESULT;
	else
		task_tell(tasks, task, NEWS_CALL_ENDED, record->header.time_ns);
	if (precedes_trace(tasks, record->header.time_ns))
		task->is_in_call = false;
	else if (will_restart(call.result) && ledger_was_paused(tasks->ledger, task->pid, end_ns))
		await_restart(task, &call, end_ns);
	else
		close_call(tasks, task, &call, end_ns);
	task->fields.size = 0;
}

static bool is_restart(const struct kernel_task *task, const struct kernel_call *call)
{
	if (task->restart.phase != RESTART_AWAITED)
		return task->restart.phase == RESTART_RUNNING &&
		       call->start_ns == task->restart.start_ns;
	if (task->restart.result == -ERESTART_RESTARTBLOCK)
		return call->number == restart_number(call->is_32_bit);
	return call->is_32_bit == task->call.is_32_bit && call->number == task->call.number &&
	       memcmp(call->arguments, task->call.arguments, sizeof(call->arguments)) == 0;
}

void task_take_call(struct kernel_tasks *tasks, struct kernel_task *task,
		    const struct call_record *record, size_t size)
{
	struct captures captures = { (const uint8_t *)(record + 1), size - sizeof(*record) };
	const struct kernel_call *call = &record->call;

	if (is_restart(task, call)) {
		task->restart.phase = RESTART_RUNNING;
		task->restart.start_ns = call->start_ns;
	} else {
		task_give_up_restart(tasks, task);
		if (tasks->hides_restarts && call->number == restart_number(call->is_32_bit))
			return;
		open_call(task, call);
	}
	if (record->header.kind == KERNEL_CALL_ENDED)
		end_call(tasks, task, record, captures);
	else if (record->header.kind == KERNEL_CALL_ENTERED && task->restart.phase == RESTART_NONE)
		import_captures(&task->captures, captures);
	// Those who slept on into the trace were found in /proc as it began.
	else if (record->header.kind == KERNEL_CALL_BLOCKED &&
		 !precedes_trace(tasks, record->header.time_ns))
		note_sleep(tasks, task);
}

void task_take_custom(struct kernel_tasks *tasks, struct kernel_task *task,
		      const struct custom_record *record, size_t size)
{
	bool stands_alone = record->header.kind == KERNEL_CUSTOM;

	tasks->joined.size = 0;
	const char *name =
		decode_event_fields(stands_alone ? &tasks->joined : &task->fields,
				    user_programs_types(tasks->user, record->object), record->type,
				    (const uint8_t *)(record + 1), size - sizeof(*record));

	if (stands_alone && !precedes_trace(tasks, record->header.time_ns))
		trace_writer_add_custom(
			tasks->ledger->writer, task->thread,
			ledger_time(tasks->ledger, record->header.time_ns),
			&(struct custom_event){ name, captures_in(&tasks->joined) });
}

void task_find_sleep(struct kernel_tasks *tasks, struct kernel_task *task,
		     const struct syscall_choice *choice)
{
	struct kernel_call call = { 0 };
	struct task_call found;

	if (!task_system_call(task->tid, &found))
		return;
	call.is_32_bit = process_is_32_bit(task->tid);
	if (!syscall_capture_rules(choice, kernel_abi(call.is_32_bit), found.number).is_wanted)
		return;
	call.number = found.number;
	for (size_t i = 0; i < KERNEL_ARGUMENTS; i++)
		call.arguments[i] = found.arguments[i];
	open_call(task, &call);
	note_sleep(tasks, task);
}
