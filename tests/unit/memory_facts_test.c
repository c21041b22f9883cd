// What SPE, openEuler and perf's data_src say of an access, and what they leave unknown.
#include <linux/perf_event.h>

#include "base/memory.h"
#include "memory/data_source.h"
#include "memory/facts.h"
#include "memory/spe/access.h"
#include "memory/spe/openeuler.h"
#include "unit.h"

#define N1 0x413fd0c1
#define N3 0x410fd8e0
#define AMPERE_ONE 0xc00fac40
#define HIP12 0x480fd060

enum {
	ABSENT = -1,
	STORE = 1,
	L1_HIT = 0x016,
	L1_MISS = 0x01e,
	LLC_HIT = 0x11e,
	LLC_MISS = 0x31e,
};

// A letter for each fact that is true, a capital; or false, a small one.
static const char *facts_of(const struct memory_access *access)
{
	static const struct {
		uint32_t detail;
		char letter;
	} letters[] = { { MEMORY_L1_MISS, 'a' },      { MEMORY_LLC_MISS, 'c' },
			{ MEMORY_TLB_MISS, 't' },     { MEMORY_REMOTE, 'r' },
			{ MEMORY_MODIFIED, 'm' },     { MEMORY_LOCKED, 'l' },
			{ MEMORY_MISPREDICTED, 'p' }, { MEMORY_TAKEN, 'k' } };
	static char text[ARRAY_LENGTH(letters) + 1];
	char *next = text;

	assert_int_equal(access->facts & ~access->known, 0);
	for (size_t i = 0; i < ARRAY_LENGTH(letters); i++)
		if (access->known & letters[i].detail)
			*next++ = (char)(letters[i].letter -
					 (access->facts & letters[i].detail ? 'a' - 'A' : 0));
	*next = 0;
	return text;
}

static struct memory_access access_of(uint64_t midr, uint8_t operation, int source, int events)
{
	const struct spe_record record = {
		1 << SPE_LOAD_STORE | (source != ABSENT) << SPE_DATA_SOURCE |
			(events != ABSENT) << SPE_EVENTS,
		{ [SPE_LOAD_STORE] = operation,
		  [SPE_DATA_SOURCE] = source == ABSENT ? 0 : (uint64_t)source,
		  [SPE_EVENTS] = (uint64_t)events }
	};
	struct memory_access access;

	assert_true(spe_access(&record, spe_sources_of(midr), &access));
	return access;
}

