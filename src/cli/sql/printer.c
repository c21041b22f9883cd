#include "cli/sql/printer.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "base/cleanup.h"
#include "base/decimal.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/text_set.h"
#include "base/units.h"
#include "syscalls/kernel_values.h"

enum {
	MEASURED_ROWS = 1000,
	COLUMN_GAP = 2,
};

// The shortest that reads back the same, and never looks like an integer.
static struct short_text real_text(double real)
{
	struct short_text result;

	for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(result.text, sizeof(result.text), "%.*g", digits, real);
		if (strtod(result.text, NULL) == real)
			break;
	}
	if (isfinite(real) && !strpbrk(result.text, ".e"))
		memcpy(result.text + strlen(result.text), ".0", sizeof(".0"));
	return result;
}

static void put_integer(FILE *out, int64_t integer)
{
	char digits[DECIMAL_SIZE_MAX], *end = digits + sizeof(digits);
	const char *start = signed_decimal_before(end, integer);

	fwrite(start, 1, (size_t)(end - start), out);
}

// As SQL writes it.
static char *blob_text(const struct result_cell *cell)
{
	struct buffer out = { 0 };

	buffer_put_text(&out, "x'");
	for (size_t i = 0; i < cell->size; i++) {
		buffer_put_u8(&out, "0123456789abcdef"[(uint8_t)cell->bytes[i] >> 4]);
		buffer_put_u8(&out, "0123456789abcdef"[cell->bytes[i] & 0xf]);
	}
	buffer_put_string(&out, "'");
	return (char *)out.bytes;
}

static char *printable_text(const struct result_cell *cell)
{
	switch (cell->kind) {
	case RESULT_INTEGER:
		return xasprintf("%" PRId64, cell->integer);
	case RESULT_REAL:
		return xstrdup(real_text(cell->real).text);
	case RESULT_TEXT:
		return bytes_printable(cell->bytes, cell->size);
	case RESULT_BLOB:
		return blob_text(cell);
	default:
		return xstrdup("NULL");
	}
}

static void put_csv_cell(FILE *out, const struct result_cell *cell)
{
	if (cell->kind == RESULT_INTEGER) {
		put_integer(out, cell->integer);
	} else if (cell->kind == RESULT_REAL && isfinite(cell->real)) {
		fputs(real_text(cell->real).text, out);
	} else if (cell->kind == RESULT_TEXT && cell->size == 0) {
		fputs("\"\"", out);
	} else if (cell->kind != RESULT_NULL) {
		AUTO_FREE char *text = printable_text(cell);

		text_write_csv(out, text);
	}
}

static void put_json_cell(FILE *out, const struct result_cell *cell)
{
	if (cell->kind == RESULT_INTEGER) {
		put_integer(out, cell->integer);
	} else if (cell->kind == RESULT_REAL && isfinite(cell->real)) {
		fputs(real_text(cell->real).text, out);
	} else if (cell->kind == RESULT_NULL) {
		fputs("null", out);
	} else if (cell->kind == RESULT_TEXT) {
		AUTO_FREE char *quoted = bytes_json(cell->bytes, cell->size);

		fputs(quoted, out);
	} else {
		AUTO_FREE char *text = printable_text(cell);

		text_write_json(out, text);
	}
}

static bool is_text(enum result_kind kind)
{
	return kind == RESULT_TEXT || kind == RESULT_BLOB;
}

// Spaces are owed until text follows, so none trail. Returns how many are owed now.
static int put_aligned(const struct printer *printer, const struct result_column *column, int owed,
		       const char *text, enum style style)
{
	int padding = text_width(text) < column->width ? column->width - text_width(text) : 0;
	int before = column->has_text ? 0 : padding;

	if (!*text)
		return owed + padding + COLUMN_GAP;
	fprintf(printer->screen->file, "%*s", owed + before, "");
	screen_styled(printer->screen, style, text);
	return padding - before + COLUMN_GAP;
}

static void print_held_rows(struct printer *printer)
{
	size_t count = printer->columns.count;
	int owed = 0;

	for (size_t i = 0; i < printer->held.count; i++) {
		struct shown_cell *cell = &printer->held.items[i];

		owed = put_aligned(printer, &printer->columns.items[i % count], owed, cell->text,
				   cell->kind == RESULT_NULL ? STYLE_DIM : STYLE_PLAIN);
		free(cell->text);
		if ((i + 1) % count == 0) {
			fputc('\n', printer->screen->file);
			owed = 0;
		}
	}
	printer->held.count = 0;
}

static void widen(struct result_column *column, const char *text)
{
	int width = text_width(text) < WIDEST_COLUMN ? text_width(text) : WIDEST_COLUMN;

	column->width = width > column->width ? width : column->width;
}

