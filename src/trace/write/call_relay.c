#include "trace/write/call_relay.h"

#include "base/memory.h"
#include "trace/file/call_decoder.h"

enum {
	BATCH_EVENTS = 64,
};

struct call_relay {
	struct call_decoder decoder; // keeps the open calls from one pass to the next
};

struct call_relay *call_relay_create(uint32_t thread)
{
	struct call_relay *relay = NEW(struct call_relay);

	relay->decoder.thread = thread;
	return relay;
}

void call_relay_destroy(struct call_relay *relay)
{
	VECTOR_DEINIT(&relay->decoder.stack.frames);
	free(relay);
}

void call_relay_pass(struct call_relay *relay, struct call_chunk columns, uint64_t first_ns,
		     struct trace_listener *listener)
{
	struct event events[BATCH_EVENTS];
	size_t count;

	relay->decoder.chunk = columns;
	relay->decoder.time_ns = first_ns;
	while ((count = call_decoder_run(&relay->decoder, UINT64_MAX, events, BATCH_EVENTS)))
		for (size_t i = 0; i < count; i++) {
			events[i].in_kernel = columns.is_kernel;
			listener->event(listener, &events[i]);
		}
}
