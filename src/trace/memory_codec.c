// An access is a row of words, stored as its changes from the last access of the same instruction,
// or of one that shares its row. Most of them then stay the same.
#include "trace/memory_codec.h"

#include "base/memory.h"
#include "trace/kernel_chunk.h"

enum {
	PAGE_BITS = 12,
	HEAD_SIZE = 3, // the row, and which words change
};

struct memory_history {
	uint64_t rows[MEMORY_HISTORY_ROWS][MEMORY_WORDS];
};

static uint64_t rotate_right(uint64_t value, unsigned bits)
{
	return value >> bits | value << (64 - bits);
}

static uint8_t row_of(uint64_t ip)
{
	return (uint8_t)((ip * UINT64_C(0x9e3779b97f4a7c15) >> 32) % MEMORY_HISTORY_ROWS);
}

struct row_change {
	uint64_t *row;
	uint8_t *out;
	uint16_t changed;
};

static inline void put_word(struct row_change *change, enum memory_word word, uint64_t value)
{
	uint64_t step = value - change->row[word];

	if (!step)
		return;
	change->row[word] = value;
	change->changed |= (uint16_t)(1U << word);
	change->out = store_uleb(change->out, step << 1 ^ (uint64_t)((int64_t)step >> 63));
}

static inline void put_words(struct row_change *change, const struct memory_access *access)
{
	bool has_physical = access->physical, has_offset = access->offset;

	put_word(change, WORD_ADDRESS, access->address);
	put_word(change, WORD_LATENCY, access->latency);
	put_word(change, WORD_ISSUE_LATENCY, access->issue_latency);
	put_word(change, WORD_TRANSLATION_LATENCY, access->translation_latency);
	if (has_physical)
		put_word(change, WORD_FRAME,
			 rotate_right(access->physical - access->address, PAGE_BITS));
	put_word(change, WORD_DATA_SOURCE, access->data_source);
	put_word(change, WORD_KNOWN, access->known);
	put_word(change, WORD_FACTS, access->facts);
	put_word(change, WORD_SHAPE,
		 (uint64_t)access->sampler << SHAPE_SAMPLER | (uint64_t)access->size << SHAPE_SIZE |
			 (uint64_t)has_offset << SHAPE_HAS_OFFSET |
			 (uint64_t)has_physical << SHAPE_HAS_PHYSICAL |
			 (uint64_t)access->op << SHAPE_OP | access->level);
	put_word(change, WORD_CPU, (uint32_t)(access->cpu + 1));
	put_word(change, WORD_IP, access->ip);
	put_word(change, WORD_TARGET, access->target);
	put_word(change, WORD_SITE, access->site);
	put_word(change, WORD_OBJECT, (uint32_t)(access->object + 1));
	put_word(change, WORD_FIELD, (uint32_t)(access->field + 1));
	if (has_offset)
		put_word(change, WORD_BASE, access->address - access->offset);
}

static void raise_to(uint32_t *limit, uint32_t count)
{
	*limit = count > *limit ? count : *limit;
}

void memory_encode(struct kernel_draft *draft, const struct event *event)
{
	const struct memory_access *access = event->memory;
	struct memory_history *history =
		draft->state ?: (draft->state = NEW(struct memory_history));
	uint8_t *head = buffer_reserve(&draft->fields, HEAD_SIZE + MEMORY_WORDS * LEB_BYTES_MAX);
	uint8_t row = row_of(access->ip);
	struct row_change change = { history->rows[row], head + HEAD_SIZE };

	put_words(&change, access);
	head[0] = row;
	memcpy(head + 1, &change.changed, sizeof(change.changed));
	draft->fields.size += (size_t)(change.out - head);
	draft->state_size = sizeof(*history);
	raise_to(&draft->header.samplers, access->sampler + 1);
	raise_to(&draft->header.sites, access->site + 1);
	raise_to(&draft->header.objects, access->object + 1);
	raise_to(&draft->header.fields, access->field + 1);
}

