#include "import/perf_data/aux_data.h"

enum {
	BUFFERS_MAX = 1 << 16
};

void aux_data_deinit(struct aux_data *aux)
{
	VECTOR_DEINIT(&aux->settings);
	VECTOR_FOR_EACH(buffer, &aux->buffers)
		VECTOR_DEINIT(&buffer->chunks);
	VECTOR_DEINIT(&aux->buffers);
	map_deinit(&aux->buffer_of_owner);
	VECTOR_DEINIT(&aux->truncations);
}

void aux_data_take_info(struct aux_data *aux, struct perf_fields *fields)
{
	aux->type = perf_take_u32(fields);
	perf_take_u32(fields);
	aux->settings.count = 0;
	while (!fields->error && cursor_left(&fields->in) >= sizeof(uint64_t))
		VECTOR_PUSH(&aux->settings, perf_take_u64(fields));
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

void aux_data_take_truncation(struct aux_data *aux, const struct perf_record *record)
{
	VECTOR_PUSH(&aux->truncations,
		    (struct aux_truncation){ (int32_t)record->cpu, record->tid,
					     record->aux.offset + record->aux.size });
}

size_t aux_data_buffer_of(const struct aux_data *aux, const struct aux_truncation *truncation)
{
	const uint64_t *index =
		map_find(&aux->buffer_of_owner, owner_key(truncation->cpu, truncation->tid))
			?: map_find(&aux->buffer_of_owner, owner_key(-1, truncation->tid));

	return index ? *index : aux->buffers.count == 1 ? 0 : aux->buffers.count;
}

uint64_t aux_data_setting(const struct aux_data *aux, size_t index)
{
	return index < aux->settings.count ? aux->settings.items[index] : 0;
}
