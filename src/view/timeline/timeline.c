// An answer first learns what it can of the chunks in its window, within a budget, and then draws
// each thread from what is known.
#include "view/timeline/timeline.h"

#include <time.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "view/timeline/call_painter.h"
#include "view/timeline/picture_json.h"
#include "view/timeline/track_painter.h"

enum {
	// A merged run ends at another function once it is this wide, which gives a distant view
	// its texture. More threads get wider runs, to keep the answer small.
	RUN_PIXELS = 4,
	RUN_PIXELS_MAX = 32,
	// Waiting for a disk or for a CPU may stretch a budget so many times.
	PATIENCE = 8,
};

#define WAIT_NS_MAX (450 * NS_PER_MS)

const struct timeline_limits timeline_usual_limits = {
	.first_work_ns = 350 * NS_PER_MS,
	.work_ns = 35 * NS_PER_MS,
	.cache_size = 192 << 20,
};

struct view_timeline {
	struct trace *trace;
	struct timeline_limits limits;
	struct chunk_cache cache;
	VECTOR(struct chunk *) wanted;
	struct picture picture;
	bool has_answered;
	uint64_t prepared_ns; // which counts against the first answer's budget
};

struct budget {
	uint64_t work_end_ns, wait_end_ns;
	bool has_progressed;
};

struct error *view_timeline_create(const char *path, uint64_t size, struct view_timeline **timeline)
{
	struct trace *trace;

	TRY(trace_open_part(path, size, &trace));
	*timeline = NEW(struct view_timeline);
	(*timeline)->trace = (*timeline)->cache.trace = trace;
	view_timeline_limit(*timeline, timeline_usual_limits);
	return NULL;
}

void view_timeline_limit(struct view_timeline *timeline, struct timeline_limits limits)
{
	timeline->limits = limits;
	timeline->cache.size_limit = limits.cache_size;
}

const struct trace *view_timeline_trace(const struct view_timeline *timeline)
{
	return timeline->trace;
}

void view_timeline_destroy(struct view_timeline *timeline)
{
	struct picture *picture = &timeline->picture;

	for (size_t i = 0; i < TIMELINE_DEPTH_MAX; i++) {
		VECTOR_DEINIT(&picture->calls.rows[i].items);
		VECTOR_DEINIT(&picture->kernel.rows[i].items);
	}
	for (size_t i = 0; i < TRACKS; i++)
		VECTOR_DEINIT(&picture->tracks[i].items);
	VECTOR_DEINIT(&timeline->wanted);
	chunk_cache_deinit(&timeline->cache);
	trace_destroy(timeline->trace);
	free(timeline);
}

static struct budget budget_of(uint64_t work_ns)
{
	return (struct budget){ clock_ns(CLOCK_THREAD_CPUTIME_ID) + work_ns,
				monotonic_ns() + smaller(work_ns * PATIENCE, WAIT_NS_MAX) };
}

static bool is_spent(const struct budget *budget)
{
	return budget->has_progressed && (monotonic_ns() >= budget->wait_end_ns ||
					  clock_ns(CLOCK_THREAD_CPUTIME_ID) >= budget->work_end_ns);
}

static void list_run(struct view_timeline *timeline, const struct focus *focus,
		     const struct chunk_run *run)
{
	struct chunk_run shown = chunks_in_window(timeline->trace, run, focus->window);

	for (size_t i = 0; i < shown.count; i++)
		if (chunk_cache_need(&timeline->cache, &shown.chunks[i], focus) != NEEDS_NOTHING)
			VECTOR_PUSH(&timeline->wanted, &shown.chunks[i]);
}

static void list_wanted(struct view_timeline *timeline, const struct painting *painting)
{
	timeline->wanted.count = 0;
	for (size_t i = 0; i < painting->request->thread_count; i++) {
		const struct thread_parts *thread =
			&timeline->trace->storage->threads[painting->request->threads[i]];

		list_run(timeline, &painting->focus, &thread->calls);
		list_run(timeline, &painting->focus, &thread->kernel_calls);
		for (size_t kind = 0; kind < KERNEL_KINDS; kind++)
			list_run(timeline, &painting->focus, &thread->kernel[kind]);
	}
}

// Goes through the chunks in ever smaller strides, so that work cut short is spread evenly.
// Returns false if it was.
static bool meet_need(struct view_timeline *timeline, struct painting *painting,
		      enum chunk_need need, struct budget *budget)
{
	struct chunk_cache *cache = &timeline->cache;
	size_t count = timeline->wanted.count, stride = 1;

