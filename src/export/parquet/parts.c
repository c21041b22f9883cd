#include "export/parquet/parts.h"

// A part begins with this thread's rows from this time on.
struct part_start {
	uint32_t thread;
	uint64_t time_ns;
};

#define AFTER_ALL_THREADS ((struct part_start){ UINT32_MAX, 0 })

static uint64_t work_before(struct trace *trace, const struct row_request *whole, uint32_t thread,
			    uint64_t time_ns)
{
	struct time_window window = whole->selection->window;

	if (time_ns < window.to_ns)
		window.to_ns = time_ns;
	if (window.from_ns >= window.to_ns ||
	    !selection_has_thread(whole->selection, &trace->threads.items[thread]))
		return 0;
	return whole->table == TABLE_MEMORY ? access_stream_work(trace, thread, window)
					    : thread_stream_work(trace, thread, window);
}

// The latest time before which the thread has no more than `work`.
static uint64_t time_after(struct trace *trace, const struct row_request *whole, uint32_t thread,
			   uint64_t work)
{
	uint64_t time_ns = 0;

	for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1) {
		if (work_before(trace, whole, thread, time_ns | bit) <= work)
			time_ns |= bit;
	}
	return time_ns;
}

static struct part_start start_after(struct trace *trace, const struct row_request *whole,
				     uint32_t earlier_parts, uint32_t parts)
{
	uint64_t total = 0;

	if (!earlier_parts)
		return (struct part_start){ 0, 0 };
	for (uint32_t i = 0; i < trace->threads.count; i++)
		total += work_before(trace, whole, i, UINT64_MAX);

	uint64_t left = (uint64_t)((unsigned __int128)total * earlier_parts / parts);

	for (uint32_t i = 0; i < trace->threads.count; i++) {
		uint64_t work = work_before(trace, whole, i, UINT64_MAX);

		if (left < work)
			return (struct part_start){ i, time_after(trace, whole, i, left) };
		left -= work;
	}
	return AFTER_ALL_THREADS;
}

static struct row_request piece_of(const struct row_request *whole, uint32_t first_thread,
				   uint32_t end_thread, struct time_window times)
{
	struct row_request piece = *whole;

	piece.bounds.first_thread = first_thread;
	piece.bounds.end_thread = end_thread;
	piece.bounds.times = times;
	return piece;
}

size_t part_requests(struct trace *trace, const struct row_request *whole, struct table_part part,
		     struct row_request pieces[PART_PIECES])
{
	struct part_start start = start_after(trace, whole, part.number - 1, part.count);
	struct part_start end = start_after(trace, whole, part.number, part.count);
	size_t count = 0;

	if (start.thread == end.thread && start.time_ns == end.time_ns)
		return 0;
	if (start.thread == end.thread) {
		pieces[count++] = piece_of(whole, start.thread, start.thread + 1,
					   (struct time_window){ start.time_ns, end.time_ns });
		return count;
	}
	pieces[count++] = piece_of(whole, start.thread, start.thread + 1,
				   (struct time_window){ start.time_ns, UINT64_MAX });
	pieces[count++] = piece_of(whole, start.thread + 1, end.thread, WHOLE_TRACE);
	if (end.time_ns)
		pieces[count++] = piece_of(whole, end.thread, end.thread + 1,
					   (struct time_window){ 0, end.time_ns });
	return count;
}
