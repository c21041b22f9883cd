#include "cli/completion/candidates.h"

#include <sys/stat.h>

#include "base/text.h"
#include "base/text_set.h"
#include "cli/commands.h"
#include "cli/ctl.h"
#include "cli/report/functions.h"
#include "export/export.h"
#include "trace/reader.h"

#define NO_SUCH_VALUE "\1"

struct line {
	struct invocation call; // first, so that `inspect` finds the rest
	char *const *words;
	int count;
	const char *typed; // the last word
	int lead;          // its bytes before the value, as in "--sources=sched,"

	const struct option_group *groups;
	size_t group_count;
	const char *trace; // that the line names, or NULL
	int operands;      // before the last word
};

struct found_option {
	const struct option_spec *spec; // or NULL
	void *field;
	const char *value; // in the same word, or NULL
};

// A name that would have to be escaped for a terminal is not offered.
static void offer(const struct line *line, const char *candidate, const char *description)
{
	AUTO_FREE char *printable = text_printable(candidate);

	if (!starts_with(candidate, line->typed + line->lead) || strcmp(printable, candidate) != 0)
		return;
	printf("%.*s%s%s%s\n", line->lead, line->typed, candidate, description ? "\t" : "",
	       description ?: "");
}

static void offer_list(const struct line *line, const char *list, const char *separators)
{
	AUTO_FREE char *copy = xstrdup(list);

	for (char *rest = copy, *name; (name = strsep(&rest, separators));)
		if (*name)
			offer(line, name, NULL);
}

// A parser of an enumeration refuses by listing what it takes. This frees the refusal.
static void offer_choices(const struct line *line, struct error *refusal)
{
	static const char mark[] = " one of ";
	const char *list = refusal ? strstr(refusal->message, mark) : NULL;

	if (refusal && !list && refusal->remedy)
		list = strstr(refusal->remedy, mark);
	if (list)
		offer_list(line, list + strlen(mark), ", ");
	error_free(refusal);
}

static void offer_commands(const struct line *line)
{
	for (const struct command *const *command = commands; *command; command++)
		offer(line, (*command)->name, (*command)->summary);
}

static void offer_functions(const struct line *line)
{
	const char *path = line->trace ?: "trace.weft";
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	CLEANUP(text_set_deinit) struct text_set names = { 0 };
	struct stat status;

	// Opening a pipe would hang the shell.
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return;

	struct error *error = trace_open(path, &trace);

	if (error) {
		error_free(error);
		return;
	}
	VECTOR_FOR_EACH(function, &trace->functions)
		text_set_add(&names, function->name);
	VECTOR_FOR_EACH(name, &names.texts)
		offer(line, *name, NULL);
}

static const char *kind_of(const char *placeholder)
{
	static const char *const files[] = {
		"FILE", "TRACE", "INPUT", "BINARY", "OLD", "NEW", "OUT"
	};

	for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
		if (starts_with(placeholder, files[i]))
			return "files";
	return starts_with(placeholder, "DIR") ? "folders" : NULL;
}

// `placeholder` is what --help calls the value. `option` is NULL for an operand.
static void complete_value(struct line *line, const char *placeholder,
			   const struct found_option *option)
{
	const char *kind = option && option->spec->letter == 'u' ? "users" : kind_of(placeholder);
	const struct export_format *format;
	size_t index;

	if (kind) {
		printf("%s %d\n", kind, line->lead);
		return;
	}
	puts("words");
	if (strcmp(placeholder, "LIST") == 0) {
		for (int i = line->lead; line->typed[i]; i++)
			if (strchr(",+", line->typed[i]))
				line->lead = i + 1;
	}
	if (strcmp(placeholder, "FUNCTION") == 0 || strcmp(placeholder, "GLOB") == 0)
		offer_functions(line);
	else if (strcmp(placeholder, "COMMAND") == 0)
		offer_commands(line);
	else if (strcmp(placeholder, "ACTION") == 0)
		offer_choices(line, ctl_find_action(NO_SUCH_VALUE, &index));
	else if (strchr(placeholder, '|'))
		offer_list(line, placeholder, "|");
	// These two are checked only once the whole line has been parsed.
	else if (line->call.command == &report_command && strcmp(placeholder, "COLUMN") == 0)
		offer_choices(line, report_table_find_column(NO_SUCH_VALUE, &index));
	else if (line->call.command == &export_command && strcmp(placeholder, "FORMAT") == 0)
		offer_choices(line, export_format_find(NULL, &format));
	else if (option)
		offer_choices(line, option->spec->parse(option->field, NO_SUCH_VALUE));
}

