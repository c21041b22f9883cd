"""Attaching to programs of every kind and in every state, and following what they do next."""
import os
import signal
from collections import Counter
from pathlib import Path

import pytest

from attaching import (FUNCTIONS, WORK, attached, await_state, changes, code_of,
                       code_that_differs_from_its_file, eventually, footprint_of, order, running,
                       start_recorder, status_of, threads_of)
from bench.running import Running
from harness import ROOT, need, need_root, need_tool, run
from programs import build, of_type

PLUGIN = "static volatile int calls; void plugin(void) { calls++; }"


@pytest.fixture(scope="module")
def program(module_weft):
    return build(module_weft, "puppet", "gcc")


@pytest.fixture
def puppet(weft, program):
    with running(weft, program) as started:
        yield started


def work_by_process(weft):
    return Counter(event["pid"] for event in of_type(weft.events(), "enter")
                   if event["name"] == "work")


def check_a_visit(weft, puppet, pid, *options, tid=None):
    """Only the calls made meanwhile are recorded, and nothing stays behind."""
    order(puppet, "work")
    before = footprint_of(tid or pid)
    with attached(weft, pid, *options):
        order(puppet, "work", "work")
    assert changes(before, footprint_of(tid or pid)) == []
    order(puppet, "work")
    assert work_by_process(weft) == {pid: 2 * WORK}
    assert (weft.info()["complete"], weft.info()["lost"]) == (True, 0)


def test_functions_are_among_the_default_sources(weft, puppet):
    check_a_visit(weft, puppet, puppet.pid)


@pytest.mark.parametrize("command", [
    "gcc -no-pie", "gcc -static -DSTATIC", "gcc -static-pie -DSTATIC", "gcc -pg",
    "gcc -fcf-protection -fpatchable-function-entry=5", "musl-gcc", "musl-gcc -static -DSTATIC"])
def test_builds(weft, command):
    compiler, *flags = command.split()
    run([need_tool(compiler), "-O2", "-pthread", *flags, ROOT / "tests/programs/puppet.c", "-o",
         "puppet"], cwd=weft.folder)
    with running(weft, "./puppet") as puppet:
        check_a_visit(weft, puppet, puppet.pid, *FUNCTIONS)
        with attached(weft, puppet.pid, *FUNCTIONS):
            order(puppet, "vfork", "fork", "work", "exit", "leave", "work")
        assert list(work_by_process(weft).values()) == [WORK] * 3


def test_all_of_libc(weft, puppet):
    check_a_visit(weft, puppet, puppet.pid, *FUNCTIONS, "-F", "*", "-F", "*@libc")
    assert weft.calls()["getpid"] >= 2


def test_an_ordinary_user(unprivileged_weft):
    weft = unprivileged_weft
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    need(not scope.exists() or not int(scope.read_text()), "Yama forbids it", installable=False)
    with running(weft, build(weft, "puppet", "gcc")) as puppet:
        check_a_visit(weft, puppet, puppet.pid)


def test_root_visits_an_ordinary_users_program(weft, unprivileged_weft):
    need_root()
    with running(unprivileged_weft, build(unprivileged_weft, "puppet", "gcc")) as puppet:
        check_a_visit(weft, puppet, puppet.pid, *FUNCTIONS)


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_an_executable_that_is_gone(weft, program, fate):
    copy = weft.folder / "copy"
    run(["cp", program, copy])
    with running(weft, copy) as puppet:
        copy.unlink()
        if fate == "replaced":
            run(["cp", "/bin/true", copy])
        check_a_visit(weft, puppet, puppet.pid, *FUNCTIONS)


def test_a_pid_namespace(weft, program):
    unshare = ["unshare", "--pid", "--fork", "--mount-proc"]
    need(run([*unshare, "true"], status=None).returncode == 0, "needs a pid namespace",
         installable=False)
    with running(weft, *unshare, program) as puppet:
        assert order(puppet, "work") == 1
        pid = int(Path(f"/proc/{puppet.pid}/task/{puppet.pid}/children").read_text())
        check_a_visit(weft, puppet, pid)


