// What perf-based sources share. tests/e2e/test_record_pt.py has the rest.
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "sources/pmu/aux_store.h"
#include "sources/pmu/mapped_files.h"
#include "sources/pmu/tick_history.h"
#include "unit.h"

static int make_folder(void **state)
{
	*state = xstrdup("/tmp/weft-pmu-XXXXXX");
	return !mkdtemp(*state);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk)
{
	return remove(path);
}

static int remove_folder(void **state)
{
	AUTO_FREE char *folder = *state;

	return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

// Returns its inode. One that was there is replaced, and not overwritten.
static uint64_t put_file(const char *folder, const char *name, const void *bytes, size_t size)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name), *parent = xstrdup(path);
	struct stat facts;

	*strrchr(parent, '/') = 0;
	mkdir(parent, 0700);
	unlink(path);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT, 0600);

	assert_int_equal(write(fd, bytes, size), size);
	assert_int_equal(fstat(fd, &facts), 0);
	return facts.st_ino;
}

static void put_text(const char *folder, const char *name, const char *text)
{
	put_file(folder, name, text, strlen(text));
}

static void test_terms_fill_their_bits(void **state)
{
	const struct pmu pmu = { (char[]){ "cpu" }, *state };
	struct perf_event_attr attr = { 0 };

	put_text(*state, "format/event", "config:0-7,32-35\n");
	put_text(*state, "format/umask", "config:8-15\n");
	put_text(*state, "format/ldlat", "config1:0-15\n");
	put_text(*state, "format/whole", "config2:0-63\n");
	put_text(*state, "events/mem-loads", "event=0x3cd,umask=0x1,ldlat=3\n");
	assert_ok(pmu_set_terms(&pmu, &attr, "mem-loads,ldlat=30,whole=0xffffffffffffffff"));
	assert_int_equal(attr.config, 0x3000001cd);
	assert_int_equal(attr.config1, 30);
	assert_int_equal(attr.config2, UINT64_MAX);
	for (uint64_t value = 0; value < 4096; value += 13) {
		assert_ok(pmu_set_term(&pmu, &attr, "event", value));
		assert_int_equal(pmu_get_term(&pmu, &attr, "event"), value);
		assert_int_equal(pmu_get_term(&pmu, &attr, "umask"), 1);
	}
	assert_fails(pmu_set_term(&pmu, &attr, "event", 4096), "has 12 bits");
	assert_fails(pmu_set_terms(&pmu, &attr, "umask=-1"), "needs a number");
	assert_fails(pmu_set_terms(&pmu, &attr, "whole=99999999999999999999"), "needs a number");
}

static void test_a_bad_format_sets_nothing(void **state)
{
	static const char *const formats[] = { "config:",   "config:64", "config:3-2", "config:1,",
					       "config:1-", "config9:1", "config:1x",  "\n" };
	const struct pmu pmu = { (char[]){ "cpu" }, *state };
	struct perf_event_attr attr = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
		put_text(*state, "format/bad", formats[i]);
		assert_fails(pmu_set_term(&pmu, &attr, "bad", 1), "cannot set");
		assert_int_equal(attr.config, 0);
	}
}

enum {
	RING_SIZE = 256
};

static void write_around(uint8_t *area, __u64 *head, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		area[(*head)++ % RING_SIZE] = bytes[i];
}

static void test_rings_give_back_what_was_written(void **state)
{
	AUTO_FREE uint8_t *memory = xcalloc(1, (size_t)getpagesize() + RING_SIZE);
	AUTO_FREE uint8_t *aux = xmalloc(RING_SIZE);
	struct perf_ring ring = { (void *)memory, aux, RING_SIZE, RING_SIZE };
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		uint8_t sent[RING_SIZE], got[RING_SIZE];
		struct perf_event_header header = { .size = 8 + 8 * random_below(&seed, 31) };
		size_t aux_size = random_below(&seed, RING_SIZE), done = 0;
		const uint8_t *bytes;

		for (size_t i = 0; i < sizeof(sent); i++)
			sent[i] = (uint8_t)random_next(&seed);
		memcpy(sent, &header, sizeof(header));
		write_around(memory + getpagesize(), &ring.control->data_head, sent, header.size);
		assert_int_equal(perf_ring_take(&ring, got, sizeof(got)), header.size);
		assert_memory_equal(got, sent, header.size);
		assert_int_equal(perf_ring_peek(&ring), 0);

		write_around(aux, &ring.control->aux_head, sent, aux_size);
		for (size_t size;
		     (size = perf_ring_aux_peek(&ring, perf_ring_aux_head(&ring), &bytes));
		     done += size) {
			assert_memory_equal(bytes, sent + done, size);
			perf_ring_aux_release(&ring, size);
		}
		assert_int_equal(done, aux_size);
	}
}

