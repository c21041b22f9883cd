// Shows each openat with fields of its own, in place of weft's.
//
//	clang -target bpf -O2 -g -I/usr/include/x86_64-linux-gnu -c openat.bpf.c -o openat.bpf.o
//	sudo weft trace --bpf openat.bpf.o -e openat -- cat /etc/hostname
#include <linux/bpf.h>

#include <weft/bpf.h>

enum access {
	READING,
	WRITING,
	BOTH
};

struct opening {
	char path[256];
	enum access access;
	__u32 uid;
};

// As in the tracepoint's `format` file, after the fields that all have.
struct arguments {
	long folder;
	const char *path;
	long flags, mode;
};

struct entry {
	__u64 common, number;
	struct arguments arguments;
};

// The path's page may be absent until the call has read it, so the arguments wait here.
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct arguments);
} open_calls SEC(".maps");

char licence[] SEC("license") = "Dual MIT/GPL";

static struct arguments *own_arguments(__u64 flags)
{
	return bpf_task_storage_get(&open_calls, bpf_get_current_task_btf(), 0, flags);
}

SEC("tracepoint/syscalls/sys_enter_openat")
int enter_openat(const struct entry *entry)
{
	struct arguments *kept =
		weft_is_traced() ? own_arguments(BPF_LOCAL_STORAGE_GET_F_CREATE) : 0;

	if (kept) {
		kept->path = entry->arguments.path;
		kept->flags = entry->arguments.flags;
	}
	return 0;
}

SEC("tracepoint/syscalls/sys_exit_openat")
int exit_openat(void *context)
{
	const struct arguments *kept = own_arguments(0);

	if (!kept)
		return 0;
	struct opening *event = weft_begin(struct opening);

	if (!event)
		return 0;
	bpf_probe_read_user_str(event->path, sizeof(event->path), kept->path);
	event->access = kept->flags & 3;
	event->uid = (__u32)bpf_get_current_uid_gid();
	weft_submit_for_syscall(event);
	return 0;
}
