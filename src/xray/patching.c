// A sled's first two bytes, its head, are aligned, and while it is off they keep every thread out
// of the rest, its body. So the body is written first, and then the head in one store.
//
//	                 off             on
//	entry and tail   jmp +9; nop     call trampoline; jmp +4; id
//	exit             ret; nop        call trampoline; ret; int3; id
//	event            jmp over it     nop; the compiler's own call
//
// Switching off restores only the head, since a thread in a handler has yet to return to the body.
// The id is data, where LLVM loads it into %r10, so no register is lost.
#include "xray/patching.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "xray/trampolines.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define SHORT_JUMP(distance) (0xeb | (distance) << 8)

enum {
	PAGE_BYTES = 4096,
	HEAD_SIZE = 2,
	CALL = 0xe8,
	RETURN = 0xc3,
	TRAP = 0xcc,
	TWO_BYTE_NOP = 0x9066
};

// The code of one sled, in both states.
struct sled_code {
	uint8_t *at;
	uint16_t off_head, off_mask;
	uint64_t on;  // the head and the next six bytes
	bool is_call; // otherwise only the head changes
};

#define JUMP_SLED(trampoline)                                                                      \
	{                                                                                          \
		trampoline, SHORT_JUMP(9), 0xffff, SHORT_JUMP(4)                                   \
	}

// Kinds come in no order that a CPU could predict, so a table beats branches.
static const struct call_form {
	void (*trampoline)(void);
	uint16_t off_head, off_mask, after_call;
} call_forms[] = {
	[ENTRY] = JUMP_SLED(weft_xray_entry),
	[EXIT] = { weft_xray_exit, RETURN, 0xff, RETURN | TRAP << 8 },
	[TAIL] = JUMP_SLED(weft_xray_tail),
	[LOG_ARGS_ENTRY] = JUMP_SLED(weft_xray_entry_with_argument),
};

static inline bool describe_call(struct sled_code *code, const struct call_form *form)
{
	intptr_t distance = (uintptr_t)form->trampoline - (uintptr_t)(code->at + SLED_CALL_SIZE);

	code->is_call = true;
	code->off_head = form->off_head;
	code->off_mask = form->off_mask;
	code->on = CALL | (uint64_t)(uint32_t)distance << 8 |
		   (uint64_t)form->after_call << 8 * SLED_CALL_SIZE;
	return distance == (int32_t)distance;
}

// Returns false for a sled that cannot be patched.
static inline bool describe(struct sled_code *code, const struct sled *sled)
{
	*code = (struct sled_code){ .at = (uint8_t *)sled_address(sled) };
	if ((uintptr_t)code->at % HEAD_SIZE || sled->kind > TYPED_EVENT)
		return false;
	if (sled->kind <= LOG_ARGS_ENTRY)
		return describe_call(code, &call_forms[sled->kind]);
	code->off_head = SHORT_JUMP(sled->kind == CUSTOM_EVENT && sled->version ? 15 : 20);
	code->off_mask = 0xffff;
	code->on = TWO_BYTE_NOP;
	return true;
}

static inline _Atomic uint16_t *head_of(const struct sled_code *code)
{
	return (_Atomic uint16_t *)code->at;
}

static inline bool is_off(const struct sled_code *code)
{
	return (atomic_load_explicit(head_of(code), memory_order_relaxed) & code->off_mask) ==
	       code->off_head;
}

static inline bool is_on(const struct sled_code *code)
{
	return code->is_call ? memcmp(code->at, &code->on, SLED_ID_OFFSET) == 0
			     : memcmp(code->at, &code->on, HEAD_SIZE) == 0;
}

static inline void switch_on(const struct sled_code *code, int32_t id)
{
	uint64_t body = code->on >> 8 * HEAD_SIZE;

	if (code->is_call) {
		memcpy(code->at + HEAD_SIZE, &body, SLED_ID_OFFSET - HEAD_SIZE);
		memcpy(code->at + SLED_ID_OFFSET, &id, sizeof(id));
	}
	atomic_store_explicit(head_of(code), code->on, memory_order_release);
}

