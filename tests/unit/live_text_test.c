// Feeds a live writer as the sources do, and reads the lines that come of it.
#include "live/live_text.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/memory.h"
#include "base/units.h"
#include "live/margin.h"
#include "sources/cpu.h"
#include "trace/packed_values.h"
#include "trace/write/call_encoder.h"
#include "trace/write/kernel_calls.h"
#include "trace/write/kernel_writer.h"
#include "trace/write/memory_writer.h"
#include "trace/write/sample_writer.h"
#include "unit.h"

#define US NS_PER_US
#define MS NS_PER_MS

enum {
	CAT,
	DOG,
};

enum {
	OUTER,
	INNER,
	VFS_READ,
};

struct rig {
	char path[64];
	struct live_text *text;
	struct trace_writer *writer;
	struct call_encoder *calls; // of CAT
	size_t depth;
	off_t seen;
};

static size_t rig_depth(void *rig)
{
	return ((struct rig *)rig)->depth;
}

static void rig_init(struct rig *rig, struct live_options options)
{
	*rig = (struct rig){ "/tmp/weft-live-XXXXXX" };
	close(mkstemp(rig->path));
	options.output = rig->path;
	assert_ok(live_text_create(&options, &rig->text));
	rig->writer = trace_writer_create_live(live_text_listener(rig->text));
	trace_writer_add_thread(rig->writer, &(struct trace_thread){ 7, 7, "cat" });
	trace_writer_add_thread(rig->writer, &(struct trace_thread){ 7, 8, "dog" });
	trace_writer_add_function(rig->writer, &(struct trace_function){ "outer" });
	trace_writer_add_function(rig->writer, &(struct trace_function){ "inner" });
	trace_writer_add_function(
		rig->writer,
		&(struct trace_function){
			"vfs_read",
			.signature = &(struct signature){
				2, (struct field[]){ { "", VALUE_SIGNED_OR_ERROR, 4 },
						     { "count", VALUE_UNSIGNED, 8 } } } });
	rig->calls =
		call_encoder_create(rig->writer, CAT, (struct call_stack_view){ rig, rig_depth });
}

static void rig_deinit(struct rig *rig)
{
	call_encoder_destroy(rig->calls);
	assert_ok(trace_writer_finish(rig->writer, 0));
	trace_writer_destroy(rig->writer);
	live_text_destroy(rig->text);
	unlink(rig->path);
}

// Returns what has been written since the last look.
static const char *news(struct rig *rig)
{
	static char text[4096];
	AUTO_CLOSE int fd = open(rig->path, O_RDONLY);
	ssize_t size = pread(fd, text, sizeof(text) - 1, rig->seen);

	assert_true(size >= 0);
	rig->seen += size;
	text[size] = '\0';
	return text;
}

static const char *advance(struct rig *rig, uint64_t time_ns)
{
	trace_writer_advance(rig->writer, time_ns);
	return news(rig);
}

static void add_call(struct rig *rig, uint32_t thread, uint64_t time_ns, uint64_t duration_ns,
		     int64_t result)
{
	trace_writer_add_syscall(rig->writer, thread, time_ns, duration_ns,
				 &(struct syscall){ SYS_getppid, this_cpu.abi, .result = result });
}

static void block(struct rig *rig, uint32_t thread, uint64_t time_ns)
{
	trace_writer_note_blocked(rig->writer, thread, time_ns,
				  &(struct syscall){ SYS_getppid, this_cpu.abi });
}

static void enter(struct rig *rig, uint64_t time_ns, uint32_t function)
{
	call_encoder_enter(rig->calls, time_ns, function);
	rig->depth++;
}

static void leave(struct rig *rig, uint64_t time_ns, enum exit_how how)
{
	call_encoder_exit(rig->calls, time_ns, how);
	rig->depth--;
}

static void enter_kernel(struct rig *rig, uint32_t thread, uint64_t time_ns)
{
	CLEANUP(buffer_deinit) struct buffer values = { 0 };

	values_pack(&values, FIRST_ARGUMENT_FIELD, (struct value){ VALUE_BITS, 8 });
	trace_writer_enter_kernel(rig->writer, thread, time_ns, VFS_READ,
				  (struct kernel_place){ 0 }, &values);
}

static void leave_kernel(struct rig *rig, uint32_t thread, uint64_t time_ns, int32_t result)
{
	CLEANUP(buffer_deinit) struct buffer values = { 0 };

	values_pack(&values, RESULT_FIELD, (struct value){ VALUE_BITS, (uint32_t)result });
	trace_writer_exit_kernel(rig->writer, thread, time_ns, EXIT_RETURN, &values);
}

