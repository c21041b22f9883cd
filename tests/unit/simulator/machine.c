#include "machine.h"

#include "../unit.h"
#include "base/memory.h"

enum {
	BURST_MAX = 300,
	OVERFLOW_MAX = 60,
	TRAPS_MAX = 3,
	SYSCALL_SIZE = 2,
};

static bool one_in(struct machine *machine, unsigned count)
{
	return count && !random_below(&machine->random, count);
}

static bool is_kernel(uint64_t address)
{
	return address >> 63;
}

static struct machine_frame *top(const struct machine *machine)
{
	return VECTOR_LAST(&machine->cpu->thread->frames);
}

// During an overflow, packets go nowhere.
static struct encoder *out(struct machine *machine)
{
	return machine->cpu->overflow_left ? &machine->void_encoder : &machine->cpu->encoder;
}

static void end_call(struct machine_thread *thread, struct machine_frame *frame, enum exit_how how)
{
	if (frame->call == NO_CALL)
		return;

	const char *function = thread->events.items[frame->call].function;

	VECTOR_PUSH(&thread->events, (struct true_event){ function, true, how });
	frame->call = NO_CALL;
}

static void push(struct machine_thread *thread, struct machine_frame frame)
{
	frame.call = NO_CALL;
	VECTOR_PUSH(&thread->frames, frame);
}

static uint64_t pop(struct machine_thread *thread, enum exit_how how)
{
	end_call(thread, VECTOR_LAST(&thread->frames), how);
	return thread->frames.items[--thread->frames.count].return_address;
}

// A function that begins there takes over the top frame.
static void go_to(struct machine *machine, uint64_t address)
{
	struct machine_thread *thread = machine->cpu->thread;
	struct true_event entry = { program_step(machine->program, address)->function,
				    .caller = NO_CALL, .is_lost = machine->cpu->overflow_left };

	thread->ip = address;
	if (!entry.function || (is_kernel(address) && machine->setup.kernel == KERNEL_UNKNOWN))
		return;
	end_call(thread, top(machine), EXIT_TAIL);
	for (size_t i = thread->frames.count; entry.caller == NO_CALL && i-- > 0;)
		entry.caller = thread->frames.items[i].call;
	top(machine)->call = (long)thread->events.count;
	top(machine)->jump_address = 0;
	VECTOR_PUSH(&thread->events, entry);
}

// Deep in the stack it is the one that calls none.
static uint64_t any_function(struct machine *machine, uint64_t from)
{
	const struct space *space =
		is_kernel(from) ? &machine->program->kernel : &machine->program->user;

	if (machine->cpu->thread->frames.count > machine->depth_limit ||
	    one_in(machine, is_kernel(from) ? 2 : 4))
		return *VECTOR_LAST(&space->functions);
	return space->functions.items[random_below(&machine->random, space->functions.count)];
}

static size_t count_traps(const struct machine_thread *thread)
{
	size_t count = 0;

	VECTOR_FOR_EACH(frame, &thread->frames)
		count += frame->is_trap || frame->is_signal;
	return count;
}

static void add_turn(struct machine *machine, const struct machine_thread *thread)
{
	VECTOR_PUSH(&machine->turns,
		    (struct turn){ (int32_t)(machine->cpu - machine->cpus),
				   FIRST_TID + (int32_t)(thread - machine->threads),
				   ++machine->tsc });
	encode_tsc(out(machine), machine->tsc);
}

// It may be the one that runs.
static struct machine_thread *pick_thread(struct machine *machine)
{
	struct machine_thread *thread = &machine->threads[random_below(&machine->random, THREADS)];

	if (!machine->setup.switches || thread->is_running || machine->cpu->overflow_left)
		thread = machine->cpu->thread;
	thread->is_running = true;
	add_turn(machine, thread);
	return thread;
}

static void switch_to(struct cpu *cpu, struct machine_thread *thread)
{
	cpu->thread->is_running = false;
	cpu->thread = thread;
	thread->is_running = true;
}

// The thread goes on at its `ip`, unless it begins or takes a signal.
static void return_to_user(struct machine *machine)
{
	struct machine_thread *thread = machine->cpu->thread;
	uint64_t handler = any_function(machine, 0);

	if (!thread->frames.count) {
		push(thread, (struct machine_frame){ 0 });
		go_to(machine, machine->program->start);
		VECTOR_LAST(&thread->events)->is_lost |= thread->is_cut_off;
	} else if (one_in(machine, machine->setup.signal_every) && handler != thread->ip &&
		   !thread->is_cut_off && count_traps(thread) < TRAPS_MAX) {
		push(thread, (struct machine_frame){ thread->ip, .is_signal = true });
		push(thread, (struct machine_frame){ machine->program->restorer });
		go_to(machine, handler);
	}
}

