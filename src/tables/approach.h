// Opens a thread's events before the bounds. What a window's start changes then lies
// outside them, so their rows are as in a scan from the selection's start.
#pragma once

#include "tables/scan.h"

// It ends where the selection does, so that no row is clipped at the bounds' end. Its start is not
// before its end if no row can lie in the bounds.
struct time_window approach_window(const struct row_cursor *cursor);

// Where a stream of the cursor's thread must begin, for its kernel calls to be nested from
// `time_ns` on as they are in the whole trace.
uint64_t approach_kernel_calls(const struct row_cursor *cursor, uint64_t time_ns);

// The selection's events of the cursor's thread, in that window.
struct event_stream *approach_stream_create(const struct row_cursor *cursor);
