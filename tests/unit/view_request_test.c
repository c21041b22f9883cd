#include "unit.h"

#include <arpa/inet.h>

#include "base/memory.h"
#include "trace_builder.h"
#include "view/access.h"
#include "view/routes/routes.h"
#include "view/viewer.h"

#define EVERY_PARAMETER ((1U << PARAMETERS) - 1)
#define SCRIPT                                                                                     \
	"@10 running main( @20 step( @25 read,3[ @26 blocked @30 woken:timer @31 running @35 ]=1 " \
	"@40 ) | @50 step( stall:5 @60 k:vfs_write( @70 | k)=1 mark:\"m\" gap:2 @90 ) "            \
	"sample:main/step mem:load,at=16 @100 ) exit:0 thread:101 @30 step( @80 ) thread:102 @5 "  \
	"main("

static struct error *parse_one(const struct trace *trace, const char *name, const char *value,
			       struct query *query)
{
	return query_parse(query, &(struct query_pair){ name, value }, 1, EVERY_PARAMETER, 0,
			   trace);
}

static void malformed_parameters_are_refused(void **state)
{
	static const struct query_pair refused[] = {
		{ "from", "" },          { "from", "-1" },     { "from", "+1" },
		{ "from", " 1" },        { "from", "1.5" },    { "from", "1e3" },
		{ "from", "0x10" },      { "to", "0" },        { "to", "18446744073709551617" },
		{ "width", "0" },        { "width", "8193" },  { "depths", "1025" },
		{ "thread", "3" },       { "function", "99" }, { "threads", "0," },
		{ "threads", ",0" },     { "threads", "0,3" }, { "track", "call" },
		{ "direction", "left" },
	};
	AUTO_DESTROY(trace) struct trace *trace = trace_from_script(SCRIPT);

	for (size_t i = 0; i < ARRAY_LENGTH(refused); i++) {
		CLEANUP(query_deinit) struct query query;
		struct error *error = parse_one(trace, refused[i].name, refused[i].value, &query);

		assert_non_null(error);
		assert_ptr_equal(strstr(error->message, refused[i].name), error->message);
		error_free(error);
	}
}

static void threads_keep_their_order_and_come_once(void **state)
{
	AUTO_DESTROY(trace) struct trace *trace = trace_from_script(SCRIPT);
	CLEANUP(query_deinit) struct query query;

	assert_ok(parse_one(trace, "threads", "2,0,2", &query));
	assert_int_equal(query.threads.count, 2);
	assert_int_equal(query.threads.items[0], 2);
	assert_int_equal(query.threads.items[1], 0);
}

static bool have_one_key(const struct trace *trace, struct query_pair a, struct query_pair b)
{
	CLEANUP(query_deinit) struct query first;
	CLEANUP(query_deinit) struct query second;
	CLEANUP(buffer_deinit) struct buffer left = { 0 };
	CLEANUP(buffer_deinit) struct buffer right = { 0 };

	assert_ok(parse_one(trace, a.name, a.value, &first));
	assert_ok(parse_one(trace, b.name, b.value, &second));
	query_put_key(&first, trace, &left);
	query_put_key(&second, trace, &right);
	return left.size == right.size && memcmp(left.bytes, right.bytes, left.size) == 0;
}

static void keys_differ_only_where_answers_may(void **state)
{
	static const struct query_pair alike[] = {
		{ "from", "0" },
		{ "to", "101" },
		{ "to", "5000" },
		{ "threads", "2,1,0" },
	};
	static const struct query_pair apart[] = {
		{ "from", "0" },   { "from", "1" },    { "to", "100" },
		{ "threads", "" }, { "threads", "0" }, { "threads", "1" },
		{ "time", "0" },   { "time", "1" },    { "start", "1" },
	};
	AUTO_DESTROY(trace) struct trace *trace = trace_from_script(SCRIPT);

	for (size_t i = 1; i < ARRAY_LENGTH(alike); i++)
		assert_true(have_one_key(trace, alike[0], alike[i]));
	for (size_t i = 0; i < ARRAY_LENGTH(apart); i++)
		for (size_t j = 0; j < i; j++)
			assert_false(have_one_key(trace, apart[i], apart[j]));
}

static void only_loopback_names_pass(void **state)
{
	static const char *const passing[] = { "127.0.0.1", "127.0.0.1:80", "LocalHost:65535",
					       "[::1]:9000" };
	static const char *const refused[] = {
		NULL,          "",           "example.test",     "localhost.example.test",
		"127.0.0.10",  "localhost:", "localhost:80x",    "localhost:80@example.test",
		"127.0.0.1.x", "::1",        "localhost:123456",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(passing); i++)
		assert_true(host_is_loopback(passing[i]));
	for (size_t i = 0; i < ARRAY_LENGTH(refused); i++)
		assert_false(host_is_loopback(refused[i]));
}

static void a_secret_matches_only_itself(void **state)
{
	struct secret secret, other;

	assert_ok(secret_init(&secret));
	assert_ok(secret_init(&other));
	assert_true(secret_matches(&secret, secret.text));
	assert_false(secret_matches(&secret, other.text));
	assert_false(secret_matches(&secret, NULL));
	for (size_t i = 0; secret.text[i]; i++) {
		other = secret;
		other.text[i] ^= 1;
		assert_false(secret_matches(&secret, other.text));
		other.text[i] = '\0';
		assert_false(secret_matches(&secret, other.text));
	}
}

