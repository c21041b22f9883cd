#include "run.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct settings settings;
uint64_t cycles;

static FILE *journal_file;

void die(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("PT generator: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	_exit(125);
}

void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		die("out of memory");
	return memory;
}

static const char *value_of(const char *name, int count, char **arguments)
{
	size_t length = strlen(name);

	for (int i = 0; i < count; i++)
		if (!strncmp(arguments[i], name, length) && arguments[i][length] == '=')
			return arguments[i] + length + 1;
	die("the setting %s is missing", name);
}

void run_begin(int count, char **arguments)
{
	settings.folder = strdup(value_of("folder", count, arguments));
#define X(name) settings.name = strtoull(value_of(#name, count, arguments), NULL, 10);
	SETTINGS(X)
#undef X
	journal_file = create_output("journal");
}

FILE *create_output(const char *format, ...)
{
	char name[NAME_MAX], path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(name, sizeof(name), format, arguments);
	va_end(arguments);
	snprintf(path, sizeof(path), "%s/%s", settings.folder, name);
	FILE *file = fopen(path, "we");

	if (!file)
		die("cannot create %s: %m", path);
	return file;
}

FILE *open_input(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", settings.folder, name);
	return fopen(path, "re");
}

void close_output(FILE *file)
{
	if (ferror(file) || fclose(file))
		die("cannot write in %s: %m", settings.folder);
}

void journal(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fprintf(journal_file, "%lu ", tsc_at(cycles));
	vfprintf(journal_file, format, arguments);
	fputc('\n', journal_file);
	va_end(arguments);
}

void journal_close(void)
{
	journal("end");
	close_output(journal_file);
}

uint64_t tsc_at(uint64_t cycle)
{
	return settings.first_tsc + cycle * settings.nominal_ratio / settings.core_ratio;
}

uint64_t first_cycle_at(uint64_t tsc)
{
	return ((tsc - settings.first_tsc) * settings.core_ratio + settings.nominal_ratio - 1) /
	       settings.nominal_ratio;
}

uint64_t random_below(uint64_t limit)
{
	settings.seed = settings.seed * 6364136223846793005U + 1442695040888963407U;
	return (settings.seed >> 24) % limit;
}

uint64_t random_cycle(uint64_t mean)
{
	return mean ? cycles + 1 + random_below(2 * mean) : NEVER;
}
