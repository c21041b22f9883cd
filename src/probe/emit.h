// What the calling thread does with an event when the gate cannot simply store it.
#pragma once

#include "probe/ring.h"

#pragma GCC visibility push(hidden)

// Makes room as the recording's policy says, or counts the entry as lost.
void emit(struct entry entry);

// Waits for the answer, unless the recorder is too long in taking it up.
enum request_fate emit_request(struct entry request);

#pragma GCC visibility pop
