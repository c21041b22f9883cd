// Each pid has a list of epochs, through all the processes that bore it, and each epoch a layout.
// A fork takes the parent's layout as it is.
#include "code/timelines.h"

#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/search.h"

// With a pid, it makes the id and program of a process of which nothing is known.
#define UNKNOWN_PROCESS UINT32_C(0x80000000)

struct epoch {
	uint64_t from_ns;
	uint32_t id, program, layout;
};

// It starts at time 0. Times rise, and programs never fall.
struct history {
	struct epoch *epochs;
	uint32_t count;
	int32_t pid;
	uint64_t exit_ns; // or 0 if anything has happened since
};

void timelines_deinit(struct timelines *lines)
{
	VECTOR_FOR_EACH(history, &lines->histories)
		free(history->epochs);
	VECTOR_DEINIT(&lines->histories);
	layouts_deinit(&lines->layouts);
	map_deinit(&lines->history_of_pid);
}

static struct history *history_of(const struct timelines *lines, int32_t pid)
{
	const uint64_t *known = map_find(&lines->history_of_pid, (uint32_t)pid);

	return known ? &lines->histories.items[*known - 1] : NULL;
}

static struct epoch *last_epoch(const struct history *history)
{
	return &history->epochs[history->count - 1];
}

static const struct epoch *epoch_at(const struct history *history, uint64_t time_ns)
{
	if (last_epoch(history)->from_ns <= time_ns)
		return last_epoch(history);
	return history->epochs - 1 +
	       COUNT_LEADING(epoch, history->epochs, history->count, epoch->from_ns <= time_ns);
}

static struct history *add_history(struct timelines *lines, int32_t pid)
{
	struct history *history =
		VECTOR_PUSH(&lines->histories, (struct history){ NEW(struct epoch), 1, pid });

	*history->epochs =
		(struct epoch){ 0, ++lines->last_id, ++lines->last_program, EMPTY_LAYOUT };
	*map_insert(&lines->history_of_pid, (uint32_t)pid) = lines->histories.count;
	return history;
}

// A change that is no later than the last one joins it. The room doubles at each power of two: a
// vector's least room would be wasted on the many processes that have one or two epochs.
static struct epoch *begin_epoch(struct timelines *lines, struct history *history, uint64_t time_ns)
{
	struct epoch epoch = *last_epoch(history);

	if (time_ns > epoch.from_ns) {
		if (!(history->count & (history->count - 1)))
			history->epochs = xreallocarray(history->epochs, 2 * (size_t)history->count,
							sizeof(epoch));
		history->count++;
		epoch.from_ns = time_ns;
	}
	history->exit_ns = 0;
	epoch.id = ++lines->last_id;
	*last_epoch(history) = epoch;
	return last_epoch(history);
}

void timelines_assign(struct timelines *lines, int32_t pid, uint64_t time_ns, struct layout_run run)
{
	struct history *history = history_of(lines, pid) ?: add_history(lines, pid);

	if (last_epoch(history)->id != lines->unshared_id || last_epoch(history)->from_ns < time_ns)
		layouts_keep(&lines->layouts);
	struct epoch *epoch = begin_epoch(lines, history, time_ns);

	epoch->layout = layouts_assign(&lines->layouts, epoch->layout, run);
	lines->unshared_id = epoch->id;
}

void timelines_fork(struct timelines *lines, int32_t parent_pid, int32_t pid, uint64_t time_ns)
{
	if (parent_pid == pid)
		return;
	const struct history *parent = history_of(lines, parent_pid);
	uint32_t layout = parent ? epoch_at(parent, time_ns)->layout : EMPTY_LAYOUT;
	struct history *reused = history_of(lines, pid);
	struct epoch *epoch = begin_epoch(lines, reused ?: add_history(lines, pid), time_ns);

	epoch->layout = layout;
	if (reused)
		epoch->program = ++lines->last_program;
	lines->unshared_id = 0;
}

void timelines_exec(struct timelines *lines, int32_t pid, uint64_t time_ns)
{
	struct epoch *epoch =
		begin_epoch(lines, history_of(lines, pid) ?: add_history(lines, pid), time_ns);

	epoch->layout = EMPTY_LAYOUT;
	epoch->program = ++lines->last_program;
}

