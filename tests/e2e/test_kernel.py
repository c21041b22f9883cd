"""What the kernel's sources put in a recording."""
import ctypes
import json
import os
import re
import signal
import struct
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from bench.workload_cache import workload
from harness import NOBODY, TIMEOUT_S, need, need_root, need_tool, run
from syscall_cases import CASES, check_case

SYSCALLS = ["--sources", "syscalls"]


@pytest.fixture
def weft(weft):
    need_root()
    return weft


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def calls_of(weft, name):
    return [call for call in of_type(weft.events(), "syscall") if call["name"] == name]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case(weft, case):
    printed = weft("trace", "-o", "lines", weft.compile(case, "gcc")).stdout
    check_case(case, printed, (weft.folder / "lines").read_text())


def test_none_of_wefts_own_calls_appears(weft):
    """The probe calls the kernel for a new thread, a library, an exec and a full ring."""
    program = weft.compile("""#include <dlfcn.h>
        #include <sys/wait.h>
        #include <unistd.h>
        __attribute__((noipa)) int measure(const char *text) { return *text; }
        int main(int argc, char **argv) {
            for (int i = 0; i < 300000; i++) measure("x");
            dlopen("libm.so.6", RTLD_NOW);
            if (argc == 1 && !fork()) execl(argv[0], argv[0], "again", NULL);
            return wait(NULL) < 0 && argc == 1;
        }""", "gcc", ["-g"])

    def names_by_process(options):
        weft.record(program, options=options)
        names = {}
        for line in weft("export", "--format", "jsonl", "-N", "measure").stdout.splitlines():
            if (event := json.loads(line))["type"] == "syscall":
                names.setdefault(event["pid"], []).append(event["name"])
        return list(names.values())

    alone = names_by_process(SYSCALLS)
    assert [names[0] for names in alone] == ["execve", "set_robust_list"]
    assert names_by_process(["-F", "*@*", "--args", "measure"]) == alone
    assert weft.calls()["measure"] == 600000


def test_each_of_a_million_calls_lies_inside_its_function(weft):
    weft.record(workload("syscalls", "gcc"), 1000000)
    inside = 0
    in_function = call_end = None
    with weft.start("export", "--format", "jsonl", stdout=subprocess.PIPE) as export:
        for event in map(json.loads, export.stdout):
            if event.get("name") == "getppid":
                assert in_function and call_end is None
                call_end = event["time_ns"] + event["duration_ns"]
            elif event.get("name") == "ask_parent":
                in_function = event["type"] == "enter"
                inside += not in_function and call_end <= event["time_ns"]
                call_end = None
    assert inside == 1000000


def test_a_full_ring_drops_calls_and_counts_them(weft):
    program = weft.compile("""#include <signal.h>
        #include <unistd.h>
        int main(void) {
            int recorder = getppid();
            kill(recorder, SIGSTOP);
            for (int i = 0; i < 500000; i++) getppid();
            kill(recorder, SIGCONT);
            usleep(300000);
            getppid();
        }""", "gcc")
    said = weft.record(program, options=["-e", "getppid", *SYSCALLS]).stderr
    (row,) = weft.json("report", "--by", "syscall")["syscalls"]
    (gap,) = weft.info()["gaps"]
    assert row["calls"] + gap["lost"] == 500002 and gap["lost"] > 0
    assert f"lost {gap['lost']:,} events: the kernel's ring was full" in said


def test_no_other_process_is_seen(weft):
    with subprocess.Popen([workload("syscalls", "gcc"), str(10**10)]) as stranger:
        weft.record("sh", "-c", "sleep 0.1; echo $$", options=["--sources", "syscalls,sched"])
        stranger.kill()
    pids = {event["pid"] for event in weft.events()}
    assert len(pids) == 2 and stranger.pid not in pids


def is_loaded(program_id):
    get_descriptor = 13  # BPF_PROG_GET_FD_BY_ID
    attributes = ctypes.create_string_buffer(struct.pack("III", program_id, 0, 0), 12)
    descriptor = ctypes.CDLL(None).syscall(321, get_descriptor, attributes, 12)
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0