static void margins_agree_with_printf(void **state)
{
	CLEANUP(buffer_deinit) struct buffer out = { 0 };
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		uint64_t time = random_any_width(&seed), duration = random_any_width(&seed);
		AUTO_FREE char *wanted =
			xasprintf("%6lu.%03lu (%2lu.%03lu ms): ", time / MS, time / US % 1000,
				  duration / MS, duration / US % 1000);

		out.size = 0;
		margin_put(&out, time, duration);
		buffer_put_u8(&out, '\0');
		assert_string_equal((char *)out.bytes, wanted);
	}
}

static void each_kind_of_event_has_a_line(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;

	rig_init(&rig, (struct live_options){ .with_sched = true });
	add_call(&rig, CAT, 7 * US, 4 * US, 3);
	trace_writer_rename_thread(rig.writer, CAT, "a\nb");
	trace_writer_add_syscall(
		rig.writer, CAT, 20 * US, 0,
		&(struct syscall){ SYS_getppid, this_cpu.abi, .flags = SYSCALL_NO_RESULT });
	trace_writer_add_custom(rig.writer, DOG, 21 * US, &(struct custom_event){ "mine" });
	trace_writer_add_sched(rig.writer, DOG, 22 * US,
			       &(struct sched_change){ SCHED_RUNNABLE, WAKER_THREAD, 1, 7, CAT });
	trace_writer_add_process(rig.writer, DOG, 23 * US,
				 &(struct process_change){ PROCESS_EXEC, .path = "/\033" });
	trace_writer_add_process(rig.writer, DOG, 24 * US,
				 &(struct process_change){ PROCESS_EXIT, .signal = SIGTERM });
	trace_writer_add_gap(rig.writer, NO_THREAD, 25 * US, &(struct gap){ 1234, "full" });
	trace_writer_add_gap(rig.writer, DOG, 26 * US, &(struct gap){ LOST_UNKNOWN, "odd" });
	trace_writer_add_mark(rig.writer, DOG, 27 * US, &(struct mark){ "a\033", true });
	assert_string_equal(advance(&rig, MS),
			    "     0.007 ( 0.004 ms): cat/7 getppid() = 3\n"
			    "     0.020 ( 0.000 ms): a\\nb/7 getppid() = ?\n"
			    "     0.021 (         ): dog/8 mine()\n"
			    "     0.022 (         ): dog/8 --- runnable, woken by a\\nb/7 ---\n"
			    "     0.023 (         ): dog/8 --- exec /\\x1b ---\n"
			    "     0.024 (         ): dog/8 --- killed by SIGTERM ---\n"
			    "     0.025 (         ): - --- gap, 1,234 events lost: full ---\n"
			    "     0.026 (         ): dog/8 --- gap of unknown size: odd ---\n"
			    "     0.027 (         ): dog/8 --- mark \"a\\x1b\"... ---\n");
}

static void a_mark_lies_inside_a_call_in_progress(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;

	rig_init(&rig, (struct live_options){ .with_functions = true });
	trace_writer_add_mark(rig.writer, CAT, 2 * US, &(struct mark){ "here" });
	call_encoder_resume(rig.calls, US, OUTER, 0);
	rig.depth++;
	leave(&rig, 3 * US, EXIT_RETURN);
	assert_string_equal(advance(&rig, MS),
			    "     0.001 (         ): cat/7 outer [already in progress] {\n"
			    "     0.002 (         ): cat/7   --- mark \"here\" ---\n"
			    "     0.003 ( 0.002 ms): cat/7 } outer\n");
}

static void a_blocked_call_is_shown_once_and_then_whole(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;

	rig_init(&rig, (struct live_options){ 0 });
	block(&rig, CAT, MS);
	block(&rig, DOG, MS);
	add_call(&rig, DOG, MS, MS, 0);
	assert_string_equal(advance(&rig, 100 * MS),
			    "     1.000 ( 1.000 ms): dog/8 getppid() = 0\n");
	assert_string_equal(advance(&rig, 101 * MS),
			    "     1.000 (         ): cat/7 getppid() ...\n");
	block(&rig, CAT, MS);
	assert_string_equal(advance(&rig, 300 * MS), "");
	add_call(&rig, CAT, MS, 400 * MS, 0);
	assert_string_equal(advance(&rig, 500 * MS),
			    "     1.000 (400.000 ms): cat/7 getppid() = 0\n");
}

