#include "probe/identity.h"

#include <sys/syscall.h>

#include "probe/kernel.h"
#include "probe/patience.h"
#include "probe/ring.h"

enum {
	SWEEPS_AWAITED = 2,
	PAUSES_MAX = 1 << 20
};

static uint32_t cached_id(void)
{
	return thread_word(home()->config.key_offset) & (THREAD_ID_LIMIT - 1);
}

// An entry outlives its thread, and the kernel reuses ids; the generation tells.
static struct writer *still_owned(uint32_t ring)
{
	struct writer *writer = &home()->writers[ring];

	return ring && writer->generation == SHARED_LOAD(tail_of(writer)->generation) ? writer
										      : NULL;
}

static uint32_t take_ring(uint32_t first, uint32_t end)
{
	for (uint32_t ring = first; ring < end; ring++) {
		uint64_t *word = &home()->pool.control.claimed[ring / 64];
		uint64_t bit = UINT64_C(1) << ring % 64, taken = SHARED_LOAD(*word);

		if (taken == UINT64_MAX)
			ring |= 63;
		else if (!(taken & bit) && !(__atomic_fetch_or(word, bit, __ATOMIC_SEQ_CST) & bit))
			return ring;
	}
	return 0;
}

// Rings of dead threads come back when the recorder sweeps, so that is worth one wait.
static uint32_t await_ring(void)
{
	struct pool_control *control = &home()->pool.control;
	uint32_t start = SHARED_LOAD(control->sweeps), ring;
	struct patience patience = patience_begin();

	for (int pauses = 0; !(ring = take_ring(1, RING_COUNT)); pauses++) {
		uint32_t sweeps = SHARED_LOAD(control->sweeps);

		if (home()->process.starved || sweeps - start >= SWEEPS_AWAITED ||
		    pauses > PAUSES_MAX || patience_is_over(&patience))
			break;
		SHARED_STORE(control->wants_rings, 1);
		patience_pause(&patience, &control->sweeps, sweeps);
	}
	home()->process.starved = !ring;
	return ring;
}

static bool replace_entry(uint16_t *entry, uint16_t expected, uint16_t wanted)
{
	return __atomic_compare_exchange_n(entry, &expected, wanted, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_SEQ_CST);
}

static struct writer *begin_ring(uint32_t ring, union record_payload identity)
{
	struct probe_tables *tables = &home()->tables;
	struct writer *writer = &home()->writers[ring];

	replace_entry(&tables->by_key[writer->key], (uint16_t)ring, 0);
	replace_entry(&tables->by_tid[writer->tid], (uint16_t)ring, 0);
	*writer = (struct writer){
		.slots = ring_slots(&home()->pool, ring),
		.mask = ring_mask(ring),
		.generation = SHARED_LOAD(tail_of(writer)->generation),
		.pid = identity.begin.pid,
		.tid = identity.begin.tid,
	};
	struct entry begin = RECORD_ENTRY(RECORD_BEGIN, identity, begin);

	begin.sp = (uint64_t)__builtin_frame_address(0);
	ring_append(writer, begin);
	return writer;
}

static struct new_stack *new_stack_entry(uint64_t thread_pointer)
{
	uint64_t hash = thread_pointer * UINT64_C(0x9e3779b97f4a7c15) >> 32;

	return &home()->state.new_stacks[hash % NEW_STACK_COUNT];
}

void identity_expect_thread(uint64_t thread_pointer, uint64_t stack_low)
{
	*new_stack_entry(thread_pointer) =
		(struct new_stack){ thread_pointer, thread_pointer - stack_low };
}

static struct record_begin describe_thread(int32_t tid)
{
	struct probe_state *state = &home()->state;
	long pid = kernel_call(SYS_getpid, 0, 0, 0, 0, 0);

	// After a fork, the first thread to come here is the one that leads the process.
	if (pid < 0)
		pid = home()->process.pid ? home()->process.pid : tid;
	if (!home()->process.pid && !home()->tables.sharers[cached_id()])
		home()->process.pid = (int32_t)pid;

	uint64_t pointer = state->key_verified ? thread_word(0) : 0;
	struct new_stack stack = *new_stack_entry(pointer);

