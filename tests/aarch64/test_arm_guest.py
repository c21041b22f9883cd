"""The kernel's sources in an arm64 guest, on dynamically linked programs. The x86-64 build reads
what they record."""
import os
import re
from collections import Counter

import pytest

from cross import ARM_WEFT, check_read_alike, tree
from harness import ROOT, Weft, need_tool, run
from live_lines import parse
from probing import addresses, extent, kernel_calls
from syscall_cases import CASES, check_case

HERE = ROOT / "tests/aarch64"
KERNEL = os.environ.get("GUEST_KERNEL", "6.12")
# These two make calls that only x86 has.
PORTABLE_CASES = [case for case in CASES if case.stem not in ("int80", "ignored_signal")]
WRITES = 100

# Starting weft takes the guest seconds, so each recording serves several tests.
SCRIPT = """
set -ex
grep -m1 -A4 ' ksys_write$' /proc/kallsyms >kallsyms
$WEFT trace -o all.lines sh -ec '
    for case in {cases}; do ./$case >$case.printed; done
    ./differences; ./arm32; cat 1234-bytes >/dev/null'
$WEFT record -o default.weft {probes} ./differences 2>default.said
$WEFT record -o kprobe.weft -y --bpf openat.bpf.o --kernel-probes kprobe {probes} ./differences
$WEFT record -o memory.weft --sources mem ./last_in_page
./arm32 pause &
until grep -q '^29 ' /proc/$!/syscall; do sleep 0.1; done
$WEFT trace -o attached.lines -e open -p $! -d 1s 2>attached.said
""".format(cases=" ".join(case.stem for case in PORTABLE_CASES),
           probes="-k ksys_write -k vfs_write -k update_process_times --args vfs_write")


class Guest(Weft):
    """The x86-64 build, in the folder that the guest worked in."""

    def text(self, name):
        return (self.folder / name).read_text()


def build_programs(weft):
    folder = weft.folder
    for source in [*PORTABLE_CASES, HERE / "differences.c", HERE / "last_in_page.c"]:
        run([need_tool("aarch64-linux-gnu-gcc"), f"--sysroot={tree()}", "-O1", "-pthread", source,
             "-o", folder / source.stem])
    run(["clang", "--target=armv7-linux-gnueabi", "-c", HERE / "arm32.S", "-o", folder / "arm32.o"])
    run(["aarch64-linux-gnu-ld", "-marmelf_linux_eabi", "arm32.o", "-o", "arm32"], cwd=folder)
    weft.compile_bpf(ROOT / "examples/openat.bpf.c")


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    need_tool("qemu-system-aarch64")
    weft = Guest(tmp_path_factory.mktemp("guest"))
    build_programs(weft)
    (weft.folder / "1234-bytes").write_bytes(bytes(1234))
    (weft.folder / "1234-bytes").chmod(0o640)
    run([ROOT / "scripts/guest-run", "bash", "-c", f"WEFT='{ARM_WEFT}'{SCRIPT}"], cwd=weft.folder,
        timeout=None, env={"GUEST_ARCH": "aarch64", "GUEST_KERNEL": KERNEL,
                           "GUEST_RW": str(weft.folder), "GUEST_TIMEOUT": "600"})
    return weft


def texts(guest, thread, name="all.lines"):
    return [line.text for line in parse(guest.text(name)) if line.thread == thread]


@pytest.mark.parametrize("case", PORTABLE_CASES, ids=lambda case: case.stem)
def test_case(guest, case):
    check_case(case, guest.text(f"{case.stem}.printed"), guest.text("all.lines"))


def test_debians_own_program_is_followed_through_its_loader(guest):
    lines = texts(guest, "cat")
    assert ('openat(dfd: CWD, filename: "/lib/aarch64-linux-gnu/libc.so.6", '
            'flags: RDONLY|CLOEXEC) = 3') in lines
    assert any(re.fullmatch(r"read\(fd: 3, buf: .*\) = 1234", line) for line in lines)
    assert "exit_group(error_code: 0) = ?" in lines
    assert not [line for line in lines if line.startswith("syscall_")]


