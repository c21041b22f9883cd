// Allocators call and jump to each other, so only a thread's outermost call counts. A tail call
// keeps the stack pointer and the return address, so whichever function then returns from that
// frame gives the result. A block is freed when the call begins, and made when it returns.
#include "sources/functions/heap_watch.h"

#include <inttypes.h>

#include "base/memory.h"
#include "sources/functions/allocator_signatures.h"
#include "trace/packed_values.h"

enum {
	LOWEST_BLOCK = 4096
};

struct numbers {
	uint64_t of_field[ALLOCATOR_FIELDS_MAX];
};

static struct numbers numbers_of(const struct buffer *values)
{
	struct value_reader reader = { cursor_over(values->bytes, values->size, "values") };
	struct numbers numbers;

	for (uint32_t i = 0; i < ALLOCATOR_FIELDS_MAX; i++)
		numbers.of_field[i] = values_read(&reader, i).bits;
	return numbers;
}

static struct allocator_role role_of(const struct allocator_event *event, uint32_t site)
{
	return event->tracker->sites->states[site].allocator;
}

// A product that overflows is refused by the allocator, and must not pass for 0.
static uint64_t product(uint64_t count, uint64_t size)
{
	return __builtin_mul_overflow(count, size, &size) ? UINT64_MAX : size;
}

static struct allocator_call request_of(const struct allocator_event *event)
{
	const struct numbers numbers = numbers_of(event->values);
	const uint64_t *given = numbers.of_field + FIRST_ARGUMENT_FIELD;

	switch (role_of(event, event->site).kind) {
	case ALLOCATOR_MALLOC:
		return (struct allocator_call){ .size = given[0], .return_address = given[1] };
	case ALLOCATOR_CALLOC:
		return (struct allocator_call){ .size = product(given[0], given[1]),
						.return_address = given[2] };
	case ALLOCATOR_MEMALIGN:
		return (struct allocator_call){ .size = given[1], .return_address = given[2] };
	case ALLOCATOR_POSIX_MEMALIGN:
		return (struct allocator_call){ .alignment = given[1],
						.size = given[2],
						.return_address = given[3] };
	case ALLOCATOR_REALLOC:
		return (struct allocator_call){ .old_block = given[0],
						.size = given[1],
						.return_address = given[2] };
	case ALLOCATOR_REALLOCARRAY:
		return (struct allocator_call){ .old_block = given[0],
						.size = product(given[1], given[2]),
						.return_address = given[3] };
	default:
		return (struct allocator_call){ .old_block = given[0], .return_address = given[1] };
	}
}

static void report(const struct heap_watch *watch, struct allocation allocation)
{
	if (!watch->is_blind)
		watch->listener.take(watch->listener.context, &allocation);
}

static void report_freed(const struct heap_watch *watch, int32_t pid, struct allocator_call *call)
{
	if (call->old_block && !call->is_freed)
		report(watch, (struct allocation){ ALLOCATION_FREED, pid, call->start_ns,
						   call->old_block });
	call->is_freed = true;
}

// An exception may have left the call, which only the tracker knows.
static bool is_nested(const struct allocator_event *event)
{
	const struct allocator_call *call = event->call;
	__auto_type frames = &event->tracker->frames;

	if (event->sp >= call->sp || call->depth >= frames->count)
		return false;
	const struct frame *frame = &frames->items[call->depth];

	return frame->sp == call->sp &&
	       role_of(event, site_function_of(frame->return_word)).is_allocator;
}

static bool continues(const struct allocator_event *event, const struct allocator_call *next)
{
	const struct allocator_call *call = event->call;

	return call->has_jumped && call->sp == event->sp &&
	       call->return_address == next->return_address && call->first_site != event->site;
}

void heap_watch_end_call(struct heap_watch *watch, struct allocator_call *call)
{
	watch->unseen += call->is_open && call->is_astray && !watch->is_blind;
	*call = (struct allocator_call){ 0 };
}

static void enter(struct heap_watch *watch, const struct allocator_event *event)
{
	struct allocator_call *call = event->call, next = request_of(event);

	next.kind = role_of(event, event->site).kind;
	next.start_ns = event->time_ns;
	// A handler for a failed `new` may free other blocks.
	if (is_nested(event)) {
		if (next.kind == ALLOCATOR_FREE && next.old_block != call->old_block)
			report_freed(watch, event->pid, &next);
		return;
	}
	if (continues(event, &next)) {
		call->has_jumped = call->is_astray = false;
	} else {
		heap_watch_end_call(watch, call);
		*call = next;
		call->is_open = true;
		call->first_site = event->site;
		call->sp = event->sp;
		call->depth = event->tracker->frames.count - (event->kind == SITE_ENTER);
	}
	if (next.kind == ALLOCATOR_FREE) {
		report_freed(watch, event->pid, call);
		call->is_open = false;
	} else if (event->kind == SITE_ENTER_ONLY) {
		call->has_jumped = call->is_astray = true;
	}
}

