#include "unit.h"

#include <inttypes.h>

#include "analysis/selection.h"
#include "base/buffer.h"
#include "base/cleanup.h"
#include "export/call_tree.h"
#include "export/flame.h"

// Functions are the letters a to e. In a listing, * is the elided frames and ? the filtered ones.
#define FUNCTIONS 5
#define FRAME_LETTERS "abcde*?"

static void enter(struct call_tree *tree, char letter, bool resumed)
{
	call_tree_add(tree, &(struct event){ .type = EVENT_ENTER,
					     .function = letter - 'a',
					     .resumed = resumed });
}

static void add_timed(struct call_tree *tree, uint8_t type, uint64_t duration_ns)
{
	call_tree_add(tree, &(struct event){ .type = type, .duration_ns = duration_ns });
}

static void call(struct call_tree *tree, char letter, uint64_t duration_ns)
{
	enter(tree, letter, false);
	add_timed(tree, EVENT_EXIT, duration_ns);
}

// Appends "STACK:CALLS:SELF ".
static void list_stack(void *listing, const struct stack_sums *stack)
{
	char sums[48];
	int size = snprintf(sums, sizeof(sums), ":%" PRIu64 ":%" PRIu64 " ", stack->calls,
			    stack->self_ns);

	for (size_t i = stack->depth; i--;)
		buffer_put_u8(listing, FRAME_LETTERS[stack->functions[i]]);
	buffer_put(listing, sums, size);
}

static struct call_tree listed_tree(uint32_t max_depth, uint32_t max_nodes, struct buffer *listing)
{
	return (struct call_tree){ FUNCTIONS, max_depth, max_nodes, list_stack, listing };
}

static void expect_listing(struct call_tree *tree, const char *expected)
{
	struct buffer *listing = tree->context;

	call_tree_flush(tree);
	buffer_put_u8(listing, 0);
	assert_string_equal((const char *)listing->bytes, expected);
	buffer_deinit(listing);
	call_tree_deinit(tree);
}

static void equal_stacks_are_summed_and_callees_subtracted(void **state)
{
	struct buffer listing = { 0 };
	struct call_tree tree = listed_tree(10, 100, &listing);

	enter(&tree, 'a', false);
	call(&tree, 'b', 10);
	add_timed(&tree, EVENT_STALL, 5000);
	enter(&tree, 'b', false);
	call(&tree, 'a', 3);
	call(&tree, 'c', 0);
	add_timed(&tree, EVENT_EXIT, 20);
	add_timed(&tree, EVENT_EXIT, 100);
	call(&tree, 'b', 7);
	expect_listing(&tree, "a:1:70 ab:2:27 aba:1:3 abc:1:0 b:1:7 ");
}

static void a_resumed_call_adds_time_but_no_call(void **state)
{
	struct buffer listing = { 0 };
	struct call_tree tree = listed_tree(10, 100, &listing);

	call(&tree, 'a', 10);
	enter(&tree, 'a', true);
	enter(&tree, 'b', true);
	add_timed(&tree, EVENT_EXIT, 0);
	add_timed(&tree, EVENT_EXIT, 5);
	expect_listing(&tree, "a:1:15 ");
}

static void hidden_time_has_its_own_frame(void **state)
{
	struct buffer listing = { 0 };
	struct call_tree tree = listed_tree(10, 100, &listing);

	add_timed(&tree, EVENT_HIDDEN, 1000);
	enter(&tree, 'a', false);
	add_timed(&tree, EVENT_HIDDEN, 30);
	add_timed(&tree, EVENT_HIDDEN, 40);
	add_timed(&tree, EVENT_EXIT, 100);
	expect_listing(&tree, "a:1:30 a?:0:70 ");
}

static void a_deep_call_keeps_its_name_and_first_callers(void **state)
{
	struct buffer listing = { 0 };
	struct call_tree tree = listed_tree(2, 100, &listing);

	for (const char *letter = "abcded"; *letter; letter++)
		enter(&tree, *letter, false);
	for (uint64_t duration_ns = 1; duration_ns <= 32; duration_ns *= 2)
		add_timed(&tree, EVENT_EXIT, duration_ns);
	assert_int_equal(tree.elided_entries, 3);
	expect_listing(&tree, "a:1:16 ab:1:8 abc:1:4 ab*d:2:3 ab*e:1:1 ");
}

