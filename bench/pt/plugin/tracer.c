#include "tracer.h"

enum {
	TRACERS_MAX = 4096,
	OVERFLOW_MEAN_CYCLES = 1000
};

static const uint64_t HASH_FACTOR = 0x100000001b3;

static struct tracer *tracers[TRACERS_MAX];
static unsigned tracer_count;

struct tracer *tracer_create(int cpu, int tid)
{
	if (tracer_count == TRACERS_MAX)
		die("there are more than %d streams", TRACERS_MAX);
	struct tracer *tracer = allocate(sizeof(*tracer));

	journal("stream %u %d %d", tracer_count, cpu, tid);
	packets_open(&tracer->out, tracer_count);
	if (settings.keep_addresses)
		tracer->addresses = create_output("truth.%u", tracer_count);
	tracer->next_overflow = random_cycle(settings.overflow_every);
	tracers[tracer_count++] = tracer;
	return tracer;
}

void tracer_close_all(void)
{
	for (unsigned i = 0; i < tracer_count; i++) {
		packets_close(&tracers[i]->out);
		if (tracers[i]->addresses)
			close_output(tracers[i]->addresses);
		journal("total %u %lu %lu", i, tracers[i]->count, tracers[i]->hash);
	}
}

static uint64_t mtc_number(void)
{
	return tsc_at(cycles) / settings.tsc_per_crystal >> settings.mtc_period;
}

static void schedule_mtc(struct tracer *tracer)
{
	uint64_t tsc = ((mtc_number() + 1) << settings.mtc_period) * settings.tsc_per_crystal;

	tracer->next_mtc = settings.mtc ? first_cycle_at(tsc) : NEVER;
}

static void add_mtc(struct tracer *tracer)
{
	packets_add(&tracer->out, (struct pt_packet){ .type = ppt_mtc,
						      .payload.mtc.ctc = (uint8_t)mtc_number() });
	schedule_mtc(tracer);
}

static void add_time(struct tracer *tracer)
{
	uint64_t tsc = tsc_at(cycles), low_bits = tsc & ((1ULL << 56) - 1);
	struct pt_packet_tma tma = { .ctc = (uint16_t)(tsc / settings.tsc_per_crystal),
				     .fc = (uint16_t)(tsc % settings.tsc_per_crystal) };

	if (settings.tsc)
		packets_add(&tracer->out,
			    (struct pt_packet){ .type = ppt_tsc, .payload.tsc.tsc = low_bits });
	if (settings.tsc && settings.mtc)
		packets_add(&tracer->out,
			    (struct pt_packet){ .type = ppt_tma, .payload.tma = tma });
	packets_add(&tracer->out,
		    (struct pt_packet){ .type = ppt_cbr,
					.payload.cbr.ratio = (uint8_t)settings.core_ratio });
	schedule_mtc(tracer);
}

static void add_mode(struct tracer *tracer)
{
	struct pt_packet_mode tsx = { .leaf = pt_mol_tsx };
	struct pt_packet_mode exec = { .leaf = pt_mol_exec, .bits.exec.csl = 1 };

	if (tracer->is_enabled)
		packets_add(&tracer->out,
			    (struct pt_packet){ .type = ppt_mode, .payload.mode = tsx });
	packets_add(&tracer->out, (struct pt_packet){ .type = ppt_mode, .payload.mode = exec });
	tracer->owes_mode = false;
}

void tracer_set_cr3(struct tracer *tracer, uint64_t cr3)
{
	tracer->cr3 = cr3;
	if (!tracer->overflow_end)
		packets_add(&tracer->out,
			    (struct pt_packet){ .type = ppt_pip, .payload.pip.cr3 = cr3 });
}

static void add_psb(struct tracer *tracer, uint64_t ip)
{
	packets_add(&tracer->out, (struct pt_packet){ .type = ppt_psb });
	tracer->next_psb = tracer->out.size + settings.psb_bytes;
	tracer->return_count = 0;
	tracer->owes_mode = true;
	if (tracer->is_enabled) {
		add_mode(tracer);
		packets_add_ip(&tracer->out, ppt_fup, ip);
	}
	if (tracer->cr3)
		tracer_set_cr3(tracer, tracer->cr3);
	add_time(tracer);
	packets_add(&tracer->out, (struct pt_packet){ .type = ppt_psbend });
}

void tracer_start(struct tracer *tracer)
{
	tracer->return_count = 0;
	tracer->owes_mode = true;
	tracer->out.last_cyc = cycles;
	if (tracer->out.size >= tracer->next_psb)
		add_psb(tracer, 0);
	else
		add_time(tracer);
}

void tracer_stop(struct tracer *tracer)
{
	packets_flush(&tracer->out);
	journal("aux %u %lu %lu", tracer->out.stream, tracer->reported,
		tracer->out.size - tracer->reported);
	tracer->reported = tracer->out.size;
}

