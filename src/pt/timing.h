// Follows the TSC through a stream. A TSC packet gives it whole, and TMA ties it to the crystal,
// whose ticks MTC counts. CYC counts the core's cycles in between.
#pragma once

#include "pt/input.h"
#include "pt/packet.h"

struct pt_timing {
	const struct pt_setup *setup;
	uint64_t reference; // gives the top byte
	uint64_t tsc;       // the estimate, or 0 before the first TSC packet

	enum {
		PT_CRYSTAL_UNKNOWN,
		PT_CRYSTAL_PARTLY_KNOWN, // from TMA, which has only 16 bits
		PT_CRYSTAL_KNOWN,
	} crystal_state;
	uint32_t crystal;
	uint64_t tma_tsc, crystal_since_tma;
	uint64_t ticks_per_crystal; // if that is a whole number; otherwise 0

	uint64_t base_tsc, cycles; // of the last TSC or MTC, and since then
	uint64_t cycle_ticks;      // in fixed point, or 0 if unknown
	bool rate_is_told;         // by CBR; otherwise it is measured between MTCs
	uint64_t measured_ticks, measured_cycles;
	bool counts_from_mtc;
};

void pt_timing_init(struct pt_timing *timing, const struct pt_setup *setup, uint64_t reference);

// Takes a packet of any type, and returns whether it told the time.
bool pt_timing_take(struct pt_timing *timing, const struct pt_packet *packet);
bool pt_timing_take_mtc(struct pt_timing *timing, uint8_t count);
bool pt_timing_take_cyc(struct pt_timing *timing, uint64_t cycles);

// The TSC nearest to `reference` that has these low 56 bits.
uint64_t pt_widen_tsc(uint64_t low, uint64_t reference);
