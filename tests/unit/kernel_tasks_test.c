// What the kernel's records become around weft's own pauses, and around a disabled stretch.
#include "unit.h"

#include <errno.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "sources/kernel/tasks.h"
#include "trace/listener.h"

enum {
	PID = 100,
	PAUSE_NS = 50, // each pause lasts for 10
	SECOND_PAUSE_NS = 150,
	RESTART = -512,
	RESTART_UNLESS_HANDLED = -514,
	RESUME = -516,
	SYSCALLS = KERNEL_PART(KERNEL_SYSCALLS),
	SCHED = KERNEL_PART(KERNEL_SCHED),
};

struct scene {
	struct trace_listener listener;
	struct buffer seen;
	struct trace_clock clock;
	struct ledger ledger;
	struct kernel_tasks tasks;
};

// A call is "NUMBER(ARGUMENT CAPTURES)@START+DURATION=RESULT", with "~" if it began earlier.
static void put_call(FILE *out, const struct event *event)
{
	const struct syscall *call = event->syscall;
	struct captures rest = call->captures;

	fprintf(out, "%s%u(%" PRIu64, call->flags & SYSCALL_BEGAN_EARLIER ? "~" : "", call->number,
		call->arguments[0]);
	for (struct capture capture; captures_next(&rest, &capture);)
		fprintf(out, " %.*s", (int)capture.size, (const char *)capture.bytes);
	fprintf(out, ")@%" PRIu64 "+%" PRIu64, event->time_ns, event->duration_ns);
	if (!(call->flags & SYSCALL_NO_RESULT))
		fprintf(out, "=%" PRId64, call->result);
}

static void see_event(struct trace_listener *listener, const struct event *event)
{
	struct buffer *seen = &((struct scene *)listener)->seen;
	char word[128] = "";
	FILE *out = fmemopen(word, sizeof(word), "w");

	if (event->type == EVENT_SYSCALL)
		put_call(out, event);
	else
		fprintf(out, "%s@%" PRIu64,
			event->type == EVENT_GAP     ? "gap"
			: event->type == EVENT_SCHED ? sched_state_name(event->sched->state)
						     : process_what_name(event->process->what),
			event->time_ns);
	fclose(out);
	buffer_put_text(seen, seen->size ? " " : "");
	buffer_put_text(seen, word);
}

static void ignore_thread(struct trace_listener *listener, uint32_t number,
			  const struct trace_thread *thread)
{
}

static void ignore_event(struct trace_listener *listener, const struct event *event)
{
}

static int set_up(void **state)
{
	struct scene *scene = *state = NEW(struct scene);

	scene->listener = (struct trace_listener){ .thread = ignore_thread,
						   .event = see_event,
						   .blocked = ignore_event };
	scene->ledger.writer = trace_writer_create_live(&scene->listener);
	scene->ledger.clock = &scene->clock;
	scene->tasks = (struct kernel_tasks){ &scene->ledger, .parts = SYSCALLS | SCHED };
	kernel_task_get(&scene->tasks, PID, PID, "");
	ledger_add_pause(&scene->ledger, (struct process_pause){ PID, PAUSE_NS, PAUSE_NS + 10 });
	ledger_add_pause(&scene->ledger,
			 (struct process_pause){ PID, SECOND_PAUSE_NS, SECOND_PAUSE_NS + 10 });
	return 0;
}

static int tear_down(void **state)
{
	struct scene *scene = *state;

	kernel_tasks_deinit(&scene->tasks);
	trace_writer_destroy(scene->ledger.writer);
	ledger_deinit(&scene->ledger);
	buffer_deinit(&scene->seen);
	free(scene);
	return 0;
}

#define expect(scene, text)                                                                        \
	do {                                                                                       \
		buffer_put_u8(&(scene)->seen, 0);                                                  \
		assert_string_equal((const char *)(scene)->seen.bytes, text);                      \
		(scene)->seen.size = 0;                                                            \
	} while (0)

// Only restart_syscall's number matters.
enum {
	SOME_READ = 0,
	SOME_WRITE = 1,
	SOME_NANOSLEEP = 35,
};

