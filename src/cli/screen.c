#include "cli/screen.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/text.h"

// For the signal handler.
static const struct screen *paged_screen;

static bool is_set(const char *variable)
{
	const char *value = getenv(variable);

	return value && *value;
}

static bool terminal_is_dumb(void)
{
	const char *name = getenv("TERM");

	return name && strcmp(name, "dumb") == 0;
}

static bool spawn_shell(const char *script, const char *argument, int input, pid_t *child)
{
	const char *argv[] = { "sh", "-c", script, "sh", argument, NULL };
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	if (input >= 0)
		posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);

	int failure = posix_spawn(child, "/bin/sh", &actions, NULL, (char **)argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	return !failure;
}

static bool wait_for(pid_t child)
{
	int status = -1;

	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		;
	return status == 0;
}

// Output sent to a pager that is not there would be lost.
static bool pager_exists(const char *command)
{
	static const char script[] = "exec >/dev/null 2>&1; eval \"set -- $1\"; command -v \"$1\"";
	pid_t child;

	return spawn_shell(script, command, -1, &child) && wait_for(child);
}

// The pager outlives Ctrl-C, and the shell must not take the terminal from under it.
static void die_after_pager(int signal_number)
{
	close(paged_screen->fd);
	waitpid(paged_screen->pager, NULL, 0);
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

static void start_pager(struct screen *screen)
{
	const char *command = getenv("PAGER");
	int ends[2];

	if (!command)
		command = "less";
	if (!*command || !pager_exists(command) || pipe2(ends, O_CLOEXEC) != 0)
		return;

	AUTO_CLOSE int read_end = ends[0];
	AUTO_CLOSE int write_end = ends[1];

	// Quit if all fits on the screen, pass colour on, and leave the text there.
	setenv("LESS", "FRX", false);
	if (!spawn_shell(command, NULL, read_end, &screen->pager))
		return;
	screen->fd = take_fd(&write_end);
	paged_screen = screen;
	signal(SIGINT, die_after_pager);
}

// stdio would forget why a write failed.
static ssize_t write_all(void *cookie, const char *bytes, size_t size)
{
	struct screen *screen = cookie;

	for (size_t done = 0; done < size && !screen->errnum;) {
		ssize_t written = write(screen->fd, bytes + done, size - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			screen->errnum = errno;
	}
	return (ssize_t)size;
}

void screen_open(struct screen *screen, bool may_page)
{
	*screen = (struct screen){ .fd = STDOUT_FILENO };
	if (isatty(STDOUT_FILENO) && !terminal_is_dumb()) {
		screen->has_colour = !is_set("NO_COLOR");
		if (may_page)
			start_pager(screen);
	}
	signal(SIGPIPE, SIG_IGN);
	screen->file = fopencookie(screen, "w", (cookie_io_functions_t){ .write = write_all });
	if (!screen->file)
		abort();
	setvbuf(screen->file, screen->buffer, _IOFBF, sizeof(screen->buffer));
	__fsetlocking(screen->file, FSETLOCKING_BYCALLER);
}

struct error *screen_close(struct screen *screen)
{
	fclose(TAKE(screen->file));
	if (screen->pager) {
		signal(SIGINT, SIG_IGN);
		close(screen->fd);
		wait_for(screen->pager);
		signal(SIGINT, SIG_DFL);
		paged_screen = NULL;
	}
	if (!screen->errnum || screen->errnum == EPIPE)
		return NULL;
	errno = screen->errnum;
	return error_errno("cannot write to standard output");
}

bool screen_is_file(const struct screen *screen)
{
	struct stat status;

	return fstat(screen->fd, &status) == 0 && S_ISREG(status.st_mode);
}

const char *screen_style(const struct screen *screen, enum style style)
{
	static const char *const sequences[] = {
		[STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",     [STYLE_DIM] = "\033[2m",
		[STYLE_RED] = "\033[31m",  [STYLE_YELLOW] = "\033[33m",  [STYLE_GREEN] = "\033[32m",
		[STYLE_CYAN] = "\033[36m", [STYLE_MAGENTA] = "\033[35m", [STYLE_BLUE] = "\033[34m",
	};

	return screen->has_colour ? sequences[style] : "";
}

void screen_styled(const struct screen *screen, enum style style, const char *text)
{
	if (style == STYLE_PLAIN)
		fputs(text, screen->file);
	else
		fprintf(screen->file, "%s%s%s", screen_style(screen, style), text,
			screen_style(screen, STYLE_PLAIN));
}

PRINTF_LIKE(3, 0)
static void print_escaped(const struct screen *screen, enum style style, const char *format,
			  va_list arguments)
{
	AUTO_FREE char *raw = NULL;

	if (vasprintf(&raw, format, arguments) < 0)
		abort();

	AUTO_FREE char *printable = text_printable(raw);

	screen_styled(screen, style, printable);
}

void screen_printf(const struct screen *screen, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_escaped(screen, style, format, arguments);
	va_end(arguments);
}

void screen_line(const struct screen *screen, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_escaped(screen, style, format, arguments);
	va_end(arguments);
	fputc('\n', screen->file);
}

int text_width(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}
