#include "base/choice.h"

#include "base/buffer.h"

bool choice_find(const char *text, const char *const *names, size_t count, size_t *index)
{
	for (size_t i = 0; i < count; i++) {
		if (strcmp(text, names[i]) == 0) {
			*index = i;
			return true;
		}
	}
	return false;
}

char *choice_list(const char *const *names, size_t count)
{
	struct buffer list = { 0 };

	for (size_t i = 0; i < count; i++) {
		buffer_put_text(&list, i ? ", " : "");
		buffer_put_text(&list, names[i]);
	}
	buffer_put_u8(&list, '\0');
	return (char *)list.bytes;
}
