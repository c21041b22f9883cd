// Walks this program's own stacks.
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <ucontext.h>

#include "symbols/unwind/backtrace.h"
#include "symbols/unwind/frame_rules.h"
#include "unit.h"

#define PLAIN __attribute__((noinline, no_sanitize("address", "undefined")))
// Against tail calls, and against the belief that libc leaves our variables alone.
#define BARRIER() __asm__ volatile("" ::: "memory")
#define OWN_RETURN_ADDRESS ((uint64_t)__builtin_return_address(0))
#define OWN_RETURN_SLOT ((uint64_t)__builtin_frame_address(0) + sizeof(uint64_t))

enum {
	TRAP_FLAG = 0x100,
	DEEP = 100000,
	SAMPLE_WORDS = 2048,
};

struct module {
	struct elf_file *file;
	struct unwind_table unwind;
	uint64_t load_bias;
};

static VECTOR(struct module) modules;

static struct {
	stack_frames frames;
	bool is_whole;
	uint64_t registers[BACKTRACE_REGISTERS];
} last;

static PLAIN bool read_own_word(void *context, uint64_t address, uint64_t *word)
{
	*word = *(const uint64_t *)address;
	return true;
}

static bool find_own_code(void *context, uint64_t address, struct loaded_code *code)
{
	VECTOR_FOR_EACH(module, &modules)
		if (elf_file_segment_at(module->file, address - module->load_bias)) {
			*code = (struct loaded_code){ module->file, &module->unwind,
						      module->load_bias };
			return true;
		}
	return false;
}

static struct backtrace_source own_source = { NULL, read_own_word, find_own_code };

static void walk_context(const ucontext_t *context)
{
	static const int order[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
				     REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
				     REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };

	for (size_t i = 0; i < BACKTRACE_REGISTERS; i++)
		last.registers[i] = (uint64_t)context->uc_mcontext.gregs[order[i]];
	last.frames.count = 0;
	last.is_whole = backtrace_walk(&own_source, last.registers, &last.frames);
}

static struct {
	uint64_t start, words[SAMPLE_WORDS];
} sample;

static PLAIN void walk_here(void)
{
	ucontext_t context = { 0 };

	getcontext(&context);
	walk_context(&context);
	sample.start = last.registers[UNWIND_STACK_POINTER];
	// The stack may end sooner.
	syscall(SYS_process_vm_readv, getpid(),
		&(struct iovec){ sample.words, sizeof(sample.words) }, 1,
		&(struct iovec){ (void *)sample.start, sizeof(sample.words) }, 1, 0);
}

struct call {
	uint64_t return_address, return_slot;
};

#define OWN_CALL ((struct call){ OWN_RETURN_ADDRESS, OWN_RETURN_SLOT })

static bool was_found(struct call call)
{
	for (size_t i = 0; i + 1 < last.frames.count; i++)
		if (last.frames.items[i].return_slot == call.return_slot &&
		    last.frames.items[i + 1].pc == call.return_address)
			return true;
	return false;
}

static size_t count_interrupted(void)
{
	size_t count = 0;

	VECTOR_FOR_EACH(frame, &last.frames)
		count += frame->was_interrupted;
	return count;
}

static struct call innermost;

static PLAIN void descend(size_t depth)
{
	if (depth) {
		descend(depth - 1);
	} else {
		innermost = OWN_CALL;
		walk_here();
	}
	BARRIER();
}

static void *descend_in_thread(void *depth)
{
	descend((size_t)depth);
	return NULL;
}

static size_t count_frames_at(size_t depth)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 64 << 20);
	assert_int_equal(pthread_create(&thread, &attributes, descend_in_thread, (void *)depth), 0);
	pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
	return last.frames.count;
}

static void finds_every_frame_up_to_the_limit(void **state)
{
	size_t shallow = count_frames_at(0);

	assert_int_equal(count_frames_at(DEEP), shallow + DEEP);
	assert_true(last.is_whole && was_found(innermost));
	assert_int_equal(count_interrupted(), 1);
	assert_int_equal(count_frames_at(BACKTRACE_FRAME_LIMIT), BACKTRACE_FRAME_LIMIT);
	assert_false(last.is_whole);
}

static struct call raiser;

static PLAIN void raise_from_here(int number)
{
	raiser = OWN_CALL;
	BARRIER();
	raise(number);
	BARRIER();
}

static void on_inner_signal(int number)
{
	descend(2);
}

static void on_outer_signal(int number)
{
	raise_from_here(SIGUSR2);
	BARRIER();
}

