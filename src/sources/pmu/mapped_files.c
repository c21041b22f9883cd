#include "sources/pmu/mapped_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "process/program_files.h"
#include "symbols/elf_outline.h"

enum {
	OPEN_FILES_MAX = 4096,
	SHARE_OF_DESCRIPTORS = 4,
};

struct kept_file {
	struct kept_file *older; // whose path has the same hash
	char *path;
	char *build_id; // or NULL
	int fd;         // or -1 once too many are open; it is then opened again by its path
	uint64_t mapped_inode;
	struct stat facts;
};

struct mapped_files {
	struct file_opener opener;
	struct program_files *first; // or NULL
	VECTOR(struct kept_file *) list;
	struct map newest_of_hash;
	size_t open_limit;
	char *renamed;
};

static uint64_t hash_of(const char *path)
{
	return XXH3_64bits(path, strlen(path));
}

static struct kept_file *newest_for(const struct mapped_files *files, const char *path)
{
	const uint64_t *index = map_find(&files->newest_of_hash, hash_of(path));

	return index ? files->list.items[*index] : NULL;
}

// Only its path leads to one without a build id, so that one comes first. Else the newest.
static const struct kept_file *find_by_path(const struct mapped_files *files, const char *path)
{
	const struct kept_file *found = NULL;

	for (const struct kept_file *file = newest_for(files, path); file; file = file->older)
		if (strcmp(file->path, path) == 0 && (!found || !file->build_id))
			found = file;
	return found;
}

// The finder looks here when the file at a path has another build id.
static const struct kept_file *find_by_build_id(const struct mapped_files *files, const char *path)
{
	static const char folder[] = "/usr/lib/.build-id/";
	const char *name = path + strlen(folder);

	if (strncmp(path, folder, strlen(folder)) != 0 || strlen(name) < 3)
		return NULL;
	VECTOR_FOR_EACH(file, &files->list) {
		const char *id = (*file)->build_id;

		if (id && strncmp(id, name, 2) == 0 && strcmp(id + 2, name + 3) == 0)
			return *file;
	}
	return NULL;
}

static uint64_t ns_of(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static bool is_unchanged(const struct kept_file *file, int fd)
{
	struct stat now;

	return !fstat(fd, &now) && now.st_dev == file->facts.st_dev &&
	       now.st_ino == file->facts.st_ino && now.st_size == file->facts.st_size &&
	       ns_of(now.st_mtim) == ns_of(file->facts.st_mtim);
}

static int open_plainly(const struct mapped_files *files, const char *path)
{
	const struct file_opener *opener = files->first ? &files->first->opener : &own_file_opener;

	return opener->open(opener->context, path);
}

static int open_for_finder(void *context, const char *path)
{
	const struct mapped_files *files = context;
	const struct kept_file *file = find_by_path(files, path) ?: find_by_build_id(files, path);

	if (!file)
		return open_plainly(files, path);
	AUTO_CLOSE int fd = file->fd >= 0 ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0)
					  : open_plainly(files, file->path);

	// A build id is the finder's to check.
	if (fd < 0 || file->build_id || is_unchanged(file, fd))
		return take_fd(&fd);
	errno = ENOENT;
	return -1;
}

struct mapped_files *mapped_files_create(pid_t pid)
{
	struct mapped_files *files = NEW(struct mapped_files);
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	files->opener = (struct file_opener){ files, open_for_finder };
	files->open_limit = smaller(limit.rlim_cur / SHARE_OF_DESCRIPTORS, OPEN_FILES_MAX);
	if (pid)
		error_free(program_files_create(live_thread(pid), &files->first));
	return files;
}

void mapped_files_destroy(struct mapped_files *files)
{
	VECTOR_FOR_EACH(file, &files->list) {
		cleanup_close(&(*file)->fd);
		free((*file)->path);
		free((*file)->build_id);
		free(*file);
	}
	VECTOR_DEINIT(&files->list);
	map_deinit(&files->newest_of_hash);
	program_files_cleanup(&files->first);
	free(files->renamed);
	free(files);
}

const struct file_opener *mapped_files_opener(const struct mapped_files *files)
{
	return &files->opener;
}