@pytest.mark.parametrize("line", [
    'openat(dfd: CWD, filename: "/proc/.", flags: RDONLY|DIRECTORY|NOFOLLOW) = 4',
    'newfstatat(dfd: CWD, filename: "1234-bytes", statbuf: {st_mode: REG|0640, st_size: 1234}, '
    'flag: 0) = 0',
    "rt_sigaction(sig: SIGUSR1, act: {sa_handler: SIG_IGN, sa_flags: RESTART, sa_mask: [TERM]}, "
    "oact: NULL, sigsetsize: 8) = 0",
    "epoll_ctl(epfd: 3, op: ADD, fd: 4, event: {events: IN, data: 0x1122334455}) = 0",
    "epoll_pwait(epfd: 3, events: [{events: IN, data: 0x1122334455}, {events: OUT, data: 0x66}], "
    "maxevents: 2, timeout: 0, sigmask: NULL, sigsetsize: 8) = 2",
], ids=lambda line: line.split("(")[0])
def test_arguments_have_arm64s_meanings(guest, line):
    assert line in texts(guest, "differences")


def test_a_forks_thread_id_is_written_where_it_was_asked_for(guest):
    lines = "\n".join(texts(guest, "exit_status"))
    address = re.search(r"^set_tid_address\(tidptr: (\w+)\)", lines, re.M)[1]
    assert ("clone(clone_flags: SIGCHLD|CHILD_CLEARTID|CHILD_SETTID, newsp: NULL, "
            f"child_tidptr: {address}) = ") in lines


def test_32_bit_calls_are_foreign(guest):
    lines = texts(guest, "arm32")
    assert re.fullmatch(r"arm32_syscall_41\(arg0: 0x309, .*\) = -1 EBADF .*", lines[-3])
    assert re.fullmatch(r"arm32_syscall_1\(arg0: 0, .*\) = \?", lines[-2])


def test_a_32_bit_sleeper_is_foreign_too(guest):
    lines = texts(guest, "arm32", "attached.lines")
    assert lines and all(line.startswith("arm32_syscall_29(") for line in lines)


def test_choosing_only_another_cpus_calls_is_noticed(guest):
    assert "aarch64 has none of the system calls that -e chose" in guest.text("attached.said")


def test_the_defaults_leave_out_functions_in_one_line(guest):
    assert [line for line in guest.text("default.said").splitlines() if "functions" in line] == [
        "weft: functions are not recorded, as patching functions is not supported on aarch64 yet"]
    assert guest.info("default.weft")["complete"]


def test_the_trace_has_a_version_that_earlier_readers_refuse(guest):
    assert (guest.folder / "default.weft").read_bytes()[8:10] == b"\2\0"


def test_the_report_names_arm64s_calls(guest):
    rows = guest.json("report", "--by", "syscall", "default.weft")["syscalls"]
    assert {row["abi"] for row in rows} == {"aarch64"}
    calls = {row["name"]: row["calls"] for row in rows}
    assert (calls["write"], calls["epoll_pwait"], calls["execve"]) == (WRITES, 2, 1)


def test_a_wake_up_names_its_waker(guest):
    events = guest.events("default.weft")
    (writer,) = {event["tid"] for event in events if event.get("name") == "write"}
    assert any(event["type"] == "sched" and event["tid"] != writer
               and event["waker_tid"] == writer for event in events)


def test_a_users_program_and_descriptors_paths(guest):
    events = [event for event in guest.events("kprobe.weft") if event["type"] == "syscall"]
    assert {"path": "/proc/.", "access": "READING", "uid": 0} in [each["args"] for each in events]
    assert {"fd": "/proc"} in [event.get("arg_paths") for event in events]


@pytest.mark.parametrize("trace", ["default.weft", "kprobe.weft"])
def test_kernel_calls_nest_with_their_callers_and_values(guest, trace):
    calls = kernel_calls(guest.events(trace))
    writes = [call for call in calls if call.enter["name"] == "vfs_write"]
    assert Counter(call.path for call in writes) == {("write", "ksys_write", "vfs_write"): WRITES}
    (parent,) = addresses(writes, "parent_ip")
    assert parent in extent(guest, "ksys_write")
    assert {(call.enter["args"]["count"], call.exit["result"], call.exit["how"])
            for call in writes} == {(3, 3, "return")}
    # The timer's interrupt is no call of the thread that it interrupts.
    assert {call.enter["tid"] for call in calls
            if call.enter["name"] == "update_process_times"} == {0}


def test_both_builds_read_the_recording_alike(guest, emulated):
    check_read_alike(guest, Weft(guest.folder, emulated), "default.weft")


def test_the_timer_finds_an_access_from_the_registers(guest):
    found = Counter((event["op"], event["size"], event["object"], event["offset"])
                    for event in guest.events("memory.weft")
                    if event["type"] == "memory" and event["function"] == "main")
    assert list(found) == [("store", 16, "table", 48)]
    assert "not decoded" not in guest("info", "memory.weft").stdout
