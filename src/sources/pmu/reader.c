#include "sources/pmu/reader.h"

#include "base/memory.h"
#include "base/numbers.h"

enum {
	MMAP2_INODE_OFFSET = 48,
	// The kernel disables an event a moment after it has said so, and may thus undo the first.
	REVIVALS = 2,
};

struct waiting_record {
	uint64_t time_ns;
	size_t offset, size; // among the waiting bytes
};

struct aux_mark {
	uint64_t position;
	enum aux_loss loss;
};

struct cpu_state {
	VECTOR(struct aux_mark) marks; // in the order of their positions
	unsigned revivals;             // that are still due
};

struct pmu_reader {
	struct pmu_events *events;
	struct pmu_listener records;
	struct aux_listener aux;
	struct cpu_state *cpus;
	VECTOR(struct waiting_record) waiting;
	struct buffer bytes, spare;
	uint64_t newest_ns;
	bool had_any;
};

struct pmu_reader *pmu_reader_create(struct pmu_events *events, struct pmu_listener records,
				     struct aux_listener aux)
{
	struct pmu_reader *reader = NEW(struct pmu_reader);

	*reader = (struct pmu_reader){ events, records, aux,
				       xcalloc(events->cpus.count, sizeof(*reader->cpus)) };
	return reader;
}

void pmu_reader_destroy(struct pmu_reader *reader)
{
	for (size_t i = 0; i < reader->events->cpus.count; i++)
		VECTOR_DEINIT(&reader->cpus[i].marks);
	free(reader->cpus);
	VECTOR_DEINIT(&reader->waiting);
	buffer_deinit(&reader->bytes);
	buffer_deinit(&reader->spare);
	free(reader);
}

// What cannot be parsed counts as one lost record.
static struct pmu_record parse(const struct pmu_reader *reader, const uint8_t *bytes, size_t size)
{
	struct pmu_record record = { .size = size };
	struct error *error =
		perf_record_parse(&reader->events->layouts, bytes, size, &record.parsed);

	if (error)
		record.parsed = (struct perf_record){
			PERF_RECORD_LOST,   .event = *VECTOR_LAST(&reader->events->layouts.list),
			.pid = -1,          .tid = -1,
			.cpu = PERF_NO_CPU, .time = reader->newest_ns,
			.lost = 1,
		};
	else if (record.parsed.type == PERF_RECORD_MMAP2)
		memcpy(&record.inode, bytes + MMAP2_INODE_OFFSET, sizeof(record.inode));
	error_free(error);
	return record;
}

static void mark_loss(struct cpu_state *cpu, uint64_t position, enum aux_loss loss)
{
	if (!cpu->marks.count || VECTOR_LAST(&cpu->marks)->position < position)
		VECTOR_PUSH(&cpu->marks, (struct aux_mark){ position, loss });
	if (loss != AUX_LOSS_PARTIAL)
		cpu->revivals = REVIVALS;
}

static void note_losses(struct cpu_state *cpu, const struct perf_ring *ring,
			const struct perf_record *record)
{
	if (record->type == PERF_RECORD_LOST)
		mark_loss(cpu, perf_ring_aux_head(ring), AUX_LOSS_UNSURE);
	else if (record->type == PERF_RECORD_AUX &&
		 record->aux.flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL))
		mark_loss(cpu, record->aux.offset + record->aux.size,
			  record->aux.flags & PERF_AUX_FLAG_TRUNCATED ? AUX_LOSS_FULL
								      : AUX_LOSS_PARTIAL);
}

// It takes one ring's worth at most, so that a busy CPU cannot keep it here.
static void gather(struct pmu_reader *reader, size_t index)
{
	struct perf_ring *ring = &reader->events->cpus.items[index].ring;
	size_t end = reader->bytes.size + ring->data_size;

	for (size_t size; reader->bytes.size < end && (size = perf_ring_peek(ring));) {
		uint8_t *bytes = buffer_reserve(&reader->bytes, size);

		perf_ring_take(ring, bytes, size);
		struct perf_record record = parse(reader, bytes, size).parsed;

		if (ring->aux)
			note_losses(&reader->cpus[index], ring, &record);
		VECTOR_PUSH(&reader->waiting,
			    (struct waiting_record){ record.time, reader->bytes.size, size });
		reader->bytes.size += size;
		reader->newest_ns = larger(reader->newest_ns, record.time);
		reader->had_any = true;
	}
}