// The name in the usage line for the operand being typed, or "". The caller frees it.
static char *operand_placeholder(const struct line *line)
{
	AUTO_FREE char *usage = xstrdup(line->call.command->usage);
	bool is_value = false;
	int position = 0;

	for (char *rest = usage, *word; (word = strsep(&rest, " []"));) {
		if (!*word || strcmp(word, "options") == 0)
			continue;
		if (strcmp(word, "|") == 0)
			break;
		if (*word != '-' && !is_value &&
		    (position++ == line->operands || strstr(word, "...")))
			return xstrdup(word);
		is_value = *word == '-';
	}
	return xstrdup("");
}

// By its long name if `length` is not 0, and otherwise by the letter at `name`.
static struct found_option find_option(const struct line *line, const char *name, size_t length)
{
	for (size_t g = 0; g < line->group_count; g++) {
		const struct option_group *group = &line->groups[g];

		for (const struct option_spec *spec = group->specs;
		     spec < group->specs + group->count; spec++)
			if (spec->name && (length ? strlen(spec->name) == length &&
							    strncmp(spec->name, name, length) == 0
						  : spec->letter == *name))
				return (struct found_option){ spec, (char *)group->settings +
									    spec->offset };
	}
	return (struct found_option){ 0 };
}

// The option in a word such as "--format=json" or "-an5" that takes a value.
static struct found_option find_valued_option(const struct line *line, const char *word)
{
	struct found_option found = { 0 };

	if (word[1] == '-' && word[2] && word[2] != '=') {
		found = find_option(line, word + 2, strcspn(word + 2, "="));
		found.value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
	} else if (word[1] != '-') {
		for (const char *at = word + 1; *at && !(found.spec && found.spec->value); at++) {
			found = find_option(line, at, 0);
			found.value = at[1] ? at + 1 : NULL;
		}
	}
	return found.spec && found.spec->value ? found : (struct found_option){ 0 };
}

static void offer_option(const struct line *line, const struct option_spec *spec)
{
	AUTO_FREE char *name = xasprintf("--%s", spec->name);

	offer(line, name, spec->help);
}

static void complete_option(struct line *line)
{
	struct found_option option = find_valued_option(line, line->typed);

	if (option.value) {
		line->lead = (int)(option.value - line->typed);
		complete_value(line, option.spec->value, &option);
		return;
	}
	puts("words");
	for (size_t g = 0; g < line->group_count; g++)
		for (size_t i = 0; i < line->groups[g].count; i++)
			if (line->groups[g].specs[i].name)
				offer_option(line, &line->groups[g].specs[i]);
	offer_option(line, &help_spec);
}

static void complete_operand(struct line *line, int position)
{
	if (line->call.command->runs_program) {
		printf("program %d\n", position);
		return;
	}

	AUTO_FREE char *placeholder = operand_placeholder(line);

	complete_value(line, placeholder, NULL);
}

static void inspect(struct invocation *call, const struct option_group *groups, size_t count)
{
	struct line *line = (struct line *)call;
	int at = 1, last = line->count - 1;
	bool takes_options = true;

	line->groups = groups;
	line->group_count = count;
	for (; at < last; at++) {
		const char *word = line->words[at];

		if (takes_options && strcmp(word, "--") == 0) {
			takes_options = false;
		} else if (takes_options && word[0] == '-' && word[1]) {
			struct found_option option = find_valued_option(line, word);

			if (option.spec && !option.value && ++at == last) {
				complete_value(line, option.spec->value, &option);
				return;
			}
			if (option.spec && strcmp(option.spec->name, "input") == 0)
				line->trace = option.value ?: line->words[at];
		} else if (call->command->runs_program) {
			break;
		} else {
			AUTO_FREE char *placeholder = operand_placeholder(line);

			line->trace = kind_of(placeholder) ? word : line->trace;
			line->operands++;
		}
	}
	if (at == last && takes_options && line->typed[0] == '-')
		complete_option(line);
	else
		complete_operand(line, at);
}

void print_candidates(char *const *words, int count)
{
	struct line line = {
		{ commands_find(words[0]), .inspect = inspect }, words, count, words[count - 1]
	};

	if (count > 1 && line.call.command) {
		line.call.command->run(&line.call);
		return;
	}
	puts("words");
	if (count > 1)
		return;
	offer_commands(&line);
	if (line.typed[0] == '-') {
		offer(&line, "--help", "list the commands");
		offer(&line, "--version", "show the version");
	}
}
