// The map against a model that copies every process's pages at every change.
#include <malloc.h>
#include <pthread.h>

#include "code_fixture.h"

enum {
	PAGE = 4096,
	PAGES = 24,
	PIDS = 4,
	STEPS = 60,
	MANY = 100000,
	THREAD_COUNT = 4,
};

// Each mapping has its own bias, which tells it from the others. 0 is for none.
struct process {
	uint64_t bias[PAGES];
	uint32_t program, changes;
};

// The state at each time. Several changes may have one time.
struct model {
	struct process at[STEPS + 1][PIDS];
	uint64_t now;
	uint32_t programs, mappings;
	struct code_map *map;
};

static void add_pages(struct code_map *map, int32_t pid, uint64_t time_ns, uint64_t first,
		      uint64_t end, uint64_t bias)
{
	code_map_add(map, pid, time_ns,
		     &(struct code_mapping){
			     first * PAGE, end * PAGE, first * PAGE - bias, { "/missing" } });
}

// Until a pid's first change, it belongs to the program that makes that change.
static void step(struct model *model, uint64_t *seed)
{
	int32_t pid = (int32_t)random_below(seed, PIDS), parent = (int32_t)random_below(seed, PIDS);
	struct process *process = &model->at[model->now][pid];
	uint64_t kind = random_below(seed, 10), first = random_below(seed, PAGES);
	uint64_t end = first + 1 + random_below(seed, PAGES - first) / (1 + kind % 3);

	if (kind == 0) {
		code_map_exec(model->map, pid, model->now);
		*process = (struct process){ .program = ++model->programs,
					     .changes = process->changes };
	} else if (kind == 1 && parent != pid) {
		code_map_fork(model->map, parent, pid, model->now);
		memcpy(process->bias, model->at[model->now][parent].bias, sizeof(process->bias));
		process->program = process->changes ? ++model->programs : process->program;
	} else {
		add_pages(model->map, pid, model->now, first, end, ++model->mappings);
		while (first < end)
			process->bias[first++] = model->mappings;
	}
	process->changes++;
}

static uint64_t model_bias(const struct model *model, int32_t pid, uint64_t time, uint64_t page)
{
	uint32_t program = model->at[time][pid].program;

	for (; time <= model->now && model->at[time][pid].program == program; time++)
		if (model->at[time][pid].bias[page])
			return model->at[time][pid].bias[page];
	return 0;
}

static bool place_is_right(const struct model *model, int32_t pid, uint64_t time, uint64_t page)
{
	uint64_t bias = model_bias(model, pid, time, page);
	struct code_place place;

	if (!code_map_find(model->map, pid, time, page * PAGE + 5, &place))
		return !bias;
	bool is_right = bias && place.bias == bias && place.start <= page * PAGE &&
			place.end > page * PAGE && place.end <= (uint64_t)PAGES * PAGE;

	for (uint64_t at = place.start; is_right && at < place.end; at += PAGE)
		is_right = model_bias(model, pid, time, at / PAGE) == bias;
	return is_right;
}

// Returns NULL if all is right.
static void *check_places(void *argument)
{
	const struct model *model = argument;

	for (uint64_t time = 0; time <= model->now; time++)
		for (int32_t i = 0; i < PIDS * PAGES; i++)
			if (!place_is_right(model, i / PAGES, time, (uint64_t)i % PAGES))
				return argument;
	return NULL;
}

static void check_epochs(const struct model *model, int32_t pid, uint64_t time)
{
	struct code_epoch epoch = code_map_epoch(model->map, pid, time);
	const struct process *process = &model->at[time][pid];

	assert_int_not_equal(epoch.id, 0);
	for (uint64_t then = 0; then <= model->now; then++) {
		bool is_same = model->at[then][pid].changes == process->changes;

		assert_int_equal(then >= epoch.from_ns && then < epoch.to_ns, is_same);
		for (int32_t other = 0; other < PIDS; other++) {
			struct code_epoch second = code_map_epoch(model->map, other, then);

			assert_int_equal(second.id == epoch.id, other == pid && is_same);
			assert_int_equal(second.program == epoch.program,
					 other == pid &&
						 model->at[then][pid].program == process->program);
		}
	}
}

static struct model *run_model(struct fixture *fixture, uint64_t seed, bool checks_on_the_way)
{
	struct model *model = NEW(struct model);

	restart(fixture);
	model->map = fixture->map;
	for (uint64_t left = 1 + random_below(&seed, STEPS); left; left--) {
		if (random_below(&seed, 2)) {
			memcpy(model->at[model->now + 1], model->at[model->now],
			       sizeof(*model->at));
			model->now++;
		}
		step(model, &seed);
		if (checks_on_the_way)
			assert_null(check_places(model));
	}
	return model;
}

