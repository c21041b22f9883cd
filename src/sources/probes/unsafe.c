#include "sources/probes/unsafe.h"

#include "base/memory.h"
#include "sources/probes/names.h"

#define GLOBS(...) ((const char *const[]){ __VA_ARGS__, NULL })

// The kernel keeps a BPF program from interrupting itself, but not from running inside another of
// weft's programs, which may hold the ring's lock.
static const struct {
	const char *reason;
	const char *const *globs;
} groups[] = {
	{ "a probe on a spin lock could deadlock",
	  GLOBS("_raw_spin_*", "do_raw_spin_*", "queued_spin_*", "native_queued_spin_*",
		"resilient_*_spin_lock*", "__pv_queued_spin_*", "__raw_callee_save_*spin*",
		"pv_hash", "kvm_wait", "kvm_kick_cpu", "lock_acquire*", "lock_release",
		"lock_contended", "lock_is_held_type", "lockdep_hardirq*") },
	{ "it is part of what probes are made of",
	  GLOBS("rcu_read_lock*", "rcu_read_unlock*", "__rcu_read_*", "rcu_is_watching",
		"migrate_disable", "migrate_enable", "___migrate_enable", "preempt_count_*",
		"check_preemption_disabled", "debug_smp_processor_id", "trace_hardirqs_*",
		"trace_preempt_*", "__bpf_prog_*", "__bpf_tramp_*", "trace_call_bpf", "kprobe_*",
		"kretprobe_*", "__kretprobe_*", "pre_handler_kretprobe", "get_kprobe", "fprobe_*",
		"__fprobe_*", "rethook_*", "__rethook_*", "arch_rethook_*", "objpool_*",
		"ftrace_ops_*", "ftrace_location*", "perf_trace_buf_*") },
	{ "it is part of what weft's own BPF programs run",
	  GLOBS("bpf_trace_run*", "__bpf_trace_*", "bpf_ringbuf_*", "__bpf_ringbuf_*",
		"bpf_task_storage_*", "__bpf_task_storage_*", "task_storage_*",
		"bpf_local_storage_*", "__bpf_local_storage_*", "bpf_selem_*", "bpf_loop",
		"bpf_mem_*", "alloc_bulk", "free_bulk", "__alloc", "unit_alloc", "unit_free*",
		"bpf_this_cpu_ptr", "bpf_task_pt_regs", "bpf_get_current_*",
		"bpf_get_smp_processor_id", "bpf_get_attach_cookie*", "bpf_get_func_*",
		"bpf_get_stack*", "__bpf_get_stack", "bpf_map_lookup_elem", "array_map_lookup_elem",
		"percpu_array_map_lookup_elem", "htab_map_lookup_elem", "__htab_map_lookup_elem",
		"lookup_nulls_elem_raw", "bpf_probe_read_*", "copy_from_kernel_nofault*",
		"copy_from_user_nofault", "strncpy_from_kernel_nofault",
		"strncpy_from_user_nofault", "irq_work_queue", "__irq_work_queue_local",
		"arch_irq_work_raise") },
	{ "weft's own BPF programs read the clock with it",
	  GLOBS("bpf_ktime_*", "ktime_get_mono_fast_ns", "read_tsc", "read_hpet", "acpi_pm_read*",
		"kvm_clock_read", "kvm_clock_get_cycles", "pvclock_clocksource_read*",
		"xen_clocksource_*", "read_hv_clock_*", "jiffies_read", "arch_counter_*") },
	{ "weft's own BPF programs find the caller with it",
	  GLOBS("get_perf_callchain", "perf_callchain_kernel", "get_callchain_entry",
		"put_callchain_entry", "unwind_*", "__unwind_start", "orc_find", "__orc_find",
		"get_stack_info*", "deref_stack_reg", "stack_access_ok") },
	{ "it handles the traps and faults that probes cause",
	  GLOBS("exc_*", "asm_*", "do_int3*", "poke_int3_handler", "notify_die", "fixup_exception",
		"kernelmode_fixup_or_oops", "ex_handler_*", "ex_get_fixup_type", "cmp_ex_search",
		"search_exception_tables", "search_extable", "search_*_extables",
		"search_kernel_exception_table", "do_debug_exception", "brk_handler",
		"call_break_hook", "do_el1_*", "el1_*", "debug_exception_*") },
	{ "it deals with non-maskable interrupts",
	  GLOBS("nmi_*", "*_nmi", "*_nmi_*", "do_machine_check") },
	{ "it patches the kernel's code",
	  GLOBS("text_poke*", "__text_poke", "do_sync_core", "aarch64_insn_*", "__aarch64_insn_*",
		"patch_map") },
	{ "it returns in another context than it was called in",
	  GLOBS("irq_enter", "irq_enter_rcu", "irq_exit", "irq_exit_rcu", "__irq_exit_rcu",
		"softirq_handle_*", "__local_bh_disable_ip", "__local_bh_enable") },
	{ "it changes the current task", GLOBS("__switch_to*", "cpu_switch_to") },
};

static bool is_among(const char *const *globs, const char *name)
{
	for (; *globs; globs++)
		if ((**globs == *name || **globs == '*') && kernel_name_matches(*globs, name))
			return true;
	return false;
}

const char *unsafe_function_reason(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(groups); i++)
		if (is_among(groups[i].globs, name))
			return groups[i].reason;
	return NULL;
}

bool function_may_never_return(const char *name)
{
	return is_among(
		GLOBS("do_exit", "do_group_exit", "do_task_dead", "make_task_dead", "__*_sys_exit",
		      "__*_sys_exit_group", "x64_sys_call", "x32_sys_call", "ia32_sys_call",
		      "do_el0_svc*", "el0_svc_common*", "invoke_syscall*", "do_notify_resume",
		      "do_signal", "get_signal", "arch_do_signal_or_restart", "exit_to_user_mode_*",
		      "kthread", "kthread_exit", "kthread_complete_and_exit",
		      "__module_put_and_kthread_exit", "io_wq_worker", "io_wqe_worker",
		      "io_sq_thread", "vhost_task_fn", "call_usermodehelper_exec_async",
		      "__kunit_abort", "kunit_try_catch_throw", "cpu_startup_entry", "panic"),
		name);
}
