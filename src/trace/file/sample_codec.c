#include "trace/file/sample_codec.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "trace/file/kernel_chunk.h"

// A chunk's frames are numbered from 1, and 0 is the caller of the outermost.
struct tree_frame {
	uint64_t address;
	uint32_t function, caller;
};

// What fields are stored as changes from.
struct sample_history {
	uint64_t period;
	uint64_t addresses[ADDRESS_HISTORY_ROWS];
};

struct sample_encoder {
	struct sample_history history;
	VECTOR(struct tree_frame) tree;
	struct map number_of_hash;
};

struct sample_decoder {
	struct sample_history history;
	uint32_t defined;
	struct tree_frame tree[]; // and then room for one stack
};

static uint64_t *last_address(struct sample_history *history, uint32_t function)
{
	return &history->addresses[function % ADDRESS_HISTORY_ROWS];
}

static uint64_t hash_of(uint32_t caller, const struct sample_frame *frame)
{
	return frame->address * UINT64_C(0x9e3779b97f4a7c15) +
	       ((uint64_t)frame->function << 32 | caller);
}

// Returns 0 if it is new. A frame whose hash another took is merely defined again.
static uint32_t find_frame(const struct sample_encoder *encoder, uint32_t caller,
			   const struct sample_frame *frame)
{
	const uint64_t *number = map_find(&encoder->number_of_hash, hash_of(caller, frame));
	const struct tree_frame *known = number ? &encoder->tree.items[*number - 1] : NULL;

	return known && known->caller == caller && known->function == frame->function &&
			       known->address == frame->address
		       ? (uint32_t)*number
		       : 0;
}

static uint32_t define_frame(struct kernel_draft *draft, uint32_t caller,
			     const struct sample_frame *frame)
{
	struct sample_encoder *encoder = draft->state;
	uint64_t *address = last_address(&encoder->history, frame->function);

	buffer_put_uleb(&draft->fields, frame->function);
	buffer_put_sleb(&draft->fields, (int64_t)(frame->address - *address));
	*address = frame->address;
	draft->header.functions = (uint32_t)larger(draft->header.functions, frame->function + 1);
	VECTOR_PUSH(&encoder->tree, (struct tree_frame){ frame->address, frame->function, caller });
	*map_insert(&encoder->number_of_hash, hash_of(caller, frame)) = ++draft->header.frames;
	return draft->header.frames;
}

static void put_stack(struct kernel_draft *draft, const struct sample *sample)
{
	uint32_t left = sample->frame_count, known = 0;

	for (uint32_t next;
	     left && (next = find_frame(draft->state, known, &sample->frames[left - 1])); left--)
		known = next;
	buffer_put_uleb(&draft->fields, known);
	buffer_put_uleb(&draft->fields, left);
	while (left--)
		known = define_frame(draft, known, &sample->frames[left]);
}

void sample_encode(struct kernel_draft *draft, const struct event *event)
{
	const struct sample *sample = event->sample;
	struct sample_encoder *encoder =
		draft->state ?: (draft->state = NEW(struct sample_encoder));
	struct buffer *out = &draft->fields;
	int64_t ip_change = (int64_t)(sample->ip - sample->frames[0].address);
	int64_t period_change = (int64_t)(sample->period - encoder->history.period);

	buffer_put_u8(out, (sample->truncated ? SAMPLE_TRUNCATED : 0) |
				   (period_change ? SAMPLE_HAS_PERIOD : 0) |
				   (ip_change ? SAMPLE_HAS_IP : 0));
	buffer_put_uleb(out, sample->counter);
	buffer_put_uleb(out, (uint32_t)(sample->cpu + 1));
	if (period_change)
		buffer_put_sleb(out, period_change);
	if (ip_change)
		buffer_put_sleb(out, ip_change);
	put_stack(draft, sample);
	encoder->history.period = sample->period;
	draft->header.counters = (uint32_t)larger(draft->header.counters, sample->counter + 1);
	draft->state_size = sizeof(*encoder) + encoder->tree.capacity * sizeof(struct tree_frame) +
			    encoder->number_of_hash.capacity * sizeof(struct map_entry);
}

void sample_encoder_destroy(void *state)
{
	struct sample_encoder *encoder = state;

	VECTOR_DEINIT(&encoder->tree);
	map_deinit(&encoder->number_of_hash);
	free(encoder);
}

size_t sample_decoder_size(const struct chunk_header *header)
{
	return sizeof(struct sample_decoder) + header->frames * sizeof(struct tree_frame) +
	       smaller(header->frames, SAMPLE_FRAMES_MAX) * sizeof(struct sample_frame);
}

static struct sample_decoder *decoder_of(struct kernel_chunk *loaded)
{
	return (struct sample_decoder *)loaded->bytes;
}

static struct error *read_below(struct cursor *in, uint32_t limit, uint32_t *number)
{
	TRY(cursor_uleb32_at_most(in, UINT32_MAX, number));
	return *number < limit ? NULL : cursor_error(in, "%u is out of range", *number);
}

static struct error *read_change(struct cursor *in, bool is_present, uint64_t *value)
{
	int64_t change = 0;

	if (is_present)
		TRY(cursor_sleb(in, &change));
	*value += (uint64_t)change;
	return NULL;
}

static struct error *read_new_frames(struct kernel_chunk *loaded, uint32_t *innermost)
{
	struct sample_decoder *decoder = decoder_of(loaded);
	struct cursor *in = &loaded->columns.fields;
	uint32_t count, function;

	TRY(cursor_uleb32_at_most(in, decoder->defined, innermost));
	TRY(cursor_uleb32_at_most(in, loaded->header->frames - decoder->defined, &count));
	while (count--) {
		TRY(read_below(in, loaded->header->functions, &function));

		uint64_t *address = last_address(&decoder->history, function);

		TRY(read_change(in, true, address));
		decoder->tree[decoder->defined] =
			(struct tree_frame){ *address, function, *innermost };
		*innermost = ++decoder->defined;
	}
	return *innermost ? NULL : cursor_error(in, "a sample has no frame");
}

static struct error *read_stack(struct kernel_chunk *loaded, struct sample *sample)
{
	const struct tree_frame *tree = decoder_of(loaded)->tree;
	struct sample_frame *frames = (struct sample_frame *)&tree[loaded->header->frames];
	uint32_t number;

	TRY(read_new_frames(loaded, &number));
	for (; number; number = tree[number - 1].caller) {
		if (sample->frame_count == SAMPLE_FRAMES_MAX)
			return error_new("a stack is too deep");
		frames[sample->frame_count++] = (struct sample_frame){ tree[number - 1].address,
								       tree[number - 1].function };
	}
	sample->frames = frames;
	sample->ip += frames[0].address;
	return NULL;
}

struct error *sample_decode(struct kernel_chunk *loaded, struct event *event)
{
	struct sample_history *history = &decoder_of(loaded)->history;
	struct cursor *in = &loaded->columns.fields;
	struct sample *sample = &loaded->sample;
	uint8_t flags;

	*sample = (struct sample){ 0 };
	event->sample = sample;
	TRY(cursor_u8(in, &flags));
	TRY(read_below(in, loaded->header->counters, &sample->counter));
	TRY(cursor_uleb32_at_most(in, UINT32_MAX, &sample->cpu));
	TRY(read_change(in, flags & SAMPLE_HAS_PERIOD, &history->period));
	TRY(read_change(in, flags & SAMPLE_HAS_IP, &sample->ip));
	sample->cpu--;
	sample->period = history->period;
	sample->truncated = flags & SAMPLE_TRUNCATED;
	return read_stack(loaded, sample);
}
