// Reads the kernel's record, whichever layout it has.
//
// The tracepoint declares a `mem_sampling_record`, but is given the decoder's `arm_spe_record`. In
// later 6.6 the two differ: at 136, where the first has the data source, the second has a count,
// and its data source is at 138. So the second is believed before the first.
#pragma once

#include "sources/kernel/bpf/kernel_types.h"
#include "sources/memory/openeuler/records.h"

#define NO_CONTEXT (~0ULL)

// Every layout starts like this. A relocation of an enum needs an enum, and one without a name
// matches any.
#define LEADING_FIELDS(name)                                                                       \
	enum {                                                                                     \
		name##_NO_EVENTS                                                                   \
	} type;                                                                                    \
	int err;                                                                                   \
	__u32 op, latency;                                                                         \
	__u64 from_ip, to_ip, timestamp, virt_addr, phys_addr, context_id

struct arm_spe_record {
	LEADING_FIELDS(DECODED);
	__u16 source;
} __attribute__((preserve_access_index));

struct mem_sampling_record {
	LEADING_FIELDS(DECLARED);
	__u64 boost_spe_addr[8];
	__u16 source;
} __attribute__((preserve_access_index));

struct undescribed_record {
	LEADING_FIELDS(UNDESCRIBED);
	// In the first layout only. The kernel zeroes the record, so a source of one byte fits too.
	__u16 source;
};

// It takes a field of any size.
#define FIELD_OR(record, field, otherwise)                                                         \
	(bpf_core_field_exists((record)->field) ? BPF_CORE_READ_BITFIELD_PROBED(record, field)     \
						: (otherwise))

#define READ_DESCRIBED(record, hit, context)                                                       \
	do {                                                                                       \
		(hit)->type = FIELD_OR(record, type, 0);                                           \
		(hit)->op = FIELD_OR(record, op, 0);                                               \
		(hit)->latency = FIELD_OR(record, latency, 0);                                     \
		(hit)->pc = FIELD_OR(record, from_ip, 0);                                          \
		(hit)->target = FIELD_OR(record, to_ip, 0);                                        \
		(hit)->ticks = FIELD_OR(record, timestamp, 0);                                     \
		(hit)->address = FIELD_OR(record, virt_addr, 0);                                   \
		(hit)->physical = FIELD_OR(record, phys_addr, 0);                                  \
		(hit)->source = FIELD_OR(record, source, 0);                                       \
		(hit)->lacks_source = !bpf_core_field_exists((record)->source);                    \
		(context) = FIELD_OR(record, context_id, NO_CONTEXT);                              \
	} while (0)

static __always_inline __u64 read_undescribed(const void *address, bool has_first_layout,
					      struct openeuler_hit *hit)
{
	struct undescribed_record record;

	bpf_probe_read_kernel(&record, sizeof(record), address);
	*hit = (struct openeuler_hit){
		.ticks = record.timestamp,
		.pc = record.from_ip,
		.target = record.to_ip,
		.address = record.virt_addr,
		.physical = record.phys_addr,
		.type = record.type,
		.op = record.op,
		.latency = record.latency,
		.source = record.source,
		.lacks_source = !has_first_layout,
	};
	return record.context_id;
}

// Returns its context id.
static __always_inline __u64 read_record(const void *address, bool has_first_layout,
					 struct openeuler_hit *hit)
{
	const struct arm_spe_record *decoded = address;
	const struct mem_sampling_record *declared = address;
	__u64 context;

	if (bpf_core_type_exists(struct arm_spe_record)) {
		READ_DESCRIBED(decoded, hit, context);
	} else if (bpf_core_type_exists(struct mem_sampling_record)) {
		READ_DESCRIBED(declared, hit, context);
		hit->lacks_source |= bpf_core_field_exists(declared->boost_spe_addr);
	} else {
		context = read_undescribed(address, has_first_layout, hit);
	}
	if (hit->lacks_source)
		hit->source = 0;
	return context;
}