def test_nothing_stays_in_the_kernel_when_weft_is_killed(weft):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with weft.start("record", "sh", "-c", "echo ready; read x; echo alive", **pipes) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        facts = run(["sh", "-c", f"cat /proc/{recorder.pid}/fdinfo/*"], status=None).stdout
        programs = {int(number) for number in re.findall(r"prog_id:\s*(\d+)", facts)}
        assert len(programs) > 5 and all(map(is_loaded, programs))
        recorder.send_signal(signal.SIGKILL)
        deadline = time.monotonic() + TIMEOUT_S
        while any(map(is_loaded, programs)):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        assert recorder.communicate("\n")[0] == "alive\n"


def test_under_sudo_the_program_runs_as_the_caller(weft):
    weft.record("id", "-u", env={"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)},
                options=SYSCALLS)
    assert {call["result"] for call in calls_of(weft, "geteuid")} == {NOBODY}
    assert weft.trace.stat().st_uid == NOBODY


UNTOUCHED = """#include <fcntl.h>
    #include <sys/mman.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
        char *words = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open("words", O_RDONLY), 0);
        execv(argv[1], (char *[]){ argv[1], words, words + 6, NULL });
    }"""


@pytest.mark.parametrize("target", ["/bin/true", "./script"])
def test_arguments_in_an_untouched_page_come_from_the_new_program(weft, target):
    (weft.folder / "words").write_bytes(b"first\0second word\0")
    (weft.folder / "script").write_text("#!/bin/sh -e\n")
    (weft.folder / "script").chmod(0o755)
    weft.record(weft.compile(UNTOUCHED, "gcc"), target, options=SYSCALLS)
    assert calls_of(weft, "execve")[1]["args"]["argv"] == f'["{target}", "first", "second word"]'


def test_too_many_arguments_are_marked_truncated(weft):
    weft.record("/bin/true", *["word"] * 9000, options=SYSCALLS)
    (call,) = calls_of(weft, "execve")
    assert call["arg_marks"] == {"argv": "truncated"}
    assert call["args"]["argv"].count('"word"') > 3000


def test_descriptors_have_the_paths_that_proc_gives(weft):
    script = """import os, socket
os.close(os.open("gone", os.O_CREAT)); gone = os.open("gone", 0); os.unlink("gone")
for fd in (gone, os.pipe()[0], socket.socket().detach(), os.eventfd(0), os.memfd_create("m"),
           os.open("/", 0), os.open("/proc/sys/kernel", 0), os.open("/dev/null", 0)):
    print(os.readlink(f"/proc/self/fd/{fd}")); os.dup2(fd, 77)"""
    printed = weft("trace", "-y", "-e", "dup2", "-o", "lines", "/usr/bin/python3", "-c", script)
    shown = re.findall(r"dup2\(oldfd: \d+<(.*?)>, newfd", (weft.folder / "lines").read_text())
    assert shown == printed.stdout.splitlines() and len(shown) == 8


def test_a_call_that_seccomp_refuses_is_there(weft):
    program = weft.compile("""#include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int main(void) {
            struct sock_filter rules[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_chdir, 0, 1),
                BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | 13), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW) };
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules });
            return chdir((char[]){ "/forbidden" }) == 0;
        }""", "gcc")
    weft.record(program)
    (call,) = calls_of(weft, "chdir")
    assert (call["args"]["filename"], call["error"]) == ("/forbidden", "EACCES")


@pytest.mark.parametrize("namespace", [["--pid", "--mount-proc"], ["--time", "--monotonic=9999"]],
                         ids=["pid", "time"])
def test_weft_itself_may_run_in_a_namespace(weft, namespace):
    run([need_tool("unshare"), "--fork", *namespace, weft.path, "record",
         workload("syscalls", "gcc"), 1], cwd=weft.folder)
    events = weft.events("-F", "ask_parent")
    inner = [event for event in events if event.get("name") in ("ask_parent", "getppid")]
    assert [event["type"] for event in inner] == ["enter", "syscall", "exit"]
    assert weft.info()["threads"] == 1


WAKERS = """#include <arpa/inet.h>
    #include <pthread.h>
    #include <stdio.h>
    #include <unistd.h>
    static int ends[2];
    static void *answer(void *unused) {
        printf("%d", gettid());
        for (int i = 0; i < 20; i++) usleep(3000), write(ends[1], "", 1);
        return unused;
    }
    int main(int argc, char **argv) {
        struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
        socklen_t size = sizeof(address);
        pthread_t thread;
        if (argv[1][0] == 'p') {
            pipe(ends);
        } else {
            ends[0] = socket(AF_INET, SOCK_DGRAM, 0), ends[1] = socket(AF_INET, SOCK_DGRAM, 0);
            bind(ends[0], (void *)&address, size), getsockname(ends[0], (void *)&address, &size);
            connect(ends[1], (void *)&address, size);
        }
        pthread_create(&thread, NULL, answer, NULL);
        for (int i = 0; i < 20; i++) read(ends[0], &size, 1);
        pthread_join(thread, NULL);
    }"""


def check_states_alternate(changes):
    for tid in {change["tid"] for change in changes}:
        states = [change["state"] for change in changes if change["tid"] == tid]
        assert not [state for state, after in zip(states, states[1:]) if state == after]


@pytest.mark.parametrize("channel", ["pipe", "loopback"])
def test_a_wake_up_names_its_waker(weft, channel):
    program = weft.compile(WAKERS, "gcc", ["-w", "-D_GNU_SOURCE"])
    writer = int(weft.record(program, channel, options=["--sources", "sched"]).stdout)
    changes = of_type(weft.events(), "sched")
    wakers = Counter((change["tid"] == writer, change["waker_kind"], change["waker_tid"])
                     for change in changes if change["waker_kind"])
    unreported = re.search(r"did not report (\d+)", str(weft.info()["remarks"]))
    assert 20 - int(unreported[1] if unreported else 0) <= wakers[True, "timer", None] <= 20
    assert 10 <= wakers[False, "thread", writer] <= 21
    check_states_alternate(changes)


CROWDED = """#include <pthread.h>
    #include <time.h>
    #include <unistd.h>
    __attribute__((noipa)) void *spin(void *unused) {
        struct timespec used = { 0 };
        while (used.tv_nsec < 100000000) {
            for (volatile int i = 0; i < 100000; i++) continue;
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
        }
        return unused;
    }
    __attribute__((noipa)) int nap(void) { return usleep(100000) + 1; }
    int main(void) {
        pthread_t threads[3];
        for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, spin, NULL);
        for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
        return !nap();
    }"""


def check_time_is_split(weft):
    program = weft.compile(CROWDED, "gcc")
    cpu = min(os.sched_getaffinity(0))
    said = weft.record("taskset", "-c", cpu, program).stderr
    rows = {row["name"]: row for row in weft.report()}
    assert rows["spin"]["runnable_ns"] > 250e6 < rows["spin"]["running_ns"]
    assert rows["nap"]["blocked_ns"] > 90e6
    check_states_alternate(of_type(weft.events(), "sched"))
    return said


def test_time_is_split_by_state(weft):
    check_time_is_split(weft)


def test_without_privilege_switches_come_from_perf(unprivileged_weft):
    need(int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2,
         "perf is closed to ordinary users", installable=False)
    notice = check_time_is_split(unprivileged_weft).splitlines()[0]
    assert "system calls" in notice and "CAP_BPF and CAP_PERFMON" in notice and "sudo" in notice
    assert unprivileged_weft.info()["sources"] == "functions,sched"
    checks = {check["name"]: check for check in unprivileged_weft.json("doctor")["checks"]}
    assert (checks["syscalls"]["works"], checks["sched"]["works"]) == (False, True)
    assert "sudo" in checks["syscalls"]["remedy"]
