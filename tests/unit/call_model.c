#include "call_model.h"

#include "base/memory.h"
#include "unit.h"

static struct event *add_event(struct call_model *model, uint64_t after_ns, enum event_type type)
{
	model->now_ns += after_ns;
	return VECTOR_PUSH(&model->events, (struct event){ .time_ns = model->now_ns,
							   .thread = 7,
							   .depth = (uint32_t)model->open.count,
							   .type = (uint8_t)type });
}

void model_enter(struct call_model *model, uint64_t after_ns, uint32_t function,
		 uint64_t earlier_ns)
{
	struct event *event = add_event(model, after_ns, EVENT_ENTER);
	size_t parent = model->open.count ? *VECTOR_LAST(&model->open) : NO_CALL;

	event->function = function;
	event->resumed = earlier_ns;
	event->earlier_ns = earlier_ns;
	VECTOR_PUSH(&model->open, model->calls.count);
	VECTOR_PUSH(&model->calls,
		    (struct model_call){ .enter = model->events.count - 1, .parent = parent });
}

void model_exit(struct call_model *model, uint64_t after_ns, enum exit_how how)
{
	struct model_call *call = &model->calls.items[model->open.items[--model->open.count]];
	struct event *event = add_event(model, after_ns, EVENT_EXIT);
	const struct event *enter = &model->events.items[call->enter];

	event->function = enter->function;
	event->how = (uint8_t)how;
	event->earlier_ns = enter->earlier_ns;
	event->duration_ns = event->time_ns - enter->time_ns - call->stalled_ns;
	call->exit = model->events.count - 1;
	if (call->parent != NO_CALL)
		model->calls.items[call->parent].callees_ns += event->duration_ns;
}

void model_stall(struct call_model *model, uint64_t after_ns, uint64_t duration_ns)
{
	add_event(model, after_ns, EVENT_STALL)->duration_ns = duration_ns;
	model->now_ns += duration_ns;
	VECTOR_FOR_EACH(call, &model->open)
		model->calls.items[*call].stalled_ns += duration_ns;
}

static void add_random_event(struct call_model *model, uint64_t *seed)
{
	static const enum exit_how ways[] = { EXIT_RETURN, EXIT_RETURN, EXIT_TAIL, EXIT_UNWOUND,
					      EXIT_SWITCHED };
	static const struct gap gap = { 3, "made up" };
	uint64_t choice = random_below(seed, 100), after_ns = random_below(seed, 12);
	uint32_t function = (uint32_t)random_below(seed, MODEL_FUNCTIONS);

	if (choice < 8) {
		model_stall(model, after_ns, random_below(seed, 200));
	} else if (choice < 11) {
		add_event(model, after_ns, EVENT_GAP)->gap = &gap;
	} else if (choice < 15) {
		model_enter(model, after_ns, function, 0);
		model_exit(model, 0, EXIT_UNTIMED);
	} else if (choice < 20) {
		model_enter(model, after_ns, function, 1 + random_below(seed, 60));
	} else if (choice < 56 || !model->open.count) {
		model_enter(model, after_ns, function, 0);
	} else {
		model_exit(model, after_ns, ways[random_below(seed, ARRAY_LENGTH(ways))]);
	}
}

static bool subtree_is_kept(const struct call_model *model, size_t call)
{
	uint32_t levels = 0, levels_from_root = 0;

	for (; call != NO_CALL; call = model->calls.items[call].parent) {
		uint32_t function = model->events.items[model->calls.items[call].enter].function;

		levels++;
		if (model->excluded[function])
			return false;
		if (!model->rules.included || model->included[function])
			levels_from_root = levels;
	}
	return levels_from_root && levels_from_root <= model->rules.max_depth;
}

static void mark_kept(struct call_model *model)
{
	for (size_t i = 0; i < model->calls.count; i++) {
		const struct event *exit = &model->events.items[model->calls.items[i].exit];

		if (exit->earlier_ns + exit->duration_ns < model->least_ns)
			continue;
		for (size_t call = i; call != NO_CALL && subtree_is_kept(model, call);
		     call = model->calls.items[call].parent)
			model->calls.items[call].kept = true;
	}
}

void model_randomise(struct call_model *model, uint64_t seed)
{
	for (uint64_t left = random_below(&seed, 1200); left; left--)
		add_random_event(model, &seed);
	while (model->open.count)
		model_exit(model, 0, EXIT_UNFINISHED);

	model->included[random_below(&seed, MODEL_FUNCTIONS)] = true;
	model->excluded[random_below(&seed, MODEL_FUNCTIONS)] = random_below(&seed, 2);
	model->rules.included = random_below(&seed, 2) ? model->included : NULL;
	model->rules.excluded = model->excluded;
	model->rules.max_depth =
		random_below(&seed, 2) ? 1 + (uint32_t)random_below(&seed, 6) : UINT32_MAX;
	model->least_ns = random_below(&seed, 3)
				  ? random_below(&seed, UINT64_C(4) << random_below(&seed, 10))
				  : 0;
	mark_kept(model);
}

struct model_stream {
	struct event_stream stream;
	const struct call_model *model;
	size_t done;
	uint64_t seed;
	struct event *batch;
};

// Each batch is a fresh allocation, so that a sanitizer sees one used for too long.
static size_t next_batch(struct event_stream *stream, const struct event **events)
{
	struct model_stream *source = (struct model_stream *)stream;
	size_t left = source->model->events.count - source->done;
	size_t count = 1 + random_below(&source->seed, 40);

	if (count > left)
		count = left;
	free(source->batch);
	*events = source->batch = xcalloc(count + 1, sizeof(struct event));
	for (size_t i = 0; i < count; i++)
		source->batch[i] = source->model->events.items[source->done++];
	return count;
}

static void destroy_stream(struct event_stream *stream)
{
	free(((struct model_stream *)stream)->batch);
	free(stream);
}

struct event_stream *model_stream_create(const struct call_model *model)
{
	struct model_stream *source = NEW(struct model_stream);

	*source = (struct model_stream){ .stream = { next_batch, destroy_stream }, .model = model };
	return &source->stream;
}

struct event_stream *model_filtered_stream_create(struct call_model *model, bool mark_hidden)
{
	model->rules.mark_hidden = mark_hidden;

	struct event_stream *stream =
		subtree_filter_create(model_stream_create(model), &model->rules);

	return model->least_ns ? duration_filter_create(stream, model->least_ns, mark_hidden)
			       : stream;
}

void model_deinit(struct call_model *model)
{
	VECTOR_DEINIT(&model->events);
	VECTOR_DEINIT(&model->calls);
	VECTOR_DEINIT(&model->open);
}
