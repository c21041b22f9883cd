// requests N: a server that handles N requests, a few thousand a second. Three are slow:
//   call  500 does extra work:  request > lookup > scan_table, about 20 ms on the CPU
//   call 1000 sleeps:           request > write_log > clock_nanosleep, 30 ms
//   call 1500 waits for a lock: request > lookup > futex, 40 ms, held by `compactor` in compact
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "workload.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t start_compacting, compacting;
static volatile long work;

TRACED void parse(void)
{
	work++;
}

TRACED void scan_table(void)
{
	for (long end = now_ns() + 20000000; now_ns() < end;)
		work++;
}

TRACED void lookup(long call)
{
	pthread_mutex_lock(&table_lock);
	if (call == 500)
		scan_table();
	pthread_mutex_unlock(&table_lock);
	work++;
}

TRACED void write_log(long call)
{
	if (call == 1000)
		usleep(30000);
	work++;
}

TRACED void request(long call)
{
	for (int i = 0; i < 100; i++)
		parse();
	lookup(call);
	write_log(call);
	work++;
}

TRACED void compact(void)
{
	pthread_mutex_lock(&table_lock);
	sem_post(&compacting);
	usleep(41000);
	pthread_mutex_unlock(&table_lock);
	work++;
}

static void *compactor(void *unused)
{
	pthread_setname_np(pthread_self(), "compactor");
	sem_wait(&start_compacting);
	compact();
	return unused;
}

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 1, 2000), start = now_ns();
	pthread_t thread;

	sem_init(&start_compacting, 0, 0);
	sem_init(&compacting, 0, 0);
	pthread_create(&thread, NULL, compactor, NULL);
	for (long call = 1; call <= count; call++) {
		if (call == 1500) {
			sem_post(&start_compacting);
			sem_wait(&compacting);
		}
		request(call);
		usleep(200);
	}
	return finish(count, start);
}
