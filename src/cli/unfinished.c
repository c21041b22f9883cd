#include "cli/unfinished.h"

#include <signal.h>
#include <unistd.h>

#include "base/memory.h"

const char *volatile unfinished_file;
const struct private_folder *volatile unfinished_folder;

static void remove_unfinished_output(int number)
{
	if (unfinished_folder)
		// NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it makes only system calls
		private_folder_discard(unfinished_folder);
	if (unfinished_file)
		unlink(unfinished_file);
	signal(number, SIG_DFL);
	raise(number);
}

void catch_interruptions(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };

	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
		if (signal(numbers[i], remove_unfinished_output) == SIG_IGN)
			signal(numbers[i], SIG_IGN);
	}
}