static void a_call_whose_end_may_be_lost_is_not_called_blocked(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;

	rig_init(&rig, (struct live_options){ 0 });
	block(&rig, CAT, MS);
	trace_writer_add_gap(rig.writer, NO_THREAD, 2 * MS, &(struct gap){ 1, "full" });
	assert_string_equal(advance(&rig, 500 * MS),
			    "     2.000 (         ): - --- gap, 1 event lost: full ---\n");
}

static void calls_and_system_calls_are_interleaved(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;

	rig_init(&rig, (struct live_options){ .with_functions = true });
	add_call(&rig, DOG, 9 * US, 0, 2);
	add_call(&rig, CAT, 5 * US, US, 1);
	add_call(&rig, CAT, 12 * US, US, 3);
	enter(&rig, US, OUTER);
	enter(&rig, 2 * US, INNER);
	leave(&rig, 3 * US, EXIT_RETURN);
	enter(&rig, 4 * US, INNER);
	leave(&rig, 8 * US, EXIT_UNWOUND);
	assert_string_equal(advance(&rig, 10 * US),
			    "     0.001 (         ): cat/7 outer {\n"
			    "     0.002 ( 0.001 ms): cat/7   inner {}\n"
			    "     0.004 (         ): cat/7   inner {\n"
			    "     0.005 ( 0.001 ms): cat/7     getppid() = 1\n"
			    "     0.008 ( 0.004 ms): cat/7   } inner [unwound]\n"
			    "     0.009 ( 0.000 ms): dog/8 getppid() = 2\n");
	enter(&rig, 11 * US, INNER);
	call_encoder_stall(rig.calls, 14 * US, 5 * US);
	leave(&rig, 20 * US, EXIT_RETURN);
	leave(&rig, 6000 * MS, EXIT_RETURN);
	assert_string_equal(advance(&rig, UINT64_MAX),
			    "     0.011 (         ): cat/7   inner {\n"
			    "     0.012 ( 0.001 ms): cat/7     getppid() = 3\n"
			    "     0.014 ( 0.005 ms): cat/7     --- waited for weft ---\n"
			    "     0.020 ( 0.004 ms): cat/7   } inner\n"
			    "  6000.000 (5999.994 ms): cat/7 } outer\n");
}

static void attach_number(struct rig *rig, uint32_t field, uint64_t number)
{
	CLEANUP(buffer_deinit) struct buffer entries = { 0 };

	values_pack(&entries, field, (struct value){ VALUE_BITS, number });
	call_encoder_attach_values(rig->calls, &entries);
}

static void values_come_with_their_call(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;
	struct field fields[] = { { "", VALUE_SIGNED, 4 }, { "x", VALUE_SIGNED, 4 } };
	const struct trace_function twice = { "twice",
					      .signature = &(struct signature){ 2, fields } };

	rig_init(&rig, (struct live_options){ .with_functions = true });
	enter(&rig, US, trace_writer_add_function(rig.writer, &twice));
	memset(fields, 0, sizeof(fields));
	attach_number(&rig, FIRST_ARGUMENT_FIELD, 21);
	leave(&rig, 3 * US, EXIT_RETURN);
	attach_number(&rig, RESULT_FIELD, 42);
	assert_string_equal(advance(&rig, MS),
			    "     0.001 ( 0.002 ms): cat/7 twice(x: 21) {} = 42\n");
}

static void filters_keep_the_calls_around_what_they_show(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;

	rig_init(&rig, (struct live_options){ .with_functions = true, .failures_only = true });
	enter(&rig, US, OUTER);
	enter(&rig, 2 * US, INNER);
	add_call(&rig, CAT, 3 * US, 0, 1);
	leave(&rig, 4 * US, EXIT_RETURN);
	assert_string_equal(advance(&rig, 5 * US), "");
	add_call(&rig, CAT, 6 * US, 0, -2);
	leave(&rig, 7 * US, EXIT_RETURN);
	assert_string_equal(advance(&rig, MS), "     0.001 (         ): cat/7 outer {\n"
					       "     0.006 ( 0.000 ms): cat/7   getppid() = -1 "
					       "ENOENT (No such file or directory)\n"
					       "     0.007 ( 0.006 ms): cat/7 } outer\n");
}

