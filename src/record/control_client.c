// A recorder adopts its command's orphans, so it is an ancestor of all that it launched. Only those
// of -p and -a can trace a process that is not their descendant, so no others are disturbed.
#include "record/control_client.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "process/proc.h"
#include "record/control_socket.h"

// How long a recorder that has just been started may take to listen. A process that is known to be
// weft gets longer, as it may be planning a large program.
#define START_GRACE_NS (2 * NS_PER_S)
#define WEFT_START_GRACE_NS (15 * NS_PER_S)

enum {
	LINEAGE_LIMIT = 4096,
	RETRY_MS = 20,
	STATUS_PATIENCE_MS = 15000,
	STRANGER_PATIENCE_MS = 1000, // for a recorder that shows no tie to the process
};

struct relative {
	pid_t pid, inner_pid;
};

struct search {
	pid_t pid;
	int pidfd; // or -1
	uid_t owner;
	VECTOR(struct relative) lineage; // the process, and then its ancestors
	VECTOR(ino_t) networks;          // the namespaces that have been searched
	recorder_list *found;
	struct error *obstacle; // why one that may trace the process could not be asked
	bool is_obstacle_final;
};

static void search_deinit(struct search *search)
{
	cleanup_close(&search->pidfd);
	VECTOR_DEINIT(&search->lineage);
	VECTOR_DEINIT(&search->networks);
	error_free(search->obstacle);
}

static void recorder_deinit(struct recorder *recorder)
{
	cleanup_close(&recorder->fd);
	buffer_deinit(&recorder->message);
}

void recorders_deinit(recorder_list *recorders)
{
	VECTOR_FOR_EACH(recorder, recorders)
		recorder_deinit(recorder);
	VECTOR_DEINIT(recorders);
}

static struct error *exchange(struct recorder *recorder, const struct control_request *request,
			      int pidfd, int patience_ms)
{
	CLEANUP(buffer_deinit) struct buffer message = { 0 };
	AUTO_CLOSE int passed = -1;
	const struct control_reply *reply = &recorder->reply;

	control_request_encode(&message, request);
	if (control_send(recorder->fd, &message, pidfd) &&
	    poll(&(struct pollfd){ recorder->fd, POLLIN }, 1, patience_ms) == 0)
		return error_remedy(error_new("recorder %d does not answer", recorder->pid),
				    "it may be stopped, or its output may be blocked");
	if (!control_receive(recorder->fd, &recorder->message, &passed))
		return error_new("recorder %d has ended its recording", recorder->pid);
	TRY(control_reply_decode(&recorder->message, &recorder->reply));
	if (!reply->has_failed)
		return NULL;
	struct error *error = error_new("%s", reply->text);

	return *reply->remedy ? error_remedy(error, "%s", reply->remedy) : error;
}

struct error *recorder_ask(struct recorder *recorder, const struct control_request *request)
{
	return exchange(recorder, request, -1, -1);
}

static bool is_relative(const struct search *search, uint32_t id)
{
	VECTOR_FOR_EACH(relative, &search->lineage)
		if (id == (uint32_t)relative->pid || id == (uint32_t)relative->inner_pid)
			return true;
	return false;
}

static bool is_tied(const struct search *search, const struct control_address *address)
{
	return is_relative(search, address->recorder) || is_relative(search, address->target) ||
	       address->target == TARGET_ALL;
}

// Root believes another user only about that user's own processes. Others may not ask one at all.
static bool may_ask(const struct search *search, struct ucred peer)
{
	return peer.uid == geteuid() ||
	       (geteuid() == 0 && (peer.uid == search->owner || peer.pid == search->pid));
}

static void note_obstacle(struct search *search, struct error *error, bool is_final)
{
	if (search->obstacle) {
		error_free(error);
		return;
	}
	search->obstacle = error;
	search->is_obstacle_final = is_final;
}

static struct error *not_permitted(struct ucred peer)
{
	struct error *error = error_new("not permitted: recorder %d belongs to %s", peer.pid,
					peer.uid ? "another user" : "root");

	return error_remedy(error, "only its own user and root may steer it: use sudo");
}

static bool is_found(const struct search *search, pid_t pid)
{
	VECTOR_FOR_EACH(recorder, search->found)
		if (pid && recorder->pid == pid)
			return true;
	return false;
}

static void consider(struct search *search, const struct control_address *address)
{
	CLEANUP(recorder_deinit) struct recorder recorder = { control_socket() };
	const struct control_request request = { CONTROL_STATUS, (uint32_t)search->pid, "" };
	bool tied = is_tied(search, address);

	if (recorder.fd < 0 || !control_connect(recorder.fd, address)) {
		if (tied && errno != ECONNREFUSED)
			note_obstacle(search, error_errno("cannot reach the recorder"), false);
		return;
	}
	struct ucred peer = control_peer(recorder.fd);

	recorder.pid = peer.pid;
	if (!may_ask(search, peer)) {
		if (tied && geteuid() != 0)
			note_obstacle(search, not_permitted(peer), peer.pid == search->pid);
		return;
	}
	if (is_found(search, peer.pid))
		return;
	struct error *error = exchange(&recorder, &request, search->pidfd,
				       tied ? STATUS_PATIENCE_MS : STRANGER_PATIENCE_MS);

	if (error && tied) {
		note_obstacle(search, error, true);
	} else if (error) {
		error_free(error);
	} else if (recorder.reply.has_process) {
		VECTOR_PUSH(search->found, recorder);
		recorder = (struct recorder){ -1 };
	}
}

