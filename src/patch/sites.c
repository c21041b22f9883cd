#include "patch/sites.h"

enum {
	CLAIM_BITS = 64
};

void site_list_deinit(struct site_list *list)
{
	VECTOR_DEINIT(&list->sites);
	VECTOR_DEINIT(&list->steps);
	VECTOR_DEINIT(&list->moved);
	VECTOR_DEINIT(&list->tail_calls);
	VECTOR_DEINIT(&list->doors);
	VECTOR_DEINIT(&list->redirections);
	map_deinit(&list->claimed);
}

// The bits of the `word`th run of bytes that lie between `start` and `end`.
static uint64_t claim_mask(uint64_t word, uint64_t start, uint64_t end)
{
	uint64_t first = word * CLAIM_BITS, mask = UINT64_MAX;

	if (start > first)
		mask &= UINT64_MAX << (start - first);
	if (end - first < CLAIM_BITS)
		mask &= ~(UINT64_MAX << (end - first));
	return mask;
}

bool site_list_is_free(const struct site_list *list, uint64_t address, uint64_t size)
{
	for (uint64_t word = address / CLAIM_BITS; word * CLAIM_BITS < address + size; word++) {
		const uint64_t *bits = map_find(&list->claimed, word);

		if (bits && (*bits & claim_mask(word, address, address + size)))
			return false;
	}
	return true;
}

void site_list_claim(struct site_list *list, uint64_t address, uint64_t size)
{
	for (uint64_t word = address / CLAIM_BITS; word * CLAIM_BITS < address + size; word++)
		*map_insert(&list->claimed, word) |= claim_mask(word, address, address + size);
}

void site_begin(struct site_list *list, uint64_t address, uint32_t size)
{
	site_list_claim(list, address, size);
	VECTOR_PUSH(&list->sites, (struct site){ address, 0, size, (uint32_t)list->steps.count,
						 .unit = list->unit });
}

void site_begin_copy(struct site_list *list, uint64_t address, uint64_t label)
{
	VECTOR_PUSH(&list->sites, (struct site){ address, label, 0, (uint32_t)list->steps.count,
						 .unit = list->unit });
}

static void add_step(struct site_list *list, struct step step)
{
	VECTOR_PUSH(&list->steps, step);
	VECTOR_LAST(&list->sites)->step_count++;
}

void site_add_word(struct site_list *list, enum step_kind kind, uint32_t word)
{
	add_step(list, (struct step){ .kind = kind, .word = word });
}

void site_add_address(struct site_list *list, enum step_kind kind, uint64_t address)
{
	add_step(list, (struct step){ .kind = kind, .address = address });
}

void site_add_instruction(struct site_list *list, enum step_kind kind,
			  const struct instruction *instruction)
{
	add_step(list, (struct step){ .kind = kind, .instruction = list->moved.count });
	VECTOR_PUSH(&list->moved, *instruction);
}

void site_add_tail_call(struct site_list *list, const struct instruction *jump, uint32_t word,
			struct address_range inside)
{
	add_step(list, (struct step){ STEP_TAIL_CALL, word, .tail_call = list->tail_calls.count });
	VECTOR_PUSH(&list->tail_calls, (struct tail_call){ *jump, inside });
}

struct site *site_list_find_detour(const struct site_list *list, uint64_t address)
{
	for (size_t i = 0; i < list->sites.count; i++)
		if (list->sites.items[i].address == address && list->sites.items[i].size)
			return &list->sites.items[i];
	return NULL;
}

uint32_t site_list_absorb(struct site_list *list, uint64_t address)
{
	struct site *site = site_list_find_detour(list, address);

	site->label = address;
	site->size = 0;
	return site->unit;
}

void site_take_stack_mark(struct site_list *list, struct site *hooked)
{
	struct step first = list->steps.items[hooked->first_step];

	if (first.kind != STEP_HOOK || first.word != HOOK_STACK_MARK)
		return;
	hooked->first_step++;
	hooked->step_count--;
	add_step(list, first);
}

void site_list_redirect(struct site_list *list, const struct instruction *branch, uint64_t target)
{
	site_list_claim(list, branch->address, branch->size);
	VECTOR_PUSH(&list->redirections, (struct redirection){ *branch, target, list->unit });
}

static int compare_sites(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

void site_list_finish(struct site_list *list)
{
	VECTOR_SORT(&list->sites, compare_sites);
	map_deinit(&list->claimed);
}
