// An access is a row of words, stored as the bits in which it differs from the last access of the
// same instruction, or of one that shares its row. Sampled accesses are too random for a branch to
// be predicted, so every word takes the same steps, with its size in bytes kept apart from it.
#include "trace/file/memory_codec.h"

#include "base/memory.h"
#include "trace/file/kernel_chunk.h"

enum {
	PAGE_BITS = 12,
	SIZE_BITS = 4,
	CHECKED_WORDS = WORD_FIELD + 1,   // the others may hold anything
	HEAD_SIZE = 1 + sizeof(uint64_t), // the row, and the sizes
	// A word is moved whole, however few of its bytes count.
	REACH = HEAD_SIZE + MEMORY_WORDS * sizeof(uint64_t),
};

struct memory_history {
	uint64_t rows[MEMORY_HISTORY_ROWS][MEMORY_WORDS];
};

static uint64_t rotate_right(uint64_t value, unsigned bits)
{
	return value >> bits | value << (64 - bits);
}

static uint64_t choose(uint64_t condition, uint64_t if_one, uint64_t if_zero)
{
	return if_zero ^ ((if_one ^ if_zero) & -condition);
}

static uint8_t row_of(uint64_t ip)
{
	return (uint8_t)((ip * UINT64_C(0x9e3779b97f4a7c15) >> 32) % MEMORY_HISTORY_ROWS);
}

// Where one of the first two is absent, it keeps its value.
static inline void spread_access(uint64_t *words, const uint64_t *row,
				 const struct memory_access *access)
{
	uint64_t has_physical = access->physical != 0, has_offset = access->offset != 0;
	uint64_t frame = rotate_right(access->physical - access->address, PAGE_BITS);

	words[WORD_FRAME] = choose(has_physical, frame, row[WORD_FRAME]);
	words[WORD_BASE] = choose(has_offset, access->address - access->offset, row[WORD_BASE]);
	words[WORD_ADDRESS] = access->address;
	words[WORD_LATENCY] = access->latency;
	words[WORD_ISSUE_LATENCY] = access->issue_latency;
	words[WORD_TRANSLATION_LATENCY] = access->translation_latency;
	words[WORD_DATA_SOURCE] = access->data_source;
	words[WORD_KNOWN] = access->known;
	words[WORD_FACTS] = access->facts;
	words[WORD_SHAPE] = (uint64_t)access->sampler << SHAPE_SAMPLER |
			    (uint64_t)access->size << SHAPE_SIZE | has_offset << SHAPE_HAS_OFFSET |
			    has_physical << SHAPE_HAS_PHYSICAL | (uint64_t)access->op << SHAPE_OP |
			    access->level;
	words[WORD_CPU] = (uint32_t)(access->cpu + 1);
	words[WORD_IP] = access->ip;
	words[WORD_TARGET] = access->target;
	words[WORD_SITE] = access->site;
	words[WORD_OBJECT] = (uint32_t)(access->object + 1);
	words[WORD_FIELD] = (uint32_t)(access->field + 1);
}

static inline unsigned top_bit(uint64_t bits)
{
	return 63 ^ (unsigned)__builtin_clzll(bits);
}

// The words before the addresses are narrow, which allows a shorter way.
static inline unsigned size_of_change(enum memory_word word, uint64_t change)
{
	return word < WORD_IP ? (top_bit(change * 2 + 1) + 7) / 8
			      : top_bit(change | 1) / 8 + (change != 0);
}

