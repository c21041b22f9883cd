// Patches the sample library and the C library in this very process, and runs them against a
// probe that takes notes.
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "patch_sample.h"
#include "probe/stub_abi.h"

enum {
	FIRST_FUNCTION = 1000,
	NOTE_LIMIT = 64,
	ENTRY_SIZE = 16,
	HOOK_FLAG = 1 << 30,
};

struct note {
	uint64_t word, rax, top_of_stack;
};

struct patched {
	void *library;
	struct elf_file *file;
	struct patch_plan *plan;
	struct patch_placement placement;
};

volatile struct note notes[NOTE_LIMIT];
volatile uint32_t note_count;
volatile uint64_t sequel;
const uint32_t syscall_hook = HOOK_SYSCALL;
void event_entry(void), hook_entry(void);

// The word is at 8(%rsp) on entry, and the stub's own %rsp was 144 above that %rsp.
__asm__(".pushsection .text\n"
	"hook_entry:\n"
	"	pushf\n"
	"	push %rdx\n"
	"	mov syscall_hook(%rip), %edx\n"
	"	cmp %edx, 24(%rsp)\n"
	"	pop %rdx\n"
	"	cmove sequel(%rip), %rcx\n"
	"	orl $1 << 30, 16(%rsp)\n"
	"	popf\n"
	"event_entry:\n"
	"	pushf\n"
	"	push %rdx\n"
	"	push %rdi\n"
	"	mov note_count(%rip), %edx\n"
	"	incl note_count(%rip)\n"
	"	and $63, %edx\n"
	"	imul $24, %edx\n"
	"	lea notes(%rip), %rdi\n"
	"	add %rdx, %rdi\n"
	"	mov 32(%rsp), %rdx\n"
	"	mov %rdx, (%rdi)\n"
	"	mov %rax, 8(%rdi)\n"
	"	mov 168(%rsp), %rdx\n"
	"	mov %rdx, 16(%rdi)\n"
	"	pop %rdi\n"
	"	pop %rdx\n"
	"	popf\n"
	"	ret $136\n"
	".popsection");

static struct patched sample, libc;

static uint8_t *map_near(uint64_t address, size_t size)
{
	for (uint64_t distance = 1 << 20; distance < 1 << 30; distance += 1 << 20) {
		void *mapped =
			mmap((void *)(address - distance), size, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

		if (mapped != MAP_FAILED)
			return mapped;
	}
	abort();
}

static uint64_t put_far_jump(uint8_t *at, void (*target)(void))
{
	static const uint8_t jump_through_next_word[] = { 0xff, 0x25, 0, 0, 0, 0 };

	memcpy(at, jump_through_next_word, sizeof(jump_through_next_word));
	memcpy(at + sizeof(jump_through_next_word), &target, sizeof(target));
	return (uintptr_t)at;
}

static void write_edits(const struct patch_image *image)
{
	AUTO_CLOSE int memory = open("/proc/self/mem", O_RDWR);

	VECTOR_FOR_EACH(edit, &image->edits) {
		assert_memory_equal((void *)edit->address, edit->original, edit->size);
		assert_int_equal(pwrite(memory, image->edit_bytes.bytes + edit->offset, edit->size,
					(off_t)edit->address),
				 edit->size);
	}
}

static void patch(struct patched *patched, const char *name, const struct function_choice *choice)
{
	CLEANUP(patch_image_deinit) struct patch_image image = { 0 };
	struct link_map *loaded;

	patched->library = dlopen(name, RTLD_NOW);
	assert_non_null(patched->library);
	assert_int_equal(dlinfo(patched->library, RTLD_DI_LINKMAP, &loaded), 0);
	patched->file = open_elf(loaded->l_name);
	assert_ok(patch_plan_create(patched->file, false, choice, &patched->plan));
	uint8_t *area = map_near(loaded->l_addr, 2 * ENTRY_SIZE + patched->plan->stub_size);
	uint8_t *stubs = area + 2 * ENTRY_SIZE;

	patched->placement = (struct patch_placement){
		.load_bias = loaded->l_addr,
		.stub_address = (uintptr_t)stubs,
		.event_entry = put_far_jump(area, event_entry),
		.hook_entry = put_far_jump(area + ENTRY_SIZE, hook_entry),
		.first_function = FIRST_FUNCTION,
	};
	patch_image_init(&image, patched->plan, &patched->placement);
	assert_int_equal(image.stubs.size, patched->plan->stub_size);
	memcpy(stubs, image.stubs.bytes, image.stubs.size);
	write_edits(&image);
}

static int patch_both(void **state)
{
	static const char *const chosen[] = {
		"bare_exit@*",    "damaged_*@*",     "increment*@*",  "late_entry@*",
		"listed_twice@*", "loop_at_entry@*", "makecontext@*", "never_returns@*",
		"old_version@*",  "pops_argument@*", "uses_thunk@*",  "tail_recursion@*",
		"plain_*@*",
	};
	AUTO_FREE char *path = sample_path("patch_sample.so");
	CLEANUP(function_choice_deinit) struct function_choice choice = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(chosen); i++)
		pattern_init(VECTOR_PUSH(&choice.included, (struct pattern){ 0 }), chosen[i]);
	patch(&sample, path, &choice);
	patch(&libc, "libc.so.6", &(struct function_choice){ 0 });
	return 0;
}

