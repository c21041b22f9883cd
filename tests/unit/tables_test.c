// Random traces. Bounds, leaps, groups and conditions must change no row, and sums must be
// report's.
#include "tables/tables.h"

#include <inttypes.h>
#include <sqlite3.h>

#include "analysis/profile.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "sql/grouping.h"
#include "sql/query.h"
#include "trace/file/storage.h"
#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

enum {
	SEEDS = 40,
	WORDS = 900,
	TRIES = 6,
	DEEP = 1000,
	// Every chunk lists such a stack whole, so damage hides no outer calls.
	SHALLOW = 50,
};

#define PICK(random, array) ((array)[random_below(random, ARRAY_LENGTH(array))])

struct script {
	FILE *out;
	uint64_t *random;
	uint64_t percent_enters;
	size_t most_depth, depth, kernel_depth;
	bool in_syscall, has_kernel_calls;
};

static void put_call_word(struct script *script)
{
	static const char *const entries[] = { "a(", "b(", "c(", "d@libc(", "a(", "b~70(", "c~0(" };
	static const char *const exits[] = { ")", ")", ")", ")tail", ")unwound", ")switched" };
	uint64_t *random = script->random;

	if (random_below(random, 20) == 0) {
		fputs("once( )untimed", script->out);
	} else if (script->depth == script->most_depth ||
		   (script->depth && random_below(random, 100) >= script->percent_enters)) {
		fputs(PICK(random, exits), script->out);
		script->depth--;
	} else {
		fputs(PICK(random, entries), script->out);
		script->depth++;
	}
}

static void put_word(struct script *script)
{
	static const char *const others[] = {
		"running",
		"blocked",
		"woken:timer",
		"woken:9/kworker",
		"stall:4000",
		"stall:30",
		"mem:load,at=16",
		"mem:store",
		"|",
		"|",
		"mem:load,cycles=9,global=sum",
	};
	static const char *const syscalls[] = { "read,3,0,64[", "close,4[", "getpid[" };
	uint64_t *random = script->random, kind = random_below(random, 100);

	if (kind < 60) {
		put_call_word(script);
	} else if (kind < 70) {
		fputs(script->in_syscall ? "]=-2" : PICK(random, syscalls), script->out);
		script->in_syscall ^= true;
	} else if (kind < 80 && script->has_kernel_calls) {
		bool leaves = script->kernel_depth && random_below(random, 4);

		fputs(leaves ? "k)" : "k:vfs_read(", script->out);
		script->kernel_depth += leaves ? -1 : 1;
	} else {
		fputs(kind == 99 ? "gap:3" : PICK(random, others), script->out);
	}
}

// The stacks grow and shrink in waves, so that some calls span many chunks.
static struct buffer random_file(uint64_t seed, size_t most_depth)
{
	static const uint64_t pauses[] = { 1, 1, 50, 3000, 3000, 40000 };
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	uint64_t random = seed;

	for (int tid = FIRST_TID; tid < FIRST_TID + 2; tid++) {
		struct script script = { out, &random, 90, most_depth,
					 .has_kernel_calls = seed % 2 };

		fprintf(out, " thread:%d/%d", FIRST_TID, tid);
		for (int i = 0; i < WORDS; i++) {
			if (random_below(&random, 150) == 0)
				script.percent_enters = 25 + random_below(&random, 50);
			fprintf(out, " +%" PRIu64 " ",
				random_below(&random, PICK(&random, pauses)));
			put_word(&script);
		}
		fputs(script.in_syscall ? " ]=?" : "", out);
	}
	fclose(out);
	return bytes_from_script(text);
}

static struct trace *open_file(const struct buffer *file)
{
	struct trace *trace;

	assert_ok(trace_from_bytes(file->bytes, file->size, &trace));
	return trace;
}

static struct time_window random_window(uint64_t *random, const struct trace *trace)
{
	const struct chunk *chunk =
		&trace->storage->chunks.items[random_below(random, trace->storage->chunks.count)];
	const uint64_t starts[] = { 0, random_below(random, trace->duration_ns),
				    chunk->header.first_ns, chunk->header.last_ns };
	const uint64_t lengths[] = { 1, 5000, trace->duration_ns / 20, trace->duration_ns / 2 };
	uint64_t from_ns = PICK(random, starts);

