"""An attached program does not depend on its recorder's running, or on whoever reads its output."""
import contextlib
import os
import select
import signal
import subprocess
from collections import Counter

import pytest

from attaching import (FUNCTIONS, WORK, attached, await_state, changes,
                       code_that_differs_from_its_file, eventually, footprint_of, need_attaching,
                       order, running, status_of)
from harness import TIMEOUT_S
from programs import build, of_type

PLUGIN = "static volatile int calls; void plugin(void) { calls++; }"
# Its thread is nearly always inside bytes that a patch overwrites.
SPINNING_PLUGIN = """
#include <pthread.h>
static volatile int calls;
__attribute__((noipa)) void tiny(void) { __asm__ volatile("pause; pause; pause"); calls++; }
static void *spin(void *unused) { for (;;) tiny(); }
void plugin(void) { pthread_t thread; pthread_create(&thread, 0, spin, 0); while (!calls); }
"""


@pytest.fixture(scope="module")
def program(module_weft):
    return build(module_weft, "puppet", "gcc")


@pytest.fixture
def puppet(weft, program):
    need_attaching()
    with running(weft, program) as started:
        yield started


def library(weft, name, source=PLUGIN):
    return weft.compile(source, "gcc", ["-shared", "-fPIC"], name=f"lib{name}.so")


def is_patched(pid, path):
    return any(str(path) in line for line in code_that_differs_from_its_file(pid))


def gaps(weft):
    return [gap["reason"] for gap in of_type(weft.events(), "gap")]


@contextlib.contextmanager
def stopped(recorder):
    os.kill(recorder.pid, signal.SIGSTOP)
    await_state("T", recorder.pid)
    yield
    os.kill(recorder.pid, signal.SIGCONT)


@pytest.mark.parametrize("clock", ["auto", "system"])
def test_a_library_that_a_stopped_recorder_missed_is_patched_later(weft, puppet, clock):
    missed, next_one = library(weft, "missed"), library(weft, "next")
    with attached(weft, puppet.pid, *FUNCTIONS, "-F", "plugin@*", "--clock", clock) as recorder:
        with stopped(recorder):
            order(puppet, f"load {missed}", "plugin")
        eventually(lambda: is_patched(puppet.pid, missed))
        order(puppet, "plugin", "plugin", f"load {next_one}", "plugin")
    assert code_that_differs_from_its_file(puppet.pid) == []
    assert {row["module"]: row["calls"] for row in weft.report()} == {
        missed.name: 2, next_one.name: 1}
    assert gaps(weft) and all("libraries have run untraced" in reason for reason in gaps(weft))


def test_the_next_request_does_not_patch_a_missed_library_that_is_running(weft, puppet):
    missed, next_one = library(weft, "missed", SPINNING_PLUGIN), library(weft, "next")
    with attached(weft, puppet.pid, *FUNCTIONS, "-F", "tiny@*", "-F", "plugin@*") as recorder:
        with stopped(recorder):
            order(puppet, f"load {missed}", "plugin")
        order(puppet, f"load {next_one}")
        eventually(lambda: is_patched(puppet.pid, missed) and is_patched(puppet.pid, next_one))
        order(puppet, "plugin")
    assert weft.calls()["plugin"] == 1


def test_only_the_first_request_waits(weft, puppet):
    with attached(weft, puppet.pid, *FUNCTIONS) as recorder:
        order(puppet, "work")
        with stopped(recorder):
            order(puppet, *["spawn"] * 20, "work")
    events = weft.events()
    assert len([stall for stall in of_type(events, "stall") if stall["pid"] != puppet.pid]) == 1
    assert Counter(gaps(weft)) == {"a program ran untraced: weft was held up at its exec": 20}
    assert weft.calls()["work"] == 2 * WORK


def test_more_children_than_rings_do_not_wait(weft, puppet):
    with attached(weft, puppet.pid, *FUNCTIONS, "-F", "work_on") as recorder, stopped(recorder):
        order(puppet, *["vfork"] * 2100)
    assert weft.calls()["work_on"] + weft.info()["lost"] // 2 == 2100


