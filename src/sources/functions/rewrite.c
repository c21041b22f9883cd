#include "sources/functions/rewrite.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "patch/plan.h"
#include "probe/pool.h"

void rewrite_deinit(struct rewrite *rewrite)
{
	VECTOR_FOR_EACH(copy, &rewrite->copies)
		free(*copy);
	VECTOR_DEINIT(&rewrite->copies);
	VECTOR_DEINIT(&rewrite->changes);
	VECTOR_DEINIT(&rewrite->spans);
	map_deinit(&rewrite->moves);
}

static bool follows_closely(uint64_t end, uint64_t address)
{
	return address >= end && address / PROBE_PAGE <= (end - 1) / PROBE_PAGE + 1;
}

// A mix of the two is what a recorder leaves that is killed between two pages.
static bool is_expected(const struct code_change *change, const uint8_t *bytes)
{
	for (uint32_t i = 0; i < change->size; i++)
		if (bytes[i] != change->wanted[i] && bytes[i] != change->other[i])
			return false;
	return true;
}

static struct error *prepare_run(struct rewrite *rewrite, const struct process_memory *memory,
				 const struct code_change *first, const struct code_change *last)
{
	size_t size = last->address + last->size - first->address;
	uint8_t *code = *VECTOR_PUSH(&rewrite->copies, xmalloc(size));
	struct code_span *span = NULL;

	TRY(process_memory_read(memory, first->address, code, size));
	for (const struct code_change *change = first; change <= last; change++) {
		uint8_t *place = code + (change->address - first->address);

		if (change->island && memcmp(place, change->island, change->size) == 0)
			*map_insert(&rewrite->moves, change->address) =
				island_target(change->address, place);
		if (memcmp(place, change->wanted, change->size) == 0)
			continue;
		if (!is_expected(change, place))
			return error_new("something else, such as a breakpoint or XRay's runtime, "
					 "has changed its code at %#" PRIx64,
					 change->address);
		memcpy(place, change->wanted, change->size);
		if (!span || !follows_closely(span->address + span->size, change->address))
			span = VECTOR_PUSH(&rewrite->spans,
					   (struct code_span){ change->address, place });
		span->size = change->address + change->size - span->address;
	}
	return NULL;
}

struct error *rewrite_prepare(struct rewrite *rewrite, const struct process_memory *memory)
{
	const struct code_change *first = rewrite->changes.items;

	VECTOR_FOR_EACH(change, &rewrite->changes) {
		if (change != VECTOR_LAST(&rewrite->changes) &&
		    follows_closely(change->address + change->size, change[1].address))
			continue;
		TRY(prepare_run(rewrite, memory, first, change));
		first = change + 1;
	}
	return NULL;
}

// The kernel may step a thread back onto its `syscall`, and what follows that is never displaced
// without a door.
static struct error *move_threads(const struct rewrite *rewrite,
				  const struct process_memory *memory, struct thread_stacks *stacks)
{
	VECTOR_FOR_EACH(resumption, &stacks->resumptions) {
		const uint64_t *to = map_find(&rewrite->moves, resumption->pc);

		if (to && *to &&
		    !(resumption->thread && paused_thread_in_syscall(resumption->thread)))
			TRY(resumption_move(resumption, memory, *to));
	}
	return NULL;
}

// Every move leads into a stub, which works whichever state the code is in, so those come first.
struct error *rewrite_commit(const struct rewrite *rewrite, const struct process_memory *memory,
			     struct thread_stacks *stacks)
{
	if (stacks && rewrite->spans.count)
		TRY(move_threads(rewrite, memory, stacks));
	VECTOR_FOR_EACH(span, &rewrite->spans)
		TRY(process_memory_write(memory, span->address, span->bytes, span->size));
	return NULL;
}
