// SPE's packets, against an encoder that shares no table with the decoder.
#include "../fuzz/spe_check.h"
#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/vector.h"
#include "memory/spe/decoder.h"
#include "unit.h"

static const struct {
	enum spe_kind kind;
	uint8_t header, size;
	bool takes_prefix;
} forms[] = {
	{ SPE_PC, 0xb0, 8, true },
	{ SPE_TARGET, 0xb1, 8, true },
	{ SPE_ADDRESS, 0xb2, 8, true },
	{ SPE_PHYSICAL, 0xb3, 8, true },
	{ SPE_PREVIOUS_TARGET, 0xb4, 8, true },
	{ SPE_LATENCY, 0x98, 2, true },
	{ SPE_ISSUE_LATENCY, 0x99, 2, true },
	{ SPE_TRANSLATION_LATENCY, 0x9a, 2, true },
	{ SPE_EVENTS, 0x42, 1 },
	{ SPE_EVENTS, 0x52, 2 },
	{ SPE_EVENTS, 0x62, 4 },
	{ SPE_EVENTS, 0x72, 8 },
	{ SPE_DATA_SOURCE, 0x43, 1 },
	{ SPE_DATA_SOURCE, 0x53, 2 },
	{ SPE_CONTEXT_EL1, 0x64, 4 },
	{ SPE_CONTEXT_EL2, 0x65, 4 },
	{ SPE_OTHER, 0x48, 1 },
	{ SPE_LOAD_STORE, 0x49, 1 },
	{ SPE_BRANCH, 0x4a, 1 },
};

struct script {
	uint64_t seed;
	struct buffer bytes;
	VECTOR(struct spe_record) records;
	uint64_t unknown_packets;
};

static void script_deinit(struct script *script)
{
	buffer_deinit(&script->bytes);
	VECTOR_DEINIT(&script->records);
}

static uint64_t put_payload(struct script *script, unsigned size)
{
	uint64_t value = random_any_width(&script->seed) & UINT64_MAX >> (64 - 8 * size);

	for (unsigned i = 0; i < size; i++)
		buffer_put_u8(&script->bytes, (uint8_t)(value >> 8 * i));
	return value;
}

static void put_unknown(struct script *script)
{
	static const struct {
		const char *header;
		uint8_t size;
	} unknown[] = {
		{ "\x9e", 2 },     { "\xb7", 8 },     { "\x4b", 1 },     { "\x67", 4 },
		{ "\x21\x98", 2 }, { "\x23\xb2", 8 }, { "\x20\x49", 1 }, { "\x3f\xb0", 8 },
		{ "\xe0", 4 },     { "\x70", 8 },     { "\x1f", 0 },     { "\x22\x05", 0 },
	};
	size_t index = random_below(&script->seed, ARRAY_LENGTH(unknown));

	buffer_put_text(&script->bytes, unknown[index].header);
	if (unknown[index].size)
		put_payload(script, unknown[index].size);
	script->unknown_packets++;
}

// What alignment passes over may be anything.
static void put_filler(struct script *script)
{
	uint64_t choice = random_below(&script->seed, 16);

	if (choice < 4) {
		buffer_put_u16(&script->bytes, (uint16_t)(0x20 + choice));
		while (script->bytes.size % (2U << choice))
			buffer_put_u8(&script->bytes, 0xb0);
	} else if (choice < 7) {
		for (uint64_t left = random_below(&script->seed, 40); left; left--)
			buffer_put_u8(&script->bytes, 0);
	} else if (choice == 7) {
		put_unknown(script);
	}
}

static void put_record(struct script *script)
{
	struct spe_record record = { 0 };
	bool is_timed = random_below(&script->seed, 4);

	for (uint64_t left = random_below(&script->seed, 16); left; left--) {
		__auto_type form = &forms[random_below(&script->seed, ARRAY_LENGTH(forms))];

		put_filler(script);
		if (spe_has(&record, form->kind))
			continue;
		if (form->takes_prefix && !random_below(&script->seed, 8))
			buffer_put_u8(&script->bytes, 0x20);
		buffer_put_u8(&script->bytes, form->header);
		record.kinds |= 1U << form->kind;
		record.payloads[form->kind] = put_payload(script, form->size);
	}
	buffer_put_u8(&script->bytes, is_timed ? 0x71 : 0x01);
	record.kinds |= 1U << (is_timed ? SPE_TIMESTAMP : SPE_END);
	record.payloads[SPE_TIMESTAMP] = is_timed ? put_payload(script, 8) : 0;
	VECTOR_PUSH(&script->records, record);
}

static void assert_same(const struct spe_record *record, const struct spe_record *wanted)
{
	assert_int_equal(record->kinds, wanted->kinds);
	for (unsigned kind = 0; kind < SPE_KINDS; kind++)
		if (spe_has(wanted, kind))
			assert_int_equal(record->payloads[kind], wanted->payloads[kind]);
}

