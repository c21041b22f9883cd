#include "pt/packet.h"

#include <string.h>

enum {
	EXTENDED_HEADER = 0x02,
	PSB_SECOND = 0x82,
	PSB_PAIR_SIZE = 2,
	TSC_HEADER = 0x19,
	MODE_HEADER = 0x99,
	TRIG_HEADER = 0xd9,
	MNT_THIRD = 0x88,
	CYC_SIZE_MAX = 10,
	HAS_IP = 0x80,
};

struct fixed_form {
	uint8_t type, size;
};

// By their second byte.
static const struct fixed_form extended_forms[256] = {
	[0x03] = { PT_CBR, 4 },    [0x13] = { PT_CFE, 4 },    [0x22] = { PT_PWRE, 4 },
	[0x23] = { PT_PSBEND, 2 }, [0x33] = { PT_BEP, 2 },    [0xb3] = { PT_BEP, 2 },
	[0x43] = { PT_PIP, 8 },    [0x53] = { PT_EVD, 11 },   [0x62] = { PT_EXSTOP, 2 },
	[0xe2] = { PT_EXSTOP, 2 }, [0x63] = { PT_BBP, 3 },    [0x73] = { PT_TMA, 7 },
	[0x82] = { PT_PSB, 16 },   [0x83] = { PT_STOP, 2 },   [0xa2] = { PT_PWRX, 7 },
	[0xa3] = { PT_TNT, 8 },    [0xc2] = { PT_MWAIT, 10 }, [0xc3] = { PT_MNT, 11 },
	[0xc8] = { PT_VMCS, 7 },   [0xf3] = { PT_OVF, 2 },    [0x12] = { PT_PTW, 6 },
	[0x92] = { PT_PTW, 6 },    [0x32] = { PT_PTW, 10 },   [0xb2] = { PT_PTW, 10 },
};

static const uint8_t psb[PT_PSB_SIZE] = { 0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82,
					  0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82 };

// Its payload is what follows the header, or the first eight bytes of that.
static int take(const uint8_t *bytes, size_t size, int header_size, struct fixed_form form,
		struct pt_packet *packet)
{
	if (size < form.size)
		return PT_PACKET_CUT;
	packet->type = form.type;
	for (int i = form.size - 1; i >= header_size; i--)
		packet->payload = packet->payload << 8 | bytes[i];
	return form.size;
}

static bool split_tnt(struct pt_packet *packet)
{
	if (!packet->payload)
		return false;
	packet->type = PT_TNT;
	packet->detail = (uint8_t)pt_tnt_count(packet->payload);
	packet->payload ^= UINT64_C(1) << packet->detail;
	return true;
}

static bool finish_extended(const uint8_t *bytes, struct pt_packet *packet)
{
	switch (packet->type) {
	case PT_TNT:
		return split_tnt(packet);
	case PT_PSB:
		return memcmp(bytes, psb, sizeof(psb)) == 0;
	case PT_MNT:
		return bytes[2] == MNT_THIRD;
	case PT_BBP:
		packet->detail = bytes[2] & 0x80 ? 4 : 8;
		return true;
	case PT_PTW:
	case PT_EXSTOP:
	case PT_BEP:
		packet->claims_fup = bytes[1] & HAS_IP;
		return true;
	case PT_CFE:
		packet->claims_fup = bytes[2] & HAS_IP;
		return true;
	default:
		return true;
	}
}

static int parse_extended(const uint8_t *bytes, size_t size, struct pt_packet *packet)
{
	if (size < 2)
		return PT_PACKET_CUT;

	struct fixed_form form = extended_forms[bytes[1]];

	if (!form.size)
		return PT_PACKET_UNKNOWN;
	if (!take(bytes, size, 2, form, packet))
		return PT_PACKET_CUT;
	return finish_extended(bytes, packet) ? form.size : PT_PACKET_UNKNOWN;
}

static int parse_cyc(const uint8_t *bytes, size_t size, struct pt_packet *packet)
{
	unsigned taken = 1, shift = 5;

	packet->type = PT_CYC;
	packet->payload = bytes[0] >> 3;
	for (bool more = bytes[0] & 4; more; more = bytes[taken++] & 1, shift += 7) {
		if (taken == CYC_SIZE_MAX)
			return PT_PACKET_UNKNOWN;
		if (taken == size)
			return PT_PACKET_CUT;
		packet->payload |= (uint64_t)(bytes[taken] >> 1) << shift;
	}
	return (int)taken;
}

static int parse_ip(const uint8_t *bytes, size_t size, enum pt_packet_type type,
		    struct pt_packet *packet)
{
	packet->detail = bytes[0] >> PT_IP_FORM_SHIFT;

	int ip_size = pt_ip_size(packet->detail);

	if (ip_size < 0)
		return PT_PACKET_UNKNOWN;
	return take(bytes, size, 1, (struct fixed_form){ type, (uint8_t)(1 + ip_size) }, packet);
}

