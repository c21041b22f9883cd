#include "cli/table.h"

#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/options.h"

enum {
	COLUMN_GAP = 2,
};

struct error *option_table_format(void *field, const char *text)
{
	static const char *const names[] = {
		[FORMAT_TABLE] = "table",
		[FORMAT_JSON] = "json",
		[FORMAT_CSV] = "csv",
	};
	size_t index;

	TRY(option_choose(text, names, ARRAY_LENGTH(names), &index));
	*(enum table_format *)field = (enum table_format)index;
	return NULL;
}

void table_init(struct table *table, const struct column *columns, size_t count)
{
	*table = (struct table){ 0 };
	for (size_t i = 0; i < count; i++)
		VECTOR_PUSH(&table->columns, columns[i]);
}

void table_deinit(struct table *table)
{
	for (size_t i = 0; i < table->cells.count; i++) {
		enum cell_kind kind = table->columns.items[i % table->columns.count].kind;

		if (kind == CELL_TEXT || kind == CELL_JSON)
			free(table->cells.items[i].text);
	}
	VECTOR_DEINIT(&table->columns);
	VECTOR_DEINIT(&table->cells);
	VECTOR_DEINIT(&table->order);
}

static void add_cell(struct table *table, struct cell cell)
{
	if (table->cells.count % table->columns.count == 0)
		VECTOR_PUSH(&table->order, table->cells.count);
	VECTOR_PUSH(&table->cells, cell);
}

void table_add_text(struct table *table, const char *text)
{
	add_cell(table, (struct cell){ .known = text, .text = text ? xstrdup(text) : NULL });
}

void table_add_number_if(struct table *table, bool known, uint64_t number)
{
	add_cell(table, (struct cell){ .known = known, .number = number });
}

void table_add_number(struct table *table, uint64_t number)
{
	table_add_number_if(table, true, number);
}

void table_add_fact(struct table *table, const char *key, enum cell_kind kind, bool known,
		    uint64_t number)
{
	VECTOR_PUSH(&table->columns, (struct column){ .key = key, .kind = kind });
	table_add_number_if(table, known, number);
}

struct ranked_row {
	const struct cell *cell;
	size_t row, rank;
};

static int compare_cells(const struct cell *a, const struct cell *b, enum cell_kind kind)
{
	if (!a->known || !b->known)
		return b->known - a->known;
	if (kind == CELL_TEXT)
		return strcmp(a->text, b->text);
	return (a->number < b->number) - (a->number > b->number);
}

static int compare_rows(const void *left, const void *right, void *column)
{
	const struct ranked_row *a = left, *b = right;
	int order = compare_cells(a->cell, b->cell, ((const struct column *)column)->kind);

	return order ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

void table_sort(struct table *table, size_t column)
{
	size_t count = table->order.count;
	AUTO_FREE struct ranked_row *rows = xcalloc(count + 1, sizeof(*rows));

	for (size_t i = 0; i < count; i++) {
		size_t row = table->order.items[i];

		rows[i] = (struct ranked_row){ &table->cells.items[row + column], row, i };
	}
	qsort_r(rows, count, sizeof(*rows), compare_rows, &table->columns.items[column]);
	for (size_t i = 0; i < count; i++)
		table->order.items[i] = rows[i].row;
}

size_t table_limit(struct table *table, size_t rows)
{
	size_t dropped = table->order.count > rows ? table->order.count - rows : 0;

	table->order.count -= dropped;
	return dropped;
}

static struct short_text plain_number(uint64_t number, enum cell_kind kind)
{
	struct short_text result;

	if (kind == CELL_FLAG)
		snprintf(result.text, sizeof(result.text), "%s", number ? "true" : "false");
	else if (kind == CELL_HUNDREDTHS)
		snprintf(result.text, sizeof(result.text), "%" PRIu64 ".%02" PRIu64, number / 100,
			 number % 100);
	else if (kind == CELL_ID)
		snprintf(result.text, sizeof(result.text), "%" PRId64, (int64_t)number);
	else
		snprintf(result.text, sizeof(result.text), "%" PRIu64, number);
	return result;
}

static char *cell_for_people(const struct cell *cell, enum cell_kind kind)
{
	if (!cell->known)
		return xstrdup(kind == CELL_TEXT ? "" : "-");
	switch (kind) {
	case CELL_TEXT:
		return text_printable(cell->text);
	case CELL_COUNT:
		return xstrdup(format_count(cell->number).text);
	case CELL_DURATION:
		return xstrdup(format_duration(cell->number).text);
	default:
		return xstrdup(plain_number(cell->number, kind).text);
	}
}

static int column_width(const struct table *table, size_t index)
{
	const struct column *column = &table->columns.items[index];
	int widest = text_width(column->heading);

	VECTOR_FOR_EACH(row, &table->order) {
		AUTO_FREE char *text =
			cell_for_people(&table->cells.items[*row + index], column->kind);
		int width = text_width(text);

		if (width > widest)
			widest = width;
	}
	return widest < WIDEST_COLUMN ? widest : WIDEST_COLUMN;
}

// Prints the headings if `cells` is NULL. Spaces are owed until text follows, so none trail.
static void print_line(const struct table *table, const struct screen *screen, const int *widths,
		       const struct cell *cells)
{
	int owed = 0;

	for (size_t i = 0; i < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];

		if (!column->heading)
			continue;

		AUTO_FREE char *text =
			cells ? cell_for_people(&cells[i], column->kind) : xstrdup(column->heading);
		int padding = text_width(text) < widths[i] ? widths[i] - text_width(text) : 0;
		int before = column->kind == CELL_TEXT ? 0 : padding;

		if (*text) {
			fprintf(screen->file, "%*s", owed + before, "");
			screen_styled(screen, cells ? column->style : STYLE_BOLD, text);
			owed = 0;
		}
		owed += padding - before + COLUMN_GAP;
	}
	fputc('\n', screen->file);
}

