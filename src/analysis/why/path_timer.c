#include "analysis/why/path_timer.h"

#include "base/memory.h"
#include "syscalls/describe.h"

void path_timer_init(struct path_timer *timer, struct path_tree *tree, const struct event *entry,
		     enum sched_state state)
{
	*timer = (struct path_timer){ .tree = tree,
				      .clock = { entry->time_ns, (uint8_t)state },
				      .syscall = NO_NODE };
	path_tree_set_root(tree, entry->function);
	tree->nodes.items->calls += !entry->resumed;
	VECTOR_PUSH(&timer->stack, 0);
}

void path_timer_deinit(struct path_timer *timer)
{
	VECTOR_DEINIT(&timer->stack);
}

void path_timer_list_waits(struct path_timer *timer, span_list *waits)
{
	timer->waits = waits;
	timer->settled_waits = waits->count;
}

static void book_until(struct path_timer *timer, uint32_t node, uint64_t time_ns)
{
	uint64_t elapsed_ns = state_clock_advance(&timer->clock, time_ns);

	timer->tree->nodes.items[node].self_ns[timer->clock.state] += elapsed_ns;
	if (timer->clock.state == SCHED_BLOCKED && elapsed_ns) {
		timer->blocked_in = node;
		timer->blocked_ns += elapsed_ns;
		if (timer->waits)
			VECTOR_PUSH(timer->waits,
				    (struct time_window){ time_ns - elapsed_ns, time_ns });
	}
}

static void advance(struct path_timer *timer, uint64_t time_ns)
{
	if (timer->syscall != NO_NODE && time_ns < timer->syscall_end_ns) {
		book_until(timer, timer->syscall, time_ns);
		return;
	}
	if (timer->syscall != NO_NODE)
		book_until(timer, timer->syscall, timer->syscall_end_ns);
	timer->syscall = NO_NODE;
	book_until(timer, *VECTOR_LAST(&timer->stack), time_ns);
}

static uint32_t descend(struct path_timer *timer, struct path_step step)
{
	return timer->unbooked_depth
		       ? NO_NODE
		       : path_tree_descend(timer->tree, *VECTOR_LAST(&timer->stack), step);
}

static void enter_function(struct path_timer *timer, const struct event *event)
{
	if (event->in_syscall && timer->syscall != NO_NODE && !timer->enclosing_height) {
		VECTOR_PUSH(&timer->stack, timer->syscall);
		timer->enclosing_height = timer->stack.count;
		timer->enclosing_end_ns = timer->syscall_end_ns;
	}

	uint32_t node = descend(timer, (struct path_step){ .id = event->function });

	timer->syscall = NO_NODE;
	if (node == NO_NODE) {
		timer->unbooked_depth++;
		return;
	}
	timer->tree->nodes.items[node].calls += !event->resumed;
	VECTOR_PUSH(&timer->stack, node);
}

static void leave_function(struct path_timer *timer)
{
	timer->syscall = NO_NODE;
	if (timer->unbooked_depth)
		timer->unbooked_depth--;
	else
		timer->stack.count--;
	if (timer->enclosing_height && timer->stack.count == timer->enclosing_height &&
	    !timer->unbooked_depth) {
		timer->syscall = timer->stack.items[--timer->stack.count];
		timer->syscall_end_ns = timer->enclosing_end_ns;
		timer->enclosing_height = 0;
	}
}

static void enter_syscall(struct path_timer *timer, const struct event *event)
{
	timer->syscall = descend(timer, syscall_step(event->syscall));
	timer->syscall_end_ns = event->time_ns + event->duration_ns;
	if (timer->syscall == NO_NODE)
		return;

	struct path_node *node = &timer->tree->nodes.items[timer->syscall];
	struct buffer text = { 0 };

	node->calls++;
	if (event->duration_ns <= node->longest_syscall_ns)
		return;
	syscall_put_call(&text, event->syscall);
	buffer_put_u8(&text, 0);
	free(node->longest_syscall);
	node->longest_syscall = (char *)text.bytes;
	node->longest_syscall_ns = event->duration_ns;
}

static void end_wait(struct path_timer *timer, const struct event *event)
{
	struct path_node *node = &timer->tree->nodes.items[timer->blocked_in];
	struct wake_up *longest = &node->longest_wait;

	node->wake_ups++;
	if (timer->blocked_ns > longest->blocked_ns) {
		const char *name = event->sched->waker_name;

		free((char *)longest->change.waker_name);
		*longest = (struct wake_up){ event->time_ns, timer->blocked_ns, *event->sched };
		longest->change.waker_name = name ? xstrdup(name) : NULL;
	}
	timer->blocked_ns = 0;
}

static void change_state(struct path_timer *timer, const struct event *event, bool stalled)
{
	if (timer->waits && event->sched->state != SCHED_BLOCKED) {
		// A sleep lasts as long whatever other threads do.
		if (event->sched->waker_kind == WAKER_TIMER)
			timer->waits->count = timer->settled_waits;
		timer->settled_waits = timer->waits->count;
	}
	if (stalled)
		timer->blocked_ns = 0;
	else if (timer->blocked_ns && event->sched->state != SCHED_BLOCKED)
		end_wait(timer, event);
}

void path_timer_take(struct path_timer *timer, const struct event *event)
{
	// What the kernel sees during a stall is weft's doing.
	bool stalled = event->time_ns < timer->clock.now_ns;

	advance(timer, event->time_ns);
	if (event->type == EVENT_ENTER)
		enter_function(timer, event);
	else if (event->type == EVENT_EXIT)
		leave_function(timer);
	else if (event->type == EVENT_SYSCALL && !stalled)
		enter_syscall(timer, event);
	else if (event->type == EVENT_SCHED)
		change_state(timer, event, stalled);
	state_clock_take(&timer->clock, event);
}
