// Writes one stream's packets with libipt's encoder. It gathers TNT bits, defers TIPs, compresses
// addresses, and adds CYC and PAD.
#pragma once

#include <intel-pt.h>
#include <stdbool.h>

#include "run.h"

enum {
	DEFERRED_TIPS_MAX = 4
};

struct packets {
	unsigned stream;
	FILE *file;
	struct pt_encoder *encoder;
	uint8_t scratch[32];
	uint64_t size, pieces_end; // in bytes
	uint64_t last_ip;
	bool must_not_compress;
	uint64_t last_cyc;
	struct pt_packet_tnt tnt;
	uint64_t tnt_cycle; // of its first branch
	struct {
		uint64_t target, cycle;
	} deferred[DEFERRED_TIPS_MAX];
	unsigned deferred_count;
};

void packets_open(struct packets *out, unsigned stream);
void packets_close(struct packets *out);

void packets_add_bit(struct packets *out, bool taken);
void packets_add_deferrable_tip(struct packets *out, uint64_t target);

// These first write the bits and TIPs that are held back. An `ip` of 0 is suppressed.
void packets_flush(struct packets *out);
void packets_add(struct packets *out, struct pt_packet packet);
void packets_add_ip(struct packets *out, enum pt_packet_type type, uint64_t ip);
