#include "sources/probes/hit_reader.h"

#include <time.h>

#include "base/memory.h"

#define RING_WAS_FULL "the kernel probes' ring was full"

enum {
	// Its writer has lost the CPU.
	COMMIT_WAIT_NS = 200 * 1000,
	COMMIT_WAITS_MAX = 100,
	PUBLISH_EVERY = 1 << 12, // slots
};

static struct probe_stack *stack_in(const uint64_t *entry)
{
	return entry ? (struct probe_stack *)(uintptr_t)*entry : NULL;
}

static void stack_destroy(struct probe_stack *stack)
{
	probe_stack_deinit(stack);
	free(stack);
}

void hit_reader_deinit(struct hit_reader *reader)
{
	VECTOR_FOR_EACH(stack, &reader->stacks)
		stack_destroy(*stack);
	VECTOR_DEINIT(&reader->stacks);
	map_deinit(&reader->by_sender);
	map_deinit(&reader->by_thread);
}

struct probe_stack *hit_reader_stack(const struct hit_reader *reader, uint32_t thread)
{
	return stack_in(map_find(&reader->by_thread, thread));
}

static void forget_sender(struct hit_reader *reader, const struct probe_stack *stack)
{
	if (stack_in(map_find(&reader->by_sender, stack->sender)) == stack)
		map_remove(&reader->by_sender, stack->sender);
	reader->recent = NULL;
}

void hit_reader_forget(struct hit_reader *reader, struct probe_stack *stack)
{
	struct probe_stack *last = reader->stacks.items[--reader->stacks.count];

	reader->stacks.items[last->index = stack->index] = last;
	forget_sender(reader, stack);
	map_remove(&reader->by_thread, stack->thread);
	stack_destroy(stack);
}

static uint64_t sender_of(const struct probe_record *record)
{
	return (uint64_t)record->context << 32 | record->who;
}

static struct probe_stack *bind_stack(struct hit_reader *reader, uint32_t thread, uint64_t sender)
{
	struct probe_stack *stack = hit_reader_stack(reader, thread);

	if (!stack) {
		stack = NEW(struct probe_stack);
		*stack = (struct probe_stack){ reader->writing, thread,
					       .index = reader->stacks.count };
		VECTOR_PUSH(&reader->stacks, stack);
		*map_insert(&reader->by_thread, thread) = (uintptr_t)stack;
	}
	forget_sender(reader, stack);
	stack->sender = sender;
	*map_insert(&reader->by_sender, sender) = (uintptr_t)stack;
	return stack;
}

static void introduce(struct hit_reader *reader, const struct probe_record *record,
		      uint64_t time_ns)
{
	const struct kernel_task *task = kernel_task_get(
		reader->tasks, (pid_t)(record->value >> 32), (pid_t)record->value, NULL);
	struct probe_stack *stack = bind_stack(reader, task->thread, sender_of(record));

	if (!record->frame)
		return;
	probe_stack_abandon(stack, 0);
	ledger_add_gap(reader->writing->ledger, task->thread, time_ns, record->frame,
		       RING_WAS_FULL);
	reader->reported_lost += record->frame;
}

static struct probe_stack *find_stack(struct hit_reader *reader, const struct probe_record *record)
{
	struct probe_stack *stack = stack_in(map_find(&reader->by_sender, sender_of(record)));
	char name[TASK_NAME_SIZE];

	if (stack || record->context == CONTEXT_THREAD)
		return stack;
	snprintf(name, sizeof(name), "%s/%u",
		 record->context == CONTEXT_SOFTIRQ ? "softirq" : "irq", (uint16_t)record->who);
	return bind_stack(reader, ledger_add_pseudo_thread(reader->writing->ledger, name),
			  sender_of(record));
}

static void take(struct hit_reader *reader, const struct probe_record *record)
{
	uint64_t time_ns = ledger_time(reader->writing->ledger, record->time_ns);

	if (record->kind == HIT_INTRODUCED) {
		introduce(reader, record, time_ns);
		return;
	}
	if (record->probe >= reader->writing->catalog.choice->probes.count ||
	    !reader->writing->is_on[record->probe])
		return;
	if (!reader->recent || reader->recent->sender != sender_of(record))
		reader->recent = find_stack(reader, record);
	if (reader->recent)
		probe_stack_take(reader->recent, record, time_ns);
	else
		reader->strays++;
}

// Positive once later writers have run over the slot.
static int32_t lead_of(const struct probe_record *record, uint64_t position)
{
	return (int32_t)(__atomic_load_n(&record->sequence, __ATOMIC_ACQUIRE) -
			 (uint32_t)(position + 1));
}

static void read_committed(struct hit_reader *reader, uint64_t kernel_ns)
{
	struct probe_ring *ring = reader->ring;
	const uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);

	while (reader->tail != head) {
		struct probe_record *record = &ring->slots[reader->tail % PROBE_RING_SLOTS];
		int32_t lead = lead_of(record, reader->tail);

		if (lead < 0 || (!lead && record->time_ns > kernel_ns))
			break;
		if (lead)
			reader->strays++;
		else
			take(reader, record);
		// What the values leave there must not pass for a record in the next lap.
		for (int i = 1;
		     !lead && record->kind == HIT_ENTERED_WITH_VALUES && i < VALUES_RECORD_SLOTS;
		     i++) {
			reader->tail++;
			ring->slots[reader->tail % PROBE_RING_SLOTS].sequence =
				(uint32_t)reader->tail;
		}
		if (++reader->tail % PUBLISH_EVERY == 0)
			__atomic_store_n(&ring->tail, reader->tail, __ATOMIC_RELEASE);
	}
	__atomic_store_n(&ring->tail, reader->tail, __ATOMIC_RELEASE);
}

static bool awaits_commit(const struct hit_reader *reader)
{
	const struct probe_ring *ring = reader->ring;

	return reader->tail != __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE) &&
	       lead_of(&ring->slots[reader->tail % PROBE_RING_SLOTS], reader->tail) < 0;
}

void hit_reader_read(struct hit_reader *reader, uint64_t kernel_ns, bool must_finish)
{
	read_committed(reader, kernel_ns);
	for (int waits = 0; must_finish && waits < COMMIT_WAITS_MAX && awaits_commit(reader);
	     waits++) {
		nanosleep(&(struct timespec){ .tv_nsec = COMMIT_WAIT_NS }, NULL);
		read_committed(reader, kernel_ns);
	}
}

void hit_reader_report_losses(const struct hit_reader *reader, uint64_t time_ns)
{
	struct ledger *ledger = reader->writing->ledger;
	uint64_t lost = reader->ring->lost - reader->reported_lost + reader->strays;

	if (lost && ledger->threads.count)
		ledger_add_gap(ledger, 0, time_ns, lost, RING_WAS_FULL);
}
