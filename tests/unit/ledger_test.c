// The ledger under a flight recorder: its quotas, and the threads that it forgets.
#include "sources/ledger.h"

#include <signal.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "trace/write/event_ring.h"
#include "trace/write/kernel_writer.h"
#include "unit.h"

enum {
	// Above the kernel's limit, so no such thread exists.
	ABSENT_ID = 1 << 23,
};

struct fixture {
	struct trace_clock clock;
	struct ledger ledger;
};

static void fixture_init(struct fixture *fixture)
{
	*fixture = (struct fixture){
		.ledger = { trace_writer_create_ring(-1, &(struct trace_header){ 0 }, 64 * 1024),
			    &fixture->clock },
	};
	trace_clock_init(&fixture->clock, CLOCK_KIND_SYSTEM);
	ledger_claim_thread(&fixture->ledger, CLAIMANT_KERNEL, ABSENT_ID, ABSENT_ID, "first");
}

static void fixture_deinit(struct fixture *fixture)
{
	ledger_deinit(&fixture->ledger);
	trace_writer_destroy(fixture->ledger.writer);
}

static unsigned take_all(struct quota *quota, uint64_t now_ns)
{
	unsigned count = 0;

	while (quota_take(quota, now_ns))
		count++;
	return count;
}

static void a_quota_refills_up_to_its_burst_and_total(void **state)
{
	struct quota quota = { .burst = 10, .interval_ns = 60, .total = 25 };

	assert_int_equal(take_all(&quota, 1000), 10);
	assert_int_equal(take_all(&quota, 1059), 0);
	assert_int_equal(take_all(&quota, 1090), 1);
	assert_int_equal(take_all(&quota, 1180), 2);
	assert_int_equal(take_all(&quota, 9000), 10);
	assert_int_equal(take_all(&quota, 90000), 2);
	assert_int_equal(take_all(&quota, UINT64_MAX), 0);
	assert_int_equal(quota.refused, 7);
}

static void only_crashes_use_the_crashes_quota(void **state)
{
	static const int signals[] = { 0, SIGTERM, SIGINT, SIGPIPE, SIGSEGV, SIGKILL, SIGABRT };
	CLEANUP(fixture_deinit) struct fixture fixture;
	struct ledger *ledger = &fixture.ledger;

	fixture_init(&fixture);
	ledger_take_snapshots(ledger, (struct quota){ 2, UINT64_MAX, 100 });
	for (int i = 0; i < 1000; i++)
		ledger_wish_snapshot(ledger, 0, 1, "slow");
	for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
		ledger_add_exit(ledger, 0, 2,
				&(struct process_change){ PROCESS_EXIT, .signal = signals[i] });
	assert_int_equal(ledger->wishes.count, 4);
	assert_string_equal(ledger->wishes.items[2].reason,
			    "first (pid 8388608) was killed by SIGSEGV");
	assert_non_null(strstr(ledger->wishes.items[3].reason, "SIGKILL"));
	assert_int_equal(ledger->wish_quota.refused, 998);
	assert_int_equal(ledger->crash_quota.refused, 1);
}

static void dead_threads_are_forgotten_and_quiet_ones_are_not(void **state)
{
	CLEANUP(fixture_deinit) struct fixture fixture;
	struct ledger *ledger = &fixture.ledger;

	fixture_init(&fixture);

	uint32_t own = ledger_claim_thread(ledger, CLAIMANT_KERNEL, getpid(), gettid(), "own");

	for (pid_t tid = ABSENT_ID + 1; tid < ABSENT_ID + 100000; tid++) {
		uint64_t now_ns = trace_clock_update(&fixture.clock);
		uint32_t thread = ledger_claim_thread(ledger, CLAIMANT_KERNEL, tid, tid, "short");

		assert_int_not_equal(thread, own);
		trace_writer_add_sched(ledger->writer, thread, now_ns, &(struct sched_change){ 0 });
		ledger_rename_thread(ledger, thread, "renamed");
		ledger_add_exit(ledger, thread, now_ns, &(struct process_change){ PROCESS_EXIT });
		trace_writer_end_kernel_thread(ledger->writer, thread);
		event_ring_trim(trace_writer_ring(ledger->writer), now_ns);
		ledger_forget_threads(ledger, now_ns);
	}
	assert_in_range(ledger->threads.count, 2, 2000);
	assert_in_range(ledger->thread_of_tid.count, 2, 2000);
	assert_int_equal(ledger_find_thread(ledger, gettid()), own);
	assert_int_equal(ledger_find_thread(ledger, ABSENT_ID), 0);
	assert_int_equal(block_queue_size(&trace_writer_ring(ledger->writer)->contents.catalog), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_quota_refills_up_to_its_burst_and_total),
		cmocka_unit_test(only_crashes_use_the_crashes_quota),
		cmocka_unit_test(dead_threads_are_forgotten_and_quiet_ones_are_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