@pytest.mark.parametrize("leaves", ["before", "meanwhile"])
def test_a_main_thread_that_has_ended(weft, puppet, leaves):
    if leaves == "before":
        order(puppet, "leave")
        await_state("Z", puppet.pid)
    else:
        with attached(weft, puppet.pid, *FUNCTIONS):
            order(puppet, "leave", "work")
            await_state("Z", puppet.pid)
        assert work_by_process(weft) == {puppet.pid: WORK}
    heir = threads_of(puppet.pid)[1]
    assert code_that_differs_from_its_file(heir) == []
    check_a_visit(weft, puppet, puppet.pid, *FUNCTIONS, tid=heir)


@pytest.mark.parametrize("stops", ["before", "meanwhile"])
def test_a_stopped_process_stays_stopped(weft, puppet, stops):
    def stop():
        os.kill(puppet.pid, signal.SIGSTOP)
        await_state("T", *threads_of(puppet.pid))

    order(puppet, "thread")
    before = footprint_of(puppet.pid)
    if stops == "before":
        stop()
        puppet.tell("work")
    with attached(weft, puppet.pid, *FUNCTIONS):
        if stops == "meanwhile":
            stop()
            puppet.tell("work")
        await_state("T", *threads_of(puppet.pid))
    await_state("T", *threads_of(puppet.pid))
    assert work_by_process(weft) == {}
    assert changes(before, footprint_of(puppet.pid)) == []
    os.kill(puppet.pid, signal.SIGCONT)
    puppet.expect(f"^{puppet.pid}$")


@pytest.mark.parametrize("status", [3, -signal.SIGKILL])
def test_the_recording_ends_with_the_process(weft, program, status):
    with (running(weft, program, status=status) as puppet,
          start_recorder(weft, puppet.pid, *FUNCTIONS) as recorder):
        recorder.await_attach()
        order(puppet, "work")
        if status < 0:
            puppet.process.kill()
        puppet.tell("exit")
        recorder.finish()
    assert work_by_process(weft) == {puppet.pid: WORK}
    assert weft.info()["complete"]


def test_a_forked_child_is_traced_and_restored(weft, puppet):
    before = footprint_of(puppet.pid)
    with attached(weft, puppet.pid, *FUNCTIONS):
        child = order(puppet, "fork", "work")
        grandchild = order(puppet, "fork")
    for pid in (puppet.pid, child, grandchild):
        assert changes(before, footprint_of(pid)) == []
    assert order(puppet, "work", "exit", "work", "exit", "work") == puppet.pid
    assert work_by_process(weft) == {child: WORK}


def test_a_child_that_has_made_no_traced_call_is_restored(weft, puppet):
    before = footprint_of(puppet.pid)
    with attached(weft, puppet.pid, *FUNCTIONS, "-F", "work"):
        child = order(puppet, "fork")
    assert changes(before, footprint_of(child)) == []
    order(puppet, "work", "exit")


@pytest.mark.parametrize("command", ["vfork", "spawn"])
def test_a_child_that_shares_the_memory(weft, puppet, command):
    with attached(weft, puppet.pid, *FUNCTIONS):
        order(puppet, command, "work")
    assert list(work_by_process(weft).values()) == [WORK, WORK]
    assert code_that_differs_from_its_file(puppet.pid) == []


def test_an_exec_is_followed_and_the_new_program_restored(weft, puppet):
    with attached(weft, puppet.pid, *FUNCTIONS):
        order(puppet, "work", "exec", "work")
        assert code_that_differs_from_its_file(puppet.pid)
    assert code_that_differs_from_its_file(puppet.pid) == []
    order(puppet, "work", "exec", "work")
    assert work_by_process(weft) == {puppet.pid: 2 * WORK}


def test_libraries_are_traced_and_restored_whenever_they_were_loaded(weft, puppet):
    early, gone, late = (weft.compile(PLUGIN, "gcc", ["-shared", "-fPIC"], name=f"lib{name}.so")
                         for name in ("early", "gone", "late"))
    order(puppet, f"load {early}")
    with attached(weft, puppet.pid, *FUNCTIONS, "-F", "plugin@*"):
        order(puppet, "plugin", f"load {gone}", "plugin", "unload", f"load {late}", "plugin")
    assert code_that_differs_from_its_file(puppet.pid) == []
    order(puppet, "plugin", "unload", f"load {gone}", "plugin")
    assert {row["module"]: row["calls"] for row in weft.report()} == {
        library.name: 1 for library in (early, gone, late)}