static void copy_aux(struct pmu_reader *reader, struct pmu_cpu *cpu, uint64_t end)
{
	const uint8_t *bytes;

	for (size_t size; (size = perf_ring_aux_peek(&cpu->ring, end, &bytes));) {
		reader->aux.bytes(reader->aux.context, cpu->number, bytes, size);
		perf_ring_aux_release(&cpu->ring, size);
		reader->had_any = true;
	}
}

static void drain_aux(struct pmu_reader *reader, size_t index, uint64_t head)
{
	struct pmu_cpu *cpu = &reader->events->cpus.items[index];
	struct cpu_state *state = &reader->cpus[index];
	size_t kept = 0;

	// An event that finds no room at all as it starts is disabled without a record.
	if (head - perf_ring_aux_tail(&cpu->ring) >= cpu->ring.aux_size - 1)
		mark_loss(state, head, AUX_LOSS_FULL);
	VECTOR_FOR_EACH(mark, &state->marks) {
		if (mark->position > head) {
			state->marks.items[kept++] = *mark;
			continue;
		}
		copy_aux(reader, cpu, mark->position);
		reader->aux.loss(reader->aux.context, cpu->number, mark->loss);
	}
	state->marks.count = kept;
	copy_aux(reader, cpu, head);
}

// The head comes first: the records that tell of all bytes before it are then there.
static void drain_cpu(struct pmu_reader *reader, size_t index, bool revives)
{
	const struct perf_ring *ring = &reader->events->cpus.items[index].ring;
	struct cpu_state *state = &reader->cpus[index];
	uint64_t head = ring->aux ? perf_ring_aux_head(ring) : 0;

	gather(reader, index);
	if (ring->aux)
		drain_aux(reader, index, head);
	if (state->revivals && revives) {
		pmu_events_revive(reader->events, (uint32_t)index);
		state->revivals--;
	}
}

static int compare_times(const void *left, const void *right)
{
	const struct waiting_record *a = left, *b = right;

	return compare_numbers(a->time_ns, b->time_ns) ?: compare_numbers(a->offset, b->offset);
}

static void deliver(struct pmu_reader *reader, uint64_t until_ns)
{
	struct buffer rest = reader->spare;
	size_t kept = 0;

	rest.size = 0;
	VECTOR_SORT(&reader->waiting, compare_times);
	VECTOR_FOR_EACH(waiting, &reader->waiting) {
		const uint8_t *bytes = reader->bytes.bytes + waiting->offset;

		if (waiting->time_ns < until_ns) {
			struct pmu_record record = parse(reader, bytes, waiting->size);

			record.parsed.time = waiting->time_ns;
			reader->records.record(reader->records.context, &record);
			continue;
		}
		waiting->offset = rest.size;
		buffer_put(&rest, bytes, waiting->size);
		reader->waiting.items[kept++] = *waiting;
	}
	reader->waiting.count = kept;
	reader->spare = reader->bytes;
	reader->bytes = rest;
}

// Whatever came before a record of the first pass is in some ring by the second, even if it was
// written late.
bool pmu_reader_drain(struct pmu_reader *reader, uint64_t until_ns, bool revives)
{
	const struct pmu_events *events = reader->events;

	reader->had_any = false;
	for (size_t i = 0; i < events->cpus.count; i++)
		if (events->cpus.items[i].ring.control)
			drain_cpu(reader, i, revives);
	if (until_ns != UINT64_MAX)
		until_ns = smaller(until_ns, reader->newest_ns + 1);
	for (size_t i = 0; i < events->cpus.count; i++)
		if (events->cpus.items[i].ring.control)
			gather(reader, i);
	deliver(reader, until_ns);
	return reader->had_any;
}
