#include "sources/probes/spec.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"

// Decimal, or hexadecimal after 0x.
static bool parse_number(const char *text, uint64_t *number)
{
	bool is_hex = strncasecmp(text, "0x", 2) == 0;
	const char *digits = is_hex ? text + 2 : text;

	if (!*digits || digits[strspn(digits, is_hex ? "0123456789abcdefABCDEF" : "0123456789")])
		return false;
	errno = 0;
	*number = strtoull(digits, NULL, is_hex ? 16 : 10);
	return errno == 0;
}

// Ends `text` at the first `mark`, and returns what followed it, or NULL.
static char *split(char *text, char mark)
{
	char *at = strchr(text, mark);

	if (at)
		*at++ = '\0';
	return at;
}

// Exports use it as an identifier.
static struct error *check_name(const char *name)
{
	bool is_valid = *name && !isdigit((unsigned char)*name);

	for (const char *at = name; *at; at++)
		is_valid &= isalnum((unsigned char)*at) || *at == '_';
	if (!is_valid)
		return error_new("a probe's name is letters, digits and _, with no digit first");
	if (strlen(name) > PROBE_NAME_LENGTH_MAX)
		return error_new("a probe's name has at most %d characters", PROBE_NAME_LENGTH_MAX);
	return NULL;
}

static struct error *parse_place(struct probe_spec *spec, char *place)
{
	if (isdigit((unsigned char)*place)) {
		if (strncasecmp(place, "0x", 2) != 0 || !parse_number(place, &spec->number))
			return error_new("an address is 0x and up to 16 hexadecimal digits, alone");
		return NULL;
	}
	char *module = split(place, '@');
	char *offset = split(place, '+');

	// The offset may also follow the module.
	if (module && !offset)
		offset = split(module, '+');
	if (module && (!*module || strpbrk(module, "@+")))
		return error_new("one module must follow @");
	if (!*place && !module)
		return error_new("it names no function");
	spec->function = xstrdup(*place ? place : "*");
	spec->module = module ? xstrdup(module) : NULL;
	spec->is_glob = strpbrk(spec->function, "*?[");
	if (offset && !parse_number(offset, &spec->number))
		return error_new("an offset is a decimal number, or 0x and a hexadecimal one");
	if (offset && spec->is_glob)
		return error_new("an offset needs the name of one function");
	return NULL;
}

static struct error *parse(struct probe_spec *spec)
{
	AUTO_FREE char *first = xstrdup(spec->text);
	char *second = split(first, '=');

	if (!second)
		return parse_place(spec, first);
	TRY(check_name(first));
	if (strchr(second, '='))
		return error_new("it has more than one =");
	spec->name = xstrdup(first);
	return parse_place(spec, second);
}

struct error *probe_spec_init(struct probe_spec *spec, const char *text)
{
	*spec = (struct probe_spec){ .text = text };
	if (strlen(text) > PROBE_SPEC_LENGTH_MAX)
		return error_new("a kernel probe is written in at most %d characters",
				 PROBE_SPEC_LENGTH_MAX);
	return error_remedy(error_context(parse(spec), "bad kernel probe '%s'", text),
			    "write GLOB[@MODULE], SYMBOL+OFFSET or 0xADDRESS, with NAME= in front "
			    "if you like");
}

void probe_spec_deinit(struct probe_spec *spec)
{
	free(spec->name);
	free(spec->function);
	free(spec->module);
	*spec = (struct probe_spec){ 0 };
}
