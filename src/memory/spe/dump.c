#include "memory/spe/dump.h"

#include <inttypes.h>
#include <stdbool.h>

#include "base/memory.h"
#include "memory/spe/packet.h"

enum {
	BYTES_SHOWN = 10
};

static const char *const kind_names[SPE_KINDS] = {
	[SPE_UNKNOWN] = "unknown",
	[SPE_UNKNOWN_INDEX] = "unknown",
	[SPE_PADDING] = "padding",
	[SPE_END] = "end",
	[SPE_TIMESTAMP] = "timestamp",
	[SPE_PC] = "pc",
	[SPE_TARGET] = "target",
	[SPE_ADDRESS] = "address",
	[SPE_PHYSICAL] = "physical",
	[SPE_PREVIOUS_TARGET] = "previous-target",
	[SPE_LATENCY] = "latency",
	[SPE_ISSUE_LATENCY] = "issue-latency",
	[SPE_TRANSLATION_LATENCY] = "translation-latency",
	[SPE_EVENTS] = "events",
	[SPE_DATA_SOURCE] = "data-source",
	[SPE_CONTEXT_EL1] = "context-el1",
	[SPE_CONTEXT_EL2] = "context-el2",
	[SPE_OTHER] = "other",
	[SPE_LOAD_STORE] = "load",
	[SPE_BRANCH] = "branch",
};

static void print_events(FILE *out, uint64_t events)
{
	static const char *const names[] = {
		"exception",
		"retired",
		"l1-access",
		"l1-refill",
		"tlb-access",
		"tlb-walk",
		"not-taken",
		"mispredicted",
		"llc-access",
		"llc-miss",
		"remote",
		"misaligned",
		[16] = "transactional",
		"partial-predicate",
		"empty-predicate",
		"l2-access",
		"l2-miss",
		"modified",
		"recently-fetched",
		"snooped",
	};

	for (unsigned bit = 0; bit < 64; bit++) {
		if (!(events >> bit & 1))
			continue;
		if (bit < ARRAY_LENGTH(names) && names[bit])
			fprintf(out, " %s", names[bit]);
		else
			fprintf(out, " bit-%u", bit);
	}
}

static void print_value(FILE *out, const struct spe_packet *packet, size_t size)
{
	uint64_t payload = packet->payload;

	switch (packet->kind) {
	case SPE_END:
		break;
	case SPE_PADDING:
		fprintf(out, " %zu", size);
		break;
	case SPE_EVENTS:
		print_events(out, payload);
		break;
	case SPE_PC:
	case SPE_TARGET:
	case SPE_PREVIOUS_TARGET:
		fprintf(out, " 0x%" PRIx64 " el%u%s", spe_virtual_address(payload),
			spe_exception_level(payload), payload >> 63 ? "" : " secure");
		break;
	case SPE_ADDRESS:
		fprintf(out, " 0x%" PRIx64, spe_virtual_address(payload));
		break;
	case SPE_PHYSICAL:
		fprintf(out, " 0x%" PRIx64 "%s", payload & SPE_ADDRESS_BITS,
			payload >> 63 ? "" : " secure");
		break;
	case SPE_UNKNOWN:
	case SPE_UNKNOWN_INDEX:
	case SPE_OTHER:
	case SPE_LOAD_STORE:
	case SPE_BRANCH:
		fprintf(out, " 0x%" PRIx64, payload);
		break;
	default:
		fprintf(out, " %" PRIu64, payload);
	}
}

static void begin_line(struct spe_dump *dump, const uint8_t *bytes, size_t size, const char *kind)
{
	char hex[3 * BYTES_SHOWN + 1] = "";

	for (size_t i = 0; i < size && i < BYTES_SHOWN; i++)
		snprintf(hex + 3 * i, 4, " %02x", bytes[i]);
	fprintf(dump->out, "%08" PRIx64 " %-*s  %s", dump->position, 3 * BYTES_SHOWN, hex, kind);
	dump->position += size;
}

void spe_dump_add(struct spe_dump *dump, const void *bytes, size_t size)
{
	struct buffer *held = &dump->held;
	struct spe_packet packet;
	size_t done = 0;

	if (!size)
		return;
	buffer_put(held, bytes, size);
	for (; (size = spe_read_packet(held->bytes + done, held->size - done, dump->position,
				       &packet));
	     done += size) {
		bool is_store = packet.kind == SPE_LOAD_STORE && packet.payload & 1;

		begin_line(dump, held->bytes + done, size,
			   is_store ? "store" : kind_names[packet.kind]);
		print_value(dump->out, &packet, size);
		fputc('\n', dump->out);
	}
	held->size -= done;
	memmove(held->bytes, held->bytes + done, held->size);
}

void spe_dump_end(struct spe_dump *dump)
{
	if (dump->held.size)
		begin_line(dump, dump->held.bytes, dump->held.size, "cut\n");
	buffer_deinit(&dump->held);
}
