#include "trace/file/kernel_kinds.h"

#include "trace/file/kernel_codecs.h"
#include "trace/file/memory_codec.h"
#include "trace/file/sample_codec.h"
#include "trace/reader.h"

#define OF(type) ((type)-EVENT_SYSCALL)
#define TOTAL(field) offsetof(struct trace_totals, field)

const struct kernel_kind kernel_kinds[KERNEL_KINDS] = {
	[OF(EVENT_SYSCALL)] = { CHUNK_SYSCALLS, TOTAL(syscalls), syscall_encode, syscall_decode,
				syscall_check },
	[OF(EVENT_SCHED)] = { CHUNK_SCHED, TOTAL(sched_changes), sched_encode, sched_decode },
	[OF(EVENT_CUSTOM)] = { CHUNK_CUSTOM, TOTAL(custom_events), custom_encode, custom_decode,
			       custom_check },
	[OF(EVENT_MARK)] = { CHUNK_MARKS, TOTAL(marks), mark_encode, mark_decode, mark_check },
	[OF(EVENT_SAMPLE)] = { CHUNK_SAMPLES, TOTAL(samples), sample_encode, sample_decode, NULL,
			       sample_encoder_destroy, sample_decoder_size },
	[OF(EVENT_MEMORY)] = { CHUNK_MEMORY, TOTAL(accesses), memory_encode, memory_decode, NULL,
			       free, memory_decoder_size, memory_skim },
	[OF(EVENT_BRANCH)] = { CHUNK_BRANCHES, TOTAL(branches), memory_encode, memory_decode, NULL,
			       free, memory_decoder_size, memory_skim },
};

size_t kernel_kind_index(uint16_t chunk_kind)
{
	size_t index = 0;

	while (index < KERNEL_KINDS && kernel_kinds[index].chunk != chunk_kind)
		index++;
	return index;
}
