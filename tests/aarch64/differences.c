// Makes the system calls whose numbers, flags or structs differ from x86-64's.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	WRITES = 100
};

static void *write_late(void *fd)
{
	pthread_setname_np(pthread_self(), "writer");
	usleep(200 * 1000);
	for (int i = 0; i < WRITES; i++)
		if (write(*(int *)fd, "abc", 3) != 3)
			_exit(1);
	return NULL;
}

static void watch(int poller, int fd, uint32_t events, uint64_t data)
{
	epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){ events, { .u64 = data } });
}

int main(void)
{
	int ends[2], poller = epoll_create1(0);
	struct sigaction action = { .sa_handler = SIG_IGN, .sa_flags = SA_RESTART };
	struct epoll_event events[2];
	struct stat facts;
	pthread_t writer;

	close(open("/proc/.", O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
	stat("1234-bytes", &facts);
	sigaddset(&action.sa_mask, SIGTERM);
	sigaction(SIGUSR1, &action, NULL);
	if (pipe(ends))
		return 1;
	watch(poller, ends[0], EPOLLIN, 0x1122334455);
	pthread_create(&writer, NULL, write_late, &ends[1]);
	epoll_wait(poller, events, 2, -1);
	pthread_join(writer, NULL);
	watch(poller, ends[1], EPOLLOUT, 0x66);
	return epoll_wait(poller, events, 2, 0) != 2;
}