size_t memory_decoder_size(const struct chunk_header *header)
{
	return sizeof(struct memory_history);
}

// `cursor_uleb` without its cost. Returns NULL if the number is cut short or too long.
static inline const uint8_t *load_uleb(const uint8_t *in, const uint8_t *end, uint64_t *number)
{
	uint64_t value = 0;

	for (unsigned shift = 0; in != end && shift < 64; shift += 7) {
		value |= (uint64_t)(*in & 0x7f) << shift;
		if (*in++ < 0x80) {
			*number = value;
			return in;
		}
	}
	return NULL;
}

// Returns NULL if the event is not sound.
static const uint64_t *read_row(struct kernel_chunk *loaded)
{
	struct cursor *fields = &loaded->columns.fields;
	const uint8_t *in = fields->next, *end = fields->end;

	if (cursor_left(fields) < HEAD_SIZE || in[0] >= MEMORY_HISTORY_ROWS)
		return NULL;

	uint64_t *row = ((struct memory_history *)loaded->bytes)->rows[in[0]];
	unsigned changed = in[1] | (unsigned)in[2] << 8;

	for (in += HEAD_SIZE; changed; changed &= changed - 1) {
		uint64_t step;

		in = load_uleb(in, end, &step);
		if (!in)
			return NULL;
		row[__builtin_ctz(changed)] += step >> 1 ^ -(step & 1);
	}
	fields->next = in;
	return row;
}

static void fill_access(struct memory_access *access, const uint64_t *row)
{
	uint64_t shape = row[WORD_SHAPE], address = row[WORD_ADDRESS];

	access->ip = row[WORD_IP];
	access->address = address;
	access->physical = shape >> SHAPE_HAS_PHYSICAL & 1
				   ? address + rotate_right(row[WORD_FRAME], 64 - PAGE_BITS)
				   : 0;
	access->target = row[WORD_TARGET];
	access->data_source = row[WORD_DATA_SOURCE];
	access->latency = (uint32_t)row[WORD_LATENCY];
	access->issue_latency = (uint32_t)row[WORD_ISSUE_LATENCY];
	access->translation_latency = (uint32_t)row[WORD_TRANSLATION_LATENCY];
	access->known = (uint32_t)row[WORD_KNOWN];
	access->facts = (uint32_t)row[WORD_FACTS];
	access->cpu = (uint32_t)row[WORD_CPU] - 1;
	access->level = shape & 7;
	access->op = shape >> SHAPE_OP & 7;
	access->size = (uint8_t)(shape >> SHAPE_SIZE);
	access->sampler = (uint32_t)(shape >> SHAPE_SAMPLER);
	access->site = (uint32_t)row[WORD_SITE];
	access->object = (uint32_t)row[WORD_OBJECT] - 1;
	access->field = (uint32_t)row[WORD_FIELD] - 1;
	access->offset = shape >> SHAPE_HAS_OFFSET & 1 ? address - row[WORD_BASE] : 0;
}

_Static_assert(MEMORY_LEVELS == 1 << SHAPE_OP, "every level that fits is one");

struct error *memory_decode(struct kernel_chunk *loaded, struct event *event)
{
	const struct chunk_header *header = loaded->header;
	struct memory_access *access = &loaded->memory;
	const uint64_t *row = read_row(loaded);

	if (!row)
		return cursor_error(&loaded->columns.fields, "an access is malformed");
	fill_access(access, row);
	event->memory = access;
	if (access->sampler >= header->samplers || access->site >= header->sites ||
	    access->object + 1 > header->objects || access->field + 1 > header->fields ||
	    access->op >= MEMORY_OPS ||
	    (access->op == MEMORY_OP_BRANCH) != (event->type == EVENT_BRANCH))
		return cursor_error(&loaded->columns.fields, "an access is out of range");
	return NULL;
}
