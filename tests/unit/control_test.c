#include "unit.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "record/control_protocol.h"
#include "record/control_socket.h"

enum {
	ROUNDS = 2000
};

static const char *const texts[] = { "", "sched", "parse_*@libc", "line\nbreak\xff" };

static const char *random_text(uint64_t *seed)
{
	return texts[random_below(seed, ARRAY_LENGTH(texts))];
}

static struct control_request random_request(uint64_t *seed)
{
	struct control_request request = { random_below(seed, CONTROL_VERBS) };

	request.pid = (uint32_t)random_any_width(seed);
	request.subject = random_text(seed);
	return request;
}

static struct control_reply random_reply(uint64_t *seed)
{
	struct control_reply reply = { random_below(seed, 2) };

	reply.text = random_text(seed);
	reply.remedy = random_text(seed);
	reply.has_process = random_below(seed, 2);
	for (size_t i = 0; i < STATUS_FIGURES; i++)
		reply.figures[i] = random_any_width(seed);
	reply.source_count = (uint8_t)random_below(seed, CONTROL_SOURCES_LIMIT + 1);
	for (size_t i = 0; i < reply.source_count; i++) {
		reply.sources[i].name = random_text(seed);
		reply.sources[i].is_enabled = random_below(seed, 2);
		reply.sources[i].calls = random_any_width(seed);
	}
	return reply;
}

static void requests_come_back(void **state)
{
	for (uint64_t seed = 1, round = 0; round < ROUNDS; round++) {
		CLEANUP(buffer_deinit) struct buffer message = { 0 };
		struct control_request sent = random_request(&seed), got;

		control_request_encode(&message, &sent);
		assert_ok(control_request_decode(&message, &got));
		assert_int_equal(got.verb, sent.verb);
		assert_int_equal(got.pid, sent.pid);
		assert_string_equal(got.subject, sent.subject);
		message.size = random_below(&seed, message.size);
		assert_fails(control_request_decode(&message, &got), "the request");
	}
}

static void replies_come_back(void **state)
{
	for (uint64_t seed = 2, round = 0; round < ROUNDS; round++) {
		CLEANUP(buffer_deinit) struct buffer message = { 0 };
		struct control_reply sent = random_reply(&seed), got;

		control_reply_encode(&message, &sent);
		assert_ok(control_reply_decode(&message, &got));
		assert_true(got.has_failed == sent.has_failed &&
			    got.has_process == sent.has_process);
		assert_string_equal(got.text, sent.text);
		assert_string_equal(got.remedy, sent.remedy);
		assert_memory_equal(got.figures, sent.figures, sizeof(got.figures));
		assert_int_equal(got.source_count, sent.source_count);
		for (size_t i = 0; i < got.source_count; i++) {
			assert_string_equal(got.sources[i].name, sent.sources[i].name);
			assert_int_equal(got.sources[i].is_enabled, sent.sources[i].is_enabled);
			assert_int_equal(got.sources[i].calls, sent.sources[i].calls);
		}
		message.size = random_below(&seed, message.size);
		assert_fails(control_reply_decode(&message, &got), "the recorder's reply");
	}
}

static void damage(struct buffer *message, uint64_t *seed)
{
	size_t at = random_below(seed, message->size);

	message->bytes[at] = (uint8_t)random_next(seed);
}

static void damaged_messages_are_refused_or_in_range(void **state)
{
	for (uint64_t seed = 3, round = 0; round < ROUNDS; round++) {
		CLEANUP(buffer_deinit) struct buffer asked = { 0 }, answered = { 0 };
		struct control_request request = random_request(&seed);
		struct control_reply reply = random_reply(&seed);

		control_request_encode(&asked, &request);
		control_reply_encode(&answered, &reply);
		damage(&asked, &seed);
		damage(&answered, &seed);
		struct error *error = control_request_decode(&asked, &request);

		assert_true(error || request.verb < CONTROL_VERBS);
		error_free(error);
		error = control_reply_decode(&answered, &reply);
		assert_true(error || reply.source_count <= CONTROL_SOURCES_LIMIT);
		error_free(error);
	}
}

static void long_texts_keep_within_the_limits(void **state)
{
	CLEANUP(buffer_deinit) struct buffer message = { 0 };
	AUTO_FREE char *text = xasprintf("%*s", CONTROL_MESSAGE_LIMIT, "");
	struct control_request request = { .subject = text };

	control_reply_encode(&message, &(struct control_reply){ true, text, text });
	assert_true(message.size <= CONTROL_MESSAGE_LIMIT);
	message.size = 0;
	control_request_encode(&message, &request);
	assert_fails(control_request_decode(&message, &request), "over 4096 bytes");
	message.bytes[0]++;
	assert_fails(control_request_decode(&message, &request), "another version");
}

static void only_well_formed_listeners_are_listed(void **state)
{
	static const char table[] =
		"Num       RefCount Protocol Flags    Type St Inode Path\n"
		"0: 00000002 00000000 00010000 0005 01 11 @weft-ctl/7/0/18446744073709551615\n"
		"0: 00000003 00000000 00000000 0005 03 12 @weft-ctl/7/0/5\n"
		"0: 00000002 00000000 00010000 0001 01 13 @weft-ctl/7/0/5\n"
		"0: 00000002 00000000 00010000 0005 01 14 /tmp/weft-ctl/7/0/5\n"
		"0: 00000002 00000000 00010000 0005 01 15 @weft-ctl/4294967296/0/5\n"
		"0: 00000002 00000000 00010000 0005 01 16 @weft-ctl/7/-1/5\n"
		"0: 00000002 00000000 00010000 0005 01 17 @weft-ctl/7/\n"
		"0: 00000002 00000000 00010000 0005 01 18 @weft-ctl/8/9/10\n";
	address_list addresses = { 0 };

	control_list_addresses(table, &addresses);
	assert_int_equal(addresses.count, 2);
	assert_memory_equal(addresses.items,
			    ((struct control_address[]){ { 7, 0, UINT64_MAX }, { 8, 9, 10 } }),
			    2 * sizeof(struct control_address));
	for (size_t size = 0; size < strlen(table); size++) {
		AUTO_FREE char *cut = xstrndup(table, size);

		addresses.count = 0;
		control_list_addresses(cut, &addresses);
		assert_true(addresses.count <= 1);
	}
	VECTOR_DEINIT(&addresses);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(requests_come_back),
		cmocka_unit_test(replies_come_back),
		cmocka_unit_test(damaged_messages_are_refused_or_in_range),
		cmocka_unit_test(long_texts_keep_within_the_limits),
		cmocka_unit_test(only_well_formed_listeners_are_listed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
