#include "export/perfetto_values.h"

#include "export/perfetto_fields.h"
#include "export/protobuf.h"

static void put_value(struct buffer *out, const struct field *field, struct value value)
{
	const char *text = value.text ?: value_enumerator(field, value);

	if (value.state == VALUE_UNKNOWN)
		protobuf_put_word(out, ANNOTATION_STRING, "[unknown]");
	else if (text)
		protobuf_put_text(out, ANNOTATION_STRING, text);
	else if (field->kind == VALUE_SIGNED || field->kind == VALUE_CHAR)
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

void perfetto_put_arguments(struct buffer *out, const struct call_values *call, bool marks)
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

void perfetto_put_result(struct buffer *out, const struct call_values *call)
{
	put_value(out, &call->signature->fields[RESULT_FIELD], values_result(call->values));
}
