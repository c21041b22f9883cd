// Streams that are written by hand, for what the simulated machine never does.
//
// A script is words with spaces between them. Each address is a label of the code below.
//
//   psb  psb:AT   on:AT  off  off:AT   tip:AT  fup:AT  ovf  ovf:AT   y  n   the packets and bits
//   @100  a TSC packet     x:02ff  bytes     cpu:1  go on in that stream     loss  a new piece
#include "base/memory.h"
#include "simulator/bench.h"
#include "simulator/encoder.h"
#include "unit.h"

enum {
	FUNCTION_SIZE = 16
};

static const struct {
	const char *name;
	char bytes[FUNCTION_SIZE];
} functions[] = {
	{ "main", "\xff\xd0\xeb\xfc" },          // calls through a register, for ever
	{ "outer", "\xff\xd0\xc3" },             // does so once
	{ "leaf", "\x74\xfe\xc3" },              // loops while its branch is taken
	{ "ask", "\x0f\x05\xc3" },               // makes a system call
	{ "other", "\xe8\xeb\xff\xff\xff\xc3" }, // calls `ask`
	{ "spin", "\xeb\xfe" },
	{ "recur", "\xe8\xfb\xff\xff\xff" },
	{ "dive", "\x74\xfe\xe8\xf9\xff\xff\xff" }, // calls itself unless its branch is taken
	{ "bad", "\x06" },
	{ "entry", "\xff\xd0\x48\x0f\x07" }, // calls through a register, and leaves the kernel
};

// NAME, NAME+OFFSET, or either after "k." for the kernel's copy. Any other is far from them all.
static uint64_t address_of(const char *label)
{
	bool is_kernel = strncmp(label, "k.", 2) == 0;
	const char *name = is_kernel ? label + 2 : label;
	size_t length = strcspn(name, "+");

	for (size_t i = 0; i < ARRAY_LENGTH(functions); i++)
		if (strncmp(functions[i].name, name, length) == 0)
			return (is_kernel ? KERNEL_BIAS : USER_BIAS) + i * FUNCTION_SIZE +
			       strtoul(name + length, NULL, 10);
	return strcmp(name, "missing") == 0 ? USER_BIAS + 0x1000 : 0x1000;
}

static void make_code(struct code_map *map)
{
	fake_map_init(map);
	for (struct code_image *image = map->images; image < map->images + 2; image++) {
		for (size_t i = 0; i < ARRAY_LENGTH(functions); i++) {
			uint64_t start = image->bytes.size;

			buffer_put(&image->bytes, functions[i].bytes, FUNCTION_SIZE);
			VECTOR_PUSH(&image->spans,
				    (struct fake_span){
					    start, start + FUNCTION_SIZE,
					    fake_function(image, start, functions[i].name) });
		}
	}
}

struct script {
	struct bench bench;
	struct encoder encoder;
	size_t cpu;
	uint64_t tsc;
	const char *loss;
};

static void end_piece(struct script *script)
{
	encode_bytes(&script->encoder, NULL, 0);
	bench_add(&script->bench, script->cpu, script->encoder.bytes.bytes,
		  script->encoder.bytes.size, TAKE(script->loss));
	script->encoder.bytes.size = 0;
}

static void encode_hex(struct encoder *encoder, const char *digits)
{
	for (; *digits; digits += 2) {
		uint8_t byte = strtoul((char[]){ digits[0], digits[1], 0 }, NULL, 16);

		encode_bytes(encoder, &byte, 1);
	}
}

static void run_word(struct script *script, char *rest)
{
	struct encoder *encoder = &script->encoder;
	const char *word = strsep(&rest, ":");
	uint64_t ip = rest ? address_of(rest) : 0;

	if (*word == '@') {
		encode_tsc(encoder, script->tsc = strtoul(word + 1, NULL, 10));
	} else if (*word == 'y' || *word == 'n') {
		encode_bit(encoder, *word == 'y');
	} else if (*word == 'x' && rest) {
		encode_hex(encoder, rest);
	} else if (*word == 'c' && rest) {
		end_piece(script);
		script->cpu = strtoul(rest, NULL, 10);
	} else if (*word == 'l') {
		end_piece(script);
		script->loss = "bytes were lost";
	} else if (*word == 'p') {
		encode_psb(encoder, script->tsc, ip);
	} else if (strcmp(word, "ovf") == 0) {
		encode_overflow(encoder, ip);
	} else {
		encode_ip(encoder,
			  *word == 't'     ? TIP
			  : *word == 'f'   ? FUP
			  : word[1] == 'n' ? TIP_PGE
					   : TIP_PGD,
			  ip);
	}
}