enum {
	PAIRS = 360000, // an hour's
	TICKS_PER_PAIR = 30000000,
	PAIRS_PER_SLEW = 6400,
	NOISE_NS = 15,
};

#define FIRST_TICK (UINT64_C(1) << 55)

// NTP changes the rate by up to 500 parts in a million.
static void test_ticks_follow_a_slewed_clock(void **state)
{
	CLEANUP(tick_history_deinit) struct tick_history history = { 0 };
	AUTO_FREE uint64_t *true_ns = xcalloc(PAIRS + 1, sizeof(*true_ns));
	uint64_t seed = 2, step_ns = 0;

	true_ns[0] = NS_PER_MS;
	for (uint64_t i = 0; i < PAIRS; i++) {
		if (i % PAIRS_PER_SLEW == 0)
			step_ns = 10 * NS_PER_MS - 5000 + random_below(&seed, 10000);
		true_ns[i + 1] = true_ns[i] + step_ns;
		tick_history_add(&history, (struct clock_pair){
						   FIRST_TICK + i * TICKS_PER_PAIR,
						   true_ns[i] - NOISE_NS +
							   random_below(&seed, 2 * NOISE_NS + 1) });
	}
	assert_in_range(history.corners.count, PAIRS / PAIRS_PER_SLEW, PAIRS / 1000);
	for (uint64_t i = 0; i + 1 < PAIRS; i += 7) {
		uint64_t ticks = FIRST_TICK + i * TICKS_PER_PAIR + TICKS_PER_PAIR / 2;
		uint64_t wanted = (true_ns[i] + true_ns[i + 1]) / 2;

		if (i % 7000 == 0)
			tick_history_forget_before(&history, true_ns[i]);
		struct tick_scale scale = tick_history_scale(&history, ticks);

		assert_in_range(tick_scale_ns(&scale, ticks),
				wanted - TICK_TOLERANCE_NS - NOISE_NS - 2,
				wanted + TICK_TOLERANCE_NS + NOISE_NS + 2);
	}
	assert_in_range(history.corners.count, 2, 8);
}

enum {
	STORE_CPUS = 3,
	STORE_SIZE = 5000,
};

// Each CPU's bytes count up. Returns how many were there.
static uint64_t check_newest(struct aux_store *store, const uint64_t *written, uint64_t *taken)
{
	struct buffer held[STORE_CPUS] = { 0 };
	bool has_loss[STORE_CPUS] = { 0 };
	uint64_t total = 0;

	for (struct aux_piece piece; aux_store_take(store, &piece);) {
		struct buffer *bytes = &held[piece.cpu];

		assert_false(piece.loss && bytes->size);
		has_loss[piece.cpu] |= piece.loss != NULL;
		assert_int_equal(pread(store->fd, buffer_reserve(bytes, piece.size + 1), piece.size,
				       (off_t)piece.offset),
				 piece.size);
		bytes->size += piece.size;
	}
	for (size_t cpu = 0; cpu < STORE_CPUS; cpu++) {
		uint64_t first = written[cpu] - held[cpu].size;

		assert_int_equal(has_loss[cpu], first > taken[cpu]);
		for (size_t i = 0; i < held[cpu].size; i++)
			assert_int_equal(held[cpu].bytes[i], (first + i) % 251);
		taken[cpu] = written[cpu];
		total += held[cpu].size;
		buffer_deinit(&held[cpu]);
	}
	return total;
}

static void test_a_store_keeps_the_newest_and_tells_of_the_rest(void **state)
{
	CLEANUP(aux_store_deinit) struct aux_store store;
	uint64_t seed = 3, written[STORE_CPUS] = { 0 }, taken[STORE_CPUS] = { 0 };

	assert_ok(aux_store_init_ring(&store, STORE_SIZE));
	for (int round = 0; round < 300; round++) {
		uint64_t added = 0;

		for (uint64_t pieces = random_below(&seed, 20); pieces; pieces--) {
			uint8_t bytes[2 * STORE_SIZE];
			uint32_t cpu = (uint32_t)random_below(&seed, STORE_CPUS);
			size_t size = random_any_width(&seed) % sizeof(bytes);

			for (size_t i = 0; i < size; i++)
				bytes[i] = written[cpu]++ % 251;
			aux_store_add(&store, cpu, bytes, size, (struct clock_pair){ 0 });
			added += size;
		}
		assert_int_equal(check_newest(&store, written, taken), smaller(added, STORE_SIZE));
		assert_int_equal(store.held, 0);
	}
	assert_in_range(lseek(store.fd, 0, SEEK_END), 0, STORE_SIZE);
}

