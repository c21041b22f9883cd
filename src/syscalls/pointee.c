#include "syscalls/pointee.h"

#include "syscalls/put.h"
#include "syscalls/scalar.h"
#include "syscalls/socket_address.h"

static void put_struct(struct buffer *out, const struct type *type, unsigned abi,
		       const uint8_t *bytes, bool is_output);

// `bytes` holds the whole type.
static void put_element(struct buffer *out, const struct type *type, unsigned abi,
			const uint8_t *bytes, bool is_output)
{
	uint64_t value = 0;

	if (type->form == FORM_STRUCT) {
		put_struct(out, type, abi, bytes, is_output);
	} else if (type->form == FORM_STRING) {
		put_quoted(out, bytes, strnlen((const char *)bytes, type->sizes[abi]), false);
	} else {
		for (size_t i = type->sizes[abi]; i--;)
			value = value << 8 | bytes[i];
		put_scalar(out, type, abi, value);
	}
}

static void put_struct(struct buffer *out, const struct type *type, unsigned abi,
		       const uint8_t *bytes, bool is_output)
{
	bool is_array = !type->fields[0].name;

	put_char(out, is_array ? '[' : '{');
	for (size_t i = 0, start = out->size; i < type->count; i++) {
		const struct field *field = &type->fields[i];

		if (field->is_output && !is_output)
			continue;
		put_separator(out, start, ", ");
		if (field->name) {
			put_word(out, field->name);
			put_word(out, ": ");
		}
		put_element(out, field->type, abi, bytes + field->offsets[abi], is_output);
	}
	put_char(out, is_array ? ']' : '}');
}

static void end_list(struct buffer *out, size_t start, bool is_truncated)
{
	if (is_truncated) {
		put_separator(out, start, ", ");
		put_word(out, "...");
	}
	put_char(out, ']');
}

static void put_array(struct buffer *out, const struct type *type, unsigned abi,
		      const struct capture *capture, bool is_output)
{
	size_t unit = type->sizes[abi], start = out->size + 1, at = 0;

	put_char(out, '[');
	for (; at + unit <= capture->size; at += unit) {
		put_separator(out, start, ", ");
		put_element(out, type, abi, capture->bytes + at, is_output);
	}
	end_list(out, start, capture->state == CAPTURE_TRUNCATED || at < capture->size);
}

static void put_strings(struct buffer *out, const struct capture *capture)
{
	size_t start = out->size + 1;

	put_char(out, '[');
	for (size_t at = 0; at < capture->size;) {
		size_t size = strnlen((const char *)capture->bytes + at, capture->size - at);

		put_separator(out, start, ", ");
		put_quoted(out, capture->bytes + at, size, at + size == capture->size);
		at += size + 1;
	}
	end_list(out, start, capture->state == CAPTURE_TRUNCATED);
}

// Lists the bits that are set among the first `count`, and runs of them as "4-7".
static void put_bit_set(struct buffer *out, const struct capture *capture, uint64_t count)
{
	uint64_t held = 8 * (uint64_t)capture->size, end = count < held ? count : held;
	size_t start = out->size + 1;

	put_char(out, '[');
	for (uint64_t bit = 0; bit < end; bit++) {
		uint64_t first = bit;

		while (bit < end && capture->bytes[bit / 8] >> bit % 8 & 1)
			bit++;
		if (bit == first)
			continue;
		put_separator(out, start, ", ");
		put_unsigned(out, first);
		if (bit - first > 1) {
			put_char(out, '-');
			put_unsigned(out, bit - 1);
		}
	}
	end_list(out, start, count > held);
}

static void put_bytes(struct buffer *out, const struct capture *capture)
{
	put_quoted(out, capture->bytes, capture->size, capture->state == CAPTURE_TRUNCATED);
}

static void put_socket_option(struct buffer *out, const struct capture *capture)
{
	int32_t number;

	if (capture->size != sizeof(number) || capture->state != CAPTURE_WHOLE) {
		put_bytes(out, capture);
		return;
	}
	memcpy(&number, capture->bytes, sizeof(number));
	put_char(out, '[');
	put_signed(out, number);
	put_char(out, ']');
}

static void put_unreadable(struct buffer *out, uint64_t address)
{
	put_address(out, address);
	put_word(out, " (unreadable)");
}

static void put_fixed(struct buffer *out, const struct argument *argument, unsigned abi,
		      const struct capture *capture)
{
	const struct type *type = argument->type;
	bool is_output = capture == argument->output;

	if (!type->sizes[abi]) {
		put_address(out, argument->value);
	} else if (argument->parameter->extent != EXTENT_ONE) {
		put_array(out, type, abi, capture, is_output);
	} else if (capture->size < type->sizes[abi]) {
		put_unreadable(out, argument->value);
	} else if (type->form == FORM_STRUCT || type->form == FORM_SIGNAL_SET) {
		put_element(out, type, abi, capture->bytes, is_output);
	} else {
		put_char(out, '[');
		put_element(out, type, abi, capture->bytes, is_output);
		put_char(out, ']');
	}
}

static void put_capture(struct buffer *out, const struct call_view *view,
			const struct argument *argument, const struct capture *capture)
{
	if (!capture)
		return put_address(out, argument->value);
	if (capture->state == CAPTURE_UNREADABLE)
		return put_unreadable(out, argument->value);
	switch (argument->type->form) {
	case FORM_STRING:
	case FORM_TEXT:
	case FORM_DATA:
	case FORM_VECTOR:
		return put_bytes(out, capture);
	case FORM_STRINGS:
		return put_strings(out, capture);
	case FORM_SOCKET_ADDRESS:
		return put_socket_address(out, capture);
	case FORM_SOCKET_OPTION:
		return put_socket_option(out, capture);
	case FORM_DESCRIPTOR_SET:
		return put_bit_set(out, capture,
				   (uint32_t)view->call->arguments[argument->parameter->other]);
	case FORM_CPU_SET:
		return put_bit_set(out, capture,
				   8ULL * capture->size + (capture->state == CAPTURE_TRUNCATED));
	default:
		return put_fixed(out, argument, view->abi, capture);
	}
}

static void put_message(struct buffer *out, const struct call_view *view,
			const struct argument *argument)
{
	const struct capture *peer = call_view_slot(view, SLOT_PEER);
	const struct capture *data = argument_capture(argument);
	bool has_peer = peer && peer->state != CAPTURE_UNREADABLE && peer->size;
	bool is_unreadable = data && data->state == CAPTURE_UNREADABLE;
	bool has_data = data && !is_unreadable && data->size;

	if (!has_peer && !has_data) {
		put_capture(out, view, argument, is_unreadable ? data : NULL);
		return;
	}
	put_char(out, '{');
	if (has_peer) {
		put_word(out, "msg_name: ");
		put_socket_address(out, peer);
	}
	if (has_data) {
		put_word(out, has_peer ? ", msg_iov: " : "msg_iov: ");
		put_bytes(out, data);
	}
	put_char(out, '}');
}

void put_pointee(struct buffer *out, const struct call_view *view, const struct argument *argument)
{
	const struct capture *latest = argument_capture(argument);

	if (argument->type->form == FORM_MESSAGE) {
		put_message(out, view, argument);
		return;
	}
	// A struct's output has its input's fields too, so it stands for both.
	if (argument->input && latest != argument->input && argument->type->form != FORM_STRUCT) {
		put_capture(out, view, argument, argument->input);
		put_word(out, " => ");
	}
	put_capture(out, view, argument, latest);
}