static const struct planned_function *planned(const char *name)
{
	VECTOR_FOR_EACH(function, &sample.plan->functions)
		if (strcmp(function->symbol, name) == 0)
			return function;
	abort();
}

static uint64_t event(const char *name, enum site_kind kind)
{
	return site_word(FIRST_FUNCTION + (uint32_t)(planned(name) - sample.plan->functions.items),
			 kind);
}

static uint64_t hook(enum probe_hook kind)
{
	return HOOK_FLAG | kind;
}

// Through dlsym, so that no sanitizer stands in between.
static long call_in(const struct patched *patched, const char *name, long a, long b, long c)
{
	long (*function)(long, long, long) = dlsym(patched->library, name);

	assert_non_null(function);
	note_count = 0;
	return function(a, b, c);
}

static long call(const char *name, long argument)
{
	return call_in(&sample, name, argument, 0, 0);
}

static void expect_words(const uint64_t *words, size_t count)
{
	assert_int_equal(note_count, count);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(notes[i].word, words[i]);
}

#define EXPECT_NOTES(...)                                                                          \
	expect_words((const uint64_t[]){ __VA_ARGS__ },                                            \
		     sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

static void expect_plain_call(const char *name, long argument, long result)
{
	Dl_info caller = { 0 }, test = { 0 };

	assert_int_equal(call(name, argument), result);
	EXPECT_NOTES(event(name, SITE_ENTER), event(name, SITE_RETURN));
	assert_int_equal(notes[0].top_of_stack, notes[1].top_of_stack);
	assert_true(dladdr((void *)notes[0].top_of_stack, &caller) && dladdr(&sample, &test));
	assert_ptr_equal(caller.dli_fbase, test.dli_fbase);
}

static void sleds_report_with_the_return_address_on_top(void **state)
{
	expect_plain_call("increment", 10, 11);
	expect_plain_call("old_version", 10, 12);
	expect_plain_call("listed_twice", 10, 13);
}

static void exits_keep_their_form(void **state)
{
	expect_plain_call("uses_thunk", 10, 14);
	assert_int_equal(call("pushes_argument", 42), 42);
	EXPECT_NOTES(event("pops_argument", SITE_ENTER), event("pops_argument", SITE_RETURN));
}

static void conditional_tail_call_counts_only_when_taken(void **state)
{
	expect_plain_call("increment_if_odd", 4, 4);
	assert_int_equal(call("increment_if_odd", 5), 6);
	EXPECT_NOTES(event("increment_if_odd", SITE_ENTER), event("increment_if_odd", SITE_TAIL),
		     event("increment", SITE_ENTER), event("increment", SITE_RETURN));
	assert_int_equal(notes[1].top_of_stack, notes[0].top_of_stack);
}

static void tail_call_to_itself_is_a_call_and_a_loop_is_not(void **state)
{
	assert_int_equal(call("tail_recursion", 2), 0);
	EXPECT_NOTES(event("tail_recursion", SITE_ENTER), event("tail_recursion", SITE_TAIL),
		     event("tail_recursion", SITE_ENTER), event("tail_recursion", SITE_RETURN));
	expect_plain_call("loop_at_entry", 9, 0);
}

static void expect_tracing(const char *name, enum tracing tracing, const char *reason)
{
	assert_int_equal(planned(name)->tracing, tracing);
	assert_string_equal(planned(name)->reason, reason);
}

static void faulty_sleds_are_left_with_a_reason(void **state)
{
	expect_tracing("bare_exit", TRACING_ENTRY_ONLY, "an exit has no XRay sled");
	expect_tracing("damaged_exit", TRACING_ENTRY_ONLY, "an exit sled is damaged");
	expect_tracing("damaged_entry", TRACING_SKIPPED, "its entry sled is damaged");
	expect_tracing("late_entry", TRACING_SKIPPED, "its entry sled is not at its start");
	assert_int_equal(planned("never_returns")->tracing, TRACING_FULL);
	assert_int_equal(call("bare_exit", 0), 0);
	EXPECT_NOTES(event("bare_exit", SITE_ENTER_ONLY));
	assert_int_equal(call("damaged_entry", 0), 0x0123456789abcdef);
	assert_int_equal(note_count, 0);
}

static void displaced_code_reports_with_the_return_address_on_top(void **state)
{
	expect_plain_call("plain_early_call", 10, 17);
	expect_plain_call("plain_short_exit", 0, 1);
	expect_plain_call("plain_short_exit", 5, 2);
}

static void unsafe_code_is_left_with_a_reason(void **state)
{
	static const struct {
		const char *name;
		enum tracing tracing;
		const char *reason;
	} functions[] = {
		{ "plain_reads_itself", TRACING_SKIPPED, "its bytes are read as data" },
		{ "plain_restartable", TRACING_SKIPPED, "it holds a restartable sequence" },
		{ "plain_starts_in_frame", TRACING_SKIPPED, "it is not entered by a call" },
		{ "plain_undecodable", TRACING_SKIPPED, "its code cannot be decoded" },
		{ "plain_watched_syscall", TRACING_SKIPPED,
		  "a signal handler looks for its system call's address" },
		{ "plain_calculates", TRACING_ENTRY_ONLY,
		  "it jumps to addresses that it calculates" },
		{ "plain_holds_data", TRACING_ENTRY_ONLY,
		  "it holds bytes that no known path runs" },
		{ "plain_calls_inward", TRACING_ENTRY_ONLY, "it calls into its own middle" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(functions); i++) {
		expect_tracing(functions[i].name, functions[i].tracing, functions[i].reason);
		assert_int_equal(call(functions[i].name, 1), 0xc3);
		assert_int_equal(note_count, functions[i].tracing == TRACING_ENTRY_ONLY);
	}
}

static void hook_shares_a_displaced_entry(void **state)
{
	assert_int_equal(call("plain_hooked_at_once", -1), -EINVAL);
	EXPECT_NOTES(event("plain_hooked_at_once", SITE_ENTER), hook(HOOK_SYSCALL),
		     event("plain_hooked_at_once", SITE_RETURN));
	assert_int_equal(call("plain_hooked_soon", -1), -EINVAL);
	EXPECT_NOTES(event("plain_hooked_soon", SITE_ENTER), hook(HOOK_SYSCALL),
		     event("plain_hooked_soon", SITE_RETURN));
}

static void expect_hooked(const char *name, long argument, long result, enum probe_hook kind)
{
	assert_int_equal(call(name, argument), result);
	EXPECT_NOTES(hook(kind));
}

static void moved_instructions_do_the_same(void **state)
{
	expect_hooked("swapcontext", 1, 8, HOOK_SWAPCONTEXT);
	expect_hooked("setcontext", 1, 1, HOOK_SETCONTEXT);
	expect_hooked("setcontext", 0, 2, HOOK_SETCONTEXT);
	expect_hooked("__cxa_begin_catch", 0, 6, HOOK_STACK_MARK);
	assert_true(sample.plan->hooks_loader);
	call("_dl_debug_state", 0);
	EXPECT_NOTES(hook(HOOK_LOADER));
}

static void hook_shares_an_entry_sled(void **state)
{
	assert_int_equal(call("makecontext", 1), 6);
	EXPECT_NOTES(event("makecontext", SITE_ENTER), hook(HOOK_MAKECONTEXT),
		     event("makecontext", SITE_RETURN));
}

static void expect_untouched(const char *name, long argument, long result)
{
	assert_int_equal(call(name, argument), result);
	assert_int_equal(note_count, 0);
}

static void unsafe_and_needless_hooks_are_left_out(void **state)
{
	int not_cancelled = 0;

	expect_untouched("siglongjmp", 3, 9);
	expect_untouched("_Unwind_Resume", 3, 9);
	expect_untouched("_Unwind_ForcedUnwind", 3, 9);
	expect_untouched("_Unwind_RaiseException", 0, 8);
	expect_untouched("_Unwind_Resume_or_Rethrow", 0, 7);
	expect_untouched("unhooked_number", 0, getpid());
	expect_untouched("looks_like_syscall", 0, 0x050f0000009db8);
	assert_int_equal(call_in(&sample, "cancellable", (long)&not_cancelled, SYS_getpid, 0),
			 getpid());
	assert_int_equal(note_count, 0);
	assert_int_equal(sample.plan->missed_hooks.count, 1);
	assert_string_equal(sample.plan->missed_hooks.items[0], "setns");
}

static void expect_syscall(uint64_t number)
{
	EXPECT_NOTES(hook(HOOK_SYSCALL));
	assert_int_equal(notes[0].rax, number);
}

static void every_path_to_a_syscall_is_hooked(void **state)
{
	assert_int_equal(call("two_paths", 0), -EINVAL);
	expect_syscall(SYS_prctl);
	assert_int_equal(call("two_paths", 1), 0);
	expect_syscall(SYS_sigaltstack);
	assert_int_equal(call("number_from_argument", SYS_getpid), getpid());
	expect_syscall(SYS_getpid);
	assert_int_equal(call("without_unwind", 0), -EINVAL);
	expect_syscall(SYS_prctl);
	assert_int_equal(call("among_data", 0), -EINVAL);
	expect_syscall(SYS_prctl);
}

static long call_with_sequel(enum syscall_sequel wanted, const char *name, long argument)
{
	sequel = wanted;
	long result = call(name, argument);

	sequel = SEQUEL_NONE;
	return result;
}

static void sequels_run_once_and_keep_the_flags(void **state)
{
	assert_int_equal(call_with_sequel(SEQUEL_NONE, "keeps_flags", 0), 1);
	EXPECT_NOTES(hook(HOOK_SYSCALL));
	assert_int_equal(call_with_sequel(SEQUEL_EXEC, "keeps_flags", 0), 1);
	EXPECT_NOTES(hook(HOOK_SYSCALL), hook(HOOK_EXEC_FAILED));
	assert_int_equal(notes[1].rax, -EINVAL);
	assert_int_equal(call_with_sequel(SEQUEL_VFORK, "keeps_flags", 0), 1);
	EXPECT_NOTES(hook(HOOK_SYSCALL), hook(HOOK_VFORK_RETURNED));
	// A result of 0 stands for the child.
	assert_int_equal(call_with_sequel(SEQUEL_VFORK, "two_paths", 1), 0);
	EXPECT_NOTES(hook(HOOK_SYSCALL));
}

static void c_library_wrappers_are_hooked(void **state)
{
	static char *const no_arguments[] = { NULL };
	static const struct {
		const char *name;
		long first_argument, number;
	} wrappers[] = {
		{ "execve", 0, SYS_execve },    { "execveat", -1, SYS_execveat },
		{ "prctl", -1, SYS_prctl },     { "sigaltstack", 1, SYS_sigaltstack },
		{ "unshare", -1, SYS_unshare }, { "setns", -1, SYS_setns },
		{ "syscall", 9999, 9999 },
	};

	assert_int_equal(libc.plan->missed_hooks.count, 0);
	assert_int_equal(libc.plan->functions.count, 0);
	for (size_t i = 0; i < ARRAY_LENGTH(wrappers); i++) {
		assert_int_equal(
			(int)call_in(&libc, wrappers[i].name, wrappers[i].first_argument, 0, 0),
			-1);
		expect_syscall((uint64_t)wrappers[i].number);
	}
	call_in(&libc, "fexecve", 9999, (long)no_arguments, (long)no_arguments);
	expect_syscall(SYS_execveat);
	call_in(&libc, "getppid", 0, 0, 0);
	assert_int_equal(note_count, 0);
}

static void forget_notes(int signal_number)
{
	note_count = 0;
}

static void return_from_a_signal_is_not_hooked(void **state)
{
	assert_int_equal(
		sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = forget_notes }, NULL), 0);
	note_count = 1;
	raise(SIGUSR1);
	assert_int_equal(note_count, 0);
}

