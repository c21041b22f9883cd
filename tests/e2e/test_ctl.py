"""weft ctl: finding a recorder, who may steer it, and what the trace then shows."""
import ctypes
import os
import re
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from attaching import code_of, eventually, status_of
from bench.running import Running
from harness import NOBODY, ROOT, TIMEOUT_S, Weft, need, need_tool, public_folder, run

CLONE_NEWNET = 0x40000000
KERNEL = ["--sources", "syscalls,sched"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
DISABLE_ALL = b"\2\2\0\0\0\0\0"


@pytest.fixture(scope="module", autouse=True)
def own_network():
    """Keeps ctl from meeting any recorder that these tests did not start."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as home:
        need(libc.unshare(CLONE_NEWNET) == 0, "needs root", installable=False)
        yield
        assert libc.setns(home.fileno(), CLONE_NEWNET) == 0


@pytest.fixture(scope="module")
def program():
    with public_folder() as folder:
        yield Weft(folder).compile(ROOT / "tests/programs/obedient.c", "gcc")


class Obedient:
    """Drives the program. `pid` is that of the process that answered last."""

    def __init__(self, started):
        self.started = started
        self.listen()

    def listen(self):
        self.pid = int(self.started.stdout.readline())

    def say(self, line):
        print(line, file=self.started.stdin, flush=True)

    def tell(self, line):
        self.say(line)
        self.listen()

    def wait_until_in(self, number):
        deadline = time.monotonic() + TIMEOUT_S
        while Path(f"/proc/{self.pid}/syscall").read_text().split()[0] != str(number):
            assert time.monotonic() < deadline
            time.sleep(0.002)


@contextmanager
def running(started):
    """Close the process's input at the end, and see that it then succeeds."""
    try:
        yield started
        started.stdin.close()
        assert started.wait(TIMEOUT_S) == 0
    finally:
        started.kill()
        started.stdin.close()
        started.wait()


@contextmanager
def recorded(weft, program, *options, command="record"):
    with running(weft.start(command, *options, program, **PIPES)) as recorder:
        yield Obedient(recorder)


def status(weft, pid):
    return weft.json("ctl", pid, "status")


def enabled(weft, pid):
    return [source["name"] for source in status(weft, pid)["sources"] if source["enabled"]]


def refusal(weft, *arguments):
    return weft("ctl", *arguments, status=1).stderr


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def named(events, name):
    return [call for call in of_type(events, "syscall") if call["name"] == name]


def tags(events):
    return [int(call["args"]["pid"]) for call in named(events, "getpgid")]


def address_of(recorder):
    return "\0" + re.search(rf"@(weft-ctl/{recorder}/.*)", Path("/proc/net/unix").read_text())[1]


def connection_to(address):
    client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    client.settimeout(TIMEOUT_S)
    client.connect(address)
    return client


@contextmanager
def as_nobody():
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)


def test_a_disabled_stretch_is_a_gap_and_cuts_the_open_call(weft, program):
    with recorded(weft, program, *KERNEL) as traced:
        traced.tell("work 1")
        traced.wait_until_in(0)
        assert weft("ctl", traced.pid, "disable").stdout == "disabled syscalls,sched\n"
        weft("ctl", traced.pid, "disable")
        traced.tell("work 2")
        traced.wait_until_in(0)
        earliest = status(weft, traced.pid)["elapsed_ns"]
        weft("ctl", traced.pid, "enable")
        traced.tell("work 3")
    events = weft.events()
    gap, = of_type(events, "gap")
    cut, = [call for call in named(events, "read") if call["result"] is None]
    after = [event for event in events if event["time_ns"] > gap["time_ns"]]
    assert tags(events) == [1, 3]
    assert gap["reason"] == "system calls and scheduling were disabled by weft ctl"
    assert cut["time_ns"] + cut["duration_ns"] == gap["time_ns"]
    assert after[0]["time_ns"] > earliest
    assert (after[0]["name"], after[0]["result"]) == ("read", len("work 3\n"))
    assert [event["state"] for event in of_type(after, "sched")][:2] == ["runnable", "running"]