static void passes_nested_handlers_and_their_own_stack(void **state)
{
	// It lies above the frames that the handler interrupts.
	char room[1 << 17];
	stack_t before, stack = { room, 0, sizeof(room) };

	sigaltstack(&stack, &before);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_outer_signal }, NULL);
	sigaction(SIGUSR2,
		  &(struct sigaction){ .sa_handler = on_inner_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	raise_from_here(SIGUSR1);
	sigaltstack(&before, NULL);
	assert_true(last.is_whole && was_found(innermost) && was_found(raiser));
	assert_true(was_found(OWN_CALL));
	assert_true(innermost.return_slot - (uint64_t)room < sizeof(room));
	assert_int_equal(count_interrupted(), 3);
}

void return_from_signal(void);
void end_in_a_call(void (*callee)(void));
void realign_and_call(void (*callee)(void));
void call_without_rules(void (*callee)(void));

__asm__(".pushsection .text\n"
	"	nop\n"
	"return_from_signal:\n"
	"	mov $15, %rax; syscall\n"
	"call_without_rules:\n"
	"	push %rax; call *%rdi; pop %rax; ret\n"
	"end_in_a_call:\n"
	"	.cfi_startproc\n"
	"	push %rax; .cfi_adjust_cfa_offset 8\n"
	"	call *%rdi\n"
	"	.cfi_endproc\n"
	"	.cfi_startproc; .cfi_undefined %rip\n" // the next function, whose rules would
						       // mislead
	"	pop %rax; ret\n"
	"	.cfi_endproc\n"
	"realign_and_call:\n"
	"	.cfi_startproc\n"
	"	lea 8(%rsp), %r10; .cfi_def_cfa %r10, 0\n"
	"	and $-64, %rsp; push %r10; push %r10\n"
	"	.cfi_escape 0x0f, 3, 0x77, 8, 0x06\n" // the base is *(%rsp + 8)
	"	call *%rdi\n"
	"	mov (%rsp), %r10; .cfi_def_cfa %r10, 0\n"
	"	lea -8(%r10), %rsp; .cfi_def_cfa %rsp, 8\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".popsection");

static void passes_a_signal_return_that_has_no_rules(void **state)
{
	const uint64_t has_restorer = 0x04000000;
	uint64_t action[] = { (uint64_t)on_inner_signal, has_restorer, (uint64_t)return_from_signal,
			      0 };

	assert_int_equal(syscall(SYS_rt_sigaction, SIGUSR2, action, NULL, sizeof(uint64_t)), 0);
	raise_from_here(SIGUSR2);
	assert_true(last.is_whole && was_found(raiser));
	assert_int_equal(count_interrupted(), 2);
}

static void passes_a_call_at_the_very_end_of_a_function(void **state)
{
	end_in_a_call(walk_here);
	assert_true(last.is_whole && was_found(OWN_CALL));
}

static void stops_in_code_without_rules(void **state)
{
	call_without_rules(walk_here);
	assert_false(last.is_whole);
	assert_int_equal(last.frames.count, 2);
	assert_int_equal(VECTOR_LAST(&last.frames)->return_slot, 0);
}

static struct {
	struct call stepper;
	size_t steps, failures, in_vdso, in_plt;
} stepping;

static void on_step(int number, siginfo_t *info, void *context)
{
	struct loaded_code code;

	walk_context(context);
	uint64_t pc = last.registers[UNWIND_RETURN_ADDRESS];

	stepping.steps++;
	stepping.failures += !last.is_whole || !was_found(stepping.stepper);
	if (find_own_code(NULL, pc, &code))
		stepping.in_plt += elf_file_in_plt(code.file, pc - code.load_bias);
	else
		stepping.in_vdso++;
}

static PLAIN void leaf(void)
{
	stepping.steps += getppid() < 0; // its first call, which may be bound lazily
}

static PLAIN void step_through_calls(void)
{
	struct timespec now;

	stepping.stepper = OWN_CALL;
	__builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
	BARRIER();
	realign_and_call(leaf);
	timespec_get(&now, TIME_UTC);
	__builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~(uint64_t)TRAP_FLAG);
	BARRIER();
}

static void works_at_every_instruction_of_the_plt_the_loader_and_the_vdso(void **state)
{
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO },
		  NULL);
	step_through_calls();
	assert_true(stepping.in_plt && stepping.in_vdso && stepping.steps > 50);
	assert_int_equal(stepping.failures, 0);
}

struct damage {
	uint64_t seed;
	uint64_t words[SAMPLE_WORDS];
	struct unwind_table table;
	uint8_t rules[24];
	bool to_rules;
};

