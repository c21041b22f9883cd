#include "base/memory.h"
#include "trace/streams/kernel_cursor.h"

struct access_stream {
	struct event_stream stream;
	struct kernel_cursor cursor;
};

static size_t next_access(struct event_stream *stream, const struct event **events)
{
	struct kernel_cursor *cursor = &((struct access_stream *)stream)->cursor;

	*events = &cursor->event;
	return kernel_cursor_step(cursor);
}

static void destroy_stream(struct event_stream *stream)
{
	kernel_cursor_deinit(&((struct access_stream *)stream)->cursor);
	free(stream);
}

struct event_stream *access_stream_create(struct trace *trace, uint32_t thread,
					  struct time_window window, struct progress *progress)
{
	struct access_stream *created = NEW(struct access_stream);

	created->cursor = kernel_cursor_over(trace, thread, CHUNK_MEMORY, window, progress);
	created->stream = (struct event_stream){ next_access, destroy_stream,
						 kernel_cursor_first_ns(&created->cursor) };
	return &created->stream;
}

uint64_t access_stream_work(struct trace *trace, uint32_t thread, struct time_window window)
{
	struct kernel_cursor cursor = kernel_cursor_over(trace, thread, CHUNK_MEMORY, window, NULL);

	return kernel_cursor_work(&cursor);
}
