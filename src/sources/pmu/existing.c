#include "sources/pmu/existing.h"

#include <dirent.h>

#include "process/mappings.h"

static struct perf_record made_up(uint32_t type, pid_t pid, pid_t tid,
				  const struct perf_event *sideband)
{
	return (struct perf_record){ type, PERF_RECORD_MISC_USER, sideband, pid, tid, PERF_NO_CPU };
}

void tell_of_thread(pid_t pid, pid_t tid, const char *name, const struct perf_event *sideband,
		    const struct pmu_listener *listener)
{
	struct pmu_record record = { made_up(PERF_RECORD_COMM, pid, tid, sideband) };

	record.parsed.comm.pid = pid;
	record.parsed.comm.tid = tid;
	record.parsed.comm.name = name;
	listener->record(listener->context, &record);
}

static void tell_of_mappings(pid_t pid, pid_t tid, const struct perf_event *sideband,
			     const struct pmu_listener *listener)
{
	CLEANUP(mappings_deinit) struct mappings mappings = { 0 };

	// It has ended, or is not weft's to see. Its code then counts as missing.
	error_free(mappings_init(&mappings, tid));
	VECTOR_FOR_EACH(mapping, &mappings.list) {
		struct pmu_record record = { made_up(PERF_RECORD_MMAP2, pid, tid, sideband),
					     mapping->inode };

		record.parsed.mapping = (struct perf_mapping){
			pid,
			tid,
			mapping->start,
			mapping->end - mapping->start,
			mapping->offset,
			.is_code = mapping->executable,
			.path = *mapping->path ? mapping->path : "//anon",
		};
		if (mapping->executable || sideband->attr.mmap_data)
			listener->record(listener->context, &record);
	}
}

void tell_of_process(pid_t pid, const struct perf_event *sideband,
		     const struct pmu_listener *listener)
{
	CLEANUP(pid_list_deinit) pid_list tids = { 0 };
	char name[TASK_NAME_SIZE];
	pid_t living = live_thread(pid);

	if (!living)
		return;
	list_threads(pid, &tids);
	VECTOR_FOR_EACH(tid, &tids)
		if (task_name(*tid, name))
			tell_of_thread(pid, *tid, name, sideband, listener);
	tell_of_mappings(pid, living, sideband, listener);
}

void tell_of_all_processes(const struct perf_event *sideband, const struct pmu_listener *listener)
{
	DIR *folder = opendir("/proc");

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0)
			tell_of_process(pid, sideband, listener);
	}
	closedir(folder);
}
