// A system call as LTTng's two events, of its entry and its exit.
#pragma once

#include "export/ctf/record.h"

void ctf_syscall_records(const struct syscall *call, bool resumed, struct ctf_record *entry,
			 struct ctf_record *exit);

// Whether the call makes a thread or a process.
bool ctf_syscall_clones(const struct syscall *call);

// The exit of such a call in the new process. It uses only the call's number and ABI.
void ctf_syscall_child_exit(const struct syscall *call, struct ctf_record *exit);
