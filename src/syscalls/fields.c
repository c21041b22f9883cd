#include "syscalls/fields.h"

#include "base/cleanup.h"
#include "syscalls/put.h"

static size_t count_digits(const char *text, size_t size)
{
	size_t count = 0;

	while (count < size && text[count] >= '0' && text[count] <= '9')
		count++;
	return count;
}

// Exports write a number as it stands, so anything else would break their syntax.
static bool is_json_number(const char *text, size_t size)
{
	size_t at = size && text[0] == '-', digits = count_digits(text + at, size - at);

	if (!digits || (digits > 1 && text[at] == '0'))
		return false;
	at += digits;
	if (at < size && text[at] == '.') {
		digits = count_digits(text + at + 1, size - at - 1);
		if (!digits)
			return false;
		at += 1 + digits;
	}
	if (at < size && (text[at] == 'e' || text[at] == 'E')) {
		at += at + 1 < size && (text[at + 1] == '+' || text[at + 1] == '-') ? 2 : 1;
		digits = count_digits(text + at, size - at);
		if (!digits)
			return false;
		at += digits;
	}
	return at == size;
}

// The field's name and text are the capture's own bytes.
static bool next_field(struct captures *rest, struct described_argument *field)
{
	struct capture capture;

	while (captures_next(rest, &capture)) {
		const char *name = (const char *)capture.bytes;
		size_t name_size = strnlen(name, capture.size);

		if (!capture_is_field(&capture) || name_size == capture.size)
			continue;
		*field = (struct described_argument){
			.name = name,
			.form = capture.slot == SLOT_TEXT_FIELD ? ARGUMENT_TEXT : ARGUMENT_WORDS,
			.state = capture.state == CAPTURE_TRUNCATED ? CAPTURE_TRUNCATED
								    : CAPTURE_WHOLE,
			.text = name + name_size + 1,
			.size = capture.size - name_size - 1,
		};
		if (capture.slot == SLOT_NUMBER_FIELD && is_json_number(field->text, field->size))
			field->form = ARGUMENT_NUMBER;
		return true;
	}
	return false;
}

static void put_unquoted(struct buffer *out, const char *text, size_t size)
{
	put_escaped(out, (const uint8_t *)text, size, '\0');
}

void fields_put(struct buffer *out, struct captures captures)
{
	struct described_argument field;

	for (size_t start = out->size; next_field(&captures, &field);) {
		put_separator(out, start, ", ");
		put_unquoted(out, field.name, strlen(field.name));
		put_word(out, ": ");
		if (field.form == ARGUMENT_TEXT)
			put_quoted(out, (const uint8_t *)field.text, field.size, false);
		else
			put_unquoted(out, field.text, field.size);
		if (field.state == CAPTURE_TRUNCATED)
			put_word(out, "...");
	}
}

void fields_visit(struct captures captures, argument_visitor *visit, void *context)
{
	CLEANUP(buffer_deinit) struct buffer printable = { 0 };
	struct described_argument field;

	while (next_field(&captures, &field)) {
		printable.size = 0;
		put_unquoted(&printable, field.name, strlen(field.name));
		put_char(&printable, '\0');
		if (field.form == ARGUMENT_WORDS) {
			size_t start = printable.size;

			put_unquoted(&printable, field.text, field.size);
			field.text = (const char *)printable.bytes + start;
			field.size = printable.size - start;
		}
		field.name = (const char *)printable.bytes;
		visit(context, &field);
	}
}

void custom_event_put(struct buffer *out, const struct custom_event *custom)
{
	put_unquoted(out, custom->name, strlen(custom->name));
	put_char(out, '(');
	fields_put(out, custom->fields);
	put_char(out, ')');
}

void custom_event_visit_fields(const struct custom_event *custom, argument_visitor *visit,
			       void *context)
{
	fields_visit(custom->fields, visit, context);
}
