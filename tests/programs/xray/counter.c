// Patches itself, and prints the status and how many calls its own handler saw.
#include <stdio.h>

#include "../../../include/weft/xray.h"

static volatile int entries, sink;

__attribute__((xray_always_instrument, noinline)) void first(void)
{
	sink++;
}

__attribute__((xray_always_instrument, noinline)) void second(void)
{
	sink--;
}

__attribute__((xray_never_instrument)) static void count(int32_t id, XRayEntryType type)
{
	entries += type == ENTRY;
}

__attribute__((xray_never_instrument)) int main(void)
{
	__xray_set_handler(count);
	XRayPatchingStatus status = __xray_patch();

	for (int i = 0; i < 10; i++) {
		first();
		second();
	}
	__xray_unpatch();
	first();
	printf("status %d entries %d\n", status, entries);
	return 0;
}
