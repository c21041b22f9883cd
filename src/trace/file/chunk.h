// The framing of the file: its preamble, and the header in front of every chunk.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "trace/format.h"

struct preamble {
	char magic[FORMAT_MAGIC_SIZE];
	uint16_t major, minor;
	uint32_t checksum;
};

struct chunk_header {
	char marker[CHUNK_MARKER_SIZE];
	uint32_t trace_id; // tells this trace's chunks from any that a payload quotes
	uint16_t kind;
	uint16_t reserved;
	uint32_t thread;
	uint32_t payload_size;
	uint32_t count;    // events, records or headers
	uint64_t position; // the counts of the stream's earlier chunks; end: the index's offset
	uint64_t first_ns, last_ns;

	// These belong to the kind, and only chunks of calls, samples and accesses use them.
	union {
		uint32_t calls;
		uint32_t frames;   // that its samples define
		uint32_t samplers; // this and the next three are limits, like `functions`
	};
	union {
		uint32_t stalls;
		uint32_t counters; // every counter number in the chunk is below this
		uint32_t sites;
	};
	uint64_t stalled_ns;
	union {
		uint32_t depth_before;
		uint32_t objects;
	};
	union {
		uint32_t depth_after;
		uint32_t fields;
	};
	uint32_t kept;      // frames taken over from the previous chunk's opening stack
	uint32_t functions; // every function number in the chunk is below this

	uint64_t payload_checksum;
	uint64_t checksum;
};

_Static_assert(sizeof(struct preamble) == PREAMBLE_SIZE, "stored as it is");
_Static_assert(sizeof(struct chunk_header) == CHUNK_HEADER_SIZE, "stored as it is");

uint64_t checksum(const void *bytes, size_t size);
uint32_t preamble_checksum(const struct preamble *preamble);

// Fills in the marker, the payload's size and both checksums.
void chunk_header_seal(struct chunk_header *header, const void *payload, size_t size);
bool chunk_header_is_sound(const struct chunk_header *header);

static inline uint64_t chunk_size(const struct chunk_header *header)
{
	return CHUNK_HEADER_SIZE + (uint64_t)header->payload_size;
}