static struct kernel_call call_at(uint64_t start_ns, uint32_t number, uint64_t argument)
{
	return (struct kernel_call){ start_ns, { argument }, number };
}

static void send_call(struct scene *scene, struct call_record record, const char *text)
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };
	uint8_t slot = record.header.kind == KERNEL_CALL_ENDED ? SLOT_OUTPUT : SLOT_INPUT;

	record.header.pid = record.header.tid = PID;
	buffer_put(&bytes, &record, sizeof(record));
	if (text)
		captures_put(&bytes, (struct capture){ slot, CAPTURE_WHOLE, (uint32_t)strlen(text),
						       (const uint8_t *)text });
	kernel_tasks_take(&scene->tasks, (const struct kernel_record *)bytes.bytes, bytes.size);
}

static void enter(struct scene *scene, struct kernel_call call, const char *input)
{
	send_call(scene,
		  (struct call_record){ { call.start_ns, .kind = KERNEL_CALL_ENTERED }, call },
		  input);
}

static void block(struct scene *scene, struct kernel_call call)
{
	send_call(scene,
		  (struct call_record){ { call.start_ns + 1, .kind = KERNEL_CALL_BLOCKED }, call },
		  NULL);
}

static void end(struct scene *scene, struct kernel_call call, uint64_t time_ns, int64_t result,
		const char *output)
{
	send_call(scene,
		  (struct call_record){ { time_ns, .kind = KERNEL_CALL_ENDED }, call, result },
		  output);
}

static void send_life(struct scene *scene, uint32_t kind, uint32_t pid, uint64_t time_ns,
		      uint32_t value)
{
	const struct life_record record = { { time_ns, pid, pid, kind }, value };

	kernel_tasks_take(&scene->tasks, &record.header, sizeof(record));
}

static void send_switch(struct scene *scene, uint32_t kind, uint64_t time_ns)
{
	const struct switch_record record = { { time_ns, PID, PID, kind } };

	kernel_tasks_take(&scene->tasks, &record.header, sizeof(record));
}

static void a_restart_is_joined_with_its_call(void **state)
{
	static const int64_t results[] = { RESTART, -513, RESTART_UNLESS_HANDLED, -EINTR };
	struct scene *scene = *state;

	for (size_t i = 0; i < ARRAY_LENGTH(results); i++) {
		enter(scene, call_at(10, SOME_READ, 7), "first");
		block(scene, call_at(10, SOME_READ, 7));
		end(scene, call_at(10, SOME_READ, 7), PAUSE_NS, results[i], NULL);
		enter(scene, call_at(70, SOME_READ, 7), "again");
		block(scene, call_at(70, SOME_READ, 7));
		end(scene, call_at(70, SOME_READ, 7), 100, 4, "data");
		expect(scene, "0(7 first data)@10+90=4");
	}
	assert_int_equal(scene->tasks.syscalls, ARRAY_LENGTH(results));
}

static void a_sleep_keeps_its_name_through_two_pauses(void **state)
{
	struct scene *scene = *state;

	scene->tasks.hides_restarts = true;
	enter(scene, call_at(10, SOME_NANOSLEEP, 7), "1s");
	end(scene, call_at(10, SOME_NANOSLEEP, 7), PAUSE_NS, RESUME, NULL);
	send_switch(scene, KERNEL_BLOCKED, 55);
	end(scene, call_at(70, SYS_restart_syscall, 7), SECOND_PAUSE_NS, RESUME, NULL);
	end(scene, call_at(170, SYS_restart_syscall, 7), 200, 0, NULL);
	expect(scene, "blocked@55 35(7 1s)@10+190=0");
	end(scene, call_at(210, SYS_restart_syscall, 7), 220, 0, NULL);
	expect(scene, "");
}

static void a_call_from_before_the_attach_is_joined(void **state)
{
	struct scene *scene = *state;

	end(scene, call_at(0, SOME_READ, 7), PAUSE_NS, RESTART, "late");
	end(scene, call_at(70, SOME_READ, 7), 100, 0, NULL);
	expect(scene, "~0(7 late)@0+100=0");
}

