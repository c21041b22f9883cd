// What the probes' ring becomes: calls that nest, and gaps for what the kernel missed.
#include "unit.h"

#include <inttypes.h>

#include "base/memory.h"
#include "sources/probes/hit_reader.h"
#include "trace/event_values.h"
#include "trace/listener.h"

enum {
	PID = 100,
	KERNEL_PID = 7100,
	CODE = 0x1000, // each function takes as much
	OUTER = 0,
	INNER,
	POINT, // inside OUTER
	ENDING,
	PROBES,
	CALLER = 4 * CODE + 8,
	TRAMPOLINE = 100 * CODE,
};

struct scene {
	struct trace_listener listener;
	struct buffer seen;
	char names[PROBES];
	struct trace_clock clock;
	struct ledger ledger;
	struct kernel_tasks tasks;
	struct probe_choice choice;
	struct probe_writing writing;
	bool is_on[PROBES];
	struct hit_reader reader;
	uint64_t time_ns;
};

// An entry is "NAME<PARENT(", and an exit ")" with its result or how it ended.
static void see_event(struct trace_listener *listener, const struct event *event)
{
	struct scene *scene = (struct scene *)listener;
	AUTO_FREE char *word = NULL;

	if (event->type == EVENT_ENTER)
		word = xasprintf("%s%c<%" PRIx64 "(", event->thread ? "irq:" : "",
				 scene->names[event->function],
				 event_kernel_place(event).parent_ip);
	else if (event->type == EVENT_GAP)
		word = xasprintf("gap:%" PRIu64, event->gap->lost);
	else if (event->how == EXIT_RETURN)
		word = xasprintf(")%" PRIu64, values_result(event_values(event)).bits);
	else
		word = xasprintf(")%s@%" PRIu64, exit_how_name(event->how), event->time_ns);
	buffer_put_text(&scene->seen, scene->seen.size ? " " : "");
	buffer_put_text(&scene->seen, word);
}

static void see_function(struct trace_listener *listener, uint32_t number,
			 const struct trace_function *function)
{
	((struct scene *)listener)->names[number] = function->name[0];
}

static void ignore_thread(struct trace_listener *listener, uint32_t number,
			  const struct trace_thread *thread)
{
}

static struct probe_record *reserve(struct scene *scene, uint8_t kind, uint32_t slots)
{
	struct probe_ring *ring = scene->reader.ring;
	struct probe_record *record = &ring->slots[ring->head % PROBE_RING_SLOTS];

	*record = (struct probe_record){ (uint32_t)ring->head + 1, KERNEL_PID, ++scene->time_ns,
					 .kind = kind };
	ring->head += slots;
	return record;
}

static struct probe_record *hit(struct scene *scene, uint8_t kind, uint16_t probe, uint32_t frame,
				uint64_t value)
{
	struct probe_record *record =
		reserve(scene, kind, kind == HIT_ENTERED_WITH_VALUES ? VALUES_RECORD_SLOTS : 1);

	record->probe = probe;
	record->frame = frame;
	record->value = value;
	return record;
}

static void introduce(struct scene *scene, uint32_t lost)
{
	hit(scene, HIT_INTRODUCED, 0, lost, (uint64_t)PID << 32 | PID);
}

static void read_symbols(struct probe_choice *choice)
{
	char folder[] = "/tmp/weft-hits-XXXXXX";

	assert_non_null(mkdtemp(folder));
	AUTO_FREE char *path = xasprintf("%s/kallsyms", folder);
	FILE *file = fopen(path, "w");

	fputs("0000000000001000 T _stext\n0000000000001000 T outer\n0000000000002000 T inner\n"
	      "0000000000003000 T ending\n0000000000004000 T caller\n0000000000005000 T _etext\n",
	      file);
	fclose(file);
	assert_ok(kernel_symbols_read(folder, &choice->symbols));
	unlink(path);
	rmdir(folder);
}

static void add_probe(struct probe_choice *choice, const char *name, const char *symbol,
		      uint64_t offset)
{
	static struct field result = { "result", VALUE_UNSIGNED, 8 };

	VECTOR_PUSH(&choice->probes,
		    (struct kernel_probe){
			    .name = (char *)name,
			    .symbol = kernel_symbols_named(choice->symbols, symbol, NULL),
			    .offset = offset,
			    .never_returns = choice->probes.count == ENDING,
			    .mechanisms = MECHANISM(MECHANISM_KPROBE),
			    .mechanism = MECHANISM_KPROBE,
			    .types.signature = { 1, &result },
		    });
}