static void test_a_store_bounds_its_pieces_and_their_sideband(void **state)
{
	CLEANUP(aux_store_deinit) struct aux_store store;

	assert_ok(aux_store_init_ring(&store, STORE_SIZE));
	for (int i = 0; i < 10000; i++)
		aux_store_add_loss(&store, 0, "lost", (struct clock_pair){ 0 });
	assert_in_range(store.pieces.count * sizeof(struct aux_piece), 1, 3 * STORE_SIZE);
	aux_store_charge(&store, STORE_SIZE + 1);
	assert_null(aux_store_oldest(&store));
}

static void read_all(const char *path, struct buffer *bytes)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	size_t size = (size_t)lseek(fd, 0, SEEK_END);

	assert_int_equal(pread(fd, buffer_reserve(bytes, size), size, 0), size);
	bytes->size = size;
}

// What the finder would get by this path, or 0.
static uint64_t inode_at(const struct mapped_files *files, const char *path)
{
	const struct file_opener *opener = mapped_files_opener(files);
	AUTO_CLOSE int fd = opener->open(opener->context, path);
	struct stat facts;

	return fstat(fd, &facts) ? 0 : facts.st_ino;
}

// Their process has gone, as a compiler's test would have.
static void test_each_version_of_a_path_is_kept_or_disowned(void **state)
{
	static const char *const programs[] = { "/proc/self/exe", "/bin/sh" };
	AUTO_DESTROY(mapped_files) struct mapped_files *files = mapped_files_create(getpid());
	AUTO_FREE char *path = xasprintf("%s/a.out", (char *)*state);
	struct perf_mapping mappings[4];
	uint64_t inodes[4];

	for (size_t i = 0; i < ARRAY_LENGTH(mappings); i++) {
		CLEANUP(buffer_deinit) struct buffer bytes = { 0 };

		if (i < ARRAY_LENGTH(programs))
			read_all(programs[i], &bytes);
		buffer_put_text(&bytes, "and no build id");
		inodes[i] = put_file(*state, "a.out", bytes.bytes, bytes.size);
		mappings[i] = (struct perf_mapping){ INT32_MAX, INT32_MAX, .path = path };
		mapped_files_keep(files, &mappings[i], inodes[i], 0);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(programs); i++) {
		AUTO_FREE char *by_id = xasprintf("/usr/lib/.build-id/%.2s/%s",
						  mappings[i].build_id, mappings[i].build_id + 2);

		assert_int_equal(inode_at(files, by_id), inodes[i]);
	}
	assert_int_equal(inode_at(files, mappings[2].path), inodes[2]);
	assert_int_equal(inode_at(files, mappings[3].path), 0);
}

static void test_a_file_that_is_newer_than_its_mapping_is_disowned(void **state)
{
	AUTO_DESTROY(mapped_files) struct mapped_files *files = mapped_files_create(getpid());
	AUTO_FREE char *path = xasprintf("%s/a.out", (char *)*state);
	uint64_t inode = put_file(*state, "a.out", "code", 4);

	for (uint64_t other = 0; other < 2; other++) {
		struct perf_mapping mapping = { getpid(), getpid(), .path = path };

		mapped_files_keep(files, &mapping, inode + other, 60 * NS_PER_S);
		assert_int_equal(inode_at(files, mapping.path), 0);
	}
}

struct heard {
	uint64_t last_ns, samples, switches, inode;
	pid_t mapper;
};

static void hear(void *context, const struct pmu_record *record)
{
	const struct perf_record *parsed = &record->parsed;
	struct heard *heard = context;

	assert_true(parsed->time >= heard->last_ns);
	heard->last_ns = parsed->time;
	heard->samples += parsed->type == PERF_RECORD_SAMPLE && parsed->event->index == 1;
	heard->switches += parsed->type == PERF_RECORD_SWITCH;
	if (parsed->type == PERF_RECORD_MMAP2 && strstr(parsed->mapping.path, "memfd:code")) {
		heard->inode = record->inode;
		heard->mapper = parsed->mapping.tid;
	}
}

