// patching SCENE: plays one scene, and prints "ok". Link it with --wrap=mprotect.
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include "../../../include/weft/xray.h"

#define TRACED __attribute__((xray_always_instrument, noinline))

enum {
	FUNCTIONS = 3,
	EVENTS = 2 * FUNCTIONS, // in one call of work()
	SPINNERS = 3,
	CYCLES = 2000,
	TRAP_FLAG = 0x100
};

static _Thread_local volatile int events;
static volatile long sink = 5;

TRACED long leaf(long value)
{
	return value * sink;
}

TRACED long tail(long value)
{
	return leaf(value + 1);
}

// The test may place this section in a segment of its own.
TRACED __attribute__((section("far_text"))) long outer(long value)
{
	return tail(value) + 2;
}

static void count(int32_t id, XRayEntryType type)
{
	assert(id >= 1 && id <= FUNCTIONS);
	assert(type == ENTRY ||
	       type == (__xray_function_address(id) == (uintptr_t)tail ? TAIL : EXIT));
	events++;
}

// Returns how many events it caused.
static int work(void)
{
	int before = events;

	assert(outer(sink) == 32);
	return events - before;
}

static int protections, refused_protection;
static void (*while_writable)(void);

int __real_mprotect(void *start, size_t size, int protection);

int __wrap_mprotect(void *start, size_t size, int protection)
{
	assert(protection & PROT_EXEC);
	if (++protections == refused_protection) {
		errno = EACCES;
		return -1;
	}
	int result = __real_mprotect(start, size, protection);
	void (*action)(void) = while_writable;

	while_writable = NULL;
	if (action)
		action();
	return result;
}

static bool has_writable_code(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4200];
	bool found = false;

	assert(maps);
	while (fgets(line, sizeof(line), maps))
		found |= strstr(line, " rwxp ") != NULL;
	fclose(maps);
	return found;
}

static void check_usable(void)
{
	assert(__xray_patch() == SUCCESS && work() == EVENTS);
	assert(__xray_unpatch() == SUCCESS && work() == 0);
	assert(!has_writable_code());
}

static atomic_bool stopping;
static atomic_int spinners_that_saw_events;

static void *spin(void *unused)
{
	while (!stopping && !work())
		;
	spinners_that_saw_events++;
	while (!stopping)
		work();
	return NULL;
}

static void *toggle(void *unused)
{
	for (int cycle = 0; cycle < CYCLES || spinners_that_saw_events < SPINNERS; cycle++) {
		int32_t id = 1 + cycle % FUNCTIONS;
		XRayPatchingStatus statuses[] = { __xray_patch(), __xray_unpatch_function(id),
						  __xray_unpatch(), __xray_patch_function(id) };

		for (int i = 0; i < 4; i++)
			assert(statuses[i] == SUCCESS || statuses[i] == ONGOING);
		__xray_set_handler(cycle % 8 == 3 ? NULL : count);
	}
	return NULL;
}

static void scene_threads(void)
{
	pthread_t spinners[SPINNERS], rival;

	for (int i = 0; i < SPINNERS; i++)
		pthread_create(&spinners[i], NULL, spin, NULL);
	pthread_create(&rival, NULL, toggle, NULL);
	toggle(NULL);
	pthread_join(rival, NULL);
	stopping = true;
	for (int i = 0; i < SPINNERS; i++)
		pthread_join(spinners[i], NULL);
	__xray_set_handler(count);
}

// Calls `each` after every instruction of `action`.
__attribute__((noinline)) static void step_through(void (*action)(void), void (*each)(int))
{
	signal(SIGTRAP, each);
	__builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
	action();
	__builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~TRAP_FLAG);
}

static volatile unsigned counts_seen;

static void run_sleds(int number)
{
	counts_seen |= 1 << work();
}

static void patch_and_unpatch(void)
{
	for (int round = 0; round < 2; round++)
		assert(__xray_patch() == SUCCESS && __xray_unpatch() == SUCCESS);
}

// The sleds must run in every state that patching takes them through.
static void scene_steps(void)
{
	step_through(patch_and_unpatch, run_sleds);
	assert(counts_seen == (2 << EVENTS) - 1);
}

static volatile bool unwinding;
static volatile int unwound;