def test_a_probe_that_can_only_spin_gives_up_too(weft, puppet):
    with attached(weft, puppet.pid, *FUNCTIONS, "--clock", "system") as recorder:
        order(puppet, "seccomp")
        with stopped(recorder):
            order(puppet, "exec missing", "work")
    assert (weft.calls()["work"], gaps(weft)) == (WORK, [])


@contextlib.contextmanager
def started(weft, *arguments, **options):
    """In a process group that is not orphaned, and so obeys SIGTSTP."""
    with weft.start(*arguments, process_group=0, **options) as recorder:
        try:
            yield recorder
        finally:
            recorder.kill()


def test_ctrl_z_leaves_no_thread_seized(weft, puppet):
    with started(weft, "record", *FUNCTIONS, "-p", puppet.pid, stderr=subprocess.PIPE) as recorder:
        assert b"attached" in recorder.stderr.readline()
        for _ in range(30):
            for _ in range(10):
                puppet.tell("spawn")
            puppet.expect(".")
            recorder.send_signal(signal.SIGTSTP)
            await_state("T", recorder.pid)
            for _ in range(9):
                puppet.expect(".")
            recorder.send_signal(signal.SIGCONT)
            eventually(lambda: status_of(recorder.pid)["State"] == "S")
        recorder.terminate()
        assert recorder.wait(TIMEOUT_S) == 0
    assert weft.calls()["work"] > 0


@contextlib.contextmanager
def full_pipe():
    """Yield the ends of a pipe, and a function that fills it."""
    reader, writer = os.pipe()

    def fill():
        filler = os.open(f"/proc/self/fd/{writer}", os.O_WRONLY | os.O_NONBLOCK)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(filler, b"\n")
        os.close(filler)

    with open(reader, "rb", buffering=0) as output, open(writer, "wb") as feed:
        yield output, feed, fill


@pytest.mark.parametrize("command", ["trace", "record"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, "2s"], ids=str)
def test_a_stuck_reader_holds_up_neither_the_program_nor_its_restoring(weft, puppet, command,
                                                                       ending):
    plugin = library(weft, "plugin")
    duration = ["-d", ending] if ending == "2s" else []
    with (full_pipe() as (output, feed, fill),
          started(weft, command, *FUNCTIONS, *duration, "-o", "-", "-p", puppet.pid, stdout=feed,
                  stderr=feed) as recorder):
        heard = b""
        while b"attached" not in heard:
            heard += output.read(4096)
        fill()
        order(puppet, *["work"] * 300, f"load {plugin}", "plugin", "spawn", "unload")
        if not duration:
            recorder.send_signal(ending)
        eventually(lambda: "weft" not in open(f"/proc/{puppet.pid}/maps").read())
        assert code_that_differs_from_its_file(puppet.pid) == []
        assert recorder.poll() is None
        feed.close()
        assert b"weft: detached" in output.readall()
        assert recorder.wait(TIMEOUT_S) == 0


def test_a_trace_survives_a_slow_reader_and_a_second_signal_ends_the_wait(weft, puppet):
    with full_pipe() as (_, feed, fill):
        fill()
        with started(weft, "record", *FUNCTIONS, "-p", puppet.pid, stderr=feed) as recorder:
            eventually(weft.trace.exists)
            order(puppet, "work")
            eventually(lambda: recorder.terminate() or recorder.poll() == -signal.SIGTERM)
    assert code_that_differs_from_its_file(puppet.pid) == []
    assert (weft.info()["complete"], weft.calls()["work"]) == (True, WORK)


@pytest.mark.parametrize("command", ["trace", "record"])
def test_a_reader_that_leaves_ends_the_recording(weft, puppet, command):
    await_state("S", puppet.pid)
    before = footprint_of(puppet.pid)
    with started(weft, command, *FUNCTIONS, "-o", "-", "-p", puppet.pid, stdout=subprocess.PIPE,
                 stderr=subprocess.PIPE) as recorder:
        assert b"attached" in recorder.stderr.readline()
        order(puppet, "work")
        assert select.select([recorder.stdout], [], [], TIMEOUT_S)[0]
        recorder.stdout.close()
        eventually(lambda: order(puppet, "work") and recorder.poll() is not None)
        assert recorder.returncode == 125
        assert b"Broken pipe" in recorder.stderr.read()
    assert changes(before, footprint_of(puppet.pid)) == []