static char *tell(struct trace *trace)
{
	AUTO_DESTROY(event_stream)
	struct event_stream *stream = all_threads_stream(trace, WHOLE_TRACE);
	const struct event *events;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (size_t count; (count = stream->next(stream, &events));) {
		for (const struct event *event = events; event < events + count; event++) {
			fputs(ftell(out) ? " " : "", out);
			if (event->type == EVENT_GAP)
				fprintf(out, "[%s]", event->gap->reason);
			else if (event->type == EVENT_ENTER)
				fprintf(out, "%s%s(", trace->functions.items[event->function].name,
					event->resumed ? "~" : "");
			else
				fputs(event->how == EXIT_RETURN ? ")"
				      : event->how == EXIT_TAIL ? ")tail"
								: "|",
				      out);
		}
	}
	fclose(out);
	return text;
}

// In `expected`, "f~(" is resumed, "|" ends a call that did not return, and a gap is in brackets.
static void check_on(struct code_map *map, const char *words, const char *expected)
{
	AUTO_FREE char *copy = xstrdup(words);
	struct script script = { .tsc = 1 };

	bench_init(&script.bench, map, NULL, (struct pt_setup){ .has_tsc = true }, 1);
	for (char *rest = copy; rest;)
		run_word(&script, strsep(&rest, " "));
	end_piece(&script);
	bench_run(&script.bench);
	encoder_deinit(&script.encoder);

	AUTO_DESTROY(trace) struct trace *trace = bench_finish(&script.bench);
	AUTO_FREE char *found = tell(trace);

	fake_map_deinit(map);
	assert_string_equal(found, expected);
}

static void check(const char *words, const char *expected)
{
	struct code_map map;

	make_code(&map);
	check_on(&map, words, expected);
}

#define OVERFLOW "[the CPU's PT buffer overflowed]"
#define MISMATCH "[the PT data does not match the code, which may have changed]"
#define ABSENCE "[" FAKE_ABSENCE "]"
#define ELSEWHERE "[the thread went on at an unexpected place, so PT data or a switch is missing]"
#define AGAIN " @9 psb:leaf n tip:main+2"
#define FOUND_AGAIN " main~( leaf~( ) |"

static void each_cause_of_a_gap_is_named(void **state)
{
	check("psb on:main tip:leaf ovf" AGAIN, "main( leaf( | | " OVERFLOW FOUND_AGAIN);
	check("psb on:main tip:leaf x:02ff y n" AGAIN,
	      "main( leaf( | | [the PT data is damaged]" FOUND_AGAIN);
	check("psb on:main tip:leaf loss y n" AGAIN,
	      "main( leaf( | | [bytes were lost]" FOUND_AGAIN);
	check("psb on:main tip:leaf n n" AGAIN, "main( leaf( | | " MISMATCH FOUND_AGAIN);
	check("psb on:main tip:bad y" AGAIN, "main( bad( | | " MISMATCH FOUND_AGAIN);
	check("psb on:main tip:missing y" AGAIN, "main( 0x1000( | | " ABSENCE FOUND_AGAIN);
	check("psb on:main tip:nowhere y" AGAIN,
	      "main( | [code ran where no mapping was recorded]" FOUND_AGAIN);
	check("psb x:9902 on:main y" AGAIN,
	      "[32-bit code ran, which weft does not decode]" FOUND_AGAIN);
	check("psb x:0243010000000000 on:main y x:0243000000000000" AGAIN,
	      "[a virtual machine ran, whose code is not known]" FOUND_AGAIN);
}

static void a_loop_that_takes_no_packet_ends(void **state)
{
	check("psb on:spin y",
	      "spin( | [the PT data does not match the code, in which a loop has no end]");
	check("psb on:recur y",
	      "recur( | [the PT data does not match the code, in which a loop has no end]");
}

static void a_cause_is_told_once_while_nothing_is_decoded(void **state)
{
	check("psb on:missing y off @2 on:missing y tip:missing ovf:missing y @3 psb:missing y ovf",
	      ABSENCE " " OVERFLOW);
}

static void a_deferred_target_that_an_overflow_took_is_no_mismatch(void **state)
{
	check("psb on:main y ovf", "main( | " OVERFLOW);
}

static void missing_code_may_call_back(void **state)
{
	check("psb on:main tip:missing y @2 tip:leaf n y y @3 tip:main+2 tip:leaf",
	      "main( 0x1000( | | " ABSENCE " leaf( | " ABSENCE " main~( leaf( | |");
}

// The bits of `leaf` came before its target, so that the next ones would have been taken for them.
static void a_deferred_target_is_no_place_to_begin(void **state)
{
	check("psb on:missing n y tip:leaf n tip:main+2 @5 psb:main n y tip:leaf",
	      ABSENCE " main~( leaf( ) |");
}

static void a_psb_may_have_an_address_before_tracing_is_enabled(void **state)
{
	check("psb on:main tip:ask off psb:ask+2 on:ask+2 tip:main+2", "main( ask( ) |");
}

static void a_thread_that_turns_up_elsewhere_has_a_gap(void **state)
{
	check("psb on:main tip:ask off cpu:1" AGAIN, "main( ask( | | " ELSEWHERE FOUND_AGAIN);
	check("psb on:main tip:ask off @5 on:leaf+2 tip:main+2",
	      "main( ask( | | " ELSEWHERE FOUND_AGAIN);
}

