#include "trace/mark_text.h"

#include "base/value.h"

void mark_put_text(struct buffer *out, const struct mark *mark)
{
	value_put_text(out, &(struct field){ .kind = VALUE_STRING },
		       (struct value){ .state = mark->truncated ? VALUE_TRUNCATED : VALUE_TEXT,
				       .text = mark->text });
}
