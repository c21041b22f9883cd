// From the leaves up, a node becomes a cause once the extra time in and beneath it, less that of
// the causes beneath it, is a notable share. So crumbs add up in the caller that they share.
#include "analysis/why/excess.h"

#include <math.h>

#include "base/cleanup.h"
#include "base/memory.h"

#define NOTABLE_SHARE 0.05
#define REPEAT_FACTOR 3
#define REPEAT_LEAST_EXTRA 8
#define REPEAT_LEAST_SHARE 0.02
#define MOSTLY 0.9

struct times {
	double ns[SCHED_STATES];
};

// A node of the slow tree, against the average typical call.
struct difference {
	uint32_t twin; // in the typical tree, or NO_NODE
	double typical_calls;
	struct times self, total;
	bool repeated;

	// For the state at hand.
	bool merged;         // into its caller's cause
	double explained_ns; // by causes beneath it
};

struct comparison {
	const struct path_tree *slow;
	struct difference *differences;
	double notable_ns;
};

static struct times *sum_subtrees(const struct path_tree *tree)
{
	struct times *totals = xcalloc(tree->nodes.count + 1, sizeof(*totals));

	for (size_t i = tree->nodes.count; i--;) {
		const struct path_node *node = &tree->nodes.items[i];

		for (int state = 0; state < SCHED_STATES; state++) {
			totals[i].ns[state] += (double)node->self_ns[state];
			if (i)
				totals[node->parent].ns[state] += totals[i].ns[state];
		}
	}
	return totals;
}

static void subtract_twin(struct difference *difference, const struct path_node *twin,
			  const struct times *twin_total, double typical_calls)
{
	difference->typical_calls = (double)twin->calls / typical_calls;
	for (int state = 0; state < SCHED_STATES; state++) {
		difference->self.ns[state] -= (double)twin->self_ns[state] / typical_calls;
		difference->total.ns[state] -= twin_total->ns[state] / typical_calls;
	}
}

static struct difference *subtract_trees(const struct path_tree *slow,
					 const struct path_tree *typical, size_t typical_calls)
{
	struct difference *differences = xcalloc(slow->nodes.count + 1, sizeof(*differences));
	AUTO_FREE struct times *slow_totals = sum_subtrees(slow);
	AUTO_FREE struct times *typical_totals = sum_subtrees(typical);

	for (size_t i = 0; i < slow->nodes.count; i++) {
		const struct path_node *node = &slow->nodes.items[i];
		struct difference *difference = &differences[i];
		uint32_t twin = typical->nodes.count ? 0 : NO_NODE;

		if (i)
			twin = differences[node->parent].twin;
		if (i && twin != NO_NODE)
			twin = path_tree_find_child(typical, twin, node->step);
		difference->twin = twin;
		difference->total = slow_totals[i];
		for (int state = 0; state < SCHED_STATES; state++)
			difference->self.ns[state] = (double)node->self_ns[state];
		if (twin != NO_NODE)
			subtract_twin(difference, &typical->nodes.items[twin],
				      &typical_totals[twin], (double)typical_calls);
		difference->repeated =
			typical_calls &&
			(double)node->calls >= difference->typical_calls * REPEAT_FACTOR &&
			(double)node->calls >= difference->typical_calls + REPEAT_LEAST_EXTRA;
	}
	return differences;
}

// The callees of a loop that ran too often are one cause, unless one of them outweighs the rest.
// A block is never merged, as its own place and waker are the answer.
static void merge_loops(struct comparison *comparison, enum sched_state state)
{
	for (size_t i = 1; i < comparison->slow->nodes.count; i++) {
		struct difference *callee = &comparison->differences[i];
		const struct difference *caller =
			&comparison->differences[comparison->slow->nodes.items[i].parent];
		bool outweighs = callee->total.ns[state] > caller->total.ns[state] / 2;

		callee->merged = state != SCHED_BLOCKED &&
				 (caller->merged || (callee->repeated && !outweighs));
	}
}

