#include "unit.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/private_file.h"

enum {
	SOMEONE = 12345,
	SOME_GROUP = 23456
};

static int enter_new_folder(void **state)
{
	char *folder = xstrdup("/tmp/weft-test-XXXXXX");

	*state = folder;
	unsetenv("SUDO_UID");
	unsetenv("SUDO_GID");
	return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static int remove_folder(void **state)
{
	AUTO_FREE char *folder = *state;

	return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void write_output(const char *path, const char *text, bool keep_old)
{
	CLEANUP(private_file_deinit) struct private_file file;

	assert_ok(private_file_init(&file, path));
	assert_ok(private_file_publish(&file, keep_old));
	assert_int_equal(write(file.fd, text, strlen(text)), strlen(text));
}

static void expect_from(int fd, const char *expected)
{
	char text[64] = { 0 };

	assert_true(read(fd, text, sizeof(text) - 1) >= 0);
	assert_string_equal(text, expected);
}

static void expect_contents(const char *path, const char *expected)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY);

	expect_from(fd, expected);
}

static struct stat status_of(const char *path)
{
	struct stat status;

	assert_int_equal(lstat(path, &status), 0);
	return status;
}

static int count_entries(void)
{
	DIR *folder = opendir(".");
	int count = -2; // "." and ".."

	while (folder && readdir(folder))
		count++;
	if (folder)
		closedir(folder);
	return count;
}

static void mode_is_0600_whatever_came_before(void **state)
{
	static const mode_t masks[] = { 0, 0777 };

	for (size_t i = 0; i < ARRAY_LENGTH(masks); i++) {
		mode_t usual = umask(masks[i]);

		write_output("out", "secret", false);
		umask(usual);
		assert_int_equal(status_of("out").st_mode, S_IFREG | 0600);
		assert_int_equal(chmod("out", 0666), 0);
	}
	assert_int_equal(count_entries(), 1);
}

static void an_unpublished_file_leaves_no_trace(void **state)
{
	struct private_file file;

	write_output("out", "precious", false);
	assert_ok(private_file_init(&file, "out"));
	assert_int_equal(write(file.fd, "half", 4), 4);
	private_file_deinit(&file);
	expect_contents("out", "precious");
	assert_int_equal(count_entries(), 1);
}

static void the_last_file_becomes_old(void **state)
{
	write_output("out", "first", true);
	assert_int_equal(count_entries(), 1);
	write_output("out", "second", true);
	write_output("out", "third", true);
	expect_contents("out", "third");
	expect_contents("out.old", "second");
	assert_int_equal(count_entries(), 2);
}

static void a_file_that_cannot_become_old_is_kept(void **state)
{
	CLEANUP(private_file_deinit) struct private_file file;

	write_output("out", "precious", false);
	assert_int_equal(mkdir("out.old", 0700), 0);
	assert_ok(private_file_init(&file, "out"));
	assert_fails(private_file_publish(&file, true), "cannot rename out to out.old");
	expect_contents("out", "precious");
}

static void planted_links_are_not_followed(void **state)
{
	static const char *const names[] = { "soft", "hard", "dangling" };

	write_output("victim", "precious", false);
	assert_int_equal(symlink("victim", "soft"), 0);
	assert_int_equal(symlink("victim", "soft.old"), 0);
	assert_int_equal(link("victim", "hard"), 0);
	assert_int_equal(symlink("absent", "dangling"), 0);
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		write_output(names[i], "secret", true);
		assert_true(S_ISREG(status_of(names[i]).st_mode));
		expect_contents(names[i], "secret");
	}
	expect_contents("victim", "precious");
	assert_int_equal(access("absent", F_OK), -1);
}

static void impossible_names_are_refused(void **state)
{
	struct private_file file;

	assert_int_equal(mkdir("folder", 0700), 0);
	assert_fails(private_file_init(&file, "folder"), "it is a directory");
	assert_fails(private_file_init(&file, "folder/"), "it is a directory");
	assert_fails(private_file_init(&file, "absent/out"), "absent/out: No such file");
	assert_fails(private_file_init(&file, ""), "name is empty");
	assert_fails(private_file_init(&file, "/dev/fd/999"), "Bad file descriptor");
	private_file_deinit(&file);
	assert_int_equal(count_entries(), 1);
}

