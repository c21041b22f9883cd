#include "record/control_protocol.h"

#include "base/cursor.h"
#include "base/memory.h"

enum {
	// Changes with the layout of either message.
	PROTOCOL_VERSION = 2,
	TEXT_LIMIT = 6000,
};

static struct error *read_version(struct cursor *in)
{
	uint8_t version;

	TRY(cursor_u8(in, &version));
	if (version != PROTOCOL_VERSION)
		return error_remedy(error_new("%s comes from another version of weft", in->what),
				    "use the same weft for ctl as for the recording");
	return NULL;
}

static struct error *read_flag(struct cursor *in, bool *flag)
{
	uint8_t byte;

	TRY(cursor_u8(in, &byte));
	*flag = byte;
	return NULL;
}

static struct error *check_end(const struct cursor *in)
{
	return cursor_left(in) ? cursor_error(in, "it goes on past its end") : NULL;
}

void control_request_encode(struct buffer *out, const struct control_request *request)
{
	buffer_put_u8(out, PROTOCOL_VERSION);
	buffer_put_u8(out, (uint8_t)request->verb);
	buffer_put_u32(out, request->pid);
	buffer_put_string(out, request->subject);
}

struct error *control_request_decode(const struct buffer *message, struct control_request *request)
{
	struct cursor in = cursor_over(message->bytes, message->size, "the request");
	uint8_t verb;

	TRY(read_version(&in));
	TRY(cursor_u8(&in, &verb));
	if (verb >= CONTROL_VERBS)
		return cursor_error(&in, "there is no action %u", verb);
	request->verb = verb;
	TRY(cursor_u32(&in, &request->pid));
	TRY(cursor_string(&in, &request->subject));
	if (strlen(request->subject) > CONTROL_SUBJECT_LIMIT)
		return cursor_error(&in, "its glob is over %d bytes", CONTROL_SUBJECT_LIMIT);
	return check_end(&in);
}

static void put_text(struct buffer *out, const char *text)
{
	if (text)
		buffer_put(out, text, strnlen(text, TEXT_LIMIT));
	buffer_put_u8(out, 0);
}

void control_reply_encode(struct buffer *out, const struct control_reply *reply)
{
	buffer_put_u8(out, PROTOCOL_VERSION);
	buffer_put_u8(out, reply->has_failed);
	put_text(out, reply->text);
	put_text(out, reply->remedy);
	buffer_put_u8(out, reply->has_process);
	for (size_t i = 0; i < STATUS_FIGURES; i++)
		buffer_put_uleb(out, reply->figures[i]);
	buffer_put_u8(out, reply->source_count);
	for (size_t i = 0; i < reply->source_count; i++) {
		put_text(out, reply->sources[i].name);
		buffer_put_u8(out, reply->sources[i].is_enabled);
		buffer_put_uleb(out, reply->sources[i].calls);
	}
}

void control_reply_encode_error(struct buffer *out, struct error *error)
{
	control_reply_encode(out, &(struct control_reply){ true, error->message, error->remedy });
	error_free(error);
}

struct error *control_reply_decode(const struct buffer *message, struct control_reply *reply)
{
	struct cursor in = cursor_over(message->bytes, message->size, "the recorder's reply");

	TRY(read_version(&in));
	TRY(read_flag(&in, &reply->has_failed));
	TRY(cursor_string(&in, &reply->text));
	TRY(cursor_string(&in, &reply->remedy));
	TRY(read_flag(&in, &reply->has_process));
	for (size_t i = 0; i < STATUS_FIGURES; i++)
		TRY(cursor_uleb(&in, &reply->figures[i]));
	TRY(cursor_u8(&in, &reply->source_count));
	if (reply->source_count > CONTROL_SOURCES_LIMIT)
		return cursor_error(&in, "it has over %d sources", CONTROL_SOURCES_LIMIT);
	for (size_t i = 0; i < reply->source_count; i++) {
		TRY(cursor_string(&in, &reply->sources[i].name));
		TRY(read_flag(&in, &reply->sources[i].is_enabled));
		TRY(cursor_uleb(&in, &reply->sources[i].calls));
	}
	return check_end(&in);
}

bool control_is_source(const char *subject)
{
	static const char *const names[] = {
		"functions", "syscalls", "sched", "kernel", "pt", "mem"
	};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (strcmp(subject, names[i]) == 0)
			return true;
	return false;
}

const struct source_state *control_find_source(const struct control_reply *status, const char *name)
{
	for (size_t i = 0; i < status->source_count; i++)
		if (strcmp(status->sources[i].name, name) == 0)
			return &status->sources[i];
	return NULL;
}
