#include "export/ctf/record.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "syscalls/kernel_values.h"

void ctf_record_clear(struct ctf_record *record)
{
	record->shape.size = 0;
	record->payload.size = 0;
}

void ctf_record_deinit(struct ctf_record *record)
{
	buffer_deinit(&record->shape);
	buffer_deinit(&record->payload);
}

static void declare(struct ctf_record *record, enum ctf_type type, const char *first,
		    const char *second)
{
	size_t first_size = strlen(first), second_size = strlen(second) + 1;
	uint8_t *room = buffer_reserve(&record->shape, 1 + first_size + second_size);

	*room = type;
	memcpy(mempcpy(room + 1, first, first_size), second, second_size);
	record->shape.size += 1 + first_size + second_size;
}

void ctf_record_name(struct ctf_record *record, const char *first, const char *second)
{
	declare(record, CTF_NO_TYPE, first, second);
}

void ctf_put_number(struct ctf_record *record, const char *name, enum ctf_type type, uint64_t bits)
{
	declare(record, type, name, "");
	if (type == CTF_FLAG)
		buffer_put_u8(&record->payload, (uint8_t)bits);
	else if (type == CTF_INT)
		buffer_put_u32(&record->payload, (uint32_t)bits);
	else
		buffer_put_u64(&record->payload, bits);
}

void ctf_put_registers(struct ctf_record *record, const char *name, const uint64_t *registers)
{
	declare(record, CTF_REGISTERS, name, "");
	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		buffer_put_u64(&record->payload, registers[i]);
}

static bool is_plain(const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] < ' ' || bytes[i] > '~')
			return false;
	return true;
}

void ctf_put_note(struct ctf_record *record, const char *name, const char *suffix,
		  const char *bytes, size_t size)
{
	declare(record, size ? CTF_TEXT : CTF_EMPTY_TEXT, name, suffix);
	if (is_plain(bytes, size)) {
		buffer_put(&record->payload, bytes, size);
		buffer_put_u8(&record->payload, '\0');
		return;
	}

	AUTO_FREE char *printable = bytes_printable(bytes, size);

	buffer_put_string(&record->payload, printable);
}

void ctf_put_text(struct ctf_record *record, const char *name, const char *text)
{
	ctf_put_note(record, name, "", text, strlen(text));
}

void ctf_put_mark(struct ctf_record *record, const char *name, const char *mark)
{
	if (mark)
		ctf_put_note(record, name, "_mark", mark, strlen(mark));
}

void ctf_put_capture_mark(struct ctf_record *record, const char *name, enum capture_state state)
{
	if (state != CAPTURE_WHOLE)
		ctf_put_mark(record, name, state == CAPTURE_TRUNCATED ? "truncated" : "unreadable");
}

// False if no type holds it.
static bool put_decimal(struct ctf_record *record, const struct described_argument *field)
{
	AUTO_FREE char *digits = xstrndup(field->text, field->size);
	enum ctf_type type = CTF_SIGNED;
	union {
		uint64_t bits;
		double real;
	} number;

	errno = 0;
	if (strpbrk(digits, ".eE")) {
		type = CTF_REAL;
		number.real = strtod(digits, NULL);
	} else if (*digits == '-') {
		number.bits = (uint64_t)strtoll(digits, NULL, 10);
	} else {
		number.bits = strtoull(digits, NULL, 10);
		type = number.bits > INT64_MAX ? CTF_UNSIGNED : CTF_SIGNED;
	}
	if (errno)
		return false;
	ctf_put_number(record, field->name, type, number.bits);
	return true;
}

void ctf_put_user_field(void *record, const struct described_argument *field)
{
	if (field->form != ARGUMENT_NUMBER || !put_decimal(record, field))
		ctf_put_note(record, field->name, "", field->text, field->size);
	ctf_put_capture_mark(record, field->name, field->state);
}
