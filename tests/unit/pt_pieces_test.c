#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "import/perf_data/pt_pieces.h"
#include "unit.h"

enum {
	ROUNDS = 200,
	TRACE_SIZE = 40000,
	PSB_DISTANCE_MAX = 3000,
};

// What a CPU wrote, and a file with perf's copies of it.
struct scene {
	uint64_t seed;
	struct buffer trace;
	int fd;
	uint64_t file_size;
	struct aux_data aux;
	struct pt_stream stream;
};

// A third of its bytes are 0, as padding is.
static void scene_init(struct scene *scene, uint64_t seed)
{
	*scene = (struct scene){ seed, .fd = memfd_create("chunks", MFD_CLOEXEC) };
	while (scene->trace.size < TRACE_SIZE) {
		for (int i = 0; i < 8; i++)
			buffer_put_u16(&scene->trace, 0x8202);
		buffer_put_u64(&scene->trace, scene->trace.size << 8 | 0x19);
		for (uint64_t left = random_below(&scene->seed, PSB_DISTANCE_MAX); left; left--)
			buffer_put_u8(&scene->trace, (uint8_t)(4 * random_below(&scene->seed, 3)));
	}
	VECTOR_PUSH(&scene->aux.buffers, (struct aux_buffer){ 0, -1 });
}

static void scene_deinit(struct scene *scene)
{
	buffer_deinit(&scene->trace);
	close(scene->fd);
	aux_data_deinit(&scene->aux);
	VECTOR_DEINIT(&scene->stream.pieces);
}

static void add_chunk(struct scene *scene, uint64_t start, uint64_t end)
{
	uint64_t size = end - start, padded = (size + 7) / 8 * 8;

	assert_int_equal(
		pwrite(scene->fd, scene->trace.bytes + start, size, (off_t)scene->file_size), size);
	VECTOR_PUSH(&scene->aux.buffers.items[0].chunks,
		    (struct aux_chunk){ scene->fd, scene->file_size, padded, start });
	scene->file_size += padded;
	assert_int_equal(ftruncate(scene->fd, (off_t)scene->file_size), 0);
}

// The pieces must be the trace, and its last padding. Returns the sum of the places of losses.
static uint64_t check_pieces(const struct scene *scene)
{
	CLEANUP(buffer_deinit) struct buffer joined = { 0 };
	uint64_t sum = 0;

	VECTOR_FOR_EACH(piece, &scene->stream.pieces) {
		sum += piece->loss ? joined.size : 0;
		assert_true(import_read_at(piece->fd, piece->offset, piece->size, &joined));
	}
	assert_in_range(joined.size, scene->trace.size, scene->trace.size + 7);
	assert_memory_equal(joined.bytes, scene->trace.bytes, scene->trace.size);
	return sum;
}

static void test_chunks_join_without_padding_and_break_at_truncations(void **state)
{
	for (uint64_t seed = 0; seed < ROUNDS; seed++) {
		CLEANUP(scene_deinit) struct scene scene;
		uint64_t sum = 0;

		scene_init(&scene, seed);
		for (uint64_t start = 0, end; start < scene.trace.size; start = end) {
			end = smaller(start + 1 + random_below(&scene.seed, 5000),
				      scene.trace.size);
			add_chunk(&scene, start, end);
			if (end == scene.trace.size || random_below(&scene.seed, 2))
				continue;

			uint64_t stop = end - random_below(&scene.seed, 2) *
						      random_below(&scene.seed, end - start);

			VECTOR_PUSH(&scene.aux.buffers.items->marks,
				    (struct aux_mark){ 0, 1, stop, PERF_AUX_FLAG_TRUNCATED });
			sum += stop;
		}
		pt_pieces_of_whole_trace(&scene.aux, &scene.stream);
		assert_int_equal(check_pieces(&scene), sum);
	}
}

static void test_snapshots_that_overlap_join_into_the_trace(void **state)
{
	for (uint64_t seed = 0; seed < ROUNDS; seed++) {
		CLEANUP(scene_deinit) struct scene scene;
		const uint64_t ring_size = 4 * (uint64_t)PSB_DISTANCE_MAX + seed;

		scene_init(&scene, seed);
		for (uint64_t end = 100; end < scene.trace.size;) {
			end = smaller(end + random_below(&scene.seed, ring_size / 2),
				      scene.trace.size);
			add_chunk(&scene, end - smaller(end, ring_size), end);
		}
		pt_pieces_of_snapshots(&scene.aux, &scene.stream);
		assert_int_equal(check_pieces(&scene), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_chunks_join_without_padding_and_break_at_truncations),
		cmocka_unit_test(test_snapshots_that_overlap_join_into_the_trace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