// These never publish, so that even a faulty version cannot replace anything in /dev.
static void devices_are_written_in_place(void **state)
{
	CLEANUP(private_file_deinit) struct private_file file;
	struct stat opened;

	assert_ok(private_file_init(&file, "/dev/null"));
	assert_null(file.temporary);
	assert_int_equal(fstat(file.fd, &opened), 0);
	assert_int_equal(opened.st_rdev, status_of("/dev/null").st_rdev);
}

static void dev_stdout_is_the_inherited_descriptor(void **state)
{
	CLEANUP(private_file_deinit) struct private_file file;
	AUTO_CLOSE int log = open("log", O_WRONLY | O_CREAT, 0600);
	AUTO_CLOSE int real_stdout = dup(STDOUT_FILENO);

	assert_int_equal(write(log, "before,", 7), 7);
	dup2(log, STDOUT_FILENO);

	struct error *error = private_file_init(&file, "/dev/stdout");

	dup2(real_stdout, STDOUT_FILENO);
	assert_ok(error);
	assert_null(file.temporary);
	assert_int_equal(write(file.fd, "after", 5), 5);
	expect_contents("log", "before,after");
}

static void a_fifo_is_written_in_place(void **state)
{
	assert_int_equal(mkfifo("pipe", 0600), 0);

	AUTO_CLOSE int reader = open("pipe", O_RDONLY | O_NONBLOCK);

	write_output("pipe", "through", true);
	expect_from(reader, "through");
	assert_true(S_ISFIFO(status_of("pipe").st_mode));
	assert_int_equal(count_entries(), 1);
}

static void another_users_fifo_is_refused(void **state)
{
	struct private_file file;

	if (geteuid() != 0)
		skip(); // only root can give a file away
	assert_int_equal(mkfifo("pipe", 0666), 0);
	assert_int_equal(chown("pipe", SOMEONE, SOME_GROUP), 0);
	assert_fails(private_file_init(&file, "pipe"), "another user's pipe");
}

static void only_root_gives_files_to_the_sudo_caller(void **state)
{
	bool root = geteuid() == 0;

	setenv("SUDO_UID", "12345", 1);
	setenv("SUDO_GID", "23456", 1);
	write_output("out", "secret", false);
	assert_int_equal(status_of("out").st_uid, root ? SOMEONE : geteuid());
	assert_int_equal(status_of("out").st_gid, root ? SOME_GROUP : getegid());
}

static void malformed_sudo_ids_name_no_caller(void **state)
{
	static const char *const ids[] = { "", "-1", "4294967295", "4294967296", "12x" };
	uid_t uid;
	gid_t gid;

	setenv("SUDO_GID", "23456", 1);
	assert_false(sudo_caller(&uid, &gid));
	for (size_t i = 0; i < ARRAY_LENGTH(ids); i++) {
		setenv("SUDO_UID", ids[i], 1);
		assert_false(sudo_caller(&uid, &gid));
	}
}

#define IN_NEW_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_NEW_FOLDER(mode_is_0600_whatever_came_before),
		IN_NEW_FOLDER(an_unpublished_file_leaves_no_trace),
		IN_NEW_FOLDER(the_last_file_becomes_old),
		IN_NEW_FOLDER(a_file_that_cannot_become_old_is_kept),
		IN_NEW_FOLDER(planted_links_are_not_followed),
		IN_NEW_FOLDER(impossible_names_are_refused),
		IN_NEW_FOLDER(devices_are_written_in_place),
		IN_NEW_FOLDER(dev_stdout_is_the_inherited_descriptor),
		IN_NEW_FOLDER(a_fifo_is_written_in_place),
		IN_NEW_FOLDER(another_users_fifo_is_refused),
		IN_NEW_FOLDER(only_root_gives_files_to_the_sudo_caller),
		IN_NEW_FOLDER(malformed_sudo_ids_name_no_caller),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
