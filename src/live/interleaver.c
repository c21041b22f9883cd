#include "live/interleaver.h"

#include "base/units.h"
#include "live/event_text.h"
#include "live/margin.h"

enum {
	INDENT_WIDTH = 2,
	INDENT_LEVELS = 64, // deeper calls start again at the left
};

// A thread's open calls: the outer ones have been printed, and the inner ones not yet.
struct nesting {
	uint32_t depth;
	struct line_queue unprinted;
	uint32_t kernel_depth;
	uint64_t syscall_end_ns;
	bool in_syscall; // the open kernel calls are
	// User calls that were stamped inside a kernel call wait for its end, to keep the brackets.
	struct line_queue deferred;
};

static void queue_copy_line(struct line_queue *to, const struct line_queue *from,
			    const struct queued_line *line)
{
	VECTOR_PUSH(&to->lines, *line)->offset = to->text.size;
	buffer_put(&to->text, from->text.bytes + line->offset, line->size);
}

static void queue_clear(struct line_queue *queue)
{
	queue->lines.count = queue->text.size = 0;
}

static void queue_deinit(struct line_queue *queue)
{
	VECTOR_DEINIT(&queue->lines);
	buffer_deinit(&queue->text);
}

struct buffer *interleaver_begin_line(struct interleaver *interleaver, const struct event *event,
				      uint64_t duration_ns, bool is_wanted)
{
	struct line_queue *queue = &interleaver->waiting;
	struct queued_line line = {
		.time_ns = event->time_ns,
		.duration_ns = duration_ns,
		.due_ns = event->time_ns,
		.offset = queue->text.size,
		.thread = event->thread,
		.function = event->function,
		.type = event->type,
		.is_wanted = is_wanted,
		.in_kernel = event->in_kernel,
	};

	// It is too late to come before its kernel calls, so it comes after them.
	if (interleaver->has_kernel_calls && event->type == EVENT_SYSCALL &&
	    event->time_ns < interleaver->released_ns)
		line.due_ns += event->duration_ns;
	live_names_put_thread(interleaver->names, event->thread, &queue->text);
	line.label_size = (uint32_t)(queue->text.size - line.offset);
	VECTOR_PUSH(&queue->lines, line);
	return &queue->text;
}

void interleaver_end_line(struct interleaver *interleaver)
{
	struct queued_line *line = VECTOR_LAST(&interleaver->waiting.lines);

	line->size = (uint32_t)(interleaver->waiting.text.size - line->offset);
}

static void put_start(struct buffer *out, const struct line_queue *queue,
		      const struct queued_line *line, uint32_t open_calls)
{
	uint32_t depth = open_calls + line->in_syscall;
	uint32_t levels = depth % INDENT_LEVELS;
	size_t spaces = 1 + (size_t)levels * INDENT_WIDTH;

	margin_put(out, line->time_ns, line->duration_ns);
	buffer_put(out, queue->text.bytes + line->offset, line->label_size);
	if (depth > levels) {
		buffer_put_text(out, " [+");
		buffer_put_text(out, format_count(depth - levels).text);
		buffer_put_text(out, "]");
	}
	memset(buffer_reserve(out, spaces), ' ', spaces);
	out->size += spaces;
}

static void put_words(struct buffer *out, const struct line_queue *queue,
		      const struct queued_line *line)
{
	buffer_put(out, queue->text.bytes + line->offset + line->label_size,
		   line->size - line->label_size);
}

static void print_entries(struct line_output *output, struct nesting *nesting, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct queued_line *entry = &nesting->unprinted.lines.items[i];

		put_start(&output->pending, &nesting->unprinted, entry, nesting->depth++);
		put_words(&output->pending, &nesting->unprinted, entry);
		buffer_put_text(&output->pending, " {");
		line_output_end_line(output);
	}
}

static void print_open_calls(struct line_output *output, struct nesting *nesting)
{
	print_entries(output, nesting, nesting->unprinted.lines.count);
	queue_clear(&nesting->unprinted);
}

// A call with nothing shown inside it takes one line, or none.
static void close_unprinted(struct interleaver *interleaver, struct nesting *nesting,
			    const struct line_queue *queue, const struct queued_line *exit)
{
	struct line_queue *unprinted = &nesting->unprinted;
	struct queued_line entry = unprinted->lines.items[--unprinted->lines.count];
	struct buffer *out = &interleaver->output->pending;

	if (!exit->is_wanted) {
		unprinted->text.size = entry.offset;
		return;
	}
	print_entries(interleaver->output, nesting, unprinted->lines.count);
	entry.duration_ns = exit->duration_ns;
	put_start(out, unprinted, &entry, nesting->depth);
	put_words(out, unprinted, &entry);
	buffer_put_text(out, " {}");
	put_words(out, queue, exit);
	line_output_end_line(interleaver->output);
	queue_clear(unprinted);
}

