// Apart from the rest, so that only a program which registers types carries the table.
#pragma GCC visibility push(default)
#include "weft/xray.h"
#pragma GCC visibility pop

#include <stdatomic.h>

uint16_t __xray_register_event_type(const char *name)
{
	static const char *_Atomic names[UINT16_MAX];
	uint16_t type;

	for (type = 0; type < UINT16_MAX; type++) {
		const char *known = atomic_load(&names[type]);

		if (!known && atomic_compare_exchange_strong(&names[type], &known, name))
			break;
		if (known == name)
			break;
	}
	return type;
}
