// The records of openEuler's generations. The build defines one LAYOUT_*.
//
// The kernel's decoder fills an `arm_spe_record`, and casts it for the tracepoint to a
// `mem_sampling_record`. In later 6.6 the two disagree on where the data source is.
#pragma once

#include <linux/types.h>

#if defined(LAYOUT_2024) || defined(LAYOUT_2024_EXAMPLE)
#define HAS_FIRST_TRACEPOINT
#endif

#define LEADING_FIELDS(type_enum)                                                                  \
	enum type_enum type;                                                                       \
	int err;                                                                                   \
	u32 op, latency;                                                                           \
	u64 from_ip, to_ip, timestamp, virt_addr, phys_addr, context_id

enum mem_sampling_sample_type {
	MEM_SAMPLING_L1D_ACCESS = 1
};

enum arm_spe_sample_type {
	ARM_SPE_L1D_ACCESS = 1
};

#if defined(LAYOUT_2024_EXAMPLE) // as that generation's example program has it
struct mem_sampling_record {
	LEADING_FIELDS(mem_sampling_sample_type);
	u8 source;
};
typedef struct mem_sampling_record decoded_record;

#elif defined(LAYOUT_2024) || defined(LAYOUT_6_6)
struct mem_sampling_record {
	LEADING_FIELDS(mem_sampling_sample_type);
	u16 source;
};

typedef struct arm_spe_record {
	LEADING_FIELDS(arm_spe_sample_type);
	u16 source;
} decoded_record;

#elif defined(LAYOUT_LATER_6_6) || defined(LAYOUT_LATER_6_6_UNNAMED)
struct mem_sampling_record {
	LEADING_FIELDS(mem_sampling_sample_type);
	u64 boost_spe_addr[8], rem_addr;
	u16 source;
};

#ifdef LAYOUT_LATER_6_6_UNNAMED // so that BTF tells only of the struct that is wrong
#define arm_spe_record
#endif
typedef struct arm_spe_record {
	LEADING_FIELDS(arm_spe_sample_type);
	u64 boost_spe_addr[8], remote_addr;
	u16 boost_spe_idx, source;
} decoded_record;
#endif