static const struct kept_file *find_mapped(const struct mapped_files *files, const char *path,
					   uint64_t inode)
{
	for (const struct kept_file *file = newest_for(files, path); file; file = file->older)
		if (file->mapped_inode == inode && strcmp(file->path, path) == 0) {
			AUTO_CLOSE int again = file->fd < 0 ? open_plainly(files, path) : -1;

			return is_unchanged(file, file->fd < 0 ? again : file->fd) ? file : NULL;
		}
	return NULL;
}

// Some file systems give a mapping another inode number than its file. Such a file counts if its
// program could be asked for it, and its name is older than the mapping.
static bool is_what_was_mapped(const struct stat *facts, uint64_t inode, uint64_t age_ns,
			       bool has_program)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	uint64_t mapped_ns = ns_of(now) - age_ns;
	bool is_older = ns_of(facts->st_ctim) <= mapped_ns;

	if (facts->st_ino != inode)
		return has_program && is_older;
	return is_older || ns_of(facts->st_mtim) <= mapped_ns || ns_of(facts->st_mtim) > ns_of(now);
}

static int open_in_program(const struct perf_mapping *mapping, uint64_t inode)
{
	AUTO_DESTROY(program_files) struct program_files *program = NULL;
	const struct mapping mapped = { mapping->start, mapping->start + mapping->size,
					.inode = inode, .path = mapping->path };
	pid_t tid = live_thread(mapping->pid);
	struct stat facts;

	error_free(program_files_create(tid, &program));
	// Without root, only /proc/PID/exe leads to a file that has been deleted. And by now the
	// address may be another file's.
	for (int is_executable = 0; program && is_executable < 2; is_executable++) {
		AUTO_CLOSE int fd = program_files_open_mapped(program, tid, &mapped, is_executable);

		if (fd >= 0 && !fstat(fd, &facts) && facts.st_ino == inode)
			return take_fd(&fd);
	}
	return program ? program->opener.open(program->opener.context, mapping->path) : -1;
}

static char *read_build_id(int fd)
{
	AUTO_DESTROY(elf_outline) struct elf_outline *elf = elf_outline_create(fd);

	if (!elf || !elf->build_id || strlen(elf->build_id) > (size_t)2 * PERF_BUILD_ID_MAX)
		return NULL;
	return xstrdup(elf->build_id);
}

static const struct kept_file *keep_new(struct mapped_files *files,
					const struct perf_mapping *mapping, uint64_t inode,
					uint64_t age_ns)
{
	int in_program = open_in_program(mapping, inode);
	AUTO_CLOSE int fd = in_program >= 0 ? in_program : open_plainly(files, mapping->path);
	struct stat facts;

	if (fd < 0 || fstat(fd, &facts) ||
	    !is_what_was_mapped(&facts, inode, age_ns, in_program >= 0))
		return NULL;
	char *build_id = read_build_id(fd);
	const struct kept_file *rival = find_by_path(files, mapping->path);

	// Nothing would tell the two apart.
	if (!build_id && rival && !rival->build_id)
		return NULL;
	struct kept_file *file = NEW(struct kept_file);

	*file = (struct kept_file){
		newest_for(files, mapping->path),
		xstrdup(mapping->path),
		build_id,
		files->list.count < files->open_limit ? take_fd(&fd) : -1,
		inode,
		facts,
	};
	*map_insert(&files->newest_of_hash, hash_of(file->path)) = files->list.count;
	return *VECTOR_PUSH(&files->list, file);
}

// The finder must not take whatever is at the path by then.
static void disown(struct mapped_files *files, struct perf_mapping *mapping)
{
	do {
		char *renamed = xasprintf("%s (deleted)", mapping->path);

		free(files->renamed);
		mapping->path = files->renamed = renamed;
	} while (find_by_path(files, mapping->path));
}

void mapped_files_keep(struct mapped_files *files, struct perf_mapping *mapping, uint64_t inode,
		       uint64_t age_ns)
{
	if (!inode || mapping->path[0] != '/')
		return;
	const struct kept_file *file =
		find_mapped(files, mapping->path, inode) ?: keep_new(files, mapping, inode, age_ns);

	if (!file)
		disown(files, mapping);
	else if (file->build_id)
		snprintf(mapping->build_id, sizeof(mapping->build_id), "%s", file->build_id);
}
