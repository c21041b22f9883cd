#include "libipt_packet.h"

#include <intel-pt.h>

static struct judged_packet with(const char *name, uint64_t payload, uint64_t mask)
{
	return (struct judged_packet){ name, .payload = payload, .payload_mask = mask };
}

static struct judged_packet with_ip(const char *name, const struct pt_packet_ip *ip)
{
	return (struct judged_packet){ name, 0, ip->ipc, ip->ip, UINT64_MAX };
}

static struct judged_packet with_mode(const struct pt_packet_mode *mode)
{
	if (mode->leaf == pt_mol_exec)
		return (struct judged_packet){
			"mode_exec", 0, 0, mode->bits.exec.csl | mode->bits.exec.csd << 1, 3, 1
		};
	return (struct judged_packet){ "mode_tsx", 0,
				       0,          mode->bits.tsx.intx | mode->bits.tsx.abrt << 1,
				       3,          !mode->bits.tsx.abrt };
}

static struct judged_packet translate(const struct pt_packet *packet)
{
	static const char *const plain[] = {
		[ppt_pad] = "pad",   [ppt_psb] = "psb",     [ppt_psbend] = "psbend",
		[ppt_stop] = "stop", [ppt_ovf] = "ovf",     [ppt_vmcs] = "vmcs",
		[ppt_mnt] = "mnt",   [ppt_mwait] = "mwait", [ppt_pwre] = "pwre",
		[ppt_pwrx] = "pwrx",
	};
	const __typeof__(packet->payload) *body = &packet->payload;

	switch (packet->type) {
	case ppt_fup:
		return with_ip("fup", &body->ip);
	case ppt_tip:
		return with_ip("tip", &body->ip);
	case ppt_tip_pge:
		return with_ip("tip_pge", &body->ip);
	case ppt_tip_pgd:
		return with_ip("tip_pgd", &body->ip);
	case ppt_tnt_8:
	case ppt_tnt_64:
		return (struct judged_packet){ "tnt", 0, body->tnt.bit_size, body->tnt.payload,
					       UINT64_MAX };
	case ppt_mode:
		return with_mode(&body->mode);
	case ppt_pip:
		return with("pip", body->pip.cr3 >> 4 | body->pip.nr, UINT64_MAX);
	case ppt_cbr:
		return with("cbr", body->cbr.ratio, UINT8_MAX);
	case ppt_tsc:
		return with("tsc", body->tsc.tsc, UINT64_MAX);
	case ppt_tma:
		return with("tma", body->tma.ctc | (uint64_t)body->tma.fc << 24, 0x1ff00ffff);
	case ppt_mtc:
		return with("mtc", body->mtc.ctc, UINT64_MAX);
	case ppt_cyc:
		return with("cyc", body->cyc.value, UINT64_MAX);
	case ppt_exstop:
		return (struct judged_packet){ "exstop", .claims_fup = body->exstop.ip };
	case ppt_ptw:
		return (struct judged_packet){ "ptw",      0,           0, body->ptw.payload,
					       UINT64_MAX, body->ptw.ip };
	default:
		return with(packet->type <= ppt_pwrx ? plain[packet->type] : NULL, 0, 0);
	}
}

struct judged_packet libipt_packet(const uint8_t *bytes, size_t size)
{
	struct pt_config config = { sizeof(config), (uint8_t *)bytes, (uint8_t *)bytes + size };
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	struct pt_packet packet;
	struct judged_packet judged = { 0 };

	if (!pt_pkt_sync_set(decoder, 0) && pt_pkt_next(decoder, &packet, sizeof(packet)) > 0) {
		judged = translate(&packet);
		judged.size = packet.size;
	}
	pt_pkt_free_decoder(decoder);
	return judged;
}
