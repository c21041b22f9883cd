// The index of heap blocks, against an array that has an owner for each address.
#include "base/cleanup.h"
#include "base/memory.h"
#include "memory/names/blocks.h"
#include "unit.h"

enum {
	SPACE = 1 << 15
};

struct model {
	struct block_index index;
	struct block owners[SPACE]; // empty where there is none
};

static void clear(struct model *model, struct block block)
{
	memset(model->owners + block.start, 0, (block.end - block.start) * sizeof(block));
}

static void add(struct model *model, struct block block)
{
	for (uint64_t address = block.start; address < block.end; address++) {
		clear(model, model->owners[address]);
		model->owners[address] = block;
	}
	block_index_add(&model->index, block);
}

static void remove_at(struct model *model, uint64_t address, uint64_t time_ns)
{
	struct block owner = model->owners[address];

	if (owner.start == address && owner.time_ns <= time_ns)
		clear(model, owner);
	block_index_remove(&model->index, address, time_ns);
}

static void check(const struct model *model)
{
	for (uint64_t address = 0; address < SPACE; address++) {
		const struct block *found = block_index_find(&model->index, address);

		assert_int_equal(found ? found->end : 0, model->owners[address].end);
		assert_int_equal(found ? found->call_site : 0, model->owners[address].call_site);
	}
}

static void change(struct model *model, uint64_t *seed, uint64_t percent_added)
{
	uint64_t size = 1 + random_below(seed, random_below(seed, 3000) ? 6 : 4000);
	uint64_t start = random_below(seed, SPACE - size + 1);

	if (random_below(seed, 100) < percent_added)
		add(model, (struct block){ start, start + size, random_below(seed, 10),
					   (uint32_t)random_next(seed) });
	else
		remove_at(model, random_below(seed, 4) ? model->owners[start].start : start,
			  random_below(seed, 40));
}

static void it_agrees_with_the_model_and_copies_stay_apart(void **state)
{
	AUTO_FREE struct model *models = xcalloc(2, sizeof(*models));
	uint64_t seed = 1;

	for (int round = 0; round < 24; round++) {
		struct model *changed = &models[round % 2], *other = &models[1 - round % 2];

		if (round % 3 == 2) {
			block_index_deinit(&other->index);
			memcpy(other->owners, changed->owners, sizeof(other->owners));
			other->index = block_index_copy(&changed->index);
		}
		for (int i = 0; i < 30000; i++)
			change(changed, &seed, round % 8 < 4 ? 70 : 2);
		check(changed);
		check(other);
	}
	block_index_deinit(&models[0].index);
	block_index_deinit(&models[1].index);
}

static void its_memory_follows_the_live_blocks(void **state)
{
	const uint64_t count = 1000000;
	CLEANUP(block_index_deinit) struct block_index index = { 0 };

	for (uint64_t i = 0; i < count; i++)
		block_index_add(&index, (struct block){ 32 * i, 32 * i + 24 });
	assert_in_range(block_index_footprint(&index), 32 * count, 34 * count);
	for (uint64_t i = 0; i < count; i++)
		if (i % 100)
			block_index_remove(&index, 32 * i, 0);
	assert_in_range(block_index_footprint(&index), 1, 160 * count / 100);
	assert_non_null(block_index_find(&index, 32 * 500000 + 23));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_agrees_with_the_model_and_copies_stay_apart),
		cmocka_unit_test(its_memory_follows_the_live_blocks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