void table_print(const struct table *table, const struct screen *screen, const char *indent)
{
	AUTO_FREE int *widths = xcalloc(table->columns.count, sizeof(*widths));

	for (size_t i = 0; i < table->columns.count; i++)
		if (table->columns.items[i].heading)
			widths[i] = column_width(table, i);
	fputs(indent, screen->file);
	print_line(table, screen, widths, NULL);
	VECTOR_FOR_EACH(row, &table->order) {
		fputs(indent, screen->file);
		print_line(table, screen, widths, &table->cells.items[*row]);
	}
}

// Prints the keys if `cells` is NULL.
static void print_csv_line(const struct table *table, FILE *out, const struct cell *cells)
{
	const char *separator = "";

	for (size_t i = 0; i < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];

		if (!column->key)
			continue;
		fputs(separator, out);
		separator = ",";
		if (!cells)
			fputs(column->key, out);
		else if (cells[i].known && column->kind == CELL_TEXT)
			text_write_csv(out, cells[i].text);
		else if (cells[i].known)
			fputs(plain_number(cells[i].number, column->kind).text, out);
	}
	fputc('\n', out);
}

void table_print_csv(const struct table *table, FILE *out)
{
	print_csv_line(table, out, NULL);
	VECTOR_FOR_EACH(row, &table->order)
		print_csv_line(table, out, &table->cells.items[*row]);
}

static char *cell_json(const struct cell *cell, enum cell_kind kind)
{
	if (!cell->known)
		return xstrdup("null");
	if (kind == CELL_TEXT)
		return text_json(cell->text);
	return xstrdup(kind == CELL_JSON ? cell->text : plain_number(cell->number, kind).text);
}

static char *row_json(const struct table *table, const struct cell *cells, const char *between)
{
	struct buffer out = { 0 };

	for (size_t i = 0; i < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];

		if (!column->key)
			continue;

		AUTO_FREE char *value = cell_json(&cells[i], column->kind);

		buffer_put_text(&out, out.size ? between : "");
		buffer_put_text(&out, "\"");
		buffer_put_text(&out, column->key);
		buffer_put_text(&out, "\": ");
		buffer_put_text(&out, value);
	}
	buffer_put_u8(&out, 0);
	return (char *)out.bytes;
}

void table_print_json(const struct table *table, FILE *out, const char *key)
{
	fprintf(out, "  \"%s\": [", key);
	VECTOR_FOR_EACH(row, &table->order) {
		AUTO_FREE char *members = row_json(table, &table->cells.items[*row], ", ");

		fprintf(out, "%s\n    {%s}", row == table->order.items ? "" : ",", members);
	}
	fputs(table->order.count ? "\n  ]" : "]", out);
}

char *table_json_list(const struct table *table)
{
	struct buffer out = { 0 };

	buffer_put_text(&out, "[");
	VECTOR_FOR_EACH(row, &table->order) {
		AUTO_FREE char *members = row_json(table, &table->cells.items[*row], ", ");

		buffer_put_text(&out, row == table->order.items ? "{" : ", {");
		buffer_put_text(&out, members);
		buffer_put_text(&out, "}");
	}
	buffer_put_string(&out, "]");
	return (char *)out.bytes;
}

void table_print_json_members(const struct table *table, FILE *out)
{
	AUTO_FREE char *members = row_json(table, table->cells.items, ",\n  ");

	fprintf(out, "  %s", members);
}
