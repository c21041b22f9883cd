#include "live/memory_columns.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"
#include "trace/access_text.h"

enum {
	COMM_WIDTH = 16,
	NUMBERS_SIZE_MAX = 256,
};

#define MIDDLE_COLUMNS " %12s %7s %7s %18s %18s %-11s "

// A space would shift the columns for a program that splits the line.
static void put_comm(struct buffer *out, const char *name, size_t size)
{
	size_t start = out->size;

	for (size_t i = 0; i < size; i++) {
		if (name[i] == ' ')
			buffer_put_text(out, "\\x20");
		else
			buffer_put_u8(out, (uint8_t)name[i]);
	}
	while (out->size - start < COMM_WIDTH)
		buffer_put_u8(out, ' ');
}

void memory_columns_put_header(struct buffer *out)
{
	char middle[NUMBERS_SIZE_MAX];

	put_comm(out, "COMM", strlen("COMM"));
	snprintf(middle, sizeof(middle), MIDDLE_COLUMNS, "TIME", "PID", "LATENCY", "LADDR", "PADDR",
		 "LEVEL");
	buffer_put_text(out, middle);
	buffer_put_text(out, "SYMBOL");
}

PRINTF_LIKE(2, 3) static struct short_text cell(bool known, const char *format, ...)
{
	struct short_text result = { "-" };
	va_list arguments;

	va_start(arguments, format);
	if (known)
		vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

static void put_symbol(struct buffer *out, const struct live_names *names,
		       const struct memory_access *access)
{
	const struct trace_object *object = live_names_object(names, access);
	AUTO_FREE char *data =
		access->known & MEMORY_ADDRESS
			? access_data_name(object, live_names_field(names, access), access->offset)
			: NULL;

	buffer_put_text(out, live_names_site(names, access));
	if (!data && !object)
		return;

	AUTO_FREE char *printable = text_printable(data ?: object->name);

	buffer_put_text(out, " -> ");
	buffer_put_text(out, printable);
}

void memory_columns_put(struct buffer *out, const struct live_names *names,
			const struct event *event)
{
	const struct live_thread *thread = &names->threads.items[event->thread];
	const struct memory_access *access = event->memory;
	uint64_t us = event->time_ns / NS_PER_US;
	char middle[NUMBERS_SIZE_MAX];

	put_comm(out, thread->label, thread->name_size);
	snprintf(middle, sizeof(middle), MIDDLE_COLUMNS,
		 cell(true, "%" PRIu64 ".%03" PRIu64, us / 1000, us % 1000).text,
		 cell(thread->pid >= 0, "%" PRId32, thread->pid).text,
		 cell(access->known & MEMORY_LATENCY, "%" PRIu32, access->latency).text,
		 cell(access->known & MEMORY_ADDRESS, "0x%" PRIx64, access->address).text,
		 cell(access->known & MEMORY_PHYSICAL, "0x%" PRIx64, access->physical).text,
		 memory_level_name(access->level) ?: "-");
	buffer_put_text(out, middle);
	put_symbol(out, names, access);
}
