#include "base/memory.h"
#include "base/numbers.h"
#include "pt/decoder.h"
#include "pt/packet.h"
#include "pt/segment.h"
#include "trace_builder.h"
#include "unit.h"

#define PSB "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"

static const char loss[] = "some bytes were lost";

// A stream, and what is known of each of its bytes.
struct specimen {
	struct buffer bytes;
	VECTOR(size_t) psbs, losses; // their offsets
	struct pt_stream stream;
	int fd;
};

static void specimen_deinit(struct specimen *specimen)
{
	buffer_deinit(&specimen->bytes);
	VECTOR_DEINIT(&specimen->psbs);
	VECTOR_DEINIT(&specimen->losses);
	VECTOR_DEINIT(&specimen->stream.pieces);
	close(specimen->fd);
}

static void add_psb(struct specimen *specimen)
{
	VECTOR_PUSH(&specimen->psbs, specimen->bytes.size);
	buffer_put_text(&specimen->bytes, PSB "\x02\x23");
}

static void add_filler(struct specimen *specimen, size_t size)
{
	memset(buffer_reserve(&specimen->bytes, size), 0x04, size);
	specimen->bytes.size += size;
}

// Pieces lie apart in the file.
static void add_piece(struct specimen *specimen, size_t offset, size_t size, const char *reason)
{
	uint64_t place = (uint64_t)lseek(specimen->fd, 3, SEEK_END);

	assert_int_equal(write(specimen->fd, specimen->bytes.bytes + offset, size), size);
	VECTOR_PUSH(&specimen->stream.pieces,
		    (struct pt_piece){ specimen->fd, place, size, 0, reason });
	if (reason)
		VECTOR_PUSH(&specimen->losses, offset);
}

static void make_specimen(struct specimen *specimen, uint64_t *random)
{
	size_t filler_max = 1 << random_below(random, 13),
	       piece_max = 2 << random_below(random, 13);

	*specimen = (struct specimen){ .fd = memory_file() };
	add_filler(specimen, random_below(random, filler_max));
	for (uint64_t psbs = random_below(random, 20); psbs--;) {
		add_psb(specimen);
		add_filler(specimen, random_below(random, filler_max));
		if (random_below(random, 4) == 0)
			buffer_put_text(&specimen->bytes,
					"\x2d\x02\x82"); // a TIP that ends like a PSB
	}
	for (size_t at = 0, size; at < specimen->bytes.size || random_below(random, 2);
	     at += size) {
		size = smaller(random_below(random, piece_max), specimen->bytes.size - at);
		add_piece(specimen, at, size,
			  random_below(random, 4000) < smaller(piece_max, 800) ? loss : NULL);
	}
}

static size_t next_loss(const struct specimen *specimen, size_t after)
{
	VECTOR_FOR_EACH(offset, &specimen->losses)
		if (*offset > after)
			return *offset;
	return specimen->bytes.size;
}

// A PSB that a loss cuts is none. But what is left of it may make one with the bytes before it.
static size_t next_psb(const struct specimen *specimen, size_t from)
{
	VECTOR_FOR_EACH(offset, &specimen->psbs) {
		size_t end = next_loss(specimen, *offset);

		if (*offset >= from && *offset + PT_PSB_SIZE <= end)
			return *offset;
		if (*offset >= from + 2 &&
		    next_loss(specimen, *offset - 2) == *offset + PT_PSB_SIZE - 2 &&
		    specimen->bytes.bytes[*offset - 1] == 0x82)
			return *offset - 2;
	}
	return specimen->bytes.size;
}

// Returns where it ends.
static size_t check_segment(const struct specimen *specimen, const struct pt_segment *segment,
			    size_t from)
{
	size_t end = segment->offset + segment->size, limit = next_loss(specimen, segment->offset);

	assert_int_equal(segment->offset, next_psb(specimen, from));
	assert_in_range(segment->offset + segment->bytes.size, end, limit);
	assert_memory_equal(segment->bytes.bytes, specimen->bytes.bytes + segment->offset,
			    segment->bytes.size);
	if (end < limit) {
		assert_int_equal(end, next_psb(specimen, end));
		assert_true(segment->bytes.size - segment->size > 100);
	}
	return end;
}

