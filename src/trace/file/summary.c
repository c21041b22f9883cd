#include "trace/file/summary.h"

#include "base/numbers.h"

enum {
	// A viewer decodes the chunks whose cells are wider than a pixel, so this bounds the work
	// that it does for each pixel.
	WORK_PER_CELL = 4096,
	FEWEST_CELLS = 4,
	LEAST_WORK = 8192,
	WORK_PER_BYTE = 16, // at least
};

static const struct level_band stored_band = { 0, SUMMARY_LEVELS };

void summariser_deinit(struct summariser *summariser)
{
	op_index_deinit(&summariser->index);
	call_sketch_deinit(&summariser->sketch);
	buffer_deinit(&summariser->bytes);
}

// A byte of extras takes about as long to read as an op.
static uint64_t work_of(const struct call_chunk *columns)
{
	return (uint64_t)(columns->ops_end - columns->ops) + cursor_left(&columns->extras);
}

struct sketch_grid summary_grid(const struct call_chunk *columns, struct level_band band)
{
	uint64_t cells =
		larger((work_of(columns) + WORK_PER_CELL / 2) / WORK_PER_CELL, FEWEST_CELLS);

	return (struct sketch_grid){ columns->header->first_ns, columns->header->last_ns + 1,
				     (uint32_t)smaller(cells, SUMMARY_CELLS_MAX), band };
}

void summary_put(struct summariser *summariser, const struct call_chunk *columns,
		 struct buffer *payload)
{
	struct buffer *bytes = &summariser->bytes;

	if (work_of(columns) < LEAST_WORK)
		return;
	// A faulty source must not crash the writer, which reports it later.
	if (!op_index_build(&summariser->index, columns))
		return;
	call_sketch_draw(&summariser->sketch, &summariser->index,
			 summary_grid(columns, stored_band));
	bytes->size = 0;
	summary_encode(&summariser->sketch, bytes);
	if (bytes->size <= smaller(work_of(columns) / WORK_PER_BYTE, SUMMARY_SIZE_MAX))
		section_put(payload, NULL, SECTION_SUMMARY, bytes->bytes, bytes->size);
}

static uint8_t *store_burst(uint8_t *out, const uint32_t *functions, size_t first, size_t end)
{
	while (first < end) {
		uint32_t function = functions[first++], repeats = 0;

		for (; first < end && functions[first] == function; first++)
			repeats++;
		out = store_uleb(out, (uint64_t)function << 1 | (repeats > 0));
		if (repeats)
			out = store_uleb(out, repeats);
	}
	return out;
}

void summary_encode(const struct call_sketch *sketch, struct buffer *bytes)
{
	size_t numbers = 2 + 5 * sketch->cells.count + sketch->functions.count +
			 2 * (sketch->edges.count + sketch->stalls.count);
	uint8_t *out = buffer_reserve(bytes, numbers * LEB_BYTES_MAX);
	size_t next_edge = 0, next_function = 0;
	uint64_t time_ns = sketch->grid.from_ns;

	out = store_uleb(out, sketch->grid.cells);
	VECTOR_FOR_EACH(cell, &sketch->cells) {
		out = store_uleb(out, cell->deepest);
		out = store_uleb(out, cell->exits);
		out = store_uleb(out, cell->entries);
		out = store_uleb(out, cell->edges_before_burst);
		for (uint32_t i = 0; i < (uint32_t)cell->exits + cell->entries; i++) {
			struct sketch_edge edge = sketch->edges.items[next_edge++];

			out = store_uleb(out, (edge.time_ns - time_ns) << 1 | edge.is_cut);
			if (i >= cell->exits)
				out = store_uleb(out, edge.function);
			time_ns = edge.time_ns;
		}
		out = store_burst(out, sketch->functions.items, next_function,
				  next_function + cell->burst);
		next_function += cell->burst;
	}
	out = store_uleb(out, sketch->stalls.count);
	time_ns = sketch->grid.from_ns;
	VECTOR_FOR_EACH(stall, &sketch->stalls) {
		out = store_uleb(out, (stall->start_ns - time_ns) << 1 | stall->is_merged);
		out = store_uleb(out, stall->end_ns - stall->start_ns);
		time_ns = stall->end_ns;
	}
	bytes->size = (size_t)(out - bytes->bytes);
}

// A viewer reads thousands of summaries for a picture, so a flaw is noted and looked at later.
struct summary_reader {
	struct cursor in;
	const struct chunk_header *header;
	struct call_sketch *sketch;
	uint64_t time_ns;
	uint32_t depth; // clamped to the band
	bool is_bad;
};

// Returns 0 for a number that is missing or not below `limit`.
static inline uint64_t number_below(struct summary_reader *reader, uint64_t limit)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < 64 && reader->in.next < reader->in.end; shift += 7) {
		uint8_t byte = *reader->in.next++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80 && number < limit)
			return number;
		if (byte < 0x80)
			break;
	}
	reader->is_bad = true;
	return 0;
}