// Returns the event's size.
static inline size_t put_changes(uint8_t *head, uint64_t *row, const uint64_t *words)
{
	uint8_t *out = head + HEAD_SIZE;
	uint64_t sizes = 0;

#pragma GCC unroll 16
	for (unsigned word = 0; word < MEMORY_WORDS; word++) {
		uint64_t change = row[word] ^ words[word];
		uint64_t size = size_of_change(word, change);

		row[word] = words[word];
		memcpy(out, &change, sizeof(change));
		out += size;
		sizes |= size << word * SIZE_BITS;
	}
	memcpy(head + 1, &sizes, sizeof(sizes));
	return (size_t)(out - head);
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
	uint8_t *head = buffer_reserve(&draft->fields, REACH);
	uint64_t words[MEMORY_WORDS];

	head[0] = row_of(access->ip);

	uint64_t *row = history->rows[head[0]];

	spread_access(words, row, access);
	draft->fields.size += put_changes(head, row, words);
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

#define BYTES(count) (UINT64_MAX >> (64 - 8 * (count)))

static inline uint64_t sizes_in(const uint8_t *head)
{
	uint64_t sizes;

	memcpy(&sizes, head + 1, sizeof(sizes));
	return sizes;
}

// Returns the event's size, or SIZE_MAX if a word's is over 8.
static inline size_t size_of_event(const uint8_t *head)
{
	const uint64_t nibbles = UINT64_C(0x1111111111111111), bytes = UINT64_C(0x0101010101010101);
	uint64_t sizes = sizes_in(head);

	if (sizes >> 3 & (sizes >> 2 | sizes >> 1 | sizes) & nibbles)
		return SIZE_MAX;
	return HEAD_SIZE +
	       (((sizes & bytes * 15) + (sizes >> SIZE_BITS & bytes * 15)) * bytes >> 56);
}

// Updates the first `count` words of the event's row, and returns how far that has read.
static inline __attribute__((always_inline)) size_t apply_changes(const uint8_t *head,
								  uint64_t *row, unsigned count)
{
	static const uint64_t masks[] = { 0,        BYTES(1), BYTES(2), BYTES(3), BYTES(4),
					  BYTES(5), BYTES(6), BYTES(7), BYTES(8) };
	const uint8_t *in = head + HEAD_SIZE;
	uint64_t sizes = sizes_in(head), change;

#pragma GCC unroll 16
	for (unsigned word = 0; word < count; word++) {
		uint64_t size = sizes >> word * SIZE_BITS & 15;

		memcpy(&change, in, sizeof(change));
		row[word] ^= change & masks[size];
		in += size;
	}
	return (size_t)(in - head);
}

// Returns the next event with REACH bytes that may be read, which near the end are `spare`'s.
static inline const uint8_t *next_head(const struct cursor *in, uint8_t *spare)
{
	if (cursor_left(in) >= REACH)
		return in->next;
	return memcpy(memset(spare, 0, REACH), in->next, cursor_left(in));
}

static uint64_t *row_at(struct kernel_chunk *loaded, uint8_t number)
{
	return ((struct memory_history *)loaded->bytes)->rows[number];
}

_Static_assert(MEMORY_LEVELS == 1 << SHAPE_OP, "every level that fits is one");

static inline bool is_in_range(const uint64_t *row, const struct chunk_header *header)
{
	uint64_t op = row[WORD_SHAPE] >> SHAPE_OP & 7;

	return row[WORD_SHAPE] >> SHAPE_SAMPLER < header->samplers &&
	       row[WORD_SITE] < header->sites && row[WORD_OBJECT] <= header->objects &&
	       row[WORD_FIELD] <= header->fields &&
	       (header->kind == CHUNK_BRANCHES ? op == MEMORY_OP_BRANCH : op < MEMORY_OP_BRANCH);
}

struct error *memory_skim(struct kernel_chunk *loaded)
{
	struct cursor *in = &loaded->columns.fields;
	uint8_t spare[REACH];

	for (uint32_t left = loaded->header->count; left; left--) {
		const uint8_t *head = next_head(in, spare);
		size_t size = size_of_event(head);

		if (size > cursor_left(in) || head[0] >= MEMORY_HISTORY_ROWS)
			return cursor_error(in, "an access is malformed");

		uint64_t *row = row_at(loaded, head[0]);

		apply_changes(head, row, CHECKED_WORDS);
		if (!is_in_range(row, loaded->header))
			return cursor_error(in, "an access is out of range");
		in->next += size;
	}
	return NULL;
}

static void fill_access(struct memory_access *access, const uint64_t *row)
{
	uint64_t shape = row[WORD_SHAPE], address = row[WORD_ADDRESS];

	access->ip = row[WORD_IP];
	access->address = address;
	access->physical = choose(shape >> SHAPE_HAS_PHYSICAL & 1,
				  address + rotate_right(row[WORD_FRAME], 64 - PAGE_BITS), 0);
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
	access->offset = choose(shape >> SHAPE_HAS_OFFSET & 1, address - row[WORD_BASE], 0);
}

struct error *memory_decode(struct kernel_chunk *loaded, struct event *event)
{
	struct cursor *in = &loaded->columns.fields;
	uint8_t spare[REACH];
	const uint8_t *head = next_head(in, spare);
	uint64_t *row = row_at(loaded, head[0]);

	in->next += apply_changes(head, row, MEMORY_WORDS);
	fill_access(&loaded->memory, row);
	event->memory = &loaded->memory;
	return NULL;
}
