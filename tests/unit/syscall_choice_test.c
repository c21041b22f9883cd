// -e lists, and the rules that tell the kernel what to copy.
#include <sys/syscall.h>

#include "base/memory.h"
#include "syscalls/capturing.h"
#include "unit.h"

enum {
	UNKNOWN = 1000,
	I386_ACCESS = 33,
	I386_NANOSLEEP = 162,
};

static struct syscall_choice choose(const char *list)
{
	struct syscall_choice choice = { 0 };

	assert_ok(syscall_choice_add(&choice, list));
	return choice;
}

static bool wants(struct syscall_choice choice, uint32_t number)
{
	return syscall_capture_rules(&choice, ABI_X86_64, number).is_wanted;
}

static struct capture_rules rules_of(uint32_t number, uint64_t buffer_size, bool with_paths)
{
	struct syscall_choice choice = { .buffer_size = buffer_size, .with_paths = with_paths };

	return syscall_capture_rules(&choice, ABI_X86_64, number);
}

#define assert_rule(rule, ...)                                                                     \
	assert_memory_equal(&(rule), (&(struct capture_rule){ __VA_ARGS__ }), sizeof(rule))

static void names_and_classes_choose_calls(void **state)
{
	struct syscall_choice choice = choose("trace=access,%net");

	assert_true(wants(choice, SYS_access));
	assert_true(wants(choice, SYS_connect));
	assert_false(wants(choice, SYS_openat));
	assert_false(wants(choice, UNKNOWN));
	assert_false(wants(choice, UINT32_MAX));
	assert_true(syscall_capture_rules(&choice, ABI_I386, I386_ACCESS).is_wanted);
	assert_false(syscall_capture_rules(&choice, ABI_I386, SYS_access).is_wanted);
	assert_true(wants(choose("file"), SYS_openat));
	assert_true(wants(choose("%stat"), SYS_statx));
	assert_false(wants(choose("stat"), SYS_statx));
	assert_true(wants(choose("all"), UINT32_MAX));
	assert_false(wants(choose("none"), SYS_read));
}

static void negation_removes_the_rest_of_its_list(void **state)
{
	assert_false(wants(choose("!read,write"), SYS_write));
	assert_true(wants(choose("!read,write"), SYS_close));
	assert_true(wants(choose("trace=!read"), UNKNOWN));
	assert_false(wants(choose("!all"), UNKNOWN));
	assert_true(wants(choose("%file,!openat"), SYS_access));
	assert_false(wants(choose("%file,!openat"), SYS_openat));
	assert_false(wants(choose("%file,!openat"), SYS_read));
}

static void any_call_of_32_bit_arm_may_be_a_chosen_one(void **state)
{
	struct syscall_choice some = choose("read"), most = choose("!read"), none = choose("none");

	assert_true(syscall_capture_rules(&some, ABI_ARM, 4).is_wanted);
	assert_true(syscall_capture_rules(&most, ABI_ARM, 3).is_wanted);
	assert_false(syscall_capture_rules(&none, ABI_ARM, 3).is_wanted);
}

static void lists_add_up(void **state)
{
	struct syscall_choice some = choose("read"), most = choose("!read");

	assert_ok(syscall_choice_add(&some, "write"));
	assert_true(wants(some, SYS_read) && wants(some, SYS_write) && !wants(some, SYS_close));
	assert_ok(syscall_choice_add(&most, "!write"));
	assert_true(!wants(most, SYS_read) && !wants(most, SYS_write) && wants(most, SYS_close));
}

static void a_bad_list_changes_nothing(void **state)
{
	struct syscall_choice choice = { 0 };
	struct error *error = syscall_choice_add(&choice, "read,opnat");

	assert_non_null(strstr(error->remedy, "%file"));
	assert_fails(error, "no system call is called 'opnat'");
	assert_fails(syscall_choice_add(&choice, "%files"), "no class of system calls");
	assert_fails(syscall_choice_add(&choice, "%"), "no class of system calls");
	assert_fails(syscall_choice_add(&choice, ""), "a name is missing");
	assert_fails(syscall_choice_add(&choice, "read,,write"), "a name is missing");
	assert_fails(syscall_choice_add(&choice, "!"), "a name is missing");
	assert_false(choice.is_narrowed);
}

static void buffers_are_copied_only_on_request(void **state)
{
	static const uint32_t numbers[] = { SYS_read, SYS_write, SYS_readv, SYS_writev };

	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		assert_int_equal(rules_of(numbers[i], 0, false).entry_count +
					 rules_of(numbers[i], 0, false).exit_count,
				 0);

	struct capture_rules rules = rules_of(SYS_read, 32, false);

	assert_rule(rules.list[0], CAPTURE_COUNTED, true, 1, ARGUMENT_RESULT, 1, 32);
	rules = rules_of(SYS_writev, 1 << 20, false);
	assert_rule(rules.list[0], CAPTURE_VECTOR, false, 1, 2, 8, CAPTURE_SIZE_LIMIT);
	rules = rules_of(SYS_sendmsg, 0, false);
	assert_rule(rules.list[0], CAPTURE_MESSAGE, false, 1, 0, 8, 0);
}

static void rules_follow_the_types(void **state)
{
	struct capture_rules rules = rules_of(SYS_openat, 0, true);

	assert_int_equal(rules.entry_count, 2);
	assert_int_equal(rules.exit_count, 1);
	assert_rule(rules.list[0], CAPTURE_DESCRIPTOR, false, 0, 0, 1, 4096);
	assert_rule(rules.list[1], CAPTURE_STRING, false, 1, 0, 1, 4096);
	assert_rule(rules.list[2], CAPTURE_DESCRIPTOR, true, ARGUMENT_RESULT, 0, 1, 4096);
	rules = rules_of(SYS_accept, 0, false);
	assert_rule(rules.list[0], CAPTURE_COUNTED_AT, true, 1, 2, 1, 128);
	rules = rules_of(SYS_poll, 0, false);
	assert_rule(rules.list[1], CAPTURE_COUNTED, true, 0, 1, 8, 256);
	rules = rules_of(SYS_execve, 0, false);
	assert_int_equal(rules.entry_count, 2); // the environment is left alone
	rules = syscall_capture_rules(&(struct syscall_choice){ 0 }, ABI_I386, I386_NANOSLEEP);
	assert_rule(rules.list[0], CAPTURE_FIXED, false, 0, 0, 1, 8);
	assert_true(rules_of(SYS_exit_group, 0, false).never_returns);
	assert_false(rules_of(SYS_execve, 0, false).never_returns);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_and_classes_choose_calls),
		cmocka_unit_test(negation_removes_the_rest_of_its_list),
		cmocka_unit_test(any_call_of_32_bit_arm_may_be_a_chosen_one),
		cmocka_unit_test(lists_add_up),
		cmocka_unit_test(a_bad_list_changes_nothing),
		cmocka_unit_test(buffers_are_copied_only_on_request),
		cmocka_unit_test(rules_follow_the_types),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
