// What has been learnt of each chunk, within a limit on memory.
#pragma once

#include "trace/file/summary.h"
#include "view/timeline/digest.h"

// What a picture needs of the chunks that it shows.
struct focus {
	struct time_window window;
	double pixel_ns;
	struct level_band band;
};

struct open_frame {
	uint64_t start_ns;
	int32_t function; // or NO_VALUE if only a lost chunk listed it
	bool is_resumed;
};

// The stretch and the grain for which a likeness was made. All zeroes is none.
struct coverage {
	struct time_window window;
	double grain_ns;
};

// At this grain, a sketch has every call that takes any time at all.
#define FINEST_GRAIN_NS 0.5

static inline bool covers(struct coverage had, struct coverage wanted)
{
	return had.grain_ns > 0 && had.grain_ns <= wanted.grain_ns &&
	       had.window.from_ns <= wanted.window.from_ns &&
	       had.window.to_ns >= wanted.window.to_ns;
}

static inline struct coverage coverage_of(struct sketch_grid grid)
{
	return (struct coverage){ { grid.from_ns, grid.to_ns },
				  (double)(grid.to_ns - grid.from_ns) / grid.cells };
}

// Each chunk has a likeness of all of it, and perhaps a finer one for the latest close look.
struct known_chunk {
	struct coverage whole, close;
	uint64_t last_used; // the number of an answer
	size_t size;
	union {
		struct {
			struct level_band band; // of all that follows
			// Those of its opening stack that it lists itself.
			VECTOR(struct open_frame) listed;
			bool has_stack;
			struct buffer summary;      // the whole, encoded as it is rarely needed
			struct call_sketch outline; // the same in one cell
			struct call_sketch sketch;  // the close one
		} calls;
		struct {
			struct digest whole, close;
		} events;
	};
};

enum chunk_need {
	NEEDS_NOTHING,
	NEEDS_READING, // which gives a calls chunk's summary, and most opening stacks
	NEEDS_DECODING,
};

// All zeroes but for `trace` and `size_limit` is ready for use.
struct chunk_cache {
	struct trace *trace;
	size_t size, size_limit;
	uint64_t answer;
	struct known_chunk **known; // as the trace's chunks; NULL where nothing is known
	struct call_chunk columns;
	struct summariser scratch;
	struct call_sketch outline;
};

void chunk_cache_deinit(struct chunk_cache *cache);

// If it is filling up, it forgets chunks that the last answer did not use.
void chunk_cache_begin_answer(struct chunk_cache *cache);
void chunk_cache_forget(struct chunk_cache *cache, const struct chunk *chunk);

// NULL if the chunk is bad, or has not been read for this focus.
const struct known_chunk *chunk_cache_find(struct chunk_cache *cache, const struct chunk *chunk,
					   const struct focus *focus);

// These two are for learning more. The first gives an empty entry where `chunk_cache_find` has
// none.
struct known_chunk *chunk_cache_open(struct chunk_cache *cache, const struct chunk *chunk,
				     const struct focus *focus);
void chunk_cache_account(struct chunk_cache *cache, const struct chunk *chunk,
			 struct known_chunk *known);

struct coverage coverage_wanted(const struct chunk_cache *cache, const struct chunk *chunk,
				const struct focus *focus);
enum chunk_need chunk_cache_need(struct chunk_cache *cache, const struct chunk *chunk,
				 const struct focus *focus);

// The cheapest that is fine enough, or else the best there is, or NULL. A sketch lasts until the
// next call.
const struct call_sketch *chunk_cache_sketch(struct chunk_cache *cache, const struct chunk *chunk,
					     const struct focus *focus);
const struct digest *chunk_cache_digest(struct chunk_cache *cache, const struct chunk *chunk,
					const struct focus *focus);

// The chunks of a run that tell of the window. For calls they include the next one if the window
// begins between two, as it says which are open.
struct chunk_run chunks_in_window(const struct trace *trace, const struct chunk_run *run,
				  struct time_window window);