def programs_attached_by(pid):
    return sum("link_type" in info.read_text() for info in Path(f"/proc/{pid}/fdinfo").iterdir())


def test_each_source_is_switched_alone_and_detached(weft, program):
    with recorded(weft, program, *KERNEL) as traced:
        recorder = traced.started.pid
        counts = [programs_attached_by(recorder)]
        for words, left in (("disable syscalls", ["sched"]), ("disable", []),
                            ("enable syscalls", ["syscalls"]), ("enable", ["syscalls", "sched"])):
            weft("ctl", recorder, *words.split())
            assert enabled(weft, recorder) == left
            traced.tell(f"work {len(counts)}")
            counts.append(programs_attached_by(recorder))
    events = weft.events()
    calls_off, sched_off = of_type(events, "gap")
    third, _ = named(events, "getpgid")
    switches = [event["time_ns"] for event in of_type(events, "sched")]
    assert tags(events) == [3, 4]
    assert any(calls_off["time_ns"] < time_ns < sched_off["time_ns"] for time_ns in switches)
    assert not any(sched_off["time_ns"] < time_ns < third["time_ns"] for time_ns in switches)
    assert counts[4] == counts[0] > counts[1] > counts[2] < counts[3] < counts[0]


@pytest.mark.parametrize("attach", (False, True), ids=("launched", "attached"))
def test_an_orphan_born_while_disabled_is_found_and_covered(weft, program, attach):
    with running(subprocess.Popen([program], **PIPES) if attach else
                 weft.start("record", *KERNEL, program, **PIPES)) as started:
        traced = Obedient(started)
        recorder = weft.start("record", *KERNEL, "-p", traced.pid) if attach else started
        weft("ctl", recorder.pid, "disable")
        for line in ("orphan", "exec", "work 1"):
            traced.tell(line)
        assert status(weft, traced.pid)["recorder"] == recorder.pid
        weft("ctl", traced.pid, "enable")
        traced.tell("work 2")
    assert recorder.wait(TIMEOUT_S) == 0
    events = [event for event in weft.events() if event["pid"] == traced.pid]
    assert tags(events) == [2]
    assert [event["what"] for event in of_type(events, "process")] == ["fork", "exec", "exit"]
    assert len(of_type(events, "gap")) == 1


def test_a_process_born_while_functions_are_disabled_has_a_gap(weft, program):
    with running(weft.start("record", program, **PIPES)) as recorder:
        traced = Obedient(recorder)
        parent = traced.pid
        weft("ctl", recorder.pid, "disable", "functions")
        traced.tell("orphan")
        traced.tell("work 1")
    assert recorder.wait(TIMEOUT_S) == 0
    gaps = of_type(weft.events(), "gap")
    assert {gap["reason"] for gap in gaps} == {"functions were disabled by weft ctl"}
    first, between, last = [gap["pid"] for gap in gaps]
    assert parent == first != between != last == traced.pid


def test_switching_under_load_pairs_nothing_wrongly(weft):
    busy = weft.compile("""#include <poll.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int main(void) {
            char path[] = "/nowhere/0";
            for (long i = 0; !poll(&(struct pollfd){ 0, POLLIN }, 1, 0); i++) {
                path[9] = '0' + i % 8;
                syscall(SYS_chmod, path, i % 8);
                usleep(50);
            }
        }""", "gcc")
    with running(weft.start("record", *KERNEL, busy, **PIPES)) as recorder:
        for action in ("disable", "enable") * 8:
            weft("ctl", recorder.pid, action)
    events = weft.events()
    gaps = [gap["time_ns"] for gap in of_type(events, "gap")]
    calls = named(events, "chmod")
    assert len(gaps) == 8 and calls
    assert all(call["args"]["filename"][-1] == str(call["args"]["mode"])[-1] for call in calls)
    assert not any(call["time_ns"] < gap < call["time_ns"] + call["duration_ns"]
                   for call in of_type(events, "syscall") for gap in gaps)


