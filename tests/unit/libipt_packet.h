// libipt's view of a packet. Its header and weft's use the same names, so they cannot meet.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct judged_packet {
	const char *name; // as weft has it, or NULL if libipt refuses the bytes
	int size;
	unsigned detail;
	uint64_t payload, payload_mask; // of the bits that libipt reads
	int claims_fup;
};

struct judged_packet libipt_packet(const uint8_t *bytes, size_t size);
