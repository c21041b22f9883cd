// A session's accesses to memory. Whatever their route, it gives each its thread, names its code
// and data, and writes it. All of this needs `samples_memory` in the session's setup.
#pragma once

#include "memory/names/namer.h"
#include "perf/session.h"

// The session tells it of forks, execs and exits. Heap blocks are for the caller to tell.
struct memory_namer *perf_session_namer(struct perf_session *session);

// The event's samples become accesses of `sampler`, which is a number in the trace. Those of an
// event that nobody has told of stay plain samples.
void perf_session_add_memory_event(struct perf_session *session, const struct perf_event *event,
				   uint32_t sampler, enum memory_route route);

// For an access that the caller made itself, and whose `sampler` is set. It comes in time order
// with the records, and `time_ns` is the trace's. The task's pid may be -1 and its name NULL, since
// the session knows both.
void perf_session_add_access(struct perf_session *session, const struct memory_task *given,
			     uint64_t time_ns, struct memory_access *access);

// From the ticks in SPE's timestamps to the records' clock: the fields of TIME_CONV, or of a ring's
// first page.
struct perf_tick_clock {
	struct tick_scale scale;
	bool is_short; // cap_user_time_short, which gives the next two a meaning
	uint64_t cycles, mask;
};

// With a multiplier of 0, a tick is a nanosecond.
uint64_t perf_tick_clock_ns(const struct perf_tick_clock *clock, uint64_t ticks);

// It holds for all bytes that are decoded from now on.
void perf_session_set_spe_clock(struct perf_session *session, const struct perf_tick_clock *clock);

struct perf_spe_stream;

// One AUX buffer.
struct perf_spe_setup {
	int32_t cpu, tid; // either may be -1
	uint64_t midr;    // of the CPU, or 0 if it is unknown
	uint32_t sampler;
	// For bytes that are all there already; otherwise NULL. It is called when the stream has
	// run dry, and adds some more. False at their end. It may run on another thread, as may the
	// host's `time_of`, so add every such stream before the first record.
	bool (*refill)(void *context, struct perf_spe_stream *stream);
	void *context;
	// For records of another pid namespace than the first, whose ids the context packets hold.
	bool ignores_context;
};

// It lasts as long as the session.
struct perf_spe_stream *perf_session_add_spe(struct perf_session *session,
					     const struct perf_spe_setup *setup);

// Copies the next bytes, which may end anywhere. `aux_flags` are those of a PERF_RECORD_AUX that
// ends with them, or 0; `size` may be 0. OVERWRITE says that the next bytes may repeat these or
// leave some out. Its accesses are written as the session's time passes theirs, so add them before
// any later record. Those that come too late keep their own times and threads.
void perf_spe_add(struct perf_spe_stream *stream, const void *bytes, size_t size,
		  uint64_t aux_flags);

// Writes the SPE accesses from before `time_ns` of the trace, as taking a record of that time
// would. `perf_session_finish` writes all the rest.
void perf_session_advance(struct perf_session *session, uint64_t time_ns);
