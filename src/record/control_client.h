// The other end of the channel: finds the recorders of a process, and asks them.
#pragma once

#include <sys/types.h>

#include "base/vector.h"
#include "record/control_protocol.h"

struct recorder {
	int fd;
	pid_t pid; // 0 outside this pid namespace
	struct buffer message;
	struct control_reply reply; // the latest, which at first is its status
};

typedef VECTOR(struct recorder) recorder_list;

// Finds the recorder that `pid` is, or else all that trace it; there is at least one. It waits a
// moment for one that is starting.
struct error *recorders_find(pid_t pid, recorder_list *recorders);
void recorders_deinit(recorder_list *recorders);

// The recorder's own failure is an error too.
struct error *recorder_ask(struct recorder *recorder, const struct control_request *request);