	return (struct record_begin){
		.pid = (int32_t)pid,
		.tid = tid,
		.parent_pid = pid == tid ? state->forker_pid : 0,
		.foreign_ids = state->foreign_ids,
		.thread_pointer = pointer,
		.stack_size = stack.thread_pointer == pointer ? stack.size : 0,
	};
}

static struct writer *claim(int32_t tid, uint16_t stale)
{
	uint16_t *entry = &home()->tables.by_tid[tid];
	uint32_t ring = await_ring();

	if (!ring)
		return NULL;
	struct writer *writer =
		begin_ring(ring, (union record_payload){ .begin = describe_thread(tid) });

	// A signal handler may have claimed one meanwhile. Ours then lies unused.
	if (!replace_entry(entry, stale == ring ? 0 : stale, (uint16_t)ring))
		return still_owned(SHARED_LOAD(*entry));
	// The recorder can translate our ids only while we live.
	if (home()->state.foreign_ids)
		ring_ask(writer, record_entry(RECORD_ASK_IDENTIFY, NULL, 0));
	return writer;
}

// A child of a raw fork keeps its parent's cached id, which no thread of its own can have, unless
// it is in a new pid namespace.
static bool key_is_private(const struct writer *writer, uint32_t key)
{
	const struct probe_state *state = &home()->state;

	if (!key || home()->tables.sharers[key])
		return false;
	return key == (uint32_t)writer->tid ||
	       (writer->tid == writer->pid && state->key_verified && !state->foreign_ids);
}

static void use_key(struct writer *writer, uint32_t key)
{
	if (!key_is_private(writer, key))
		return;
	writer->key = key;
	SHARED_STORE(home()->tables.by_key[key], (uint16_t)ring_of(writer));
}

// Returns 0 if neither the kernel nor the key can tell.
static int32_t own_tid(uint32_t key)
{
	struct probe_state *state = &home()->state;
	long tid = kernel_call(SYS_gettid, 0, 0, 0, 0, 0);

	if (key && (tid == key || key == (uint32_t)home()->process.pid))
		state->key_verified = true;
	if (tid > 0)
		return (int32_t)tid & (THREAD_ID_LIMIT - 1);
	if (home()->tables.sharers[key])
		return 0;
	if (state->key_verified)
		return (int32_t)key;
	// Until libc has set a key there is only one thread.
	return key ? 0 : home()->process.pid;
}

struct writer *identity_writer(void)
{
	uint32_t key = cached_id();
	struct writer *writer = still_owned(SHARED_LOAD(home()->tables.by_key[key]));

	if (writer)
		return writer;
	int32_t tid = own_tid(key);

	if (!tid)
		return NULL;
	uint16_t ring = SHARED_LOAD(home()->tables.by_tid[tid]);

	writer = still_owned(ring);
	if (!writer)
		writer = claim(tid, ring);
	if (writer)
		use_key(writer, key);
	return writer;
}

struct writer *identity_grow(struct writer *small)
{
	uint16_t previous = (uint16_t)ring_of(small);
	uint32_t first = previous < FIRST_LARGE_RING ? FIRST_LARGE_RING : FIRST_HUGE_RING;
	uint32_t ring = previous < FIRST_HUGE_RING ? take_ring(first, RING_COUNT) : 0;

	if (!ring)
		return NULL;
	struct record_begin begin = { small->pid, small->tid, .previous_ring = previous };

	begin_ring(ring, (union record_payload){ .begin = begin });
	replace_entry(&home()->tables.by_tid[small->tid], previous, (uint16_t)ring);
	replace_entry(&home()->tables.by_key[small->key], previous, 0);
	return identity_writer();
}

static void share_key(uint32_t key)
{
	uint8_t *sharers = &home()->tables.sharers[key];

	if (*sharers < UINT8_MAX)
		SHARED_ADD(*sharers, 1);
	SHARED_STORE(home()->tables.by_key[key], 0);
}

void identity_share(void)
{
	share_key(cached_id());
}

void identity_share_with(uint64_t thread_pointer)
{
	uint32_t key;

	if (kernel_read_argument(&key, thread_pointer + home()->config.key_offset, sizeof(key)))
		share_key(key & (THREAD_ID_LIMIT - 1));
}

void identity_unshare(void)
{
	uint8_t *sharers = &home()->tables.sharers[cached_id()];

	if (*sharers && *sharers < UINT8_MAX)
		SHARED_ADD(*sharers, -1);
}
