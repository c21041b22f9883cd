// The names of mappings, stacks, heap blocks and the kernel's data.
#include "memory/names/allocation_queue.h"
#include "namer_fixture.h"

#define MIB UINT64_C(0x100000)

static void mappings_go_by_their_names(void **state)
{
	CLEANUP(naming_deinit) struct naming naming;

	naming_begin(&naming, *state);
	map_data(&naming, 0x1000, 0x2000, 0x1000, "[heap]");
	map_data(&naming, 0x2000, 0x3000, 0x2000, "//anon");
	map_data(&naming, 0x3000, 0x5000, 0x7000, "/srv/index.db");
	map_data(&naming, 0x5000, 0x6000, 0, "/dev/zero (deleted)");
	map_data(&naming, 0x6000, 0x7000, 0x6000, "[stack]");
	for (uint64_t address = 0x10; address < 0x8000; address += 0x1000)
		touch(&naming, 0, address);
	touch(&naming, 0, UINT64_MAX);
	naming_end(&naming);
	assert_string_equal(all_names(&naming),
			    "?+0, [heap]+0, [anon]+0, /srv/index.db+7010, /srv/index.db+8010, "
			    "[anon]+0, [stack]+0, ?+0, ?+0");
	assert_int_equal(naming.trace->objects.count, 4);
	assert_int_equal(naming.trace->objects.items[3].kind, OBJECT_STACK);
	assert_int_equal(naming.trace->sites.count, 1);
}

static void mappings_follow_time_forks_and_execs(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(naming_deinit) struct naming naming;

	naming_begin(&naming, fixture);
	code_map_exec(fixture->map, PID, 1);
	uint32_t epoch = code_map_epoch(fixture->map, PID, 1).id;

	map_data(&naming, 0x1000, 0x2000, 0, "/a");
	code_map_fork(fixture->map, PID, PID + 1, ++naming.time_ns);
	map_data(&naming, 0x1000, 0x2000, 0, "/b");
	assert_int_equal(code_map_epoch(fixture->map, PID, naming.time_ns).id, epoch);
	assert_false(code_map_find(fixture->map, PID, naming.time_ns, 0x1000,
				   &(struct code_place){ 0 }));
	naming.time_ns--;
	touch(&naming, 0, 0x1000);
	naming.time_ns++;
	touch(&naming, 0, 0x1000);
	code_map_forget_before(fixture->map, naming.time_ns);
	naming.task.pid++;
	touch(&naming, 0, 0x1000);
	code_map_exec(fixture->map, PID + 1, ++naming.time_ns);
	touch(&naming, 0, 0x1000);
	naming_end(&naming);
	assert_string_equal(all_names(&naming), "/a+0, /b+0, /a+0, ?+0");
}

static void a_threads_stack_is_known_by_its_pointer(void **state)
{
	CLEANUP(naming_deinit) struct naming naming;

	naming_begin(&naming, *state);
	map_data(&naming, 8 * MIB, 16 * MIB, 0, "//anon");
	map_data(&naming, 32 * MIB, 64 * MIB, 0, "//anon");
	naming.task = (struct memory_task){ PID, PID + 1, "worker", 15 * MIB };
	touch(&naming, 0, 16 * MIB - 8);
	touch(&naming, 0, 15 * MIB - 128);
	touch(&naming, 0, 9 * MIB);
	naming.task = (struct memory_task){ PID, PID + 2, "merged", 40 * MIB };
	touch(&naming, 0, 15 * MIB);
	touch(&naming, 0, 40 * MIB + 64);
	touch(&naming, 0, 41 * MIB);
	naming.task = (struct memory_task){ PID, PID, "main", 100 * MIB };
	touch(&naming, 0, 100 * MIB);
	touch(&naming, 0, 200 * MIB);
	naming_end(&naming);
	assert_string_equal(
		all_names(&naming),
		"[stack of worker]+0, [stack of worker]+0, [anon]+0, [stack of worker]+0, "
		"[stack of merged]+0, [anon]+0, [stack]+0, ?+0");
}

