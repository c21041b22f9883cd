// A server, and a child that talks to it over the loopback interface. Each makes the same system
// calls in every run.
#include <netinet/in.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int ask(const struct sockaddr_in *address)
{
	int server = socket(AF_INET, SOCK_STREAM, 0);
	char answer[4];

	if (connect(server, (const struct sockaddr *)address, sizeof(*address)) != 0)
		return 1;
	send(server, "ping", 4, 0);
	return recv(server, answer, sizeof(answer), MSG_WAITALL) != 4;
}

static void answer(int listener)
{
	int client = accept(listener, NULL, NULL);
	char question[4];

	recv(client, question, sizeof(question), MSG_WAITALL);
	sendmsg(client,
		&(struct msghdr){ .msg_iov = &(struct iovec){ "pong", 4 }, .msg_iovlen = 1 }, 0);
	close(client);
}

int main(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0), status = 1;
	sigset_t child_news;

	// Under ptrace even an ignored signal interrupts a call.
	sigemptyset(&child_news);
	sigaddset(&child_news, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_news, NULL);
	if (bind(listener, (struct sockaddr *)&address, size) != 0 || listen(listener, 1) != 0 ||
	    getsockname(listener, (struct sockaddr *)&address, &size) != 0)
		return 1;
	if (fork() == 0)
		return ask(&address);
	answer(listener);
	wait(&status);
	return status != 0;
}