@pytest.mark.parametrize("churn", ["threads", "children"])
def test_tasks_that_start_and_end_all_the_time(weft, puppet, churn):
    order(puppet, churn, churn)
    before = code_of(puppet.pid)
    for _ in range(int(os.environ.get("WEFT_ATTACH_CYCLES", 100)) // 8):
        with attached(weft, puppet.pid, *FUNCTIONS):
            order(puppet, "work")
        assert weft.calls()["obey"] == 1
        assert changes(before, code_of(puppet.pid)) == []


def test_a_launched_program_is_restored_when_the_time_is_up(weft, program):
    with Running([weft.path, "record", *FUNCTIONS, "-d", "100ms", program],
                 **weft.run_options) as puppet:
        pid = int(puppet.expect(r"\d+")[0])
        eventually(lambda: order(puppet, "work") and os.waitid(
            os.P_PID, puppet.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))
        assert code_that_differs_from_its_file(pid) == []
        assert status_of(pid)["TracerPid"] == "0"
        order(puppet, "work", "spawn")
        puppet.finish()
    assert weft.info()["complete"]


@pytest.mark.parametrize("child", [["fork"], ["fork", "exec"]], ids=" and ".join)
def test_the_next_attach_cleans_descendants_too(weft, puppet, child):
    with start_recorder(weft, puppet.pid, *FUNCTIONS) as recorder:
        recorder.await_attach()
        followed = order(puppet, *child)
        recorder.process.kill()
        recorder.process.wait()
    family = [puppet.pid, followed, order(puppet, "fork")]
    assert all(code_that_differs_from_its_file(pid) for pid in family)
    weft("record", *FUNCTIONS, "-p", puppet.pid, "-d", "1ms", "-o", "/dev/null")
    assert [code_that_differs_from_its_file(pid) for pid in family] == [[], [], []]
    order(puppet, "work", "exit", "exit")


@pytest.mark.parametrize("reaped", [False, True])
@pytest.mark.parametrize("number, snapshots", [(signal.SIGTERM, 0), (signal.SIGKILL, 1)])
def test_the_signal_that_ends_the_process_is_known_without_bpf(weft, program, number, snapshots,
                                                               reaped):
    release = tuple(int(part) for part in os.uname().release.split(".")[:2])
    need(not reaped or release >= (6, 15), "needs Linux 6.15", installable=False)
    with (running(weft, program, status=-number) as puppet,
          start_recorder(weft, puppet.pid, *FUNCTIONS, "--ring", "1M") as recorder):
        recorder.await_attach()
        order(puppet, "thread", "work")
        recorder.process.send_signal(signal.SIGSTOP)
        await_state("T", recorder.pid)
        os.kill(puppet.pid, number)
        os.waitid(os.P_PID, puppet.pid, os.WEXITED | os.WNOWAIT)
        if reaped:
            puppet.process.wait()
        recorder.process.send_signal(signal.SIGCONT)
        assert recorder.finish().count("was killed by SIGKILL") == snapshots
    assert len(list(weft.folder.glob("trace.*.weft"))) == snapshots
    assert [(event["what"], event["signal"]) for event in of_type(weft.events(), "process")] == [
        ("exit", number)]


def test_a_second_flight_recorder_may_not_take_the_same_names(weft, program, puppet):
    ring = (*FUNCTIONS, "--ring", "1M")
    with attached(weft, puppet.pid, *ring):
        eventually(weft.trace.exists)
        (weft.folder / "trace.1.weft").touch()
        for output in ("trace.weft", "trace", "/dev/null"):
            assert "another flight recorder" in weft(
                "record", *ring, "-o", output, program, status=125).stderr
        assert sorted(path.name for path in weft.folder.iterdir()) == ["trace.1.weft", "trace.weft"]
    weft("record", *ring, program)


def test_the_padding_of_a_process_title_is_left_out(weft):
    with running(weft, "sh", "-c", "echo up; read -r _; exit 0", "", "title", "", "") as shell:
        with attached(weft, shell.pid, *FUNCTIONS):
            pass
    assert weft.info()["command"].endswith("exit 0' '' title")
