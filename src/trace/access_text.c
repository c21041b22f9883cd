#include "trace/access_text.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

char *access_data_name(const struct trace_object *object, const struct trace_field *field,
		       uint64_t offset)
{
	if (field)
		return xstrdup(field->name);
	if (!object || !object_has_offset(object, offset))
		return NULL;
	if (object->kind == OBJECT_GLOBAL && !offset && object->size <= sizeof(uint64_t))
		return xstrdup(object->name);
	return xasprintf("%s+%" PRIu64, object->name, offset);
}

static void put_address(struct buffer *out, const char *before, uint64_t address)
{
	struct short_text hex;

	snprintf(hex.text, sizeof(hex.text), "0x%" PRIx64, address);
	buffer_put_text(out, before);
	buffer_put_text(out, hex.text);
}

static void put_data(struct buffer *out, const struct memory_access *access,
		     const struct trace_object *object, const struct trace_field *field)
{
	bool has_address = access->known & MEMORY_ADDRESS;
	AUTO_FREE char *name = has_address ? access_data_name(object, field, access->offset) : NULL;

	if (has_address)
		put_address(out, " ", access->address);
	if (access->known & MEMORY_TARGET)
		put_address(out, " to ", access->target);
	if (!name && !object)
		return;

	AUTO_FREE char *printable = text_printable(name ?: object->name);

	buffer_put_text(out, " ");
	buffer_put_text(out, printable);
}

static void put_remark(struct buffer *out, const char **separator, const char *text)
{
	buffer_put_text(out, *separator);
	buffer_put_text(out, text);
	*separator = ", ";
}

static void put_outcome(struct buffer *out, const struct memory_access *access)
{
	uint32_t facts = access->known & access->facts;
	const char *separator = ": ";

	if (access->level != LEVEL_UNKNOWN)
		put_remark(out, &separator, memory_level_name(access->level));
	if (access->known & MEMORY_LATENCY) {
		put_remark(out, &separator, format_count(access->latency).text);
		buffer_put_text(out, access->latency == 1 ? " cycle" : " cycles");
	}
	if (facts & MEMORY_TLB_MISS)
		put_remark(out, &separator, "TLB miss");
	if (facts & MEMORY_MISPREDICTED)
		put_remark(out, &separator, "mispredicted");
}

void access_put_text(struct buffer *out, const struct memory_access *access,
		     const struct trace_object *object, const struct trace_field *field,
		     const char *printable_function)
{
	buffer_put_text(out, memory_op_name(access->op) ?: "memory sample");
	put_data(out, access, object, field);
	buffer_put_text(out, " in ");
	buffer_put_text(out, printable_function);
	put_outcome(out, access);
}
