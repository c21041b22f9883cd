// libdebuginfod is loaded on first use: linking it would load curl and TLS at every start.
#include "symbols/elf/debug_server.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/units.h"

#define LIBRARY "libdebuginfod.so.1"
#define LOAD(library, name) (api.name = dlsym(library, "debuginfod_" #name))

enum {
	SILENCE_LIMIT_S = 10,
	DOWNLOAD_LIMIT_S = 300
};

// As in <elfutils/debuginfod.h>, which a build then need not have.
static struct {
	void *(*begin)(void);
	void (*end)(void *client);
	int (*find_debuginfo)(void *client, const unsigned char *id, int id_size, char **path);
	void (*set_progressfn)(void *client, int (*watch)(void *client, long done, long total));
	void (*set_user_data)(void *client, void *data);
	void *(*get_user_data)(void *client);
	const char *(*get_url)(void *client);
} api;

static bool given_up;

struct download {
	struct progress progress;
	uint64_t start_ns, news_ns;
	long received;
	const char *ended_by; // why weft stopped it, or NULL
};

static bool load_library(void)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);

	return library && LOAD(library, begin) && LOAD(library, end) &&
	       LOAD(library, set_progressfn) && LOAD(library, set_user_data) &&
	       LOAD(library, get_user_data) && LOAD(library, get_url) &&
	       LOAD(library, find_debuginfo);
}

// A limit that the user has set is the library's to enforce.
static bool past_limit(uint64_t since_ns, uint64_t limit_s, const char *users_limit)
{
	return !getenv(users_limit) && monotonic_ns() - since_ns > limit_s * NS_PER_S;
}

static bool stop_is_pending(void)
{
	sigset_t pending;

	return !sigpending(&pending) &&
	       (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

// The library calls this at least once a second, and stops if the result is not 0.
static int watch_download(void *client, long received, long total)
{
	struct download *download = api.get_user_data(client);

	if (total > 0 && received > 0) {
		download->progress.total = (uint64_t)total;
		download->progress.done = (uint64_t)received;
	}
	progress_advance(&download->progress, 0);
	// Until a server answers, `received` counts the library's own rounds of waiting.
	if (api.get_url(client) && received != download->received)
		download->news_ns = monotonic_ns();
	download->received = received;
	if (stop_is_pending())
		download->ended_by = "interrupted";
	else if (past_limit(download->news_ns, SILENCE_LIMIT_S, "DEBUGINFOD_TIMEOUT"))
		download->ended_by = "no answer; set DEBUGINFOD_TIMEOUT to wait longer";
	else if (past_limit(download->start_ns, DOWNLOAD_LIMIT_S, "DEBUGINFOD_MAXTIME"))
		download->ended_by = "too slow; set DEBUGINFOD_MAXTIME to wait longer";
	return download->ended_by != NULL;
}

// Returns a descriptor, or a negative errno. Signals that stop weft wait, so as to be seen here.
static int run_download(struct download *download, const char *build_id)
{
	void *client = api.begin();
	sigset_t stops, old;

	if (!client)
		return -ENOMEM;
	api.set_user_data(client, download);
	api.set_progressfn(client, watch_download);
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &stops, &old);
	int result = api.find_debuginfo(client, (const unsigned char *)build_id, 0, NULL);

	api.end(client);
	progress_deinit(&download->progress);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return result;
}

static bool may_ask(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	if (given_up || !urls || !urls[strspn(urls, " ")])
		return false;
	if (!api.find_debuginfo && !load_library()) {
		notice("DEBUGINFOD_URLS is set, but " LIBRARY " cannot be loaded; "
		       "install libdebuginfod1 to fetch debug files");
		given_up = true;
	}
	return !given_up;
}

int debug_server_fetch(const char *build_id, const char *name)
{
	if (!may_ask())
		return -1;
	AUTO_FREE char *safe_name = text_printable(name);
	AUTO_FREE char *label = xasprintf("Fetching the debug file of %s", safe_name);
	struct download download = { .start_ns = monotonic_ns(), .news_ns = monotonic_ns() };

	progress_init(&download.progress, label, UINT64_MAX);
	int result = run_download(&download, build_id);

	if (result >= 0)
		return result;
	if (result == -ENOENT && !download.ended_by)
		return -1;
	given_up = download.ended_by || result != -EFBIG;
	notice("cannot fetch the debug file of %s from debuginfod: %s", name,
	       download.ended_by ?: strerror(-result));
	return -1;
}
