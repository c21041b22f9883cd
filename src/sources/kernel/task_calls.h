// Joins the records of a task's system call, which may be many, into one event.
#pragma once

#include "sources/kernel/tasks.h"

void task_take_call(struct kernel_tasks *tasks, struct kernel_task *task,
		    const struct call_record *record, size_t size);

// A user's record is an event of its own, or adds fields to the call.
void task_take_custom(struct kernel_tasks *tasks, struct kernel_task *task,
		      const struct custom_record *record, size_t size);

// Ends the open call, if there is one, with no result.
void task_abandon_call(struct kernel_tasks *tasks, struct kernel_task *task, uint64_t time_ns);

// Something else has come first, so the program has seen the interruption after all.
void task_give_up_restart(struct kernel_tasks *tasks, struct kernel_task *task);

// Opens the call in which /proc says that the task is asleep, if it is a chosen one.
void task_find_sleep(struct kernel_tasks *tasks, struct kernel_task *task,
		     const struct syscall_choice *choice);

static inline void task_tell(const struct kernel_tasks *tasks, const struct kernel_task *task,
			     enum task_news news, uint64_t kernel_ns)
{
	if (tasks->watcher)
		tasks->watcher->hear(tasks->watcher, task->thread, news,
				     ledger_time(tasks->ledger, kernel_ns));
}
