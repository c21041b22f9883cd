// Intel PT's packets, as volume 3 of Intel's manual defines them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum pt_packet_type {
	PT_PAD,
	PT_TNT,
	PT_TIP,
	PT_TIP_PGE,
	PT_TIP_PGD,
	PT_FUP,
	PT_MODE_EXEC,
	PT_MODE_TSX,
	PT_PIP,
	PT_VMCS,
	PT_TSC,
	PT_TMA,
	PT_MTC,
	PT_CYC,
	PT_CBR,
	PT_PSB,
	PT_PSBEND,
	PT_OVF,
	PT_STOP,
	PT_MNT,
	PT_PTW,
	PT_EXSTOP,
	PT_MWAIT,
	PT_PWRE,
	PT_PWRX,
	PT_BBP,
	PT_BIP,
	PT_BEP,
	PT_CFE,
	PT_EVD,
	PT_TRIG,
	PT_PACKET_TYPES,
};

enum {
	PT_PSB_SIZE = 16,
	PT_IP_PACKET_MASK = 0x1f,
	PT_IP_FORM_SHIFT = 5,
	PT_TIP_HEADER = 0x0d,
	PT_MTC_HEADER = 0x59,
	PT_IP_SUPPRESSED = 0,
	PT_IP_SIGN_EXTENDED = 3,
};

// What `pt_packet_parse` returns in place of a size.
enum {
	PT_PACKET_CUT = 0,
	PT_PACKET_UNKNOWN = -1,
};

struct pt_packet {
	enum pt_packet_type type;
	// TNT: how many bits, of which the highest is the oldest. Packets with an address: its
	// form. BBP: the size of its items.
	uint8_t detail;
	bool claims_fup; // the next FUP only tells where this packet's event happened
	uint64_t payload;
};

// Returns the packet's size. `item_size` is that of the open block's BIP packets, or 0.
int pt_packet_parse(const uint8_t *bytes, size_t size, uint8_t item_size, struct pt_packet *packet);

const char *pt_packet_name(enum pt_packet_type type);

// These two return NULL if there is no whole PSB. A packet before one may end like it, so a PSB is
// the last 16 bytes of its run.
const uint8_t *pt_first_psb(const uint8_t *start, const uint8_t *end);
const uint8_t *pt_last_psb(const uint8_t *start, const uint8_t *end);

static inline bool pt_is_short_tnt(uint8_t header)
{
	return !(header & 1) && header > 2;
}

// Below its highest bit that is set, a TNT's payload has this many.
static inline unsigned pt_tnt_count(uint64_t payload)
{
	return 63 - (unsigned)__builtin_clzll(payload);
}

// How many bytes an address of this form takes, or -1 if the form is reserved.
static inline int pt_ip_size(unsigned form)
{
	static const int8_t sizes[] = { 0, 2, 4, 6, 6, -1, 8, -1 };

	return sizes[form];
}

// Bytes of `payload` beyond the form's size are ignored.
static inline uint64_t pt_expand_ip(uint64_t last_ip, unsigned form, uint64_t payload)
{
	static const uint64_t masks[] = {
		0, UINT16_MAX, UINT32_MAX, UINT64_MAX >> 16, UINT64_MAX >> 16, 0, UINT64_MAX, 0,
	};
	uint64_t upper = form == PT_IP_SIGN_EXTENDED ? 0 - (payload >> 47 & 1) : last_ip;

	return (upper & ~masks[form]) | (payload & masks[form]);
}
