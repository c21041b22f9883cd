#include "export/ctf/agenda.h"

static bool precedes(struct appointment a, struct appointment b)
{
	return a.time_ns < b.time_ns || (a.time_ns == b.time_ns && a.kind < b.kind);
}

void agenda_add(struct agenda *agenda, struct appointment appointment)
{
	size_t at = agenda->heap.count;

	VECTOR_PUSH(&agenda->heap, appointment);

	struct appointment *heap = agenda->heap.items;

	for (; at && precedes(appointment, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = appointment;
}

bool agenda_take(struct agenda *agenda, uint64_t time_ns, struct appointment *appointment)
{
	struct appointment *heap = agenda->heap.items;

	if (!agenda->heap.count || heap->time_ns >= time_ns)
		return false;

	size_t count = --agenda->heap.count, at = 0;

	*appointment = *heap;
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && precedes(heap[child + 1], heap[child]);
		if (!precedes(heap[child], heap[count]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[count];
	return true;
}
