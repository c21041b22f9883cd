// Scheduling without privilege, from perf's records of a process's own context switches. They do
// not show wake-ups, so a thread that has woken counts as blocked until it runs.
#pragma once

#include "base/cleanup.h"
#include "sources/ledger.h"

struct switch_source;

// Follows a child that has yet to execute its program, and all its descendants. NULL if perf
// refuses.
struct switch_source *switch_source_create(pid_t child, struct ledger *ledger);
void switch_source_destroy(struct switch_source *source);
DEFINE_AUTO_DESTROY(switch_source)

// Returns the time before which it has had all records.
uint64_t switch_source_poll(struct switch_source *source);

// How long its rings may now be left alone.
uint64_t switch_source_patience(const struct switch_source *source);

// Disabling gives every thread a gap. Children that are born meanwhile are covered afterwards.
void switch_source_switch(struct switch_source *source, bool on);
bool switch_source_is_enabled(const struct switch_source *source);

void switch_source_stop(struct switch_source *source);