static void the_summary_counts_hidden_calls_too(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;
	const struct syscall getppid_32 = { 64, ABI_I386 };

	rig_init(&rig, (struct live_options){ .least_ns = MS, .with_summary = true });
	add_call(&rig, CAT, 0, MS - 1, -2);
	add_call(&rig, CAT, MS, MS, 1);
	trace_writer_add_syscall(rig.writer, CAT, 2 * MS, 1, &getppid_32);
	trace_writer_add_syscall(rig.writer, CAT, 3 * MS, 0,
				 &(struct syscall){ SYS_getpid, this_cpu.abi });
	assert_true(live_text_finish(rig.text));
	assert_string_equal(news(&rig), "     1.000 ( 1.000 ms): cat/7 getppid() = 1\n"
					"\n"
					"       calls       errors         time  syscall\n"
					"           3            1     2.000 ms  getppid\n"
					"           1            0         0 ns  getpid\n"
					"           4            1     2.000 ms  (all)\n");
}

static void a_full_disk_leaves_whole_lines(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;
	struct rlimit old;

	rig_init(&rig, (struct live_options){ 0 });
	add_call(&rig, CAT, 0, 0, 1);
	add_call(&rig, CAT, 0, 0, 2);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &old);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 60, old.rlim_max });
	trace_writer_advance(rig.writer, MS);
	setrlimit(RLIMIT_FSIZE, &old);
	add_call(&rig, CAT, MS, 0, 3);
	assert_false(live_text_finish(rig.text));
	assert_string_equal(news(&rig), "     0.000 ( 0.000 ms): cat/7 getppid() = 1\n");
}

static void kernel_calls_wait_for_their_system_call(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;

	rig_init(&rig, (struct live_options){ .with_kernel_calls = true });

	uint32_t irq = trace_writer_add_thread(rig.writer, &(struct trace_thread){ 0, 0, "irq/1" });

	enter_kernel(&rig, CAT, 2 * MS);
	leave_kernel(&rig, CAT, 3 * MS, -9);
	assert_string_equal(advance(&rig, 4 * MS), "");
	add_call(&rig, CAT, 1 * MS, 4 * MS, 7);
	enter_kernel(&rig, irq, 6 * MS);
	leave_kernel(&rig, irq, 7 * MS, 0);
	assert_string_equal(advance(&rig, 200 * MS),
			    "     1.000 ( 4.000 ms): cat/7 getppid() = 7\n"
			    "     2.000 ( 1.000 ms): cat/7   vfs_read(count: 8) {} = -9 EBADF (Bad "
			    "file descriptor)\n"
			    "     6.000 ( 1.000 ms): irq/1 vfs_read(count: 8) {} = 0\n");
}

static void a_blocked_system_call_encloses_its_kernel_calls(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;

	rig_init(&rig, (struct live_options){ .with_kernel_calls = true });
	enter_kernel(&rig, CAT, 2 * MS);
	block(&rig, CAT, 1 * MS);
	assert_string_equal(advance(&rig, 200 * MS),
			    "     1.000 (         ): cat/7 getppid() ...\n"
			    "     2.000 (         ): cat/7   vfs_read(count: 8) {\n");
	leave_kernel(&rig, CAT, 300 * MS, 8);
	add_call(&rig, CAT, 1 * MS, 300 * MS, 7);
	assert_string_equal(advance(&rig, 500 * MS),
			    "   300.000 (298.000 ms): cat/7   } vfs_read = 8\n"
			    "     1.000 (300.000 ms): cat/7 getppid() = 7\n");
}

static void a_user_exit_inside_a_kernel_call_waits_for_it(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;

	rig_init(&rig, (struct live_options){ .with_functions = true,
					      .with_kernel_calls = true,
					      .failures_only = true });
	enter(&rig, 1 * MS, OUTER);
	enter_kernel(&rig, CAT, 2 * MS);
	leave_kernel(&rig, CAT, 3 * MS, 8);
	enter_kernel(&rig, CAT, 4 * MS);
	leave(&rig, 5 * MS, EXIT_RETURN);
	leave_kernel(&rig, CAT, 5 * MS + 30, -4);
	assert_string_equal(advance(&rig, 200 * MS),
			    "     1.000 (         ): cat/7 outer {\n"
			    "     4.000 ( 1.000 ms): cat/7   vfs_read(count: 8) {} = -4 EINTR "
			    "(Interrupted system call)\n"
			    "     5.000 ( 4.000 ms): cat/7 } outer\n");
}

