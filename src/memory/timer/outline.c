#include "memory/timer/outline.h"

#include "base/cleanup.h"
#include "base/map.h"
#include "base/numbers.h"
#include "base/search.h"

static int compare_edges(const void *left, const void *right)
{
	const struct branch_edge *a = left, *b = right;

	return compare_numbers(a->to, b->to);
}

static bool is_constant(const struct formula *formula)
{
	return formula->bits && !formula->left.bits && !formula->right.bits;
}

// An interpreter has hundreds of jumps that are all alike.
static uint64_t form_of(const struct instruction *jump)
{
	const struct formula *target = &jump->target;

	return target->constant << 24 | (uint64_t)jump->jumps_through_memory << 23 |
	       (uint64_t)target->right.shift << 16 |
	       (target->right.bits ? target->right.number + 1u : 0) << 8 |
	       (target->left.bits ? target->left.number + 1u : 0);
}

// A jump through one fixed word leaves for another function.
static void note_branch(struct outline *outline, struct map *forms, struct code_run code,
			uint32_t offset, const struct instruction *branch)
{
	uint64_t to = branch->target.constant - code.address;

	if (!is_constant(&branch->target)) {
		if (branch->flow == FLOW_INDIRECT_JUMP && !(*map_insert(forms, form_of(branch)))++)
			VECTOR_PUSH(&outline->indirect_jumps, offset);
	} else if (!branch->jumps_through_memory && to < code.size) {
		VECTOR_PUSH(&outline->edges, (struct branch_edge){ (uint32_t)to, offset });
	}
}

// What follows bytes that are no instruction may branch anywhere, so nothing is kept of the rest.
void outline_init(struct outline *outline, instruction_decoder *decode, struct code_run code)
{
	CLEANUP(map_deinit) struct map forms = { 0 };
	struct instruction instruction;

	*outline = (struct outline){ 0 };
	for (uint32_t offset = 0; offset < code.size; offset += instruction.size) {
		if (!decode(code.bytes + offset, code.size - offset, code.address + offset,
			    &instruction)) {
			outline_deinit(outline);
			return;
		}
		VECTOR_PUSH(&outline->starts, offset);
		if (instruction.flow != FLOW_NEXT)
			note_branch(outline, &forms, code, offset, &instruction);
	}
	VECTOR_SORT(&outline->edges, compare_edges);
}

void outline_deinit(struct outline *outline)
{
	VECTOR_DEINIT(&outline->starts);
	VECTOR_DEINIT(&outline->edges);
	VECTOR_DEINIT(&outline->indirect_jumps);
}

bool outline_previous(const struct outline *outline, uint32_t offset, uint32_t *previous)
{
	size_t index = VECTOR_COUNT_LEADING(start, &outline->starts, *start < offset);

	if (!index || index == outline->starts.count || outline->starts.items[index] != offset)
		return false;
	*previous = outline->starts.items[index - 1];
	return true;
}

size_t outline_branches_to(const struct outline *outline, uint32_t offset, uint32_t *from)
{
	size_t first = VECTOR_COUNT_LEADING(edge, &outline->edges, edge->to < offset), count = 0;

	while (count < 2 && first + count < outline->edges.count &&
	       outline->edges.items[first + count].to == offset)
		count++;
	if (count)
		*from = outline->edges.items[first].from;
	return count;
}
