#include "import/output_check.h"

#include <sys/stat.h>

#include "base/memory.h"
#include "base/same_file.h"
#include "import/input.h"

static bool is_at(const struct stat *file, const char *prefix, const char *suffix)
{
	AUTO_FREE char *path = xasprintf("%s%s", prefix, suffix);

	return is_file_at(file, path);
}

static bool is_numbered(const struct stat *file, const char *prefix)
{
	CLEANUP(number_list_deinit) number_list numbers = { 0 };

	error_free(import_list_numbered(prefix, &numbers));
	VECTOR_FOR_EACH(number, &numbers) {
		AUTO_FREE char *suffix = xasprintf(".%d", *number);

		if (is_at(file, prefix, suffix))
			return true;
	}
	return false;
}

static bool is_in_kcore_dir(const struct stat *file, const char *folder)
{
	return folder && (is_at(file, folder, "/kallsyms") || is_at(file, folder, "/modules") ||
			  is_at(file, folder, "/kcore"));
}

static bool is_in_perf_folder(const struct stat *file, const char *folder)
{
	AUTO_FREE char *data = xasprintf("%s/data", folder);
	AUTO_FREE char *kcore_dir = xasprintf("%s/kcore_dir", folder);

	return is_file_at(file, data) || is_numbered(file, data) ||
	       is_in_kcore_dir(file, kcore_dir);
}

// Either kind of simple-pt's files brings the other.
static bool is_of_simple_pt(const struct stat *file, const char *input)
{
	const char *suffix = strrchr(input, '.');

	if (!suffix)
		return false;

	AUTO_FREE char *prefix = xstrndup(input, (size_t)(suffix - input));

	if (strcmp(suffix, ".sideband") == 0)
		return is_numbered(file, prefix);
	return import_suffix_number(suffix) >= 0 && is_at(file, prefix, ".sideband");
}

static bool is_of_recording(const struct stat *file, const char *input)
{
	struct stat status;

	if (strcmp(input, "-") == 0)
		return fstat(STDIN_FILENO, &status) == 0 && is_same_file(&status, file);
	return is_file_at(file, input) || is_in_perf_folder(file, input) ||
	       is_of_simple_pt(file, input);
}

// NULL if the import does not read it.
static const char *role_of(const char *path, const char *input, const struct code_search *search)
{
	struct stat file;

	if (stat(path, &file) < 0 || !S_ISREG(file.st_mode))
		return NULL;
	if (is_of_recording(&file, input))
		return "the recording";
	if (is_file_at(&file, search->vmlinux) || is_file_at(&file, search->kallsyms) ||
	    is_in_kcore_dir(&file, search->kcore_dir))
		return "the kernel's code or symbols";
	return NULL;
}

struct error *import_check_output(const char *input, const struct code_search *search,
				  const char *output)
{
	AUTO_FREE char *old = xasprintf("%s.old", output);
	const char *role = role_of(output, input, search) ?: role_of(old, input, search);

	if (!role)
		return NULL;
	return error_remedy(error_new("writing %s would replace %s", output, role),
			    "name another file with -o");
}