	return (struct time_window){ from_ns, from_ns + PICK(random, lengths) };
}

static struct selection random_selection(uint64_t *random, const struct trace *trace)
{
	struct selection selection;
	uint64_t kind = random_below(random, 10);

	selection_init(&selection);
	if (random_below(random, 3) == 0)
		selection.window = random_window(random, trace);
	if (kind == 0)
		VECTOR_PUSH(&selection.included, "b");
	else if (kind == 1)
		VECTOR_PUSH(&selection.excluded, "c");
	else if (kind == 2)
		selection.max_depth = 1 + (uint32_t)random_below(random, 9);
	else if (kind == 3)
		selection.least_ns = random_below(random, 30000);
	return selection;
}

struct line {
	uint64_t time_ns;
	uint32_t thread;
	char *text;
};

struct lines {
	struct line *items;
	size_t count, capacity;
};

static void lines_deinit(struct lines *lines)
{
	VECTOR_FOR_EACH(line, lines)
		free(line->text);
	VECTOR_DEINIT(lines);
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(((const struct line *)left)->text, ((const struct line *)right)->text);
}

static char *row_text(const struct row_cursor *cursor, const struct row_request *request,
		      const struct row *row)
{
	const struct table_schema *schema = table_schema(request->table);
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fprintf(out, "%" PRIu32 " %" PRIu64, row->thread, row->tie);
	for (unsigned i = COLUMN_PID; i < schema->column_count; i++) {
		const struct table_column *column = &schema->columns[i];

		if (!(request->columns >> i & 1))
			continue;
		if (row_is_null(row, i))
			assert_true(column->nullable);
		else if (column->type == TYPE_NAME || column->type == TYPE_TEXT)
			fprintf(out, " %s=%s", column->name, row_cursor_text(cursor, row, i).text);
		else
			fprintf(out, " %s=%" PRId64, column->name, row->cells[i]);
	}
	fclose(out);
	return text;
}

// Each scan opens the file anew, so that it knows of no damage that another has met.
static struct lines scan(const struct buffer *file, const struct row_request *request)
{
	AUTO_DESTROY(trace) struct trace *trace = open_file(file);
	AUTO_DESTROY(row_cursor) struct row_cursor *cursor = row_cursor_create(trace, request);
	unsigned time_column = table_schema(request->table)->time_column;
	struct lines lines = { 0 };
	const struct row *rows;

	for (size_t count; (count = row_cursor_next(cursor, &rows));)
		for (const struct row *row = rows; row < rows + count; row++)
			VECTOR_PUSH(&lines,
				    (struct line){ time_column ? row->cells[time_column] : 0,
						   row->thread, row_text(cursor, request, row) });
	VECTOR_SORT(&lines, compare_lines);
	return lines;
}

static size_t check_bounds(const struct buffer *file, const struct row_request *request,
			   const struct lines *whole)
{
	CLEANUP(lines_deinit) struct lines part = scan(file, request);
	const struct row_bounds *bounds = &request->bounds;
	size_t matched = 0;

	VECTOR_FOR_EACH(line, whole) {
		if (line->time_ns < bounds->times.from_ns || line->time_ns >= bounds->times.to_ns ||
		    line->thread < bounds->first_thread || line->thread >= bounds->end_thread)
			continue;
		assert_string_equal(matched < part.count ? part.items[matched].text : "none",
				    line->text);
		matched++;
	}
	assert_string_equal(matched < part.count ? part.items[matched].text : "none", "none");
	return matched;
}

static size_t check_table(const struct buffer *file, enum table_id table, bool may_leap,
			  uint64_t *random)
{
	AUTO_DESTROY(trace) struct trace *trace = open_file(file);
	CLEANUP(selection_deinit) struct selection selection = random_selection(random, trace);
	struct row_request request = row_request_all(table, &selection);
	size_t rows = 0;

	if (random_below(random, 2))
		request.columns = (uint32_t)random_next(random) |
				  UINT32_C(1) << table_schema(table)->time_column;

	CLEANUP(lines_deinit) struct lines whole = scan(file, &request);

	request.may_leap = may_leap;
	for (int i = 0; i < TRIES; i++) {
		request.bounds.times = random_window(random, trace);
		request.bounds.first_thread = random_below(random, 4) == 0;
		request.bounds.end_thread = 1 + (random_below(random, 4) > 0);
		rows += check_bounds(file, &request, &whole);
	}
	return rows;
}

