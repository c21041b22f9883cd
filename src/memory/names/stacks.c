// The kernel does not name a thread's stack, and may report it as one mapping with its neighbours.
// So a mapping is taken for a stack only if it is no larger than stacks are by default, and only
// from the lowest stack pointer seen in it. Elsewhere a stack is what lies just above that pointer.
#include "memory/names/stacks.h"

#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

enum {
	BELOW_POINTER = 256, // the red zone, and what an instruction pushes
	NEARNESS = 64 << 10,
	STACK_SIZE_MAX = (8 << 20) + (64 << 10),
};

static struct thread_stack *stack_of(struct stack_table *table, uint64_t *entry)
{
	if (!*entry) {
		VECTOR_PUSH(&table->list, (struct thread_stack){ 0 });
		*entry = table->list.count;
	}
	return &table->list.items[*entry - 1];
}

// The first thread's has no name of its own.
static void set_owner(struct thread_stack *stack, const struct memory_task *task)
{
	const char *name = task->tid == task->pid ? "" : task->name ?: "";

	if (strncmp(stack->name, name, sizeof(stack->name) - 1) == 0)
		return;
	snprintf(stack->name, sizeof(stack->name), "%s", name);
	stack->is_entered = false;
}

void stack_table_observe(struct stack_table *table, struct region_cache *regions,
			 const struct moment *moment, const struct memory_task *task)
{
	const struct region *region = region_cache_find(regions, moment, task->stack_pointer);
	const struct data_place *place = &region->place;
	uint64_t low = task->stack_pointer - smaller(task->stack_pointer, BELOW_POINTER);

	if (!region->may_be_stack || !place->mapping ||
	    place->mapping_end - place->mapping_start > STACK_SIZE_MAX)
		return;
	struct thread_stack *stack =
		stack_of(table, map_insert(&table->of_mapping, place->mapping));

	stack->low = stack->low ? smaller(stack->low, low) : low;
	set_owner(stack, task);
}

static uint32_t object_of(struct thread_stack *stack, struct object_table *objects)
{
	if (!stack->is_entered) {
		AUTO_FREE char *name =
			*stack->name ? xasprintf("[stack of %s]", stack->name) : xstrdup("[stack]");

		stack->object =
			object_table_number(objects, &(struct trace_object){ OBJECT_STACK, name });
		stack->is_entered = true;
	}
	return stack->object;
}

static bool is_near(const struct data_place *place, uint64_t pointer, uint64_t address)
{
	return pointer && pointer >= place->start && pointer < place->end &&
	       address + BELOW_POINTER - pointer < BELOW_POINTER + NEARNESS;
}

uint32_t stack_table_object(struct stack_table *table, struct object_table *objects,
			    const struct region *region, const struct memory_task *task,
			    uint64_t address)
{
	if (!region->may_be_stack)
		return NO_OBJECT;
	const uint64_t *known = map_find(&table->of_mapping, region->place.mapping);

	if (known) {
		struct thread_stack *stack = &table->list.items[*known - 1];

		return address >= stack->low ? object_of(stack, objects) : NO_OBJECT;
	}
	if (!is_near(&region->place, task->stack_pointer, address))
		return NO_OBJECT;
	set_owner(&table->nearest, task);
	return object_of(&table->nearest, objects);
}

void stack_table_deinit(struct stack_table *table)
{
	VECTOR_DEINIT(&table->list);
	map_deinit(&table->of_mapping);
}
