#include "pt/graph.h"

#include <pthread.h>
#include <string.h>

#include "base/memory.h"
#include "pt/routines.h"

enum {
	BLOCK_INSTRUCTIONS_MAX = UINT8_MAX,
	// A short loop with no exit would otherwise fill its block.
	BLOCK_JUMPS_MAX = 4,
	SLAB_SIZE = 1 << 18,
	BLOCK_ALIGNMENT = 16,
};

// Blocks by their address. Unnamed code that is called is another routine than when it is not.
struct image_blocks {
	struct map plain, called;
};

struct pt_graph {
	pthread_mutex_t lock; // of all that follows
	ZydisDecoder decoder;
	struct pt_routines routines;
	VECTOR(struct image_blocks) images;
	VECTOR(struct pt_block *) blocks;
	// Blocks lie in the order in which they first ran, which is kind to the cache.
	VECTOR(uint8_t *) slabs;
	size_t slab_used;
};

struct draft {
	int32_t offsets[BLOCK_INSTRUCTIONS_MAX];
	unsigned jumps;
	struct pt_block block;
};

struct pt_graph *pt_graph_create(void)
{
	struct pt_graph *graph = NEW(struct pt_graph);

	pthread_mutex_init(&graph->lock, NULL);
	pt_instruction_decoder_init(&graph->decoder);
	graph->slab_used = SLAB_SIZE;
	return graph;
}

void pt_graph_destroy(struct pt_graph *graph)
{
	VECTOR_FOR_EACH(slab, &graph->slabs)
		free(*slab);
	VECTOR_FOR_EACH(image, &graph->images) {
		map_deinit(&image->plain);
		map_deinit(&image->called);
	}
	VECTOR_DEINIT(&graph->slabs);
	VECTOR_DEINIT(&graph->images);
	VECTOR_DEINIT(&graph->blocks);
	pt_routines_deinit(&graph->routines);
	pthread_mutex_destroy(&graph->lock);
	free(graph);
}

static struct pt_block *store(struct pt_graph *graph, const struct pt_block *head,
			      const int32_t *offsets)
{
	size_t offsets_size = head->count * sizeof(*offsets);
	size_t size =
		(sizeof(*head) + offsets_size + BLOCK_ALIGNMENT - 1) & -(size_t)BLOCK_ALIGNMENT;

	if (graph->slab_used + size > SLAB_SIZE) {
		VECTOR_PUSH(&graph->slabs, xmalloc(SLAB_SIZE));
		graph->slab_used = 0;
	}

	struct pt_block *block =
		(struct pt_block *)(*VECTOR_LAST(&graph->slabs) + graph->slab_used);

	graph->slab_used += size;
	*block = *head;
	if (offsets_size)
		memcpy(block->offsets, offsets, offsets_size);
	return block;
}

static enum pt_block_kind kind_of(struct code_image *image, const struct code_span *span,
				  uint64_t address, const struct pt_instruction *last)
{
	static const uint8_t kinds[] = {
		[PT_OPERATION_CONDITIONAL] = PT_BLOCK_CONDITIONAL,
		[PT_OPERATION_CALL] = PT_BLOCK_CALL,
		[PT_OPERATION_INDIRECT_JUMP] = PT_BLOCK_INDIRECT_JUMP,
		[PT_OPERATION_INDIRECT_CALL] = PT_BLOCK_INDIRECT_CALL,
		[PT_OPERATION_RETURN] = PT_BLOCK_RETURN,
		[PT_OPERATION_FAR_CALL] = PT_BLOCK_FAR_CALL,
		[PT_OPERATION_FAR_RETURN] = PT_BLOCK_FAR_RETURN,
	};

	if (last->operation == PT_OPERATION_RETURN &&
	    pt_follows_store_of_return(image, span->start, address))
		return PT_BLOCK_RETURN_JUMP;
	if (last->operation == PT_OPERATION_FAR_CALL &&
	    pt_follows_choice_of_sigreturn(image, span->start, address))
		return PT_BLOCK_SIGNAL_RETURN;
	if (pt_is_bare_call(image, last))
		return PT_BLOCK_BARE_CALL;
	return kinds[last->operation];
}

// Hardware takes a call to the next instruction for a jump.
static bool goes_straight_on(const struct pt_instruction *instruction)
{
	enum pt_operation operation = instruction->operation;

	return operation == PT_OPERATION_PLAIN || operation == PT_OPERATION_JUMP ||
	       (operation == PT_OPERATION_CALL && instruction->target == instruction->end);
}