// Returns the number of records, which must be the script's first.
static size_t decode_front(struct script *script, struct spe_decoder *decoder, size_t size,
			   size_t longest_piece)
{
	size_t count = 0;

	for (size_t done = 0, piece; done < size; done += piece) {
		piece = smaller(size - done, random_below(&script->seed, longest_piece + 1));

		struct spe_bytes in = { script->bytes.bytes + done,
					script->bytes.bytes + done + piece };

		for (const struct spe_record *record; (record = spe_decode(decoder, &in));) {
			assert_in_range(count, 0, script->records.count - 1);
			assert_same(record, &script->records.items[count++]);
		}
	}
	return count;
}

static void records_come_back_from_any_pieces(void **state)
{
	for (uint64_t seed = 0; seed < 300; seed++) {
		CLEANUP(script_deinit) struct script script = { seed };
		struct spe_decoder decoder = { 0 };

		for (int i = 0; i < 40; i++)
			put_record(&script);
		put_filler(&script);
		assert_int_equal(
			decode_front(&script, &decoder, script.bytes.size, 1U << seed % 13), 40);
		spe_decoder_cut(&decoder);
		assert_int_equal(decoder.counts.unknown_packets, script.unknown_packets);
		assert_int_equal(decoder.counts.partial_records, 0);
	}
}

static const uint8_t load[] = { 0xb0, 1,    2,    3, 4, 5, 6, 0, 0x80, 0x49, 0,
				0x42, 0x16, 0x71, 9, 0, 0, 0, 0, 0,    0,    0 };

static void assert_decodes_load(struct spe_decoder *decoder)
{
	const struct spe_record *record =
		spe_decode(decoder, &(struct spe_bytes){ load, load + sizeof(load) });

	assert_non_null(record);
	assert_same(record, &(struct spe_record){ 1 << SPE_PC | 1 << SPE_LOAD_STORE |
							  1 << SPE_EVENTS | 1 << SPE_TIMESTAMP,
						  { [SPE_PC] = UINT64_C(0x8000060504030201),
						    [SPE_EVENTS] = 0x16,
						    [SPE_TIMESTAMP] = 9 } });
}

static void a_cut_record_is_counted_and_leaves_nothing_behind(void **state)
{
	for (size_t size = 0; size <= sizeof(load); size++) {
		struct spe_decoder decoder = { 0 };

		spe_decode(&decoder, &(struct spe_bytes){ load, load + size });
		spe_decoder_cut(&decoder);
		assert_decodes_load(&decoder);
		assert_int_equal(decoder.counts.partial_records, size && size < sizeof(load));
	}
}

static void a_record_without_its_end_does_not_join_the_next(void **state)
{
	static const uint8_t start[] = { 0xb0, 7, 7, 7, 7, 7, 7, 0, 0x80, 0x98, 50, 0 };
	struct spe_decoder decoder = { 0 };

	assert_null(spe_decode(&decoder, &(struct spe_bytes){ start, start + sizeof(start) }));
	assert_decodes_load(&decoder);
	assert_int_equal(decoder.counts.partial_records, 1);
}

static void damaged_bytes_decode_alike_in_any_pieces(void **state)
{
	for (uint64_t seed = 0; seed < 1000; seed++) {
		CLEANUP(script_deinit) struct script script = { seed };

		for (int i = 0; i < 10; i++)
			put_record(&script);
		for (uint64_t left = 1U << seed % 10; left; left--)
			script.bytes.bytes[random_below(&script.seed, script.bytes.size)] =
				(uint8_t)random_next(&script.seed);
		assert_string_equal(check_spe(script.bytes.bytes, script.bytes.size, seed) ?: "",
				    "");
	}
}

static void only_spe_is_recognised(void **state)
{
	CLEANUP(buffer_deinit) struct buffer loads = { 0 };
	uint8_t other[512] = { 0 };
	uint64_t seed = 1;

	for (int i = 0; i < 7; i++)
		buffer_put(&loads, load, sizeof(load));
	assert_true(spe_recognise(load, sizeof(load)));
	assert_false(spe_recognise(load, sizeof(load) - 1));
	for (size_t start = 0; start < sizeof(load); start++)
		assert_true(spe_recognise(loads.bytes + start, loads.size - start));
	assert_false(spe_recognise(other, sizeof(other)));
	for (int round = 0; round < 4000; round++) {
		// Every other round is text.
		for (size_t i = 0; i < sizeof(other); i++)
			other[i] = (uint8_t)(round % 2 ? random_next(&seed)
						       : ' ' + random_below(&seed, 95));
		assert_false(spe_recognise(other, 1 + random_below(&seed, sizeof(other))));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_come_back_from_any_pieces),
		cmocka_unit_test(a_cut_record_is_counted_and_leaves_nothing_behind),
		cmocka_unit_test(a_record_without_its_end_does_not_join_the_next),
		cmocka_unit_test(damaged_bytes_decode_alike_in_any_pieces),
		cmocka_unit_test(only_spe_is_recognised),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
