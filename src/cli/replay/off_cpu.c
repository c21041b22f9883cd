#include "cli/replay/off_cpu.h"

#include <inttypes.h>

#include "base/units.h"

#define STYLE STYLE_BLUE

static void print_waker(const struct screen *screen, const struct trace *trace,
			const struct off_cpu *sum)
{
	const struct sched_change *wake_up = &sum->wake_up;

	if (wake_up->waker_kind == WAKER_NONE)
		return;
	screen_printf(screen, STYLE, ", %swoken by ", sum->spells > 1 ? "the longest " : "");
	if (wake_up->waker_kind != WAKER_THREAD) {
		screen_printf(screen, STYLE,
			      wake_up->waker_kind == WAKER_TIMER ? "a timer" : "an interrupt");
		return;
	}
	screen_printf(screen, STYLE, "%s",
		      wake_up->waker_thread == NO_THREAD
			      ? sum->waker_name
			      : trace->threads.items[wake_up->waker_thread].name);
	if (wake_up->waker_tid)
		screen_printf(screen, STYLE, "/%" PRId32, wake_up->waker_tid);
}

void replay_print_off_cpu(const struct screen *screen, const struct trace *trace,
			  const struct off_cpu *sum)
{
	if (sum->spells > 1)
		screen_printf(screen, STYLE, "%s times: ", format_count(sum->spells).text);
	if (sum->blocked_ns) {
		screen_printf(screen, STYLE, "blocked %s", format_duration(sum->blocked_ns).text);
		print_waker(screen, trace, sum);
	}
	if (sum->runnable_ns)
		screen_printf(screen, STYLE, "%swaited %s for a CPU", sum->blocked_ns ? "; " : "",
			      format_duration(sum->runnable_ns).text);
}
