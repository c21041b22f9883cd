#include "import/perf_data/aux_data.h"

#include "base/numbers.h"

enum {
	BUFFERS_MAX = 1 << 16,
	LOSSES = PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION,
};

void aux_data_deinit(struct aux_data *aux)
{
	VECTOR_DEINIT(&aux->settings);
	VECTOR_FOR_EACH(buffer, &aux->buffers) {
		VECTOR_DEINIT(&buffer->chunks);
		VECTOR_DEINIT(&buffer->marks);
	}
	VECTOR_DEINIT(&aux->buffers);
	map_deinit(&aux->buffer_of_owner);
	VECTOR_DEINIT(&aux->unplaced_marks);
}

void aux_data_take_info(struct aux_data *aux, struct perf_fields *fields)
{
	aux->type = perf_take_u32(fields);
	perf_take_u32(fields);
	aux->settings.count = 0;
	while (!fields->error && cursor_left(&fields->in) >= sizeof(uint64_t))
		VECTOR_PUSH(&aux->settings, perf_take_u64(fields));
}

void aux_data_take_clock(struct aux_data *aux, struct perf_fields *fields)
{
	uint64_t shift = perf_take_u64(fields), multiplier = perf_take_u64(fields);
	struct perf_tick_clock clock = { { perf_take_u64(fields), multiplier, (uint8_t)shift } };

	// Since Linux 5.10 there is more.
	if (!fields->error && cursor_left(&fields->in)) {
		clock.cycles = perf_take_u64(fields);
		clock.mask = perf_take_u64(fields);

		const uint8_t *capabilities =
			perf_take_bytes(fields, 2); // time_zero and time_short

		clock.is_short = capabilities && capabilities[1];
	}
	if (!fields->error && shift < 64)
		aux->clock = clock;
}

static uint64_t owner_key(int32_t cpu, int32_t tid)
{
	return cpu >= 0 ? (uint64_t)cpu : UINT64_C(1) << 32 | (uint32_t)tid;
}

void aux_data_take_chunk(struct aux_data *aux, struct perf_fields *fields, int fd,
			 const struct perf_entry *entry)
{
	struct aux_chunk chunk = { fd, entry->payload_offset, entry->payload_size };

	perf_take_u64(fields); // its size
	chunk.position = perf_take_u64(fields);
	chunk.reference = perf_take_u64(fields);
	perf_take_u32(fields); // the buffer's index

	int32_t tid = perf_take_id(fields), cpu = perf_take_id(fields);

	if (fields->error || !chunk.size)
		return;
	if (!map_find(&aux->buffer_of_owner, owner_key(cpu, tid))) {
		if (aux->buffers.count == BUFFERS_MAX) {
			fields->error = error_new("it has over %d AUX buffers, which is the limit",
						  BUFFERS_MAX);
			return;
		}
		*map_insert(&aux->buffer_of_owner, owner_key(cpu, tid)) = aux->buffers.count;
		VECTOR_PUSH(&aux->buffers, cpu >= 0 ? (struct aux_buffer){ cpu, -1 }
						    : (struct aux_buffer){ -1, tid });
	}

	uint64_t index = *map_insert(&aux->buffer_of_owner, owner_key(cpu, tid));

	VECTOR_PUSH(&aux->buffers.items[index].chunks, chunk);
	aux->size += chunk.size;
}

void aux_data_take_mark(struct aux_data *aux, const struct perf_record *record)
{
	if (record->aux.flags & LOSSES)
		VECTOR_PUSH(&aux->unplaced_marks,
			    (struct aux_mark){ (int32_t)record->cpu, record->tid,
					       record->aux.offset + record->aux.size,
					       record->aux.flags & LOSSES });
}

// NULL if there is none.
static struct aux_buffer *buffer_of(const struct aux_data *aux, const struct aux_mark *mark)
{
	const uint64_t *index =
		map_find(&aux->buffer_of_owner, owner_key(mark->cpu, mark->tid))
			?: map_find(&aux->buffer_of_owner, owner_key(-1, mark->tid));

	return index                     ? &aux->buffers.items[*index]
	       : aux->buffers.count == 1 ? aux->buffers.items
					 : NULL;
}

static int compare_marks(const void *left, const void *right)
{
	return compare_numbers(((const struct aux_mark *)left)->position,
			       ((const struct aux_mark *)right)->position);
}

void aux_data_place_marks(struct aux_data *aux)
{
	VECTOR_SORT(&aux->unplaced_marks, compare_marks);
	VECTOR_FOR_EACH(mark, &aux->unplaced_marks) {
		struct aux_buffer *buffer = buffer_of(aux, mark);

		if (buffer)
			VECTOR_PUSH(&buffer->marks, *mark);
	}
	VECTOR_DEINIT(&aux->unplaced_marks);
}

uint64_t aux_unpadded_size(const struct aux_buffer *buffer, size_t index)
{
	const struct aux_chunk *chunk = &buffer->chunks.items[index];
	uint64_t size = index + 1 < buffer->chunks.count ? chunk[1].position - chunk->position : 0;

	return size && size <= chunk->size && chunk->size - size <= AUX_PADDING_MAX ? size
										    : chunk->size;
}

uint64_t aux_data_setting(const struct aux_data *aux, size_t index)
{
	return index < aux->settings.count ? aux->settings.items[index] : 0;
}