def test_scheduling_from_perf_is_switched(unprivileged_weft, program):
    weft = unprivileged_weft
    need(weft.record("true", options=["--sources", "sched"], status=None).returncode == 0,
         "perf is not permitted", installable=False)
    with recorded(weft, program, "--sources", "sched") as traced:
        weft("ctl", traced.pid, "disable", "sched")
        assert enabled(weft, traced.pid) == []
        traced.tell("work 1")
        traced.tell("orphan")
        earliest = status(weft, traced.pid)["elapsed_ns"]
        weft("ctl", traced.pid, "enable")
        traced.tell("work 2")
    events = weft.events()
    gap, = of_type(events, "gap")
    after = [event for event in of_type(events, "sched") if event["time_ns"] > gap["time_ns"]]
    assert after[0]["time_ns"] > earliest
    assert traced.pid in {event["pid"] for event in after}


def test_live_text_is_steered(weft, program):
    with recorded(weft, program, "-o", "lines", command="trace") as traced:
        assert status(weft, traced.pid)["output"] is None
        for tag, action in enumerate(("disable", "enable")):
            weft("ctl", traced.pid, action)
            traced.tell(f"work {tag}")
    lines = (weft.folder / "lines").read_text()
    assert re.findall(r"getpgid\(pid: (\d)", lines) == ["1"]
    assert "system calls were disabled by weft ctl" in lines


def test_a_users_bpf_program_is_switched_too(weft, program):
    bpf = weft.compile_bpf("""#include <linux/bpf.h>
        #include <weft/bpf.h>
        char licence[] SEC("license") = "GPL";
        struct seen { int number; };
        SEC("raw_tp/sys_enter") int see(struct bpf_raw_tracepoint_args *call) {
            struct seen *event = call->args[1] == 121 ? weft_begin(struct seen) : 0;
            if (event) weft_submit(event);
            return 0;
        }""")
    with recorded(weft, program, "--bpf", bpf, "-o", "lines", command="trace") as traced:
        for action in ("enable", "disable", "enable"):
            weft("ctl", traced.pid, action)
            traced.tell("work 0")
    assert (weft.folder / "lines").read_text().count("seen") == 2


def test_functions_are_switched_by_glob_and_as_a_source(weft, program):
    with recorded(weft, program, "-F", "work", "-F", "other") as traced:
        traced.tell("work 1")
        assert weft("ctl", traced.pid, "disable", "wor?").stdout == "disabled 1 function\n"
        now = status(weft, traced.pid)
        assert (now["functions_enabled"], now["functions_disabled"]) == (1, 1)
        traced.tell("work 2")
        weft("ctl", traced.pid, "disable", "functions")
        assert "functions is disabled" in weft("ctl", traced.pid, "enable", "work").stdout
        assert enabled(weft, traced.pid) == ["syscalls", "sched"]
        traced.tell("work 3")
        weft("ctl", traced.pid, "enable")
        traced.tell("work 4")
        assert "'main' matches no traced function" in refusal(weft, traced.pid, "disable", "main")
    assert weft.calls() == {"work": 2, "other": 3}
    assert tags(weft.events()) == [1, 2, 3, 4]


@pytest.mark.parametrize("choice", ([], ["-e", "poll,read"]), ids=("all", "chosen"))
def test_patching_functions_does_not_show_in_blocked_calls(weft, program, choice):
    with recorded(weft, program, *choice) as traced:
        for number, line in ((0, "poll"), (7, "work 1")):
            traced.wait_until_in(number)
            for action in ("disable", "enable"):
                weft("ctl", traced.pid, action, "work")
            traced.say(line)
        traced.listen()
        traced.listen()
    events = weft.events()
    assert [call["result"] for call in named(events, "poll")] == [1]
    assert [call["result"] for call in named(events, "read")][-3:] == [5, 7, 0]
    assert all(call["result"] >= 0 for call in named(events, "read"))
    assert not named(events, "restart_syscall")


