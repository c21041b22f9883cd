// Signal frames are found by their looks, so no unwind information is needed. One that has already
// been left may match too, and changing its dead bytes does no harm.
#include "process/thread_stacks.h"

#include <fcntl.h>
#include <string.h>
#include <ucontext.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "process/tracee.h"

// What lies above a stack that is part of some larger mapping is unknown.
#define INNER_STACK_REACH (UINT64_C(256) << 10)
#define THREAD_STACK_REACH (UINT64_C(1) << 30)
#define SEARCHED_MAX (UINT64_C(64) << 20)
#define SEARCHED_MAPPINGS_MAX (UINT64_C(2) << 30)
#define PAGE_IN_USE (UINT64_C(3) << 62) // present or swapped, in /proc/PID/pagemap

enum {
	PAGE = 4096,
	RED_ZONE = 128,
	CONTEXT_ALIGNMENT = 16,
	CONTEXT_SIZE = offsetof(ucontext_t, uc_mcontext.__reserved1),
	// UC_SIGCONTEXT_SS and UC_STRICT_RESTORE_SS; the lowest bit depends on the CPU.
	CONTEXT_FLAGS = 6,
	VECTOR_STATE_REACH = 1024,
	VECTOR_STATE_ALIGNMENT = 64,
};

struct copier {
	struct thread_stacks *stacks;
	const struct process_memory *memory;
	const struct mappings *mappings;
	size_t first_copy; // of the thread in hand
	uint64_t thread_pointer;
};

static void stack_copy_deinit(struct stack_copy *copy)
{
	buffer_deinit(&copy->bytes);
}

static bool holds(const struct stack_copy *copy, uint64_t address, size_t size)
{
	return address >= copy->address && copy->bytes.size >= size &&
	       address - copy->address <= copy->bytes.size - size;
}

static uint64_t stack_top(const struct copier *copier, const struct mapping *mapping, uint64_t sp)
{
	if (strcmp(mapping->path, "[stack]") == 0)
		return mapping->end;
	if (copier->thread_pointer < mapping->end &&
	    copier->thread_pointer - sp < THREAD_STACK_REACH)
		return copier->thread_pointer;
	return smaller(mapping->end, sp + INNER_STACK_REACH);
}

static bool is_signal_context(const ucontext_t *context, uint64_t address)
{
	uint64_t vector_state = (uint64_t)context->uc_mcontext.fpregs;

	return !context->uc_link &&
	       (uint16_t)context->uc_mcontext.gregs[REG_CSGSFS] == USER_CODE_SEGMENT_64 &&
	       vector_state - address < VECTOR_STATE_REACH &&
	       vector_state % VECTOR_STATE_ALIGNMENT == 0;
}

static void find_signal_frames(struct thread_stacks *stacks, const struct stack_copy *copy,
			       uint64_t sp)
{
	for (uint64_t at = sp & -(uint64_t)CONTEXT_ALIGNMENT; holds(copy, at, CONTEXT_SIZE);
	     at += CONTEXT_ALIGNMENT) {
		const uint8_t *bytes = copy->bytes.bytes + (at - copy->address);
		ucontext_t context;

		memcpy(&context.uc_flags, bytes, sizeof(context.uc_flags));
		if ((context.uc_flags & ~1UL) != CONTEXT_FLAGS)
			continue;
		memcpy(&context, bytes, CONTEXT_SIZE);
		if (is_signal_context(&context, at))
			VECTOR_PUSH(&stacks->resumptions,
				    (struct resumption){
					    (uint64_t)context.uc_mcontext.gregs[REG_RIP],
					    (uint64_t)context.uc_mcontext.gregs[REG_RSP],
					    .saved_at = at + offsetof(ucontext_t,
								      uc_mcontext.gregs[REG_RIP]),
				    });
	}
}

static struct error *copy_stack(struct copier *copier, uint64_t sp)
{
	struct thread_stacks *stacks = copier->stacks;
	const struct mapping *mapping = mappings_find(copier->mappings, sp);

	for (size_t i = copier->first_copy; i < stacks->copies.count; i++)
		if (holds(&stacks->copies.items[i], sp, 1))
			return NULL;
	if (!mapping || !mapping->writable)
		return NULL;
	uint64_t start = larger(mapping->start, sp - RED_ZONE);
	struct stack_copy *copy = VECTOR_PUSH(&stacks->copies, (struct stack_copy){ start });
	size_t size = stack_top(copier, mapping, sp) - start;