static void blocks_follow_frees_forks_and_execs(void **state)
{
	CLEANUP(naming_deinit) struct naming naming;

	naming_begin(&naming, *state);
	map_data(&naming, 0x1000, 0x2000, 0, "[heap]");
	memory_namer_allocate(naming.namer, PID, naming.time_ns, 0x1100, 0x20, 0x999);
	memory_namer_allocate(naming.namer, PID, naming.time_ns, 0x1120, 0, 0x999);
	touch(&naming, 0, 0x111f);
	touch(&naming, 0, 0x1120);
	memory_namer_fork(naming.namer, PID, PID + 1);
	memory_namer_free(naming.namer, PID, 0x1100);
	touch(&naming, 0, 0x1100);
	memory_namer_end_program(naming.namer, PID);
	naming.task.pid++;
	touch(&naming, 0, 0x1101);
	memory_namer_end_program(naming.namer, PID + 1);
	touch(&naming, 0, 0x1101);
	naming_end(&naming);
	assert_string_equal(all_names(&naming),
			    "[unknown]+1f, [heap]+0, [heap]+0, [unknown]+1, ?+0");
	assert_int_equal(naming.trace->objects.items[0].kind, OBJECT_HEAP);
	assert_int_equal(naming.trace->objects.items[0].size, 0x20);
}

static void hear(struct allocation_queue *queue, enum allocation_kind kind, uint64_t time_ns,
		 uint64_t address)
{
	struct allocation_listener listener = allocation_queue_listener(queue);

	listener.take(listener.context, &(struct allocation){ kind, PID, time_ns, address, 0x100 });
}

static void touch_at(struct naming *naming, struct allocation_queue *queue, uint64_t time_ns)
{
	allocation_queue_apply(queue, naming->namer, time_ns);
	touch(naming, 0, 0x1080);
}

static void the_queue_puts_threads_in_order(void **state)
{
	CLEANUP(allocation_queue_deinit) struct allocation_queue queue = { 0 };
	CLEANUP(naming_deinit) struct naming naming;

	naming_begin(&naming, *state);
	touch_at(&naming, &queue, 1);
	hear(&queue, ALLOCATION_MADE, 50, 0x1010);
	hear(&queue, ALLOCATION_MADE, 30, 0x1020);
	hear(&queue, ALLOCATION_FREED, 30, 0x1020);
	hear(&queue, ALLOCATION_FREED, 20, 0x1010);
	hear(&queue, ALLOCATION_MADE, 10, 0x1010);
	touch_at(&naming, &queue, 9);
	touch_at(&naming, &queue, 10);
	touch_at(&naming, &queue, 20);
	touch_at(&naming, &queue, 40);
	touch_at(&naming, &queue, 50);
	// A realloc tells of its old block only when it returns.
	hear(&queue, ALLOCATION_FREED, 45, 0x1010);
	hear(&queue, ALLOCATIONS_MISSED, 70, 0);
	touch_at(&naming, &queue, 60);
	touch_at(&naming, &queue, 70);
	naming_end(&naming);
	assert_string_equal(all_names(&naming), "?+0, ?+0, [unknown]+70, ?+0, ?+0, [unknown]+70, "
						"[unknown]+70, ?+0");
}

static void the_kernels_variables_go_by_their_symbols(void **state)
{
	const uint64_t text = UINT64_C(0xffffffff81000000);
	struct fixture *fixture = *state;
	CLEANUP(naming_deinit) struct naming naming;

	put_text(fixture, "kallsyms",
		 "ffffffff81000000 T _stext\n"
		 "ffffffff81000010 T vfs_write\n"
		 "ffffffff81000100 T _etext\n"
		 "ffffffff81001000 D __start_rodata\n"
		 "ffffffff81002000 D _sdata\n"
		 "ffffffff81002000 D jiffies\n"
		 "ffffffff81002040 b runqueue_lock\n"
		 "ffffffff81002080 B __bss_stop\n"
		 "ffffffff81003000 B _end\n");
	fixture->search.kallsyms = inside(fixture, "kallsyms");
	restart(fixture);
	code_finder_set_kernel(fixture->finder,
			       &(struct recorded_kernel){ NULL, NULL, "_stext", text });
	naming_begin(&naming, fixture);
	for (const uint64_t *at = (uint64_t[]){ 0x18, 0x200, 0x1008, 0x2004, 0x2048, 0x2090, 0 };
	     *at; at++)
		touch(&naming, text + 0x14, text + *at);
	naming_end(&naming);
	assert_string_equal(all_names(&naming), "?+0, ?+0, ?+0, jiffies+4, runqueue_lock+8, ?+0");
	assert_string_equal(naming.trace->functions.items[0].name, "vfs_write");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(mappings_go_by_their_names),
		FIXTURE_TEST(mappings_follow_time_forks_and_execs),
		FIXTURE_TEST(a_threads_stack_is_known_by_its_pointer),
		FIXTURE_TEST(blocks_follow_frees_forks_and_execs),
		FIXTURE_TEST(the_queue_puts_threads_in_order),
		FIXTURE_TEST(the_kernels_variables_go_by_their_symbols),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