static int set_up(void **state)
{
	struct scene *scene = *state = NEW(struct scene);

	scene->listener = (struct trace_listener){ .thread = ignore_thread,
						   .function = see_function,
						   .event = see_event };
	scene->ledger =
		(struct ledger){ trace_writer_create_live(&scene->listener), &scene->clock };
	scene->tasks = (struct kernel_tasks){ &scene->ledger };
	kernel_task_get(&scene->tasks, PID, PID, "");
	read_symbols(&scene->choice);
	add_probe(&scene->choice, "outer", "outer", 0);
	add_probe(&scene->choice, "inner", "inner", 0);
	add_probe(&scene->choice, "point", "outer", 5);
	add_probe(&scene->choice, "ending", "ending", 0);
	memset(scene->is_on, true, sizeof(scene->is_on));
	scene->writing = (struct probe_writing){ &scene->ledger, .is_on = scene->is_on };
	probe_catalog_init(&scene->writing.catalog, scene->ledger.writer, &scene->choice);
	scene->reader = (struct hit_reader){ aligned_alloc(_Alignof(struct probe_ring),
							   sizeof(struct probe_ring)),
					     &scene->writing, &scene->tasks };
	memset(scene->reader.ring, 0, sizeof(struct probe_ring));
	introduce(scene, 0);
	scene->time_ns = 0;
	return 0;
}

static int tear_down(void **state)
{
	struct scene *scene = *state;

	hit_reader_deinit(&scene->reader);
	free(scene->reader.ring);
	probe_catalog_deinit(&scene->writing.catalog);
	buffer_deinit(&scene->writing.values);
	VECTOR_DEINIT(&scene->choice.probes);
	kernel_symbols_destroy(scene->choice.symbols);
	kernel_tasks_deinit(&scene->tasks);
	trace_writer_destroy(scene->ledger.writer);
	ledger_deinit(&scene->ledger);
	buffer_deinit(&scene->seen);
	free(scene);
	return 0;
}

static struct probe_stack *read_all(struct scene *scene)
{
	hit_reader_read(&scene->reader, UINT64_MAX, false);
	return hit_reader_stack(&scene->reader, 0);
}

static const char *seen(struct scene *scene)
{
	read_all(scene);
	trace_writer_flush(scene->ledger.writer);
	buffer_put_u8(&scene->seen, 0);
	scene->seen.size = 0;
	return (const char *)scene->seen.bytes;
}

static void calls_nest_and_a_stray_return_is_passed_over(void **state)
{
	hit(*state, HIT_RETURNED, INNER, 900, 9);
	hit(*state, HIT_ENTERED, OUTER, 900, CALLER);
	hit(*state, HIT_ENTERED, POINT, 880, 0xbad);
	hit(*state, HIT_ENTERED, INNER, 800, CODE + 9);
	hit(*state, HIT_RETURNED, INNER, 800, 1);
	hit(*state, HIT_RETURNED, OUTER, 900, 2);
	assert_string_equal(seen(*state), "o<4008( p<4008( )untimed@3 i<1009( )1 )2");
}

static void a_tail_call_has_its_callers_parent(void **state)
{
	hit(*state, HIT_ENTERED, OUTER, 900, CALLER);
	hit(*state, HIT_ENTERED, INNER, 900, TRAMPOLINE);
	hit(*state, HIT_RETURNED, INNER, 900, 1);
	hit(*state, HIT_RETURNED, OUTER, 900, 1);
	assert_string_equal(seen(*state), "o<4008( i<4008( )1 )1");
}

static void a_missed_return_shows_by_the_stack(void **state)
{
	hit(*state, HIT_ENTERED, OUTER, 900, CALLER);
	hit(*state, HIT_ENTERED, INNER, 800, CALLER);
	hit(*state, HIT_ENTERED, INNER, 800, CALLER);
	hit(*state, HIT_ENTERED, INNER, 816, CALLER);
	hit(*state, HIT_RETURNED, OUTER, 900, 5);
	assert_string_equal(seen(*state), "o<4008( i<4008( )unfinished@2 gap:1 i<4008( "
					  ")unfinished@3 gap:1 i<4008( )unfinished@4 gap:1 )5");
}

static void or_by_the_end_of_its_system_call(void **state)
{
	struct scene *scene = *state;

	hit(scene, HIT_ENTERED, OUTER, 900, CALLER);
	read_all(scene)->left_kernel_ns = ++scene->time_ns;
	hit(scene, HIT_ENTERED, INNER, 800, CALLER);
	// This one encloses the kernel's report of that end.
	read_all(scene)->left_kernel_ns = ++scene->time_ns;
	hit(scene, HIT_RETURNED, INNER, 800, 3);
	assert_string_equal(seen(scene), "o<4008( )unfinished@1 gap:1 i<4008( )3");
}

