#include "pt/timing.h"

enum {
	TSC_BITS = 56,
	TMA_CRYSTAL_BITS = 16,
	TMA_FAST_SHIFT = 24,
	TMA_FAST_MASK = 0x1ff,
	MTC_BITS = 8,
	MTC_PERIOD_MASK = 15,
	RATE_SHIFT = 24,
	// The measured rate forgets what is older than this, as the core changes its speed.
	MEASURED_TICKS_MAX = 1 << 16,
};

void pt_timing_init(struct pt_timing *timing, const struct pt_setup *setup, uint64_t reference)
{
	*timing = (struct pt_timing){ .setup = setup, .reference = reference };
	if (setup->crystal_ticks && setup->tsc_ticks % setup->crystal_ticks == 0)
		timing->ticks_per_crystal = setup->tsc_ticks / setup->crystal_ticks;
}

uint64_t pt_widen_tsc(uint64_t low, uint64_t reference)
{
	int64_t ahead = (int64_t)((low - reference) << (64 - TSC_BITS)) >> (64 - TSC_BITS);
	uint64_t wide = reference + (uint64_t)ahead;

	return ahead < 0 && wide > reference ? low : wide;
}

static void take_tsc(struct pt_timing *timing, uint64_t low)
{
	timing->tsc = timing->base_tsc = pt_widen_tsc(low, timing->reference);
	timing->cycles = 0;
	timing->crystal_state = PT_CRYSTAL_UNKNOWN;
	timing->counts_from_mtc = false;
}

static void take_tma(struct pt_timing *timing, uint64_t payload)
{
	const struct pt_setup *setup = timing->setup;

	if (!timing->tsc || !setup->tsc_ticks || !setup->crystal_ticks ||
	    timing->crystal_state != PT_CRYSTAL_UNKNOWN)
		return;
	timing->crystal = (uint16_t)payload;
	timing->tma_tsc = timing->base_tsc - (payload >> TMA_FAST_SHIFT & TMA_FAST_MASK);
	timing->crystal_since_tma = 0;
	timing->crystal_state = PT_CRYSTAL_PARTLY_KNOWN;
}

static void take_cbr(struct pt_timing *timing, uint8_t ratio)
{
	if (!ratio || !timing->setup->nominal_ratio)
		return;
	// The cycles so far ran at the old rate.
	timing->base_tsc = timing->tsc;
	timing->cycles = 0;
	timing->cycle_ticks = ((uint64_t)timing->setup->nominal_ratio << RATE_SHIFT) / ratio;
	timing->rate_is_told = true;
}

static void measure_rate(struct pt_timing *timing, uint64_t ticks)
{
	if (timing->measured_ticks > MEASURED_TICKS_MAX) {
		timing->measured_ticks /= 2;
		timing->measured_cycles /= 2;
	}
	timing->measured_ticks += ticks;
	timing->measured_cycles += timing->cycles;
	if (timing->measured_cycles)
		timing->cycle_ticks =
			(timing->measured_ticks << RATE_SHIFT) / timing->measured_cycles;
}

bool pt_timing_take_mtc(struct pt_timing *timing, uint8_t count)
{
	if (timing->crystal_state == PT_CRYSTAL_UNKNOWN)
		return false;

	const struct pt_setup *setup = timing->setup;
	unsigned period = setup->mtc_period & MTC_PERIOD_MASK, bits = period + MTC_BITS;
	uint32_t crystal = (uint32_t)count << period;

	if (timing->crystal_state == PT_CRYSTAL_PARTLY_KNOWN && bits > TMA_CRYSTAL_BITS)
		bits = TMA_CRYSTAL_BITS;

	uint32_t passed = (crystal - timing->crystal) & ((1U << bits) - 1);
	uint64_t total = timing->crystal_since_tma += passed;

	timing->tsc = timing->tma_tsc + (timing->ticks_per_crystal
						 ? total * timing->ticks_per_crystal
						 : total * setup->tsc_ticks / setup->crystal_ticks);
	// A core that slept through some MTCs counted no cycles meanwhile.
	if (timing->cycles && !timing->rate_is_told && timing->counts_from_mtc &&
	    passed == 1U << period)
		measure_rate(timing, timing->tsc - timing->base_tsc);
	timing->crystal = crystal;
	timing->crystal_state = PT_CRYSTAL_KNOWN;
	timing->base_tsc = timing->tsc;
	timing->cycles = 0;
	timing->counts_from_mtc = true;
	return true;
}

bool pt_timing_take_cyc(struct pt_timing *timing, uint64_t cycles)
{
	timing->cycles += cycles;
	if (!timing->tsc || !timing->cycle_ticks)
		return false;
	timing->tsc =
		timing->base_tsc +
		(uint64_t)((unsigned __int128)timing->cycles * timing->cycle_ticks >> RATE_SHIFT);
	return true;
}

bool pt_timing_take(struct pt_timing *timing, const struct pt_packet *packet)
{
	switch (packet->type) {
	case PT_TSC:
		take_tsc(timing, packet->payload);
		return true;
	case PT_MTC:
		return pt_timing_take_mtc(timing, (uint8_t)packet->payload);
	case PT_CYC:
		return pt_timing_take_cyc(timing, packet->payload);
	case PT_TMA:
		take_tma(timing, packet->payload);
		return false;
	case PT_CBR:
		take_cbr(timing, (uint8_t)packet->payload);
		return false;
	case PT_OVF:
		timing->counts_from_mtc = false;
		return false;
	default:
		return false;
	}
}