// It comes back to the same place in the first stream, but has another caller by then.
static void callers_are_not_sought_past_a_turn_on_another_cpu(void **state)
{
	check("psb:ask off @30 on:ask+2 tip:other+5 "
	      "cpu:1 @10 psb on:ask+2 tip:main+2 tip:other off",
	      "ask~( ) main~( other( ask( ) | |");
}

static void a_lasting_call_vouches_for_its_callers(void **state)
{
	check("psb on:main tip:outer tip:leaf @65000 y ovf:leaf @65001 y",
	      "main( outer( leaf( | | | " OVERFLOW " main~( outer~( leaf~( | | |");
	check("psb on:main tip:outer tip:leaf @60000 y ovf:leaf @60001 y",
	      "main( outer( leaf( | | | " OVERFLOW " leaf~( |");
	check("psb on:main tip:outer tip:leaf @65000 y @70000 ovf:leaf y",
	      "main( outer( leaf( | | | " OVERFLOW " leaf~( |");
}

static void a_new_call_is_not_taken_for_an_old_one(void **state)
{
	check("psb on:main tip:outer @90000 tip:missing y @90001 tip:outer tip:leaf",
	      "main( outer( 0x1000( | | | " ABSENCE " outer( leaf( | |");
}

static void a_short_stretch_between_gaps_forgets_nothing(void **state)
{
	check("psb on:main tip:leaf @90000 y ovf:outer @90001 tip:leaf @90002 ovf:leaf @190000 y",
	      "main( leaf( | | " OVERFLOW " outer~( leaf( | | " OVERFLOW " outer~( leaf~( | |");
	check("psb on:main tip:leaf @90000 y ovf:outer @90001 tip:ask @90002 ovf:leaf @90003 y",
	      "main( leaf( | | " OVERFLOW " outer~( ask( | | " OVERFLOW " main~( leaf~( | |");
}

static void the_kernel_alone(void **state)
{
	check("psb on:k.entry tip:k.leaf n y off on:k.entry tip:k.leaf n y off",
	      "entry( leaf( ) ) entry( leaf( ) )");
}

static void a_filter_shows_only_what_is_inside_it(void **state)
{
	check("psb on:outer off:missing on:leaf n off on:outer+2 off on:leaf n off",
	      "outer( leaf( ) ) leaf( )");
}

static void exec_ends_the_old_programs_calls(void **state)
{
	struct code_map map;

	make_code(&map);
	map.exec_ns = 5;
	check_on(&map, "psb on:main tip:ask off @9 on:outer tip:leaf",
		 "main( ask( | | outer( leaf( | |");
}

// Two threads each go three quarters of the way to the limit.
static void all_threads_share_the_limit_of_depth(void **state)
{
	static struct turn second = { 1, FIRST_TID + 1 };
	CLEANUP(fake_map_deinit) struct code_map map;
	struct bench bench;

	make_code(&map);
	bench_init(&bench, &map, &(struct turns){ &second, 1 },
		   (struct pt_setup){ .has_tsc = true }, 1);
	for (size_t cpu = 0; cpu < 2; cpu++) {
		CLEANUP(encoder_deinit) struct encoder encoder = { 0 };

		for (size_t depth = 0; depth < 3 << 18; depth++) {
			if (depth % 10000 == 0)
				encode_psb(&encoder, 1 + cpu, address_of("dive"));
			encode_bit(&encoder, false);
		}
		bench_add(&bench, cpu, encoder.bytes.bytes, encoder.bytes.size, NULL);
	}
	bench_run(&bench);

	AUTO_DESTROY(trace) struct trace *trace = bench_finish(&bench);

	assert_in_range(trace->notes.count, 2, 3);
	VECTOR_FOR_EACH(note, &trace->notes) {
		assert_int_equal(note->thread, 1);
		assert_non_null(strstr(note->gap->reason, "1,048,576 calls"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_cause_of_a_gap_is_named),
		cmocka_unit_test(a_loop_that_takes_no_packet_ends),
		cmocka_unit_test(a_cause_is_told_once_while_nothing_is_decoded),
		cmocka_unit_test(a_deferred_target_that_an_overflow_took_is_no_mismatch),
		cmocka_unit_test(missing_code_may_call_back),
		cmocka_unit_test(a_deferred_target_is_no_place_to_begin),
		cmocka_unit_test(a_psb_may_have_an_address_before_tracing_is_enabled),
		cmocka_unit_test(a_thread_that_turns_up_elsewhere_has_a_gap),
		cmocka_unit_test(callers_are_not_sought_past_a_turn_on_another_cpu),
		cmocka_unit_test(a_lasting_call_vouches_for_its_callers),
		cmocka_unit_test(a_short_stretch_between_gaps_forgets_nothing),
		cmocka_unit_test(all_threads_share_the_limit_of_depth),
		cmocka_unit_test(a_new_call_is_not_taken_for_an_old_one),
		cmocka_unit_test(the_kernel_alone),
		cmocka_unit_test(a_filter_shows_only_what_is_inside_it),
		cmocka_unit_test(exec_ends_the_old_programs_calls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