enum {
	NAPS = 50
};

struct child_work {
	int ready[2], go[2], code;
};

// It goes from CPU to CPU, and takes a page fault on each.
static void *work_when_told(void *context)
{
	const struct child_work *work = context;
	pid_t tid = gettid();
	char byte;

	if (write(work->ready[1], &tid, sizeof(tid)) < 0 || read(work->go[0], &byte, 1) != 1 ||
	    mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, work->code, 0) == MAP_FAILED)
		_exit(1);
	for (int i = 0; i < NAPS; i++) {
		cpu_set_t one = { 0 };

		CPU_SET(i % sysconf(_SC_NPROCESSORS_ONLN), &one);
		sched_setaffinity(0, sizeof(one), &one);
		*(char *)mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
		usleep(200);
	}
	_exit(0);
}

static void follow(struct pmu_events *events, pid_t child, const struct child_work *work,
		   struct heard *heard)
{
	AUTO_DESTROY(pmu_reader)
	struct pmu_reader *reader = pmu_reader_create(events, (struct pmu_listener){ heard, hear },
						      (struct aux_listener){ 0 });
	int status;

	pmu_events_switch_sideband(events, true);
	pmu_events_switch(events, true);
	assert_int_equal(write(work->go[1], "", 1), 1);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	pmu_reader_drain(reader, heard->last_ns + 1, false);
	assert_int_equal(heard->switches, 0);
	pmu_reader_drain(reader, UINT64_MAX, false);
}

static void test_the_real_kernel_tells_of_every_thread_in_order(void **state)
{
	const struct perf_event_attr dummy = { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY,
					       .exclude_kernel = 1 };
	struct pmu_event group[] = { { dummy }, { dummy, .joins_group = true } };
	struct child_work work = { .code = memfd_create("code", 0) };
	CLEANUP(pmu_events_deinit) struct pmu_events events;
	struct heard heard = { monotonic_ns() };
	struct stat facts;
	pthread_t thread;
	pid_t tid;

	group[1].attr.config = PERF_COUNT_SW_PAGE_FAULTS;
	group[1].attr.sample_period = 1;
	assert_int_equal(pipe(work.ready) | pipe(work.go) | fstat(work.code, &facts), 0);
	pid_t child = fork();

	if (!child && !close(work.go[1]) && !pthread_create(&thread, NULL, work_when_told, &work))
		pthread_join(thread, NULL);
	assert_int_equal(read(work.ready[0], &tid, sizeof(tid)), sizeof(tid));
	struct error *error = pmu_events_init(
		&events,
		&(struct pmu_request){ "a test", { .attach_pid = child }, group, 2, 64 << 10 });

	if (error && strstr(error->message, "no perf events")) { // as under qemu-user
		assert_int_equal(syscall(SYS_perf_event_open, &group[0], 0, -1, -1, 0), -1);
		assert_int_equal(errno, ENOSYS);
		error_free(error);
		kill(child, SIGKILL);
		pmu_events_deinit(&events);
		return;
	}
	if (error && (error->errnum == EACCES || error->errnum == EPERM)) {
		error_report(error);
		kill(child, SIGKILL);
		pmu_events_deinit(&events);
		skip();
	}
	assert_ok(error);
	follow(&events, child, &work, &heard);
	assert_int_equal(heard.mapper, tid);
	assert_int_equal(heard.inode, facts.st_ino);
	assert_true(heard.samples >= NAPS && heard.switches >= NAPS);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_FOLDER(test_terms_fill_their_bits),
		IN_FOLDER(test_a_bad_format_sets_nothing),
		cmocka_unit_test(test_rings_give_back_what_was_written),
		cmocka_unit_test(test_ticks_follow_a_slewed_clock),
		cmocka_unit_test(test_a_store_keeps_the_newest_and_tells_of_the_rest),
		cmocka_unit_test(test_a_store_bounds_its_pieces_and_their_sideband),
		IN_FOLDER(test_each_version_of_a_path_is_kept_or_disowned),
		IN_FOLDER(test_a_file_that_is_newer_than_its_mapping_is_disowned),
		cmocka_unit_test(test_the_real_kernel_tells_of_every_thread_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
