// Any bytes give an error, or a trace that is complete and sound. If they are no perf.data, what
// follows a form feed is a CPU's trace for simple-pt's sideband file.
#include <sys/mman.h>

#include "../unit/trace_checks.h"
#include "base/memory.h"
#include "import/import.h"
#include "import/perf_data/data.h"
#include "kernel_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *folder;

static void remove_folder(void)
{
	scratch_remove(folder);
}

static void require(struct error *error)
{
	if (!error)
		return;
	error_report(error);
	abort();
}

static void check_output(int fd)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	AUTO_DESTROY(trace) struct trace *trace = NULL;

	require(trace_open(path, &trace));
	require(check_trace(trace));
	if (trace->damage)
		require(error_new("%s", trace->damage));
}

static void put_inputs(const uint8_t *data, size_t size)
{
	bool is_perfs = perf_data_has_magic(&(struct buffer){ (uint8_t *)data, size });
	const uint8_t *feed = is_perfs ? NULL : memchr(data, '\f', size);
	size_t first_size = feed ? (size_t)(feed - data) : size;

	scratch_put(folder, "input", data, first_size);
	if (!is_perfs)
		scratch_put(folder, "input.0", data + first_size, size - first_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!folder) {
		folder = scratch_create();
		atexit(remove_folder);
	}
	put_inputs(data, size);

	AUTO_FREE char *input = xasprintf("%s/input", folder);
	AUTO_CLOSE int output = memfd_create("trace", MFD_CLOEXEC);
	CLEANUP(import_result_deinit) struct import_result result = { 0 };
	// With that sysroot, no path in the input leads to a file of this machine's.
	struct error *error = import_recording(
		&(struct import_options){ input, output, { .sysroot = folder }, .workers = 1 },
		&result);

	if (!error)
		check_output(output);
	error_free(error);
	return 0;
}
