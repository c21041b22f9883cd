// A packed row is a flag for whether its trace, thread, nulls and tie follow, the change of its
// time, and its cells that are not null. All are LEB128 numbers.
#include "sql/row_store.h"

#include <errno.h>
#include <fcntl.h>

#include "base/memory.h"

enum {
	PACKED_ROW_MAX = (TABLE_COLUMNS_MAX + 6) * LEB_BYTES_MAX,
};

#define SPILL_REMEDY "a large GROUP BY needs room in TMPDIR, which is /var/tmp by default"

void row_store_init(struct row_store *store, const struct table_schema *schema, uint32_t columns,
		    size_t memory)
{
	*store = (struct row_store){ .schema = schema,
				     .columns = columns & ~(UINT32_C(1) << schema->time_column),
				     .most_held = memory,
				     .fd = -1 };
}

void row_store_deinit(struct row_store *store)
{
	cleanup_close(&store->fd);
	buffer_deinit(&store->reading);
}

void row_run_deinit(struct row_run *run)
{
	buffer_deinit(&run->packed);
	VECTOR_DEINIT(&run->spilled);
}

// Times that are further apart than this are stored whole.
static bool is_near(uint64_t change)
{
	return change + (UINT64_C(1) << 60) < UINT64_C(1) << 61;
}

static uint64_t zigzag(uint64_t change)
{
	return change << 1 ^ -(change >> 63);
}

static uint64_t unzigzag(uint64_t number)
{
	return number >> 1 ^ -(number & 1);
}

void row_store_add(struct row_store *store, struct row_run *run, const struct row_batch *batch,
		   const struct row *row)
{
	struct row_history *last = &run->written;
	struct row_history now = { row->cells[store->schema->time_column], batch->trace,
				   row->thread, row->nulls & store->columns };
	uint64_t change = (uint64_t)now.time - (uint64_t)last->time;
	uint8_t packed[PACKED_ROW_MAX], *out = packed;

	if (now.trace == last->trace && now.thread == last->thread && now.nulls == last->nulls &&
	    !row->tie && is_near(change)) {
		out = store_uleb(out, zigzag(change) << 1);
	} else {
		*out++ = 1;
		out = store_uleb(out, now.trace);
		out = store_uleb(out, now.thread);
		out = store_uleb(out, now.nulls);
		out = store_uleb(out, row->tie);
		out = store_uleb(out, zigzag(change));
	}
	for (uint32_t left = store->columns & ~now.nulls; left; left &= left - 1) {
		int column = __builtin_ctz(left);
		int64_t cell = row->cells[column];

		if (store->schema->columns[column].type == TYPE_NAME)
			cell = batch_name(batch, cell);
		out = store_uleb(out, (uint64_t)cell);
	}
	*last = now;
	store->held -= run->packed.capacity;
	buffer_put(&run->packed, packed, (size_t)(out - packed));
	store->held += run->packed.capacity;
}

static struct error *open_file(struct row_store *store)
{
	const char *folder = getenv("TMPDIR");
	AUTO_FREE char *path = xasprintf("%s/weft-XXXXXX", folder && *folder ? folder : "/var/tmp");

	store->fd = mkostemp(path, O_CLOEXEC);
	if (store->fd < 0)
		return error_remedy(error_errno("cannot make %s", path), SPILL_REMEDY);
	unlink(path);
	return NULL;
}

struct error *row_store_spill(struct row_store *store, struct row_run *run)
{
	size_t size = run->packed.size;

	if (size == 0)
		return NULL;
	if (store->fd < 0)
		TRY(open_file(store));
	for (size_t done = 0; done < size;) {
		ssize_t written = write(store->fd, run->packed.bytes + done, size - done);

		if (written < 0 && errno != EINTR)
			return error_remedy(error_errno("cannot write a temporary file"),
					    SPILL_REMEDY);
		done += written < 0 ? 0 : (size_t)written;
	}
	VECTOR_PUSH(&run->spilled, (struct spilled_rows){ store->file_size, size });
	store->file_size += size;
	store->held -= run->packed.capacity;
	buffer_deinit(&run->packed);
	return NULL;
}

// Leaves nothing to read at the run's end.
static struct error *load_next_part(struct row_store *store, struct row_run *run)
{
	store->read_size = store->reading.size = 0;
	if (run->spilled_taken == run->spilled.count) {
		buffer_deinit(&store->reading);
		store->reading = run->packed;
		run->packed = (struct buffer){ 0 };
		return NULL;
	}

	struct spilled_rows part = run->spilled.items[run->spilled_taken++];

	if (pread(store->fd, buffer_reserve(&store->reading, part.size), part.size,
		  (off_t)part.offset) != (ssize_t)part.size)
		return error_errno("cannot read a temporary file");
	store->reading.size = part.size;
	return NULL;
}

// It checks nothing, since these bytes are the store's own.
static inline uint64_t load_uleb(const uint8_t **in)
{
	uint64_t number = 0;

	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *(*in)++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
}

static const uint8_t *unpack(const struct row_store *store, const uint8_t *in,
			     struct row_history *history, struct row *row)
{
	uint64_t head = load_uleb(&in), change = head >> 1;

	row->tie = 0;
	if (head & 1) {
		history->trace = (uint32_t)load_uleb(&in);
		history->thread = (uint32_t)load_uleb(&in);
		history->nulls = (uint32_t)load_uleb(&in);
		row->tie = load_uleb(&in);
		change = load_uleb(&in);
	}
	history->time = (int64_t)((uint64_t)history->time + unzigzag(change));
	row->thread = history->thread;
	row->nulls = history->nulls;
	row->cells[store->schema->time_column] = history->time;
	for (uint32_t left = store->columns & ~history->nulls; left; left &= left - 1)
		row->cells[__builtin_ctz(left)] = (int64_t)load_uleb(&in);
	return in;
}

struct error *row_store_take(struct row_store *store, struct row_run *run, struct row *rows,
			     size_t room, struct row_batch *batch)
{
	if (store->read_size == store->reading.size)
		TRY(load_next_part(store, run));
	for (batch->count = 0; batch->count < room && store->read_size < store->reading.size;) {
		struct row_history history = run->read;
		const uint8_t *end = unpack(store, store->reading.bytes + store->read_size,
					    &history, &rows[batch->count]);

		if (batch->count && history.trace != batch->trace)
			break;
		batch->trace = history.trace;
		batch->count++;
		run->read = history;
		store->read_size = (size_t)(end - store->reading.bytes);
	}
	return NULL;
}
