// The text of system calls. Constants and structs come from the C library, not from the table, so
// each CPU's build checks its own ABI.
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/netlink.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "sources/cpu.h"
#include "syscalls/describe.h"
#include "syscalls/put.h"
#include "unit.h"

enum {
	AT = 0x1000, // any address
	X86_64_POLL = 7,
	X86_64_ACCESS = 21,
	X86_64_SELECT = 23,
};

// The captures of the next call.
static struct buffer captures;

static void add(unsigned slot, enum capture_state state, const void *bytes, size_t size)
{
	captures_put(&captures, (struct capture){ slot, state, size, bytes });
}

#define TEXT(slot, text) add(slot, CAPTURE_WHOLE, text, sizeof(text) - 1)
#define VALUE(slot, type, ...) add(slot, CAPTURE_WHOLE, &(type){ __VA_ARGS__ }, sizeof(type))
#define CALL(name, returned, ...)                                                                  \
	(struct syscall)                                                                           \
	{                                                                                          \
		SYS_##name, this_cpu.abi, .result = (returned), .arguments = { __VA_ARGS__ }       \
	}
#define CALL_OF(abi, which, returned, ...)                                                         \
	(struct syscall)                                                                           \
	{                                                                                          \
		(which), (abi), .result = (returned), .arguments = { __VA_ARGS__ }                 \
	}
#define CALL_32(...) CALL_OF(ABI_I386, __VA_ARGS__)

static void check(struct buffer *line, const char *wanted)
{
	put_char(line, '\0');
	buffer_deinit(&captures);
	assert_string_equal((const char *)line->bytes, wanted);
}

static void expect(struct syscall call, const char *wanted)
{
	CLEANUP(buffer_deinit) struct buffer line = { 0 };

	call.captures = (struct captures){ captures.bytes, captures.size };
	syscall_put_call(&line, &call);
	put_word(&line, " = ");
	syscall_put_result(&line, &call);
	check(&line, wanted);
}

static void put_visited(void *line, const struct described_argument *argument)
{
	static const char *const forms[] = { "=number:", "=text:", "=words:" };

	put_word(line, argument->name);
	put_word(line, forms[argument->form]);
	buffer_put(line, argument->text, argument->size);
	put_word(line, argument->path ? argument->path : "");
	put_char(line, ';');
}

static void expect_visit(struct syscall call, const char *wanted)
{
	CLEANUP(buffer_deinit) struct buffer line = { 0 };

	call.captures = (struct captures){ captures.bytes, captures.size };
	syscall_visit_arguments(&call, put_visited, &line);
	check(&line, wanted);
}

