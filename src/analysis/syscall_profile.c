#include "analysis/syscall_profile.h"

#include <string.h>

#include "trace/cut_syscall.h"

static void tally_syscall(struct syscall_profile *profile, const struct event *event)
{
	const struct syscall *call = event->syscall;
	uint64_t *place =
		map_insert(&profile->tally_of_number, (uint64_t)call->abi << 32 | call->number);

	if (!*place) {
		VECTOR_PUSH(&profile->tallies,
			    (struct syscall_tally){ .name = syscall_name(call), .abi = call->abi });
		*place = profile->tallies.count;
	}

	struct syscall_tally *tally = &profile->tallies.items[*place - 1];

	tally->total_ns += event->duration_ns;
	distribution_add(&tally->durations, event->whole_ns);
	if (event->resumed)
		return;
	tally->calls++;
	tally->errors += syscall_failed(call);
	tally->unfinished +=
		(call->flags & (SYSCALL_NO_RESULT | SYSCALL_RESULT_REDACTED)) == SYSCALL_NO_RESULT;
}

static int compare_names(const void *left, const void *right)
{
	const struct syscall_tally *a = left, *b = right;
	int order = strcmp(a->name.text, b->name.text);

	return order ? order : a->abi - b->abi;
}

void syscall_profile_add(struct syscall_profile *profile, const struct event *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (events[i].type == EVENT_SYSCALL)
			tally_syscall(profile, &events[i]);
}

void profile_syscalls(struct syscall_profile *profile, struct event_stream *stream)
{
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));)
		syscall_profile_add(profile, events, count);
	VECTOR_SORT(&profile->tallies, compare_names);
}

void syscall_profile_deinit(struct syscall_profile *profile)
{
	VECTOR_FOR_EACH(tally, &profile->tallies)
		distribution_deinit(&tally->durations);
	VECTOR_DEINIT(&profile->tallies);
	map_deinit(&profile->tally_of_number);
}
