// pt_flows SCENE [LIBRARY]...: control flow that is hard on Intel PT. It prints how often it called
// `leaf`, and how often a signal's handler ran. With -DLIBRARY=N it is a library.
#ifdef LIBRARY
int work(int (*leaf)(int))
{
	int sum = 0;

	for (volatile int i = 0; i < LIBRARY; i++)
		sum += LIBRARY % 2 ? leaf(i) : leaf(i) * i + LIBRARY;
	return sum;
}
#else
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define WHOLE __attribute__((noinline))

enum {
	PAGE = 4096,
	DEPTH = 100,
	ROUNDS = 300,
	THREADS = 3,
	SIGNALS = 20
};

static _Atomic int leaves, handled;
static char *guarded;
static jmp_buf landing;
static pthread_barrier_t barrier;

WHOLE int leaf(int number)
{
	leaves++;
	return number & 1;
}

static int (*volatile indirect)(int) = leaf;

// Deeper than the CPU's stack of returns.
WHOLE int descend(int depth, int escape)
{
	if (!depth && escape)
		longjmp(landing, 1);
	volatile int below = depth ? descend(depth - 1, escape) : 0;

	return below + leaf(depth);
}

WHOLE void oddities(void)
{
	char bytes[100], *to = bytes;
	size_t count = sizeof(bytes);

	__asm__ volatile("repeated: rep stosb\n"
			 "sub $128, %%rsp; call 1f\n1: add $136, %%rsp\n"
			 "mov $3, %%ecx\nlooping: loop looping\n"
			 ".balign 4096; .skip 4094, 0x90\nstraddling: mov $1, %%ecx"
			 : "+D"(to), "+c"(count)
			 : "a"(0)
			 : "memory", "cc");
}

int through_retpoline(int number, int (*function)(int));
__asm__(".text\n.type through_retpoline, @function\nthrough_retpoline: call 2f\n"
	"1: pause; jmp 1b\n2: mov %rsi, (%rsp); ret\n.size through_retpoline, . - "
	"through_retpoline");

WHOLE void *work(void *rounds)
{
	for (int i = 0; i < *(int *)rounds; i++)
		if (indirect(i))
			descend(i % 7, 0);
	return NULL;
}

static void plain(void)
{
	work(&(int){ ROUNDS });
	descend(DEPTH, 0);
	if (!setjmp(landing))
		descend(5, 1);
	oddities();
	if (!fork())
		_exit(leaf(0));
	wait(NULL);
}

WHOLE void handle(int number)
{
	handled++;
	if (number ==
	    SIGSEGV) // NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): a bare system call
		mprotect(guarded, PAGE, PROT_READ | PROT_WRITE);
}

WHOLE void signals(void)
{
	struct itimerval often = { { 0, 100 }, { 0, 100 } };

	signal(SIGUSR1, handle);
	signal(SIGSEGV, handle);
	signal(SIGTRAP, handle);
	signal(SIGALRM, handle);
	raise(SIGUSR1);
	guarded = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	__asm__ volatile("faulting: movb $1, (%0)\ntrapping: int3" : : "r"(guarded) : "memory");
	setitimer(ITIMER_REAL, &often, NULL);
	while (handled < SIGNALS)
		work(&(int){ 10 });
	signal(SIGALRM, SIG_IGN);
}

static void *work_together(void *unused)
{
	for (int i = 0; i < 3; i++) {
		pthread_barrier_wait(&barrier);
		work(&(int){ ROUNDS });
	}
	return NULL;
}

static void threads(void)
{
	pthread_t others[THREADS - 1];

	pthread_barrier_init(&barrier, NULL, THREADS);
	for (int i = 0; i < THREADS - 1; i++)
		pthread_create(&others[i], NULL, work_together, NULL);
	work_together(NULL);
	for (int i = 0; i < THREADS - 1; i++)
		pthread_join(others[i], NULL);
}

// A static program has no dlopen.
#pragma weak dlopen
#pragma weak dlsym
#pragma weak dlclose

static void libraries(char **paths)
{
	for (; *paths; paths++) {
		void *library = dlopen(*paths, RTLD_NOW);

		((int (*)(int (*)(int)))dlsym(library, "work"))(leaf);
		dlclose(library);
	}
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "plain"))
		plain();
	else if (!strcmp(argv[1], "retpoline"))
		through_retpoline(0, leaf);
	else if (!strcmp(argv[1], "signals"))
		signals();
	else if (!strcmp(argv[1], "threads"))
		threads();
	else
		libraries(argv + 2);
	printf("%d %d\n", leaves, handled);
	return 0;
}
#endif