static void begin_output(struct printer *printer)
{
	printer->screen = xmalloc(sizeof(*printer->screen));
	screen_open(printer->screen, printer->may_page && printer->format == FORMAT_TABLE);

	FILE *out = printer->screen->file;
	int owed = 0;

	if (printer->format == FORMAT_JSON)
		fputs("{\n  \"columns\": [", out);
	VECTOR_FOR_EACH(column, &printer->columns) {
		bool is_first = column == printer->columns.items;

		if (printer->format == FORMAT_TABLE) {
			owed = put_aligned(printer, column, owed, column->name, STYLE_BOLD);
		} else if (printer->format == FORMAT_CSV) {
			fputs(is_first ? "" : ",", out);
			text_write_csv(out, column->name);
		} else {
			fprintf(out, "%s%s", is_first ? "" : ", ", column->json_key);
		}
	}
	fputs(printer->format == FORMAT_JSON ? "],\n  \"rows\": [" : "\n", out);
}

static struct error *take_columns(void *context, const char *const *names, size_t count)
{
	struct printer *printer = context;
	CLEANUP(text_set_deinit) struct text_set keys = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct result_column column = { text_printable(names[i]), text_json(names[i]) };

		for (size_t copy = 2; text_set_add(&keys, column.json_key) != i; copy++) {
			AUTO_FREE char *numbered = xasprintf("%s:%zu", names[i], copy);

			free(column.json_key);
			column.json_key = text_json(numbered);
		}
		widen(&column, column.name);
		VECTOR_PUSH(&printer->columns, column);
	}
	return NULL;
}

static void hold_row(struct printer *printer, const struct result_cell *cells)
{
	for (size_t i = 0; i < printer->columns.count; i++) {
		struct result_column *column = &printer->columns.items[i];
		struct shown_cell shown = { printable_text(&cells[i]), cells[i].kind };

		VECTOR_PUSH(&printer->held, shown);
		widen(column, shown.text);
		if (!printer->screen)
			column->has_text |= is_text(shown.kind);
	}
}

static void print_csv_row(const struct printer *printer, const struct result_cell *cells)
{
	for (size_t i = 0; i < printer->columns.count; i++) {
		put_csv_cell(printer->screen->file, &cells[i]);
		fputc(i + 1 < printer->columns.count ? ',' : '\n', printer->screen->file);
	}
}

static void print_json_row(const struct printer *printer, const struct result_cell *cells)
{
	FILE *out = printer->screen->file;

	fputs(printer->rows > 1 ? ",\n    {" : "\n    {", out);
	for (size_t i = 0; i < printer->columns.count; i++) {
		fputs(printer->columns.items[i].json_key, out);
		fputs(": ", out);
		put_json_cell(out, &cells[i]);
		fputs(i + 1 < printer->columns.count ? ", " : "}", out);
	}
}

static struct error *take_row(void *context, const struct result_cell *cells, size_t count)
{
	struct printer *printer = context;

	printer->rows++;
	if (printer->format == FORMAT_TABLE) {
		hold_row(printer, cells);
		if (printer->rows < MEASURED_ROWS)
			return NULL;
	}
	if (!printer->screen)
		begin_output(printer);
	if (printer->format == FORMAT_TABLE)
		print_held_rows(printer);
	else if (printer->format == FORMAT_CSV)
		print_csv_row(printer, cells);
	else
		print_json_row(printer, cells);
	return printer->screen->errnum ? error_new("the output is closed") : NULL;
}

struct result_listener printer_listener(struct printer *printer)
{
	return (struct result_listener){ printer, take_columns, take_row };
}

static struct error *end_output(struct printer *printer, struct error *error)
{
	// Only closing tells whether the failure of a write is one.
	if (printer->screen->errnum)
		error_free(TAKE(error));
	print_held_rows(printer);
	if (printer->format == FORMAT_JSON)
		fputs(error           ? "\n"
		      : printer->rows ? "\n  ]\n}\n"
				      : "]\n}\n",
		      printer->screen->file);
	error = error_first(error, screen_close(printer->screen));
	free(TAKE(printer->screen));
	return error;
}

struct error *printer_finish(struct printer *printer, struct error *error)
{
	if (!printer->screen && (printer->rows || !error))
		begin_output(printer);
	if (printer->screen)
		error = end_output(printer, error);
	VECTOR_FOR_EACH(column, &printer->columns) {
		free(column->name);
		free(column->json_key);
	}
	VECTOR_DEINIT(&printer->columns);
	VECTOR_DEINIT(&printer->held);
	return error;
}