static void print_line(struct interleaver *interleaver, const struct line_queue *queue,
		       const struct queued_line *line, uint32_t depth)
{
	struct buffer *out = &interleaver->output->pending;

	put_start(out, queue, line, depth);
	if (line->type == EVENT_EXIT) {
		buffer_put_text(out, "} ");
		buffer_put_text(out, interleaver->names->functions.items[line->function].name);
	}
	put_words(out, queue, line);
	line_output_end_line(interleaver->output);
}

static void place_line(struct interleaver *interleaver, struct nesting *nesting,
		       const struct line_queue *queue, const struct queued_line *line, bool is_leaf)
{
	if (line->type == EVENT_ENTER) {
		queue_copy_line(&nesting->unprinted, queue, line);
		if (line->is_wanted && !is_leaf)
			print_open_calls(interleaver->output, nesting);
	} else if (line->type != EVENT_EXIT) {
		print_open_calls(interleaver->output, nesting);
		print_line(interleaver, queue, line, nesting->depth);
	} else if (nesting->unprinted.lines.count) {
		close_unprinted(interleaver, nesting, queue, line);
	} else {
		print_line(interleaver, queue, line, --nesting->depth);
	}
}

static void place_deferred(struct interleaver *interleaver, struct nesting *nesting)
{
	VECTOR_FOR_EACH(line, &nesting->deferred.lines)
		place_line(interleaver, nesting, &nesting->deferred, line, false);
	queue_clear(&nesting->deferred);
}

static bool is_user_call(const struct queued_line *line)
{
	return (line->type == EVENT_ENTER || line->type == EVENT_EXIT) && !line->in_kernel;
}

// Returns whether the line belongs under the line of a system call.
static bool follow_kernel(struct nesting *nesting, const struct queued_line *line)
{
	if (nesting->kernel_depth == 0) {
		nesting->in_syscall = line->in_kernel && line->time_ns < nesting->syscall_end_ns;
		if (line->type == EVENT_SYSCALL)
			nesting->syscall_end_ns = line->duration_ns == NO_DURATION
							  ? UINT64_MAX
							  : line->time_ns + line->duration_ns;
		else if (is_user_call(line) || line->type == EVENT_GAP)
			nesting->syscall_end_ns = 0;
	}
	if (line->in_kernel)
		nesting->kernel_depth += line->type == EVENT_ENTER ? 1 : -1;
	return nesting->in_syscall;
}

// `next` is NULL for the last line that is due.
static void release_line(struct interleaver *interleaver, struct queued_line *line,
			 const struct queued_line *next)
{
	if (line->thread == NO_THREAD) {
		print_line(interleaver, &interleaver->waiting, line, 0);
		return;
	}
	while (interleaver->threads.count <= line->thread)
		VECTOR_PUSH(&interleaver->threads, (struct nesting){ 0 });

	struct nesting *nesting = &interleaver->threads.items[line->thread];
	bool is_leaf = next && next->thread == line->thread && next->type == EVENT_EXIT &&
		       next->in_kernel == line->in_kernel;

	if (nesting->kernel_depth && is_user_call(line)) {
		queue_copy_line(&nesting->deferred, &interleaver->waiting, line);
		return;
	}
	line->in_syscall = follow_kernel(nesting, line);
	place_line(interleaver, nesting, &interleaver->waiting, line, is_leaf);
	if (nesting->kernel_depth == 0)
		place_deferred(interleaver, nesting);
}

static int earliest_first(const void *left, const void *right)
{
	const struct queued_line *a = left, *b = right;

	if (a->due_ns != b->due_ns)
		return a->due_ns < b->due_ns ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

void interleaver_release(struct interleaver *interleaver, uint64_t time_ns)
{
	struct line_queue all = interleaver->waiting;
	struct queued_line *lines = all.lines.items;
	size_t due = 0;

	VECTOR_SORT(&all.lines, earliest_first);
	while (due < all.lines.count && lines[due].due_ns < time_ns)
		due++;
	for (size_t i = 0; i < due; i++)
		release_line(interleaver, &lines[i], i + 1 < due ? &lines[i + 1] : NULL);
	for (size_t i = due; i < all.lines.count; i++)
		queue_copy_line(&interleaver->spare, &all, &lines[i]);
	queue_clear(&all);
	interleaver->waiting = interleaver->spare;
	interleaver->spare = all;
	interleaver->released_ns = time_ns;
	if (time_ns == UINT64_MAX)
		VECTOR_FOR_EACH(nesting, &interleaver->threads)
			place_deferred(interleaver, nesting);
}

void interleaver_deinit(struct interleaver *interleaver)
{
	VECTOR_FOR_EACH(nesting, &interleaver->threads) {
		queue_deinit(&nesting->unprinted);
		queue_deinit(&nesting->deferred);
	}
	VECTOR_DEINIT(&interleaver->threads);
	queue_deinit(&interleaver->waiting);
	queue_deinit(&interleaver->spare);
}
