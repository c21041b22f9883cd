// Options as tables: one table both parses them and describes them in --help.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/vector.h"

struct option_spec {
	char letter;       // or 0
	const char *name;  // without its dashes; NULL for a letter that `parse` only refuses
	const char *value; // what --help calls the value, or NULL if it takes none
	const char *help;

	// Stores `text`, which outlives the command and is NULL for a flag, into `field`.
	struct error *(*parse)(void *field, const char *text);
	size_t offset; // of the field in the group's settings; 0 also serves for all of them
};

// Every command has it.
extern const struct option_spec help_spec;

// A table, and the settings that it fills.
struct option_group {
	const char *title; // a heading in --help
	const struct option_spec *specs;
	size_t count;
	void *settings;
};

#define OPTION_GROUP(title, specs, settings)                                                       \
	((struct option_group){ (title), (specs), ARRAY_LENGTH(specs), (settings) })

typedef VECTOR(const char *) text_list;

// Parsers for common fields, with the type that each fills.
struct error *option_flag(void *field, const char *text);      // bool
struct error *option_text(void *field, const char *text);      // const char *
struct error *option_text_list(void *field, const char *text); // text_list
struct error *option_count(void *field, const char *text);     // uint64_t
struct error *option_duration(void *field, const char *text);  // uint64_t, in ns
struct error *option_size(void *field, const char *text);      // uint64_t, in bytes

// Finds `text` among `names`, for a parser of an enumeration. The error lists them, and shell
// completion takes them from there.
struct error *option_choose(const char *text, const char *const *names, size_t count,
			    size_t *index);

struct option_parser {
	const struct option_group *groups;
	size_t group_count;
	bool stop_at_operand; // what follows the first operand is not ours

	bool wants_help;   // out: parsing stopped at -h or --help
	int first_operand; // out: an index into the reordered `argv`
};

// Skips `argv[0]`.
struct error *options_parse(struct option_parser *parser, int argc, char **argv);

void options_print_help(const struct option_parser *parser, FILE *out);
