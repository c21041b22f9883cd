"""Whatever goes wrong, the program is unharmed and the trace is true."""
import os
import resource
import signal
import subprocess
import time

import pytest

from harness import TIMEOUT_S
from programs import build, of_type, snippet


def start_spinner(weft, *options, **popen_options):
    recorder = weft.start("record", *options, build(weft, "spinner"), stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          start_new_session=True, **popen_options)
    assert recorder.stdout.readline() == "ready\n"
    return recorder


def await_calls_on_disk(weft):
    deadline = time.monotonic() + TIMEOUT_S
    while not (weft.trace.exists() and weft.info()["calls"]):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def end_spinner(recorder):
    """Return how many calls it made, and what weft said."""
    out, err = recorder.communicate("", TIMEOUT_S)
    return int(out), err


@pytest.mark.parametrize("ending, number", [
    ("*(volatile int *)0 = 0", signal.SIGSEGV),
    ("abort()", signal.SIGABRT),
    ("raise(SIGKILL)", signal.SIGKILL),
])
def test_every_call_before_a_crash_is_there(weft, ending, number):
    weft.record(snippet(weft, f"""
        TRACED void crash(void) {{ {ending}; calls++; }}
        int main(void) {{ for (int i = 0; i < 300000; i++) work(); crash(); return 1; }}"""),
                status=128 + number)
    assert weft.calls() == {"main": 1, "work": 300000, "crash": 1}
    assert weft.info()["complete"] is True
    events = weft.events("-N", "work")
    assert [event["how"] for event in of_type(events, "exit")] == ["unfinished"] * 2
    assert of_type(events, "process")[-1]["signal"] == number


@pytest.mark.parametrize("stopped_first", [False, True])
def test_the_program_outlives_a_killed_weft(weft, stopped_first):
    recorder = start_spinner(weft)
    await_calls_on_disk(weft)
    if stopped_first:  # so that the program is waiting for room when weft dies
        recorder.send_signal(signal.SIGSTOP)
        time.sleep(0.2)
    recorder.kill()
    made, _ = end_spinner(recorder)
    assert 0 < weft.calls()["tick"] <= made
    assert weft.info()["complete"] is False


def test_a_program_outlives_a_weft_killed_while_starting_it(weft):
    program = snippet(weft, 'int main(void) { work(); puts("ok"); }', flags=["-static"])
    for delay_us in range(0, 12000, 300):
        recorder = weft.start("record", "sh", "-c", f'echo started; {program}; echo $?',
                              stdout=subprocess.PIPE, text=True)
        assert recorder.stdout.readline() == "started\n"
        time.sleep(delay_us / 1e6)
        recorder.kill()
        assert recorder.stdout.read() == "ok\n0\n"
        recorder.communicate()


def test_a_wait_is_a_stall_and_loses_nothing(weft):
    recorder = start_spinner(weft)
    recorder.send_signal(signal.SIGSTOP)
    time.sleep(0.3)
    recorder.send_signal(signal.SIGCONT)
    made, _ = end_spinner(recorder)
    info = weft.info()
    main, = (row for row in weft.report() if row["name"] == "main")
    assert (weft.calls()["tick"], info["lost"]) == (made, 0)
    stalls = of_type(weft.events("-D", "1"), "stall")
    assert main["total_ns"] + max(stall["duration_ns"] for stall in stalls) <= info["duration_ns"]


def test_dropped_events_are_counted_exactly(weft):
    recorder = start_spinner(weft, "--on-full", "drop", "-F", "tick")
    recorder.send_signal(signal.SIGSTOP)
    time.sleep(0.3)
    recorder.send_signal(signal.SIGCONT)
    time.sleep(0.05)
    made, said = end_spinner(recorder)
    info = weft.info()
    assert info["lost"] > 0 and f"{info['lost']:,}" in said
    # A call may have lost its entry or its exit at each edge of a gap.
    assert abs(2 * made - 2 * weft.calls()["tick"] - info["lost"]) <= 2 * len(info["gaps"])


def test_a_full_disk_leaves_the_program_running_and_the_trace_readable(weft):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200000, 200000))

    build(weft, "spinner")
    recorder = start_spinner(weft, preexec_fn=limit_files)
    while "cannot be written" not in recorder.stderr.readline():
        assert recorder.poll() is None
    made, said = end_spinner(recorder)
    assert recorder.returncode == 125 and "too large" in said
    assert 0 < weft.calls()["tick"] < made
    assert weft.info()["complete"] is False


def test_max_size_ends_the_trace_cleanly(weft):
    recorder = start_spinner(weft, "--max-size", "100K")
    assert "--max-size" in recorder.stderr.readline()
    end_spinner(recorder)
    assert recorder.returncode == 7
    assert 100 << 10 <= weft.trace.stat().st_size < 400 << 10
    info = weft.info()
    assert info["complete"] is True and "--max-size" in info["gaps"][0]["reason"]


def test_ctrl_c_ends_the_program_and_the_trace(weft):
    recorder = start_spinner(weft)
    await_calls_on_disk(weft)
    os.killpg(recorder.pid, signal.SIGINT)
    assert recorder.wait(TIMEOUT_S) == 128 + signal.SIGINT
    recorder.communicate()
    assert weft.info()["complete"] is True
    assert of_type(weft.events("-N", "tick"), "process")[-1]["signal"] == signal.SIGINT


def test_a_signal_to_weft_alone_leaves_the_program_running(weft):
    recorder = start_spinner(weft)
    recorder.terminate()
    assert recorder.wait(TIMEOUT_S) == 128 + signal.SIGTERM
    made, said = end_spinner(recorder)
    assert "left it running" in said
    assert weft.info()["complete"] is True
    assert 0 < weft.calls()["tick"] <= made


@pytest.mark.parametrize("name", ["SIGUSR1", "SIGHUP", "SIGTERM", "SIGRTMIN"])
def test_a_program_may_signal_its_own_group(weft, name):
    weft.record(snippet(weft, f"""
        static void handle(int number) {{ work(); }}
        int main(void) {{ signal({name}, handle); kill(0, {name}); usleep(700000); work(); }}"""))
    assert weft.calls()["work"] == 2


@pytest.mark.parametrize("seed", range(6))
def test_scribbling_on_the_rings_harms_nobody(weft, seed):
    assert "gap" in weft.record(build(weft, "scribbler"), seed).stderr
    info = weft.info()
    assert info["complete"] is True
    assert any("overwrote" in gap["reason"] for gap in info["gaps"])
    assert weft.calls()["work"] > 0


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
@pytest.mark.parametrize("mode, calls", [
    ("strict", 500000), ("prctl", 500000), ("inline", 500000), ("threads", 2000000),
])
def test_a_seccomp_filter_never_kills_for_the_probe(weft, mode, calls, flags):
    assert weft.record(build(weft, "sandbox", flags=flags), mode).stdout == "ok\n"
    assert weft.calls()["work"] == calls
    assert any("clock" in remark for remark in weft.info()["remarks"]) == (mode == "strict")


def test_a_program_that_starts_under_a_filter_runs_untraced(unprivileged_weft):
    weft = unprivileged_weft
    weft.record(build(weft, "sandbox"), "exec", build(weft, "small"))
    assert "small_work" not in weft.calls()
    assert "seccomp" in weft.info()["gaps"][0]["reason"]


def test_a_program_with_no_room_for_the_probe_runs_untraced(weft):
    weft.record("sh", "-c", f"ulimit -v 100000; exec {build(weft, 'small')}")
    assert "Cannot allocate memory" in weft.info()["gaps"][0]["reason"]
