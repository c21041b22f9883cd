#include "probe/sequence.h"

#include <linux/rseq.h>

bool sequence_note_call(uint64_t area, uint32_t flags, uint32_t signature)
{
	struct probe_state *state = &home()->state;

	if (!home()->config.glibc)
		return true;

	uint64_t offset = area - thread_word(0);
	bool usual = !flags && signature == SEQUENCE_SIGNATURE;

	if (usual && !state->rseq_offset && is_libc_rseq_offset(offset))
		state->rseq_offset = offset;
	if (!usual && offset == state->rseq_offset)
		state->rseq_distrusted = true;
	return !state->rseq_distrusted;
}

uint64_t sequence_field(void)
{
	const struct probe_state *state = &home()->state;

	if (!state->rseq_offset || state->rseq_distrusted ||
	    (int32_t)thread_word(state->rseq_offset + offsetof(struct rseq, cpu_id)) < 0)
		return 0;
	return state->rseq_offset + offsetof(struct rseq, rseq_cs);
}

void sequence_before_clone(void)
{
	if (!sequence_field())
		home()->state.rseq_distrusted = true;
}