static int parse_mode(const uint8_t *bytes, size_t size, struct pt_packet *packet)
{
	enum {
		LEAF_EXEC,
		LEAF_TSX,
		TSX_ABORTED = 2,
	};

	if (size < 2)
		return PT_PACKET_CUT;

	unsigned leaf = bytes[1] >> 5;

	if (leaf > LEAF_TSX)
		return PT_PACKET_UNKNOWN;
	packet->type = leaf == LEAF_EXEC ? PT_MODE_EXEC : PT_MODE_TSX;
	packet->payload = bytes[1] & 0x1f;
	// An abort's FUP begins a transfer. MODE.Exec has one only if no TIP comes first.
	packet->claims_fup = leaf == LEAF_EXEC || !(packet->payload & TSX_ABORTED);
	return 2;
}

static int parse_trig(const uint8_t *bytes, size_t size, struct pt_packet *packet)
{
	enum {
		HAS_COUNT = 0x40
	};

	if (size < 2)
		return PT_PACKET_CUT;
	packet->claims_fup = bytes[1] & HAS_IP;
	return take(bytes, size, 1, (struct fixed_form){ PT_TRIG, bytes[1] & HAS_COUNT ? 5 : 3 },
		    packet);
}

static int parse_odd(const uint8_t *bytes, size_t size, struct pt_packet *packet)
{
	switch (bytes[0] & PT_IP_PACKET_MASK) {
	case PT_TIP_HEADER:
		return parse_ip(bytes, size, PT_TIP, packet);
	case 0x11:
		return parse_ip(bytes, size, PT_TIP_PGE, packet);
	case 0x01:
		return parse_ip(bytes, size, PT_TIP_PGD, packet);
	case 0x1d:
		return parse_ip(bytes, size, PT_FUP, packet);
	default:
		break;
	}
	switch (bytes[0]) {
	case TSC_HEADER:
		return take(bytes, size, 1, (struct fixed_form){ PT_TSC, 8 }, packet);
	case PT_MTC_HEADER:
		return take(bytes, size, 1, (struct fixed_form){ PT_MTC, 2 }, packet);
	case MODE_HEADER:
		return parse_mode(bytes, size, packet);
	case TRIG_HEADER:
		return parse_trig(bytes, size, packet);
	default:
		return PT_PACKET_UNKNOWN;
	}
}

int pt_packet_parse(const uint8_t *bytes, size_t size, uint8_t item_size, struct pt_packet *packet)
{
	*packet = (struct pt_packet){ .type = PT_PAD };
	if (!size)
		return PT_PACKET_CUT;
	if ((bytes[0] & 3) == 3)
		return parse_cyc(bytes, size, packet);
	if (bytes[0] & 1)
		return parse_odd(bytes, size, packet);
	if (bytes[0] == EXTENDED_HEADER)
		return parse_extended(bytes, size, packet);
	if (item_size && (bytes[0] & 7) == 4)
		return take(bytes, size, 1, (struct fixed_form){ PT_BIP, (uint8_t)(1 + item_size) },
			    packet);
	packet->payload = bytes[0] >> 1;
	split_tnt(packet);
	return 1;
}

const char *pt_packet_name(enum pt_packet_type type)
{
	static const char *const names[PT_PACKET_TYPES] = {
		[PT_PAD] = "pad",
		[PT_TNT] = "tnt",
		[PT_TIP] = "tip",
		[PT_TIP_PGE] = "tip_pge",
		[PT_TIP_PGD] = "tip_pgd",
		[PT_FUP] = "fup",
		[PT_MODE_EXEC] = "mode_exec",
		[PT_MODE_TSX] = "mode_tsx",
		[PT_PIP] = "pip",
		[PT_VMCS] = "vmcs",
		[PT_TSC] = "tsc",
		[PT_TMA] = "tma",
		[PT_MTC] = "mtc",
		[PT_CYC] = "cyc",
		[PT_CBR] = "cbr",
		[PT_PSB] = "psb",
		[PT_PSBEND] = "psbend",
		[PT_OVF] = "ovf",
		[PT_STOP] = "stop",
		[PT_MNT] = "mnt",
		[PT_PTW] = "ptw",
		[PT_EXSTOP] = "exstop",
		[PT_MWAIT] = "mwait",
		[PT_PWRE] = "pwre",
		[PT_PWRX] = "pwrx",
		[PT_BBP] = "bbp",
		[PT_BIP] = "bip",
		[PT_BEP] = "bep",
		[PT_CFE] = "cfe",
		[PT_EVD] = "evd",
		[PT_TRIG] = "trig",
	};

	return names[type];
}

const uint8_t *pt_first_psb(const uint8_t *start, const uint8_t *end)
{
	const uint8_t *found =
		start < end ? memmem(start, (size_t)(end - start), psb, sizeof(psb)) : NULL;

	while (found && end - found >= PT_PSB_SIZE + PSB_PAIR_SIZE &&
	       memcmp(found + PT_PSB_SIZE, psb, PSB_PAIR_SIZE) == 0)
		found += PSB_PAIR_SIZE;
	return found;
}

const uint8_t *pt_last_psb(const uint8_t *start, const uint8_t *end)
{
	while (end - start >= PT_PSB_SIZE) {
		const uint8_t *last = memrchr(start + PT_PSB_SIZE - 1, PSB_SECOND,
					      (size_t)(end - start) - (PT_PSB_SIZE - 1));

		if (!last)
			break;
		if (memcmp(last + 1 - PT_PSB_SIZE, psb, sizeof(psb)) == 0)
			return last + 1 - PT_PSB_SIZE;
		end = last;
	}
	return NULL;
}
