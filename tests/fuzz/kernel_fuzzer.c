// Whatever a kernel's files hold, reading them gives a sound result, or an error that names them.
// An input's first byte says which file the rest is.
#include "kernel_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *folder;

static void remove_folder(void)
{
	scratch_remove(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!folder) {
		folder = scratch_create();
		atexit(remove_folder);
	}
	if (size)
		kernel_check_bytes(folder, data[0] % KERNEL_INPUT_COUNT, data + 1, size - 1);
	return 0;
}