static inline bool is_present(const struct sled_index *index, const struct sled *sled)
{
	return code_ranges_find(&index->segments, sled_address(sled)) >= 0;
}

// Returns false if a sled is neither on nor off: a debugger or `weft record` has changed it.
static bool unpatch(const struct sled_index *index, int32_t first, int32_t last)
{
	const struct sled *end = index->firsts[last];
	bool whole = true;

	for (const struct sled *sled = index->firsts[first - 1]; sled < end; sled++) {
		struct sled_code code;

		if (!is_present(index, sled))
			continue;
		bool known = describe(&code, sled);

		if (known && is_on(&code))
			atomic_store_explicit(head_of(&code), code.off_head, memory_order_release);
		else if (!known || !is_off(&code))
			whole = false;
	}
	return whole;
}

// The entry comes first in the map, and is patched last: a call that is seen to begin is seen to
// end. For the same reason a function with a sled that cannot be patched is left off.
static bool patch(const struct sled_index *index, int32_t first, int32_t last)
{
	const struct sled *start = index->firsts[first - 1], *sled = index->firsts[last];
	int32_t id = last;
	bool whole = true;

	while (sled > start) {
		struct sled_code code;

		sled--;
		id -= sled < index->firsts[id - 1];
		if (!is_present(index, sled))
			continue;
		bool known = describe(&code, sled);

		if (known && is_off(&code)) {
			switch_on(&code, id);
		} else if (!known || !is_on(&code)) {
			unpatch(index, id, id);
			sled = index->firsts[id - 1];
			whole = false;
		}
	}
	return whole;
}

static uintptr_t page_of(uintptr_t address)
{
	return address & -(uintptr_t)PAGE_BYTES;
}

// The first write to a page copies it, and one request for a run of pages is cheaper than a fault
// on each. Kernels before 5.14 refuse, and then the faults do the work.
static void copy_pages(const struct sled_index *index)
{
	const struct sled *last = index->firsts[index->function_count];
	uintptr_t start = 0, end = 0;

	for (const struct sled *sled = index->firsts[0]; sled < last; sled++) {
		uintptr_t page = page_of(sled_address(sled));

		if ((page >= start && page < end) || !is_present(index, sled))
			continue;
		if (page != end) {
			if (end && madvise((void *)start, end - start, MADV_POPULATE_WRITE))
				return;
			start = page;
		}
		end = page + PAGE_BYTES;
	}
	madvise((void *)start, end - start, MADV_POPULATE_WRITE);
}

// Tries every range, even after a failure.
static bool protect(const struct code_ranges *ranges, int more)
{
	bool done = true;

	for (size_t i = 0; i < ranges->count; i++) {
		const struct code_range *range = &ranges->items[i];
		uintptr_t start = page_of(range->start);

		if (range->start < range->end &&
		    mprotect((void *)start, range->end - start, range->protection | more))
			done = false;
	}
	return done;
}

static bool switch_functions(const struct sled_index *index, int32_t id, bool on)
{
	static bool copied;
	int32_t first = id ? id : 1, last = id ? id : (int32_t)index->function_count;

	if (on && id == EVERY_FUNCTION && !copied) {
		copy_pages(index);
		copied = true;
	}
	if (on ? patch(index, first, last) : unpatch(index, first, last))
		return true;
	errno = EBUSY;
	return false;
}

XRayPatchingStatus weft_xray_switch(const struct sled_index *index, int32_t id, bool on)
{
	// The lock holds a process id, so that a child forked in the midst of a call can take it.
	static _Atomic pid_t holder;
	pid_t self = getpid();
	struct code_ranges function_ranges;
	const struct code_ranges *ranges = &index->all_sleds;

	if (atomic_exchange(&holder, self) == self)
		return ONGOING;
	if (id != EVERY_FUNCTION) {
		weft_xray_function_ranges(index, id, &function_ranges);
		ranges = &function_ranges;
	}
	bool done = protect(ranges, PROT_WRITE) && switch_functions(index, id, on);

	done &= protect(ranges, 0);
	atomic_store(&holder, 0);
	return done ? SUCCESS : FAILED;
}
