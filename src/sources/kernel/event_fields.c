#include "sources/kernel/event_fields.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "trace/syscall.h"

enum {
	NESTING_LIMIT = 16
};

struct event_decoder {
	struct buffer *fields;
	const struct btf *types;
	const uint8_t *bytes;
	size_t size;
	struct buffer field; // its name, a NUL and its text
};

// A member, or an element of an array.
struct place {
	uint32_t type;
	uint64_t first_bit;
	uint32_t bits; // of a bit field, or 0
};

static void event_decoder_deinit(struct event_decoder *decoder)
{
	buffer_deinit(&decoder->field);
}

static const struct btf_type *plain_type(const struct event_decoder *decoder, uint32_t type)
{
	int plain = btf__resolve_type(decoder->types, type);

	return btf__type_by_id(decoder->types, plain < 0 ? 0 : (uint32_t)plain);
}

static bool fits(const struct event_decoder *decoder, struct place place)
{
	int64_t size = btf__resolve_size(decoder->types, place.type);

	return size >= 0 &&
	       place.first_bit + (place.bits ?: (uint64_t)size * 8) <= decoder->size * 8;
}

static uint64_t read_bits(const struct event_decoder *decoder, uint64_t first, uint32_t count,
			  bool is_signed)
{
	unsigned __int128 window = 0;

	memcpy(&window, decoder->bytes + first / 8, (first % 8 + count + 7) / 8);
	uint64_t high = (uint64_t)(window >> first % 8) << (64 - count);

	return is_signed ? (uint64_t)((int64_t)high >> (64 - count)) : high >> (64 - count);
}

static const char *enumerator_name(const struct event_decoder *decoder, const struct btf_type *type,
				   uint64_t value)
{
	for (uint16_t i = 0; btf_is_enum(type) && i < btf_vlen(type); i++)
		if ((uint32_t)btf_enum(type)[i].val == (uint32_t)value)
			return btf__name_by_offset(decoder->types, btf_enum(type)[i].name_off);
	for (uint16_t i = 0; btf_is_enum64(type) && i < btf_vlen(type); i++)
		if (btf_enum64_value(&btf_enum64(type)[i]) == value)
			return btf__name_by_offset(decoder->types, btf_enum64(type)[i].name_off);
	return NULL;
}

static enum capture_slot put_scalar(struct event_decoder *decoder, struct place place)
{
	const struct btf_type *type = plain_type(decoder, place.type);
	uint32_t bits = place.bits ?: (uint32_t)btf__resolve_size(decoder->types, place.type) * 8;
	uint8_t encoding = btf_is_int(type) ? btf_int_encoding(type) : 0;
	bool is_signed = encoding & BTF_INT_SIGNED || (btf_is_any_enum(type) && btf_kflag(type));
	char text[32];

	if (!bits || bits > 64 ||
	    !(btf_is_int(type) || btf_is_any_enum(type) || btf_is_ptr(type))) {
		buffer_put_text(&decoder->field, "?");
		return SLOT_WORD_FIELD;
	}
	uint64_t value = read_bits(decoder, place.first_bit, bits, is_signed);
	const char *word = encoding & BTF_INT_BOOL ? (value ? "true" : "false")
						   : enumerator_name(decoder, type, value);

	if (btf_is_ptr(type))
		snprintf(text, sizeof(text), "0x%" PRIx64, value);
	else
		snprintf(text, sizeof(text), is_signed ? "%" PRId64 : "%" PRIu64, value);
	buffer_put_text(&decoder->field, word ?: text);
	return word || btf_is_ptr(type) ? SLOT_WORD_FIELD : SLOT_NUMBER_FIELD;
}

static struct capture put_array(struct event_decoder *decoder, const struct btf_array *array,
				uint64_t first_bit)
{
	const struct btf_type *element = plain_type(decoder, array->type);
	const char *start = (const char *)decoder->bytes + first_bit / 8;
	uint64_t step = (uint64_t)btf__resolve_size(decoder->types, array->type) * 8;

	if (strcmp(btf__name_by_offset(decoder->types, element->name_off), "char") == 0) {
		size_t length = strnlen(start, array->nelems);

		buffer_put(&decoder->field, start, length);
		// The kernel's helpers cut a string to fit with its NUL.
		return (struct capture){ SLOT_TEXT_FIELD, length && length + 1 == array->nelems
								  ? CAPTURE_TRUNCATED
								  : CAPTURE_WHOLE };
	}
	buffer_put_text(&decoder->field, "[");
	for (uint32_t i = 0; step && i < array->nelems; i++) {
		buffer_put_text(&decoder->field, i ? ", " : "");
		put_scalar(decoder, (struct place){ array->type, first_bit + i * step });
	}
	buffer_put_text(&decoder->field, "]");
	return (struct capture){ SLOT_WORD_FIELD };
}

static void add_field(struct event_decoder *decoder, const char *name, struct place place)
{
	const struct btf_type *type = plain_type(decoder, place.type);
	struct capture capture = { 0 };

	decoder->field.size = 0;
	buffer_put_string(&decoder->field, name);
	if (btf_is_array(type))
		capture = put_array(decoder, btf_array(type), place.first_bit);
	else
		capture.slot = put_scalar(decoder, place);
	capture.bytes = decoder->field.bytes;
	capture.size = (uint32_t)decoder->field.size;
	captures_put(decoder->fields, capture);
}

// The members of a nested struct are named "outer.inner".
static void add_fields(struct event_decoder *decoder, const char *name, struct place place,
		       int nesting)
{
	const struct btf_type *type = plain_type(decoder, place.type);

	if (!fits(decoder, place) || nesting > NESTING_LIMIT)
		return;
	if (!btf_is_composite(type)) {
		add_field(decoder, *name ? name : "value", place);
		return;
	}
	for (uint16_t i = 0; i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *own = btf__name_by_offset(decoder->types, member->name_off);
		AUTO_FREE char *whole =
			*name ? xasprintf("%s%s%s", name, *own ? "." : "", own) : NULL;

		add_fields(decoder, whole ?: own,
			   (struct place){ member->type,
					   place.first_bit + btf_member_bit_offset(type, i),
					   btf_member_bitfield_size(type, i) },
			   nesting + 1);
	}
}

const char *decode_event_fields(struct buffer *fields, const struct btf *types, uint32_t type,
				const uint8_t *bytes, size_t size)
{
	CLEANUP(event_decoder_deinit) struct event_decoder decoder = { fields, types, bytes, size };
	const struct btf_type *named = types ? btf__type_by_id(types, type) : NULL;
	const char *name = named ? btf__name_by_offset(types, named->name_off) : NULL;

	if (named)
		add_fields(&decoder, "", (struct place){ type }, 0);
	return name && *name ? name : "event";
}