// Returns the flag that comes with the step.
static inline bool step_time(struct summary_reader *reader)
{
	uint64_t step = number_below(reader, (reader->header->last_ns - reader->time_ns + 1) << 1);

	reader->time_ns += step >> 1;
	return step & 1;
}

static void read_burst(struct summary_reader *reader, uint32_t count)
{
	struct call_sketch *sketch = reader->sketch;

	VECTOR_RESERVE(&sketch->functions, sketch->functions.count + count);

	uint32_t *next = sketch->functions.items + sketch->functions.count, *end = next + count;

	sketch->functions.count += count;
	while (next < end) {
		uint64_t code = number_below(reader, (uint64_t)reader->header->functions << 1);
		uint64_t run = 1 + (code & 1 ? number_below(reader, (uint64_t)(end - next)) : 0);

		for (; run > 0; run--)
			*next++ = (uint32_t)(code >> 1);
	}
}

static void read_cell(struct summary_reader *reader)
{
	struct call_sketch *sketch = reader->sketch;
	const struct chunk_header *header = reader->header;
	struct level_band band = sketch->grid.band;
	struct sketch_cell cell;

	cell.deepest =
		(uint32_t)number_below(reader, (uint64_t)header->depth_before + header->count + 1);
	cell.exits = (uint16_t)number_below(reader, reader->depth - band.first + 1);
	cell.entries = (uint16_t)number_below(reader, band.end - (reader->depth - cell.exits) + 1);
	cell.edges_before_burst = (uint16_t)number_below(reader, cell.exits + cell.entries + 1U);

	uint32_t exits_before = (uint32_t)smaller(cell.exits, cell.edges_before_burst);
	uint32_t base = reader->depth - exits_before + (cell.edges_before_burst - exits_before);
	uint32_t top = level_band_clamp(band, cell.deepest);

	for (uint32_t i = 0; i < (uint32_t)cell.exits + cell.entries; i++) {
		bool is_cut = step_time(reader);
		uint64_t function = i < cell.exits ? 0 : number_below(reader, header->functions);

		VECTOR_PUSH(&sketch->edges,
			    (struct sketch_edge){ reader->time_ns, (uint32_t)function, is_cut });
	}
	reader->depth = reader->depth - cell.exits + cell.entries;
	reader->is_bad |= top < base;
	cell.burst = (uint16_t)(top < base ? 0 : top - base);
	read_burst(reader, cell.burst);
	VECTOR_PUSH(&sketch->cells, cell);
}

static void read_stalls(struct summary_reader *reader)
{
	uint64_t count = number_below(reader, reader->header->stalls + UINT64_C(1));

	reader->time_ns = reader->header->first_ns;
	for (; count > 0 && !reader->is_bad; count--) {
		bool is_merged = step_time(reader);
		uint64_t start_ns = reader->time_ns;

		reader->time_ns += number_below(reader, reader->header->last_ns - start_ns + 1);
		VECTOR_PUSH(&reader->sketch->stalls,
			    (struct sketch_stall){ start_ns, reader->time_ns, is_merged });
	}
}

struct error *summary_decode(struct cursor in, const struct chunk_header *header,
			     struct level_band band, struct call_sketch *sketch)
{
	struct summary_reader reader = { in, header, sketch, header->first_ns,
					 level_band_clamp(band, header->depth_before) };
	struct sketch_grid grid = { header->first_ns, header->last_ns + 1,
				    (uint32_t)number_below(&reader, SUMMARY_CELLS_MAX + 1), band };

	call_sketch_reset(sketch, grid);
	for (uint32_t cell = 0; cell < grid.cells && !reader.is_bad; cell++)
		read_cell(&reader);
	read_stalls(&reader);
	if (reader.is_bad || grid.cells == 0 ||
	    reader.depth != level_band_clamp(band, header->depth_after))
		return error_new("its summary is impossible");
	return NULL;
}

struct error *summary_unpack(const struct section *section, ZSTD_DCtx *decompressor,
			     struct buffer *bytes)
{
	bytes->size = 0;
	if (section->size > SUMMARY_SIZE_MAX)
		return error_new("its summary is too large");
	TRY(section_unpack(section, decompressor, buffer_reserve(bytes, section->size)));
	bytes->size = section->size;
	return NULL;
}

struct error *summary_verify(struct summariser *summariser, const struct call_chunk *columns)
{
	struct call_sketch *sketch = &summariser->sketch;
	struct buffer *bytes = &summariser->bytes;

	TRY(summary_unpack(&columns->summary, columns->trace->storage->decompressor, bytes));

	size_t stored = bytes->size;

	if (stored == 0)
		return NULL;
	TRY(summary_decode(cursor_over(bytes->bytes, stored, "a summary"), columns->header,
			   stored_band, sketch));
	op_index_build(&summariser->index, columns);
	call_sketch_draw(sketch, &summariser->index, sketch->grid);
	summary_encode(sketch, bytes);

	// A later version may add to its end.
	size_t expected = bytes->size - stored;

	if (expected > stored || memcmp(bytes->bytes, bytes->bytes + stored, expected) != 0)
		return error_new("its summary does not match its events");
	return NULL;
}
