#include "trace/tally.h"

#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "trace/format.h"

bool tally_name_is_sound(const char *name)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_.");

	return length > 0 && length <= TALLY_NAME_MAX && !name[length] && name[0] != '.' &&
	       name[length - 1] != '.' && !strstr(name, "..");
}

void tally_sums_add(struct tally_sums *sums, const char *name, uint64_t amount)
{
	sums->have_changed = true;
	VECTOR_FOR_EACH(tally, &sums->list) {
		if (strcmp(tally->name, name) == 0) {
			tally->amount = saturated_sum(tally->amount, amount);
			return;
		}
	}
	VECTOR_PUSH(&sums->list, (struct trace_tally){ xstrdup(name), amount });
}

void tally_sums_deinit(struct tally_sums *sums)
{
	VECTOR_FOR_EACH(tally, &sums->list)
		free((char *)tally->name);
	VECTOR_DEINIT(&sums->list);
}