// Each namespace's table has an inode of its own, which unlike ns/net is open to every user.
static ino_t network_of(pid_t pid)
{
	AUTO_CLOSE int handle = proc_open(pid, "net/unix", O_PATH);
	struct stat facts;

	return handle >= 0 && !fstat(handle, &facts) ? facts.st_ino : 0;
}

static bool enter_network(pid_t pid)
{
	AUTO_CLOSE int handle = proc_open(pid, "ns/net", O_RDONLY);

	return handle >= 0 && !setns(handle, CLONE_NEWNET);
}

static void list_candidates(const struct search *search, pid_t member, bool with_strangers,
			    address_list *candidates)
{
	CLEANUP(buffer_deinit) struct buffer table = { 0 };
	size_t kept = 0;

	proc_read(member, "net/unix", &table);
	control_list_addresses((const char *)table.bytes, candidates);
	VECTOR_FOR_EACH(address, candidates)
		if (is_relative(search, address->recorder) || (with_strangers && address->target))
			candidates->items[kept++] = *address;
	candidates->count = kept;
}

static struct error *out_of_reach(void)
{
	return error_remedy(error_errno("cannot enter the recorder's network namespace"),
			    "use sudo, or run weft ctl inside that namespace");
}

// An abstract name exists only in one network namespace.
static void search_network(struct search *search, pid_t member, bool with_strangers)
{
	ino_t network = network_of(member);
	address_list candidates = { 0 };

	VECTOR_FOR_EACH(searched, &search->networks)
		if (*searched == network || !network)
			return;
	VECTOR_PUSH(&search->networks, network);
	list_candidates(search, member, with_strangers, &candidates);

	AUTO_CLOSE int home = proc_open(getpid(), "ns/net", O_RDONLY);
	bool is_away = candidates.count && network != network_of(getpid());
	bool is_there = !is_away || enter_network(member);

	VECTOR_FOR_EACH(address, &candidates) {
		if (is_there)
			consider(search, address);
		else if (is_tied(search, address))
			note_obstacle(search, out_of_reach(), false);
	}
	if (is_away && is_there)
		setns(home, CLONE_NEWNET);
	VECTOR_DEINIT(&candidates);
}

static bool read_lineage(struct search *search)
{
	search->lineage.count = 0;
	for (pid_t pid = search->pid; pid > 0 && search->lineage.count < LINEAGE_LIMIT;) {
		CLEANUP(task_status_deinit) struct task_status status;

		if (!task_status_init(&status, pid))
			break;
		if (pid == search->pid)
			search->owner = status.uid;
		VECTOR_PUSH(&search->lineage, (struct relative){ pid, status.inner_tid });
		pid = status.parent_pid;
	}
	return search->lineage.count;
}

static void search_once(struct search *search)
{
	error_free(TAKE(search->obstacle));
	search->networks.count = 0;
	search_network(search, getpid(), true);
	VECTOR_FOR_EACH(relative, &search->lineage)
		search_network(search, relative->pid, relative->pid == search->pid);
}

// A recorder may itself be traced, and its own pid then stands for it alone.
static void prefer_named(recorder_list *recorders, pid_t pid)
{
	VECTOR_FOR_EACH(recorder, recorders) {
		struct recorder named = *recorder;

		if (named.pid != pid)
			continue;
		*recorder = recorders->items[--recorders->count];
		recorders_deinit(recorders);
		VECTOR_PUSH(recorders, named);
		return;
	}
}

static uint64_t grace_ns(pid_t pid)
{
	char name[TASK_NAME_SIZE];

	return task_name(pid, name) && strcmp(name, "weft") == 0 ? WEFT_START_GRACE_NS
								 : START_GRACE_NS;
}

static struct error *no_process(pid_t pid)
{
	return error_remedy(error_new("there is no process %d", pid), "`ps -e` lists them");
}

struct error *recorders_find(pid_t pid, recorder_list *recorders)
{
	CLEANUP(search_deinit) struct search search = { .pidfd = -1, .found = recorders };
	CLEANUP(task_status_deinit) struct task_status status;
	uint64_t start_ns = monotonic_ns();

	if (!task_status_init(&status, pid))
		return no_process(pid);
	search.pid = status.pid;
	search.pidfd = (int)syscall(SYS_pidfd_open, search.pid, 0);
	for (;; poll(NULL, 0, RETRY_MS)) {
		if (!read_lineage(&search))
			return no_process(pid);
		search_once(&search);
		prefer_named(recorders, search.pid);
		if (recorders->count)
			return NULL;
		if ((search.obstacle && search.is_obstacle_final) ||
		    monotonic_ns() - start_ns > grace_ns(search.pid))
			break;
	}
	if (search.obstacle)
		return TAKE(search.obstacle);
	return error_remedy(error_new("no recorder traces process %d", pid),
			    "start one with `weft record -p %d`", search.pid);
}
