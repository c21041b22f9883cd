#include "view/timeline/picture_json.h"

#include "base/memory.h"
#include "syscalls/describe.h"
#include "view/json.h"

static const char *const track_names[TRACKS] = {
	[TRACK_SYSCALLS] = "syscalls", [TRACK_STATES] = "states", [TRACK_STALLS] = "stalls",
	[TRACK_WAKEUPS] = "wakeups",   [TRACK_MEMORY] = "memory", [TRACK_SAMPLES] = "samples",
	[TRACK_MARKS] = "marks",       [TRACK_GAPS] = "gaps",     [TRACK_PROCESS] = "process",
	[TRACK_LOSSES] = "losses",
};

// Each of this file's entry points writes on in its caller's buffer, and puts that back.
static struct json writer_after(const struct buffer *text)
{
	return (struct json){ .text = *text };
}

void json_put_member(struct buffer *out, const char *name, uint64_t number)
{
	struct json member = writer_after(out);

	json_number(&member, name, number);
	*out = member.text;
	buffer_put_u8(out, ',');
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
	json_numbers(out, (const int64_t[]){ __VA_ARGS__ },                                        \
		     ARRAY_LENGTH(((const int64_t[]){ __VA_ARGS__ })))

static void put_item(struct picture_json *json, struct json *out, enum track track,
		     const struct item *item)
{
	int64_t start = (int64_t)item->start_ns,
		duration = (int64_t)(item->end_ns - item->start_ns);
	int64_t count = (int64_t)item->weight, label = label_of(json, item->text);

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

static void put_calls(struct picture_json *json, struct json *out, const char *name,
		      const char *depth_name, struct call_rows *calls)
{
	size_t count = ARRAY_LENGTH(calls->rows);

	while (count > 0 && calls->rows[count - 1].items.count == 0)
		count--;
	json_number(out, depth_name, calls->depth);
	json_open(out, name, '[');
	for (struct row *row = calls->rows; row < calls->rows + count; row++) {
		json_open(out, NULL, '[');
		VECTOR_FOR_EACH(item, &row->items) {
			if (item->value != NO_VALUE)
				json->is_mentioned[item->value] = true;
			PUT_GROUP(out, (int64_t)item->start_ns,
				  (int64_t)(item->end_ns - item->start_ns), item->value,
				  item->flags);
		}
		json_close(out, ']');
		row->items.count = 0;
	}
	json_close(out, ']');
	calls->depth = 0;
}

void picture_json_put(struct picture_json *json, uint32_t thread, struct picture *picture)
{
	struct json out = writer_after(json->out);

	if (!json->is_mentioned)
		json->is_mentioned = xcalloc(json->trace->functions.count + 1, sizeof(bool));
	json_open(&out, NULL, '{');
	json_number(&out, "id", thread);
	put_calls(json, &out, "calls", "depth", &picture->calls);
	put_calls(json, &out, "kernel", "kernel_depth", &picture->kernel);
	for (enum track track = 0; track < TRACKS; track++) {
		json_open(&out, track_names[track], '[');
		VECTOR_FOR_EACH(item, &picture->tracks[track].items)
			put_item(json, &out, track, item);
		json_close(&out, ']');
		picture->tracks[track].items.count = 0;
	}
	json_close(&out, '}');
	*json->out = out.text;
}

void picture_json_put_names(struct picture_json *json)
{
	struct json out = writer_after(json->out);

	json_open(&out, "functions", '{');
	for (uint32_t i = 0; json->is_mentioned && i < json->trace->functions.count; i++)
		if (json->is_mentioned[i])
			json_describe_function(&out, json->trace, i);
	json_close(&out, '}');
	json_open(&out, "labels", '[');
	VECTOR_FOR_EACH(label, &json->labels.texts)
		json_string(&out, NULL, *label);
	json_close(&out, ']');
	*json->out = out.text;
}

void picture_json_deinit(struct picture_json *json)
{
	text_set_deinit(&json->labels);
	map_deinit(&json->syscall_labels);
	free(json->is_mentioned);
}
