#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"

struct error *error_new(const char *format, ...)
{
	struct error *error = NEW(struct error);

	error->message = FORMAT_ARGUMENTS(format);
	return error;
}

struct error *error_errno(const char *format, ...)
{
	int errnum = errno;
	AUTO_FREE char *what = FORMAT_ARGUMENTS(format);
	struct error *error = error_new("%s: %s", what, strerror(errnum));

	error->errnum = errnum;
	return error;
}

struct error *error_context(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;

	AUTO_FREE char *context = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *cause = error->message;

	error->message = xasprintf("%s: %s", context, cause);
	return error;
}

struct error *error_remedy(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;

	char *remedy = FORMAT_ARGUMENTS(format);

	free(error->remedy);
	error->remedy = remedy;
	return error;
}

static void print_line(const char *prefix, const char *text)
{
	AUTO_FREE char *printable = text_printable(text);

	fprintf(stderr, "%s%s\n", prefix, printable);
}

void error_report(struct error *error)
{
	print_line("weft: ", error->message);
	if (error->remedy)
		print_line("      ", error->remedy);
	error_free(error);
}

void error_free(struct error *error)
{
	if (!error)
		return;
	free(error->message);
	free(error->remedy);
	free(error);
}

void notice(const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);

	print_line("weft: ", text);
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}