def test_a_snapshot_is_written_on_request(weft, program):
    with recorded(weft, program, "--ring", "1M") as traced:
        traced.tell("work 1")
        assert weft("ctl", traced.pid, "snapshot").stdout == f"{weft.folder}/trace.1.weft\n"
        assert weft.calls("trace.1.weft")["work"] == 1
        now = status(weft, traced.pid)
        assert (now["ring_size"], now["snapshots_written"]) == (1 << 20, 1)
        assert "1 written" in weft("ctl", traced.pid, "status").stdout


def test_status_works_right_after_the_start(weft, program):
    with running(weft.start("record", program, **PIPES)) as recorder:
        now = status(weft, recorder.pid)
        text = weft("ctl", recorder.pid, "status").stdout
    assert (now["recorder"], now["output"]) == (recorder.pid, str(weft.trace))
    assert (now["gaps"], now["lost"], now["ring_size"]) == (0, 0, None)
    assert [source["name"] for source in now["sources"]] == ["functions", "syscalls", "sched"]
    assert str(weft.trace) in text and re.search(r"^syscalls +true +[\d,]+$", text, re.M)


def test_what_a_recording_cannot_do_is_named(weft, program):
    with recorded(weft, program, "--sources", "syscalls") as traced:
        for source in ("sched", "functions", "mem"):
            assert f"{source} is not in this recording" in refusal(weft, traced.pid, "enable",
                                                                   source)
        assert "matches no traced function" in refusal(weft, traced.pid, "disable", "work")
        assert "--ring" in refusal(weft, traced.pid, "snapshot")
    assert f"there is no process {traced.pid}" in refusal(weft, traced.pid, "status")


@pytest.mark.parametrize("words", ([], ["1"], ["x", "status"], ["1", "pause"], ["1", "enable", ""],
                                   ["1", "status", "sched"], ["1", "enable", "x" * 4097],
                                   ["1", "enable", "--format", "json"]))
def test_bad_usage(weft, words):
    assert "weft: " in weft("ctl", *words, status=2).stderr


def test_of_two_recorders_the_one_with_the_source_obeys(weft, program):
    with recorded(weft, program, "--sources", "functions") as traced:
        second = weft.start("trace", "-o", "lines", "-p", traced.pid)
        assert enabled(weft, second.pid) == ["syscalls"]
        weft("ctl", traced.pid, "disable", "syscalls")
        assert enabled(weft, second.pid) == []
        message = refusal(weft, traced.pid, "disable")
        assert f"{traced.started.pid} (functions)" in message
        assert f"{second.pid} (syscalls)" in message
    assert second.wait(TIMEOUT_S) == 0


def test_another_user_is_refused_at_both_ends(weft, unprivileged_weft, program):
    with recorded(weft, program, *KERNEL, "-u", "nobody") as traced:
        recorder = traced.started.pid
        assert "not permitted" in refusal(unprivileged_weft, recorder, "disable")
        address = address_of(recorder)
        with as_nobody(), connection_to(address) as client, pytest.raises(ConnectionError):
            while True:
                client.send(DISABLE_ALL)
                assert client.recv(100) == b""
        assert enabled(weft, recorder) == ["syscalls", "sched"]
        with connection_to(address) as client:
            client.send(DISABLE_ALL)
            assert b"disabled" in client.recv(100)


def test_root_steers_a_users_recorder(weft, unprivileged_weft, program):
    with recorded(unprivileged_weft, program, "--sources", "functions") as traced:
        assert status(weft, traced.pid)["recorder"] == traced.started.pid


def test_another_users_socket_is_not_taken_for_a_recorder(weft, program):
    with running(subprocess.Popen([program], **PIPES)) as untraced, \
            socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as mock:
        with as_nobody():
            mock.bind(f"\0weft-ctl/{untraced.pid}/{untraced.pid}/1")
            mock.listen(1000)
        assert f"no recorder traces process {untraced.pid}" in refusal(weft, untraced.pid, "status")
        with mock.accept()[0] as visit:
            assert visit.recv(100) == b""


