#include "live/blocked_calls.h"

enum blocked_state {
	BLOCKED_NONE,
	BLOCKED_HELD,
	BLOCKED_TAKEN,
};

struct blocked_call {
	enum blocked_state state;
	bool is_watched;
	uint64_t time_ns;
	struct syscall call;
	struct buffer captures;
};

void blocked_calls_add(struct blocked_calls *calls, const struct event *event)
{
	while (calls->by_thread.count <= event->thread)
		VECTOR_PUSH(&calls->by_thread, (struct blocked_call){ 0 });

	struct blocked_call *blocked = &calls->by_thread.items[event->thread];

	if (blocked->state != BLOCKED_NONE && blocked->time_ns == event->time_ns)
		return;
	blocked->state = BLOCKED_HELD;
	blocked->time_ns = event->time_ns;
	blocked->call = *event->syscall;
	blocked->captures.size = 0;
	buffer_put(&blocked->captures, blocked->call.captures.bytes, blocked->call.captures.size);
	blocked->call.captures.bytes = blocked->captures.bytes;
	if (!blocked->is_watched)
		VECTOR_PUSH(&calls->watched, event->thread);
	blocked->is_watched = true;
}

void blocked_calls_forget(struct blocked_calls *calls, uint32_t thread)
{
	if (thread < calls->by_thread.count)
		calls->by_thread.items[thread].state = BLOCKED_NONE;
	else if (thread == NO_THREAD)
		VECTOR_FOR_EACH(watched, &calls->watched)
			calls->by_thread.items[*watched].state = BLOCKED_NONE;
}

void blocked_calls_take(struct blocked_calls *calls, uint64_t time_ns, blocked_call_visitor *visit,
			void *context)
{
	size_t kept = 0;

	VECTOR_FOR_EACH(thread, &calls->watched) {
		struct blocked_call *blocked = &calls->by_thread.items[*thread];

		if (blocked->state == BLOCKED_HELD && blocked->time_ns <= time_ns) {
			blocked->state = BLOCKED_TAKEN;
			visit(context,
			      &(struct event){ blocked->time_ns, *thread, .type = EVENT_SYSCALL,
					       .syscall = &blocked->call });
		}
		blocked->is_watched = blocked->state == BLOCKED_HELD;
		if (blocked->is_watched)
			calls->watched.items[kept++] = *thread;
	}
	calls->watched.count = kept;
}

void blocked_calls_deinit(struct blocked_calls *calls)
{
	VECTOR_FOR_EACH(blocked, &calls->by_thread)
		buffer_deinit(&blocked->captures);
	VECTOR_DEINIT(&calls->by_thread);
	VECTOR_DEINIT(&calls->watched);
}
