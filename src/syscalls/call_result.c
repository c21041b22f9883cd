#include "syscalls/call_result.h"

#include "syscalls/error_number.h"

void call_result_put_text(struct buffer *out, const struct field *field, struct value value)
{
	value_put_text(out, field, value);
	if (!value_error(field, value))
		return;
	buffer_put_text(out, " ");
	put_error_number(out, value_error(field, value));
}