static void bounds_choose_whole_rows(void **state)
{
	size_t rows[TABLES] = { 0 };

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		CLEANUP(buffer_deinit) struct buffer file = random_file(seed, DEEP);
		uint64_t random = seed;

		for (enum table_id table = 0; table < TABLES; table++)
			rows[table] += check_table(&file, table, false, &random);
		for (int i = 0; i < 3; i++)
			check_table(&file, TABLE_CALLS, true, &random);
	}
	for (enum table_id table = 0; table < TABLES; table++)
		assert_true(rows[table] > 0);
}

static void damage_some_chunks(struct buffer *file, uint64_t *random)
{
	struct loose_chunks chunks = split_chunks(file);

	VECTOR_FOR_EACH(chunk, &chunks)
		if (chunk->header.kind != CHUNK_CATALOG && chunk->header.kind != CHUNK_INDEX &&
		    chunk->header.payload_size && random_below(random, 25) == 0)
			chunk->payload[random_below(random, chunk->header.payload_size)] ^= 1;
	VECTOR_DEINIT(&chunks);
}

static void bounds_share_out_a_damaged_trace(void **state)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		CLEANUP(buffer_deinit) struct buffer file = random_file(seed, SHALLOW);
		uint64_t random = seed;

		damage_some_chunks(&file, &random);
		for (enum table_id table = 0; table < TABLES; table++)
			check_table(&file, table, false, &random);
	}
}

static unsigned call_column(const char *name)
{
	unsigned column = 0;

	while (strcmp(table_schema(TABLE_CALLS)->columns[column].name, name) != 0)
		column++;
	return column;
}

static void check_tally(struct trace *trace, const struct selection *selection,
			const struct tally *tally)
{
	struct row_request request = row_request_all(TABLE_CALLS, selection);
	unsigned resumed = call_column("resumed"), outermost = call_column("outermost");
	unsigned self = call_column("self_ns"), duration = call_column("duration_ns");
	uint64_t calls = 0, self_ns = 0, total_ns = 0;
	const struct row *rows;

	request.bounds.name = trace->functions.items[tally->function].name;

	AUTO_DESTROY(row_cursor) struct row_cursor *cursor = row_cursor_create(trace, &request);

	for (size_t count; (count = row_cursor_next(cursor, &rows));) {
		for (const struct row *row = rows; row < rows + count; row++) {
			calls += !row->cells[resumed];
			if (row_is_null(row, duration))
				continue;
			self_ns += (uint64_t)row->cells[self];
			total_ns += row->cells[outermost] ? (uint64_t)row->cells[duration] : 0;
		}
	}
	assert_int_equal(calls, tally_calls(tally));
	assert_int_equal(self_ns, tally->self_ns);
	assert_int_equal(total_ns, tally->total_ns);
}

static void sums_are_those_of_the_report(void **state)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		CLEANUP(buffer_deinit) struct buffer file = random_file(seed, DEEP);
		AUTO_DESTROY(trace) struct trace *trace = open_file(&file);
		uint64_t random = seed;
		CLEANUP(selection_deinit)
		struct selection selection = random_selection(&random, trace);
		CLEANUP(profile_deinit) struct profile profile = { 0 };

		selection.mark_hidden = true;

		AUTO_DESTROY(event_stream)
		struct event_stream *stream =
			selection_stream_create(trace, &selection, ORDER_BY_THREAD, NULL);

		profile_functions(&profile, stream, trace->functions.count);
		VECTOR_FOR_EACH(tally, &profile.tallies)
			check_tally(trace, &selection, tally);
	}
}

// Two random traces, for queries.
struct fleet {
	int fds[2];
	char *paths[2];
	struct trace_set *traces;
	struct selection selection;
};

static struct error *accept_any(void *context, struct trace *trace)
{
	return NULL;
}

static void fail_on(void *context, struct error *error)
{
	assert_ok(error);
}

static void expect_no_damage(void *context, struct trace *trace)
{
	assert_null(trace->damage);
}

