// Whatever a file holds, planning it gives a sound plan, or an error that names the file.
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "plan_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t function_count;

	unsetenv("DEBUGINFOD_URLS");
	struct error *error = plan_bytes(data, size, &function_count);

	assert(!error || strstr(error->message, "sample"));
	error_free(error);
	return 0;
}
