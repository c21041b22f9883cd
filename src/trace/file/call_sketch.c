// A call is open throughout a cell if its level is below the cell's floor, the least depth in it.
// So where the floor falls from one cell to the next, the later cell has exits to find, and where
// it rises, the earlier one has entries.
#include "trace/file/call_sketch.h"

#include "base/numbers.h"

struct cell_ops {
	uint32_t from, to;
	struct depth_range depths;
};

void call_sketch_reset(struct call_sketch *sketch, struct sketch_grid grid)
{
	sketch->grid = grid;
	sketch->cells.count = sketch->edges.count = 0;
	sketch->functions.count = sketch->stalls.count = 0;
}

static struct cell_ops measure_cell(const struct op_index *index, const struct sketch_grid *grid,
				    uint32_t cell, uint32_t from)
{
	uint32_t to = cell + 1 < grid->cells
			      ? op_index_count_before(index, sketch_cell_start(grid, cell + 1))
			      : index->count;

	return (struct cell_ops){ from, to, op_index_depths(index, from, to) };
}

static struct sketch_edge edge_at(const struct op_index *index, uint32_t position)
{
	uint16_t op = index->columns.ops[position];

	return (struct sketch_edge){
		op_index_time(index, position),
		op > EXIT_UNFINISHED ? op_index_function(index, position) : 0,
		op == OP_RESUME || op == EXIT_SWITCHED || op == EXIT_UNFINISHED,
	};
}

static void draw_burst(struct call_sketch *sketch, const struct op_index *index,
		       struct depth_range depths, uint32_t base, struct sketch_cell *cell)
{
	uint32_t top = level_band_clamp(sketch->grid.band, depths.deepest);
	uint32_t position = depths.deepest_at;
	size_t first = sketch->functions.count;

	cell->burst = (uint16_t)(top - base);
	sketch->functions.count += cell->burst;
	VECTOR_RESERVE(&sketch->functions, sketch->functions.count);
	for (uint32_t level = top; level-- > base;) {
		position = op_index_find_enter(index, position, level);
		sketch->functions.items[first + level - base] = op_index_function(index, position);
	}
}

// The floors are clamped to the band.
static void draw_cell(struct call_sketch *sketch, const struct op_index *index, struct cell_ops ops,
		      uint32_t floor_before, uint32_t floor_after)
{
	uint32_t floor = level_band_clamp(sketch->grid.band, ops.depths.lowest);
	struct sketch_cell cell = { ops.depths.deepest,
				    (uint16_t)(larger(floor_before, floor) - floor),
				    (uint16_t)(larger(floor_after, floor) - floor) };
	uint32_t base = floor_before < floor ? floor : floor_before;
	uint32_t position = ops.from;

	VECTOR_RESERVE(&sketch->edges, sketch->edges.count + cell.exits + cell.entries);

	struct sketch_edge *edges = sketch->edges.items + sketch->edges.count;

	for (uint32_t i = 0; i < cell.exits; i++) {
		position = op_index_find_exit(index, position, floor_before - 1 - i);
		edges[i] = edge_at(index, position);
		cell.edges_before_burst += position < ops.depths.deepest_at;
		base -= position < ops.depths.deepest_at;
	}
	position = ops.to;
	for (uint32_t i = cell.entries; i-- > 0;) {
		position = op_index_find_enter(index, position, floor + i);
		edges[cell.exits + i] = edge_at(index, position);
		cell.edges_before_burst += position < ops.depths.deepest_at;
		base += position < ops.depths.deepest_at;
	}
	sketch->edges.count += cell.exits + cell.entries;
	draw_burst(sketch, index, ops.depths, base, &cell);
	VECTOR_PUSH(&sketch->cells, cell);
}

// A run of stalls that together fit in a cell's length becomes one.
static void add_stall(struct call_sketch *sketch, struct sketch_stall stall)
{
	uint64_t cell_ns = (sketch->grid.to_ns - sketch->grid.from_ns) / sketch->grid.cells;
	struct sketch_stall *last = sketch->stalls.count ? VECTOR_LAST(&sketch->stalls) : NULL;

	if (last && stall.end_ns - last->start_ns < cell_ns)
		*last = (struct sketch_stall){ last->start_ns, stall.end_ns, true };
	else
		VECTOR_PUSH(&sketch->stalls, stall);
}

void call_sketch_draw(struct call_sketch *sketch, const struct op_index *index,
		      struct sketch_grid grid)
{
	const struct chunk_header *header = index->columns.header;
	uint32_t floor_before = level_band_clamp(grid.band, header->depth_before);
	struct cell_ops ops = measure_cell(index, &grid, 0, 0);

