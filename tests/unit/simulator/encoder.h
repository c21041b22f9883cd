// Writes Intel PT as hardware does. It shares nothing with the decoder.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/vector.h"

enum ip_header {
	TIP = 0x0d,
	TIP_PGE = 0x11,
	TIP_PGD = 0x01,
	FUP = 0x1d,
};

// All zeroes is one that compresses no return, and defers nothing.
struct encoder {
	bool compresses_returns, defers_tips, has_long_tnt;
	uint64_t random; // picks among the forms that an address allows

	struct buffer bytes;
	uint64_t last_ip;
	uint64_t bits;
	unsigned bit_count;
	VECTOR(uint64_t) deferred;
	uint64_t returns[64];
	unsigned return_top, return_count;
};

void encoder_deinit(struct encoder *encoder);

// These four may be held back.
void encode_bit(struct encoder *encoder, bool is_taken);
void encode_target(struct encoder *encoder, uint64_t ip);
void encode_call(struct encoder *encoder, uint64_t return_address);
void encode_return(struct encoder *encoder, uint64_t ip);

// The rest first write what is held back. An `ip` of 0 is left out.
void encode_bytes(struct encoder *encoder, const void *bytes, size_t size);
void encode_ip(struct encoder *encoder, enum ip_header header, uint64_t ip);
void encode_tsc(struct encoder *encoder, uint64_t tsc);
void encode_psb(struct encoder *encoder, uint64_t tsc, uint64_t ip);
void encode_overflow(struct encoder *encoder, uint64_t ip);

#define ENCODE(encoder, literal) encode_bytes(encoder, literal, sizeof(literal) - 1)