static uint64_t rounded(double value)
{
	if (value >= (double)UINT64_MAX)
		return UINT64_MAX;
	return value > 0 ? (uint64_t)round(value) : 0;
}

static void add_repeat(struct cause *cause, struct repeat repeat)
{
	if (cause->repeat_count < MOST_REPEATS)
		cause->repeat_count++;
	else if (repeat.excess_ns <= cause->repeats[MOST_REPEATS - 1].excess_ns)
		return;

	size_t place = cause->repeat_count - 1;

	for (; place && repeat.excess_ns > cause->repeats[place - 1].excess_ns; place--)
		cause->repeats[place] = cause->repeats[place - 1];
	cause->repeats[place] = repeat;
}

static void find_repeated_callees(const struct comparison *comparison, struct cause *cause)
{
	for (uint32_t node = cause->node + 1; node < comparison->slow->nodes.count; node++) {
		const struct difference *callee = &comparison->differences[node];
		double rest_ns = callee->total.ns[cause->state] - callee->explained_ns;

		if (comparison->slow->nodes.items[node].parent == cause->node && callee->repeated &&
		    rest_ns >= (double)cause->excess_ns * REPEAT_LEAST_SHARE)
			add_repeat(cause, (struct repeat){ node, rounded(callee->typical_calls),
							   rounded(rest_ns) });
	}
}

static void find_repeats(const struct comparison *comparison, struct cause *cause)
{
	const struct difference *differences = comparison->differences;
	const struct path_node *nodes = comparison->slow->nodes.items;
	uint32_t outermost = NO_NODE;

	// How often something ran says nothing of why the thread had no CPU.
	if (cause->state == SCHED_RUNNABLE)
		return;
	for (uint32_t node = cause->node; node != NO_NODE; node = nodes[node].parent)
		if (differences[node].repeated)
			outermost = node;
	if (outermost == NO_NODE)
		find_repeated_callees(comparison, cause);
	else
		add_repeat(cause, (struct repeat){ outermost,
						   rounded(differences[outermost].typical_calls),
						   cause->excess_ns });
}

static void find_in_state(struct comparison *comparison, enum sched_state state, cause_list *causes)
{
	merge_loops(comparison, state);
	for (size_t i = 0; i < comparison->slow->nodes.count; i++)
		comparison->differences[i].explained_ns = 0;
	for (uint32_t i = (uint32_t)comparison->slow->nodes.count; i--;) {
		struct difference *difference = &comparison->differences[i];
		double rest_ns = difference->total.ns[state] - difference->explained_ns;

		if (!difference->merged && rest_ns >= comparison->notable_ns) {
			struct cause cause = { .node = i,
					       .state = state,
					       .excess_ns = rounded(rest_ns),
					       .spread = difference->self.ns[state] <
							 rest_ns * MOSTLY };

			find_repeats(comparison, &cause);
			VECTOR_PUSH(causes, cause);
			difference->explained_ns += rest_ns;
		}
		if (i)
			comparison->differences[comparison->slow->nodes.items[i].parent]
				.explained_ns += difference->explained_ns;
	}
}

static int compare_causes(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	if (a->excess_ns != b->excess_ns)
		return a->excess_ns > b->excess_ns ? -1 : 1;
	if (a->node != b->node)
		return a->node < b->node ? -1 : 1;
	return (int)a->state - (int)b->state;
}

void find_causes(cause_list *causes, const struct path_tree *slow, const struct path_tree *typical,
		 size_t typical_calls)
{
	AUTO_FREE struct difference *differences = subtract_trees(slow, typical, typical_calls);
	double excess_ns = 0;

	for (int state = 0; state < SCHED_STATES; state++)
		excess_ns += differences->total.ns[state];

	struct comparison comparison = { slow, differences, fmax(excess_ns * NOTABLE_SHARE, 1) };

	for (int state = 0; state < SCHED_STATES; state++)
		find_in_state(&comparison, state, causes);
	VECTOR_SORT(causes, compare_causes);
	if (causes->count > MOST_CAUSES)
		causes->count = MOST_CAUSES;
}