static bool has_room_for(const struct draft *draft, const struct code_span *span, uint64_t address)
{
	int64_t offset = (int64_t)(address - draft->block.address);

	return draft->block.count < BLOCK_INSTRUCTIONS_MAX && draft->jumps < BLOCK_JUMPS_MAX &&
	       address >= span->start && address < span->end && offset == (int32_t)offset;
}

static void draw(const struct pt_graph *graph, const struct code_span *span, struct draft *draft)
{
	struct pt_block *block = &draft->block;
	uint64_t address = block->address;

	block->kind = PT_BLOCK_JUMP;
	do {
		struct pt_instruction instruction =
			pt_instruction_at(&graph->decoder, block->routine->image, address);

		if (instruction.operation >= PT_OPERATION_MISSING) {
			if (!block->count)
				block->kind = instruction.operation == PT_OPERATION_MISSING
						      ? PT_BLOCK_MISSING
						      : PT_BLOCK_INVALID;
			break;
		}
		draft->offsets[block->count++] = (int32_t)(address - block->address);
		block->ends[PT_EDGE_NEXT] = instruction.end;
		if (!goes_straight_on(&instruction)) {
			block->kind = kind_of(block->routine->image, span, address, &instruction);
			address = instruction.target;
			break;
		}
		address = instruction.operation == PT_OPERATION_JUMP ? instruction.target
								     : instruction.end;
		draft->jumps += instruction.operation == PT_OPERATION_JUMP;
	} while (has_room_for(draft, span, address));
	block->ends[PT_EDGE_TAKEN] = address;
}

static struct pt_block *build(struct pt_graph *graph, const struct pt_whereabouts *where,
			      uint64_t address)
{
	struct draft draft = {
		.block = { .routine = where->routine,
			   .address = address,
			   .is_entry = where->is_entry },
	};

	draw(graph, &where->span, &draft);
	return store(graph, &draft.block, draft.offsets);
}

static struct pt_block *find(struct pt_graph *graph, struct code_image *image, uint64_t address,
			     bool is_called)
{
	uint32_t serial = code_image_serial(image);

	VECTOR_RESERVE(&graph->images, (size_t)serial + 1);
	if (graph->images.count <= serial)
		graph->images.count = (size_t)serial + 1;

	struct image_blocks *blocks = &graph->images.items[serial];
	uint64_t *place = map_insert(is_called ? &blocks->called : &blocks->plain, address);

	if (*place)
		return graph->blocks.items[*place - 1];

	struct pt_whereabouts where =
		pt_routines_find(&graph->routines, &graph->decoder, image, address, is_called);

	VECTOR_PUSH(&graph->blocks, build(graph, &where, address));
	*place = graph->blocks.count;
	return *VECTOR_LAST(&graph->blocks);
}

struct pt_block *pt_graph_block(struct pt_graph *graph, struct code_image *image, uint64_t address,
				bool is_called)
{
	pthread_mutex_lock(&graph->lock);

	struct pt_block *block = find(graph, image, address, is_called);

	pthread_mutex_unlock(&graph->lock);
	return block;
}

static bool is_in_function(const struct pt_block *block)
{
	return code_image_span(block->routine->image, block->address).function != NULL;
}

// Code that nothing names goes on being the function that it was entered as.
static bool crosses(const struct pt_block *from, const struct pt_block *to)
{
	return to->routine != from->routine && !to->routine->is_hidden && !to->routine->is_orphan &&
	       (is_in_function(to) || is_in_function(from));
}

static struct pt_block *make_link(struct pt_graph *graph, const struct pt_block *block,
				  enum pt_edge edge)
{
	bool is_call = block->kind == PT_BLOCK_CALL || block->kind == PT_BLOCK_INDIRECT_CALL;
	struct pt_block *next = find(graph, block->routine->image, block->ends[edge],
				     is_call && edge == PT_EDGE_TAKEN);

	if (is_call || !crosses(block, next))
		return next;
	return store(graph,
		     &(struct pt_block){ .links[PT_EDGE_TAKEN] = next,
					 .kind = next->routine->switches_task && next->is_entry
							 ? PT_BLOCK_TASK_SWITCH
							 : PT_BLOCK_CROSSING,
					 .routine = next->routine,
					 .address = next->address,
					 .ends[PT_EDGE_TAKEN] = next->address },
		     NULL);
}

struct pt_block *pt_graph_link(struct pt_graph *graph, struct pt_block *block, enum pt_edge edge)
{
	pthread_mutex_lock(&graph->lock);

	struct pt_block *next = block->links[edge];

	if (!next) {
		next = make_link(graph, block, edge);
		__atomic_store_n(&block->links[edge], next, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&graph->lock);
	return next;
}