static void a_threads_end_misses_only_calls_that_should_have_returned(void **state)
{
	hit(*state, HIT_ENTERED, OUTER, 900, CALLER);
	hit(*state, HIT_ENTERED, ENDING, 800, CALLER);
	hit(*state, HIT_ENTERED, INNER, 700, CALLER);
	probe_stack_finish(read_all(*state), 50, true);
	assert_string_equal(
		seen(*state),
		"o<4008( e<4008( i<4008( )unfinished@3 gap:1 )unfinished@50 )unfinished@50");
}

static void a_probe_that_is_switched_off_ends_once_it_is_innermost(void **state)
{
	struct scene *scene = *state;

	hit(scene, HIT_ENTERED, OUTER, 900, CALLER);
	hit(scene, HIT_ENTERED, INNER, 800, CALLER);
	struct probe_stack *stack = read_all(scene);

	scene->is_on[OUTER] = false;
	probe_stack_cut(stack, 2);
	hit(scene, HIT_RETURNED, INNER, 800, 1);
	hit(scene, HIT_RETURNED, OUTER, 900, 2);
	assert_string_equal(seen(scene), "o<4008( i<4008( )1 )unfinished@3");
}

static void lost_hits_end_the_open_calls(void **state)
{
	hit(*state, HIT_ENTERED, OUTER, 900, CALLER);
	introduce(*state, 17);
	hit(*state, HIT_RETURNED, OUTER, 900, 2);
	assert_string_equal(seen(*state), "o<4008( )unfinished@1 gap:17");
}

static void an_interrupt_has_a_stack_of_its_own(void **state)
{
	hit(*state, HIT_ENTERED, OUTER, 900, CALLER);
	assert_string_equal(seen(*state), "o<4008(");
	hit(*state, HIT_ENTERED, OUTER, 900, CALLER)->context = CONTEXT_SOFTIRQ;
	hit(*state, HIT_RETURNED, OUTER, 900, 1)->context = CONTEXT_SOFTIRQ;
	assert_string_equal(seen(*state), "irq:o<4008( )1");
	hit(*state, HIT_RETURNED, OUTER, 900, 2);
	assert_string_equal(seen(*state), ")2");
}

static void a_half_written_hit_holds_back_the_later_ones(void **state)
{
	struct probe_record *first = hit(*state, HIT_ENTERED, OUTER, 900, CALLER);

	hit(*state, HIT_RETURNED, OUTER, 900, 1);
	first->sequence -= PROBE_RING_SLOTS;
	assert_string_equal(seen(*state), "");
	first->sequence += PROBE_RING_SLOTS;
	assert_string_equal(seen(*state), "o<4008( )1");
}

// The values look like records that are due in the next lap.
static void long_records_wrap_around_the_ring(void **state)
{
	struct scene *scene = *state;
	struct probe_ring *ring = scene->reader.ring;

	while (ring->head < 2 * (uint64_t)PROBE_RING_SLOTS) {
		struct probe_record *entry =
			hit(scene, HIT_ENTERED_WITH_VALUES, OUTER, 900, CALLER);

		for (uint32_t i = 1; i < VALUES_RECORD_SLOTS; i++)
			entry[i].sequence = entry->sequence + i + PROBE_RING_SLOTS;
		assert_string_equal(seen(scene), "o<4008(");
		ring->head++;
		assert_string_equal(seen(scene), "");
		ring->head--;
		hit(scene, HIT_RETURNED, OUTER, 900, 1);
		assert_string_equal(seen(scene), ")1");
	}
}

#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(calls_nest_and_a_stray_return_is_passed_over),
		SCENE_TEST(a_tail_call_has_its_callers_parent),
		SCENE_TEST(a_missed_return_shows_by_the_stack),
		SCENE_TEST(or_by_the_end_of_its_system_call),
		SCENE_TEST(a_threads_end_misses_only_calls_that_should_have_returned),
		SCENE_TEST(a_probe_that_is_switched_off_ends_once_it_is_innermost),
		SCENE_TEST(lost_hits_end_the_open_calls),
		SCENE_TEST(an_interrupt_has_a_stack_of_its_own),
		SCENE_TEST(a_half_written_hit_holds_back_the_later_ones),
		SCENE_TEST(long_records_wrap_around_the_ring),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