static _Unwind_Reason_Code find_stepper(struct _Unwind_Context *context, void *found)
{
	*(bool *)found |= _Unwind_GetRegionStart(context) == (uintptr_t)step_through;
	return _URC_NO_REASON;
}

static void unwind(int number)
{
	bool found = false;

	if (!unwinding)
		return;
	_Unwind_Backtrace(find_stepper, &found);
	assert(found);
	unwound++;
}

static void work_unwinding(void)
{
	unwinding = true;
	work();
	__asm__ volatile("fld1"); // the trampolines' slow path
	work();
	__asm__ volatile("fstp %st");
	unwinding = false;
}

static void scene_unwind(void)
{
	assert(__xray_patch() == SUCCESS);
	step_through(work_unwinding, unwind);
	assert(events == 2 * EVENTS && unwound > events * 40);
}

static bool interfered;

static void *be_turned_away(void *unused)
{
	assert(__xray_patch() == ONGOING && __xray_unpatch() == ONGOING);
	assert(__xray_patch_function(1) == ONGOING && __xray_unpatch_function(1) == ONGOING);
	assert(work() == 0);
	return NULL;
}

static void interfere(void)
{
	pthread_t rival;
	int status;

	assert(has_writable_code());
	pthread_create(&rival, NULL, be_turned_away, NULL);
	pthread_join(rival, NULL);
	if (fork() == 0) {
		check_usable();
		_exit(0);
	}
	assert(wait(&status) > 0 && status == 0);
	interfered = true;
}

static void scene_ongoing(void)
{
	while_writable = interfere;
	assert(__xray_patch() == SUCCESS);
	assert(interfered && work() == EVENTS);
}

// Writable private pages count as data, so the kernel itself refuses.
static void scene_refused(void)
{
	struct rlimit usual;

	getrlimit(RLIMIT_DATA, &usual);
	struct rlimit tight = { 1, usual.rlim_max };

	setrlimit(RLIMIT_DATA, &tight);
	assert(__xray_patch() == FAILED && errno == ENOMEM);
	assert(__xray_patch_function(1) == FAILED && work() == 0);
	setrlimit(RLIMIT_DATA, &usual);
	assert(__xray_patch() == SUCCESS);
	setrlimit(RLIMIT_DATA, &tight);
	assert(__xray_unpatch() == FAILED && __xray_unpatch_function(1) == FAILED);
	assert(work() == EVENTS);
	setrlimit(RLIMIT_DATA, &usual);
}

static void scene_two_ranges(void)
{
	refused_protection = 2;
	assert(__xray_patch() == FAILED && errno == EACCES);
	assert(work() == 0 && !has_writable_code());
	protections = refused_protection = 0;
	assert(__xray_patch() == SUCCESS && protections == 4);
	assert(__xray_unpatch_function(1) == SUCCESS && protections == 6);
}

static void scene_one_range(void)
{
	assert(__xray_patch() == SUCCESS && protections == 2);
	assert(__xray_unpatch() == SUCCESS && protections == 4);
}

static void poke(uint8_t *code, uint8_t byte)
{
	void *page = (void *)((uintptr_t)code & -4096UL);

	__real_mprotect(page, 1, PROT_READ | PROT_WRITE | PROT_EXEC);
	*code = byte;
	__real_mprotect(page, 1, PROT_READ | PROT_EXEC);
}

static void scene_breakpoint(void)
{
	uint8_t *sled = (uint8_t *)leaf, first = *sled;

	poke(sled, 0xcc);
	assert(__xray_patch() == FAILED && errno == EBUSY && *sled == 0xcc);
	poke(sled, first);
	assert(work() == EVENTS - 2);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "threads", scene_threads },     { "steps", scene_steps },
		{ "unwind", scene_unwind },       { "ongoing", scene_ongoing },
		{ "refused", scene_refused },     { "two-ranges", scene_two_ranges },
		{ "one-range", scene_one_range }, { "breakpoint", scene_breakpoint },
	};

	assert(__xray_set_handler(count) && __xray_max_function_id() == FUNCTIONS);
	for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (strcmp(argv[1], scenes[i].name) == 0) {
			scenes[i].play();
			check_usable();
			puts("ok");
		}
	}
	return 0;
}
