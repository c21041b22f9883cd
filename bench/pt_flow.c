// Runs weft's PT decoder on a recording, on one core and without making calls.
//
//	pt_flow instructions INPUT	each address, in 8 bytes
//	pt_flow times INPUT		each time packet's CPU, offset and time on the recording's
// clock 	pt_flow count INPUT		the number of instructions
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "import/import.h"

struct told_time {
	int32_t cpu;
	uint64_t offset, time_ns;
};

static VECTOR(struct told_time) times;

static void put_instruction(void *context, uint64_t address)
{
	fwrite_unlocked(&address, sizeof(address), 1, stdout);
}

static void keep_time(void *context, const struct pt_stream *stream, uint64_t offset,
		      uint64_t time_ns)
{
	VECTOR_PUSH(&times, (struct told_time){ stream->cpu, offset, time_ns });
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		notice("usage: pt_flow instructions|times|count INPUT");
		return 2;
	}

	const struct pt_observer observer = {
		.instruction = strcmp(argv[1], "instructions") == 0 ? put_instruction : NULL,
		.time = strcmp(argv[1], "times") == 0 ? keep_time : NULL,
	};
	AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	CLEANUP(import_result_deinit) struct import_result result = { 0 };
	struct error *error = import_recording(&(struct import_options){ .input = argv[2],
									 .output_fd = nowhere,
									 .workers = 1,
									 .observer = &observer },
					       &result);

	if (error) {
		error_report(error);
		return 1;
	}
	VECTOR_FOR_EACH(time, &times)
		printf("%d %" PRIu64 " %" PRIu64 "\n", time->cpu, time->offset,
		       result.start_ns + time->time_ns);
	if (strcmp(argv[1], "count") == 0)
		printf("%" PRIu64 "\n", result.pt.instructions);
	return 0;
}