	while (stride * 2 <= count)
		stride *= 2;
	for (; stride > 0; stride /= 2) {
		for (size_t i = stride - 1; i < count; i += 2 * stride) {
			struct chunk *chunk = timeline->wanted.items[i];

			if (chunk_cache_need(cache, chunk, &painting->focus) != need)
				continue;
			painting->is_hand_to_mouth = cache->size > cache->size_limit;
			if (painting->is_hand_to_mouth || is_spent(budget))
				return false;
			if (need == NEEDS_READING)
				chunk_study_summary(cache, chunk, &painting->focus);
			else
				chunk_study_events(cache, chunk, &painting->focus);
			budget->has_progressed = true;
		}
	}
	return true;
}

// Returns false if the picture will be coarser than it should.
static bool learn(struct view_timeline *timeline, struct painting *painting, uint64_t work_ns)
{
	struct budget budget = budget_of(work_ns);

	chunk_cache_begin_answer(&timeline->cache);
	list_wanted(timeline, painting);
	return (meet_need(timeline, painting, NEEDS_READING, &budget) &&
		meet_need(timeline, painting, NEEDS_DECODING, &budget)) ||
	       painting->is_hand_to_mouth;
}

// Bands have round edges, so that what is known outlasts a scroll through the rows.
static struct level_band band_of(const struct timeline_request *request)
{
	uint32_t first = (uint32_t)smaller(request->first_depth, 2 * CALL_DEPTH_MAX);
	uint32_t last = first + request->depth_count - 1;

	return (struct level_band){ first / SUMMARY_LEVELS * SUMMARY_LEVELS,
				    (last / SUMMARY_LEVELS + 1) * SUMMARY_LEVELS };
}

static struct scale scale_of(const struct timeline_request *request)
{
	uint64_t span_ns = request->window.to_ns - request->window.from_ns;
	uint64_t pixel_ns = span_ns / request->width;
	uint64_t run_pixels = smaller(larger(request->thread_count, RUN_PIXELS), RUN_PIXELS_MAX);

	return (struct scale){ request->window, pixel_ns, larger(2 * span_ns / request->width, 1),
			       smaller(pixel_ns, TIME_NS_MAX / run_pixels) * run_pixels };
}

static void put_thread(struct painting *painting, uint32_t thread, struct picture_json *json)
{
	const struct thread_parts *parts = &json->trace->storage->threads[thread];
	CLEANUP(text_set_deinit) struct text_set texts = { 0 };

	paint_calls(painting, &parts->calls, &painting->picture->calls);
	paint_calls(painting, &parts->kernel_calls, &painting->picture->kernel);
	paint_tracks(painting, thread, &texts);
	picture_json_put(json, thread, painting->picture);
}

static struct painting painting_of(struct view_timeline *timeline,
				   const struct timeline_request *request)
{
	struct time_window window = request->window;

	return (struct painting){
		.request = request,
		.cache = &timeline->cache,
		.focus = { window, (double)(window.to_ns - window.from_ns) / request->width,
			   band_of(request) },
		.scale = scale_of(request),
		.picture = &timeline->picture,
	};
}

bool view_timeline_prepare(struct view_timeline *timeline, const struct timeline_request *request)
{
	struct painting painting = painting_of(timeline, request);
	uint64_t start_ns = monotonic_ns();
	bool is_final = learn(timeline, &painting, timeline->limits.work_ns);

	timeline->prepared_ns += monotonic_ns() - start_ns;
	return is_final;
}

static uint64_t work_for_answer(const struct view_timeline *timeline)
{
	const struct timeline_limits *limits = &timeline->limits;

	if (timeline->has_answered ||
	    timeline->prepared_ns + limits->work_ns > limits->first_work_ns)
		return limits->work_ns;
	return limits->first_work_ns - timeline->prepared_ns;
}

void view_timeline_answer(struct view_timeline *timeline, const struct timeline_request *request,
			  struct buffer *json)
{
	struct time_window window = request->window;
	CLEANUP(picture_json_deinit) struct picture_json writer = { timeline->trace, json };
	struct painting painting = painting_of(timeline, request);
	bool is_final = learn(timeline, &painting, work_for_answer(timeline));

	timeline->has_answered = true;
	buffer_put_u8(json, '{');
	json_put_member(json, "from_ns", window.from_ns);
	json_put_member(json, "to_ns", window.to_ns);
	json_put_member(json, "width", request->width);
	buffer_put_text(json, is_final ? "\"refining\":false," : "\"refining\":true,");
	buffer_put_text(json, "\"threads\":[");
	for (size_t i = 0; i < request->thread_count; i++) {
		buffer_put_text(json, i ? "," : "");
		put_thread(&painting, request->threads[i], &writer);
	}
	buffer_put_text(json, "],");
	picture_json_put_names(&writer);
	buffer_put_u8(json, '}');
}
