// A probe learns of the recorder's death with no system call, through a robust futex: when a thread
// dies, the kernel walks its list and marks each futex that holds the thread's id. The list's
// nodes must be at a fixed distance from their futexes, and must not be where a program can write,
// so each lives in a private page just before its pool.
#include "sources/functions/shared_pool.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "process/proc.h"

#define RESERVATION_SIZE (PROBE_PAGE + sizeof(struct pool))

static struct robust_list_head pool_list = {
	.list.next = &pool_list.list,
	.futex_offset = PROBE_PAGE + offsetof(struct pool, control.recorder),
};

uint32_t recorder_token(void)
{
	return (uint32_t)gettid();
}

static struct robust_list *node_of(const struct shared_pool *pool)
{
	return (struct robust_list *)((char *)pool->memory - PROBE_PAGE);
}

// This replaces libc's list for the thread, which holds no robust mutex.
static struct error *announce_life(struct shared_pool *pool)
{
	if (syscall(SYS_set_robust_list, &pool_list, sizeof(pool_list)))
		return error_errno("cannot set a robust futex list");
	node_of(pool)->next = pool_list.list.next;
	SHARED_STORE(pool_list.list.next, node_of(pool));
	SHARED_STORE(pool->memory->control.recorder, recorder_token());
	return NULL;
}

static void announce_end(struct shared_pool *pool)
{
	for (struct robust_list *node = &pool_list.list; node->next != &pool_list.list;
	     node = node->next) {
		if (node->next == node_of(pool)) {
			SHARED_STORE(pool->memory->control.recorder, 0);
			node->next = node_of(pool)->next;
			return;
		}
	}
}

static struct error *adopt_memfd(struct shared_pool *pool, pid_t pid, uint64_t remote_fd)
{
	AUTO_FREE char *name = xasprintf("fd/%d", (int)remote_fd);
	struct stat facts;

	pool->fd = proc_open(pid, name, O_RDWR);
	if (pool->fd < 0 || ftruncate(pool->fd, sizeof(struct pool)) ||
	    fcntl(pool->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ||
	    fstat(pool->fd, &facts))
		return error_errno("cannot size the rings");
	if (facts.st_size != sizeof(struct pool))
		return error_new("another process has resized the rings");
	if (mmap(pool->memory, sizeof(struct pool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
		 pool->fd, 0) == MAP_FAILED)
		return error_errno("cannot map the rings");
	return NULL;
}

// The program's lock outlives its descriptor, and goes with the last mapping.
static struct error *share_memfd(struct shared_pool *pool, struct remote_calls *calls,
				 uint64_t address, uint64_t fd)
{
	TRY(adopt_memfd(pool, calls->memory->tid, fd));
	TRY(REMOTE_CALL(calls, flock, NULL, fd, LOCK_SH | LOCK_NB));
	return REMOTE_CALL(calls, mmap, NULL, address, sizeof(struct pool), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_FIXED, fd, 0);
}

static struct error *use_memfd(struct shared_pool *pool, struct remote_calls *calls,
			       uint64_t address, uint64_t name)
{
	uint64_t fd;

	remote_calls_guard_descriptor(calls);
	TRY(REMOTE_CALL(calls, memfd_create, &fd, name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
	struct error *error = share_memfd(pool, calls, address, fd);

	calls->guarded.fd = -1;
	error_free(REMOTE_CALL(calls, close, NULL, fd));
	return error;
}

static struct error *share_segment(struct shared_pool *pool, struct remote_calls *calls,
				   uint64_t address)
{
	CLEANUP(task_status_deinit) struct task_status status;
	struct shmid_ds segment;

	if (shmat(pool->segment_id, pool->memory, SHM_REMAP) != pool->memory ||
	    !task_status_init(&status, calls->memory->tid) ||
	    shmctl(pool->segment_id, IPC_STAT, &segment))
		return error_errno("cannot attach the rings");
	segment.shm_perm.uid = status.uid;
	shmctl(pool->segment_id, IPC_SET, &segment);
	return REMOTE_CALL(calls, shmat, NULL, (uint64_t)pool->segment_id, address, SHM_REMAP);
}

// Limits on file size and on open files apply to a memfd, and not to this.
static struct error *use_segment(struct shared_pool *pool, struct remote_calls *calls,
				 uint64_t address)
{
	AUTO_FREE char *ours = proc_link(getpid(), "ns/ipc");
	AUTO_FREE char *theirs = proc_link(calls->memory->tid, "ns/ipc");

	if (ours && (!theirs || strcmp(ours, theirs) != 0))
		return error_new("the program is in another IPC namespace");
	pool->segment_id = shmget(IPC_PRIVATE, sizeof(struct pool), SHM_NORESERVE | 0600);
	if (pool->segment_id < 0)
		return error_errno("cannot make the rings");
	struct error *error = share_segment(pool, calls, address);

	shmctl(pool->segment_id, IPC_RMID, NULL);
	return error;
}

struct error *shared_pool_init(struct shared_pool *pool, struct remote_calls *calls,
			       uint64_t address, uint64_t name)
{
	char *reservation = mmap(NULL, RESERVATION_SIZE, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	*pool = (struct shared_pool){ .fd = -1, .segment_id = -1 };
	if (reservation == MAP_FAILED)
		return error_errno("cannot reserve memory for the rings");
	pool->memory = (struct pool *)(reservation + PROBE_PAGE);

	struct error *error = use_memfd(pool, calls, address, name);

	if (error) {
		cleanup_close(&pool->fd);
		pool->fd = -1;
		struct error *second = use_segment(pool, calls, address);

		if (second) {
			error_free(second);
			return error;
		}
		error_free(error);
	}
	return announce_life(pool);
}

void shared_pool_deinit(struct shared_pool *pool)
{
	if (!pool->memory)
		return;
	announce_end(pool);
	// A probe that has had to stay would keep the rings' pages.
	madvise(pool->memory->small_rings, sizeof(struct pool) - offsetof(struct pool, small_rings),
		MADV_REMOVE);
	munmap(node_of(pool), RESERVATION_SIZE);
	cleanup_close(&pool->fd);
	pool->memory = NULL;
}

bool shared_pool_in_use(const struct shared_pool *pool)
{
	struct shmid_ds segment;

	if (pool->fd >= 0)
		return flock(pool->fd, LOCK_EX | LOCK_NB) != 0;
	return shmctl(pool->segment_id, IPC_STAT, &segment) || segment.shm_nattch > 1;
}
