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

// As in the tracepoint's `format` file.
struct openat_arguments {
	__u64 common, number;
	long folder;
	const char *path;
	long flags, mode;
};

char licence[] SEC("license") = "Dual MIT/GPL";

SEC("tracepoint/syscalls/sys_enter_openat")
int enter_openat(const struct openat_arguments *arguments)
{
	struct opening *event = weft_begin(struct opening);

	if (!event)
		return 0;
	// This leaves the path empty if its page is not yet in memory.
	bpf_probe_read_user_str(event->path, sizeof(event->path), arguments->path);
	event->access = arguments->flags & 3;
	event->uid = (__u32)bpf_get_current_uid_gid();
	weft_submit_for_syscall(event);
	return 0;
}