static void fleet_init(struct fleet *fleet)
{
	static const struct trace_watcher watcher = { NULL, accept_any, fail_on, expect_no_damage };

	for (size_t i = 0; i < ARRAY_LENGTH(fleet->fds); i++) {
		CLEANUP(buffer_deinit) struct buffer file = random_file(i, DEEP);

		fleet->fds[i] = memory_file();
		fleet->paths[i] = xasprintf("/proc/self/fd/%d", fleet->fds[i]);
		assert_int_equal(write(fleet->fds[i], file.bytes, file.size), file.size);
	}
	fleet->traces = trace_set_create((const char *const *)fleet->paths, 2, &watcher);
	selection_init(&fleet->selection);
}

static void fleet_deinit(struct fleet *fleet)
{
	trace_set_destroy(fleet->traces);
	for (size_t i = 0; i < ARRAY_LENGTH(fleet->fds); i++) {
		close(fleet->fds[i]);
		free(fleet->paths[i]);
	}
}

static struct error *ignore_columns(void *context, const char *const *names, size_t count)
{
	return NULL;
}

static struct error *print_row(void *out, const struct result_cell *cells, size_t count)
{
	for (const struct result_cell *cell = cells; cell < cells + count; cell++)
		fprintf(out, "%d:%" PRId64 "%.*s ", cell->kind, cell->integer, (int)cell->size,
			cell->size ? cell->bytes : "");
	return NULL;
}

static char *result_of(struct fleet *fleet, const char *sql)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	assert_ok(query_run(sql, fleet->traces, &fleet->selection,
			    &(struct result_listener){ out, ignore_columns, print_row }));
	fclose(out);
	return text;
}

// A subquery with an offset is not merged into its query, and takes none of its conditions.
static void check_query(struct fleet *fleet, const char *table, const char *sql)
{
	AUTO_FREE char *direct =
		xasprintf("WITH t AS NOT MATERIALIZED (SELECT * FROM %s) %s", table, sql);
	AUTO_FREE char *copied =
		xasprintf("WITH t AS (SELECT * FROM %s LIMIT 1e9 OFFSET 0) %s", table, sql);
	AUTO_FREE char *result = result_of(fleet, direct), *wanted = result_of(fleet, copied);

	if (strcmp(result, wanted) != 0)
		fail_msg("%s gives %s, not %s", direct, result, wanted);
}

static char *random_condition(struct fleet *fleet, const char *table, uint64_t *random)
{
	static const char *const others[] = {
		"tid = 101",
		"tid = '100'",
		"tid = 100.5",
		"tid IN (100, 101.0)",
		"pid = 100",
		"pid = NULL",
		"name = 'a'",
		"name = 'A' COLLATE NOCASE",
		"name = 7",
		"name IN ('b', 'read')",
		"name = 'close'",
		"trace = 'none'",
		"start_ns > -5",
		"start_ns < -1e30",
		"start_ns < 1e30",
		"start_ns < 'text'",
		"start_ns >= x'00'",
		"start_ns > NULL",
		"start_ns <= 9223372036854775807",
		"start_ns > 9223372036854775807",
		"trace = (SELECT max(trace) FROM traces)",
	};
	static const char *const relations[] = { "<", "<=", ">", ">=", "=" };
	static const char *const forms[][2] = {
		{ "", "" },     { "", "" },     { "", "+0.5" },
		{ "", "-0.5" }, { "", "+0.0" }, { "CAST(", " AS TEXT)" },
	};

	if (random_below(random, 3) == 0)
		return xstrdup(PICK(random, others));

	const char *relation = PICK(random, relations), *const *form = PICK(random, forms);

	return xasprintf("start_ns %s %s(SELECT start_ns FROM %s LIMIT 1 OFFSET %" PRIu64 ")%s",
			 relation, form[0], table, random_below(random, 150), form[1]);
}