static void levels_come_from_the_source_or_else_the_events(void **state)
{
	static const struct {
		uint64_t midr;
		uint8_t operation;
		int source, events;
		enum memory_level level;
		const char *facts;
	} cases[] = {
		{ N1, 0, 0, L1_HIT, LEVEL_L1, "actrl" },
		{ N1, 0, 8, L1_MISS, LEVEL_L2, "Actrl" },
		{ N1, 0, 12, LLC_MISS, LEVEL_PEER, "ACtrl" },
		{ N1, 0, 13, LLC_MISS, LEVEL_REMOTE, "ACtRl" },
		{ N1, 0, 14, LLC_MISS | SPE_TLB_WALK, LEVEL_DRAM, "ACTrl" },
		{ N1, 0, 14, LLC_MISS | SPE_REMOTE, LEVEL_REMOTE, "ACtRl" },
		{ N1, 0, ABSENT, L1_MISS, LEVEL_UNKNOWN, "Atl" },
		{ N1, 0, ABSENT, ABSENT, LEVEL_UNKNOWN, "l" },
		{ N1, 0, 200, LLC_HIT, LEVEL_L3, "Actl" },
		{ N1, STORE, 0, SPE_TLB_ACCESS, LEVEL_UNKNOWN, "tl" },
		{ N1, STORE, 0, L1_MISS, LEVEL_UNKNOWN, "Atl" },
		{ AMPERE_ONE, 0, 8, L1_HIT, LEVEL_L1, "actrl" },
		{ HIP12, 0, 4, L1_MISS, LEVEL_PEER, "Atrml" },
		{ HIP12, 0, 5, L1_MISS, LEVEL_PEER, "AtrMl" },
		{ HIP12, 0, 13, L1_MISS, LEVEL_UNKNOWN, "Atl" },
		{ N3, 0, 14, LLC_MISS, LEVEL_UNKNOWN, "ACtl" },
		{ N3, 0, 14, L1_HIT, LEVEL_L1, "actrl" },
		{ N3, 0, 8, L1_MISS | SPE_L2_ACCESS, LEVEL_L2, "Actrl" },
		{ 0, 0, 9, L1_MISS | SPE_SNOOPED | SPE_MODIFIED, LEVEL_PEER, "AtMl" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct memory_access access = access_of(cases[i].midr, cases[i].operation,
							cases[i].source, cases[i].events);

		assert_int_equal(access.level, cases[i].level);
		assert_string_equal(facts_of(&access), cases[i].facts);
		assert_int_equal(access.known & 0xff,
				 cases[i].source == ABSENT ? 0 : MEMORY_DATA_SOURCE);
	}
}

static void atomics_are_updates_and_vectors_are_not(void **state)
{
	static const struct {
		uint8_t payload;
		enum memory_op op;
		const char *facts;
	} cases[] = {
		{ 0x06, MEMORY_OP_UPDATE, "L" }, { 0x17, MEMORY_OP_UPDATE, "L" },
		{ 0x0b, MEMORY_OP_STORE, "L" },  { 0x12, MEMORY_OP_LOAD, "l" },
		{ 0x04, MEMORY_OP_LOAD, "l" },   { 0x2d, MEMORY_OP_STORE, "l" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct memory_access access = access_of(N1, cases[i].payload, ABSENT, ABSENT);

		assert_int_equal(access.op, cases[i].op);
		assert_string_equal(facts_of(&access), cases[i].facts);
	}
}

static void a_branch_keeps_its_target(void **state)
{
	struct spe_record record = { 1 << SPE_BRANCH | 1 << SPE_PC | 1 << SPE_TARGET |
					     1 << SPE_EVENTS,
				     { [SPE_PC] = UINT64_C(0xc0ffba66edefb0e0),
				       [SPE_TARGET] = UINT64_C(0x8000000000401000),
				       [SPE_EVENTS] = SPE_MISPREDICTED | SPE_NOT_TAKEN,
				       [SPE_ADDRESS] = 77 } };
	struct memory_access access;

	assert_true(spe_access(&record, NULL, &access));
	assert_int_equal(access.op, MEMORY_OP_BRANCH);
	assert_int_equal(access.ip, UINT64_C(0xffffba66edefb0e0));
	assert_int_equal(access.target, 0x401000);
	assert_int_equal(access.address, 0);
	assert_string_equal(facts_of(&access), "Pk");
	record.kinds ^= 1 << SPE_BRANCH | 1 << SPE_OTHER;
	assert_false(spe_access(&record, NULL, &access));
}

static void openeulers_bits_are_not_spes(void **state)
{
	struct openeuler_record record = { 0x3f,     1, 300,
					   0x400100, 0, UINT64_C(0x2a00ffff12345678),
					   0x9000,   14 };
	struct memory_access access;

	assert_true(openeuler_access(&record, N1, &access));
	assert_int_equal(access.op, MEMORY_OP_LOAD);
	assert_int_equal(access.level, LEVEL_DRAM);
	assert_int_equal(access.address, UINT64_C(0xffff12345678));
	assert_int_equal(access.physical, 0x9000);
	assert_int_equal(access.latency, 300);
	assert_string_equal(facts_of(&access), "ACTr");

	record = (struct openeuler_record){ 0x03, 1, 130, 0x400100, .address = 8 };
	assert_true(openeuler_access(&record, N1, &access));
	assert_int_equal(access.level, LEVEL_UNKNOWN);
	assert_int_equal(access.known & 0xff, MEMORY_IP | MEMORY_ADDRESS | MEMORY_LATENCY);

	assert_true(openeuler_access(&(struct openeuler_record){ 0x83, 2 }, 0, &access));
	assert_int_equal(access.op, MEMORY_OP_STORE);
	assert_int_equal(access.level, LEVEL_REMOTE);

	assert_true(openeuler_access(&(struct openeuler_record){ 0x40, .target = 4 }, 0, &access));
	assert_int_equal(access.op, MEMORY_OP_BRANCH);
	assert_string_equal(facts_of(&access), "P");
	assert_false(openeuler_access(&(struct openeuler_record){ .pc = 4 }, 0, &access));
}

#define P PERF_MEM_S
#define HIT(level) (P(LVL, HIT) | P(LVL, level))
#define REMOTE P(REMOTE, REMOTE)
#define SAME_NODE (UINT64_C(1) << 43)

static void perfs_levels_are_read_from_bits_and_numbers(void **state)
{
	static const struct {
		enum memory_route route;
		uint64_t word;
		enum memory_level level;
		const char *facts;
	} cases[] = {
		{ ROUTE_PEBS, HIT(L1) | P(LOCK, LOCKED) | P(TLB, HIT), LEVEL_L1, "actrL" },
		{ ROUTE_PEBS, HIT(LFB) | P(SNOOP, NONE), LEVEL_FILL_BUFFER, "Aml" },
		{ ROUTE_PEBS, P(LVL, HIT) | P(LVLNUM, L2), LEVEL_L2, "Acrl" },
		{ ROUTE_PEBS, HIT(L3) | P(SNOOP, HIT) | P(TLB, MISS), LEVEL_L3, "AcTrml" },
		{ ROUTE_PEBS, HIT(L3) | P(LVLNUM, L3) | P(SNOOP, HITM), LEVEL_PEER, "ArMl" },
		{ ROUTE_PEBS, HIT(LOC_RAM) | P(SNOOP, MISS), LEVEL_DRAM, "ACrml" },
		{ ROUTE_PEBS, HIT(REM_CCE1), LEVEL_REMOTE, "ACRl" },
		{ ROUTE_PEBS, P(LVL, HIT) | P(LVLNUM, RAM) | REMOTE, LEVEL_REMOTE, "ACRl" },
		{ ROUTE_PEBS, P(LVL, HIT) | P(LVLNUM, PMEM), LEVEL_UNKNOWN, "ACrl" },
		{ ROUTE_PEBS, P(LVL, MISS) | P(LVL, L3) | P(LVLNUM, L3), LEVEL_UNKNOWN, "ACl" },
		{ ROUTE_PEBS, P(LVL, MISS) | P(LVL, L1) | P(LOCK, NA), LEVEL_UNKNOWN, "A" },
		{ ROUTE_IBS, HIT(REM_CCE1) | P(LOCK, NA), LEVEL_PEER, "Ar" },
		{ ROUTE_IBS, HIT(L3) | P(LVL, REM_CCE1) | SAME_NODE, LEVEL_L3, "Acr" },
		{ ROUTE_IBS, HIT(REM_CCE2) | P(SNOOP, HITM), LEVEL_REMOTE, "ACRM" },
		{ ROUTE_IBS, HIT(UNC), LEVEL_UNKNOWN, "" },
		{ ROUTE_PERF, HIT(L2) | P(LVLNUM, L2) | REMOTE | SAME_NODE, LEVEL_PEER, "Ar" },
		{ ROUTE_PERF, P(LVL, NA) | P(LVLNUM, NA) | P(SNOOP, NA) | P(TLB, NA), LEVEL_UNKNOWN,
		  "" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct memory_access access = EMPTY_ACCESS;

		data_source_describe(cases[i].word | P(OP, LOAD), cases[i].route, &access);
		assert_int_equal(access.op, MEMORY_OP_LOAD);
		assert_int_equal(access.level, cases[i].level);
		assert_string_equal(facts_of(&access), cases[i].facts);
	}
	assert_int_equal(data_source_op(P(OP, STORE)), MEMORY_OP_STORE);
	assert_int_equal(data_source_op(P(OP, NA)), MEMORY_OP_UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(levels_come_from_the_source_or_else_the_events),
		cmocka_unit_test(atomics_are_updates_and_vectors_are_not),
		cmocka_unit_test(a_branch_keeps_its_target),
		cmocka_unit_test(openeulers_bits_are_not_spes),
		cmocka_unit_test(perfs_levels_are_read_from_bits_and_numbers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
