// Reads a segment's packets as the steps of the control flow. Time and modes are kept aside.
#pragma once

#include "pt/decoder.h"
#include "pt/segment.h"
#include "pt/timing.h"

// Times take 56 bits in an event, which is two years.
#define PT_TIME_NS_MAX ((UINT64_C(1) << 56) - 1)

enum pt_step_kind {
	PT_STEP_BITS,
	PT_STEP_TARGET,
	PT_STEP_ENABLE,
	PT_STEP_DISABLE,
	PT_STEP_INTERRUPT, // it came before the instruction at `ip`; a target or a disable follows
	PT_STEP_SYNC,      // a PSB; without `ip`, tracing is disabled
	PT_STEP_OVERFLOW,  // the same; with `ip`, the flow goes on from there
	PT_STEP_STOP,
	PT_STEP_DAMAGE, // the next step is a sync, or the end
	PT_STEP_END,
};

struct pt_step {
	enum pt_step_kind kind;
	bool has_ip;
	bool is_next_segment; // a sync that ends this one
	unsigned bit_count;
	union {
		uint64_t bits; // the oldest is the highest of all 64
		uint64_t ip;
	};
};

struct pt_packet_counts {
	uint64_t of_type[PT_PACKET_TYPES];
	uint64_t first_ns, last_ns; // if there is a TSC packet
};

struct pt_steps {
	const uint8_t *next;
	const uint8_t *quick_end; // before it, any common packet can be read without a check
	uint64_t last_ip;
	uint64_t time_ns;
	struct pt_packet_counts counts;

	const struct pt_segment *segment;
	const struct pt_job *job;
	struct pt_timing timing;
	struct tick_scale scale;
	uint64_t cr3;
	bool is_64_bit, in_guest, is_aborted;
};

void pt_steps_init(struct pt_steps *steps, const struct pt_job *job,
		   const struct pt_segment *segment);

struct pt_step pt_steps_next(struct pt_steps *steps);

void pt_steps_take_mtc(struct pt_steps *steps, const uint8_t *packet);
void pt_steps_take_cyc(struct pt_steps *steps, const uint8_t *packet, uint64_t cycles);

// Joins the short TNT packets from `*next` on. Branches were taken between two of them as within
// one, since any other packet would have come in between.
static inline struct pt_step pt_steps_join_bits(struct pt_steps *steps, const uint8_t *next)
{
	enum {
		SHORT_TNT_BITS = 6
	};
	const uint8_t *first = next;
	unsigned total = 0;
	uint64_t bits = 0;

	do {
		unsigned count = pt_tnt_count(*next) - 1;

		bits |= (uint64_t)(*next++ >> 1) << (64 - count) >> total;
		total += count;
	} while (pt_is_short_tnt(*next) && total <= 64 - SHORT_TNT_BITS && next < steps->quick_end);
	steps->counts.of_type[PT_TNT] += (uint64_t)(next - first);
	steps->next = next;
	return (struct pt_step){ .kind = PT_STEP_BITS, .bit_count = total, .bits = bits };
}

static inline struct pt_step pt_steps_take_target(struct pt_steps *steps, const uint8_t *next)
{
	unsigned form = *next >> PT_IP_FORM_SHIFT;
	uint64_t payload;

	memcpy(&payload, next + 1, sizeof(payload));
	steps->last_ip = pt_expand_ip(steps->last_ip, form, payload);
	steps->counts.of_type[PT_TIP]++;
	steps->next = next + 1 + pt_ip_size(form);
	return (struct pt_step){ .kind = PT_STEP_TARGET, .has_ip = true, .ip = steps->last_ip };
}

// As `pt_steps_next`, but quicker on the packets that make up nearly all of a stream.
static inline __attribute__((always_inline)) struct pt_step pt_steps_quick(struct pt_steps *steps)
{
	const uint8_t *next = steps->next;

	while (next < steps->quick_end) {
		uint8_t header = *next;

		if (pt_is_short_tnt(header))
			return pt_steps_join_bits(steps, next);
		if ((header & PT_IP_PACKET_MASK) == PT_TIP_HEADER &&
		    pt_ip_size(header >> PT_IP_FORM_SHIFT) > 0)
			return pt_steps_take_target(steps, next);
		if (header == PT_MTC_HEADER) {
			pt_steps_take_mtc(steps, next);
			next += 2;
		} else if ((header & 7) == 3) {
			pt_steps_take_cyc(steps, next++, header >> 3);
		} else if ((header & 7) == 7 && !(next[1] & 1)) {
			pt_steps_take_cyc(steps, next, header >> 3 | (uint64_t)(next[1] >> 1) << 5);
			next += 2;
		} else if (header == 0) {
			steps->counts.of_type[PT_PAD]++;
			next++;
		} else {
			break;
		}
	}
	steps->next = next;
	return pt_steps_next(steps);
}
