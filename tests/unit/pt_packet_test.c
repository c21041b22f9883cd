#include "base/cleanup.h"
#include "base/memory.h"
#include "libipt_packet.h"
#include "pt/packet.h"
#include "unit.h"

#define BYTES(literal) literal, sizeof(literal) - 1
#define PSB "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"

// From the tables in Intel's manual.
static const struct example {
	const char *bytes;
	size_t size;
	struct pt_packet packet;
	uint8_t item_size;
} examples[] = {
	{ BYTES("\0"), { PT_PAD } },
	{ BYTES("\x04"), { PT_TNT, 1, false, 0 } },
	{ BYTES("\xd6"), { PT_TNT, 6, false, 0x2b } },
	{ BYTES("\x02\xa3\1\2\3\4\5\x86"), { PT_TNT, 47, false, 0x060504030201 } },
	{ BYTES("\x0d"), { PT_TIP, 0 } },
	{ BYTES("\x2d\1\2"), { PT_TIP, 1, false, 0x0201 } },
	{ BYTES("\x51\1\2\3\4"), { PT_TIP_PGE, 2, false, 0x04030201 } },
	{ BYTES("\x61\1\2\3\4\5\6"), { PT_TIP_PGD, 3, false, 0x060504030201 } },
	{ BYTES("\x9d\1\2\3\4\5\6"), { PT_FUP, 4, false, 0x060504030201 } },
	{ BYTES("\xcd\1\2\3\4\5\6\7\x88"), { PT_TIP, 6, false, 0x8807060504030201 } },
	{ BYTES("\x99\x01"), { PT_MODE_EXEC, 0, true, 1 } },
	{ BYTES("\x99\x21"), { PT_MODE_TSX, 0, true, 1 } },
	{ BYTES("\x99\x22"), { PT_MODE_TSX, 0, false, 2 } },
	{ BYTES("\x02\x43\1\2\3\4\5\6"), { PT_PIP, 0, false, 0x060504030201 } },
	{ BYTES("\x02\xc8\1\2\3\4\5"), { PT_VMCS, 0, false, 0x0504030201 } },
	{ BYTES("\x19\1\2\3\4\5\6\7"), { PT_TSC, 0, false, 0x07060504030201 } },
	{ BYTES("\x02\x73\1\2\0\4\1"), { PT_TMA, 0, false, 0x0104000201 } },
	{ BYTES("\x59\xfe"), { PT_MTC, 0, false, 0xfe } },
	{ BYTES("\xfb"), { PT_CYC, 0, false, 31 } },
	{ BYTES("\x0f\x03\x04"), { PT_CYC, 0, false, 1 + (1 << 5) + (2 << 12) } },
	{ BYTES("\x02\x03\x1d\0"), { PT_CBR, 0, false, 0x1d } },
	{ BYTES(PSB), { PT_PSB, 0, false, 0x8202820282028202 } },
	{ BYTES("\x02\x23"), { PT_PSBEND } },
	{ BYTES("\x02\xf3"), { PT_OVF } },
	{ BYTES("\x02\x83"), { PT_STOP } },
	{ BYTES("\x02\xc3\x88\0\0\0\0\0\0\0\0"), { PT_MNT, 0, false, 0x88 } },
	{ BYTES("\x02\x12\1\2\3\4"), { PT_PTW, 0, false, 0x04030201 } },
	{ BYTES("\x02\xb2\1\2\3\4\5\6\7\x08"), { PT_PTW, 0, true, 0x0807060504030201 } },
	{ BYTES("\x02\x62"), { PT_EXSTOP } },
	{ BYTES("\x02\xe2"), { PT_EXSTOP, 0, true } },
	{ BYTES("\x02\xc2\1\0\0\0\0\0\0\0"), { PT_MWAIT, 0, false, 1 } },
	{ BYTES("\x02\x22\x80\x11"), { PT_PWRE, 0, false, 0x1180 } },
	{ BYTES("\x02\xa2\1\0\0\0\0"), { PT_PWRX, 0, false, 1 } },
	{ BYTES("\x02\x63\x81"), { PT_BBP, 4, false, 0x81 } },
	{ BYTES("\x02\x63\x01"), { PT_BBP, 8, false, 1 } },
	{ BYTES("\x0c\1\2\3\4"), { PT_BIP, 0, false, 0x04030201 }, 4 },
	{ BYTES("\x04\1\2\3\4\5\6\7\x08"), { PT_BIP, 0, false, 0x0807060504030201 }, 8 },
	{ BYTES("\x02\x33"), { PT_BEP } },
	{ BYTES("\x02\xb3"), { PT_BEP, 0, true } },
	{ BYTES("\x02\x13\x01\x0e"), { PT_CFE, 0, false, 0x0e01 } },
	{ BYTES("\x02\x13\x82\0"), { PT_CFE, 0, true, 0x82 } },
	{ BYTES("\x02\x53\0\1\0\0\0\0\0\0\0"), { PT_EVD, 0, false, 0x100 } },
	{ BYTES("\xd9\x80\1"), { PT_TRIG, 0, true, 0x0180 } },
	{ BYTES("\xd9\x40\1\2\3"), { PT_TRIG, 0, false, 0x03020140 } },
};

// It parses a copy, so that a sanitizer sees a read past the end.
static int parse(const void *bytes, size_t size, uint8_t item_size, struct pt_packet *packet)
{
	AUTO_FREE uint8_t *copy = xmalloc(size + 1);

	memcpy(copy + 1, bytes, size);
	return pt_packet_parse(copy + 1, size, item_size, packet);
}

