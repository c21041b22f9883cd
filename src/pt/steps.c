#include "pt/steps.h"

#include "base/numbers.h"

enum {
	COMMON_PACKET_SIZE_MAX = 9,
	MODE_IS_64_BIT = 1,
	MODE_IS_ABORTED = 2,
	PIP_IN_GUEST = 1,
	PIP_CR3_SHIFT = 5,
};

// What lasts only until the next step.
struct reading {
	bool fup_is_claimed, in_header, after_overflow;
	uint8_t item_size;
	struct pt_step sync;
};

static const uint8_t *own_end(const struct pt_steps *steps)
{
	return steps->segment->bytes.bytes + steps->segment->size;
}

static const uint8_t *last_end(const struct pt_steps *steps)
{
	return steps->segment->bytes.bytes + steps->segment->bytes.size;
}

void pt_steps_init(struct pt_steps *steps, const struct pt_job *job,
		   const struct pt_segment *segment)
{
	const uint8_t *start = segment->bytes.bytes;

	*steps = (struct pt_steps){
		.next = start,
		.quick_end = start + segment->size - smaller(segment->size, COMMON_PACKET_SIZE_MAX),
		.segment = segment,
		.job = job,
		.is_64_bit = true,
	};
	pt_timing_init(&steps->timing, &job->setup, segment->reference_tsc);
}

static void tell_time(const struct pt_steps *steps, const uint8_t *packet)
{
	const struct pt_observer *observer = steps->job->observer;
	const struct pt_segment *segment = steps->segment;

	if (observer->time)
		observer->time(observer->context, segment->stream,
			       segment->offset + (uint64_t)(packet - segment->bytes.bytes),
			       steps->time_ns);
}

// A time before the trace's start has wrapped.
static inline void set_time(struct pt_steps *steps, const uint8_t *packet)
{
	uint64_t time_ns = tick_scale_ns(&steps->scale, steps->timing.tsc);

	steps->time_ns = (int64_t)time_ns < 0 ? 0 : smaller(time_ns, PT_TIME_NS_MAX);
	steps->counts.last_ns = steps->time_ns;
	if (__builtin_expect(steps->job->observer != NULL, 0) && packet < own_end(steps))
		tell_time(steps, packet);
}

void pt_steps_take_mtc(struct pt_steps *steps, const uint8_t *packet)
{
	steps->counts.of_type[PT_MTC]++;
	if (pt_timing_take_mtc(&steps->timing, packet[1]))
		set_time(steps, packet);
}

void pt_steps_take_cyc(struct pt_steps *steps, const uint8_t *packet, uint64_t cycles)
{
	steps->counts.of_type[PT_CYC]++;
	if (pt_timing_take_cyc(&steps->timing, cycles))
		set_time(steps, packet);
}

static void take_time(struct pt_steps *steps, const struct pt_packet *packet, const uint8_t *start)
{
	const struct pt_sideband *sideband = &steps->job->sideband;
	bool is_first = !steps->timing.tsc;

	// A guest has a TSC of its own.
	if (!steps->job->setup.has_tsc || (steps->in_guest && packet->type == PT_TSC) ||
	    !pt_timing_take(&steps->timing, packet))
		return;
	if (packet->type == PT_TSC)
		steps->scale = sideband->scale_at(sideband->context, steps->timing.tsc);
	set_time(steps, start);
	if (is_first)
		steps->counts.first_ns = steps->time_ns;
}

static struct pt_step step_at_ip(struct pt_steps *steps, enum pt_step_kind kind,
				 const struct pt_packet *packet)
{
	steps->last_ip = pt_expand_ip(steps->last_ip, packet->detail, packet->payload);
	return (struct pt_step){ .kind = kind,
				 .has_ip = packet->detail != PT_IP_SUPPRESSED,
				 .ip = steps->last_ip };
}

static struct pt_step skip_damage(struct pt_steps *steps, const uint8_t *start)
{
	const uint8_t *psb =
		start < own_end(steps) ? pt_first_psb(start + 1, last_end(steps)) : NULL;

	steps->next = !psb ? last_end(steps) : psb < own_end(steps) ? psb : own_end(steps);
	return (struct pt_step){ .kind = PT_STEP_DAMAGE };
}