static void an_interruption_outside_a_pause_is_shown(void **state)
{
	struct scene *scene = *state;

	end(scene, call_at(10, SOME_READ, 7), 20, RESTART, NULL);
	expect(scene, "0(7)@10+10=-512");
	end(scene, call_at(30, SOME_READ, 7), PAUSE_NS, -EAGAIN, NULL);
	expect(scene, "0(7)@30+20=-11");
}

static void what_comes_before_the_restart_leaves_the_call_as_it_was(void **state)
{
	struct scene *scene = *state;
	const struct kernel_call call = call_at(10, SOME_READ, 7);

	enter(scene, call, "first");
	end(scene, call, PAUSE_NS, RESTART, NULL);
	send_life(scene, KERNEL_SIGNALLED, PID, 65, 10);
	end(scene, call_at(70, SOME_READ, 7), 80, 1, NULL);
	expect(scene, "0(7 first)@10+40=-512 signal@65 0(7)@70+10=1");

	end(scene, call, PAUSE_NS, -EINTR, NULL);
	end(scene, call_at(70, SOME_READ, 8), 80, 1, NULL);
	expect(scene, "0(7)@10+40=-4 0(8)@70+10=1");

	end(scene, call, PAUSE_NS, RESTART, NULL);
	send_call(scene,
		  (struct call_record){ { 80, .kind = KERNEL_CALL_ENDED, .lost = 1 },
					call_at(70, SOME_READ, 7) },
		  NULL);
	expect(scene, "0(7)@10+40=-512 gap@80 0(7)@70+10=0");

	end(scene, call, PAUSE_NS, RESTART, NULL);
	send_life(scene, KERNEL_THREAD_ENDED, PID, 65, 0);
	expect(scene, "0(7)@10+40=-512");
}

static void a_call_whose_restart_has_lost_its_end_lends_nothing_to_the_next(void **state)
{
	struct scene *scene = *state;

	enter(scene, call_at(10, SOME_READ, 7), "first");
	end(scene, call_at(10, SOME_READ, 7), PAUSE_NS, RESTART, NULL);
	block(scene, call_at(70, SOME_READ, 7));
	end(scene, call_at(90, SOME_READ, 7), 100, 0, NULL);
	expect(scene, "0(7)@90+10=0");
}

static void the_last_pause_leaves_the_call_unfinished(void **state)
{
	struct scene *scene = *state;

	end(scene, call_at(10, SOME_READ, 7), PAUSE_NS, RESTART, NULL);
	kernel_tasks_end_all(&scene->tasks, 70);
	expect(scene, "0(7)@10+60");
}

static void nothing_is_stretched_across_a_disabled_stretch(void **state)
{
	struct scene *scene = *state;

	kernel_tasks_fade(&scene->tasks, SYSCALLS, 20);
	enter(scene, call_at(10, SOME_READ, 7), "first");
	end(scene, call_at(10, SOME_READ, 7), 21, 1, NULL);
	send_switch(scene, KERNEL_BLOCKED, 22);
	kernel_tasks_disable_faded(&scene->tasks);
	expect(scene, "blocked@22 0(7 first)@10+10 gap@20");

	end(scene, call_at(10, SOME_READ, 7), 19, 1, NULL);
	send_life(scene, KERNEL_BORN, PID + 1, 30, PID);
	expect(scene, "fork@30 gap@30");

	kernel_tasks_enable(&scene->tasks, SYSCALLS, 80);
	end(scene, call_at(0, SOME_WRITE, 9), 100, 1, NULL);
	expect(scene, "~1(9)@80+20=1");
}

static void no_state_follows_the_gap(void **state)
{
	struct scene *scene = *state;

	kernel_tasks_fade(&scene->tasks, SCHED, 20);
	block(scene, call_at(10, SOME_READ, 7));
	send_switch(scene, KERNEL_BLOCKED, 19);
	send_switch(scene, KERNEL_SWITCHED_IN, 21);
	kernel_tasks_disable_faded(&scene->tasks);
	end(scene, call_at(10, SOME_READ, 7), 30, 1, NULL);
	expect(scene, "blocked@19 gap@20 0(7)@10+20=1");
}