static int exit_in_child(void *exit_function)
{
	((void (*)(int))exit_function)(3);
	return 0;
}

static void clone_and_exit_are_hooked(void **state)
{
	static _Alignas(16) char stack[65536];
	int (*clone_function)(int (*)(void *), void *, int, void *) = dlsym(libc.library, "clone");
	void *exit_function = dlsym(libc.library, "_exit");
	int status = 0;

	note_count = 0;
	pid_t child = clone_function(exit_in_child, stack + sizeof(stack),
				     CLONE_VM | CLONE_VFORK | SIGCHLD, exit_function);

	EXPECT_NOTES(hook(HOOK_SYSCALL), hook(HOOK_SYSCALL));
	assert_int_equal(notes[0].rax, SYS_clone);
	assert_int_equal(notes[1].rax, SYS_exit_group);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(WEXITSTATUS(status), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sleds_report_with_the_return_address_on_top),
		cmocka_unit_test(exits_keep_their_form),
		cmocka_unit_test(conditional_tail_call_counts_only_when_taken),
		cmocka_unit_test(tail_call_to_itself_is_a_call_and_a_loop_is_not),
		cmocka_unit_test(faulty_sleds_are_left_with_a_reason),
		cmocka_unit_test(displaced_code_reports_with_the_return_address_on_top),
		cmocka_unit_test(unsafe_code_is_left_with_a_reason),
		cmocka_unit_test(hook_shares_a_displaced_entry),
		cmocka_unit_test(moved_instructions_do_the_same),
		cmocka_unit_test(hook_shares_an_entry_sled),
		cmocka_unit_test(unsafe_and_needless_hooks_are_left_out),
		cmocka_unit_test(every_path_to_a_syscall_is_hooked),
		cmocka_unit_test(sequels_run_once_and_keep_the_flags),
		cmocka_unit_test(c_library_wrappers_are_hooked),
		cmocka_unit_test(return_from_a_signal_is_not_hooked),
		cmocka_unit_test(clone_and_exit_are_hooked),
	};

	return cmocka_run_group_tests(tests, patch_both, NULL);
}
