#include "perf/session_state.h"
#include "perf/unwind.h"

// Newer than some systems' headers.
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

struct walk {
	struct perf_session *session;
	const struct perf_record *record;
	struct sample *sample;
	uint64_t context; // the PERF_CONTEXT_ of the frames being added
};

static uint64_t context_of(const struct perf_session *session, const struct perf_record *record)
{
	switch (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_KERNEL:
		return PERF_CONTEXT_KERNEL;
	case PERF_RECORD_MISC_USER:
		return PERF_CONTEXT_USER;
	case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
		return record->sample.ip < session->kernel_start ? PERF_CONTEXT_USER
								 : PERF_CONTEXT_KERNEL;
	default:
		return PERF_CONTEXT_GUEST;
	}
}

static uint32_t function_at(const struct walk *walk, uint64_t address)
{
	struct perf_session *session = walk->session;
	bool is_kernels = address >= session->kernel_start;
	int32_t pid = walk->record->pid;
	uint32_t function;

	// A guest's address would name the wrong code, and so would garbage in a user's stack.
	if (walk->context != (is_kernels ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER) &&
	    (walk->sample->frame_count || walk->context == PERF_CONTEXT_GUEST || !is_kernels)) {
		pid = -1;
		address = 0;
	} else if (is_kernels && perf_ksymbols_name(&session->ksymbols, session->setup.writer,
						    address, &function)) {
		return function;
	}
	return code_catalog_number(
		session->setup.catalog,
		code_map_function(session->setup.map, pid, session->totals.end_ns, address));
}

// A call may be its function's last instruction, so a return address is named by the byte before.
static void add_frame(const struct walk *walk, uint64_t address, bool is_return_address)
{
	struct sample *sample = walk->sample;

	if (sample->frame_count == SAMPLE_FRAMES_MAX) {
		sample->truncated = true;
		return;
	}

	uint32_t function = function_at(walk, address - (is_return_address && address));

	walk->session->frames[sample->frame_count++] = (struct sample_frame){ address, function };
}

static bool has_branch_calls(const struct perf_record *record)
{
	return record->sample.branches.count &&
	       record->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

// Each context's first address is where it was interrupted. In the sample's own context, that is
// the sample's address, or a less precise one.
static void add_chain(struct walk *walk)
{
	const struct perf_words *chain = &walk->record->sample.chain;
	uint64_t own_context = walk->context;
	size_t addresses = 0, in_context = 0;

	for (size_t i = 0; i < chain->count; i++) {
		uint64_t word = perf_word(chain, i);

		if (word == CONTEXT_USER_DEFERRED) {
			walk->session->caveats[CAVEAT_DEFERRED_CHAIN]++;
			walk->sample->truncated = true;
			return;
		}
		if (word >= PERF_CONTEXT_MAX) {
			walk->context = word;
			in_context = 0;
			continue;
		}
		if (in_context && walk->context == PERF_CONTEXT_USER &&
		    has_branch_calls(walk->record))
			return;
		if (addresses || (walk->context != own_context && word != walk->sample->ip))
			add_frame(walk, word, in_context > 0);
		addresses++;
		in_context++;
	}
	if (addresses ==
	    (size_t)(walk->record->event->attr.sample_max_stack ?: PERF_MAX_STACK_DEPTH))
		walk->sample->truncated = true;
}

// With --call-graph lbr, the branches are the user's calls that have not returned.
static void add_branch_calls(struct walk *walk)
{
	const struct perf_words *branches = &walk->record->sample.branches;

	walk->context = PERF_CONTEXT_USER;
	for (size_t i = 0; i < branches->count; i += 3)
		add_frame(walk, perf_word(branches, i), false);
}

// With --call-graph dwarf, the chain has only the kernel's frames.
static void add_unwound(struct walk *walk)
{
	struct perf_session *session = walk->session;
	bool starts_at_ip = context_of(session, walk->record) == PERF_CONTEXT_USER;
	stack_frames frames = { 0 };

	if (!perf_unwind(walk->record, session->setup.map, session->totals.end_ns, &frames)) {
		session->caveats[CAVEAT_STACK_NOT_UNWOUND]++;
		walk->sample->truncated = true;
	}
	walk->context = PERF_CONTEXT_USER;
	for (size_t i = starts_at_ip; i < frames.count; i++)
		add_frame(walk, frames.items[i].pc, !frames.items[i].was_interrupted);
	VECTOR_DEINIT(&frames);
}

void session_fill_stack(struct perf_session *session, const struct perf_record *record,
			struct sample *sample)
{
	struct walk walk = { session, record, sample, context_of(session, record) };

	sample->frames = session->frames;
	session->caveats[CAVEAT_GUEST_SAMPLE] += walk.context == PERF_CONTEXT_GUEST;
	add_frame(&walk, record->sample.ip, false);
	add_chain(&walk);
	if (has_branch_calls(record))
		add_branch_calls(&walk);
	else if (record->sample.user_registers.abi &&
		 record->event->attr.sample_type & PERF_SAMPLE_STACK_USER &&
		 record->event->attr.exclude_callchain_user)
		add_unwound(&walk);
}
