#include "memory/names/address_table.h"

// All addresses at which nothing was mapped are one.
static uint32_t look_up(struct address_table *table, const struct moment *moment, uint64_t address)
{
	struct code_place place = { .bias = address };

	code_map_find(moment->map, moment->pid, moment->time_ns, address, &place);
	size_t slot = place.image ? (size_t)code_image_serial(place.image) + 1 : 0;

	VECTOR_RESERVE(&table->of_image, slot + 1);
	table->of_image.count = table->of_image.capacity;
	uint64_t *known = map_insert(&table->of_image.items[slot], address - place.bias);

	if (!*known) {
		VECTOR_PUSH(&table->list,
			    (struct code_address){ place.image, address - place.bias,
						   code_map_function(moment->map, moment->pid,
								     moment->time_ns, address),
						   UINT32_MAX });
		*known = table->list.count;
	}
	return (uint32_t)(*known - 1);
}

uint32_t address_table_add(struct address_table *table, const struct moment *moment,
			   uint64_t address)
{
	uint64_t hash = (address + ((uint64_t)moment->epoch << 32)) * UINT64_C(0x9e3779b97f4a7c15);
	struct recent_address *recent = &table->recent[hash >> (64 - RECENT_BITS)];

	if (recent->address != address || recent->epoch != moment->epoch)
		*recent = (struct recent_address){ address, moment->epoch,
						   look_up(table, moment, address) };
	return recent->index;
}

void address_table_deinit(struct address_table *table)
{
	VECTOR_FOR_EACH(addresses, &table->of_image)
		map_deinit(addresses);
	VECTOR_DEINIT(&table->of_image);
	VECTOR_DEINIT(&table->list);
}
