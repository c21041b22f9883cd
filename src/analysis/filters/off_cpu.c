// Time off the CPU is summed until the thread's next event of another type, or the end of its
// system call. So however often a thread sleeps, there is at most one sum between two other events.
#include "analysis/filters/batch_filter.h"
#include "analysis/filters/filter.h"
#include "analysis/selection.h"
#include "base/memory.h"

struct off_cpu_filter {
	struct batch_filter batches;
	struct off_cpu_rules rules;
	uint32_t depth;
	enum sched_state state; // running also stands for unknown
	uint64_t counted_ns;    // all before this is in a sum, or was a stall
	uint64_t syscall_end_ns;
	bool is_nested;        // among that system call's kernel calls
	uint32_t nested_calls; // that are open

	struct event head; // the time and thread of `sum`
	struct off_cpu sum;
	bool spell_is_counted;
	uint64_t sleep_ns,
		longest_sleep_ns; // of the current and the longest blocked state in `sum`
};

static void count_until(struct off_cpu_filter *filter, uint64_t time_ns)
{
	struct off_cpu *sum = &filter->sum;

	if (time_ns <= filter->counted_ns)
		return;
	if (filter->state != SCHED_RUNNING) {
		uint64_t elapsed_ns = time_ns - filter->counted_ns;

		if (!sum->spells && !sum->in_syscall)
			filter->head.time_ns = filter->counted_ns;
		sum->spells += !filter->spell_is_counted;
		filter->spell_is_counted = true;
		if (filter->state == SCHED_BLOCKED) {
			sum->blocked_ns += elapsed_ns;
			filter->sleep_ns += elapsed_ns;
		} else {
			sum->runnable_ns += elapsed_ns;
		}
	}
	filter->counted_ns = time_ns;
}

static void pass_sum(struct off_cpu_filter *filter)
{
	const struct off_cpu *sum = &filter->sum;
	uint64_t total_ns = sum->blocked_ns + sum->runnable_ns;
	bool is_chosen = total_ns >= filter->rules.least_ns &&
			 (filter->depth || !filter->rules.only_in_calls);

	if (total_ns && (sum->in_syscall || is_chosen)) {
		struct off_cpu *copy = *VECTOR_PUSH(&filter->batches.owned, NEW(struct off_cpu));

		*copy = *sum;
		VECTOR_PUSH(&filter->batches.out, (struct event){ .time_ns = filter->head.time_ns,
								  .thread = filter->head.thread,
								  .depth = filter->depth,
								  .type = EVENT_OFF_CPU,
								  .in_syscall = filter->is_nested,
								  .duration_ns = total_ns,
								  .sched = &copy->wake_up });
	}
	filter->sum = (struct off_cpu){ 0 };
	filter->spell_is_counted = false;
	filter->sleep_ns = filter->longest_sleep_ns = 0;
}

static void advance(struct off_cpu_filter *filter, uint64_t time_ns)
{
	if ((filter->sum.in_syscall || (filter->is_nested && !filter->nested_calls)) &&
	    time_ns > filter->syscall_end_ns) {
		count_until(filter, filter->syscall_end_ns);
		pass_sum(filter);
		filter->is_nested = filter->nested_calls;
	}
	count_until(filter, time_ns);
}

static void change_state(struct off_cpu_filter *filter, const struct sched_change *change)
{
	struct off_cpu *sum = &filter->sum;

	if (filter->sleep_ns > filter->longest_sleep_ns) {
		filter->longest_sleep_ns = filter->sleep_ns;
		sum->wake_up = *change;
		sum->wake_up.waker_name = NULL;
		snprintf(sum->waker_name, sizeof(sum->waker_name), "%s", change->waker_name ?: "");
	}
	filter->sleep_ns = 0;
	filter->state = change->state;
	filter->spell_is_counted &= change->state != SCHED_RUNNING;
}

static void take_other(struct off_cpu_filter *filter, const struct event *event)
{
	uint64_t end_ns = event->time_ns + event->duration_ns;

	if (filter->sum.spells || filter->sum.in_syscall)
		pass_sum(filter);
	VECTOR_PUSH(&filter->batches.out, *event);
	filter->depth = event->depth + (event->type == EVENT_ENTER);
	if (event->type == EVENT_ENTER || event->type == EVENT_EXIT) {
		filter->is_nested = event->in_syscall;
		if (event->in_syscall)
			filter->nested_calls += event->type == EVENT_ENTER ? 1 : -1;
	} else if (event->type == EVENT_SYSCALL) {
		filter->is_nested = event->in_syscall;
		filter->sum.in_syscall = true;
		filter->head.time_ns = event->time_ns;
		filter->syscall_end_ns = end_ns;
	} else if (event->type == EVENT_STALL && end_ns > filter->counted_ns) {
		filter->counted_ns = end_ns;
	} else if (event->type == EVENT_GAP) {
		filter->state = SCHED_RUNNING;
	}
}

static void take_batch(struct batch_filter *batches, const struct event *events, size_t count)
{
	struct off_cpu_filter *filter = (struct off_cpu_filter *)batches;

	filter->head.thread = events->thread;
	for (const struct event *event = events; event < events + count; event++) {
		advance(filter, event->time_ns);
		if (event->type == EVENT_SCHED)
			change_state(filter, event->sched);
		else
			take_other(filter, event);
	}
}

static void finish(struct batch_filter *batches)
{
	struct off_cpu_filter *filter = (struct off_cpu_filter *)batches;

	advance(filter, filter->rules.end_ns);
	pass_sum(filter);
}

struct event_stream *off_cpu_filter_create(struct event_stream *source, struct off_cpu_rules rules)
{
	struct off_cpu_filter *filter = NEW(struct off_cpu_filter);

	filter->rules = rules;
	filter->batches.finish = finish;
	return batch_filter_start(&filter->batches, source, take_batch);
}