static void flags_and_errors_have_names(void **state)
{
	TEXT(1, "/etc/ld.so.cache");
	expect(CALL(openat, 3, (uint32_t)AT_FDCWD, AT, O_RDONLY | O_CLOEXEC, 0777),
	       "openat(dfd: CWD, filename: \"/etc/ld.so.cache\", flags: RDONLY|CLOEXEC) = 3");
	TEXT(0, "/etc/nope");
	expect(CALL_OF(ABI_X86_64, X86_64_ACCESS, -ENOENT, AT, R_OK),
	       "access(filename: \"/etc/nope\", mode: R) = -1 ENOENT (No such file or directory)");
	expect(CALL(openat, 3, 4, 0, O_RDWR | O_TMPFILE | O_DIRECT | O_NOFOLLOW | 1 << 30, 04644),
	       "openat(dfd: 4, filename: NULL, flags: RDWR|TMPFILE|DIRECT|NOFOLLOW|0x40000000, "
	       "mode: 04644) = 3");
	expect(CALL(mmap, 0x7f0000001000, 0, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
	       "mmap(addr: NULL, len: 8192, prot: NONE, flags: PRIVATE|ANONYMOUS, fd: -1, off: 0)"
	       " = 0x7f0000001000");
	expect(CALL(kill, -4000, 0xdead00000007, SIGTERM),
	       "kill(pid: 7, sig: SIGTERM) = -1 E4000 (Unknown error)");
	expect(CALL(lseek, 1LL << 40, 3, -1, 9),
	       "lseek(fd: 3, offset: -1, whence: 9) = 1099511627776");
	expect((struct syscall){ SYS_exit_group, this_cpu.abi, .flags = SYSCALL_NO_RESULT,
				 .arguments = { 42 } },
	       "exit_group(error_code: 42) = ?");
	expect((struct syscall){ 1234, .arguments = { 1, 255 } },
	       "syscall_1234(arg0: 0x1, arg1: 0xff, arg2: 0, arg3: 0, arg4: 0, arg5: 0) = 0");
	assert_string_equal(error_number_name(512), "ERESTARTSYS");
	assert_null(error_number_name(0));
}

static void one_argument_gives_another_its_meaning(void **state)
{
	add(3, CAPTURE_UNREADABLE, NULL, 0);
	expect(CALL(futex, 1, AT, FUTEX_WAKE_PRIVATE, 1, 5, 6, 7),
	       "futex(uaddr: 0x1000, op: WAKE|PRIVATE_FLAG, val: 1) = 1");
	VALUE(3, struct timespec, 1, 500);
	expect(CALL(futex, 0, AT, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 2, AT, 0, -1),
	       "futex(uaddr: 0x1000, op: WAIT_BITSET|CLOCK_REALTIME, val: 2, "
	       "utime: {tv_sec: 1, tv_nsec: 500}, val3: MATCH_ANY) = 0");
	expect(CALL(fcntl, 0, 3, F_SETFD, FD_CLOEXEC),
	       "fcntl(fd: 3, cmd: SETFD, arg: CLOEXEC) = 0");
	expect(CALL(fcntl, 0x8002, 3, F_GETFL, 77), "fcntl(fd: 3, cmd: GETFL) = 0x8002");
	VALUE(2, struct flock, .l_type = F_WRLCK, .l_whence = SEEK_END, .l_start = 5, .l_len = 6);
	expect(CALL(fcntl, 0, 3, F_SETLK, AT), "fcntl(fd: 3, cmd: SETLK, arg: {l_type: WRLCK, "
					       "l_whence: END, l_start: 5, l_len: 6}) = 0");
	expect(CALL(ioctl, 0, 1, 0x1234, AT), "ioctl(fd: 1, cmd: 0x1234, arg: 0x1000) = 0");
	expect(CALL(socket, 3, AF_INET, SOCK_STREAM | SOCK_CLOEXEC, IPPROTO_TCP),
	       "socket(family: INET, type: STREAM|CLOEXEC, protocol: TCP) = 3");
	VALUE(3, int, 1);
	expect(CALL(setsockopt, 0, 3, SOL_SOCKET, SO_REUSEADDR, AT, 4),
	       "setsockopt(fd: 3, level: SOCKET, optname: REUSEADDR, optval: [1], optlen: 4) = 0");
}

static void bytes_are_escaped_and_their_state_shown(void **state)
{
	TEXT(1, "a\n\"\\\xe9\0z\0"
		"1");
	expect(CALL(write, 9, 1, AT, 9),
	       "write(fd: 1, buf: \"a\\n\\\"\\\\\\xe9\\0z\\x001\", count: 9) = 9");
	add(SLOT_OUTPUT + 1, CAPTURE_TRUNCATED, "abc", 3);
	TEXT(SLOT_PATH, "/a>b");
	expect(CALL(read, 9, 3, AT, 9), "read(fd: 3</a\\x3eb>, buf: \"abc\"..., count: 9) = 9");
	TEXT(SLOT_OUTPUT + 1, "ab--");
	expect(CALL(recvfrom, 4, 3, AT, 2, MSG_TRUNC),
	       "recvfrom(fd: 3, ubuf: \"ab\"..., size: 2, flags: TRUNC, addr: NULL, addr_len: "
	       "NULL) = 4");
	add(0, CAPTURE_UNREADABLE, NULL, 0);
	expect(CALL(chdir, -EFAULT, AT),
	       "chdir(filename: 0x1000 (unreadable)) = -1 EFAULT (Bad address)");
	add(0, CAPTURE_UNREADABLE, NULL, 0);
	TEXT(0, "/bin/ls");
	add(1, CAPTURE_TRUNCATED, "ls\0\0-", 5);
	expect(CALL(execve, 0, AT, AT, AT), "execve(filename: \"/bin/ls\", argv: [\"ls\", \"\", "
					    "\"-\"..., ...], envp: 0x1000) = 0");
	TEXT(SLOT_RESULT_PATH, "/dev/null");
	expect(CALL(dup, 4, 3), "dup(fildes: 3) = 4</dev/null>");
}

static void socket_addresses(void **state)
{
	VALUE(1, struct sockaddr_in, AF_INET, htons(80), { htonl(INADDR_LOOPBACK) });
	expect(CALL(connect, 0, 3, AT, 16), "connect(fd: 3, uservaddr: {family: INET, addr: "
					    "127.0.0.1, port: 80}, addrlen: 16) = 0");
	VALUE(SLOT_OUTPUT + 1, struct sockaddr_in6, AF_INET6, htons(443), 0, IN6ADDR_LOOPBACK_INIT);
	VALUE(SLOT_OUTPUT + 2, int, 28);
	expect(CALL(accept, 4, 3, AT, AT),
	       "accept(fd: 3, upeer_sockaddr: {family: INET6, addr: ::1, port: 443}, "
	       "upeer_addrlen: [28]) = 4");
	VALUE(1, struct sockaddr_un, AF_UNIX, "/run/x");
	expect(CALL(bind, 0, 3, AT, 110),
	       "bind(fd: 3, umyaddr: {family: UNIX, path: \"/run/x\"}, addrlen: 110) = 0");
	add(1, CAPTURE_WHOLE, &(struct sockaddr_un){ AF_UNIX, "\0x" }, 4);
	expect(CALL(bind, 0, 3, AT, 4),
	       "bind(fd: 3, umyaddr: {family: UNIX, path: @\"x\"}, addrlen: 4) = 0");
	VALUE(SLOT_PEER, struct sockaddr_nl, AF_NETLINK, 0, 7, 16);
	TEXT(1, "hi");
	expect(CALL(sendmsg, 2, 3, AT, MSG_NOSIGNAL),
	       "sendmsg(fd: 3, msg: {msg_name: {family: NETLINK, pid: 7, groups: 0x10}, "
	       "msg_iov: \"hi\"}, flags: NOSIGNAL) = 2");
}

static void results_in_memory(void **state)
{
	VALUE(SLOT_OUTPUT + 1, struct stat, .st_mode = S_IFREG | 0644, .st_size = 12);
	expect(CALL(fstat, 0, 3, AT),
	       "fstat(fd: 3, statbuf: {st_mode: REG|0644, st_size: 12}) = 0");
	VALUE(SLOT_OUTPUT + 4, struct statx, .stx_mask = STATX_CTIME, .stx_mode = S_IFDIR,
	      .stx_size = 5);
	expect(CALL(statx, 0, 3, 0, AT_EMPTY_PATH, STATX_BASIC_STATS, AT),
	       "statx(dfd: 3, filename: NULL, flags: EMPTY_PATH, mask: BASIC_STATS, "
	       "buffer: {stx_mask: CTIME, stx_mode: DIR|000, stx_size: 5}) = 0");
	VALUE(SLOT_OUTPUT + 1, struct statfs, .f_type = 0xef53, .f_bsize = 1, .f_blocks = 2,
	      .f_bavail = 3);
	expect(CALL(fstatfs, 0, 3, AT),
	       "fstatfs(fd: 3, buf: {f_type: EXT4, f_bsize: 1, f_blocks: 2, f_bavail: 3}) = 0");
	VALUE(SLOT_OUTPUT, int[2], 3, 4);
	expect(CALL(pipe2, 0, AT, O_CLOEXEC), "pipe2(fildes: [3, 4], flags: CLOEXEC) = 0");
	VALUE(SLOT_OUTPUT + 1, struct rlimit, 1024, RLIM_INFINITY);
	expect(CALL(getrlimit, 0, RLIMIT_NOFILE, AT),
	       "getrlimit(resource: NOFILE, rlim: {rlim_cur: 1024, rlim_max: INFINITY}) = 0");
	VALUE(SLOT_OUTPUT, struct utsname, .sysname = "a", .nodename = "b", .release = "c");
	expect(CALL(uname, 0, AT),
	       "uname(name: {sysname: \"a\", nodename: \"b\", release: \"c\"}) = 0");
	VALUE(SLOT_OUTPUT + 1, int, W_EXITCODE(42, 0));
	expect(CALL(wait4, 7, -1, AT),
	       "wait4(upid: -1, stat_addr: [exited 42], options: 0, ru: NULL) = 7");
	VALUE(SLOT_OUTPUT + 1, int, W_EXITCODE(0, SIGSEGV) | WCOREFLAG);
	expect(CALL(wait4, 7, 7, AT), "wait4(upid: 7, stat_addr: [killed by SIGSEGV, core dumped], "
				      "options: 0, ru: NULL) = 7");
	VALUE(SLOT_OUTPUT + 1, int, 0);
	expect(CALL(wait4, 0, 7, AT, WNOHANG),
	       "wait4(upid: 7, stat_addr: 0x1000, options: NOHANG, ru: NULL) = 0");

	siginfo_t child = { .si_code = CLD_EXITED };

	child.si_pid = 7;
	child.si_status = 3;
	add(SLOT_OUTPUT + 2, CAPTURE_WHOLE, &child, sizeof(child));
	expect(CALL(waitid, 0, P_PID, 7, AT, WEXITED),
	       "waitid(which: PID, upid: 7, infop: {si_code: EXITED, si_pid: 7, si_status: 3}, "
	       "options: EXITED, ru: NULL) = 0");
}

static void sets_and_arrays(void **state)
{
	VALUE(0, struct pollfd, 3, POLLIN, -1);
	expect(CALL_OF(ABI_X86_64, X86_64_POLL, 0, AT, 1, -1),
	       "poll(ufds: [{fd: 3, events: IN}], nfds: 1, timeout_msecs: -1) = 0");
	VALUE(0, struct pollfd, 3, POLLIN, -1);
	VALUE(SLOT_OUTPUT, struct pollfd, 3, POLLIN, POLLHUP);
	expect(CALL_OF(ABI_X86_64, X86_64_POLL, 1, AT, 1, 0),
	       "poll(ufds: [{fd: 3, events: IN, revents: HUP}], nfds: 1, timeout_msecs: 0) = 1");
	VALUE(SLOT_OUTPUT + 1, struct epoll_event[2], { EPOLLIN, { .u64 = 9 } }, { EPOLLET });
	expect(CALL(epoll_pwait, 2, 3, AT, 8, 400),
	       "epoll_pwait(epfd: 3, events: [{events: IN, data: 0x9}, {events: ET, data: 0}], "
	       "maxevents: 8, timeout: 400, sigmask: NULL, sigsetsize: 0) = 2");
	VALUE(1, uint64_t, 0xffba);
	VALUE(SLOT_OUTPUT + 1, uint64_t, 0x08);
	expect(CALL_OF(ABI_X86_64, X86_64_SELECT, 1, 8, AT),
	       "select(n: 8, inp: [1, 3-5, 7] => [3], outp: NULL, exp: NULL, tvp: NULL) = 1");
	VALUE(1, uint64_t, 1 << (SIGINT - 1) | 1ULL << 33);
	VALUE(SLOT_OUTPUT + 2, uint64_t, ~(1ULL << (SIGKILL - 1)));
	expect(CALL(rt_sigprocmask, 0, SIG_SETMASK, AT, AT, 8),
	       "rt_sigprocmask(how: SETMASK, nset: [INT RT_2], oset: ~[KILL], sigsetsize: 8) = 0");
}

static void i386_has_its_own_numbers_and_layouts(void **state)
{
	expect(CALL_32(41, -EBADF, 777), "dup(fildes: 777) = -1 EBADF (Bad file descriptor)");
	VALUE(0, int32_t[2], 1, 500);
	expect(CALL_32(162, 0, AT, 0xdead00000000),
	       "nanosleep(rqtp: {tv_sec: 1, tv_nsec: 500}, rmtp: NULL) = 0");
	expect(CALL_32(180, 0, 3, AT, 9, 1, 1),
	       "pread64(fd: 3, buf: 0x1000, count: 9, pos: 4294967297) = 0");
	expect(CALL_32(19, 0, 3, UINT32_MAX, SEEK_END),
	       "lseek(fd: 3, offset: -1, whence: END) = 0");
	expect(CALL_32(45, 0xf7001000, 0), "brk(brk: NULL) = 0xf7001000");
}

// Whichever CPU this is.
static void each_cpu_is_read_by_its_own_rules(void **state)
{
	expect(CALL_OF(ABI_X86_64, 257, 3, 4, 0, 0140000),
	       "openat(dfd: 4, filename: NULL, flags: RDONLY|DIRECT|LARGEFILE) = 3");
	expect(CALL_OF(ABI_AARCH64, 56, 3, 4, 0, 0140000),
	       "openat(dfd: 4, filename: NULL, flags: RDONLY|DIRECTORY|NOFOLLOW) = 3");
	expect(CALL_OF(ABI_X86_64, 56, 9, 0x280000, 0, 0, 0xa, 0xb),
	       "clone(clone_flags: SETTLS|CHILD_CLEARTID, newsp: NULL, child_tidptr: 0xa, tls: "
	       "0xb) = 9");
	expect(CALL_OF(ABI_AARCH64, 220, 9, 0x280000, 0, 0, 0xa, 0xb),
	       "clone(clone_flags: SETTLS|CHILD_CLEARTID, newsp: NULL, tls: 0xa, child_tidptr: "
	       "0xb) = 9");
	expect(CALL_OF(ABI_X86_64, 9, AT, 0, 1, 0x11, 0x42),
	       "mmap(addr: NULL, len: 1, prot: READ|0x10, flags: PRIVATE|32BIT, fd: 0, off: 0) = "
	       "0x1000");
	expect(CALL_OF(ABI_AARCH64, 222, AT, 0, 1, 0x11, 0x42),
	       "mmap(addr: NULL, len: 1, prot: READ|BTI, flags: PRIVATE|0x40, fd: 0, off: 0) = "
	       "0x1000");
	VALUE(SLOT_OUTPUT + 1, uint32_t[14], [4] = 040755, [6] = 0100644, [12] = 77);
	expect(CALL_OF(ABI_X86_64, 5, 0, 3, AT),
	       "fstat(fd: 3, statbuf: {st_mode: REG|0644, st_size: 77}) = 0");
	VALUE(SLOT_OUTPUT + 1, uint32_t[14], [4] = 040755, [6] = 0100644, [12] = 77);
	expect(CALL_OF(ABI_AARCH64, 80, 0, 3, AT),
	       "fstat(fd: 3, statbuf: {st_mode: DIR|0755, st_size: 77}) = 0");
}

static void calls_of_32_bit_arm_are_not_named(void **state)
{
	expect(CALL_OF(ABI_ARM, 56, 2, 1, 0xffffffff),
	       "arm32_syscall_56(arg0: 0x1, arg1: 0xffffffff, arg2: 0, arg3: 0, arg4: 0, arg5: 0) "
	       "= 2");
}

static void arguments_are_visited_with_their_forms(void **state)
{
	TEXT(1, "a\n");
	TEXT(SLOT_PATH, "/tmp");
	expect_visit(CALL(openat, 3, AT_FDCWD, AT, O_WRONLY),
		     "dfd=words:CWD/tmp;filename=text:a\n;flags=words:WRONLY;");
	expect_visit(CALL(read, 0, 3, AT, 9), "fd=number:3;buf=words:0x1000;count=number:9;");
}

static void add_fields(void)
{
	TEXT(SLOT_NUMBER_FIELD, "n\0-1.5e3");
	TEXT(SLOT_NUMBER_FIELD, "bad\0"
				"01");
	TEXT(SLOT_TEXT_FIELD, "t\0a\n");
	TEXT(SLOT_WORD_FIELD, "no value");
	TEXT(SLOT_WORD_FIELD, "w\0RED");
}

static void a_users_fields_replace_the_arguments(void **state)
{
	add_fields();
	expect(CALL(close, 0, 3), "close(n: -1.5e3, bad: 01, t: \"a\\n\", w: RED) = 0");
	add_fields();
	expect_visit(CALL(close, 0, 3), "n=number:-1.5e3;bad=words:01;t=text:a\n;w=words:RED;");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(flags_and_errors_have_names),
		cmocka_unit_test(one_argument_gives_another_its_meaning),
		cmocka_unit_test(bytes_are_escaped_and_their_state_shown),
		cmocka_unit_test(socket_addresses),
		cmocka_unit_test(results_in_memory),
		cmocka_unit_test(sets_and_arrays),
		cmocka_unit_test(i386_has_its_own_numbers_and_layouts),
		cmocka_unit_test(each_cpu_is_read_by_its_own_rules),
		cmocka_unit_test(calls_of_32_bit_arm_are_not_named),
		cmocka_unit_test(arguments_are_visited_with_their_forms),
		cmocka_unit_test(a_users_fields_replace_the_arguments),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
