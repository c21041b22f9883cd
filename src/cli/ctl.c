#include "cli/ctl.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "cli/wording.h"
#include "record/control_client.h"

struct ctl_settings {
	size_t format; // an enum table_format
	pid_t pid;
	struct control_request request;
};

static struct error *parse_format(void *field, const char *text)
{
	static const char *const names[] = { [FORMAT_TABLE] = "table", [FORMAT_JSON] = "json" };

	return option_choose(text, names, ARRAY_LENGTH(names), field);
}

static const struct option_spec specs[] = {
	{ 0, "format", "FORMAT", "of the status: table (the default) or json", parse_format,
	  offsetof(struct ctl_settings, format) },
};

static const struct column source_columns[] = {
	{ "name", "SOURCE", CELL_TEXT },
	{ "enabled", "ENABLED", CELL_FLAG },
	{ "calls", "CALLS", CELL_COUNT },
};

static const char *const figure_keys[STATUS_FIGURES] = {
	[FIGURE_ELAPSED_NS] = "elapsed_ns",
	[FIGURE_SIZE] = "size",
	[FIGURE_GAPS] = "gaps",
	[FIGURE_LOST] = "lost",
	[FIGURE_FUNCTIONS_ENABLED] = "functions_enabled",
	[FIGURE_FUNCTIONS_DISABLED] = "functions_disabled",
	[FIGURE_FUNCTIONS_DROPPED] = "functions_dropped",
	[FIGURE_RING_SIZE] = "ring_size",
	[FIGURE_RING_USED] = "ring_used",
	[FIGURE_RING_SPAN_NS] = "ring_span_ns",
	[FIGURE_SNAPSHOTS_WRITTEN] = "snapshots_written",
	[FIGURE_SNAPSHOTS_REFUSED] = "snapshots_refused",
	[FIGURE_PT_HELD] = "pt_held",
	[FIGURE_ACCESSES] = "accesses",
};

struct error *ctl_find_action(const char *name, size_t *verb)
{
	static const char *const verbs[] = {
		[CONTROL_STATUS] = "status",
		[CONTROL_ENABLE] = "enable",
		[CONTROL_DISABLE] = "disable",
		[CONTROL_SNAPSHOT] = "snapshot",
	};

	return option_choose(name, verbs, ARRAY_LENGTH(verbs), verb);
}

static struct error *parse_operands(const struct invocation *call, struct ctl_settings *settings)
{
	uint64_t pid;
	size_t verb;

	if (call->operand_count < 2)
		return error_new(
			"give a process id, and one of enable, disable, snapshot and status");
	TRY(error_context(parse_count(call->operands[0], INT32_MAX, &pid), "the process id"));
	TRY(error_context(ctl_find_action(call->operands[1], &verb), "the action"));
	const char *subject = call->operands[2];

	if (subject && verb != CONTROL_ENABLE && verb != CONTROL_DISABLE)
		return error_new("unexpected argument '%s'", subject);
	// An unset variable in a script must not switch the whole recording.
	if (subject && !*subject)
		return error_new("the source or glob is empty");
	if (subject && strlen(subject) > CONTROL_SUBJECT_LIMIT)
		return error_new("the glob is over the limit of %d bytes", CONTROL_SUBJECT_LIMIT);
	if (settings->format == FORMAT_JSON && verb != CONTROL_STATUS)
		return error_new("only status takes --format");
	settings->pid = (pid_t)pid;
	settings->request = (struct control_request){ verb, .subject = subject ?: "" };
	return NULL;
}

static bool can_obey(const struct control_reply *status, const struct control_request *request)
{
	const char *subject = request->subject;

	if (request->verb == CONTROL_SNAPSHOT)
		return status->figures[FIGURE_RING_SIZE] != FIGURE_UNKNOWN;
	return !*subject ||
	       control_find_source(status, control_is_source(subject) ? subject : "functions");
}

static void put_recorder(struct buffer *out, const struct recorder *recorder)
{
	AUTO_FREE char *start = xasprintf("%s%d (", out->size ? ", " : "", recorder->pid);

	buffer_put_text(out, start);
	for (size_t i = 0; i < recorder->reply.source_count; i++) {
		buffer_put_text(out, i ? "," : "");
		buffer_put_text(out, recorder->reply.sources[i].name);
	}
	buffer_put_text(out, ")");
}

// If none can obey, the first says why.
static struct error *choose(const struct ctl_settings *settings, recorder_list *recorders,
			    struct recorder **chosen)
{
	CLEANUP(buffer_deinit) struct buffer names = { 0 };
	size_t able = 0;

	*chosen = recorders->items;
	VECTOR_FOR_EACH(recorder, recorders) {
		if (!can_obey(&recorder->reply, &settings->request))
			continue;
		*chosen = recorder;
		able++;
		put_recorder(&names, recorder);
	}
	if (able < 2)
		return NULL;
	return error_remedy(error_new("%zu recorders trace process %d: %.*s", able, settings->pid,
				      (int)names.size, (const char *)names.bytes),
			    "give the id of the recorder that you mean");
}

