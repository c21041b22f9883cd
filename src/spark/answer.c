#include "spark/answer.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/memory.h"

#define WHAT "Spark's answer"

enum {
	HEAD_BYTES = 5,
	RECORD_BYTES_MAX = 256 << 20,
};

struct answer {
	const struct spark_listener *listener;
	struct buffer body;
	VECTOR(const char *) names;
	struct result_cell *cells; // one row; NULL until the columns are known
	bool is_complete;
};

static void answer_deinit(struct answer *answer)
{
	buffer_deinit(&answer->body);
	VECTOR_DEINIT(&answer->names);
	free(answer->cells);
}

static struct error *read_columns(struct answer *answer, struct cursor *in)
{
	if (answer->cells)
		return cursor_error(in, "the columns are named twice");
	while (cursor_left(in))
		TRY(cursor_string(in, VECTOR_PUSH(&answer->names, NULL)));
	answer->cells = xcalloc(answer->names.count + 1, sizeof(*answer->cells));
	return answer->listener->result.columns(answer->listener->result.context,
						answer->names.items, answer->names.count);
}

static struct error *read_bytes(struct cursor *in, struct result_cell *cell)
{
	const uint8_t *bytes;
	uint32_t size;

	TRY(cursor_u32(in, &size));
	TRY(cursor_bytes(in, (uint64_t)size + 1, &bytes));
	if (bytes[size])
		return cursor_error(in, "a text has no end");
	cell->bytes = (const char *)bytes;
	cell->size = size;
	return NULL;
}

static struct error *read_cell(struct cursor *in, struct result_cell *cell)
{
	uint8_t kind;
	uint64_t bits;

	TRY(cursor_u8(in, &kind));
	switch (kind) {
	case 'n':
		*cell = (struct result_cell){ RESULT_NULL };
		return NULL;
	case 'i':
		TRY(cursor_u64(in, &bits));
		*cell = (struct result_cell){ RESULT_INTEGER, .integer = (int64_t)bits };
		return NULL;
	case 'r':
		TRY(cursor_u64(in, &bits));
		*cell = (struct result_cell){ RESULT_REAL };
		memcpy(&cell->real, &bits, sizeof(bits));
		return NULL;
	case 't':
	case 'b':
		*cell = (struct result_cell){ kind == 't' ? RESULT_TEXT : RESULT_BLOB };
		return read_bytes(in, cell);
	default:
		return cursor_error(in, "a cell is of the unknown kind %u", kind);
	}
}

static struct error *read_rows(struct answer *answer, struct cursor *in)
{
	size_t count = answer->names.count;

	if (!count)
		return cursor_error(in, "there are rows, but no columns");
	while (cursor_left(in)) {
		for (size_t i = 0; i < count; i++)
			TRY(read_cell(in, &answer->cells[i]));
		TRY(answer->listener->result.row(answer->listener->result.context, answer->cells,
						 count));
	}
	return NULL;
}

static struct error *read_failure(struct cursor *in)
{
	const char *message, *remedy;

	TRY(cursor_string(in, &message));
	TRY(cursor_string(in, &remedy));

	struct error *error = error_new("%s", message);

	return *remedy ? error_remedy(error, "%s", remedy) : error;
}

static struct error *read_body(struct answer *answer, uint8_t kind)
{
	struct cursor in = cursor_over(answer->body.bytes, answer->body.size, WHAT);
	const char *message;

	switch (kind) {
	case 'C':
		return read_columns(answer, &in);
	case 'R':
		return read_rows(answer, &in);
	case 'W':
	case 'U':
		TRY(cursor_string(&in, &message));
		answer->listener->problem(answer->listener->context, message, kind == 'U');
		return NULL;
	case 'F':
		return read_failure(&in);
	case 'E':
		answer->is_complete = true;
		return answer->cells ? NULL : cursor_error(&in, "it ends without columns");
	default:
		return cursor_error(&in, "a record is of the unknown kind %u", kind);
	}
}

struct error *answer_read(FILE *in, const struct spark_listener *listener, bool *is_cut_off)
{
	CLEANUP(answer_deinit) struct answer answer = { listener };
	uint8_t head[HEAD_BYTES];

	while (!answer.is_complete && fread(head, sizeof(head), 1, in)) {
		struct cursor fields = cursor_over(head + 1, sizeof(head) - 1, WHAT);
		uint32_t size;

		TRY(cursor_u32(&fields, &size));
		if (size > RECORD_BYTES_MAX)
			return error_new("a row of " WHAT " is over the limit of %d MiB",
					 RECORD_BYTES_MAX >> 20);
		answer.body.size = 0;
		if (fread(buffer_reserve(&answer.body, (size_t)size + 1), 1, size, in) != size)
			break;
		answer.body.size = size;
		TRY(read_body(&answer, head[0]));
	}
	*is_cut_off = !answer.is_complete;
	return ferror(in) ? error_errno("cannot read " WHAT) : NULL;
}
