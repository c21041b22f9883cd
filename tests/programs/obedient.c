// Does what each line of its input says, and then prints its pid.
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

// The argument tells the system calls apart.
__attribute__((noipa)) void work(long tag)
{
	syscall(SYS_getpgid, tag);
	usleep(1000);
}

__attribute__((noipa)) void other(void)
{
	asm volatile("nop; nop; nop; nop; nop");
}

static void answer(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
}

// The grandchild takes over the input, and the first process waits for it.
static void hand_over_to_orphan(void)
{
	int ends[2];
	char byte;

	if (pipe(ends))
		exit(1);
	if (fork()) {
		close(ends[1]);
		exit((int)read(ends[0], &byte, 1));
	}
	pid_t parent = getpid();

	if (fork())
		_exit(0);
	while (getppid() == parent)
		usleep(1000);
}

int main(int argc, char **argv)
{
	char line[32];

	for (answer(); fgets(line, sizeof(line), stdin); answer()) {
		if (line[0] == 'w') {
			work(strtol(line + 5, NULL, 10));
			other();
		} else if (line[0] == 'o') {
			hand_over_to_orphan();
		} else if (line[0] == 'p') {
			poll(&(struct pollfd){ 0, POLLIN }, 1, 600000);
		} else if (line[0] == 'e') {
			execv(argv[0], argv);
		}
	}
	return 0;
}