static void pass_through_kernel(struct machine *machine, uint64_t resume_address)
{
	machine->cpu->thread->ip = resume_address;
	encode_ip(out(machine), TIP_PGD, 0);
	if (one_in(machine, 20))
		encode_psb(out(machine), machine->tsc, 0);
	switch_to(machine->cpu, pick_thread(machine));
	return_to_user(machine);
	encode_ip(out(machine), TIP_PGE, machine->cpu->thread->ip);
}

static void trap(struct machine *machine, uint64_t entry, uint64_t resume_address)
{
	if (machine->setup.kernel == KERNEL_UNTRACED) {
		pass_through_kernel(machine, resume_address);
		return;
	}
	push(machine->cpu->thread, (struct machine_frame){ resume_address, .is_trap = true });
	push(machine->cpu->thread, (struct machine_frame){ 0 });
	go_to(machine, entry);
	if (entry == machine->program->irq_entry)
		encode_ip(out(machine), TIP, entry);
	else
		encode_target(out(machine), entry);
}

static void leave_kernel(struct machine *machine)
{
	struct machine_thread *thread = machine->cpu->thread;

	pop(thread, EXIT_RETURN);
	thread->ip = thread->frames.count ? pop(thread, EXIT_RETURN) : 0;
	if (!is_kernel(thread->ip))
		return_to_user(machine);
	encode_target(out(machine), thread->ip);
}

// The stack's depth after it, or 0. Of calls that used setjmp at one place, it takes the innermost.
static size_t find_setjmp(const struct machine_thread *thread, bool is_outermost)
{
	uint64_t address = 0;

	VECTOR_FOR_EACH(frame, &thread->frames)
		if (frame->jump_address && !(address && is_outermost))
			address = frame->jump_address;
	for (size_t depth = thread->frames.count; address && depth > 0; depth--)
		if (thread->frames.items[depth - 1].jump_address == address)
			return depth;
	return 0;
}

static size_t find_catcher(const struct machine_thread *thread)
{
	for (size_t depth = thread->frames.count;
	     depth-- > 0 && !thread->frames.items[depth].is_signal;)
		if (thread->frames.items[depth].pad)
			return depth;
	return 0;
}

static void unwind(struct machine *machine, const struct step *step)
{
	struct machine_thread *thread = machine->cpu->thread;
	bool is_throw = step->action == DO_THROW;
	size_t depth = is_throw ? find_catcher(thread) : find_setjmp(thread, one_in(machine, 2));

	thread->ip = is_throw ? thread->frames.items[depth].pad
			      : thread->frames.items[depth - 1].jump_address;
	while (thread->frames.count > depth)
		pop(thread, EXIT_UNWOUND);
	encode_target(out(machine), thread->ip);
}

static void branch(struct machine *machine, const struct step *step, bool is_taken)
{
	encode_bit(out(machine), is_taken);
	if (is_taken && step->action == DO_TAIL_BRANCH)
		go_to(machine, step->target);
	else if (is_taken)
		machine->cpu->thread->ip = step->target;
}

static void call(struct machine *machine, const struct step *step, uint64_t target)
{
	if (step->action == DO_SETJMP)
		top(machine)->jump_address = step->end;
	push(machine->cpu->thread, (struct machine_frame){ step->end, .pad = step->pad });
	encode_call(out(machine), step->end);
	if (step->action == DO_INDIRECT_CALL)
		encode_target(out(machine), target);
	go_to(machine, target);
}

// It begins just after a packet, so that there is no doubt about what is lost.
static void consider_overflow(struct machine *machine)
{
	if (machine->cpu->overflow_left || !one_in(machine, machine->setup.overflow_every))
		return;
	encode_bytes(out(machine), NULL, 0);
	machine->cpu->overflow_left = 1 + random_below(&machine->random, OVERFLOW_MAX);
	machine->cpu->thread->overflows++;
}

static void take_return(struct machine *machine)
{
	struct machine_thread *thread = machine->cpu->thread;

	thread->ip = pop(thread, EXIT_RETURN);
	encode_return(out(machine), thread->ip);
	if (thread->ip == machine->program->ret_from_fork) {
		push(thread, (struct machine_frame){ 0 });
		go_to(machine, thread->ip);
	}
	consider_overflow(machine);
}

static void jump_to_any(struct machine *machine, const struct step *step)
{
	uint64_t target = any_function(machine, step->address);

	(step->action == DO_RETURN_JUMP ? encode_return : encode_target)(out(machine), target);
	go_to(machine, target);
}

