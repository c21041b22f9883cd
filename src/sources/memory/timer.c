// The route that needs no PMU: a timer's samples of the registers, and the instruction that had
// just run.
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "memory/timer/outlines.h"
#include "sources/cpu.h"
#include "sources/memory/naming.h"
#include "sources/memory/settings.h"
#include "trace/write/sample_writer.h"

// Which of perf's registers a sample holds. They come in the order of their bits.
struct register_layout {
	instruction_decoder *decode;
	uint64_t mask;
	const uint8_t *numbers; // as the decoder has them; or NULL if they are the same
	uint8_t stack_pointer;
};

// ax, bx, cx, dx, si, di, bp, sp, and r8 to r15.
static const struct register_layout x86_64_layout = {
	decode_x86_64,
	0xff00ff,
	(const uint8_t[]){ 0, 3, 1, 2, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15 },
	X86_STACK_POINTER,
};

// x0 to x30, and sp.
static const struct register_layout aarch64_layout = { decode_aarch64, 0xffffffff, NULL,
						       ARM_STACK_POINTER };

static const char *const tallies[INFERENCE_OUTCOMES] = {
	[INFERRED_ACCESS] = "timer.accesses",
	[INFERRED_NO_ACCESS] = "timer.no_access",
	[INFERRED_AMBIGUOUS] = "timer.ambiguous",
	[INFERRED_NO_CODE] = "timer.unreadable_code",
};

struct timer {
	const struct register_layout *layout;
	struct outlines outlines;
	const struct route_host *host;
};

static struct error *probe(void)
{
	return NULL;
}

static bool is_intel(void)
{
	struct cpuid vendor = cpu_identify(0);

	return memcmp(&vendor.ebx, "Genu", sizeof(vendor.ebx)) == 0;
}

static struct error *check_options(const struct memory_options *options)
{
	if (options->period)
		return error_remedy(error_new("it counts time, and no events of the hardware"),
				    "give --mem-frequency in place of --mem-period");
	if (options->least_latency)
		return error_remedy(error_new("it knows no latency"), "leave out --mem-latency");
	return refuse_branches(options);
}

static struct error *create(const struct memory_options *options, const struct pmu_target *target,
			    struct route_plan *plan, void **state)
{
	const struct register_layout *layout =
		abi_is_arm(this_cpu.abi) ? &aarch64_layout : &x86_64_layout;
	uint64_t frequency;

	TRY(check_options(options));
	TRY(choose_frequency(options, &frequency));
	plan->period_ns = NS_PER_S / frequency;
	plan->description = xasprintf("CPU time, %s times a second", format_count(frequency).text);
	VECTOR_PUSH(&plan->events,
		    (struct pmu_event){ { .type = PERF_TYPE_SOFTWARE,
					  .config = PERF_COUNT_SW_CPU_CLOCK,
					  .sample_period = plan->period_ns,
					  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER,
					  .sample_regs_user = layout->mask,
					  .exclude_kernel = 1,
					  .exclude_hv = 1 } });
	struct timer *timer = *state = NEW(struct timer);

	*timer = (struct timer){ layout, { { layout->decode, is_intel() } } };
	return NULL;
}

static void destroy(void *state)
{
	outlines_deinit(&((struct timer *)state)->outlines);
	free(state);
}

static void count(const struct timer *timer, const char *tally, uint64_t amount)
{
	trace_writer_add_tally(timer->host->capture->ledger->writer, tally, amount);
}

static struct error *start(void *state, const struct route_host *host)
{
	struct timer *timer = state;

	timer->host = host;
	count(timer, "timer.samples", 0);
	for (size_t i = 0; i < INFERENCE_OUTCOMES; i++)
		count(timer, tallies[i], 0);
	return NULL;
}

static struct registers registers_of(const struct register_layout *layout,
				     const struct perf_words *values)
{
	struct registers registers = { 0 };

	for (size_t i = 0; i < values->count; i++) {
		unsigned number = layout->numbers ? layout->numbers[i] : (unsigned)i;

		registers.values[number] = perf_word(values, i);
		registers.known |= UINT32_C(1) << number;
	}
	return registers;
}

static bool take_sample(void *state, const struct perf_record *record)
{
	struct timer *timer = state;
	const struct route_host *host = timer->host;
	const struct perf_sample *sample = &record->sample;
	const struct registers registers =
		registers_of(timer->layout, &sample->user_registers.values);
	uint64_t time_ns = ledger_time(host->capture->ledger, record->time);
	struct inference found = { INFERRED_NO_CODE };
	struct code_place place;

	count(timer, "timer.samples", 1);
	if (sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_64 &&
	    code_map_find(host->capture->map, record->pid, time_ns, sample->ip, &place))
		found = outlines_infer(&timer->outlines, &place, sample->ip, &registers);
	if (found.outcome == INFERRED_NO_CODE &&
	    is_own_code(host->own_code, host->capture->map, record->pid, time_ns, sample->ip)) {
		count(timer, OWN_CODE_TALLY, 1);
		return true;
	}
	count(timer, tallies[found.outcome], 1);
	if (found.outcome != INFERRED_ACCESS)
		return true;
	found.access.cpu = record->cpu;
	host->add_inferred(host->context,
			   &(struct memory_task){ record->pid, record->tid, NULL,
						  registers.values[timer->layout->stack_pointer] },
			   time_ns, &found.access, found.nearby);
	return true;
}

const struct route_driver timer_driver = {
	ROUTE_TIMER,
	"the timer",
	probe,
	create,
	destroy,
	.start = start,
	.take_sample = take_sample,
};
