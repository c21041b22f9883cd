#include "analysis/memory/ranking.h"

#include <string.h>

#include "base/memory.h"

struct grouper {
	const struct trace *trace;
	enum memory_grouping grouping;
};

// Several sites may stand for one line.
static int compare_code(const struct trace *trace, const struct memory_cell *a,
			const struct memory_cell *b, bool by_line)
{
	const struct trace_site *x = &trace->sites.items[a->site],
				*y = &trace->sites.items[b->site];

	if (x->function != y->function || !by_line)
		return compare_numbers(x->function, y->function);
	return compare_numbers(x->line, y->line) ?: strcmp(x->file ?: "", y->file ?: "");
}

static bool is_of_data(const struct grouper *grouper)
{
	return grouper->grouping == GROUP_OBJECT || grouper->grouping == GROUP_FIELD;
}

static int compare_groups(const struct grouper *grouper, const struct memory_cell *a,
			  const struct memory_cell *b)
{
	if (!is_of_data(grouper))
		return compare_code(grouper->trace, a, b, grouper->grouping == GROUP_LINE);
	if (a->object != b->object || grouper->grouping == GROUP_OBJECT)
		return compare_numbers(a->object, b->object);
	return compare_numbers(a->field, b->field) ?: compare_numbers(a->offset, b->offset);
}

// The partners of data are source lines, and those of code are objects.
static int compare_partners(const struct grouper *grouper, const struct memory_cell *a,
			    const struct memory_cell *b)
{
	return is_of_data(grouper) ? compare_code(grouper->trace, a, b, true)
				   : compare_numbers(a->object, b->object);
}

static int compare_cells(const void *left, const void *right, void *grouper)
{
	const struct memory_cell *const *a = left, *const *b = right;

	return compare_groups(grouper, *a, *b) ?: compare_partners(grouper, *a, *b);
}

static int compare_ranks(const void *left, const void *right, void *context)
{
	const struct memory_group *a = left, *b = right;
	const struct grouper *grouper = context;

	if (grouper->grouping == GROUP_FIELD && a->cell->object != b->cell->object)
		return compare_numbers(a->cell->object, b->cell->object);
	return cost_compare(a->tally.cost, b->tally.cost)
		       ?: compare_groups(grouper, a->cell, b->cell);
}

static bool belongs(const struct grouper *grouper, const struct memory_cell *cell)
{
	if (grouper->grouping == GROUP_FIELD && cell->field == NO_FIELD &&
	    cell->offset == NO_OFFSET)
		return false;
	return !is_of_data(grouper) || cell->object != NO_OBJECT;
}

// Sums the group that begins at `cells`, and returns its end.
static const struct memory_cell **sum_group(const struct grouper *grouper,
					    const struct memory_cell **cells,
					    const struct memory_cell **end,
					    struct memory_group *group)
{
	struct memory_cost partner = { 0 }, heaviest = { 0 };
	const struct memory_cell **next = cells;

	group->cell = *cells;
	for (; next < end && compare_groups(grouper, *cells, *next) == 0; next++) {
		if (next > cells && compare_partners(grouper, next[-1], *next))
			partner = (struct memory_cost){ 0 };
		cost_add(&partner, (*next)->tally.cost);
		if ((*next)->object != NO_OBJECT && cost_compare(partner, heaviest) < 0) {
			heaviest = partner;
			group->cell = *next;
		}
		memory_tally_add(&group->tally, &(*next)->tally);
	}
	return next;
}

memory_ranking memory_rank(const struct memory_profile *profile, enum memory_grouping grouping)
{
	struct grouper grouper = { profile->trace, grouping };
	const struct memory_cell **cells = xcalloc(profile->cells.count + 1, sizeof(void *));
	const struct memory_cell **end = cells;
	memory_ranking ranking = { 0 };

	VECTOR_FOR_EACH(cell, &profile->cells)
		if (belongs(&grouper, cell))
			*end++ = cell;
	qsort_r((void *)cells, (size_t)(end - cells), sizeof(void *), compare_cells, &grouper);
	for (const struct memory_cell **next = cells; next < end;)
		next = sum_group(&grouper, next, end,
				 VECTOR_PUSH(&ranking, (struct memory_group){ 0 }));
	if (ranking.count)
		qsort_r(ranking.items, ranking.count, sizeof(*ranking.items), compare_ranks,
			&grouper);
	free((void *)cells);
	return ranking;
}