static bool take_fup(struct pt_steps *steps, struct reading *reading,
		     const struct pt_packet *packet, struct pt_step *step)
{
	*step = step_at_ip(steps, reading->after_overflow ? PT_STEP_OVERFLOW : PT_STEP_INTERRUPT,
			   packet);
	if (reading->in_header) {
		reading->sync.has_ip = step->has_ip;
		reading->sync.ip = step->ip;
		return false;
	}

	bool is_step = reading->after_overflow || (!reading->fup_is_claimed && step->has_ip);

	reading->fup_is_claimed = false;
	return is_step;
}

static void take_mode(struct pt_steps *steps, const struct pt_packet *packet)
{
	if (packet->type == PT_MODE_EXEC) {
		steps->is_64_bit = packet->payload & MODE_IS_64_BIT;
	} else if (packet->type == PT_MODE_TSX) {
		steps->is_aborted = packet->payload & MODE_IS_ABORTED;
	} else if (packet->type == PT_PIP) {
		steps->in_guest = packet->payload & PIP_IN_GUEST;
		steps->cr3 = packet->payload >> 1 << PIP_CR3_SHIFT;
	}
}

// Returns whether the packet completes a step.
static bool take_packet(struct pt_steps *steps, struct reading *reading,
			const struct pt_packet *packet, const uint8_t *start, struct pt_step *step)
{
	switch (packet->type) {
	case PT_TNT:
		*step = (struct pt_step){ .kind = PT_STEP_BITS,
					  .bit_count = packet->detail,
					  .bits = packet->payload << (63 - packet->detail) << 1 };
		return packet->detail > 0;
	case PT_TIP:
		*step = step_at_ip(steps, PT_STEP_TARGET, packet);
		return true;
	case PT_TIP_PGE:
		*step = step_at_ip(steps, PT_STEP_ENABLE, packet);
		return true;
	case PT_TIP_PGD:
		*step = step_at_ip(steps, PT_STEP_DISABLE, packet);
		return true;
	case PT_FUP:
		return take_fup(steps, reading, packet, step);
	case PT_STOP:
		*step = (struct pt_step){ .kind = PT_STEP_STOP };
		return true;
	case PT_PSB:
		steps->last_ip = 0;
		*reading = (struct reading){
			.in_header = true,
			.sync = { .kind = PT_STEP_SYNC,
				  .is_next_segment = start >= own_end(steps) },
		};
		return false;
	case PT_PSBEND:
		*step = reading->sync;
		return reading->in_header;
	case PT_OVF:
		*reading = (struct reading){ .after_overflow = true };
		break;
	case PT_BBP:
	case PT_BEP:
		reading->item_size = packet->detail;
		break;
	default:
		take_mode(steps, packet);
		break;
	}
	reading->fup_is_claimed |= packet->claims_fup;
	take_time(steps, packet, start);
	return false;
}

static bool moves_flow(enum pt_packet_type type)
{
	return type == PT_TNT || type == PT_TIP || type == PT_TIP_PGE || type == PT_TIP_PGD ||
	       type == PT_PSB || type == PT_STOP;
}

struct pt_step pt_steps_next(struct pt_steps *steps)
{
	struct reading reading = { 0 };

	for (;;) {
		const uint8_t *start = steps->next;
		struct pt_packet packet;
		struct pt_step step;
		int size = pt_packet_parse(start, (size_t)(last_end(steps) - start),
					   reading.item_size, &packet);

		// With no FUP after an overflow, tracing was disabled when it ended.
		if (reading.after_overflow && (size <= 0 || moves_flow(packet.type)))
			return (struct pt_step){ .kind = PT_STEP_OVERFLOW };
		// Of the next segment, only its header is read. An overflow there is its own.
		if (size == PT_PACKET_CUT ||
		    (start > own_end(steps) &&
		     (size < 0 || !reading.in_header || packet.type == PT_OVF)))
			return (struct pt_step){ .kind = PT_STEP_END };
		if (size < 0 || (start < own_end(steps) && size > own_end(steps) - start) ||
		    (reading.in_header && moves_flow(packet.type)))
			return skip_damage(steps, start);
		steps->next += size;
		steps->counts.of_type[packet.type] += start < own_end(steps);
		if (take_packet(steps, &reading, &packet, start, &step))
			return step;
	}
}