void tracer_wait(struct tracer *tracer, uint64_t duration)
{
	uint64_t end = cycles + duration;

	while (tracer->next_mtc <= end) {
		if (cycles < tracer->next_mtc)
			cycles = tracer->next_mtc;
		add_mtc(tracer);
	}
	cycles = end;
	if (tracer->out.size >= tracer->next_psb)
		add_psb(tracer, 0);
}

// Packets are enabled afterwards unless `ip` is 0.
static void end_overflow(struct tracer *tracer, uint64_t ip)
{
	journal("overflow %u %lu %lu", tracer->out.stream, tracer->count, tracer->lost);
	tracer->overflow_end = tracer->lost = 0;
	tracer->next_overflow = random_cycle(settings.overflow_every);
	tracer->return_count = 0;
	tracer->is_enabled = ip;
	schedule_mtc(tracer);
	packets_add(&tracer->out, (struct pt_packet){ .type = ppt_ovf });
	if (ip)
		packets_add_ip(&tracer->out, ppt_fup, ip);
}

static void enable(struct tracer *tracer, uint64_t ip)
{
	if (tracer->owes_mode)
		add_mode(tracer);
	packets_add_ip(&tracer->out, ppt_tip_pge, ip);
	tracer->is_enabled = true;
}

void tracer_arrive(struct tracer *tracer, uint64_t ip)
{
	if (tracer->overflow_end) {
		if (cycles >= tracer->overflow_end)
			end_overflow(tracer, ip);
		return;
	}
	if (!tracer->is_enabled)
		enable(tracer, ip);
	if (cycles >= tracer->next_mtc)
		add_mtc(tracer);
	if (tracer->out.size >= tracer->next_psb)
		add_psb(tracer, ip);
}

static void push_return(struct tracer *tracer, uint64_t address)
{
	tracer->returns[++tracer->return_top % RETURN_STACK_SIZE] = address;
	if (tracer->return_count < RETURN_STACK_SIZE)
		tracer->return_count++;
}

// Every near return pops, whether or not it goes where its call said. 0 if the stack is empty.
static uint64_t pop_return(struct tracer *tracer)
{
	if (!tracer->return_count)
		return 0;
	tracer->return_count--;
	return tracer->returns[tracer->return_top-- % RETURN_STACK_SIZE];
}

static void transfer(struct tracer *tracer, uint64_t next)
{
	packets_add_ip(&tracer->out, next ? ppt_tip : ppt_tip_pgd, next);
	tracer->is_enabled = next;
}

// Returns whether the branch left a mark in the stream.
static bool add_branch(struct tracer *tracer, const struct instruction *branch, uint64_t next)
{
	switch (branch->kind) {
	case CONDITIONAL:
		packets_add_bit(&tracer->out, next != branch->end);
		return true;
	case CALL:
		if (next != branch->end)
			push_return(tracer, branch->end);
		return false;
	case INDIRECT_CALL:
		push_return(tracer, branch->end);
		packets_add_deferrable_tip(&tracer->out, next);
		return true;
	case INDIRECT_JUMP:
		packets_add_deferrable_tip(&tracer->out, next);
		return true;
	case RETURN:
		// Its TIP is never deferred, or a decoder would take the next bit for it.
		if (pop_return(tracer) == next && settings.return_compression)
			packets_add_bit(&tracer->out, true);
		else
			transfer(tracer, next);
		return true;
	case FAR:
		transfer(tracer, next);
		return next;
	default:
		return false;
	}
}

void tracer_retire(struct tracer *tracer, const struct instruction *instruction, uint64_t next)
{
	if (!can_lead_to(instruction, next))
		die("nothing explains the step from %#lx to %#lx", instruction->address, next);
	cycles++;
	if (tracer->overflow_end) {
		tracer->lost++;
		if (!next)
			end_overflow(tracer, 0);
		return;
	}
	tracer->count++;
	tracer->hash = (tracer->hash ^ instruction->address) * HASH_FACTOR;
	if (tracer->addresses)
		fwrite_unlocked(&instruction->address, sizeof(uint64_t), 1, tracer->addresses);
	// An overflow begins just after a mark, so that there is no doubt about what was lost.
	if (instruction->kind != PLAIN && add_branch(tracer, instruction, next) &&
	    cycles >= tracer->next_overflow) {
		packets_flush(&tracer->out);
		tracer->overflow_end = random_cycle(OVERFLOW_MEAN_CYCLES);
	}
}

void tracer_interrupt(struct tracer *tracer, uint64_t ip, uint64_t next)
{
	if (!tracer->overflow_end) {
		packets_add_ip(&tracer->out, ppt_fup, ip);
		transfer(tracer, next);
	} else if (!next) {
		end_overflow(tracer, 0);
	}
}
