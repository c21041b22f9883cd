#include "probe/capture.h"

#include <sys/syscall.h>
#include <sys/uio.h>

#include "probe/emit.h"
#include "probe/kernel.h"
#include "probe/recipe.h"

_Static_assert((int)VALUES_RECORD_SLOTS_MAX <= RECORD_PAYLOAD_SLOTS_MAX, "it is one record");

struct capturing {
	const struct saved_registers *registers;
	long tid; // 0 until memory is first read
	size_t string_room;
};

#define VECTOR_CASE(index)                                                                         \
	case 17 + (index):                                                                         \
		__asm__ volatile("movq %%xmm" #index ", %0" : "=r"(bits));                         \
		break

// The probe never writes a vector register, so they still hold what the program left.
static uint64_t read_register(const struct saved_registers *saved, uint16_t dwarf_number)
{
	uint64_t bits = 0;

	switch (dwarf_number) {
	case 0:
		return saved->rax;
	case 1:
		return saved->rdx;
	case 2:
		return saved->rcx;
	case 4:
		return saved->rsi;
	case 5:
		return saved->rdi;
	case 8:
		return saved->r8;
	case 9:
		return saved->r9;
		VECTOR_CASE(0);
		VECTOR_CASE(1);
		VECTOR_CASE(2);
		VECTOR_CASE(3);
		VECTOR_CASE(4);
		VECTOR_CASE(5);
		VECTOR_CASE(6);
		VECTOR_CASE(7);
	default:
		break;
	}
	return bits;
}

// The kernel copies, so a page that another thread unmaps meanwhile cannot fault. The thread names
// itself by a fresh id: a cached one could be its parent's, or that of a leader which has exited.
static long read_memory(struct capturing *capturing, void *copy, uint64_t address, size_t size)
{
	const struct iovec to = { copy, size }, from = { (void *)address, size };

	if (!capturing->tid)
		capturing->tid = kernel_call(SYS_gettid, 0, 0, 0, 0, 0);
	if (capturing->tid < 0)
		return KERNEL_FORBIDDEN;
	return kernel_call(SYS_process_vm_readv, capturing->tid, (long)&to, 1, (long)&from, 1);
}

// A caller that passes too few arguments may have left nothing beyond the return address's page.
static bool read_stack(struct capturing *capturing, uint16_t offset, uint64_t *bits)
{
	uint64_t sp = saved_sp(capturing->registers), address = sp + offset;

	if ((address + sizeof(*bits) - 1) / PROBE_PAGE != sp / PROBE_PAGE)
		return read_memory(capturing, bits, address, sizeof(*bits)) == sizeof(*bits);
	*bits = *(const volatile uint64_t *)address;
	return true;
}

static enum capture_outcome read_string(struct capturing *capturing, struct captured *out)
{
	size_t most = capturing->string_room < CAPTURED_STRING_MAX ? capturing->string_room
								   : CAPTURED_STRING_MAX;
	size_t length = 0;

	while (length <= most) {
		uint64_t address = out->bits + length;
		size_t in_page = PROBE_PAGE - address % PROBE_PAGE, wanted = most + 1 - length;
		long got = read_memory(capturing, out->text + length, address,
				       wanted < in_page ? wanted : in_page);

		if (got <= 0 && length == 0)
			return got == -EFAULT ? CAPTURED_UNREADABLE : CAPTURED_UNREAD;
		if (got <= 0)
			break;
		for (size_t end = length + (size_t)got; length < end; length++) {
			out->length = (uint8_t)length;
			if (!out->text[length])
				return CAPTURED_STRING;
		}
	}
	out->length = (uint8_t)(length < most ? length : most);
	return CAPTURED_TRUNCATED;
}

static void capture_one(struct capturing *capturing, struct capture_place capture,
			struct captured *out)
{
	uint64_t bits = 0;

	out->outcome = CAPTURED_BITS;
	out->length = 0;
	if (capture.source == CAPTURE_REGISTER)
		bits = read_register(capturing->registers, capture.where);
	else if (!read_stack(capturing, capture.where, &bits))
		out->outcome = CAPTURED_NOTHING;
	out->bits = bits;
	if (capture.is_string && bits && out->outcome == CAPTURED_BITS)
		out->outcome = read_string(capturing, out);
	capturing->string_room -= out->length;
}

void capture_values(const struct saved_registers *registers)
{
	const struct site_recipe *site = (const void *)(registers->stub + RECIPE_DISTANCE);
	struct capturing capturing = { registers, 0, CAPTURED_STRINGS_MAX };
	struct slot payload[VALUES_RECORD_SLOTS_MAX];
	size_t size = sizeof(site->word);

	if (!recorder_alive())
		return;
	payload[0].low = site->word;
	for (uint8_t i = 0; i < site->recipe.count; i++) {
		struct captured *next = (struct captured *)((uint8_t *)payload + size);

		capture_one(&capturing, site->recipe.captures[i], next);
		size += sizeof(*next) + next->length;
	}
	struct entry entry = record_entry(RECORD_VALUES, payload,
					  (size + sizeof(struct slot) - 1) / sizeof(struct slot));

	entry.sp = saved_sp(registers);
	emit(entry);
}