static void conditions_change_no_result(void **state)
{
	static const char *const groups[] = {
		"",
		"GROUP BY name",
		"GROUP BY trace, tid, name",
		"GROUP BY name ORDER BY name DESC",
	};
	CLEANUP(fleet_deinit) struct fleet fleet;
	uint64_t random = 1;

	fleet_init(&fleet);
	for (int i = 0; i < 200; i++) {
		const char *table = i % 4 ? "calls" : "syscalls";
		AUTO_FREE char *a = random_condition(&fleet, table, &random);
		AUTO_FREE char *b = random_condition(&fleet, table, &random);
		AUTO_FREE char *c = random_condition(&fleet, table, &random);
		AUTO_FREE char *sql = xasprintf(
			"SELECT count(*), min(name), sum(start_ns %% 1000003), sum(duration_ns) "
			"FROM t WHERE %s AND %s %s %s %s",
			a, b, i % 3 ? "AND" : "OR", c, PICK(&random, groups));

		fleet.selection.wall_clock = i % 5 == 0;
		check_query(&fleet, table, sql);
	}
}

static void joins_and_groups_change_no_result(void **state)
{
	static const char *const queries[] = {
		"SELECT caller, how, count(self_ns), sum(self_ns) FROM t GROUP BY 1, 2",
		"SELECT DISTINCT depth, resumed FROM t ORDER BY 1 DESC, 2",
		"SELECT name, count(DISTINCT caller), max(module) FROM t GROUP BY name",
		"SELECT count(*) FROM t WHERE tid = 100 OR start_ns < 90000 OR name = 'a'",
		"SELECT a.name, count(*), sum(b.self_ns) FROM t a JOIN t b USING (trace, tid) "
		"WHERE a.start_ns < 99999 AND b.start_ns BETWEEN a.start_ns AND a.end_ns GROUP BY "
		"1",
#if SQLITE_VERSION_NUMBER >= 3039000
		"SELECT t.name, count(*), count(h.tid) FROM (SELECT * FROM threads WHERE tid = "
		"101) h "
		"RIGHT JOIN t ON t.tid = h.tid AND t.trace = h.trace GROUP BY t.name",
#endif
	};
	CLEANUP(fleet_deinit) struct fleet fleet;

	fleet_init(&fleet);
	for (size_t i = 0; i < ARRAY_LENGTH(queries); i++)
		check_query(&fleet, "calls", queries[i]);
}

static struct lines grouped_rows(struct fleet *fleet, size_t memory)
{
	CLEANUP(query_data_deinit) struct query_data data = { fleet->traces, &fleet->selection };
	const struct row_filter filter = { TABLE_CALLS, (1U << call_column("kernel")) - 1,
					   INT64_MIN, INT64_MAX };
	const struct group_order order = { 1, { { call_column("caller") } } };
	AUTO_DESTROY(row_source)
	struct row_source *source = memory ? grouped_source_create(&data, &filter, &order, memory)
					   : row_source_create(&data, &filter);
	unsigned name = call_column("name"), start = call_column("start_ns");
	unsigned self = call_column("self_ns");
	struct lines lines = { 0 };
	struct row_batch batch;

	do {
		assert_ok(source->next(source, &batch));
		for (const struct row *row = batch.rows;
		     batch.count && row < batch.rows + batch.count; row++)
			VECTOR_PUSH(&lines, (struct line){ 0 })->text = xasprintf(
				"%u %u %" PRIu64 " %x %s %" PRId64 " %" PRId64, batch.trace,
				row->thread, row->tie, row->nulls,
				data.names.texts.items[batch_name(&batch, row->cells[name])],
				row->cells[start], row_is_null(row, self) ? 0 : row->cells[self]);
	} while (batch.count);
	VECTOR_SORT(&lines, compare_lines);
	return lines;
}

static void groups_come_back_from_the_temporary_file(void **state)
{
	CLEANUP(fleet_deinit) struct fleet fleet;

	fleet_init(&fleet);
	fleet.selection.wall_clock = true;

	CLEANUP(lines_deinit) struct lines plain = grouped_rows(&fleet, 0);
	CLEANUP(lines_deinit) struct lines spilled = grouped_rows(&fleet, 5000);

	assert_true(plain.count > 1000);
	assert_int_equal(spilled.count, plain.count);
	for (size_t i = 0; i < smaller(plain.count, spilled.count); i++)
		assert_string_equal(spilled.items[i].text, plain.items[i].text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bounds_choose_whole_rows),
		cmocka_unit_test(bounds_share_out_a_damaged_trace),
		cmocka_unit_test(sums_are_those_of_the_report),
		cmocka_unit_test(conditions_change_no_result),
		cmocka_unit_test(joins_and_groups_change_no_result),
		cmocka_unit_test(groups_come_back_from_the_temporary_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