	// A guard region may end it early.
	copy->bytes.size = process_memory_read_some(copier->memory, start,
						    buffer_reserve(&copy->bytes, size), size);
	find_signal_frames(stacks, copy, sp);
	return copy->bytes.size || !size ? NULL : error_errno("cannot read a thread's stack");
}

struct error *thread_stacks_init(struct thread_stacks *stacks, struct pause *pause,
				 const struct process_memory *memory,
				 const struct mappings *mappings)
{
	*stacks = (struct thread_stacks){ 0 };
	VECTOR_FOR_EACH(thread, &pause->threads) {
		const struct user_regs_struct *registers = &thread->registers;
		struct copier copier = { stacks, memory, mappings, stacks->copies.count,
					 registers->fs_base };
		size_t next = stacks->resumptions.count;

		VECTOR_PUSH(&stacks->resumptions,
			    (struct resumption){ registers->rip, registers->rsp, thread });
		// A handler on an alternate stack leads to the one that it interrupted.
		for (; next < stacks->resumptions.count; next++)
			TRY(copy_stack(&copier, stacks->resumptions.items[next].sp));
	}
	return NULL;
}

static bool may_hold_stacks(const struct mapping *mapping)
{
	return mapping->writable && !mapping->shared && !mapping->inode;
}

// Pages that were never touched hold nothing, and reading them would cost the program page tables.
static bool search_mapping(struct thread_stacks *stacks, const struct process_memory *memory,
			   int page_map, const struct mapping *mapping, uint64_t *room)
{
	size_t pages = (mapping->end - mapping->start) / PAGE;
	AUTO_FREE uint64_t *entries = xcalloc(pages + 1, sizeof(*entries));
	CLEANUP(stack_copy_deinit) struct stack_copy run = { 0 };

	if (pread(page_map, entries, pages * sizeof(*entries),
		  (off_t)(mapping->start / PAGE * sizeof(*entries))) < 0)
		return false;
	for (size_t first = 0, end = 0; first < pages; first = ++end) {
		while (entries[end] & PAGE_IN_USE)
			end++;
		size_t size = (end - first) * PAGE;

		if (size > *room)
			return false;
		if (!size)
			continue;
		*room -= size;
		run.address = mapping->start + first * PAGE;
		run.bytes.size = 0;
		run.bytes.size = process_memory_read_some(memory, run.address,
							  buffer_reserve(&run.bytes, size), size);
		find_signal_frames(stacks, &run, run.address);
	}
	return true;
}

bool thread_stacks_search_everywhere(struct thread_stacks *stacks,
				     const struct process_memory *memory,
				     const struct mappings *mappings)
{
	AUTO_CLOSE int page_map = proc_open(memory->tid, "pagemap", O_RDONLY);
	CLEANUP(task_status_deinit) struct task_status status;
	uint64_t mapped = 0, room = SEARCHED_MAX;

	VECTOR_FOR_EACH(mapping, &mappings->list)
		mapped += may_hold_stacks(mapping) ? mapping->end - mapping->start : 0;
	if (!task_status_init(&status, memory->tid) || status.private_size > room ||
	    mapped > SEARCHED_MAPPINGS_MAX)
		return false;
	VECTOR_FOR_EACH(mapping, &mappings->list)
		if (may_hold_stacks(mapping) &&
		    !search_mapping(stacks, memory, page_map, mapping, &room))
			return false;
	return true;
}

void thread_stacks_deinit(struct thread_stacks *stacks)
{
	VECTOR_FOR_EACH(copy, &stacks->copies)
		stack_copy_deinit(copy);
	VECTOR_DEINIT(&stacks->copies);
	VECTOR_DEINIT(&stacks->resumptions);
}

bool thread_stacks_read(const struct thread_stacks *stacks, uint64_t address, uint64_t *word)
{
	VECTOR_FOR_EACH(copy, &stacks->copies) {
		if (holds(copy, address, sizeof(*word))) {
			memcpy(word, copy->bytes.bytes + (address - copy->address), sizeof(*word));
			return true;
		}
	}
	return false;
}

struct error *resumption_move(struct resumption *resumption, const struct process_memory *memory,
			      uint64_t pc)
{
	resumption->pc = pc;
	if (!resumption->thread)
		return process_memory_write(memory, resumption->saved_at, &pc, sizeof(pc));
	resumption->thread->registers.rip = pc;
	return paused_thread_store(resumption->thread);
}