static bool owner_of_port(uint16_t port, uid_t *owner)
{
	char text[] =
		"  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt uid\n"
		"   0: 0100007F:0010 0100007F:0020 01 00000000:00000000 00:00000000 00000000     0 "
		"0\n"
		"   1: 0100007F:0020 0100007F:0010 01 00000000:00000000 00:00000000 00000000  1000 "
		"0\n"
		"   2: 0100007F:0021 0100007F:0010 06 00000000:00000000 03:00000100 00000000     0 "
		"0\n";
	AUTO_FCLOSE FILE *table = fmemopen(text, strlen(text), "r");
	const struct sockaddr_in server = { AF_INET, htons(0x10), { htonl(INADDR_LOOPBACK) } };
	const struct sockaddr_in client = { AF_INET, htons(port), server.sin_addr };

	return connection_find_owner(table, &client, &server, owner);
}

static void a_connection_belongs_to_its_live_client(void **state)
{
	uid_t owner;

	assert_true(owner_of_port(0x20, &owner));
	assert_int_equal(owner, 1000);
	assert_false(owner_of_port(0x21, &owner));
	assert_false(owner_of_port(0x22, &owner));
}

struct quitter {
	struct progress_watcher watcher;
	unsigned patience, looks;
};

static void watch_until_bored(struct progress_watcher *watcher, double share_done)
{
	struct quitter *quitter = (struct quitter *)watcher;

	assert_true(share_done >= 0 && share_done <= 1);
	watcher->has_given_up = ++quitter->looks > quitter->patience;
}

static unsigned looks_at(const char *path, struct trace *trace, unsigned patience)
{
	static const struct query_pair pairs[] = {
		{ "function", "0" },  { "thread", "0" }, { "start", "10" },    { "time", "20" },
		{ "track", "calls" }, { "depth", "5" },  { "within", "1000" },
	};
	const struct route *route = route_find(path);
	struct quitter quitter = { { watch_until_bored }, patience };
	CLEANUP(query_deinit) struct query query;
	CLEANUP(json_deinit) struct json json = { 0 };

	assert_ok(query_parse(&query, pairs, ARRAY_LENGTH(pairs), route->optional, route->required,
			      trace));
	error_free(route_read(route, trace, &query, &quitter.watcher, &json));
	return quitter.looks;
}

// The sanitizers see whether anything is left behind.
static void readings_can_be_given_up_at_any_point(void **state)
{
	static const char *const paths[] = { "/api/functions", "/api/flame", "/api/histogram",
					     "/api/why",       "/api/find",  "/api/event" };
	AUTO_DESTROY(trace)
	struct trace *trace = trace_from_script("@10 main( @20 step( | @30 ) | @40 step( "
						"| @50 ) | @60 step( | @70 ) | @80 )");

	for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
		unsigned all = looks_at(paths[i], trace, UINT32_MAX);

		assert_true(all >= 4);
		for (unsigned patience = 0; patience < all; patience++)
			assert_in_range(looks_at(paths[i], trace, patience), 1, patience + 2);
	}
}

static uint64_t next_random(uint64_t *seed)
{
	*seed = *seed * UINT64_C(6364136223846793005) + 1442695040888963407;
	return *seed >> 33;
}

static void any_request_gets_an_object(void **state)
{
	static const char *const paths[] = { "/api/trace", "/api/timeline",  "/api/search",
					     "/api/event", "/api/functions", "/api/flame",
					     "/api/find",  "/api/histogram", "/api/why" };
	static const char *const names[] = { "from",  "to",      "width",  "first_depth", "depths",
					     "time",  "start",   "within", "function",    "thread",
					     "depth", "threads", "q" };
	static const char *const values[] = { "0", "1", "2", "27", "65", "4611686018427387904" };
	AUTO_DESTROY(trace) struct trace *trace = trace_from_script(SCRIPT);
	AUTO_DESTROY(viewer) struct viewer *viewer = NULL;
	unsigned answered = 0;
	uint64_t seed = 1;

	assert_ok(viewer_create(trace, &viewer));
	for (unsigned round = 0; round < 1000; round++) {
		struct query_pair pairs[ARRAY_LENGTH(names) + 1] = {
			{ "track", track_names[next_random(&seed) % TRACKS] }
		};
		const char *path = paths[round % ARRAY_LENGTH(paths)];
		CLEANUP(json_deinit) struct json json = { 0 };
		enum answer_status status;
		size_t count = 1;

		for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
			if (next_random(&seed) % 8)
				pairs[count++] = (struct query_pair){
					names[i], values[next_random(&seed) %
							 (i < 8 ? ARRAY_LENGTH(values) : 3)]
				};
		while ((status = viewer_answer(viewer, path, pairs, count, &json)) ==
		       ANSWER_PENDING)
			json_deinit(&json);
		assert_in_range(status, ANSWER_READY, ANSWER_NOT_FOUND);
		assert_int_equal(json.text.bytes[0], '{');
		answered += status == ANSWER_READY;
	}
	assert_true(answered > 400);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(malformed_parameters_are_refused),
		cmocka_unit_test(threads_keep_their_order_and_come_once),
		cmocka_unit_test(keys_differ_only_where_answers_may),
		cmocka_unit_test(only_loopback_names_pass),
		cmocka_unit_test(a_secret_matches_only_itself),
		cmocka_unit_test(a_connection_belongs_to_its_live_client),
		cmocka_unit_test(readings_can_be_given_up_at_any_point),
		cmocka_unit_test(any_request_gets_an_object),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
