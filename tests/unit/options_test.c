#include "unit.h"

#include <stdbool.h>

#include "base/cleanup.h"
#include "cli/options.h"

struct settings {
	bool verbose;
	const char *output;
	uint64_t least_ns;
	text_list names;
};

static const struct option_spec own_specs[] = {
	{ 'v', "verbose", NULL, "say more", option_flag, offsetof(struct settings, verbose) },
	{ 'o', "output", "FILE", "where to write", option_text, offsetof(struct settings, output) },
	{ 'F', "function", "GLOB",
	  "a name, and then enough words that they have to go on a second line", option_text_list,
	  offsetof(struct settings, names) },
};

static const struct option_spec shared_specs[] = {
	{ 0, "least-duration-of-all", "TIME", "a time", option_duration, 0 },
};

struct parse {
	struct settings settings;
	struct option_group groups[2];
	struct option_parser parser;
	char line[128];
	char *argv[16];
};

static void parse_init(struct parse *parse, bool stop_at_operand)
{
	*parse = (struct parse){
		.groups = { OPTION_GROUP("Options", own_specs, &parse->settings),
			    OPTION_GROUP("Shared", shared_specs, &parse->settings.least_ns) },
		.parser = { parse->groups, 2, stop_at_operand },
	};
}

static void parse_deinit(struct parse *parse)
{
	VECTOR_DEINIT(&parse->settings.names);
}

static struct error *parse_line(struct parse *parse, const char *arguments)
{
	char *rest = parse->line;
	int argc = 0;

	snprintf(parse->line, sizeof(parse->line), "command %s", arguments);
	while ((parse->argv[argc] = strsep(&rest, " ")))
		argc++;
	return options_parse(&parse->parser, argc, parse->argv);
}

static void groups_fill_their_own_settings(void **state)
{
	CLEANUP(parse_deinit) struct parse parse;

	parse_init(&parse, false);
	assert_ok(parse_line(&parse, "-vFa trace --function=b --least 2us -o out"));
	assert_true(parse.settings.verbose);
	assert_string_equal(parse.settings.output, "out");
	assert_int_equal(parse.settings.least_ns, 2000);
	assert_int_equal(parse.settings.names.count, 2);
	assert_string_equal(parse.settings.names.items[1], "b");
	assert_string_equal(parse.argv[parse.parser.first_operand], "trace");
	assert_null(parse.argv[parse.parser.first_operand + 1]);
}

static void a_program_keeps_its_own_options(void **state)
{
	static const char *const lines[] = { "-o out ls -v --help", "-o out -- ls -v --help" };

	for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
		CLEANUP(parse_deinit) struct parse parse;

		parse_init(&parse, true);
		assert_ok(parse_line(&parse, lines[i]));
		assert_false(parse.settings.verbose || parse.parser.wants_help);
		assert_string_equal(parse.argv[parse.parser.first_operand], "ls");
		assert_string_equal(parse.argv[parse.parser.first_operand + 1], "-v");
	}
}

static void errors_name_the_option(void **state)
{
	CLEANUP(parse_deinit) struct parse parse;

	parse_init(&parse, false);
	assert_fails(parse_line(&parse, "-vxv"), "unknown option -x");
	assert_fails(parse_line(&parse, "trace --colour=red"), "unknown option --colour");
	assert_fails(parse_line(&parse, "-o"), "--output needs a value: FILE");
	assert_fails(parse_line(&parse, "--least"), "--least-duration-of-all needs a value");
	assert_fails(parse_line(&parse, "--verbose=1"), "--verbose takes no value");
	assert_fails(parse_line(&parse, "--least 5"), "--least-duration-of-all: '5' is not a time");

	struct error *error = parse_line(&parse, "--ouptut");

	assert_string_equal(error->remedy, "did you mean --output?");
	error_free(error);
}

static void a_wrong_choice_lists_the_right_ones(void **state)
{
	static const char *const names[] = { "table", "json" };
	size_t index = 0;

	assert_ok(option_choose("json", names, 2, &index));
	assert_int_equal(index, 1);
	assert_fails(option_choose("xml", names, 2, &index), "'xml' is not one of table, json");
}

static void help_is_aligned_and_wrapped(void **state)
{
	CLEANUP(parse_deinit) struct parse parse;
	AUTO_FREE char *help = NULL;
	size_t size;
	FILE *out = open_memstream(&help, &size);

	parse_init(&parse, false);
	options_print_help(&parse.parser, out);
	fclose(out);
	assert_string_equal(
		help,
		"\nOptions:\n"
		"  -v, --verbose               say more\n"
		"  -o, --output FILE           where to write\n"
		"  -F, --function GLOB         a name, and then enough words that they have to go\n"
		"                              on a second line\n"
		"\nShared:\n"
		"      --least-duration-of-all TIME\n"
		"                              a time\n"
		"  -h, --help                  show this help\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(groups_fill_their_own_settings),
		cmocka_unit_test(a_program_keeps_its_own_options),
		cmocka_unit_test(errors_name_the_option),
		cmocka_unit_test(a_wrong_choice_lists_the_right_ones),
		cmocka_unit_test(help_is_aligned_and_wrapped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
