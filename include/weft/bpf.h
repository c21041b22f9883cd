// For BPF programs that `weft record --bpf` or `weft trace --bpf` attaches to tracepoints. Include
// <vmlinux.h> or <linux/bpf.h> first, and compile with `clang -target bpf -O2 -g`.
//
//	struct my_event *event = weft_begin(struct my_event);
//
//	if (event) {
//		event->size = ...;
//		weft_submit(event);
//	}
//
// weft shows the event under the name of its struct, with each field by its name and type.
#ifndef WEFT_BPF_H
#define WEFT_BPF_H

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

// Whether weft is tracing the current task.
static __always_inline int weft_is_traced(void);

// Returns a zeroed event, or NULL if the task is not traced or weft's ring is full. A lost event is
// counted. Each one that is begun must be submitted or discarded.
#define weft_begin(type) ((type *)weft_begin_(sizeof(type), bpf_core_type_id_local(type)))

static __always_inline void weft_submit(void *event);

// At a system call's entry or exit: the event's fields take the place of the arguments in weft's
// own event for that call, so there is still one. Those of both ends are shown together.
static __always_inline void weft_submit_for_syscall(void *event);

static __always_inline void weft_discard(void *event);

// The rest is for weft alone. Compiled objects depend on it, so it never changes.

struct weft_task_ {
	__u32 pid, tid, lost;
	__u8 phase, has_fields;
};

struct weft_record_ {
	__u64 time_ns;
	__u32 pid, tid, kind, lost;
	__u32 object, type;
};

enum {
	WEFT_TRACED_ = 1,
	WEFT_EVENT_ = 64,
	WEFT_FIELDS_ = 65,
};

const volatile __u32 weft_object_ SEC(".rodata.weft");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct weft_task_);
} weft_tasks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} weft_events SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, __u64);
} weft_shared SEC(".maps");

static __always_inline struct weft_task_ *weft_task_(void)
{
	struct weft_task_ *task =
		bpf_task_storage_get(&weft_tasks, bpf_get_current_task_btf(), 0, 0);

	return task && task->phase == WEFT_TRACED_ ? task : 0;
}

static __always_inline int weft_is_traced(void)
{
	return weft_task_() != 0;
}

static __always_inline void *weft_begin_(__u64 size, __u32 type)
{
	struct weft_task_ *task = weft_task_();

	if (!task)
		return 0;
	struct weft_record_ *record = bpf_ringbuf_reserve(&weft_events, sizeof(*record) + size, 0);

	if (!record) {
		__u32 key = 0;
		__u64 *lost = bpf_map_lookup_elem(&weft_shared, &key);

		if (lost) {
			__sync_fetch_and_add(lost, 1);
			task->lost++;
		}
		return 0;
	}
	*record = (struct weft_record_){ bpf_ktime_get_ns(), task->pid, task->tid, WEFT_EVENT_, 0,
					 weft_object_,       type };
	// A read that fails fills with zeroes, whatever the size.
	bpf_probe_read_kernel(record + 1, size, 0);
	return record + 1;
}

static __always_inline void weft_submit(void *event)
{
	bpf_ringbuf_submit((struct weft_record_ *)event - 1, BPF_RB_NO_WAKEUP);
}

static __always_inline void weft_submit_for_syscall(void *event)
{
	struct weft_task_ *task = weft_task_();

	if (task)
		task->has_fields = 1;
	((struct weft_record_ *)event - 1)->kind = WEFT_FIELDS_;
	weft_submit(event);
}

static __always_inline void weft_discard(void *event)
{
	bpf_ringbuf_discard((struct weft_record_ *)event - 1, BPF_RB_NO_WAKEUP);
}

#endif