static bool read_damaged_word(void *context, uint64_t address, uint64_t *word)
{
	const struct damage *damage = context;
	uint64_t index = (address - sample.start) / sizeof(uint64_t);

	if (index < SAMPLE_WORDS)
		*word = damage->words[index];
	return index < SAMPLE_WORDS;
}

// Now and then, a function gets random rules, which often end in a random expression.
static bool find_damaged_code(void *context, uint64_t address, struct loaded_code *code)
{
	struct damage *damage = context;
	size_t size = random_below(&damage->seed, sizeof(damage->rules)) + 1;

	if (!find_own_code(NULL, address, code))
		return false;
	const struct unwind_entry *entry =
		unwind_table_find(code->unwind, address - code->load_bias);

	if (!entry || !damage->to_rules || random_below(&damage->seed, 2))
		return true;
	uint8_t *rules = damage->rules + sizeof(damage->rules) - size;

	for (size_t i = 0; i < size; i++)
		rules[i] = (uint8_t)random_below(&damage->seed, i % 2 ? 0x100 : 0x38);
	if (size > 3 && random_below(&damage->seed, 2))
		memcpy(rules, (uint8_t[]){ 0x16, UNWIND_RETURN_ADDRESS, (uint8_t)(size - 3) }, 3);
	damage->table.entries.count = 0;
	VECTOR_PUSH(&damage->table.entries, *entry)->rules = (struct unwind_rules){ rules, size };
	code->unwind = &damage->table;
	return true;
}

static void ends_on_damaged_stacks_and_rules(void **state)
{
	static struct damage damage = { .seed = 5 };
	struct backtrace_source source = { &damage, read_damaged_word, find_damaged_code };
	size_t whole = 0, rounds = 20000;

	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = on_inner_signal }, NULL);
	raise_from_here(SIGUSR2);
	for (size_t round = 0; round < rounds; round++) {
		memcpy(damage.words, sample.words, sizeof(damage.words));
		damage.to_rules = round % 2;
		for (size_t left = damage.to_rules ? 0 : round % 300; left; left--) {
			uint64_t other = sample.words[random_below(&damage.seed, SAMPLE_WORDS)];

			damage.words[random_below(&damage.seed, SAMPLE_WORDS)] =
				left % 2 ? other : random_any_width(&damage.seed);
		}
		last.frames.count = 0;
		whole += backtrace_walk(&source, last.registers, &last.frames);
		assert_in_range(last.frames.count, 1, BACKTRACE_FRAME_LIMIT);
		for (size_t i = 0; i + 1 < last.frames.count && !damage.to_rules; i++)
			assert_true(last.frames.items[i].return_slot);
	}
	assert_in_range(whole, 1, rounds - 1);
	unwind_table_deinit(&damage.table);
}

static void ends_on_a_signal_frame_that_leads_to_itself(void **state)
{
	ucontext_t context = { 0 };

	context.uc_mcontext.gregs[REG_RIP] = (greg_t)return_from_signal;
	context.uc_mcontext.gregs[REG_RSP] = (greg_t)&context;
	walk_context(&context);
	assert_false(last.is_whole);
	assert_int_equal(last.frames.count, 0);
}

static int add_module(struct dl_phdr_info *info, size_t size, void *context)
{
	const char *path = info->dlpi_name[0] ? info->dlpi_name : "/proc/self/exe";
	struct module module = { .load_bias = info->dlpi_addr };

	if (path[0] != '/')
		return 0;
	assert_ok(elf_file_open(open(path, O_RDONLY | O_CLOEXEC), path, &own_file_opener,
				&module.file));
	assert_ok(unwind_table_init(&module.unwind, module.file));
	VECTOR_PUSH(&modules, module);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_every_frame_up_to_the_limit),
		cmocka_unit_test(passes_nested_handlers_and_their_own_stack),
		cmocka_unit_test(passes_a_signal_return_that_has_no_rules),
		cmocka_unit_test(passes_a_call_at_the_very_end_of_a_function),
		cmocka_unit_test(stops_in_code_without_rules),
		cmocka_unit_test(works_at_every_instruction_of_the_plt_the_loader_and_the_vdso),
		cmocka_unit_test(ends_on_damaged_stacks_and_rules),
		cmocka_unit_test(ends_on_a_signal_frame_that_leads_to_itself),
	};

	own_source.vdso = getauxval(AT_SYSINFO_EHDR);
	dl_iterate_phdr(add_module, NULL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
