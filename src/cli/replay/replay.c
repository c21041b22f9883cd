#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/replay/tree.h"

struct replay_settings {
	bool by_thread, no_pager;
};

static const struct option_spec specs[] = {
	{ 0, "by-thread", NULL, "show one thread after another, not interleaved", option_flag,
	  offsetof(struct replay_settings, by_thread) },
	{ 0, "no-pager", NULL, "write straight to the terminal", option_flag,
	  offsetof(struct replay_settings, no_pager) },
};

static struct error *replay(const void *chosen, struct reading *reading)
{
	const struct replay_settings *settings = chosen;
	struct screen screen;

	reading->selection.fold_leaves = reading->selection.sum_off_cpu = true;
	reading->selection.nest_in_syscalls = true;
	screen_open(&screen, !settings->no_pager);

	// A progress line would be drawn over the tree.
	struct event_stream *stream =
		selection_stream_create(reading->trace, &reading->selection,
					settings->by_thread ? ORDER_BY_THREAD : ORDER_BY_TIME,
					screen_is_file(&screen) ? "replaying" : NULL);

	replay_tree_print(&screen, reading->trace, &reading->selection, stream);
	event_stream_destroy(stream);
	TRY(screen_close(&screen));
	reading_warn_of_partial(reading);
	return NULL;
}

static int run_replay(struct invocation *call)
{
	struct replay_settings settings = { 0 };

	return reading_run(call, OPTION_GROUP("Options", specs, &settings), replay);
}

const struct command replay_command = {
	.name = "replay",
	.summary = "show the calls as a tree, in time order",
	.usage = "[options] [TRACE]",
	.description =
		"Shows calls and system calls as a tree, in time order, with their durations.\n"
		"For an outline of a large trace, try -D 3 or -t 1ms.",
	.most_operands = 1,
	.run = run_replay,
};
