#include "export/labels.h"

#include <string.h>

void labels_add(struct labels *labels, char *text)
{
	VECTOR_PUSH(&labels->list, (struct label){ text, strlen(text) });
}

void labels_deinit(struct labels *labels)
{
	VECTOR_FOR_EACH(label, &labels->list)
		free(label->text);
	VECTOR_DEINIT(&labels->list);
}
