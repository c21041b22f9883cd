#include "packets.h"

enum {
	SHORT_TNT_BITS = 6,
	LONG_TNT_BITS = 47,
	PIECE_ALIGNMENT = 8
};

void packets_open(struct packets *out, unsigned stream)
{
	struct pt_config config = { .size = sizeof(config),
				    .begin = out->scratch,
				    .end = out->scratch + sizeof(out->scratch) };

	out->stream = stream;
	out->file = create_output("stream.%u", stream);
	out->encoder = pt_alloc_encoder(&config);
	out->last_cyc = cycles;
	if (!out->encoder)
		die("libipt gives no encoder");
}

static void end_piece(struct packets *out, uint64_t size)
{
	journal("piece %u %lu %lu", out->stream, out->pieces_end, size);
	out->pieces_end += size;
}

static void encode(struct packets *out, struct pt_packet packet)
{
	pt_enc_sync_set(out->encoder, 0);
	int size = pt_enc_next(out->encoder, &packet);

	if (size < 0)
		die("cannot encode a packet of type %d: %s", packet.type,
		    pt_errstr(pt_errcode(size)));
	fwrite_unlocked(out->scratch, 1, (size_t)size, out->file);
	out->size += (uint64_t)size;
	while (settings.split_packets && out->size - out->pieces_end >= settings.piece_bytes)
		end_piece(out, settings.piece_bytes);
}

static void pad_to(struct packets *out, unsigned alignment)
{
	while (out->size % alignment)
		encode(out, (struct pt_packet){ .type = ppt_pad });
}

static void end_whole_piece(struct packets *out)
{
	pad_to(out, PIECE_ALIGNMENT);
	if (out->size > out->pieces_end)
		end_piece(out, out->size - out->pieces_end);
}

static bool is_cyc_eligible(enum pt_packet_type type)
{
	switch (type) {
	case ppt_tnt_8:
	case ppt_tnt_64:
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
	case ppt_mode:
	case ppt_pip:
	case ppt_ovf:
	case ppt_mtc:
	case ppt_tsc:
		return true;
	default:
		return false;
	}
}

static void write_at(struct packets *out, struct pt_packet packet, uint64_t cycle)
{
	// A Skylake pads about this often.
	if (settings.pad && packet.type != ppt_tnt_8 && !random_below(4))
		pad_to(out, 8);
	if (settings.cyc && cycle > out->last_cyc && is_cyc_eligible(packet.type)) {
		encode(out, (struct pt_packet){ .type = ppt_cyc,
						.payload.cyc.value = cycle - out->last_cyc });
		out->last_cyc = cycle;
	}
	encode(out, packet);
	if (out->size - out->pieces_end >= settings.piece_bytes)
		end_whole_piece(out);
	if (packet.type == ppt_psb)
		out->last_ip = 0;
	if (packet.type == ppt_ovf || (packet.type == ppt_psb && !settings.compress_after_psb))
		out->must_not_compress = true;
}

static struct pt_packet compress(struct packets *out, enum pt_packet_type type, uint64_t ip)
{
	struct pt_packet packet = { .type = type, .payload.ip = { pt_ipc_suppressed, ip } };
	uint64_t changed = out->must_not_compress ? UINT64_MAX : ip ^ out->last_ip;

	if (!ip)
		return packet;
	if (changed >> 32)
		packet.payload.ip.ipc = pt_ipc_sext_48;
	else
		packet.payload.ip.ipc = changed >> 16 ? pt_ipc_update_32 : pt_ipc_update_16;
	out->last_ip = ip;
	out->must_not_compress = false;
	return packet;
}

void packets_flush(struct packets *out)
{
	if (!out->tnt.bit_size)
		return;
	enum pt_packet_type type = out->tnt.bit_size > SHORT_TNT_BITS ? ppt_tnt_64 : ppt_tnt_8;

	write_at(out, (struct pt_packet){ .type = type, .payload.tnt = out->tnt }, out->tnt_cycle);
	out->tnt = (struct pt_packet_tnt){ 0 };
	for (unsigned i = 0; i < out->deferred_count; i++)
		write_at(out, compress(out, ppt_tip, out->deferred[i].target),
			 out->deferred[i].cycle);
	out->deferred_count = 0;
}

void packets_add_bit(struct packets *out, bool taken)
{
	if (!out->tnt.bit_size)
		out->tnt_cycle = cycles;
	out->tnt.payload = out->tnt.payload << 1 | taken;
	if (++out->tnt.bit_size == (settings.long_tnt ? LONG_TNT_BITS : SHORT_TNT_BITS))
		packets_flush(out);
}

void packets_add_deferrable_tip(struct packets *out, uint64_t target)
{
	if (!settings.deferred_tips || !out->tnt.bit_size) {
		packets_add_ip(out, ppt_tip, target);
		return;
	}
	out->deferred[out->deferred_count].target = target;
	out->deferred[out->deferred_count].cycle = cycles;
	if (++out->deferred_count == DEFERRED_TIPS_MAX)
		packets_flush(out);
}

void packets_add(struct packets *out, struct pt_packet packet)
{
	packets_flush(out);
	write_at(out, packet, cycles);
}

void packets_add_ip(struct packets *out, enum pt_packet_type type, uint64_t ip)
{
	packets_flush(out);
	write_at(out, compress(out, type, ip), cycles);
}

void packets_close(struct packets *out)
{
	packets_flush(out);
	end_whole_piece(out);
	close_output(out->file);
	pt_free_encoder(out->encoder);
}