static void the_map_agrees_with_its_model(void **state)
{
	for (uint64_t seed = 0; seed < 300; seed++) {
		AUTO_FREE struct model *model = run_model(*state, seed, seed % 20 == 0);

		assert_null(check_places(model));
		for (uint64_t time = 0; time <= model->now; time++)
			check_epochs(model, (int32_t)(seed % PIDS), time);
	}
}

static void threads_may_look_at_once(void **state)
{
	AUTO_FREE struct model *model = run_model(*state, 3, false);
	pthread_t threads[THREAD_COUNT];
	void *result;

	for (size_t i = 0; i < THREAD_COUNT; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, check_places, model), 0);
	for (size_t i = 0; i < THREAD_COUNT; i++) {
		pthread_join(threads[i], &result);
		assert_null(result);
	}
}

static size_t heap_in_use(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

static void forgetting_changes_no_later_answer(void **state)
{
	for (uint64_t seed = 0; seed < 300; seed++) {
		AUTO_FREE struct model *model = run_model(*state, seed, false);
		uint64_t from = seed % (model->now + 1), more = seed;

		code_map_forget_before(model->map, from);
		step(model, &more);
		for (uint64_t time = from; time <= model->now; time++)
			for (int32_t i = 0; i < PIDS * PAGES; i++)
				assert_true(place_is_right(model, i / PAGES, time,
							   (uint64_t)i % PAGES));
	}
}

static void processes_that_have_exited_are_forgotten(void **state)
{
	struct code_map *map = ((struct fixture *)*state)->map;
	size_t before = heap_in_use();
	struct code_place place;

	add_pages(map, 1, 0, 1, 2, 1);
	for (int32_t pid = 2; pid <= MANY; pid++) {
		uint64_t now = 4 * (uint64_t)pid;

		code_map_fork(map, 1, pid, now);
		add_pages(map, pid, now + 1, 2, 3, 2);
		code_map_exit(map, pid, now + 2);
		code_map_forget_before(map, now);
		assert_true(code_map_find(map, pid, now + 1, PAGE, &place));
	}
	assert_true(heap_in_use() <= before + MANY);
	assert_false(code_map_find(map, 2, 9, PAGE, &place));
}

// Each child maps one more page and forks the next. Copies would take 100 GB.
static void a_long_line_of_forks_shares_its_mappings(void **state)
{
	struct code_map *map = ((struct fixture *)*state)->map;
	size_t before = heap_in_use();
	struct code_place place;

	for (int32_t pid = 1; pid <= MANY; pid++) {
		uint64_t number = (uint64_t)pid;

		code_map_fork(map, pid - 1, pid, 2 * number);
		add_pages(map, pid, 2 * number + 1, 2 * number, 2 * number + 1, number);
	}
	assert_true(heap_in_use() - before < (size_t)MANY * 2000);
	for (int32_t pid = 1; pid <= MANY; pid++) {
		uint64_t address = 2 * (uint64_t)pid * PAGE;

		assert_true(code_map_find(map, MANY, UINT64_MAX, address, &place));
		assert_int_equal(place.bias, pid);
		assert_false(code_map_find(map, pid - 1, 0, address, &place));
	}
}

static void the_kernels_addresses_are_always_found(void **state)
{
	struct fixture *fixture = *state;
	struct code_place place;

	assert_true(code_map_find(fixture->map, -1, 0, UINT64_MAX, &place));
	assert_ptr_equal(place.image, code_finder_kernel(fixture->finder));
	assert_false(code_map_find(fixture->map, 1, 0, 0xc0000000, &place));
	code_map_set_kernel_start(fixture->map, 0xc0000000);
	add_pages(fixture->map, 1, 0, 0xbffff, 0xc0001, 1);
	assert_true(code_map_find(fixture->map, 1, 0, 0xc0000000, &place));
	assert_ptr_equal(place.image, code_finder_kernel(fixture->finder));
	assert_true(code_map_find(fixture->map, 1, 0, 0xbfffffff, &place));
	assert_int_equal(place.end, 0xc0000000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(the_map_agrees_with_its_model),
		FIXTURE_TEST(threads_may_look_at_once),
		FIXTURE_TEST(forgetting_changes_no_later_answer),
		FIXTURE_TEST(processes_that_have_exited_are_forgotten),
		FIXTURE_TEST(a_long_line_of_forks_shares_its_mappings),
		FIXTURE_TEST(the_kernels_addresses_are_always_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
