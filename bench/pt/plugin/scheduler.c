#include "scheduler.h"

#include <pthread.h>
#include <unistd.h>

// Each step in the kernel outlasts the usual MTC period, so that packets and records are in order.
enum {
	KERNEL_STEP_CYCLES = 1500,
	CPUS_MAX = 64,
	USER_CR3 = 0x1234000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_ended = PTHREAD_COND_INITIALIZER;
static _Atomic unsigned next_ticket, served_ticket;

static struct tracer *cpus[CPUS_MAX];
static struct task *running;
static unsigned task_count;
static bool has_ended;

static struct tracer *tracer_of(struct task *task)
{
	if (!settings.cpus)
		return task->tracer ? task->tracer : tracer_create(-1, task->tid);
	if (task->cpu >= CPUS_MAX)
		die("there are more than %d CPUs", CPUS_MAX);
	if (!cpus[task->cpu])
		cpus[task->cpu] = tracer_create((int)task->cpu, -1);
	return cpus[task->cpu];
}

static void switch_in(struct task *task)
{
	task->tracer = tracer_of(task);
	task->tracer->cr3 = settings.pip ? USER_CR3 : 0;
	cycles += KERNEL_STEP_CYCLES;
	journal("in %u %d %u %lu", task->tracer->out.stream, task->tid, task->cpu,
		task->tracer->count);
	cycles += KERNEL_STEP_CYCLES;
	tracer_start(task->tracer);
	if (settings.pip)
		tracer_set_cr3(task->tracer, USER_CR3);
	running = task;
}

static void switch_out(void)
{
	tracer_wait(running->tracer, KERNEL_STEP_CYCLES);
	tracer_stop(running->tracer);
	cycles += KERNEL_STEP_CYCLES;
	journal("out %u %d %u %lu", running->tracer->out.stream, running->tid, running->cpu,
		running->tracer->count);
	running = NULL;
}

static void admit(struct task *task)
{
	task->tid = gettid();
	task->cpu = settings.cpus ? task_count++ % (unsigned)settings.cpus : 0;
	task->next_migration = random_cycle(settings.migrate_every);
	journal("thread %d %u", task->tid, task->cpu);
}

bool scheduler_take_turn(struct task *task)
{
	pthread_mutex_lock(&lock);
	for (unsigned ticket = next_ticket++; ticket != served_ticket;)
		pthread_cond_wait(&turn_ended, &lock);
	pthread_mutex_unlock(&lock);
	if (has_ended) {
		scheduler_end_turn();
		return false;
	}
	if (running == task)
		return true;
	if (running)
		switch_out();
	if (!task->tid)
		admit(task);
	switch_in(task);
	return true;
}

void scheduler_end_turn(void)
{
	pthread_mutex_lock(&lock);
	served_ticket++;
	pthread_cond_broadcast(&turn_ended);
	pthread_mutex_unlock(&lock);
}

bool scheduler_has_waiters(void)
{
	return next_ticket - served_ticket > 1;
}

void scheduler_reschedule(struct task *task)
{
	switch_out();
	switch_in(task);
}

void scheduler_return_to_user(struct task *task)
{
	if (cycles >= task->next_migration && settings.cpus > 1) {
		switch_out();
		task->cpu = (unsigned)((task->cpu + 1 + random_below(settings.cpus - 1)) %
				       settings.cpus);
		task->next_migration = random_cycle(settings.migrate_every);
		switch_in(task);
	}
	tracer_wait(task->tracer, KERNEL_STEP_CYCLES);
}

void scheduler_exit_thread(struct task *task)
{
	switch_out();
	journal("exit %d %u", task->tid, task->cpu);
}

void scheduler_exit_process(struct task *task)
{
	scheduler_exit_thread(task);
	tracer_close_all();
	journal_close();
	has_ended = true;
}
