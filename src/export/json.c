#include "export/json.h"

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

static void put_value(struct sink *sink, const struct detail *detail)
{
	switch (detail->kind) {
	case DETAIL_UNKNOWN:
		sink_text(sink, "null");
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
		put_value(sink, &details->items[i]);
	}
}
