#include "trace/packed_values.h"

#include "trace/format.h"

enum {
	SIZE_BYTES_MAX = 10,
};

static bool has_text(enum value_state state)
{
	return state == VALUE_TEXT || state == VALUE_TRUNCATED;
}

void values_pack(struct buffer *entries, uint32_t field, struct value value)
{
	uint8_t *out = buffer_reserve(entries, 3 * (size_t)LEB_BYTES_MAX);

	out = store_uleb(store_uleb(store_uleb(out, field), value.state), value.bits);
	entries->size = (size_t)(out - entries->bytes);
	if (has_text(value.state))
		buffer_put_string(entries, value.text);
}

static struct error *read_entry(struct cursor *in, uint64_t *field, struct value *value)
{
	uint64_t state;

	TRY(cursor_uleb_at_most(in, SIGNATURE_FIELDS_MAX - 1, field));
	TRY(cursor_uleb_at_most(in, VALUE_STATES - 1, &state));
	*value = (struct value){ state };
	TRY(cursor_uleb(in, &value->bits));
	return has_text(state) ? cursor_string(in, &value->text) : NULL;
}

uint64_t value_totals_sum(const struct value_totals *totals)
{
	uint64_t sum = 0;

	for (size_t state = 0; state < VALUE_STATES; state++)
		sum += totals->by_state[state];
	return sum;
}

uint64_t value_totals_unread(const struct value_totals *totals)
{
	return totals->by_state[VALUE_UNKNOWN] + totals->by_state[VALUE_UNREAD];
}

struct error *values_check(struct cursor entries, struct value_totals *totals)
{
	for (uint64_t least = 0, field; cursor_left(&entries); least = field + 1) {
		struct value value;

		TRY(read_entry(&entries, &field, &value));
		if (field < least)
			return error_new("its values are out of order");
		totals->by_state[value.state]++;
	}
	return NULL;
}

struct value_reader values_open(const struct packed_values *values)
{
	const uint8_t *next = (const uint8_t *)values;
	uint64_t size = 0;

	// No cursor serves here, as nothing says where the size itself ends.
	for (unsigned i = 0, more = next != NULL; more; i++, next++) {
		size |= i < SIZE_BYTES_MAX ? (uint64_t)(*next & 0x7f) << 7 * i : 0;
		more = *next & 0x80;
	}
	return (struct value_reader){ cursor_over(next, size, "values") };
}

struct value values_read(struct value_reader *reader, uint32_t field)
{
	while (cursor_left(&reader->entries)) {
		struct cursor rest = reader->entries;
		struct value value = { VALUE_UNKNOWN };
		uint64_t found = UINT64_MAX;

		error_free(read_entry(&rest, &found, &value));
		if (found > field)
			break;
		reader->entries = rest;
		if (found == field)
			return value;
	}
	return (struct value){ VALUE_UNKNOWN };
}

struct value values_result(const struct packed_values *values)
{
	struct value_reader reader = values_open(values);

	return values_read(&reader, RESULT_FIELD);
}

const uint8_t *values_end(const struct packed_values *values)
{
	struct cursor entries = values_open(values).entries;

	return entries.next + cursor_left(&entries);
}

struct packed_values *values_join_before(const struct packed_values *low,
					 const struct packed_values *high, const void *bytes,
					 size_t size)
{
	const struct cursor parts[] = { values_open(low).entries, values_open(high).entries };
	struct buffer joined = { 0 };

	buffer_put_uleb(&joined, cursor_left(&parts[0]) + cursor_left(&parts[1]));
	for (size_t i = 0; i < 2; i++)
		if (cursor_left(&parts[i]))
			buffer_put(&joined, parts[i].next, cursor_left(&parts[i]));
	buffer_put(&joined, bytes, size);
	return (struct packed_values *)joined.bytes;
}

struct packed_values *values_join(const struct packed_values *low, const struct packed_values *high)
{
	return values_join_before(low, high, NULL, 0);
}

const struct packed_values *value_store_keep(struct value_store *store, struct packed_values *copy)
{
	return *VECTOR_PUSH(&store->copies, copy);
}

void value_store_deinit(struct value_store *store)
{
	VECTOR_FOR_EACH(copy, &store->copies)
		free(*copy);
	VECTOR_DEINIT(&store->copies);
}