static void run_transaction(struct machine *machine, const struct step *step)
{
	ENCODE(out(machine), "\x99\x21");
	encode_ip(out(machine), FUP, step->address);
	if (one_in(machine, 2))
		return;
	ENCODE(out(machine), "\x99\x22");
	encode_ip(out(machine), FUP, step->end);
	encode_ip(out(machine), TIP, machine->cpu->thread->ip = step->target);
}

static void switch_task(struct machine *machine, const struct step *step)
{
	switch_to(machine->cpu, machine->cpu->next);
	if (!machine->cpu->thread->frames.count)
		push(machine->cpu->thread,
		     (struct machine_frame){ machine->program->ret_from_fork });
	go_to(machine, step->target);
}

static void execute_service(struct machine *machine, const struct step *step)
{
	struct machine_thread *thread = machine->cpu->thread;
	uint64_t entry = machine->program->syscall_entry;

	if (step->action == DO_SYSCALL) {
		trap(machine, entry, one_in(machine, 10) ? step->end - SYSCALL_SIZE : step->end);
	} else if (step->action == DO_SIGRETURN) {
		thread->is_cut_off = machine->setup.loses_calls;
		trap(machine, entry, pop(thread, EXIT_RETURN));
	} else if (step->action == DO_LEAVE_KERNEL) {
		leave_kernel(machine);
	} else if (step->action == DO_PICK_TASK) {
		machine->cpu->next = pick_thread(machine);
		branch(machine, step, false);
	} else {
		switch_task(machine, step);
	}
}

static void execute(struct machine *machine, const struct step *step)
{
	struct machine_thread *thread = machine->cpu->thread;

	thread->ip = step->end;
	switch (step->action) {
	case DO_NOTHING:
		break;
	case DO_BRANCH:
	case DO_TAIL_BRANCH:
		branch(machine, step, one_in(machine, 3));
		break;
	case DO_CHECK_JUMP:
		branch(machine, step, !find_setjmp(thread, false));
		break;
	case DO_CHECK_THROW:
		branch(machine, step, !find_catcher(thread));
		break;
	case DO_SWITCH:
		encode_target(out(machine), thread->ip = step->target);
		break;
	case DO_BARE_CALL:
		encode_call(out(machine), step->end);
		thread->ip = step->target;
		break;
	case DO_JUMP:
		thread->ip = step->target;
		break;
	case DO_TAIL_JUMP:
		go_to(machine, step->target);
		break;
	case DO_CALL:
	case DO_SETJMP:
	case DO_INDIRECT_CALL:
		call(machine, step, step->target ?: any_function(machine, step->address));
		break;
	case DO_INDIRECT_JUMP:
	case DO_RETURN_JUMP:
		jump_to_any(machine, step);
		break;
	case DO_RETURN:
		take_return(machine);
		break;
	case DO_LONGJMP:
	case DO_THROW:
		unwind(machine, step);
		break;
	case DO_XBEGIN:
		run_transaction(machine, step);
		break;
	default:
		execute_service(machine, step);
		break;
	}
}

// Packets that do not move the flow. Some have a FUP, which a decoder could take for an interrupt.
static void add_noise(struct machine *machine, uint64_t ip)
{
#define NOISE(literal, has_fup)                                                                    \
	{                                                                                          \
		literal, sizeof(literal) - 1, has_fup                                              \
	}
	static const struct {
		const char *bytes;
		size_t size;
		bool has_fup;
	} noises[] = {
		NOISE("\0\0\0", false),                                      // PAD
		NOISE("\x59\x02", false),                                    // MTC
		NOISE("\x1b", false),                                        // CYC
		NOISE("\x27\x82", false),                                    // CYC
		NOISE("\x07\x03\x02", false),                                // CYC
		NOISE("\x02\x03\x1d\0", false),                              // CBR
		NOISE("\x02\x43\x00\x1a\x09\0\0\0", false),                  // PIP
		NOISE("\x02\x12\x02\x82\x02\x82", false),                    // PTW
		NOISE("\x02\xb2\x0d\x0d\x0d\x0d\x0d\x0d\x0d\x0d", true),     // PTW
		NOISE("\x02\xc2\1\0\0\0\1\0\0\0\x02\x22\0\0\x02\xe2", true), // MWAIT, PWRE, EXSTOP
		NOISE("\x02\x62\x02\xa2\0\0\0\0\0", false),                  // EXSTOP, PWRX
		NOISE("\x02\x53\0\1\2\3\4\5\6\7\7\x02\x13\x81\x0e", true),   // EVD, CFE
		NOISE("\x02\x63\x81\x04\1\2\3\4\x0c\1\2\3\4\x02\xb3", true), // BBP, BIP, BIP, BEP
		NOISE("\x02\x63\x01\x04\1\2\3\4\5\6\7\7\x02\x33", false),    // BBP, BIP, BEP
		NOISE("\x99\x20", true),                                     // a commit
		NOISE("\x99\x05", true),     // interrupts are enabled
		NOISE("\xd9\x80\x01", true), // TRIG
	};
	size_t i = random_below(&machine->random, ARRAY_LENGTH(noises));

	encode_bytes(out(machine), noises[i].bytes, noises[i].size);
	if (noises[i].has_fup)
		encode_ip(out(machine), FUP, ip);
}

