// A B-tree of two levels: sorted leaves of blocks, and one sorted array of the leaves. No leaf is
// empty and no two neighbours are both nearly so, which keeps memory in step with the live blocks.
#include "memory/names/blocks.h"

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"
#include "base/search.h"

enum {
	LEAF_BLOCKS = 128
};

struct leaf {
	uint32_t count, owners;
	struct block blocks[LEAF_BLOCKS];
};

struct shelf {
	uint64_t start; // of the leaf's first block
	struct leaf *leaf;
};

struct position {
	size_t shelf;
	uint32_t passed; // how many of its blocks start at or before the address
};

static struct position position_of(const struct block_index *index, uint64_t address)
{
	size_t shelves = VECTOR_COUNT_LEADING(shelf, &index->shelves, shelf->start <= address);

	if (!shelves)
		return (struct position){ 0 };
	const struct leaf *leaf = index->shelves.items[shelves - 1].leaf;

	return (struct position){ shelves - 1,
				  (uint32_t)COUNT_LEADING(block, leaf->blocks, leaf->count,
							  block->start <= address) };
}

// Some block must have been passed.
static const struct block *block_before(const struct block_index *index, struct position at)
{
	return &index->shelves.items[at.shelf].leaf->blocks[at.passed - 1];
}

static struct leaf *leaf_create(const struct block *blocks, uint32_t count)
{
	struct leaf *leaf = xmalloc(sizeof(*leaf));

	leaf->count = count;
	leaf->owners = 1;
	memcpy(leaf->blocks, blocks, count * sizeof(*blocks));
	return leaf;
}

static void leaf_release(struct leaf *leaf)
{
	if (!--leaf->owners)
		free(leaf);
}

static struct leaf *own_leaf(struct block_index *index, size_t shelf)
{
	struct leaf **leaf = &index->shelves.items[shelf].leaf;

	if ((*leaf)->owners > 1) {
		(*leaf)->owners--;
		*leaf = leaf_create((*leaf)->blocks, (*leaf)->count);
	}
	return *leaf;
}

static void add_shelf(struct block_index *index, size_t at, struct leaf *leaf)
{
	VECTOR_INSERT(&index->shelves, at, (struct shelf){ leaf->blocks[0].start, leaf });
}

static void remove_shelf(struct block_index *index, size_t at)
{
	struct shelf *shelf = &index->shelves.items[at];

	leaf_release(shelf->leaf);
	memmove(shelf, shelf + 1, (--index->shelves.count - at) * sizeof(*shelf));
}

// Joins the next leaf to this one, if both are small.
static void join(struct block_index *index, size_t shelf)
{
	if (shelf + 1 >= index->shelves.count)
		return;
	const struct leaf *next = index->shelves.items[shelf + 1].leaf;

	if (index->shelves.items[shelf].leaf->count + next->count > LEAF_BLOCKS / 2)
		return;
	struct leaf *leaf = own_leaf(index, shelf);

	memcpy(leaf->blocks + leaf->count, next->blocks, next->count * sizeof(struct block));
	leaf->count += next->count;
	remove_shelf(index, shelf + 1);
}

static void remove_before(struct block_index *index, struct position at)
{
	struct leaf *leaf = own_leaf(index, at.shelf);

	memmove(leaf->blocks + at.passed - 1, leaf->blocks + at.passed,
		(leaf->count-- - at.passed) * sizeof(struct block));
	index->shelves.items[at.shelf].start = leaf->blocks[0].start;
	if (leaf->count)
		join(index, at.shelf);
	else
		remove_shelf(index, at.shelf);
	if (at.shelf)
		join(index, at.shelf - 1);
}

// A heap mostly grows upwards, so a leaf that overflows at its end is left nearly full.
static struct position split(struct block_index *index, struct position at)
{
	struct leaf *leaf = own_leaf(index, at.shelf);
	uint32_t kept = at.passed == LEAF_BLOCKS ? LEAF_BLOCKS - 1 : LEAF_BLOCKS / 2;

	leaf->count = kept;
	add_shelf(index, at.shelf + 1, leaf_create(leaf->blocks + kept, LEAF_BLOCKS - kept));
	return at.passed > kept ? (struct position){ at.shelf + 1, at.passed - kept } : at;
}

static void insert(struct block_index *index, struct position at, struct block block)
{
	if (index->shelves.items[at.shelf].leaf->count == LEAF_BLOCKS)
		at = split(index, at);
	struct leaf *leaf = own_leaf(index, at.shelf);

	memmove(leaf->blocks + at.passed + 1, leaf->blocks + at.passed,
		(leaf->count++ - at.passed) * sizeof(block));
	leaf->blocks[at.passed] = block;
	index->shelves.items[at.shelf].start = leaf->blocks[0].start;
}

void block_index_add(struct block_index *index, struct block block)
{
	struct position at = position_of(index, block.end - 1);

	while (at.passed && block_before(index, at)->end > block.start) {
		remove_before(index, at);
		at = position_of(index, block.end - 1);
	}
	if (index->shelves.count)
		insert(index, at, block);
	else
		add_shelf(index, 0, leaf_create(&block, 1));
}

void block_index_remove(struct block_index *index, uint64_t start, uint64_t time_ns)
{
	struct position at = position_of(index, start);

	if (at.passed && block_before(index, at)->start == start &&
	    block_before(index, at)->time_ns <= time_ns)
		remove_before(index, at);
}

const struct block *block_index_find(const struct block_index *index, uint64_t address)
{
	if (!index->shelves.count || address < index->shelves.items->start)
		return NULL;
	const struct leaf *top = VECTOR_LAST(&index->shelves)->leaf;

	if (address >= top->blocks[top->count - 1].end)
		return NULL;
	const struct block *block = block_before(index, position_of(index, address));

	return address < block->end ? block : NULL;
}

struct block_index block_index_copy(const struct block_index *index)
{
	struct block_index copy = { 0 };

	VECTOR_FOR_EACH(shelf, &index->shelves)
		VECTOR_PUSH(&copy.shelves, *shelf)->leaf->owners++;
	return copy;
}

size_t block_index_footprint(const struct block_index *index)
{
	return index->shelves.capacity * sizeof(struct shelf) +
	       index->shelves.count * sizeof(struct leaf);
}

void block_index_deinit(struct block_index *index)
{
	VECTOR_FOR_EACH(shelf, &index->shelves)
		leaf_release(shelf->leaf);
	VECTOR_DEINIT(&index->shelves);
}
