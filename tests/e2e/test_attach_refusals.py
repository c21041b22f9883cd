"""What stands in the way of attaching is named, and the program is left untouched."""
import shutil

import pytest

from attaching import (FUNCTIONS, WORK, attached, await_state, changes, eventually, footprint_of,
                       need_attaching, order, running, start_recorder, status_of)
from bench.running import Running
from guests import guest_step
from harness import NOBODY, WEFT, need_root, need_tool
from programs import build


@pytest.fixture(scope="module")
def program(module_weft):
    return build(module_weft, "puppet", "gcc")


@pytest.fixture
def puppet(weft, program):
    with running(weft, program) as started:
        yield started


def refusal(weft, puppet, *options):
    """Return the error, less the "weft: " that starts every one."""
    need_attaching()
    await_state("S", puppet.pid)
    before = footprint_of(puppet.pid)
    error = weft("record", *options, "-o", "refused.weft", "-p", puppet.pid, status=125).stderr
    assert changes(before, footprint_of(puppet.pid)) == []
    assert not (weft.folder / "refused.weft").exists()
    order(puppet, "work")
    return error.replace("weft: ", "")


def test_a_second_recorder(weft, puppet):
    with attached(weft, puppet.pid, *FUNCTIONS):
        assert "weft" in refusal(weft, puppet)
    assert weft.calls()["work"] == WORK


def test_a_second_recorder_of_a_launched_program(weft, program):
    with running(weft, weft.path, "record", *FUNCTIONS, program) as puppet:
        error = weft("record", "-o", "refused.weft", "-p", order(puppet, "work"), status=125).stderr
        order(puppet, "work")
    assert "weft" in error.replace("weft: ", "")
    assert weft.calls()["work"] == 2 * WORK


@pytest.mark.parametrize("holds", ["the main thread", "another thread"])
def test_a_debugger(weft, puppet, holds):
    need_attaching()
    other = order(puppet, "thread")
    tid = puppet.pid if holds == "the main thread" else other
    with Running([need_tool("strace"), "-q", "-o", "/dev/null", "-p", str(tid)]) as debugger:
        eventually(lambda: status_of(tid)["TracerPid"] == str(debugger.pid))
        assert "debugger" in refusal(weft, puppet)
        assert status_of(tid)["TracerPid"] == str(debugger.pid)


def test_a_debugger_that_keeps_weft_from_restoring_the_code(weft, puppet):
    await_state("S", puppet.pid)
    before = footprint_of(puppet.pid)
    with start_recorder(weft, puppet.pid, *FUNCTIONS) as recorder:
        recorder.await_attach()
        with Running([need_tool("strace"), "-qo", "/dev/null", "-p", str(puppet.pid)]) as debugger:
            eventually(lambda: status_of(puppet.pid)["TracerPid"] == str(debugger.pid))
            recorder.process.terminate()
            said = recorder.finish(125)
    assert f"patches stay, and record nothing, in process {puppet.pid}" in weft("info").stdout
    weft(*said.split("`")[1].split()[1:])
    assert changes(before, footprint_of(puppet.pid)) == []


@pytest.mark.parametrize("commands", [["seccomp"], ["thread", "seccomp"], ["leave", "seccomp"]],
                         ids=" then ".join)
def test_seccomp(weft, puppet, commands):
    order(puppet, *commands)
    if "leave" in commands:
        await_state("Z", puppet.pid)
        assert "seccomp" in weft("record", "-p", puppet.pid, status=125).stderr
        order(puppet, "work")
    else:
        assert "seccomp" in refusal(weft, puppet)


def test_root_may_suspend_seccomp(weft, puppet):
    need_root()
    order(puppet, "seccomp")
    before = footprint_of(puppet.pid)
    with attached(weft, puppet.pid, *FUNCTIONS, "--suspend-seccomp"):
        order(puppet, "work")
    assert changes(before, footprint_of(puppet.pid)) == []
    assert status_of(puppet.pid)["Seccomp"] == "2"
    assert weft.calls()["work"] == WORK


def test_an_ordinary_user_may_not_suspend_seccomp(unprivileged_weft):
    weft = unprivileged_weft
    with running(weft, build(weft, "puppet", "gcc")) as puppet:
        order(puppet, "seccomp")
        error = refusal(weft, puppet, "--suspend-seccomp")
    assert "seccomp" in error or "Yama" in error


def test_a_filter_installed_meanwhile_does_not_kill_the_program_at_the_detach(weft, puppet):
    with attached(weft, puppet.pid, *FUNCTIONS):
        order(puppet, "seccomp", "work")
    order(puppet, "work")
    assert weft.calls()["work"] == WORK


# Yama's scope is global, and 3 is for ever, so it is set only in a guest.
YAMA_SCRIPT = f"""
as_user="setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups"
mkdir -m 777 /run/test && cp weft whirl /run/test && results=$PWD && cd /run/test || exit
mkfifo input
$as_user ./whirl <input >printed &
pid=$!
exec 3>input
until [ -s printed ]; do sleep 0.1; done
cat /proc/$pid/maps >maps.before
visit() {{
    $2 ./weft record --sources functions -d 300ms -o $1.weft -p $pid 2>$1.said
    echo $? >$1.status
}}
for scope in 0 1 2 3; do
    echo $scope >/proc/sys/kernel/yama/ptrace_scope
    visit user$scope "$as_user"
    visit root$scope
done
cat /proc/$pid/maps >maps.after
exec 3>&-
wait
cp printed maps.* *.said *.status *.weft $results
"""


@guest_step(kernels=["6.1"], last=True)
def yama(weft, kernel):
    build(weft, "whirl", "gcc")
    shutil.copy(WEFT, weft.folder / "weft")
    return YAMA_SCRIPT


def test_yama(yama):
    for visit in ("user0", "root0", "root1", "root2"):
        assert yama.text(f"{visit}.status") == "0\n", yama.text(f"{visit}.said")
        assert yama.info(f"{visit}.weft")["complete"]
    for visit in ("user1", "user2", "user3", "root3"):
        assert yama.text(f"{visit}.status") == "125\n"
        assert "Yama" in yama.text(f"{visit}.said")
    assert yama.text("maps.after") == yama.text("maps.before")
    assert yama.text("printed") == "ready\nok\n"