static void a_sample_names_its_counter_and_function(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;
	const struct sample_frame frames[] = { { 0x20, INNER }, { 0x10, OUTER } };

	rig_init(&rig, (struct live_options){ 0 });
	trace_writer_add_counter(rig.writer, &(struct trace_counter){ "cycles\033" });
	trace_writer_add_tally(rig.writer, "pt.bytes", 1);
	trace_writer_add_sample(rig.writer, DOG, MS,
				&(struct sample){ .frames = frames, .frame_count = 2 });
	assert_string_equal(
		advance(&rig, 2 * MS),
		"     1.000 (         ): dog/8 --- sample of cycles\\x1b in inner ---\n");
}

static void add_accesses(struct rig *rig)
{
	const struct memory_access load = {
		.address = 0x404048,
		.physical = 0x9048,
		.latency = 315,
		.op = MEMORY_OP_LOAD,
		.level = LEVEL_DRAM,
		.known = MEMORY_ADDRESS | MEMORY_PHYSICAL | MEMORY_LATENCY,
	};

	for (int i = 0; i < 2; i++)
		trace_writer_add_sampler(rig->writer, &(struct trace_sampler){ ROUTE_SPE, "" });
	trace_writer_add_site(rig->writer, &(struct trace_site){ INNER });
	trace_writer_add_object(rig->writer, &(struct trace_object){ OBJECT_GLOBAL, "stats" });
	trace_writer_add_field(rig->writer, &(struct trace_field){ 0, "stats.\033" });
	trace_writer_rename_thread(rig->writer, DOG, "a dog");
	trace_writer_add_memory(rig->writer, CAT, 1500 * US, &load);
	trace_writer_add_memory(rig->writer, DOG, 2 * MS,
				&(struct memory_access){ .object = NO_OBJECT, .field = NO_FIELD });
}

static void accesses_alone_are_columns_under_one_header(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;

	rig_init(&rig, (struct live_options){ .only_memory = true });
	add_accesses(&rig);
	trace_writer_add_memory(rig.writer, CAT, 3 * MS,
				&(struct memory_access){ .op = MEMORY_OP_BRANCH });
	trace_writer_add_gap(rig.writer, CAT, 4 * MS, &(struct gap){ 2, "full" });
	assert_string_equal(advance(&rig, 5 * MS),
			    "COMM                     TIME     PID LATENCY              LADDR      "
			    "        PADDR LEVEL       SYMBOL\n"
			    "cat                     1.500       7     315           0x404048      "
			    "       0x9048 dram        inner -> stats.\\x1b\n"
			    "a\\x20dog                2.000       7       -                  -     "
			    "             - -           inner\n"
			    "     4.000 (         ): cat/7 --- gap, 2 events lost: full ---\n");
}

static void among_other_events_an_access_is_a_line_like_theirs(void **state)
{
	CLEANUP(rig_deinit) struct rig rig;

	rig_init(&rig, (struct live_options){ 0 });
	add_accesses(&rig);
	assert_string_equal(advance(&rig, 5 * MS),
			    "     1.500 (         ): cat/7 --- load 0x404048 stats.\\x1b in inner: "
			    "dram, 315 cycles ---\n"
			    "     2.000 (         ): a dog/8 --- memory sample in inner ---\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(accesses_alone_are_columns_under_one_header),
		cmocka_unit_test(among_other_events_an_access_is_a_line_like_theirs),
		cmocka_unit_test(margins_agree_with_printf),
		cmocka_unit_test(kernel_calls_wait_for_their_system_call),
		cmocka_unit_test(a_blocked_system_call_encloses_its_kernel_calls),
		cmocka_unit_test(a_user_exit_inside_a_kernel_call_waits_for_it),
		cmocka_unit_test(each_kind_of_event_has_a_line),
		cmocka_unit_test(a_sample_names_its_counter_and_function),
		cmocka_unit_test(a_mark_lies_inside_a_call_in_progress),
		cmocka_unit_test(a_blocked_call_is_shown_once_and_then_whole),
		cmocka_unit_test(a_call_whose_end_may_be_lost_is_not_called_blocked),
		cmocka_unit_test(calls_and_system_calls_are_interleaved),
		cmocka_unit_test(values_come_with_their_call),
		cmocka_unit_test(filters_keep_the_calls_around_what_they_show),
		cmocka_unit_test(the_summary_counts_hidden_calls_too),
		cmocka_unit_test(a_full_disk_leaves_whole_lines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
