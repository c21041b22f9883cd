#include "cli/options.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "base/buffer.h"
#include "base/choice.h"
#include "base/cleanup.h"
#include "base/suggest.h"
#include "base/units.h"

#define HELP_COLUMN 30
#define HELP_WIDTH 80

const struct option_spec help_spec = { 'h', "help", NULL, "show this help", NULL, 0 };

struct bound_option {
	const struct option_spec *spec;
	void *field;
	int code; // what getopt_long returns for it
};

// The groups, in the forms that getopt_long takes.
struct option_table {
	VECTOR(struct bound_option) options;
	VECTOR(struct option) long_options;
	struct buffer letters;
};

struct error *option_flag(void *field, const char *text)
{
	*(bool *)field = true;
	return NULL;
}

struct error *option_text(void *field, const char *text)
{
	*(const char **)field = text;
	return NULL;
}

struct error *option_text_list(void *field, const char *text)
{
	VECTOR_PUSH((text_list *)field, text);
	return NULL;
}

struct error *option_count(void *field, const char *text)
{
	return parse_count(text, UINT64_MAX, field);
}

struct error *option_duration(void *field, const char *text)
{
	return parse_duration(text, field);
}

struct error *option_size(void *field, const char *text)
{
	return parse_size(text, field);
}

struct error *option_choose(const char *text, const char *const *names, size_t count, size_t *index)
{
	if (choice_find(text, names, count, index))
		return NULL;

	AUTO_FREE char *list = choice_list(names, count);

	return error_new("'%s' is not one of %s", text, list);
}

static void table_add(struct option_table *table, const struct option_spec *spec, void *field)
{
	int code = spec->letter ? spec->letter : UCHAR_MAX + 1 + (int)table->options.count;
	int argument = spec->value ? required_argument : no_argument;

	VECTOR_PUSH(&table->options, (struct bound_option){ spec, field, code });
	if (spec->name)
		VECTOR_PUSH(&table->long_options,
			    (struct option){ spec->name, argument, NULL, code });
	if (spec->letter)
		buffer_put(&table->letters, (char[]){ spec->letter, ':' }, spec->value ? 2 : 1);
}

static void table_init(struct option_table *table, const struct option_parser *parser)
{
	if (parser->stop_at_operand)
		buffer_put_u8(&table->letters, '+');
	buffer_put_u8(&table->letters, ':'); // we word the errors ourselves
	for (size_t g = 0; g < parser->group_count; g++) {
		const struct option_group *group = &parser->groups[g];

		for (size_t i = 0; i < group->count; i++)
			table_add(table, &group->specs[i],
				  (char *)group->settings + group->specs[i].offset);
	}
	table_add(table, &help_spec, NULL);
	VECTOR_PUSH(&table->long_options, (struct option){ 0 });
	buffer_put_u8(&table->letters, '\0');
}

static void table_deinit(struct option_table *table)
{
	VECTOR_DEINIT(&table->options);
	VECTOR_DEINIT(&table->long_options);
	buffer_deinit(&table->letters);
}

static const struct bound_option *table_find(const struct option_table *table, int code)
{
	VECTOR_FOR_EACH(option, &table->options) {
		if (option->code == code)
			return option;
	}
	return NULL;
}

static struct error *unknown_long_option(const struct option_table *table, const char *argument)
{
	AUTO_FREE char *name = xstrndup(argument + 2, strcspn(argument + 2, "="));
	struct error *error = error_new("unknown option --%s", name);
	struct suggestion nearest = { .typed = name };

	VECTOR_FOR_EACH(option, &table->options)
		if (option->spec->name)
			suggestion_consider(&nearest, option->spec->name);
	return nearest.best ? error_remedy(error, "did you mean --%s?", nearest.best) : error;
}

// getopt_long leaves the offender's code in `optopt`, or 0 if it is an unknown long option.
static struct error *explain_refusal(const struct option_table *table, const char *last_argument)
{
	const struct bound_option *option = table_find(table, optopt);

	if (!option)
		return optopt ? error_new("unknown option -%c", optopt)
			      : unknown_long_option(table, last_argument);
	if (option->spec->value)
		return error_new("--%s needs a value: %s", option->spec->name, option->spec->value);
	return error_new("--%s takes no value", option->spec->name);
}

struct error *options_parse(struct option_parser *parser, int argc, char **argv)
{
	CLEANUP(table_deinit) struct option_table table = { 0 };
	int code;

	table_init(&table, parser);
	optind = 0; // makes getopt_long start afresh
	while ((code = getopt_long(argc, argv, (const char *)table.letters.bytes,
				   table.long_options.items, NULL)) != -1) {
		const struct bound_option *option = table_find(&table, code);

		if (!option)
			return explain_refusal(&table, argv[optind - 1]);
		if (option->spec == &help_spec) {
			parser->wants_help = true;
			break;
		}
		if (!option->spec->name)
			return option->spec->parse(option->field, optarg);
		TRY(error_context(option->spec->parse(option->field, optarg), "--%s",
				  option->spec->name));
	}
	parser->first_operand = optind;
	return NULL;
}

// Continues a line that has reached `column`, with the words wrapped into the help column.
static void print_wrapped(FILE *out, int column, const char *text)
{
	bool needs_new_line = column > HELP_COLUMN - 2;

	while (*text) {
		int length = (int)strcspn(text, " ");

		if (needs_new_line || (column > HELP_COLUMN && column + 1 + length > HELP_WIDTH)) {
			fputc('\n', out);
			column = 0;
			needs_new_line = false;
		}
		column += fprintf(out, "%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1,
				  "", length, text);
		text += length;
		text += strspn(text, " ");
	}
	fputc('\n', out);
}

static void print_spec(FILE *out, const struct option_spec *spec)
{
	int column = spec->letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "%6s", "");

	column += fprintf(out, "--%s", spec->name);
	if (spec->value)
		column += fprintf(out, " %s", spec->value);
	print_wrapped(out, column, spec->help);
}

void options_print_help(const struct option_parser *parser, FILE *out)
{
	if (!parser->group_count)
		fputs("\nOptions:\n", out);
	for (size_t g = 0; g < parser->group_count; g++) {
		const struct option_group *group = &parser->groups[g];

		fprintf(out, "\n%s:\n", group->title);
		for (size_t i = 0; i < group->count; i++)
			if (group->specs[i].name)
				print_spec(out, &group->specs[i]);
	}
	print_spec(out, &help_spec);
}
