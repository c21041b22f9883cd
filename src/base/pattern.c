#include "base/pattern.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"

void pattern_init(struct pattern *pattern, const char *text)
{
	const char *at = strrchr(text, '@');
	size_t length = at ? (size_t)(at - text) : strlen(text);

	pattern->function = at == text ? xstrdup("*") : xstrndup(text, length);
	pattern->module = at && at[1] ? xstrdup(at + 1) : NULL;
}

void pattern_deinit(struct pattern *pattern)
{
	free(pattern->function);
	free(pattern->module);
	*pattern = (struct pattern){ 0 };
}

static bool matches(const char *glob, const char *text)
{
	return strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0;
}

void cut_clone_suffix(char *name)
{
	static const char *const marks[] = { " [clone ", ".isra.",      ".constprop.",
					     ".part.",   ".cold",       ".lto_priv.",
					     ".llvm.",   ".localalias", ".specialized.",
					     ".__uniq." };

	for (size_t i = 0; i < ARRAY_LENGTH(marks); i++) {
		char *mark = strstr(name, marks[i]);

		if (mark)
			*mark = '\0';
	}
}

static void cut_anonymous_namespaces(char *name)
{
	static const char scope[] = "(anonymous namespace)::";

	for (char *at = strstr(name, scope); at; at = strstr(at, scope))
		memmove(at, at + strlen(scope), strlen(at + strlen(scope)) + 1);
}

// `name` has no parameters. Operators are left alone, as their brackets do not pair.
static void cut_template_arguments(char *name)
{
	size_t depth = 0;
	char *kept = name;

	if (strstr(name, "operator"))
		return;
	for (const char *at = name; *at; at++) {
		depth += *at == '<';
		if (!depth)
			*kept++ = *at;
		depth -= *at == '>' && depth;
	}
	*kept = '\0';
}

static void cut_abi_tags(char *name)
{
	for (char *tag = strstr(name, "[abi:"); tag; tag = strstr(tag, "[abi:")) {
		const char *end = strchr(tag, ']');

		if (!end)
			return;
		memmove(tag, end + 1, strlen(end + 1) + 1);
	}
}

// Also cuts the qualifiers that follow them, such as " const &".
static void cut_parameters(char *name)
{
	char *close = strrchr(name, ')');
	size_t depth = 0;

	if (!close || (close[1] != '\0' && close[1] != ' ') || strpbrk(close, ":>"))
		return;
	for (char *at = close; at > name; at--) {
		if (*at == ')') {
			depth++;
		} else if (*at == '(' && --depth == 0) {
			*at = '\0';
			return;
		}
	}
}

static bool starts_operator(const char *name, const char *at)
{
	const size_t length = strlen("operator");

	return strncmp(at, "operator", length) == 0 && (at == name || strchr(": ", at[-1])) &&
	       !isalnum((unsigned char)at[length]) && at[length] != '_';
}

// `name` has no parameters. An operator's own spaces and brackets say nothing of a return type.
static size_t return_type_length(const char *name)
{
	size_t length = 0;
	size_t depth = 0;

	for (const char *at = name; *at && (depth || !starts_operator(name, at)); at++) {
		if (strchr("<([{", *at))
			depth++;
		else if (strchr(">)]}", *at) && depth)
			depth--;
		else if (*at == ' ' && !depth && at > name && strncmp(at - 1, ") const", 7) != 0)
			length = (size_t)(at - name) + 1;
	}
	return length;
}

static bool matches_short_forms(const char *glob, const char *name)
{
	AUTO_FREE char *bare = xstrdup(name);

	cut_parameters(bare);

	size_t type = return_type_length(bare);

	if (matches(glob, name) || matches(glob, bare) ||
	    (type && (matches(glob, name + type) || matches(glob, bare + type))))
		return true;
	cut_template_arguments(bare + type);
	return matches(glob, bare + type);
}

bool pattern_matches_function(const struct pattern *pattern, const char *name, const char *symbol)
{
	const char *glob = pattern->function;

	if (matches(glob, name) || (symbol && matches(glob, symbol)))
		return true;
	if (!strpbrk(name, ".([< "))
		return false;

	AUTO_FREE char *plain = xstrdup(name);

	cut_clone_suffix(plain);
	if (matches_short_forms(glob, plain))
		return true;
	if (!strstr(plain, "[abi:") && !strstr(plain, "(anonymous "))
		return false;
	cut_anonymous_namespaces(plain);
	cut_abi_tags(plain);
	return matches_short_forms(glob, plain);
}

// Cuts the last of ".6", "-2.31" and ".so". False if the name ends in none of them.
static bool cut_version_part(char *name)
{
	size_t length = strlen(name);
	size_t start = length;

	while (start && isdigit((unsigned char)name[start - 1]))
		start--;
	if (start < length && start > 1 && strchr(".-", name[start - 1])) {
		name[start - 1] = '\0';
		return true;
	}
	if (length > 3 && strcmp(name + length - 3, ".so") == 0) {
		name[length - 3] = '\0';
		return true;
	}
	return false;
}

bool pattern_matches_module(const struct pattern *pattern, const char *file_name)
{
	if (!pattern->module || matches(pattern->module, file_name))
		return true;

	const char *slash = strrchr(file_name, '/');
	AUTO_FREE char *name = xstrdup(slash ? slash + 1 : file_name);

	do {
		if (matches(pattern->module, name))
			return true;
	} while (cut_version_part(name));
	return false;
}

bool pattern_is_exact(const struct pattern *pattern)
{
	char first = pattern->function[strcspn(pattern->function, "*?[(")];

	return !first || first == '(';
}
