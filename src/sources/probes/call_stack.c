#include "sources/probes/call_stack.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "trace/write/kernel_calls.h"

enum {
	// No kernel stack holds so many calls.
	DEPTH_MAX = 4096,
	// Frames further apart are on different stacks.
	STACK_SIZE_MAX = 32 << 10,
	// How far a mechanism may place one frame at the return from where it did at the entry.
	FRAME_SLACK = 8,
	// And how far beneath its own frame a trampoline calls its function.
	TRAMPOLINE_FRAME_MAX = 256,
};

static const struct buffer no_values;

static const struct kernel_probe *probe_of(const struct probe_stack *stack, uint32_t number)
{
	return &stack->writing->catalog.choice->probes.items[number];
}

static void pop(struct probe_stack *stack, uint64_t time_ns, enum exit_how how,
		const struct buffer *values)
{
	stack->open.count--;
	stack->last_ns = larger(stack->last_ns, time_ns);
	trace_writer_exit_kernel(stack->writing->ledger->writer, stack->thread, stack->last_ns, how,
				 values);
}

static void miss_returns(struct probe_stack *stack, size_t depth)
{
	uint64_t missed = 0;

	while (stack->open.count > depth) {
		missed += stack->writing->is_on[VECTOR_LAST(&stack->open)->probe];
		pop(stack, 0, EXIT_UNFINISHED, &no_values);
	}
	if (missed)
		ledger_add_gap(stack->writing->ledger, stack->thread, stack->last_ns, missed,
			       "the kernel missed a probed function's return");
}

void probe_stack_cut(struct probe_stack *stack, uint64_t time_ns)
{
	while (stack->open.count && !stack->writing->is_on[VECTOR_LAST(&stack->open)->probe])
		pop(stack, time_ns, EXIT_UNFINISHED, &no_values);
}

// A hit that was slow to be committed may come after the news of what followed it.
static size_t open_at(const struct probe_stack *stack, uint64_t time_ns)
{
	return stack->left_kernel_ns && stack->left_kernel_ns <= time_ns ? 0 : stack->open.count;
}

// A tail call has its caller's frame, and that caller's return is still to come.
static bool is_over(const struct open_probe *open, const struct probe_record *entry, bool is_point)
{
	if (entry->frame == open->frame)
		return entry->probe == open->probe && !is_point;
	return entry->frame - open->frame < STACK_SIZE_MAX;
}

// A point has no return address at hand, but may lie in a call that is probed.
static uint64_t parent_of(struct probe_stack *stack, const struct probe_record *entry)
{
	const struct kernel_probe *probe = probe_of(stack, entry->probe);
	struct probe_catalog *catalog = &stack->writing->catalog;
	const struct open_probe *outer = stack->open.count ? VECTOR_LAST(&stack->open) : NULL;

	if (probe->offset)
		return outer && probe_of(stack, outer->probe)->symbol == probe->symbol
			       ? outer->parent_ip
			       : 0;
	if (catalog->last_parents[entry->probe] == entry->value ||
	    probe_catalog_name_parent(catalog, entry->probe, entry->value))
		return entry->value;
	bool is_tail_call = outer && outer->frame - entry->frame < TRAMPOLINE_FRAME_MAX;

	return is_tail_call ? outer->parent_ip : entry->value;
}

static void enter(struct probe_stack *stack, const struct probe_record *record, uint64_t time_ns)
{
	struct probe_writing *writing = stack->writing;
	const struct kernel_probe *probe = probe_of(stack, record->probe);
	size_t depth = open_at(stack, time_ns);

	while (depth && is_over(&stack->open.items[depth - 1], record, probe->offset))
		depth--;
	if (depth < stack->open.count || depth == DEPTH_MAX)
		miss_returns(stack, depth % DEPTH_MAX);
	stack->left_kernel_ns = 0;

	uint64_t parent_ip = parent_of(stack, record);

	writing->values.size = 0;
	if (record->kind == HIT_ENTERED_WITH_VALUES)
		pack_arguments(&writing->values, probe, (const struct probe_values_record *)record);
	stack->last_ns = larger(stack->last_ns, time_ns);
	trace_writer_enter_kernel(
		writing->ledger->writer, stack->thread, stack->last_ns,
		probe_catalog_function(&writing->catalog, record->probe),
		(struct kernel_place){ probe->symbol->address + probe->offset, parent_ip },
		&writing->values);
	VECTOR_PUSH(&stack->open,
		    (struct open_probe){ parent_ip, stack->last_ns, record->frame, record->probe });
	writing->calls++;
	if (probe->offset)
		pop(stack, time_ns, EXIT_UNTIMED, &no_values);
}

static bool is_return_of(const struct open_probe *open, const struct probe_record *record)
{
	return open->probe == record->probe &&
	       record->frame - open->frame + FRAME_SLACK <= 2 * FRAME_SLACK;
}

static void check_trigger(const struct probe_stack *stack, const struct kernel_probe *probe,
			  uint64_t time_ns)
{
	uint64_t start_ns = VECTOR_LAST(&stack->open)->start_ns;

	if (time_ns <= start_ns + probe->trigger_ns)
		return;
	AUTO_FREE char *reason =
		xasprintf("%s took %s", probe->name, format_duration(time_ns - start_ns).text);

	ledger_wish_snapshot(stack->writing->ledger, stack->thread, time_ns, reason);
}

// One with no entry is of a call that began before its probe was on.
static void leave(struct probe_stack *stack, const struct probe_record *record, uint64_t time_ns)
{
	const struct kernel_probe *probe = probe_of(stack, record->probe);
	struct buffer *values = &stack->writing->values;
	size_t depth = stack->open.count;

	while (depth && !is_return_of(&stack->open.items[depth - 1], record))
		depth--;
	if (!depth)
		return;
	if (depth < stack->open.count)
		miss_returns(stack, depth);
	values->size = 0;
	pack_result(values, probe, record->value);
	if (probe->has_trigger)
		check_trigger(stack, probe, time_ns);
	pop(stack, time_ns, EXIT_RETURN, values);
	probe_stack_cut(stack, time_ns);
}

void probe_stack_take(struct probe_stack *stack, const struct probe_record *record,
		      uint64_t time_ns)
{
	if (record->kind != HIT_RETURNED)
		enter(stack, record, time_ns);
	else
		leave(stack, record, time_ns);
}

void probe_stack_abandon(struct probe_stack *stack, uint64_t time_ns)
{
	while (stack->open.count)
		pop(stack, time_ns, EXIT_UNFINISHED, &no_values);
}

// The calls on the way to a thread's end never return. All inside them should have.
void probe_stack_finish(struct probe_stack *stack, uint64_t time_ns, bool has_thread_ended)
{
	size_t depth = open_at(stack, time_ns);

	while (has_thread_ended && depth &&
	       !probe_of(stack, stack->open.items[depth - 1].probe)->never_returns &&
	       probe_of(stack, stack->open.items[depth - 1].probe)->mechanism != MECHANISM_FENTRY)
		depth--;
	miss_returns(stack, depth);
	probe_stack_abandon(stack, time_ns);
}

void probe_stack_deinit(struct probe_stack *stack)
{
	VECTOR_DEINIT(&stack->open);
}
