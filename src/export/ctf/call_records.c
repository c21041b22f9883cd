#include "export/ctf/call_records.h"

#include "base/cleanup.h"
#include "export/details.h"
#include "trace/event_values.h"

static void put_bits(struct ctf_record *record, const char *name, const struct field *field,
		     struct value value)
{
	union {
		double real;
		uint64_t bits;
	} wide = { value_real(field, value) };

	switch (field->kind) {
	case VALUE_SIGNED:
	case VALUE_SIGNED_OR_ERROR:
	case VALUE_CHAR:
		ctf_put_number(record, name, CTF_SIGNED, (uint64_t)value_signed(field, value));
		break;
	case VALUE_UNSIGNED:
	case VALUE_BOOL:
		ctf_put_number(record, name, CTF_UNSIGNED, value.bits);
		break;
	case VALUE_FLOAT:
		ctf_put_number(record, name, CTF_REAL, wide.bits);
		break;
	default:
		ctf_put_number(record, name, CTF_HEX, value.bits);
	}
}

static void put_value(struct ctf_record *record, const char *name, const struct field *field,
		      struct value value)
{
	if (value.state == VALUE_UNKNOWN)
		return;

	const char *text = value.text ?: value_enumerator(field, value);

	if (text)
		ctf_put_text(record, name, text);
	else
		put_bits(record, name, field, value);
	ctf_put_mark(record, name, value_mark(field, value));
}

static void put_result(struct ctf_record *record, const struct field *field, struct value value)
{
	int number = value_error(field, value);
	const char *error = number ? error_number_name(number) : NULL;

	put_value(record, "ret", field, value);
	if (error)
		ctf_put_text(record, "ret_error", error);
}

static void put_arguments(struct ctf_record *record, const struct signature *signature,
			  const struct packed_values *values)
{
	struct value_reader reader = values_open(values);

	for (uint32_t i = FIRST_ARGUMENT_FIELD; i < signature->count; i++)
		put_value(record, signature->fields[i].name, &signature->fields[i],
			  values_read(&reader, i));
}

void ctf_put_call(struct ctf_record *record, const struct trace *trace, const struct event *event)
{
	const struct signature *signature = trace->functions.items[event->function].signature;
	const struct packed_values *values = signature ? event_values(event) : NULL;

	if (event->type == EVENT_ENTER && event->resumed)
		ctf_put_number(record, "weft_resumed", CTF_FLAG, true);
	if (event->type == EVENT_EXIT && event->how != EXIT_RETURN)
		ctf_put_text(record, "weft_how", exit_how_name(event->how));
	if (values && event->type == EVENT_ENTER)
		put_arguments(record, signature, values);
	else if (values && signature->fields[RESULT_FIELD].kind != VALUE_VOID)
		put_result(record, &signature->fields[RESULT_FIELD], values_result(values));
}

void ctf_put_kernel_call(struct ctf_record *record, const struct trace *trace,
			 const struct event *event)
{
	struct kernel_place place = event_kernel_place(event);

	ctf_put_number(record, "ip", CTF_HEX, place.ip);
	ctf_put_number(record, "parent_ip", CTF_HEX, place.parent_ip);
	ctf_put_call(record, trace, event);
}

static void put_stack(struct ctf_record *record, const struct trace *trace,
		      const struct sample *sample)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	for (uint32_t i = sample->hidden_frames; i < sample->frame_count; i++) {
		buffer_put_text(&text, i > sample->hidden_frames ? " < " : "");
		buffer_put_text(&text, trace->functions.items[sample->frames[i].function].name);
	}
	buffer_put_u8(&text, 0);
	ctf_put_text(record, "stack", (const char *)text.bytes);
	ctf_put_mark(record, "stack", sample->truncated ? "truncated" : NULL);
}

void ctf_put_sample(struct ctf_record *record, const struct trace *trace,
		    const struct sample *sample)
{
	const struct trace_function *function = &trace->functions.items[sample->frames[0].function];

	ctf_put_text(record, "counter", trace->counters.items[sample->counter].name);
	ctf_put_number(record, "period", CTF_UNSIGNED, sample->period);
	if (sample->cpu != NO_CPU)
		ctf_put_number(record, "cpu", CTF_UNSIGNED, sample->cpu);
	if (sample->ip)
		ctf_put_number(record, "ip", CTF_HEX, sample->ip);
	ctf_put_text(record, "name", function->name);
	ctf_put_text(record, "module", trace->modules.items[function->module].name);
	put_stack(record, trace, sample);
}

void ctf_put_access(struct ctf_record *record, const struct trace *trace, const struct event *event)
{
	struct details details;

	details.count = 0;
	details_add(&details, trace, event);
	for (const struct detail *item = details.items; item < details.items + details.count;
	     item++) {
		if (item->kind == DETAIL_NUMBER || item->kind == DETAIL_ADDRESS)
			ctf_put_number(record, item->key,
				       item->kind == DETAIL_NUMBER ? CTF_UNSIGNED : CTF_HEX,
				       item->number);
		else if (item->kind == DETAIL_TRUE || item->kind == DETAIL_FALSE)
			ctf_put_number(record, item->key, CTF_FLAG, item->kind == DETAIL_TRUE);
		else if (item->kind == DETAIL_WORD || item->kind == DETAIL_TEXT)
			ctf_put_text(record, item->key, item->text);
	}
}