def test_bad_clients_harm_nothing(weft, program):
    with recorded(weft, program, *KERNEL) as traced:
        status(weft, traced.pid)
        address = address_of(traced.started.pid)
        silent = [connection_to(address) for _ in range(70)]
        for garbage in (b"\2", b"\2\11\0\0\0\0\0", DISABLE_ALL + b"x", b"\2\2" + b"x" * 50000):
            with connection_to(address) as client:
                client.send(garbage)
                assert b"the request" in client.recv(1000)
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(lambda _: enabled(weft, traced.pid), range(8))) == \
                [["syscalls", "sched"]] * 8
        traced.tell("work 1")
    for client in silent:
        client.close()
    assert tags(weft.events()) == [1] and weft.info()["complete"]


def test_nothing_is_leaked_or_left_behind(weft, program):
    recorder = weft.start("record", program, **PIPES)
    traced = Obedient(recorder)
    status(weft, traced.pid)
    assert sorted(os.listdir(f"/proc/{traced.pid}/fd")) == ["0", "1", "2"]
    recorder.send_signal(signal.SIGKILL)
    recorder.wait()
    assert "weft-ctl" not in Path("/proc/net/unix").read_text()
    assert os.listdir(weft.folder) == ["trace.weft"]
    traced.tell("work 1")
    recorder.communicate()


def test_a_recorder_in_other_namespaces_is_reached_from_outside(weft, unprivileged_weft, program):
    command = [need_tool("unshare"), "--net", "--pid", "--fork", "--mount-proc", weft.path,
               "record", "--sources", "functions", program]
    with running(subprocess.Popen(command, cwd=weft.folder, **PIPES)) as outer:
        Obedient(outer)
        recorder, = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().split()
        traced, = Path(f"/proc/{recorder}/task/{recorder}/children").read_text().split()
        assert status(weft, traced)["recorder"] == int(recorder)
        assert "network namespace" in refusal(unprivileged_weft, traced, "status")


def test_a_recording_goes_on_without_its_channel(unprivileged_weft):
    """The limit on processes leaves room for the command, and none for the channel's thread."""
    weft = unprivileged_weft
    lone = 61234
    os.chmod(weft.folder, 0o777)
    result = run([need_tool("prlimit"), "--nproc=2", weft.path, "record", "--sources", "functions",
                  "true"], cwd=weft.folder, user=lone, group=lone, extra_groups=[])
    assert result.stderr.count("weft ctl cannot reach this recording") == 1
    assert Weft(weft.folder).info()["complete"]


@pytest.mark.parametrize("subject", ["work", "functions"])
def test_disabling_under_a_debugger_says_what_was_done_and_what_was_not(weft, program, subject):
    with recorded(weft, program, "--sources", "functions") as traced:
        traced.tell("work 1")
        patched = code_of(traced.pid)
        with Running([need_tool("strace"), "-qo", "/dev/null", "-p", str(traced.pid)]) as debugger:
            eventually(lambda: status_of(traced.pid)["TracerPid"] == str(debugger.pid))
            said = refusal(weft, traced.pid, "disable", subject)
            assert "no longer recorded" in said and "could not be taken out" in said
            traced.tell("work 2")
        assert code_of(traced.pid) == patched
        weft("ctl", traced.pid, "disable", subject)
        assert code_of(traced.pid) != patched
    assert weft.calls()["work"] == 1


def test_a_library_that_is_not_loaded_yet(weft, program):
    with recorded(weft, program, "--sources", "functions", "-F", "*", "-F", "*@libsoon") as traced:
        assert "has been loaded yet" in refusal(weft, traced.pid, "disable", "run@libsoon")
        assert "chose at the start" in refusal(weft, traced.pid, "disable", "puts@libc")


def test_the_closing_line_names_each_reason_for_a_gap(weft, program):
    with running(weft.start("record", program, stderr=subprocess.PIPE, **PIPES)) as recorder:
        weft("ctl", Obedient(recorder).pid, "disable")
    said = recorder.stderr.read()
    reasons = {gap["reason"] for gap in of_type(weft.events(), "gap")}
    assert len(reasons) > 1 and all(said.count(reason) == 1 for reason in reasons)