static void print_json(const struct recorder *recorder, const struct table *sources)
{
	const struct control_reply *status = &recorder->reply;

	printf(recorder->pid ? "{\n  \"recorder\": %d,\n" : "{\n  \"recorder\": null,\n",
	       recorder->pid);
	fputs("  \"output\": ", stdout);
	text_write_json(stdout, *status->text ? status->text : NULL);
	for (size_t i = 0; i < STATUS_FIGURES; i++) {
		printf(",\n  \"%s\": ", figure_keys[i]);
		if (status->figures[i] == FIGURE_UNKNOWN)
			fputs("null", stdout);
		else
			printf("%" PRIu64, status->figures[i]);
	}
	fputs(",\n", stdout);
	table_print_json(sources, stdout, "sources");
	fputs("\n}\n", stdout);
}

static void print_text(const struct recorder *recorder, const struct table *sources)
{
	const struct screen screen = { .file = stdout };
	const struct control_reply *status = &recorder->reply;
	const uint64_t *figures = status->figures;

	screen_line(&screen, STYLE_PLAIN, "recorder   %d, for %s", recorder->pid,
		    format_duration(figures[FIGURE_ELAPSED_NS]).text);
	if (figures[FIGURE_SIZE] != FIGURE_UNKNOWN)
		screen_line(&screen, STYLE_PLAIN, "output     %s, %s", status->text,
			    format_size(figures[FIGURE_SIZE]).text);
	else
		screen_line(&screen, STYLE_PLAIN, "output     %s",
			    *status->text ? status->text : "live text");
	if (figures[FIGURE_RING_SIZE] != FIGURE_UNKNOWN) {
		screen_line(&screen, STYLE_PLAIN, "ring       %s of %s, holding the last %s",
			    format_size(figures[FIGURE_RING_USED]).text,
			    format_size(figures[FIGURE_RING_SIZE]).text,
			    format_duration(figures[FIGURE_RING_SPAN_NS]).text);
		screen_line(&screen, STYLE_PLAIN, "snapshots  %s written, %s refused by the limits",
			    format_count(figures[FIGURE_SNAPSHOTS_WRITTEN]).text,
			    format_count(figures[FIGURE_SNAPSHOTS_REFUSED]).text);
	}
	if (figures[FIGURE_FUNCTIONS_ENABLED] != FIGURE_UNKNOWN)
		screen_line(&screen, STYLE_PLAIN,
			    "functions  %s enabled, %s disabled, %s dropped by the budget",
			    format_count(figures[FIGURE_FUNCTIONS_ENABLED]).text,
			    format_count(figures[FIGURE_FUNCTIONS_DISABLED]).text,
			    format_count(figures[FIGURE_FUNCTIONS_DROPPED]).text);
	if (figures[FIGURE_PT_HELD] != FIGURE_UNKNOWN)
		screen_line(&screen, STYLE_PLAIN, "pt         %s to be decoded",
			    format_size(figures[FIGURE_PT_HELD]).text);
	if (figures[FIGURE_ACCESSES] != FIGURE_UNKNOWN)
		screen_line(&screen, STYLE_PLAIN, "mem        %s sampled",
			    count_of(figures[FIGURE_ACCESSES], "access", "accesses").text);
	screen_line(&screen, STYLE_PLAIN, "gaps       %s, with %s known to be lost",
		    format_count(figures[FIGURE_GAPS]).text,
		    count_of(figures[FIGURE_LOST], "event", "events").text);
	putchar('\n');
	table_print(sources, &screen, "");
}

static void print_status(const struct recorder *recorder, enum table_format format)
{
	CLEANUP(table_deinit) struct table sources;

	table_init(&sources, source_columns, ARRAY_LENGTH(source_columns));
	for (size_t i = 0; i < recorder->reply.source_count; i++) {
		const struct source_state *source = &recorder->reply.sources[i];

		table_add_text(&sources, source->name);
		table_add_number(&sources, source->is_enabled);
		table_add_number_if(&sources, source->calls != FIGURE_UNKNOWN, source->calls);
	}
	if (format == FORMAT_JSON)
		print_json(recorder, &sources);
	else
		print_text(recorder, &sources);
}

static struct error *steer(const struct ctl_settings *settings)
{
	CLEANUP(recorders_deinit) recorder_list recorders = { 0 };
	struct recorder *recorder;

	TRY(recorders_find(settings->pid, &recorders));
	TRY(choose(settings, &recorders, &recorder));
	if (settings->request.verb == CONTROL_STATUS) {
		print_status(recorder, settings->format);
		return NULL;
	}
	TRY(recorder_ask(recorder, &settings->request));
	screen_line(&(struct screen){ .file = stdout }, STYLE_PLAIN, "%s", recorder->reply.text);
	return NULL;
}

static int run_ctl(struct invocation *call)
{
	struct ctl_settings settings = { FORMAT_TABLE };
	const struct option_group groups[] = { OPTION_GROUP("Options", specs, &settings) };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
		return call->status;
	struct error *misuse = parse_operands(call, &settings);

	return misuse ? command_misuse(call, misuse) : command_finish(call, steer(&settings));
}

const struct command ctl_command = {
	.name = "ctl",
	.summary = "steer a recording while it runs",
	.usage = "[options] PID ACTION",
	.description =
		"PID is the recorder, or a process that it traces. ACTION is one of:\n"
		"\n"
		"  disable [SOURCE|GLOB]  stop recording everything, a source or some functions\n"
		"  enable [SOURCE|GLOB]   record them again\n"
		"  snapshot               write what --ring holds, and print the file's name\n"
		"  status                 show what is being recorded\n",
	.most_operands = 3,
	.run = run_ctl,
};
