// Whatever a trace holds, a call becomes one line of printable ASCII. Under ASan, these also show
// that nothing is read beyond the captures.
#include "base/cleanup.h"
#include "base/memory.h"
#include "syscalls/describe.h"
#include "syscalls/put.h"
#include "unit.h"

enum {
	ROUNDS = 100000,
	LONGEST_CAPTURE = 200,
};

static void assert_printable(const void *text, size_t size)
{
	for (const uint8_t *at = text; size; size--, at++)
		if (*at < ' ' || *at > '~')
			fail_msg("the byte %#x is not printable", *at);
}

static void check_argument(void *context, const struct described_argument *argument)
{
	struct buffer *copy = context;

	assert_printable(argument->name, strlen(argument->name));
	assert_in_range(argument->state, CAPTURE_WHOLE, CAPTURE_UNREADABLE);
	if (argument->form != ARGUMENT_TEXT)
		assert_printable(argument->text, argument->size);
	copy->size = 0;
	buffer_put(copy, argument->text, argument->size);
	buffer_put_u8(copy, 0);
	if (argument->form == ARGUMENT_NUMBER) {
		char *end;

		strtod((const char *)copy->bytes, &end);
		assert_true(argument->size > 0 && end == (char *)copy->bytes + argument->size);
	}
	if (argument->path)
		buffer_put_string(copy, argument->path);
}

static void put_random_capture(struct buffer *captures, uint64_t *seed)
{
	// Small numbers are address families, and the rest make numbers and end strings.
	static const uint8_t likely[] = { 0, 0, 0, 1, 2, 10, 16, '0', '1', '-', '.', 'e', 0xff };
	uint8_t bytes[LONGEST_CAPTURE];
	struct capture capture = { .bytes = bytes };

	capture.slot = random_below(seed, 4) ? 8 * random_below(seed, 3) + random_below(seed, 4)
					     : random_below(seed, SLOT_WORD_FIELD + 3);
	capture.state = random_below(seed, 2) ? CAPTURE_WHOLE : random_below(seed, 4);
	capture.size = random_below(seed, random_below(seed, 2) ? 20 : LONGEST_CAPTURE);
	for (size_t i = 0; i < capture.size; i++)
		bytes[i] = random_below(seed, 4) ? likely[random_below(seed, sizeof(likely))]
						 : random_next(seed);
	captures_put(captures, capture);
}

static void any_call_is_one_printable_line(void **state)
{
	CLEANUP(buffer_deinit) struct buffer captures = { 0 };
	CLEANUP(buffer_deinit) struct buffer line = { 0 };
	uint64_t seed = 1;

	for (int round = 0; round < ROUNDS; round++) {
		struct syscall call = { 0 };

		call.number =
			random_below(&seed, 50) ? random_below(&seed, 480) : random_next(&seed);
		call.abi = random_below(&seed, 50) ? random_below(&seed, SYSCALL_ABIS)
						   : random_next(&seed);
		call.flags = random_below(&seed, 8) ? 0 : random_next(&seed);
		call.result = random_any_width(&seed) ^ -random_below(&seed, 2);
		for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
			call.arguments[i] = random_any_width(&seed);
		captures.size = line.size = 0;
		for (uint64_t left = 1 + random_below(&seed, 8); left; left--)
			put_random_capture(&captures, &seed);
		if (!random_below(&seed, 8))
			captures.size = 1 + random_below(&seed, captures.size);

		// An allocation of the exact size, so that the sanitizer sees one byte too many.
		AUTO_FREE uint8_t *exact = xmalloc(captures.size);
		struct syscall_name name = syscall_name(&call);

		call.captures = (struct captures){ memcpy(exact, captures.bytes, captures.size),
						   captures.size };
		syscall_put_call(&line, &call);
		assert_memory_equal(line.bytes, name.text, strlen(name.text));
		assert_int_equal(line.bytes[line.size - 1], ')');
		syscall_put_result(&line, &call);
		custom_event_put(&line, &(struct custom_event){ "odd\n\xff", call.captures });
		assert_printable(line.bytes, line.size);
		syscall_visit_arguments(&call, check_argument, &line);
	}
}

static void numbers_match_printf(void **state)
{
	CLEANUP(buffer_deinit) struct buffer line = { 0 };
	uint64_t seed = 2;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t value = round < 64 ? UINT64_MAX << round : random_any_width(&seed);
		AUTO_FREE char *wanted = xasprintf("%lu %ld %#lx", value, (long)value, value);

		line.size = 0;
		put_unsigned(&line, value);
		put_char(&line, ' ');
		put_signed(&line, value);
		put_char(&line, ' ');
		put_hex(&line, value);
		put_char(&line, '\0');
		assert_string_equal((const char *)line.bytes, wanted);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_call_is_one_printable_line),
		cmocka_unit_test(numbers_match_printf),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
