#include "view/timeline/picture_json.h"

#include "base/memory.h"
#include "base/text.h"
#include "syscalls/describe.h"

enum {
	NUMBER_SIZE_MAX = 21, // with a comma
};

static const char *const track_names[TRACKS] = {
	[TRACK_SYSCALLS] = "syscalls", [TRACK_STATES] = "states", [TRACK_STALLS] = "stalls",
	[TRACK_WAKEUPS] = "wakeups",   [TRACK_MEMORY] = "memory", [TRACK_SAMPLES] = "samples",
	[TRACK_MARKS] = "marks",       [TRACK_GAPS] = "gaps",     [TRACK_PROCESS] = "process",
	[TRACK_LOSSES] = "losses",
};

// An answer is mostly numbers, and printf would take longer than drawing them.
static void put_numbers(struct buffer *out, const int64_t *numbers, size_t count)
{
	uint8_t *next = buffer_reserve(out, count * NUMBER_SIZE_MAX);

	for (size_t i = 0; i < count; i++) {
		uint8_t digits[NUMBER_SIZE_MAX], *end = digits + sizeof(digits), *first = end;
		uint64_t rest = numbers[i] < 0 ? -(uint64_t)numbers[i] : (uint64_t)numbers[i];

		*--first = ',';
		do
			*--first = (uint8_t)('0' + rest % 10);
		while (rest /= 10);
		if (numbers[i] < 0)
			*--first = '-';
		next = mempcpy(next, first, (size_t)(end - first));
	}
	out->size = (size_t)(next - out->bytes);
}

// Every element is written with a comma after it, and the last one's is taken back.
static void close_list(struct buffer *out, const char *closing)
{
	out->size -= out->bytes[out->size - 1] == ',';
	buffer_put_text(out, closing);
}

static void put_name(struct buffer *out, const char *name)
{
	buffer_put_u8(out, '"');
	buffer_put_text(out, name);
	buffer_put_text(out, "\":");
}

static void put_string(struct buffer *out, const char *text)
{
	AUTO_FREE char *quoted = text_json(text);

	buffer_put_text(out, quoted);
	buffer_put_u8(out, ',');
}

void json_put_member(struct buffer *out, const char *name, uint64_t number)
{
	put_name(out, name);
	put_numbers(out, &(int64_t){ (int64_t)number }, 1);
}

static int64_t label_of(struct picture_json *json, const char *text)
{
	return text ? (int64_t)text_set_add(&json->labels, text) : NO_VALUE;
}

static int64_t syscall_label(struct picture_json *json, int64_t value)
{
	if (value == NO_VALUE)
		return NO_VALUE;

	uint64_t *label = map_insert(&json->syscall_labels, (uint64_t)value);
	struct syscall call = { .number = (uint32_t)value, .abi = (uint8_t)(value >> 32) };

	if (*label == 0)
		*label = text_set_add(&json->labels, syscall_name(&call).text) + 1;
	return (int64_t)*label - 1;
}

#define PUT_GROUP(out, ...)                                                                        \
	put_numbers(out, (const int64_t[]){ __VA_ARGS__ },                                         \
		    ARRAY_LENGTH(((const int64_t[]){ __VA_ARGS__ })))

static void put_item(struct picture_json *json, enum track track, const struct item *item)
{
	int64_t start = (int64_t)item->start_ns,
		duration = (int64_t)(item->end_ns - item->start_ns);
	int64_t count = (int64_t)item->weight, label = label_of(json, item->text);
	struct buffer *out = json->out;

	if (track == TRACK_SYSCALLS)
		PUT_GROUP(out, start, duration, syscall_label(json, item->value), item->flags);
	else if (track == TRACK_STATES)
		PUT_GROUP(out, start, duration, item->value, item->flags);
	else if (track == TRACK_STALLS)
		PUT_GROUP(out, start, duration, item->flags);
	else if (track == TRACK_LOSSES)
		PUT_GROUP(out, start, duration);
	else if (track == TRACK_WAKEUPS)
		PUT_GROUP(out, start, item->value, label);
	else if (track == TRACK_MEMORY)
		PUT_GROUP(out, start, count, item->value);
	else if (track == TRACK_SAMPLES)
		PUT_GROUP(out, start, count);
	else if (track == TRACK_GAPS)
		PUT_GROUP(out, start, count, item->value, label);
	else
		PUT_GROUP(out, start, count, label);
}

static void put_calls(struct picture_json *json, const char *name, const char *depth_name,
		      struct call_rows *calls)
{
	size_t count = ARRAY_LENGTH(calls->rows);

	while (count > 0 && calls->rows[count - 1].items.count == 0)
		count--;
	json_put_member(json->out, depth_name, calls->depth);
	put_name(json->out, name);
	buffer_put_u8(json->out, '[');
	for (struct row *row = calls->rows; row < calls->rows + count; row++) {
		buffer_put_u8(json->out, '[');
		VECTOR_FOR_EACH(item, &row->items) {
			if (item->value != NO_VALUE)
				json->is_mentioned[item->value] = true;
			PUT_GROUP(json->out, (int64_t)item->start_ns,
				  (int64_t)(item->end_ns - item->start_ns), item->value,
				  item->flags);
		}
		close_list(json->out, "],");
		row->items.count = 0;
	}
	close_list(json->out, "],");
	calls->depth = 0;
}

void picture_json_put(struct picture_json *json, uint32_t thread, struct picture *picture)
{
	if (!json->is_mentioned)
		json->is_mentioned = xcalloc(json->trace->functions.count + 1, sizeof(bool));
	buffer_put_u8(json->out, '{');
	json_put_member(json->out, "id", thread);
	put_calls(json, "calls", "depth", &picture->calls);
	put_calls(json, "kernel", "kernel_depth", &picture->kernel);
	for (enum track track = 0; track < TRACKS; track++) {
		put_name(json->out, track_names[track]);
		buffer_put_u8(json->out, '[');
		VECTOR_FOR_EACH(item, &picture->tracks[track].items)
			put_item(json, track, item);
		close_list(json->out, "],");
		picture->tracks[track].items.count = 0;
	}
	close_list(json->out, "}");
}

static void put_function(struct picture_json *json, uint32_t number)
{
	const struct trace *trace = json->trace;
	const struct trace_function *function = &trace->functions.items[number];
	struct buffer *out = json->out;

	buffer_put_u8(out, '"');
	PUT_GROUP(out, number);
	close_list(out, "\":{\"name\":");
	put_string(out, function->name);
	put_name(out, "module");
	put_string(out, trace->modules.items[function->module].name);
	put_name(out, "kernel");
	buffer_put_text(out, trace_function_is_kernel(trace, number) ? "true}," : "false},");
}

void picture_json_put_names(struct picture_json *json)
{
	buffer_put_text(json->out, "\"functions\":{");
	for (uint32_t i = 0; json->is_mentioned && i < json->trace->functions.count; i++)
		if (json->is_mentioned[i])
			put_function(json, i);
	close_list(json->out, "},\"labels\":[");
	VECTOR_FOR_EACH(label, &json->labels.texts)
		put_string(json->out, *label);
	close_list(json->out, "]");
}

void picture_json_deinit(struct picture_json *json)
{
	text_set_deinit(&json->labels);
	map_deinit(&json->syscall_labels);
	free(json->is_mentioned);
}
