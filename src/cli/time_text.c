#include "cli/time_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

struct short_text format_second(uint64_t second, bool wall_clock)
{
	struct short_text result;
	time_t moment = (time_t)second;
	struct tm local;

	if (!wall_clock || !localtime_r(&moment, &local) ||
	    !strftime(result.text, sizeof(result.text), "%F %T", &local))
		snprintf(result.text, sizeof(result.text), "%" PRIu64, second);
	return result;
}

struct short_text format_moment(uint64_t ns, bool wall_clock)
{
	struct short_text result = format_second(ns / NS_PER_S, wall_clock);
	size_t length = strlen(result.text);

	snprintf(result.text + length, sizeof(result.text) - length, ".%09" PRIu64, ns % NS_PER_S);
	return result;
}
