#include "export/perfetto/values.h"

#include <string.h>

#include "base/memory.h"
#include "export/perfetto/fields.h"
#include "export/protobuf.h"

static void put_value(struct buffer *out, const struct field *field, struct value value)
{
	const char *text = value.text ?: value_enumerator(field, value);

	if (value.state == VALUE_UNKNOWN)
		protobuf_put_word(out, ANNOTATION_STRING, "[unknown]");
	else if (text)
		protobuf_put_text(out, ANNOTATION_STRING, text);
	else if (field_is_signed(field))
		protobuf_put_number(out, ANNOTATION_INT, (uint64_t)value_signed(field, value));
	else if (field->kind == VALUE_BOOL && value.bits <= 1)
		protobuf_put_number(out, ANNOTATION_BOOL, value.bits);
	else if (field->kind == VALUE_UNSIGNED || field->kind == VALUE_BOOL)
		protobuf_put_number(out, ANNOTATION_UINT, value.bits);
	else if (field->kind == VALUE_FLOAT)
		protobuf_put_double(out, ANNOTATION_DOUBLE, value_real(field, value));
	else
		protobuf_put_number(out, ANNOTATION_POINTER, value.bits);
}

static void put_arguments(struct buffer *out, const struct call_values *call, bool marks)
{
	struct value_reader reader = values_open(call->values);

	for (uint32_t i = FIRST_ARGUMENT_FIELD; i < call->signature->count; i++) {
		const struct field *field = &call->signature->fields[i];
		struct value value = values_read(&reader, i);

		if (marks && !value_mark(field, value))
			continue;
		size_t entry = protobuf_begin(out, ANNOTATION_ENTRY);

		protobuf_put_text(out, ANNOTATION_NAME, field->name);
		if (marks)
			protobuf_put_word(out, ANNOTATION_STRING, value_mark(field, value));
		else
			put_value(out, field, value);
		protobuf_end(out, entry);
	}
}

static void put_bytes(struct buffer *out, const char *bytes, size_t size)
{
	AUTO_FREE char *printable = bytes_printable(bytes, size);

	protobuf_put_word(out, ANNOTATION_STRING, printable);
}

static void put_decimal(struct buffer *out, const char *digits, size_t size)
{
	AUTO_FREE char *text = xstrndup(digits, size);

	if (strpbrk(text, ".eE"))
		protobuf_put_double(out, ANNOTATION_DOUBLE, strtod(text, NULL));
	else if (*text == '-')
		protobuf_put_number(out, ANNOTATION_INT, (uint64_t)strtoll(text, NULL, 10));
	else
		protobuf_put_number(out, ANNOTATION_UINT, strtoull(text, NULL, 10));
}

static void put_entry(void *out, const struct described_argument *argument)
{
	size_t entry = protobuf_begin(out, ANNOTATION_ENTRY);

	protobuf_put_text(out, ANNOTATION_NAME, argument->name);
	if (argument->form == ARGUMENT_NUMBER)
		put_decimal(out, argument->text, argument->size);
	else
		put_bytes(out, argument->text, argument->size);
	protobuf_end(out, entry);
}

static void put_code(struct buffer *out, const struct detail *detail)
{
	AUTO_FREE char *text = detail_code_text(detail);

	protobuf_put_text(out, ANNOTATION_STRING, text);
}

static void put_stack(struct buffer *out, const struct trace *trace, const struct sample *sample)
{
	for (uint32_t i = sample->hidden_frames; i < sample->frame_count; i++) {
		size_t item = protobuf_begin(out, ANNOTATION_ITEM);

		protobuf_put_text(out, ANNOTATION_STRING,
				  trace->functions.items[sample->frames[i].function].name);
		protobuf_end(out, item);
	}
}

static void put_detail(struct buffer *out, const struct detail *detail,
		       const struct details *details)
{
	const struct call_values *call = &details->call;

	switch (detail->kind) {
	case DETAIL_UNKNOWN:
		break;
	case DETAIL_FALSE:
	case DETAIL_TRUE:
		protobuf_put_number(out, ANNOTATION_BOOL, detail->kind == DETAIL_TRUE);
		break;
	case DETAIL_NUMBER:
		protobuf_put_number(out, ANNOTATION_UINT, detail->number);
		break;
	case DETAIL_SIGNED:
		protobuf_put_number(out, ANNOTATION_INT, detail->number);
		break;
	case DETAIL_ADDRESS:
		protobuf_put_number(out, ANNOTATION_POINTER, detail->number);
		break;
	case DETAIL_KERNEL_CODE:
		put_code(out, detail);
		break;
	case DETAIL_WORD:
		protobuf_put_word(out, ANNOTATION_STRING, detail->text);
		break;
	case DETAIL_TEXT:
		protobuf_put_text(out, ANNOTATION_STRING, detail->text);
		break;
	case DETAIL_STACK:
		put_stack(out, detail->stack.trace, detail->stack.sample);
		break;
	case DETAIL_BYTES:
		put_bytes(out, detail->bytes.start, detail->bytes.size);
		break;
	case DETAIL_ARGUMENTS:
	case DETAIL_ARGUMENT_MARKS:
		put_arguments(out, call, detail->kind == DETAIL_ARGUMENT_MARKS);
		break;
	case DETAIL_RESULT:
		put_value(out, &call->signature->fields[RESULT_FIELD], values_result(call->values));
		break;
	case DETAIL_DICTIONARY:
		kernel_values_visit(details->kernel_event, detail->dictionary, put_entry, out);
		break;
	}
}

void perfetto_put_details(struct buffer *out, const struct details *details)
{
	for (size_t i = 0; i < details->count; i++) {
		size_t before = out->size, annotation = protobuf_begin(out, TRACK_EVENT_ANNOTATION);

		protobuf_put_word(out, ANNOTATION_NAME, details->items[i].key);

		size_t named = out->size;

		put_detail(out, &details->items[i], details);
		// An annotation must have a value.
		if (out->size == named)
			out->size = before;
		else
			protobuf_end(out, annotation);
	}
}
