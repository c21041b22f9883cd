// Errors, notices and progress: all that weft says on stderr.
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/progress.h"

struct capture {
	int real_stderr;
	char text[256];
};

static void capture_begin(struct capture *capture, int fd)
{
	*capture = (struct capture){ .real_stderr = dup(STDERR_FILENO) };
	dup2(fd, STDERR_FILENO);
}

// Returns what `source` then has to read.
static const char *capture_end(struct capture *capture, int source)
{
	dup2(capture->real_stderr, STDERR_FILENO);
	close(capture->real_stderr);
	lseek(source, 0, SEEK_SET);
	assert_true(read(source, capture->text, sizeof(capture->text) - 1) >= 0);
	return capture->text;
}

static void an_error_reads_context_cause_and_remedy(void **state)
{
	AUTO_CLOSE int log = memfd_create("log", 0);
	struct capture capture;

	errno = ENOENT;

	struct error *error = error_context(error_errno("cannot open %s", "a\033b"), "step %d", 2);

	assert_int_equal(error->errnum, ENOENT);
	capture_begin(&capture, log);
	error_report(error_remedy(error, "create %s", "a\nb"));
	notice("%s", "one\nline");
	assert_string_equal(capture_end(&capture, log),
			    "weft: step 2: cannot open a\\x1bb: No such file or directory\n"
			    "      create a\\nb\n"
			    "weft: one\\nline\n");
}

static void success_passes_through(void **state)
{
	assert_null(error_context(NULL, "context"));
	assert_null(error_remedy(NULL, "remedy"));
}

static void make_slow_progress(void)
{
	CLEANUP(progress_deinit) struct progress progress;

	progress_init(&progress, "reading", 200);
	progress.next_draw_ns = UINT64_MAX;
	progress_advance(&progress, 10);
	progress.next_draw_ns = 0;
	progress_advance(&progress, 40);
}

static void progress_stays_out_of_files(void **state)
{
	AUTO_CLOSE int log = memfd_create("log", 0);
	struct capture capture;

	capture_begin(&capture, log);
	make_slow_progress();
	assert_string_equal(capture_end(&capture, log), "");
}

static void progress_shows_on_a_terminal(void **state)
{
	AUTO_CLOSE int screen = posix_openpt(O_RDWR | O_NOCTTY);
	const char drawn[] = "\r\033[Kweft: reading 25%\r";
	struct capture capture;

	assert_int_equal(unlockpt(screen), 0);

	AUTO_CLOSE int terminal = open(ptsname(screen), O_WRONLY | O_NOCTTY);

	setenv("TERM", "xterm", 1);
	capture_begin(&capture, terminal);
	make_slow_progress();
	fputs("so that the read cannot block", stderr);
	assert_memory_equal(capture_end(&capture, screen), drawn, strlen(drawn));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_error_reads_context_cause_and_remedy),
		cmocka_unit_test(success_passes_through),
		cmocka_unit_test(progress_stays_out_of_files),
		cmocka_unit_test(progress_shows_on_a_terminal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
