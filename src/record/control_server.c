#include "record/control_server.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <time.h>

#include "base/memory.h"
#include "base/units.h"
#include "process/proc.h"
#include "record/control_socket.h"

// When every place is taken, a client that has been silent this long loses its own.
#define SILENCE_LIMIT_NS NS_PER_S

enum {
	CLIENTS_LIMIT = 64,
	RETRY_MS = 100,
	REFUSAL_PAUSE_MS = 1, // so that a flood of strangers costs little
	STACK_SIZE = 256 << 10,
};

struct client {
	int fd;
	uint64_t heard_ns;
};

struct control_server {
	int listener, doorbell;
	pthread_t thread;
	bool has_thread, is_closing;
	struct client clients[CLIENTS_LIMIT];
	size_t client_count;

	// These are the recording's while `is_pending`, and otherwise the thread's.
	bool is_pending;
	struct buffer message, reply;
	struct control_request request;
};

static bool is_set(const bool *flag)
{
	return __atomic_load_n(flag, __ATOMIC_ACQUIRE);
}

// The number means nothing if the client is in another pid namespace, but its pidfd does.
static uint32_t pid_behind(int pidfd)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	AUTO_FREE char *name = xasprintf("fdinfo/%d", pidfd);

	proc_read(getpid(), name, &text);
	const char *line = strstr((const char *)text.bytes, "\nPid:");
	long pid = line ? strtol(line + strlen("\nPid:"), NULL, 10) : 0;

	return pid > 0 ? (uint32_t)pid : 0;
}

// False if the recording ends first.
static bool await_reply(struct control_server *server)
{
	eventfd_t rings;

	__atomic_store_n(&server->is_pending, true, __ATOMIC_RELEASE);
	while (is_set(&server->is_pending) && !is_set(&server->is_closing))
		eventfd_read(server->doorbell, &rings);
	return !is_set(&server->is_pending);
}

// False if the client is done with.
static bool serve(struct control_server *server, int fd)
{
	AUTO_CLOSE int pidfd = -1;

	if (!control_receive(fd, &server->message, &pidfd))
		return false;
	struct error *error = control_request_decode(&server->message, &server->request);

	if (error) {
		server->reply.size = 0;
		control_reply_encode_error(&server->reply, error);
		control_send(fd, &server->reply, -1);
		return false;
	}
	if (pidfd >= 0)
		server->request.pid = pid_behind(pidfd);
	return await_reply(server) && control_send(fd, &server->reply, -1);
}

static void drop_client(struct control_server *server, size_t index)
{
	close(server->clients[index].fd);
	server->clients[index] = server->clients[--server->client_count];
}

static bool make_room(struct control_server *server)
{
	for (size_t i = 0; i < server->client_count && server->client_count == CLIENTS_LIMIT; i++)
		if (monotonic_ns() - server->clients[i].heard_ns > SILENCE_LIMIT_NS)
			drop_client(server, i);
	return server->client_count < CLIENTS_LIMIT;
}

// The user who ran sudo is not among them: that is whom the traced program runs as.
static bool is_own_or_root(uid_t uid)
{
	return uid == 0 || uid == geteuid();
}

static void admit(struct control_server *server)
{
	AUTO_CLOSE int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd >= 0 && is_own_or_root(control_peer(fd).uid))
		server->clients[server->client_count++] =
			(struct client){ take_fd(&fd), monotonic_ns() };
	else
		poll(NULL, 0, REFUSAL_PAUSE_MS);
}

static void serve_round(struct control_server *server)
{
	bool has_room = make_room(server);
	struct pollfd watched[2 + CLIENTS_LIMIT] = { { server->doorbell, POLLIN },
						     { has_room ? server->listener : -1, POLLIN } };
	struct pollfd *clients = watched + 2;
	eventfd_t rings;

	for (size_t i = 0; i < server->client_count; i++)
		clients[i] = (struct pollfd){ server->clients[i].fd, POLLIN };
	if (poll(watched, 2 + server->client_count, has_room ? -1 : RETRY_MS) < 0)
		poll(NULL, 0, RETRY_MS);
	if (watched[0].revents)
		eventfd_read(server->doorbell, &rings);
	for (size_t i = server->client_count; i-- && !is_set(&server->is_closing);) {
		if (!clients[i].revents)
			continue;
		// What a client has given up on is not carried out.
		if (clients[i].revents == POLLIN && serve(server, clients[i].fd))
			server->clients[i].heard_ns = monotonic_ns();
		else
			drop_client(server, i);
	}
	if (watched[1].revents)
		admit(server);
}

static void *run(void *context)
{
	struct control_server *server = context;

	while (!is_set(&server->is_closing))
		serve_round(server);
	while (server->client_count)
		drop_client(server, 0);
	close(take_fd(&server->listener));
	return NULL;
}

// Signals are left to the recording.
static struct error *start_thread(struct control_server *server)
{
	pthread_attr_t attributes;
	sigset_t all, before;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int failure = pthread_create(&server->thread, &attributes, run, server);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	server->has_thread = !failure;
	errno = failure;
	return failure ? error_errno("cannot start a thread") : NULL;
}

struct error *control_server_create(uint32_t target, struct control_server **server)
{
	AUTO_DESTROY(control_server) struct control_server *made = NEW(struct control_server);
	struct control_address address = { (uint32_t)getpid(), target };

	made->doorbell = eventfd(0, EFD_CLOEXEC);
	made->listener = control_socket();
	if (made->doorbell < 0 || made->listener < 0 ||
	    getrandom(&address.random, sizeof(address.random), GRND_INSECURE) < 0 ||
	    !control_listen(made->listener, &address))
		return error_errno("cannot make a socket");
	TRY(start_thread(made));
	*server = TAKE(made);
	return NULL;
}

static bool stop_thread(struct control_server *server)
{
	struct timespec deadline;

	__atomic_store_n(&server->is_closing, true, __ATOMIC_RELEASE);
	eventfd_write(server->doorbell, 1);
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec++;
	return !pthread_timedjoin_np(server->thread, NULL, &deadline);
}

void control_server_destroy(struct control_server *server)
{
	// A thread that is stuck keeps what it uses, and ends with the process.
	if (server->has_thread && !stop_thread(server))
		return;
	cleanup_close(&server->listener);
	cleanup_close(&server->doorbell);
	buffer_deinit(&server->message);
	buffer_deinit(&server->reply);
	free(server);
}

const struct control_request *control_server_request(const struct control_server *server)
{
	return is_set(&server->is_pending) ? &server->request : NULL;
}

void control_server_reply(struct control_server *server, struct buffer *reply)
{
	buffer_deinit(&server->reply);
	server->reply = *reply;
	*reply = (struct buffer){ 0 };
	__atomic_store_n(&server->is_pending, false, __ATOMIC_RELEASE);
	eventfd_write(server->doorbell, 1);
}