	call_sketch_reset(sketch, grid);
	for (uint32_t cell = 0; cell < grid.cells; cell++) {
		struct cell_ops next = { .depths.lowest = header->depth_after };

		if (cell + 1 < grid.cells)
			next = measure_cell(index, &grid, cell + 1, ops.to);
		draw_cell(sketch, index, ops, floor_before,
			  level_band_clamp(grid.band, next.depths.lowest));
		floor_before = level_band_clamp(grid.band, ops.depths.lowest);
		ops = next;
	}
	VECTOR_FOR_EACH(operand, &index->operands) {
		if (index->columns.ops[operand->position] != OP_STALL)
			continue;

		uint64_t start_ns = op_index_time(index, operand->position);

		add_stall(sketch, (struct sketch_stall){ start_ns, start_ns + operand->passed_ns });
	}
}

// Depths count from the band's first level.
struct shrinking {
	struct call_sketch *sketch;
	struct sketch_edge entries[SKETCH_LEVELS_MAX]; // of the open calls from `floor` on
	uint32_t depth, floor;
	uint32_t floor_before_burst, floor_after_burst;
};

static void take_edge(struct shrinking *shrinking, struct sketch_edge edge, bool is_exit)
{
	if (!is_exit) {
		shrinking->entries[shrinking->depth++] = edge;
		return;
	}
	if (--shrinking->depth < shrinking->floor) {
		shrinking->floor--;
		VECTOR_PUSH(&shrinking->sketch->edges, edge);
	}
	if (shrinking->depth < shrinking->floor_after_burst)
		shrinking->floor_after_burst = shrinking->depth;
}

static void take_burst(struct shrinking *shrinking, const uint32_t *functions, uint32_t count)
{
	struct call_sketch *sketch = shrinking->sketch;

	shrinking->floor_before_burst = shrinking->floor;
	shrinking->floor_after_burst = shrinking->depth;
	for (uint32_t level = shrinking->floor; level < shrinking->depth; level++)
		VECTOR_PUSH(&sketch->functions, shrinking->entries[level].function);
	for (uint32_t i = 0; i < count; i++)
		VECTOR_PUSH(&sketch->functions, functions[i]);
}

static void finish_shrinking(struct shrinking *shrinking, uint32_t depth_before, uint32_t deepest)
{
	struct call_sketch *sketch = shrinking->sketch;
	// Calls of the burst that are still open at the end are among the entries instead.
	uint32_t lasting =
		(uint32_t)larger(shrinking->floor_after_burst, shrinking->floor_before_burst) -
		shrinking->floor_before_burst;

	sketch->functions.count -= lasting;
	if (lasting)
		memmove(sketch->functions.items, sketch->functions.items + lasting,
			sketch->functions.count * sizeof(uint32_t));
	for (uint32_t level = shrinking->floor; level < shrinking->depth; level++)
		VECTOR_PUSH(&sketch->edges, shrinking->entries[level]);
	VECTOR_PUSH(&sketch->cells,
		    (struct sketch_cell){
			    deepest, (uint16_t)(depth_before - shrinking->floor),
			    (uint16_t)(shrinking->depth - shrinking->floor),
			    (uint16_t)(depth_before - shrinking->floor_before_burst + lasting),
			    (uint16_t)sketch->functions.count });
}

void call_sketch_shrink(struct call_sketch *sketch, const struct call_sketch *finer,
			const struct chunk_header *header)
{
	struct sketch_grid grid = finer->grid;
	uint32_t depth_before = level_band_clamp(grid.band, header->depth_before) - grid.band.first;
	const struct sketch_cell *deepest = finer->cells.items;
	size_t next_edge = 0, next_function = 0;
	struct shrinking shrinking; // too large to clear for each chunk

	shrinking.sketch = sketch;
	shrinking.depth = shrinking.floor = depth_before;
	shrinking.floor_before_burst = shrinking.floor_after_burst = 0;
	grid.cells = 1;
	call_sketch_reset(sketch, grid);
	VECTOR_FOR_EACH(cell, &finer->cells)
		deepest = cell->deepest > deepest->deepest ? cell : deepest;
	VECTOR_FOR_EACH(cell, &finer->cells) {
		uint32_t i = 0;

		for (; i < cell->edges_before_burst; i++)
			take_edge(&shrinking, finer->edges.items[next_edge++], i < cell->exits);
		if (cell == deepest)
			take_burst(&shrinking,
				   cell->burst ? finer->functions.items + next_function : NULL,
				   cell->burst);
		for (; i < (uint32_t)cell->exits + cell->entries; i++)
			take_edge(&shrinking, finer->edges.items[next_edge++], i < cell->exits);
		next_function += cell->burst;
	}
	finish_shrinking(&shrinking, depth_before, deepest->deepest);
	VECTOR_FOR_EACH(stall, &finer->stalls)
		add_stall(sketch, *stall);
}

void call_sketch_deinit(struct call_sketch *sketch)
{
	VECTOR_DEINIT(&sketch->cells);
	VECTOR_DEINIT(&sketch->edges);
	VECTOR_DEINIT(&sketch->functions);
	VECTOR_DEINIT(&sketch->stalls);
}