static void check_specimen(const struct specimen *specimen, size_t wanted)
{
	CLEANUP(pt_cutter_deinit) struct pt_cutter cutter = pt_cutter_over(&specimen->stream);
	struct pt_segment segment = { 0 };
	size_t end = 0, taken = 0, losses = 0;

	while (!pt_cutter_is_done(&cutter)) {
		assert_ok(pt_cutter_next(&cutter, wanted, &segment));
		if (segment.loss) {
			assert_true(losses < specimen->losses.count);
			assert_int_equal(taken, specimen->losses.items[losses++]);
		}
		if (segment.size)
			end = check_segment(specimen, &segment, end);
		taken += segment.taken;
	}
	assert_int_equal(next_psb(specimen, end), specimen->bytes.size);
	assert_int_equal(taken, specimen->bytes.size);
	assert_int_equal(losses, specimen->losses.count);
	buffer_deinit(&segment.bytes);
}

static void segments_hold_every_byte_from_a_psb_to_a_loss(void **state)
{
	for (uint64_t seed = 0; seed < 1500; seed++) {
		CLEANUP(specimen_deinit) struct specimen specimen;
		uint64_t random = seed;

		make_specimen(&specimen, &random);
		check_specimen(&specimen, 1 << random_below(&random, 14));
	}
}

static void psbs_too_far_apart_give_a_loss(void **state)
{
	CLEANUP(specimen_deinit) struct specimen specimen = { .fd = memory_file() };
	struct pt_segment segment = { 0 };

	add_psb(&specimen);
	add_filler(&specimen, PT_PSB_DISTANCE_MAX - 1000);
	add_psb(&specimen);
	add_filler(&specimen, (size_t)3 * PT_PSB_DISTANCE_MAX);
	add_psb(&specimen);
	add_piece(&specimen, 0, specimen.bytes.size, NULL);

	CLEANUP(pt_cutter_deinit) struct pt_cutter cutter = pt_cutter_over(&specimen.stream);

	for (size_t i = 0; i < specimen.psbs.count; i++) {
		assert_ok(pt_cutter_next(&cutter, 4096, &segment));
		assert_int_equal(segment.offset, specimen.psbs.items[i]);
		assert_true(segment.bytes.size <= PT_PSB_DISTANCE_MAX + 4096);
		assert_int_equal(segment.loss && strstr(segment.loss, "4 MiB"), i == 2);
	}
	assert_true(pt_cutter_is_done(&cutter));
	buffer_deinit(&segment.bytes);
}

static void a_file_that_has_shrunk_is_an_error(void **state)
{
	CLEANUP(specimen_deinit) struct specimen specimen = { .fd = memory_file() };
	struct pt_segment segment = { 0 };

	add_psb(&specimen);
	add_piece(&specimen, 0, specimen.bytes.size, NULL);
	assert_int_equal(ftruncate(specimen.fd, 10), 0);

	CLEANUP(pt_cutter_deinit) struct pt_cutter cutter = pt_cutter_over(&specimen.stream);

	assert_fails(pt_cutter_next(&cutter, 4096, &segment), "shrunk");
	buffer_deinit(&segment.bytes);
}

static void the_first_tsc_gets_its_top_byte_from_the_reference(void **state)
{
	CLEANUP(specimen_deinit) struct specimen specimen = { .fd = memory_file() };
	uint64_t tsc;

	buffer_put_text(&specimen.bytes, "\x19\1\1\1\1\1\1\1");
	add_piece(&specimen, 0, specimen.bytes.size, NULL);
	assert_false(pt_stream_first_tsc(&specimen.stream, &tsc));

	buffer_put_text(&specimen.bytes, PSB "\x19\xf0\xff\xff\xff\xff\xff\xff\x02\x23");
	add_piece(&specimen, 8, specimen.bytes.size - 8, NULL);
	VECTOR_LAST(&specimen.stream.pieces)->reference_tsc = (UINT64_C(3) << 56) + 5;
	add_piece(&specimen, 0, 0, NULL);
	assert_true(pt_stream_first_tsc(&specimen.stream, &tsc));
	assert_int_equal(tsc, (UINT64_C(3) << 56) - 16);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(segments_hold_every_byte_from_a_psb_to_a_loss),
		cmocka_unit_test(psbs_too_far_apart_give_a_loss),
		cmocka_unit_test(a_file_that_has_shrunk_is_an_error),
		cmocka_unit_test(the_first_tsc_gets_its_top_byte_from_the_reference),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
