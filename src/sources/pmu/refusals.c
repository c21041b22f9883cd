#include "sources/pmu/refusals.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "sources/pmu/system.h"

// The highest perf_event_paranoid that allows each.
enum {
	PARANOIA_FOR_CPUS = 0,
	PARANOIA_FOR_KERNEL = 1,
	PARANOIA_FOR_USER = 2,
};

static struct error *explain_denial(const struct pmu_request *request,
				    const struct perf_event_attr *attr)
{
	struct error *error = error_errno("the kernel refuses to open %s", request->name);
	AUTO_FREE char *text =
		read_first_line(pmu_system.proc_folder, "sys/kernel/perf_event_paranoid");
	long level = text ? strtol(text, NULL, 10) : 0;
	int needed = request->target.all_processes ? PARANOIA_FOR_CPUS
		     : attr->exclude_kernel        ? PARANOIA_FOR_USER
						   : PARANOIA_FOR_KERNEL;

	if (level > needed)
		return error_remedy(error,
				    "kernel.perf_event_paranoid is %ld: run weft with sudo, or set "
				    "it to %d; a container needs CAP_PERFMON",
				    level, needed);
	if (request->target.attach_pid && geteuid() != 0)
		return error_remedy(error,
				    "process %d may be another user's, or not dumpable: run weft "
				    "with sudo",
				    request->target.attach_pid);
	return error_remedy(error, "a seccomp filter or a security module forbids "
				   "perf_event_open; a container needs CAP_PERFMON");
}

struct error *explain_open_refusal(const struct pmu_request *request,
				   const struct perf_event_attr *attr)
{
	switch (errno) {
	case EACCES:
	case EPERM:
		return explain_denial(request, attr);
	case EBUSY:
		return error_remedy(error_new("%s is in use", request->name),
				    "it serves one tracer at a time: end the other, such as perf");
	case EMFILE:
		return error_remedy(error_errno("cannot open %s", request->name),
				    "each thread takes descriptors for every CPU: raise the hard "
				    "limit, `ulimit -Hn`");
	case ENOSYS:
		return error_remedy(error_new("this kernel has no perf events"),
				    "boot one with CONFIG_PERF_EVENTS");
	default:
		return error_remedy(error_errno("the kernel refuses to open %s", request->name),
				    "the CPU or the kernel may not support these settings");
	}
}

struct error *explain_map_refusal(size_t size, size_t cpu_count)
{
	struct error *error = error_errno("cannot map rings of %s on each of %zu CPUs",
					  format_size(size).text, cpu_count);

	if (error->errnum == EPERM)
		return error_remedy(error,
				    "that is more locked memory than this user has left: run "
				    "weft with sudo, end other recordings, or raise "
				    "`ulimit -l` or kernel.perf_event_mlock_kb");
	return error->errnum == ENOMEM ? error_remedy(error, "free some memory, or ask for less")
				       : error;
}