static void end_overflow(struct machine *machine)
{
	machine->cpu->overflow_left = 0;
	machine->cpu->thread->is_cut_off = true;
	encode_tsc(out(machine), machine->tsc);
	encode_overflow(out(machine), machine->cpu->thread->ip);
}

static void note_stub(struct machine_thread *thread)
{
	long call = VECTOR_LAST(&thread->frames)->call;

	if (call != NO_CALL && !thread->events.items[call].left_at)
		thread->events.items[call].left_at = thread->events.count;
}

static void take_step(struct machine *machine)
{
	struct cpu *cpu = machine->cpu;
	const struct step *step = program_step(machine->program, cpu->thread->ip);

	machine->tsc++;
	cpu->thread->is_cut_off &= is_kernel(step->address);
	if (cpu->overflow_left == 1)
		end_overflow(machine);
	if (step->is_stub)
		note_stub(cpu->thread);
	cpu->overflow_left -= cpu->overflow_left > 1;
	if (one_in(machine, machine->setup.psb_every))
		encode_psb(out(machine), machine->tsc, step->address);
	if (one_in(machine, machine->setup.noise_every))
		add_noise(machine, step->address);
	if (one_in(machine, machine->setup.interrupt_every) && !step->is_atomic &&
	    count_traps(cpu->thread) < TRAPS_MAX) {
		encode_ip(out(machine), FUP, step->address);
		trap(machine, machine->program->irq_entry, step->address);
		return;
	}
	machine->instructions += !cpu->overflow_left && !(is_kernel(step->address) &&
							  machine->setup.kernel == KERNEL_UNKNOWN);
	execute(machine, step);
}

// It stops neither in a switch nor in an overflow.
static void run_burst(struct machine *machine, uint64_t count)
{
	const struct cpu *cpu = machine->cpu;

	while (count || cpu->overflow_left ||
	       program_step(machine->program, cpu->thread->ip)->action == DO_SWITCH_TASK) {
		take_step(machine);
		count -= count > 0;
	}
}

void machine_run(struct machine *machine, unsigned instructions)
{
	for (machine->cpu = machine->cpus; machine->cpu < machine->cpus + CPUS; machine->cpu++) {
		encode_psb(out(machine), ++machine->tsc, 0);
		add_turn(machine, machine->cpu->thread);
		if (!machine->cpu->thread->frames.count)
			return_to_user(machine);
		encode_ip(out(machine), TIP_PGE, machine->cpu->thread->ip);
	}
	for (uint64_t end = machine->tsc + instructions; machine->tsc < end;) {
		machine->cpu = &machine->cpus[random_below(&machine->random, CPUS)];
		machine->depth_limit = one_in(machine, 2) ? 10 : 150;
		run_burst(machine, random_below(&machine->random, BURST_MAX));
	}
	for (machine->cpu = machine->cpus; machine->cpu < machine->cpus + CPUS; machine->cpu++) {
		encode_ip(out(machine), FUP, machine->cpu->thread->ip);
		encode_ip(out(machine), TIP_PGD, 0);
	}
	for (size_t i = 0; i < THREADS; i++)
		machine->threads[i].is_cut_off = machine->threads[i].events.count > 0;
}

void machine_finish(struct machine *machine)
{
	for (struct machine_thread *thread = machine->threads; thread < machine->threads + THREADS;
	     thread++)
		while (thread->frames.count)
			pop(thread, EXIT_UNFINISHED);
}

void machine_init(struct machine *machine, const struct program *program,
		  struct machine_setup setup, uint64_t seed)
{
	*machine = (struct machine){ program, setup, seed };
	for (size_t i = 0; i < CPUS; i++) {
		machine->cpus[i] = (struct cpu){ setup.encoder, &machine->threads[i] };
		machine->threads[i].is_running = true;
	}
}

void machine_deinit(struct machine *machine)
{
	for (size_t i = 0; i < THREADS; i++) {
		VECTOR_DEINIT(&machine->threads[i].frames);
		VECTOR_DEINIT(&machine->threads[i].events);
	}
	for (size_t i = 0; i < CPUS; i++)
		encoder_deinit(&machine->cpus[i].encoder);
	encoder_deinit(&machine->void_encoder);
	VECTOR_DEINIT(&machine->turns);
}