static void a_full_tree_starts_again_from_the_open_calls(void **state)
{
	struct buffer listing = { 0 };
	struct call_tree tree = listed_tree(10, 3, &listing);

	enter(&tree, 'a', false);
	call(&tree, 'b', 1);
	call(&tree, 'c', 2);
	add_timed(&tree, EVENT_EXIT, 10);
	expect_listing(&tree, "a:1:0 ab:1:1 ac:1:0 a:0:7 ac:0:2 ");
}

struct function_sums {
	uint64_t calls[FUNCTIONS], self_ns[FUNCTIONS];
};

static void sum_by_function(void *context, const struct stack_sums *stack)
{
	struct function_sums *sums = context;

	assert_in_range(stack->functions[0], 0, FUNCTIONS - 1);
	sums->calls[stack->functions[0]] += stack->calls;
	sums->self_ns[stack->functions[0]] += stack->self_ns;
}

// Returns the call's duration.
static uint64_t random_call(struct call_tree *tree, struct function_sums *expected, uint64_t *seed,
			    unsigned levels)
{
	uint64_t function = random_below(seed, FUNCTIONS);
	uint64_t duration_ns = random_below(seed, 100);
	bool resumed = random_below(seed, 8) == 0;

	expected->calls[function] += !resumed;
	expected->self_ns[function] += duration_ns;
	enter(tree, (char)('a' + function), resumed);
	for (uint64_t left = levels ? random_below(seed, 4) : 0; left; left--)
		duration_ns += random_call(tree, expected, seed, levels - 1);
	add_timed(tree, EVENT_EXIT, duration_ns);
	assert_in_range(tree->nodes.count, 1, tree->max_nodes + 1);
	return duration_ns;
}

static void no_limit_changes_a_functions_sums(void **state)
{
	for (uint64_t round = 0; round < 200; round++) {
		uint64_t seed = round;
		uint32_t max_depth = 1 + random_below(&seed, 14);
		uint32_t max_nodes = max_depth + 3 + random_below(&seed, 100);
		struct function_sums expected = { 0 };
		struct function_sums found = { 0 };
		CLEANUP(call_tree_deinit)
		struct call_tree tree = { FUNCTIONS, max_depth, max_nodes, sum_by_function,
					  &found };

		for (int thread = 0; thread < 3; thread++)
			random_call(&tree, &expected, &seed, 12);
		call_tree_flush(&tree);
		assert_memory_equal(&found, &expected, sizeof(found));
	}
}

static void a_full_flame_graph_errs_within_what_it_admits(void **state)
{
	enum {
		LABELS = 64,
		ROOM = 200
	};
	static uint64_t outer[LABELS];
	static uint64_t inner[LABELS][LABELS];
	CLEANUP(flame_deinit) struct flame flame;
	uint64_t seed = 3;
	uint64_t whole = 0;

	flame_init(&flame, ROOM);
	for (unsigned i = 0; i < 20000; i++) {
		uint32_t stack[2] = { 7, 9 }; // the one hot stack, which comes only later
		uint64_t weight = random_below(&seed, 100);

		for (unsigned j = 0; j < 2 && (i < 10000 || i % 2); j++)
			stack[j] = (uint32_t)random_below(&seed, LABELS);
		flame_add(&flame, stack, 2, weight, 0);
		whole += weight;
		outer[stack[0]] += weight;
		inner[stack[0]][stack[1]] += weight;
		assert_in_range(flame.frames.count, 1, ROOM);
	}
	assert_int_equal(flame.frames.items[0].total, whole);
	assert_in_range(flame.uncertainty, 1, inner[7][9] / 2);

	bool has_hot_stack = false;

	for (size_t i = 1; i < flame.frames.count; i++) {
		const struct flame_frame *frame = &flame.frames.items[i];
		const struct flame_frame *parent = &flame.frames.items[frame->parent];
		uint64_t exact =
			frame->parent ? inner[parent->label][frame->label] : outer[frame->label];

		assert_in_range(exact, frame->total, frame->total + flame.uncertainty);
		has_hot_stack |= parent->label == 7 && frame->label == 9;
	}
	assert_true(has_hot_stack);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_stacks_are_summed_and_callees_subtracted),
		cmocka_unit_test(a_resumed_call_adds_time_but_no_call),
		cmocka_unit_test(hidden_time_has_its_own_frame),
		cmocka_unit_test(a_deep_call_keeps_its_name_and_first_callers),
		cmocka_unit_test(a_full_tree_starts_again_from_the_open_calls),
		cmocka_unit_test(no_limit_changes_a_functions_sums),
		cmocka_unit_test(a_full_flame_graph_errs_within_what_it_admits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
