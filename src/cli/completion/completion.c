#include <limits.h>

#include "base/embedded.h"
#include "cli/commands.h"
#include "cli/completion/candidates.h"

extern const struct embedded_file completion_scripts[];

static const struct option_spec specs[] = {
	{ 0, "candidates", NULL,
	  "for the scripts: list what may complete the last of the words after --", option_flag },
};

static struct error *print_script(const struct invocation *call)
{
	static const char *const shells[] = { "bash", "zsh", "fish" };
	static const char *const scripts[] = { "weft.bash", "weft.zsh", "weft.fish" };
	size_t index;

	if (call->operand_count != 1)
		return error_new("name one shell: bash, zsh or fish");
	TRY(option_choose(call->operands[0], shells, ARRAY_LENGTH(shells), &index));
	fputs(embedded_find(completion_scripts, scripts[index])->bytes, stdout);
	return NULL;
}

static int run_completion(struct invocation *call)
{
	bool wants_candidates = false;
	const struct option_group groups[] = { OPTION_GROUP("Options", specs, &wants_candidates) };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
		return call->status;
	if (wants_candidates) {
		if (!call->operand_count)
			return command_misuse(call, error_new("--candidates needs a word"));
		print_candidates(call->operands, call->operand_count);
		return 0;
	}

	struct error *misuse = print_script(call);

	return misuse ? command_misuse(call, misuse) : 0;
}

const struct command completion_command = {
	.name = "completion",
	.summary = "print a shell's completion script",
	.usage = "bash|zsh|fish",
	.description =
		"Prints the script with which a shell completes weft's commands, options and\n"
		"function names. 'make install' puts all three where the shells find them.",
	.most_operands = INT_MAX,
	.run = run_completion,
};
