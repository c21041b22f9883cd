#include "export/json.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"

void json_labels_init(struct json_labels *labels, const struct trace *trace)
{
	*labels = (struct json_labels){ 0 };
	VECTOR_FOR_EACH(function, &trace->functions)
		labels_add(&labels->functions, text_json(function->name));
	VECTOR_FOR_EACH(module, &trace->modules)
		labels_add(&labels->modules, text_json(module->name));
	VECTOR_FOR_EACH(thread, &trace->threads)
		labels_add(&labels->threads,
			   xasprintf(",\"pid\":%d,\"tid\":%d", thread->pid, thread->tid));
}

void json_labels_deinit(struct json_labels *labels)
{
	labels_deinit(&labels->functions);
	labels_deinit(&labels->modules);
	labels_deinit(&labels->threads);
}

void json_put_text(struct sink *sink, const char *text)
{
	AUTO_FREE char *quoted = text_json(text);

	sink_text(sink, quoted);
}

static void put_arguments(struct sink *sink, const struct call_values *call, bool marks)
{
	struct value_reader reader = values_open(call->values);
	const char *separator = "";

	sink_text(sink, "{");
	for (uint32_t i = FIRST_ARGUMENT_FIELD; i < call->signature->count; i++) {
		const struct field *field = &call->signature->fields[i];
		struct value value = values_read(&reader, i);

		if (marks && !value_mark(field, value))
			continue;
		sink_text(sink, separator);
		json_put_text(sink, field->name);
		sink_text(sink, ":");
		if (marks)
			json_put_text(sink, value_mark(field, value));
		else
			value_put_json(&sink->pending, field, value);
		separator = ",";
	}
	sink_text(sink, "}");
}

static void put_bytes(struct sink *sink, const char *bytes, size_t size)
{
	AUTO_FREE char *quoted = bytes_json(bytes, size);

	sink_text(sink, quoted);
}

struct json_object {
	struct sink *sink;
	const char *separator;
};

static void put_entry(void *context, const struct described_argument *entry)
{
	struct json_object *object = context;
	struct sink *sink = object->sink;

	sink_text(sink, object->separator);
	object->separator = ",";
	json_put_text(sink, entry->name);
	sink_text(sink, ":");
	if (entry->form == ARGUMENT_NUMBER)
		sink_bytes(sink, entry->text, entry->size);
	else
		put_bytes(sink, entry->text, entry->size);
}

static void put_signed(struct sink *sink, uint64_t bits)
{
	if ((int64_t)bits < 0)
		sink_text(sink, "-");
	sink_decimal(sink, (int64_t)bits < 0 ? -bits : bits);
}

static void put_address(struct sink *sink, uint64_t address)
{
	char text[sizeof("\"0x0123456789abcdef\"")];

	snprintf(text, sizeof(text), "\"0x%" PRIx64 "\"", address);
	sink_text(sink, text);
}

static void put_code(struct sink *sink, const struct detail *detail)
{
	AUTO_FREE char *text = detail_code_text(detail);

	json_put_text(sink, text);
}

// Inlined, it would slow down every other value.
__attribute__((noinline)) static void put_stack(struct sink *sink, const struct trace *trace,
						const struct sample *sample)
{
	for (uint32_t i = sample->hidden_frames; i < sample->frame_count; i++) {
		const struct sample_frame *frame = &sample->frames[i];
		const struct trace_function *function = &trace->functions.items[frame->function];

		sink_text(sink, i == sample->hidden_frames ? "[{\"ip\":" : ",{\"ip\":");
		if (frame->address)
			put_address(sink, frame->address);
		else
			sink_text(sink, "null");
		sink_text(sink, ",\"name\":");
		json_put_text(sink, function->name);
		sink_text(sink, ",\"module\":");
		json_put_text(sink, trace->modules.items[function->module].name);
		sink_text(sink, "}");
	}
	sink_text(sink, "]");
}

static void put_value(struct sink *sink, const struct detail *detail, const struct details *details)
{
	const struct call_values *call = &details->call;

	switch (detail->kind) {
	case DETAIL_ARGUMENTS:
	case DETAIL_ARGUMENT_MARKS:
		put_arguments(sink, call, detail->kind == DETAIL_ARGUMENT_MARKS);
		break;
	case DETAIL_RESULT:
		value_put_json(&sink->pending, &call->signature->fields[RESULT_FIELD],
			       values_result(call->values));
		break;
	case DETAIL_DICTIONARY:
		sink_text(sink, "{");
		kernel_values_visit(details->kernel_event, detail->dictionary, put_entry,
				    &(struct json_object){ sink, "" });
		sink_text(sink, "}");
		break;
	case DETAIL_STACK:
		put_stack(sink, detail->stack.trace, detail->stack.sample);
		break;
	case DETAIL_BYTES:
		put_bytes(sink, detail->bytes.start, detail->bytes.size);
		break;
	case DETAIL_SIGNED:
		put_signed(sink, detail->number);
		break;
	case DETAIL_ADDRESS:
		put_address(sink, detail->number);
		break;
	case DETAIL_KERNEL_CODE:
		put_code(sink, detail);
		break;
	case DETAIL_UNKNOWN:
		sink_text(sink, "null");
		break;
	case DETAIL_FALSE:
		sink_text(sink, "false");
		break;
	case DETAIL_TRUE:
		sink_text(sink, "true");
		break;
	case DETAIL_NUMBER:
		sink_decimal(sink, detail->number);
		break;
	case DETAIL_WORD:
		sink_text(sink, "\"");
		sink_text(sink, detail->text);
		sink_text(sink, "\"");
		break;
	case DETAIL_TEXT:
		json_put_text(sink, detail->text);
		break;
	}
}

void json_put_details(struct sink *sink, const struct details *details)
{
	for (size_t i = 0; i < details->count; i++) {
		if (i)
			sink_text(sink, ",");
		sink_text(sink, "\"");
		sink_text(sink, details->items[i].key);
		sink_text(sink, "\":");
		put_value(sink, &details->items[i], details);
	}
}
