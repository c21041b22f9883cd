// Follows programs across exec and dlopen, at their probes' request.
//
// A request proves nothing, since other processes can write to the same pool. The recorder acts
// only on a thread that is its kin, and whose private memory shows that it is asking.
#pragma once

#include "sources/functions/state.h"

struct request {
	enum record_type type;
	uint32_t ticket;
	struct record_exec exec;
	uint64_t time_ns;
};

void answer_request(struct function_source *source, struct ring *ring,
		    const struct request *request);

// Replaces ids from another pid namespace with the recorder's, if the thread can be found.
void translate_ids(const struct function_source *source, const struct ring *ring,
		   struct record_begin *ids);

// Seizes a thread that is about to execute `path`, or notes why it will run untraced.
struct error *follow_exec(struct function_source *source, struct traced_thread *thread,
			  int directory_fd, const char *path);

// Sets up a process that is stopped at its exec, and whose old rings have been read.
struct error *enter_program(struct function_source *source, pid_t pid);

// Turns each into a gap, and frees the list.
void report_failures(struct function_source *source, const struct traced_thread *thread,
		     error_list *failures, uint64_t time_ns);
