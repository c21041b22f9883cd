// No check attaches anything: each stops at a point that only a willing kernel reaches.
#include "sources/probes/features.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/memory.h"
#include "process/proc.h"
#include "sources/cpu.h"
#include "sources/probes/btf_index.h"
#include "sources/probes/records.h"
#include "symbols/kernel/symbols.h"

#define KPROBE_EVENT_TYPE "/sys/bus/event_source/devices/kprobe/type"
#define NOWHERE 1 // an address that is never mapped

const char *mechanism_name(enum mechanism mechanism)
{
	static const char *const names[MECHANISMS] = { "fentry", "kprobe-multi", "kprobe" };

	return names[mechanism];
}

static bool is_privileged(void)
{
	CLEANUP(task_status_deinit) struct task_status own;
	const uint64_t both = UINT64_C(1) << CAP_BPF | UINT64_C(1) << CAP_PERFMON;

	return !task_status_init(&own, getpid()) || own.capabilities >> CAP_SYS_ADMIN & 1 ||
	       (own.capabilities & both) == both;
}

static struct error *check_privilege(void)
{
	if (is_privileged())
		return NULL;
	return error_remedy(error_new("weft lacks CAP_BPF and CAP_PERFMON"),
			    geteuid() ? "run weft with sudo, which still runs the command as you"
				      : "start the container with them");
}

static struct error *refusal(const char *what, const char *option)
{
	struct error *error = error_errno("the kernel refuses to %s", what);

	if (error->errnum == EPERM || error->errnum == EACCES)
		return error_remedy(error,
				    "lockdown, a security policy or a user namespace forbids "
				    "kernel probes here: use a machine that allows them");
	return error_remedy(error, "use a kernel built with %s", option);
}

static int load_empty_program(enum bpf_prog_type type, enum bpf_attach_type hook, uint32_t function)
{
	static const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = hook,
		    .attach_btf_id = function);

	return bpf_prog_load(type, "weft_check", "GPL", code, ARRAY_LENGTH(code), &options);
}

static bool kernel_is_at_least(const char *release)
{
	struct utsname kernel;

	return uname(&kernel) == 0 && strverscmp(kernel.release, release) >= 0;
}

static struct error *check_fentry(struct btf_index *types)
{
	const struct module_btf *own = btf_index_module(types, KERNEL_OWN_MODULE);
	uint32_t function = module_btf_function(own, "vfs_read");

	if (!kernel_is_at_least(this_cpu.first_release_with_fentry))
		return error_remedy(error_new("the kernel is too old for it on %s", this_cpu.name),
				    "use Linux %s or later", this_cpu.first_release_with_fentry);
	if (!function)
		return error_remedy(
			error_new("the kernel does not describe its functions in %s",
				  types->folder),
			"use a kernel built with CONFIG_DEBUG_INFO_BTF, and mount /sys");
	AUTO_CLOSE int program =
		load_empty_program(BPF_PROG_TYPE_TRACING, BPF_TRACE_FEXIT, function);

	if (program < 0)
		return refusal("load such a program", "CONFIG_BPF_JIT and CONFIG_FUNCTION_TRACER");
	return NULL;
}

static struct error *check_kprobe_multi(void)
{
	AUTO_CLOSE int program =
		load_empty_program(BPF_PROG_TYPE_KPROBE, BPF_TRACE_KPROBE_MULTI, 0);
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .kprobe_multi = { .cnt = 1, .addrs = (const unsigned long *)NOWHERE });

	if (program < 0)
		return refusal("load such a program", "CONFIG_BPF_EVENTS and CONFIG_FPROBE");
	AUTO_CLOSE int link = bpf_link_create(program, 0, BPF_TRACE_KPROBE_MULTI, &options);

	return link >= 0 || errno == EFAULT ? NULL : refusal("make such a link", "CONFIG_FPROBE");
}

static struct error *check_kprobe(void)
{
	AUTO_FCLOSE FILE *file = fopen(KPROBE_EVENT_TYPE, "re");
	char type[16];

	if (!file || !fgets(type, sizeof(type), file))
		return error_remedy(error_new("the kernel has no kprobe events"),
				    "use a kernel built with CONFIG_KPROBE_EVENTS");
	AUTO_CLOSE int program = load_empty_program(BPF_PROG_TYPE_KPROBE, 0, 0);

	if (program < 0)
		return refusal("load such a program", "CONFIG_BPF_EVENTS");
	struct perf_event_attr attributes = { strtoul(type, NULL, 10), sizeof(attributes),
					      .kprobe_addr = NOWHERE };
	AUTO_CLOSE int event =
		(int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (event >= 0 || errno == ENOENT) // no symbol covers the address
		return NULL;
	return refusal("open one", "CONFIG_KPROBE_EVENTS");
}

static struct error *check(enum mechanism mechanism, struct btf_index *types)
{
	if (mechanism == MECHANISM_FENTRY)
		return check_fentry(types);
	return mechanism == MECHANISM_KPROBE ? check_kprobe() : check_kprobe_multi();
}

struct error *mechanism_check(enum mechanism mechanism)
{
	CLEANUP(btf_index_deinit) struct btf_index types = { KERNEL_BTF_FOLDER };

	TRY(check_privilege());
	return check(mechanism, &types);
}

// The first remedy stands, as it is for the best mechanism.
static struct error *join_refusals(struct error *all, struct error *next)
{
	if (!all)
		return next;
	char *message = xasprintf("%s; %s", all->message, next->message);

	free(all->message);
	all->message = message;
	error_free(next);
	return all;
}

static struct error *narrow(unsigned *mechanisms, struct btf_index *types)
{
	unsigned wanted = *mechanisms;
	struct error *refusals = NULL;

	*mechanisms = 0;
	TRY(check_privilege());
	for (enum mechanism mechanism = 0; mechanism < MECHANISMS; mechanism++) {
		if (!(wanted & MECHANISM(mechanism)))
			continue;
		struct error *error = check(mechanism, types);

		if (error)
			refusals = join_refusals(
				refusals, error_context(error, "%s", mechanism_name(mechanism)));
		else
			*mechanisms |= MECHANISM(mechanism);
	}
	if (!*mechanisms)
		return refusals;
	error_free(refusals);
	return NULL;
}

struct error *mechanisms_narrow(unsigned *mechanisms, struct btf_index *types)
{
	return error_context(narrow(mechanisms, types), "cannot probe kernel functions");
}

unsigned trampoline_words_max(void)
{
	return kernel_is_at_least(this_cpu.first_release_with_stack_arguments)
		       ? TRAMPOLINE_WORDS_MAX
		       : this_cpu.argument_registers;
}