void timelines_exit(struct timelines *lines, int32_t pid, uint64_t time_ns)
{
	struct history *history = history_of(lines, pid);

	if (history)
		history->exit_ns = time_ns;
}

static void move_history(struct timelines *lines, struct layouts_move *move, struct history history,
			 uint64_t time_ns)
{
	const struct epoch *first = epoch_at(&history, time_ns);

	history.count -= (uint32_t)(first - history.epochs);
	memmove(history.epochs, first, history.count * sizeof(*first));
	history.epochs[0].from_ns = 0;
	for (uint32_t i = 0; i < history.count; i++)
		history.epochs[i].layout = layouts_move(move, history.epochs[i].layout);
	lines->histories.items[lines->histories.count++] = history;
	*map_insert(&lines->history_of_pid, (uint32_t)history.pid) = lines->histories.count;
}

void timelines_forget_before(struct timelines *lines, uint64_t time_ns, struct layouts_move *move)
{
	AUTO_FREE uint32_t *nodes = xcalloc(lines->layouts.nodes.count + 1, sizeof(*nodes));
	size_t old_count = lines->histories.count;

	*move = (struct layouts_move){ &lines->layouts, .moved = nodes,
				       .new_value = move->new_value };
	lines->histories.count = 0;
	for (size_t i = 0; i < old_count; i++) {
		struct history history = lines->histories.items[i];

		if (!history.exit_ns || history.exit_ns >= time_ns) {
			move_history(lines, move, history, time_ns);
			continue;
		}
		map_remove(&lines->history_of_pid, (uint32_t)history.pid);
		free(history.epochs);
	}
	move->moved = NULL;
	layouts_deinit(&lines->layouts);
	lines->layouts = move->to;
	layouts_keep(&lines->layouts);
}

struct code_epoch timelines_epoch(const struct timelines *lines, int32_t pid, uint64_t time_ns)
{
	const struct history *history = history_of(lines, pid);
	uint32_t unknown = UNKNOWN_PROCESS | (uint32_t)pid;

	if (!history)
		return (struct code_epoch){ unknown, unknown, 0, UINT64_MAX };
	const struct epoch *epoch = epoch_at(history, time_ns);

	return (struct code_epoch){ epoch->id, epoch->program, epoch->from_ns,
				    epoch == last_epoch(history) ? UINT64_MAX : epoch[1].from_ns };
}

// Within a program nothing is ever unmapped, so the epochs that lack the address come first.
static struct layout_run find_ahead(const struct timelines *lines, const struct history *history,
				    const struct epoch *now, uint64_t address)
{
	size_t left = (size_t)(last_epoch(history) - now) + 1;
	size_t lacking =
		COUNT_LEADING(epoch, now, left,
			      epoch->program == now->program &&
				      !layouts_find(&lines->layouts, epoch->layout, address).value);

	if (lacking == left || now[lacking].program != now->program)
		return (struct layout_run){ 0 };
	struct layout_run hole = layouts_find(&lines->layouts, now[lacking - 1].layout, address);
	struct layout_run run = layouts_find(&lines->layouts, now[lacking].layout, address);

	return (struct layout_run){ larger(run.start, hole.start), smaller(run.end, hole.end),
				    run.value };
}

struct layout_run timelines_find(const struct timelines *lines, int32_t pid, uint64_t time_ns,
				 uint64_t address)
{
	const struct history *history = history_of(lines, pid);

	return layouts_find(&lines->layouts,
			    history ? epoch_at(history, time_ns)->layout : EMPTY_LAYOUT, address);
}

struct layout_run timelines_find_ahead(const struct timelines *lines, int32_t pid, uint64_t time_ns,
				       uint64_t address)
{
	const struct history *history = history_of(lines, pid);

	if (!history)
		return (struct layout_run){ 0 };
	const struct epoch *epoch = epoch_at(history, time_ns);
	struct layout_run run = layouts_find(&lines->layouts, epoch->layout, address);

	return run.value ? run : find_ahead(lines, history, epoch, address);
}
