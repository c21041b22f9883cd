#include <inttypes.h>
#include <malloc.h>
#include <signal.h>

#include "base/numbers.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/view/browser.h"
#include "view/http.h"

enum {
	// Every connection has a thread, and each arena would keep what was freed in it.
	MALLOC_ARENAS = 4,
};

struct view_settings {
	uint64_t port;
	bool no_open;
};

static struct error *option_port(void *field, const char *text)
{
	return parse_count(text, UINT16_MAX, field);
}

static struct error *refuse_filter(void *field, const char *text)
{
	return error_remedy(
		error_new("the viewer shows every call, so it takes none of -F, -N, -D and -t"),
		"give them to 'weft cut', and view the trace that it writes");
}

static const char *const honoured[] = { "input", "from", "to", "tid" };

static const struct option_spec specs[] = {
	{ 0, "no-open", NULL, "print the address, and start no browser", option_flag,
	  offsetof(struct view_settings, no_open) },
	{ 0, "port", "PORT", "listen at this port of 127.0.0.1 (default: a free one)", option_port,
	  offsetof(struct view_settings, port) },
	{ 'F', NULL, NULL, NULL, refuse_filter },
	{ 'N', NULL, NULL, NULL, refuse_filter },
	{ 'D', NULL, NULL, NULL, refuse_filter },
	{ 't', NULL, NULL, NULL, refuse_filter },
};

// Of the readers' options, those that the page can honour. They are copied to `room`.
static struct option_group first_view_options(struct reading *reading,
					      struct option_spec room[ARRAY_LENGTH(honoured)])
{
	struct option_group all = reading_options(reading);
	size_t count = 0;

	for (size_t i = 0; i < all.count; i++)
		for (size_t name = 0; name < ARRAY_LENGTH(honoured); name++)
			if (strcmp(all.specs[i].name, honoured[name]) == 0)
				room[count++] = all.specs[i];
	return (struct option_group){ "What to show first", room, count, reading };
}

// Takes over `text`.
static void add_to_fragment(struct buffer *fragment, const char *separator, char *text)
{
	buffer_put_text(fragment, fragment->size ? separator : "#");
	buffer_put_text(fragment, text);
	free(text);
}

// The end of the address, from which the page takes its first view. The caller frees it.
static char *make_fragment(const struct selection *selection, const struct trace *trace)
{
	struct time_window extent = trace_extent(trace);
	uint64_t from_ns = larger(selection->window.from_ns, extent.from_ns);
	uint64_t to_ns = smaller(selection->window.to_ns, extent.to_ns);
	struct buffer fragment = { 0 };
	bool lists_threads = false;

	if (from_ns < to_ns && to_ns - from_ns < extent.to_ns - extent.from_ns)
		add_to_fragment(&fragment, "&",
				xasprintf("from=%" PRIu64 "&to=%" PRIu64, from_ns, to_ns));
	for (size_t i = 0; selection->tids.count && i < trace->threads.count; i++) {
		if (!selection_has_thread(selection, &trace->threads.items[i]))
			continue;
		add_to_fragment(&fragment, lists_threads ? "," : "&",
				xasprintf("%s%zu", lists_threads ? "" : "threads=", i));
		lists_threads = true;
	}
	buffer_put_u8(&fragment, '\0');
	return (char *)fragment.bytes;
}

static void show_page(struct http_server *server, const char *fragment)
{
	unsigned port = http_server_port(server);

	if (!browser_is_at_hand()) {
		notice("there is no display here; on your own machine, run "
		       "'ssh -N -L %u:127.0.0.1:%u HOST' and open the address there",
		       port, port);
		return;
	}

	AUTO_FREE char *invitation = http_server_invite(server, browser_user());
	AUTO_FREE char *address = xasprintf("%s%s", invitation, fragment);

	browser_open(address);
}

static struct error *view(const struct view_settings *settings, const struct reading *reading)
{
	AUTO_DESTROY(viewer) struct viewer *viewer = NULL;
	AUTO_DESTROY(http_server) struct http_server *server = NULL;
	sigset_t stops;
	int received;

	mallopt(M_ARENA_MAX, MALLOC_ARENAS);
	TRY(viewer_create(reading->trace, &viewer));
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &stops, NULL);
	TRY(http_server_create(viewer, (uint16_t)settings->port, &server));

	AUTO_FREE char *address = http_server_address(server);
	AUTO_FREE char *fragment = make_fragment(&reading->selection, reading->trace);

	if (printf("%s%s\n", address, fragment) < 0 || fflush(stdout))
		return error_errno("cannot print the viewer's address");
	if (!settings->no_open)
		show_page(server, fragment);
	if (isatty(STDERR_FILENO))
		notice("showing %s until Ctrl-C", reading->trace->path);
	sigwait(&stops, &received);
	return NULL;
}

static int run_view(struct invocation *call)
{
	struct view_settings settings = { 0 };
	CLEANUP(reading_deinit) struct reading reading;
	struct option_spec room[ARRAY_LENGTH(honoured)];

	reading_init(&reading);

	const struct option_group groups[] = { OPTION_GROUP("Options", specs, &settings),
					       first_view_options(&reading, room) };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)) || !reading_open(&reading, call))
		return call->status;
	return reading_finish(&reading, call, view(&settings, &reading));
}

const struct command view_command = {
	.name = "view",
	.summary = "explore a trace in a browser",
	.usage = "[options] [TRACE]",
	.description =
		"Serves a timeline, a flame graph and a table to a browser on this machine,\n"
		"until Ctrl-C. Whoever has the address that it prints can read the trace.\n"
		"To filter calls, first make a smaller trace with 'weft cut'.",
	.most_operands = 1,
	.run = run_view,
};
