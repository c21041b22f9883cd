// What /proc says about a task. Ids are those of the recorder's pid namespace.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/vector.h"

enum {
	TASK_NAME_SIZE = 16
};

typedef VECTOR(pid_t) pid_list;

static inline void pid_list_deinit(pid_list *list)
{
	VECTOR_DEINIT(list);
}

struct task_status {
	pid_t pid, parent_pid, tracer_pid;
	pid_t inner_pid, inner_tid; // as the task itself sees them
	char state;
	uint32_t threads;
	uint64_t private_size;   // of its anonymous memory in RAM
	uint64_t caught_signals; // a bit for each that has a handler
	bool in_child_namespace;
	uid_t uid; // these three decide which files it may open
	gid_t gid;
	VECTOR(gid_t) groups;
	uint64_t capabilities;
	bool no_new_privileges;
	uint64_t seccomp_filters; // at least 1 in any seccomp mode
	bool is_seccomp_strict;
};

// Opens /proc/TID/NAME, or returns -1 and sets errno.
int proc_open(pid_t tid, const char *name, int flags);

// Reads the whole file, and puts a NUL after it.
bool proc_read(pid_t tid, const char *name, struct buffer *text);

// The caller frees the link's target. NULL on failure.
char *proc_link(pid_t tid, const char *name);

bool task_status_init(struct task_status *status, pid_t tid);
void task_status_deinit(struct task_status *status);

bool task_name(pid_t tid, char name[TASK_NAME_SIZE]);

// True for a zombie too.
bool task_exists(pid_t pid, pid_t tid);

// As ps shows it: 'T' for stopped, 'Z' for a zombie; 0 if the task is gone.
char task_state(pid_t tid);
bool task_has_ended(pid_t tid);

bool task_descends_from(pid_t tid, pid_t ancestor);
bool task_descends_from_us(pid_t tid);

struct task_call {
	uint32_t number;
	uint64_t arguments[6];
};

// False unless the task is asleep in a system call.
bool task_system_call(pid_t tid, struct task_call *call);

// Appends the ids of a process's threads.
void list_threads(pid_t pid, pid_list *tids);

// One of the process's threads that has not ended, the leader if possible; or 0.
pid_t live_thread(pid_t pid);

static inline bool task_lives(pid_t pid)
{
	return live_thread(pid) != 0;
}

// Both are false if its executable cannot be read, or it has none.
bool process_is_64_bit(pid_t tid);
bool process_is_32_bit(pid_t tid);

// Appends the processes that a thread has started.
void list_children(pid_t tid, pid_list *pids);

// Appends every thread of every process that descends from those listed.
void list_descendant_tasks(pid_list *tids);

// One value of the auxiliary vector, or 0.
uint64_t proc_auxv(pid_t pid, uint64_t type);