// posix_memalign stores its block through a pointer that is gone by its return. Where it has the
// block from a function that is traced, that is the one.
static uint64_t block_of_posix_memalign(struct heap_watch *watch, const struct allocator_call *call,
					uint32_t error)
{
	if (error)
		return 0;
	if (call->inner_result >= LOWEST_BLOCK && !(call->inner_result & (call->alignment - 1)))
		return call->inner_result;
	watch->unseen += !watch->is_blind;
	return 0;
}

// A realloc that fails leaves the old block, but one to a size of 0 frees it.
static void complete(struct heap_watch *watch, const struct allocator_event *event, uint64_t result)
{
	struct allocator_call *call = event->call;
	uint64_t block = call->kind == ALLOCATOR_POSIX_MEMALIGN
				 ? block_of_posix_memalign(watch, call, (uint32_t)result)
				 : result;

	if (block || !call->size)
		report_freed(watch, event->pid, call);
	if (block)
		report(watch, (struct allocation){ ALLOCATION_MADE, event->pid, event->time_ns,
						   block, call->size, call->return_address });
	*call = (struct allocator_call){ 0 };
}

// calloc often ends by a jump to memset, whose first argument is then the result.
static void jump(struct heap_watch *watch, const struct allocator_event *event)
{
	const struct numbers numbers = numbers_of(event->values);
	const uint64_t *given = numbers.of_field + FIRST_ARGUMENT_FIELD;
	struct allocator_call *call = event->call;

	call->has_jumped = true;
	call->is_astray = role_of(event, event->site).jumps_untraced;
	if (call->is_open && call->kind == ALLOCATOR_CALLOC && call->size && call->is_astray &&
	    given[0] >= LOWEST_BLOCK && !(uint32_t)given[1])
		complete(watch, event, given[0]);
}

void heap_watch_take(struct heap_watch *watch, const struct allocator_event *event)
{
	struct allocator_call *call = event->call;

	if (event->kind == SITE_ENTER || event->kind == SITE_ENTER_ONLY) {
		if (role_of(event, event->site).kind != ALLOCATOR_HELPER)
			enter(watch, event);
	} else if (event->kind == SITE_TAIL) {
		if (event->sp == call->sp)
			jump(watch, event);
	} else if (call->is_open && event->sp == call->sp) {
		complete(watch, event, numbers_of(event->values).of_field[RESULT_FIELD]);
	} else if (call->is_open && event->sp < call->sp) {
		call->inner_result = numbers_of(event->values).of_field[RESULT_FIELD];
	}
}

void heap_watch_miss(struct heap_watch *watch, int32_t pid, uint64_t from_ns, uint64_t to_ns)
{
	if (!watch->listener.take)
		return;
	report(watch, (struct allocation){ ALLOCATIONS_MISSED, pid, from_ns });
	if (to_ns > from_ns)
		report(watch, (struct allocation){ ALLOCATIONS_MISSED, pid, to_ns });
}

static bool any_is(const struct modules *modules, enum site_switch position)
{
	VECTOR_FOR_EACH(site, &modules->allocator_sites)
		if (modules->sites.states[*site].position == position)
			return true;
	return false;
}

// Those that were never called cost nothing.
static void drop_the_rest(struct modules *modules)
{
	VECTOR_FOR_EACH(site, &modules->allocator_sites) {
		const struct site_state *state = &modules->sites.states[*site];

		if (state->position == SWITCH_ON && !state->is_kept &&
		    modules->sites.functions[*site] != UNNAMED)
			modules_turn_off(modules, *site, SWITCH_DROPPED);
	}
}

static void remark_once(struct trace_writer *writer, bool *has_remarked, const char *text)
{
	if (!*has_remarked)
		trace_writer_add_remark(writer, text);
	*has_remarked = true;
}

void heap_watch_follow_switches(struct heap_watch *watch, struct modules *modules)
{
	if (!watch->listener.take)
		return;
	bool is_dropped = any_is(modules, SWITCH_DROPPED);
	bool is_blind = is_dropped || modules->sites.all_off || any_is(modules, SWITCH_DISABLED);
	uint64_t now = modules->clock->now.ns;

	if (is_blind && !watch->is_blind) {
		heap_watch_miss(watch, -1, now, now);
		if (is_dropped) {
			drop_the_rest(modules);
			remark_once(modules->writer, &watch->remarked_on_budget,
				    "--budget dropped the allocators, so heap blocks have no names "
				    "from then on");
		} else {
			remark_once(modules->writer, &watch->remarked_on_control,
				    "allocators were disabled by weft ctl, so the heap blocks made "
				    "before they were enabled again lost their names");
		}
	}
	watch->is_blind = is_blind;
}

void heap_watch_finish(const struct heap_watch *watch, struct trace_writer *writer)
{
	if (!watch->unseen)
		return;
	AUTO_FREE char *remark = xasprintf(
		"%" PRIu64 " heap block%s no name, since weft did not see the address that "
		"the allocator gave, as with some allocators' posix_memalign",
		watch->unseen, watch->unseen == 1 ? " has" : "s have");

	trace_writer_add_remark(writer, remark);
}
