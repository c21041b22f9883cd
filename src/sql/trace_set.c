#include "sql/trace_set.h"

#include "base/memory.h"
#include "base/text.h"

enum {
	// So many stay open unused, for a join that comes back to them.
	IDLE_TRACES = 16,
};

struct member {
	const char *path;
	char *name;
	struct trace *trace; // while it is open
	size_t users;
	bool was_tried, is_unreadable, was_reviewed, was_damaged;
};

struct trace_set {
	const struct trace_watcher *watcher;
	struct member *members;
	size_t count;
	VECTOR(struct member *) idle; // longest first
};

struct trace_set *trace_set_create(const char *const *paths, size_t count,
				   const struct trace_watcher *watcher)
{
	struct trace_set *set = NEW(struct trace_set);

	*set = (struct trace_set){ watcher, xcalloc(count, sizeof(*set->members)), count };
	for (size_t i = 0; i < count; i++)
		set->members[i] = (struct member){ paths[i], text_printable(paths[i]) };
	return set;
}

size_t trace_set_count(const struct trace_set *set)
{
	return set->count;
}

const char *trace_set_name(const struct trace_set *set, size_t index)
{
	return set->members[index].name;
}

static void open_member(struct trace_set *set, struct member *member)
{
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	struct error *error = trace_open(member->path, &trace);

	if (!error && !member->was_tried)
		error = set->watcher->accept(set->watcher->context, trace);
	member->was_tried = true;
	member->is_unreadable = error;
	if (error)
		set->watcher->unreadable(set->watcher->context, error);
	else
		member->trace = TAKE(trace);
}

static void close_member(struct trace_set *set, struct member *member)
{
	if (!member->was_reviewed || (member->trace->damage && !member->was_damaged))
		set->watcher->review(set->watcher->context, member->trace);
	member->was_reviewed = true;
	member->was_damaged |= member->trace->damage != NULL;
	trace_destroy(TAKE(member->trace));
}

static void remove_from_idle(struct trace_set *set, const struct member *member)
{
	size_t kept = 0;

	VECTOR_FOR_EACH(idle, &set->idle)
		if (*idle != member)
			set->idle.items[kept++] = *idle;
	set->idle.count = kept;
}

struct trace *trace_set_acquire(struct trace_set *set, size_t index)
{
	struct member *member = &set->members[index];

	if (!member->trace && !member->is_unreadable)
		open_member(set, member);
	if (member->trace && member->users++ == 0)
		remove_from_idle(set, member);
	return member->trace;
}

void trace_set_release(struct trace_set *set, size_t index)
{
	struct member *member = &set->members[index];

	if (--member->users == 0)
		VECTOR_PUSH(&set->idle, member);
	if (set->idle.count > IDLE_TRACES) {
		struct member *oldest = set->idle.items[0];

		remove_from_idle(set, oldest);
		close_member(set, oldest);
	}
}

static bool is_readable(struct trace_set *set, size_t index)
{
	if (!set->members[index].was_tried && trace_set_acquire(set, index))
		trace_set_release(set, index);
	return !set->members[index].is_unreadable;
}

bool trace_set_has_readable(struct trace_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (is_readable(set, i))
			return true;
	return false;
}

void trace_set_check_all(struct trace_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		is_readable(set, i);
}

void trace_set_destroy(struct trace_set *set)
{
	for (struct member *member = set->members; member < set->members + set->count; member++) {
		if (member->trace)
			close_member(set, member);
		free(member->name);
	}
	VECTOR_DEINIT(&set->idle);
	free(set->members);
	free(set);
}