static void every_kind_is_read_whole_or_not_at_all(void **state)
{
	uint64_t seen = 0;
	struct pt_packet packet;

	for (const struct example *each = examples; each < examples + ARRAY_LENGTH(examples);
	     each++) {
		for (size_t size = 0; size < each->size; size++)
			assert_int_equal(parse(each->bytes, size, each->item_size, &packet),
					 PT_PACKET_CUT);
		assert_int_equal(parse(each->bytes, each->size, each->item_size, &packet),
				 each->size);
		assert_string_equal(pt_packet_name(packet.type), pt_packet_name(each->packet.type));
		assert_int_equal(packet.detail, each->packet.detail);
		assert_int_equal(packet.claims_fup, each->packet.claims_fup);
		assert_int_equal(packet.payload, each->packet.payload);
		seen |= UINT64_C(1) << packet.type;
	}
	assert_int_equal(seen, (UINT64_C(1) << PT_PACKET_TYPES) - 1);
}

static void reserved_forms_are_refused(void **state)
{
	static const char bad[][PT_PSB_SIZE] = {
		"\xad",
		"\xfd",
		"\x05",
		"\x99\x40",
		"\x02\xff",
		"\x02\xa3",
		"\x02\xc3\x87",
		"\x02\x82\x02\x82",
		"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff",
	};
	struct pt_packet packet;

	for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
		assert_int_equal(parse(bad[i], sizeof(bad[i]), 0, &packet), PT_PACKET_UNKNOWN);
}

static void addresses_are_expanded(void **state)
{
	const uint64_t last = 0x1122334455667788, payload = 0xa1a2b3b4c5c6d7d8;

	assert_int_equal(pt_expand_ip(last, 0, payload), last);
	assert_int_equal(pt_expand_ip(last, 1, payload), 0x112233445566d7d8);
	assert_int_equal(pt_expand_ip(last, 2, payload), 0x11223344c5c6d7d8);
	assert_int_equal(pt_expand_ip(last, 3, payload), 0xffffb3b4c5c6d7d8);
	assert_int_equal(pt_expand_ip(last, 3, 0xa1a273b4c5c6d7d8), 0x73b4c5c6d7d8);
	assert_int_equal(pt_expand_ip(last, 4, payload), 0x1122b3b4c5c6d7d8);
	assert_int_equal(pt_expand_ip(last, 6, payload), payload);
}

static void a_psb_is_the_end_of_its_run(void **state)
{
	static const uint8_t bytes[] = "\x2d\x02\x82" PSB "\x02\x23" PSB "\x02";
	const uint8_t *end = bytes + sizeof(bytes) - 1;

	assert_ptr_equal(pt_first_psb(bytes, end), bytes + 3);
	assert_ptr_equal(pt_last_psb(bytes, end), bytes + 21);
	assert_ptr_equal(pt_last_psb(bytes, end - 2), bytes + 3);
	assert_null(pt_first_psb(bytes + 4, end - 2));
	assert_null(pt_last_psb(bytes + 4, end - 2));
}

#ifdef HAS_LIBIPT
// Some packets are newer than libipt 2.0. It also refuses a TMA with reserved bits set, a TNT with
// no bits and a CYC of ten bytes, all of which do no harm.
static bool may_be_refused(const struct pt_packet *packet, int size)
{
	return packet->type >= PT_BBP || packet->type == PT_TMA ||
	       (packet->type == PT_TNT && !packet->detail) ||
	       (packet->type == PT_CYC && size == 10);
}

static size_t random_packet(uint64_t *random, uint8_t bytes[PT_PSB_SIZE])
{
	const struct example *example = &examples[random_below(random, ARRAY_LENGTH(examples))];

	for (size_t i = 0; i < PT_PSB_SIZE; i++)
		bytes[i] = random_next(random);
	memcpy(bytes, example->bytes, random_below(random, example->size + 1));
	return random_below(random, 4) ? PT_PSB_SIZE : 1 + random_below(random, PT_PSB_SIZE);
}

static void random_bytes_read_as_in_libipt(void **state)
{
	uint64_t random = 1, seen = 0;

	for (int round = 0; round < 200000; round++) {
		uint8_t bytes[PT_PSB_SIZE];
		size_t size = random_packet(&random, bytes);
		struct judged_packet judged = libipt_packet(bytes, size);
		struct pt_packet packet;
		int taken = parse(bytes, size, 0, &packet);

		if (!judged.name) {
			assert_true(taken <= 0 || may_be_refused(&packet, taken));
			continue;
		}
		assert_int_equal(taken, judged.size);
		assert_string_equal(pt_packet_name(packet.type), judged.name);
		assert_int_equal(packet.detail, judged.detail);
		assert_int_equal(packet.payload & judged.payload_mask, judged.payload);
		assert_int_equal(packet.claims_fup, judged.claims_fup);
		seen |= UINT64_C(1) << packet.type;
	}
	assert_int_equal(seen & ((UINT64_C(1) << PT_BBP) - 1), (UINT64_C(1) << PT_BBP) - 1);
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_is_read_whole_or_not_at_all),
		cmocka_unit_test(reserved_forms_are_refused),
		cmocka_unit_test(addresses_are_expanded),
		cmocka_unit_test(a_psb_is_the_end_of_its_run),
#ifdef HAS_LIBIPT
		cmocka_unit_test(random_bytes_read_as_in_libipt),
#endif
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
