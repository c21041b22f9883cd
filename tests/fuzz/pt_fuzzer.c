#include "pt_fuzzer.h"

#include "../unit/simulator/bench.h"
#include "base/memory.h"

enum flag {
	HAS_NO_TSC = 1,
	HAS_RATIOS = 2,
	KERNEL_IS_MISSING = 4,
	CALLS_EXEC = 8,
};

enum piece_flag {
	SECOND_CPU = 1,
	AFTER_LOSS = 2,
	NEW_RUN = 4,
	BEGINS_WITH_PSB = 0x80,
};

enum {
	IS_LINKAGE = 8,
	IS_UNKNOWN,
	IS_PART,
	FUNCTION_KINDS = 16,
};

static void add_function(struct code_image *image, uint64_t start, uint8_t what)
{
	static const char *const names[FUNCTION_KINDS] = {
		"f", "_setjmp", "longjmp", "swapcontext", "__switch_to", "__x86_return_thunk",
		"g", "h",
	};
	unsigned kind = what % FUNCTION_KINDS;
	struct fake_span span = { start, start + FUZZ_FUNCTION_SIZE, .is_part = kind == IS_PART };

	if (kind != IS_LINKAGE)
		span.function = fake_function(image, start, names[kind]);
	if (kind != IS_UNKNOWN)
		VECTOR_PUSH(&image->spans, span);
	VECTOR_PUSH(&image->pads, (struct fake_pad){ start + what / FUNCTION_KINDS, span.end - 1 });
}

static void make_code(struct code_map *map, const uint8_t *data)
{
	fake_map_init(map);
	map->period = FUZZ_CODE_SIZE;
	map->exec_ns = data[0] & CALLS_EXEC ? 200 : 0;
	map->images[1].is_missing = data[0] & KERNEL_IS_MISSING;
	for (struct code_image *image = map->images; image < map->images + 2; image++) {
		buffer_put(&image->bytes, data + FUZZ_CODE_OFFSET, FUZZ_CODE_SIZE);
		for (size_t i = 0; i < FUZZ_FUNCTIONS; i++)
			add_function(image, i * FUZZ_FUNCTION_SIZE, data[1 + i]);
	}
}

static void add_piece(struct bench *bench, uint8_t flags, const uint8_t *start, const uint8_t *end)
{
	static const char psb[] =
		"\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";

	if (flags & NEW_RUN)
		bench_run(bench);
	bench_add(bench, flags & SECOND_CPU, psb, flags & BEGINS_WITH_PSB ? strlen(psb) : 0,
		  flags & AFTER_LOSS ? "a loss" : NULL);
	bench_add(bench, flags & SECOND_CPU, start, (size_t)(end - start), NULL);
}

static void add_packets(struct bench *bench, const uint8_t *start, const uint8_t *end)
{
	uint8_t flags = BEGINS_WITH_PSB;

	for (const uint8_t *next;
	     end - start > 2 && (next = memmem(start, (size_t)(end - start - 1), FUZZ_PIECE, 2));) {
		add_piece(bench, flags, start, next);
		flags = next[2];
		start = next + 3;
	}
	add_piece(bench, flags, start, end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct turn list[] = {
		{ 1, 101, 0 }, { 0, 101, 64 }, { 1, 100, 128 }, { 0, 102, 192 }
	};

	if (size < FUZZ_PACKETS_OFFSET)
		return 0;

	CLEANUP(fake_map_deinit) struct code_map map;
	struct pt_setup setup = data[0] & HAS_RATIOS
					? (struct pt_setup){ true, data[0] >> 4, 100, 3, 12 }
					: (struct pt_setup){ 0 };
	const struct turns turns = { list, ARRAY_LENGTH(list) };
	struct bench bench;

	setup.has_tsc = !(data[0] & HAS_NO_TSC);
	make_code(&map, data);
	bench_init(&bench, &map, &turns, setup, 1);
	add_packets(&bench, data + FUZZ_PACKETS_OFFSET, data + size);
	bench_run(&bench);
	trace_destroy(bench_finish(&bench));
	return 0;
}
