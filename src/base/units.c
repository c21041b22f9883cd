#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/memory.h"

#define DIGITS "0123456789"
#define KIB UINT64_C(1024)

struct unit {
	const char *name;
	uint64_t scale;
};

// Digits with an optional fraction, kept as text so that scaling is exact.
struct decimal {
	const char *whole, *fraction, *suffix;
	size_t whole_digits, fraction_digits;
};

static bool split_decimal(const char *text, struct decimal *number)
{
	number->whole = text;
	number->whole_digits = strspn(text, DIGITS);
	text += number->whole_digits;
	number->fraction = text + (*text == '.');
	number->fraction_digits = strspn(number->fraction, DIGITS);
	number->suffix = number->fraction + number->fraction_digits;
	return number->whole_digits || number->fraction_digits;
}

// Rounds down. False on overflow.
static bool scale_decimal(const struct decimal *number, uint64_t scale, uint64_t *result)
{
	uint64_t whole = 0;
	uint64_t fraction = 0;

	for (size_t i = 0; i < number->whole_digits; i++) {
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, number->whole[i] - '0', &whole))
			return false;
	}
	for (size_t i = number->fraction_digits; i-- > 0;)
		fraction = (fraction + (uint64_t)(number->fraction[i] - '0') * scale) / 10;
	if (__builtin_mul_overflow(whole, scale, &whole) ||
	    __builtin_add_overflow(whole, fraction, &whole))
		return false;
	*result = whole;
	return true;
}

static uint64_t duration_scale(const struct decimal *number)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "\u00b5s", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
		if (strcmp(number->suffix, units[i].name) == 0)
			return units[i].scale;
	}
	return !*number->suffix && !strpbrk(number->whole, "123456789") ? 1 : 0;
}

struct error *parse_duration(const char *text, uint64_t *ns)
{
	struct decimal number;
	uint64_t scale = split_decimal(text, &number) ? duration_scale(&number) : 0;

	if (!scale)
		return error_remedy(error_new("'%s' is not a time", text),
				    "give a number and a unit, as in 1.5s, 20ms, 300us or 40ns");
	if (!scale_decimal(&number, scale, ns))
		return error_new("'%s' is too long a time; the limit is 584 years", text);
	return NULL;
}

static uint64_t size_scale(const char *suffix)
{
	static const char prefixes[] = "KMGT";

	if (!*suffix || strcasecmp(suffix, "B") == 0)
		return 1;

	const char *prefix = strchr(prefixes, toupper((unsigned char)*suffix));
	const char *rest = suffix + 1;

	if (!prefix || (*rest && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0))
		return 0;
	return KIB << (10 * (prefix - prefixes));
}

struct error *parse_size(const char *text, uint64_t *bytes)
{
	struct decimal number;
	uint64_t scale = split_decimal(text, &number) ? size_scale(number.suffix) : 0;

	if (!scale)
		return error_remedy(error_new("'%s' is not a size", text),
				    "give bytes or a number and a unit, as in 4096, 64K or 1.5G");
	if (!scale_decimal(&number, scale, bytes))
		return error_new("'%s' is too large a size; the limit is 16 EiB", text);
	return NULL;
}

struct error *parse_count(const char *text, uint64_t most, uint64_t *count)
{
	struct decimal number;
	uint64_t value;

	if (!split_decimal(text, &number) || text[number.whole_digits])
		return error_new("'%s' is not a whole number of 0 or more", text);
	if (!scale_decimal(&number, 1, &value) || value > most)
		return error_new("%s is over the limit of %" PRIu64, text, most);
	*count = value;
	return NULL;
}

// Uses the largest unit that fits, and rounds down, so that 999.9996 ms never reads "1000.000 ms".
static struct short_text format_scaled(uint64_t value, const struct unit *units, int decimals)
{
	struct short_text out;
	uint64_t steps = 1;

	while (units->scale > 1 && value < units->scale)
		units++;
	if (units->scale == 1) {
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " %s", value, units->name);
		return out;
	}
	for (int i = 0; i < decimals; i++)
		steps *= 10;

	uint16_t fraction = (uint16_t)(value % units->scale * steps / units->scale);

	snprintf(out.text, sizeof(out.text), "%" PRIu64 ".%0*u %s", value / units->scale, decimals,
		 fraction, units->name);
	return out;
}

struct short_text format_duration(uint64_t ns)
{
	static const struct unit units[] = {
		{ "s", NS_PER_S }, { "ms", NS_PER_MS }, { "us", NS_PER_US }, { "ns", 1 }
	};

	return format_scaled(ns, units, 3);
}

struct short_text format_size(uint64_t bytes)
{
	static const struct unit units[] = {
		{ "TiB", KIB << 30 }, { "GiB", KIB << 20 }, { "MiB", KIB << 10 },
		{ "KiB", KIB },       { "B", 1 },
	};

	return format_scaled(bytes, units, 1);
}

struct short_text format_count(uint64_t count)
{
	struct short_text out = { 0 };
	char digits[sizeof("18446744073709551615")];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	char *next = out.text;

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	return out;
}

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

struct short_text format_signal(int32_t number)
{
	struct short_text result;
	const char *name = sigabbrev_np(number);

	if (name)
		snprintf(result.text, sizeof(result.text), "SIG%s", name);
	else
		snprintf(result.text, sizeof(result.text), "signal %" PRId32, number);
	return result;
}

struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
}
