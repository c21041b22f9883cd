#include "probe/emit.h"

#include "probe/identity.h"
#include "probe/kernel.h"

static uint64_t half_ring(const struct writer *writer)
{
	return ring_size(ring_of(writer)) / 2;
}

// After a loss, writing starts again only with half the ring free, so that gaps are few and long.
static bool report_loss(struct writer *writer)
{
	union record_payload total = { .value = { SHARED_LOAD(head_of(writer)->lost) } };

	if (total.value.value == writer->lost_reported)
		return true;
	if (ring_backlog(writer) > half_ring(writer) ||
	    !ring_append(writer, RECORD_ENTRY(RECORD_LOST, total, value)))
		return false;
	writer->lost_reported = total.value.value;
	return true;
}

// Other records only help to place calls, and are no events of the trace.
static bool is_event(struct entry entry)
{
	return !word_is_record(entry.word) || record_type_of(entry.word) == RECORD_VALUES ||
	       record_type_of(entry.word) == RECORD_TEXT ||
	       record_type_of(entry.word) == RECORD_SNAPSHOT;
}

static void drop(struct writer *writer)
{
	writer->limit = 0;
	if (SHARED_ADD(head_of(writer)->lost, 1) == writer->lost_reported)
		kernel_ring_doorbell();
}

// Returns the writer to try next, or NULL to give up.
static struct writer *make_room(struct writer *writer)
{
	struct writer *larger = identity_grow(writer);

	if (larger) {
		kernel_ring_doorbell();
		return larger;
	}
	if (!home()->config.wait_when_full || !ring_wait(writer, half_ring(writer)))
		return NULL;
	return identity_writer();
}

static struct writer *grow_if_asked(struct writer *writer)
{
	uint32_t *is_asked = &tail_of(writer)->should_grow;

	if (!SHARED_LOAD(*is_asked) || !SHARED_SWAP(*is_asked, 0) || !report_loss(writer))
		return writer;
	return identity_grow(writer) ?: writer;
}

void emit(struct entry entry)
{
	if (!recorder_alive())
		return;
	struct writer *writer = identity_writer();

	if (!writer) {
		SHARED_ADD(home()->pool.control.lost_without_ring, is_event(entry));
		return;
	}
	writer = grow_if_asked(writer);
	while (report_loss(writer)) {
		if (ring_append(writer, entry)) {
			ring_open_gate(writer);
			return;
		}
		struct writer *next = make_room(writer);

		if (!next)
			break;
		writer = next;
	}
	if (is_event(entry))
		drop(writer);
}

enum request_fate emit_request(struct entry request)
{
	struct writer *writer = recorder_alive() ? identity_writer() : NULL;

	if (!writer)
		return REQUEST_UNWRITTEN;
	// Only a release may use the second half, so that it fits whenever its exec's request did.
	if (record_type_of(request.word) != RECORD_ASK_RELEASE &&
	    (ring_backlog(writer) > half_ring(writer) || !report_loss(writer)) &&
	    !(ring_wait(writer, 0) && report_loss(writer)))
		return REQUEST_UNWRITTEN;
	return ring_ask(writer, request);
}

void probe_event(struct saved_registers *registers)
{
	emit((struct entry){ .word = (uint32_t)registers->word, .sp = saved_sp(registers) });
}
