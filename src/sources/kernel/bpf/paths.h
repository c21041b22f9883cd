// Captures the file that a descriptor stands for. The kernel's own d_path is closed to tracepoints.
#pragma once

#include "sources/kernel/bpf/scratch.h"

enum {
	WORKING_DIRECTORY = -100,
	PATH_STEP_LIMIT = CAPTURE_SIZE_LIMIT,
	NAME_SIZE_LIMIT = 255,
};

struct path_walk {
	struct dentry *dentry, *root;
	struct vfsmount *mount, *root_mount;
	__u32 owner, state;
};

static long walk_up(__u32 step, struct path_walk *walk)
{
	struct dentry *dentry = walk->dentry, *parent = BPF_CORE_READ(dentry, d_parent);
	struct vfsmount *inner = walk->mount;
	struct scratch *scratch = scratch_of(walk->owner);

	if (dentry == walk->root && inner == walk->root_mount)
		return true;
	if (dentry == BPF_CORE_READ(inner, mnt_root)) {
		__u64 offset = bpf_core_field_offset(((struct mount *)0)->mnt);
		struct mount *mount = (void *)((char *)inner - offset);
		struct mount *outer = BPF_CORE_READ(mount, mnt_parent);

		walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = (void *)((char *)outer + offset);
		return outer == mount;
	}
	if (!scratch || scratch->used - scratch->open > CAPTURE_SIZE_LIMIT + NAME_SIZE_LIMIT)
		walk->state = CAPTURE_TRUNCATED;
	else
		walk->state = append_string(walk->owner, (__u64)BPF_CORE_READ(dentry, d_name.name),
					    NAME_SIZE_LIMIT, STRING_IN_KERNEL | STRING_WITH_NUL);
	walk->dentry = parent;
	return walk->state != CAPTURE_WHOLE || parent == dentry;
}

static __always_inline bool find_descriptor(struct task_struct *task, int descriptor,
					    struct path_walk *walk)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = 0;

	if (descriptor == WORKING_DIRECTORY) {
		walk->dentry = BPF_CORE_READ(task, fs, pwd.dentry);
		walk->mount = BPF_CORE_READ(task, fs, pwd.mnt);
	} else if ((__u32)descriptor < BPF_CORE_READ(table, max_fds)) {
		bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + descriptor);
		walk->dentry = BPF_CORE_READ(file, f_path.dentry);
		walk->mount = BPF_CORE_READ(file, f_path.mnt);
	}
	return walk->dentry;
}

__noinline int capture_descriptor(__u32 owner, __u32 slot, int descriptor)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct path_walk walk = { .root = BPF_CORE_READ(task, fs, root.dentry),
				  .root_mount = BPF_CORE_READ(task, fs, root.mnt),
				  .owner = owner };
	struct scratch *scratch = scratch_of(owner);

	if (!scratch || !find_descriptor(task, descriptor, &walk) || !begin_capture(owner, slot))
		return CAPTURE_WHOLE;
	struct dentry *dentry = walk.dentry;
	struct vfsmount *mount = walk.mount;
	bool is_top = BPF_CORE_READ(dentry, d_parent) == dentry;
	const struct path_facts facts = {
		.inode = BPF_CORE_READ(dentry, d_inode, i_ino),
		.file_system = BPF_CORE_READ(dentry, d_sb, s_magic),
		.is_deleted = !is_top && !BPF_CORE_READ(dentry, d_hash.pprev),
		.is_unnamed = is_top && dentry != BPF_CORE_READ(mount, mnt_root),
	};

	__builtin_memcpy(scratch_end(scratch), &facts, sizeof(facts));
	scratch->used += sizeof(facts);
	bpf_loop(PATH_STEP_LIMIT, walk_up, &walk, 0);
	end_capture(owner, walk.state);
	return CAPTURE_WHOLE;
}
