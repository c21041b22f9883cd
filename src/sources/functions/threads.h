// The traced threads and processes, from their first ring to their death.
#pragma once

#include "sources/functions/state.h"

struct traced_thread *thread_find(const struct function_source *source, pid_t tid);

// Finds or adds the thread. A `parent_pid` other than 0 says who forked a new process.
struct traced_thread *thread_get(struct function_source *source, pid_t pid, pid_t tid,
				 pid_t parent_pid, uint64_t time_ns);

void thread_rename(struct function_source *source, struct traced_thread *thread, const char *name);
void thread_refresh_name(struct function_source *source, struct traced_thread *thread);

// Ends the thread's open calls and takes back its rings, which must have been read.
void thread_leave_image(struct function_source *source, struct traced_thread *thread,
			uint64_t time_ns);

// When a thread that has ended is taken to have done so.
uint64_t thread_end_ns(const struct traced_thread *thread);

// Marks dead threads. Each is checked less often as it ages, unless `all` is set.
void threads_check(struct function_source *source, bool all);

// Forgets the marked threads, whose rings must have been read since they were marked.
void threads_bury(struct function_source *source);

void process_note_exit(struct function_source *source, struct traced_thread *thread, int status,
		       int signal, uint64_t time_ns);

// The same, as of now, from a status as waitpid gives it.
void process_note_status(struct function_source *source, struct traced_thread *thread, int status);

// Takes over `why`, which is NULL if the exec has failed after all.
void process_set_unfollowed(struct traced_process *process, const char *path, struct error *why,
			    uint64_t time_ns);

// Records the exec that was not followed, if there is one.
void process_confirm_unfollowed(struct function_source *source, struct traced_thread *thread);