static void calls_from_before_the_trace_are_left_out_or_marked(void **state)
{
	struct scene *scene = *state;

	scene->clock.start_kernel_ns = 1000;
	block(scene, call_at(900, SOME_READ, 1));
	end(scene, call_at(900, SOME_READ, 1), 950, 0, NULL);
	enter(scene, call_at(990, SOME_WRITE, 2), "text");
	end(scene, call_at(990, SOME_WRITE, 2), 1020, 4, NULL);
	end(scene, call_at(1030, SOME_READ, 3), 1040, 0, NULL);
	expect(scene, "~1(2 text)@0+20=4 0(3)@30+10=0");
}

// The thread is seen to run at `time_ns`.
static void send_late_switch(struct scene *scene, uint64_t time_ns, uint64_t woken_ns,
			     struct cpu_account unseen, uint32_t lost)
{
	const struct switch_record record = { { time_ns, PID, PID, KERNEL_SWITCHED_IN, lost },
					      .wake_up = { woken_ns, .kind = WAKER_TIMER },
					      .unseen = unseen };

	kernel_tasks_take(&scene->tasks, &record.header, sizeof(record));
}

static void an_unreported_switch_is_placed_where_the_wait_ended(void **state)
{
	struct scene *scene = *state;

	scene->clock.start_kernel_ns = 1000;
	send_switch(scene, KERNEL_PREEMPTED, 1010);
	send_late_switch(scene, 1100, 0, (struct cpu_account){ .ran_ns = 40, .waited_ns = 20 }, 0);
	expect(scene, "runnable@10 running@30");

	send_switch(scene, KERNEL_BLOCKED, 1110);
	send_late_switch(scene, 1200, 1150, (struct cpu_account){ .waited_ns = 5 }, 0);
	expect(scene, "blocked@110 runnable@150 running@155");
}

static void an_unreported_switch_leaves_room_for_the_time_on_the_cpu(void **state)
{
	struct scene *scene = *state;
	const struct cpu_account unseen = { .ran_ns = 40, .waited_ns = 20 };

	send_switch(scene, KERNEL_PREEMPTED, 10);
	send_late_switch(scene, 60, 0, unseen, 0);
	expect(scene, "runnable@10 running@20");

	// The wait is not counted, or its start is unknown, or may have been lost.
	send_switch(scene, KERNEL_PREEMPTED, 110);
	send_late_switch(scene, 200, 0, (struct cpu_account){ .ran_ns = 40 }, 0);
	expect(scene, "runnable@110 running@160");
	send_switch(scene, KERNEL_BLOCKED, 210);
	send_late_switch(scene, 300, 0, unseen, 0);
	expect(scene, "blocked@210 running@260");
	send_switch(scene, KERNEL_PREEMPTED, 310);
	send_late_switch(scene, 400, 0, unseen, 2);
	expect(scene, "runnable@310 gap@400 running@360");

	send_switch(scene, KERNEL_PREEMPTED, 410);
	send_late_switch(scene, 420, 0, (struct cpu_account){ .ran_ns = 1000 }, 0);
	expect(scene, "runnable@410 running@410");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_restart_is_joined_with_its_call),
		TEST(a_sleep_keeps_its_name_through_two_pauses),
		TEST(a_call_from_before_the_attach_is_joined),
		TEST(an_interruption_outside_a_pause_is_shown),
		TEST(what_comes_before_the_restart_leaves_the_call_as_it_was),
		TEST(a_call_whose_restart_has_lost_its_end_lends_nothing_to_the_next),
		TEST(the_last_pause_leaves_the_call_unfinished),
		TEST(nothing_is_stretched_across_a_disabled_stretch),
		TEST(no_state_follows_the_gap),
		TEST(calls_from_before_the_trace_are_left_out_or_marked),
		TEST(an_unreported_switch_is_placed_where_the_wait_ended),
		TEST(an_unreported_switch_leaves_room_for_the_time_on_the_cpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
