#include "live/names.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"

void live_names_add_thread(struct live_names *names, const struct trace_thread *thread)
{
	VECTOR_PUSH(&names->threads,
		    (struct live_thread){ thread->pid, thread->tid, thread_is_interrupt(thread) });
	live_names_rename_thread(names, (uint32_t)names->threads.count - 1, thread->name);
}

void live_names_rename_thread(struct live_names *names, uint32_t number, const char *name)
{
	struct live_thread *thread = &names->threads.items[number];
	AUTO_FREE char *printable = text_printable(name && *name ? name : "?");

	free(thread->label);
	thread->name_size = strlen(printable);
	thread->label = thread->is_interrupt ? TAKE(printable)
					     : xasprintf("%s/%" PRId32, printable, thread->tid);
	thread->label_size = strlen(thread->label);
}

static struct field copy_field(const struct field *field)
{
	struct field copy = *field;

	copy.name = text_printable(field->name ?: "");
	copy.enumerators = NULL;
	if (field->enumerator_count)
		copy.enumerators = xcalloc(field->enumerator_count, sizeof(struct enumerator));
	for (uint32_t i = 0; i < field->enumerator_count; i++)
		copy.enumerators[i] = (struct enumerator){ field->enumerators[i].bits,
							   xstrdup(field->enumerators[i].name) };
	return copy;
}

static void field_deinit(struct field *field)
{
	for (uint32_t i = 0; i < field->enumerator_count; i++)
		free((char *)field->enumerators[i].name);
	free(field->enumerators);
	free((char *)field->name);
}

void live_names_add_function(struct live_names *names, const struct trace_function *function)
{
	const struct signature *signature = function->signature;
	struct live_function copy = { text_printable(function->name) };

	if (signature) {
		copy.signature.count = signature->count;
		copy.signature.fields = xcalloc(signature->count, sizeof(struct field));
		for (uint32_t i = 0; i < signature->count; i++)
			copy.signature.fields[i] = copy_field(&signature->fields[i]);
	}
	VECTOR_PUSH(&names->functions, copy);
}

void live_names_add_counter(struct live_names *names, const struct trace_counter *counter)
{
	VECTOR_PUSH(&names->counters, text_printable(counter->name));
}

void live_names_add_object(struct live_names *names, const struct trace_object *object)
{
	VECTOR_PUSH(&names->objects, (struct trace_object){ object->kind, xstrdup(object->name),
							    .size = object->size });
}

void live_names_add_field(struct live_names *names, const struct trace_field *field)
{
	VECTOR_PUSH(&names->fields, *field)->name = xstrdup(field->name);
}

void live_names_deinit(struct live_names *names)
{
	VECTOR_FOR_EACH(thread, &names->threads)
		free(thread->label);
	VECTOR_FOR_EACH(function, &names->functions) {
		for (uint32_t i = 0; i < function->signature.count; i++)
			field_deinit(&function->signature.fields[i]);
		free(function->signature.fields);
		free(function->name);
	}
	VECTOR_FOR_EACH(name, &names->counters)
		free(*name);
	VECTOR_FOR_EACH(object, &names->objects)
		free((char *)object->name);
	VECTOR_FOR_EACH(field, &names->fields)
		free((char *)field->name);
	VECTOR_DEINIT(&names->site_functions);
	VECTOR_DEINIT(&names->objects);
	VECTOR_DEINIT(&names->fields);
	VECTOR_DEINIT(&names->counters);
	VECTOR_DEINIT(&names->threads);
	VECTOR_DEINIT(&names->functions);
}

void live_names_put_thread(const struct live_names *names, uint32_t number, struct buffer *out)
{
	if (number < names->threads.count)
		buffer_put(out, names->threads.items[number].label,
			   names->threads.items[number].label_size);
	else
		buffer_put_u8(out, '-');
}

const char *live_names_site(const struct live_names *names, const struct memory_access *access)
{
	return names->functions.items[names->site_functions.items[access->site]].name;
}

const struct trace_object *live_names_object(const struct live_names *names,
					     const struct memory_access *access)
{
	return access->object == NO_OBJECT ? NULL : &names->objects.items[access->object];
}

const struct trace_field *live_names_field(const struct live_names *names,
					   const struct memory_access *access)
{
	return access->field == NO_FIELD ? NULL : &names->fields.items[access->field];
}
