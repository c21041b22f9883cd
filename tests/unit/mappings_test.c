#include <string.h>

#include "base/cleanup.h"
#include "process/mappings.h"
#include "unit.h"

static const char layout[] =
	"00400000-00500000 r-xp 00001000 fe:00 42   /opt/my program (deleted)\n"
	"01000000-01100000 rw-p 00000000 00:00 0    [heap]\n"
	"7f0000000000-7f0000100000 rw-s 00000000 00:01 7 /memfd:x\n"
	"7f0000100000-7f0000200000 r-xp 00000000 fe:00 43   /lib/libc.so.6\n"
	"7f0000200000-7f0000201000 rw-p 00000000 00:00 0 \n"
	"7ffc00000000-7ffc00021000 rw-p 00000000 00:00 0    [stack]\n";

static void parse(struct mappings *mappings, const char *text, size_t size)
{
	struct buffer copy = { 0 };

	buffer_put(&copy, text, size);
	buffer_put_u8(&copy, 0);
	mappings_parse(mappings, copy);
}

static void fields_are_read(void **state)
{
	CLEANUP(mappings_deinit) struct mappings mappings;

	parse(&mappings, layout, strlen(layout));
	const struct mapping *program = mappings_find(&mappings, 0x4fffff);

	assert_int_equal(mappings.list.count, 6);
	assert_string_equal(program->path, "/opt/my program (deleted)");
	assert_true(program->executable && !program->shared);
	assert_int_equal(program->offset, 0x1000);
	assert_int_equal(program->inode, 42);
	assert_true(mappings_find(&mappings, 0x7f0000000000)->shared);
	assert_string_equal(mappings_find(&mappings, 0x7f0000200000)->path, "");
	assert_null(mappings_find(&mappings, 0x500000));
}

static void stubs_go_beneath_or_else_far_above_the_heap(void **state)
{
	CLEANUP(mappings_deinit) struct mappings mappings;

	parse(&mappings, layout, strlen(layout));
	assert_int_equal(mappings_reserve_near(&mappings, 0x400000, 0x500000, 0x200000), 0x200000);
	assert_int_equal(mappings_reserve_near(&mappings, 0x400000, 0x500000, 0x200000),
			 0x801ff000);
	assert_int_equal(mappings_reserve_near(&mappings, 0x7f0000100000, 0x7f0000200000, 0x1000),
			 0x7efffffff000);
	assert_int_equal(mappings_reserve_near(&mappings, 0x400000, 0x500000, UINT64_C(1) << 31),
			 0);
}

static void mangled_text_is_read_within_bounds(void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		CLEANUP(mappings_deinit) struct mappings mappings;
		char text[sizeof(layout)];
		size_t size = random_below(&seed, sizeof(layout));

		memcpy(text, layout, sizeof(layout));
		for (int i = 0; i < 8; i++)
			text[random_below(&seed, sizeof(layout))] =
				" \n-x0"[random_below(&seed, 5)];
		parse(&mappings, text, size);
		VECTOR_FOR_EACH(mapping, &mappings.list)
			assert_true(strlen(mapping->path) < size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_are_read),
		cmocka_unit_test(stubs_go_beneath_or_else_far_above_the_heap),
		cmocka_unit_test(mangled_text_is_read_within_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
