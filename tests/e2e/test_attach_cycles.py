"""Attaching to a busy program again and again, and dying at any moment of it."""
import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

from attaching import (FUNCTIONS, attached, changes, code_of, footprint_of, mappings_of, running,
                       start_recorder, status_of)
from bench.redis_load import REDIS, redis_under_load
from harness import need_tool
from programs import build

CYCLES = int(os.environ.get("WEFT_ATTACH_CYCLES", 100))
SHAPES = {"one_byte_steps", "short_exits", "loop_at_entry", "call_at_entry", "conditional_tail",
          "in_red_zone", "tiny", "tail_call", "indirect_tail_call", "by_table", "recurse", "halve"}


def memory_of(pid):
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return {"size": int(status_of(pid)["VmSize"]), "mappings": len(mappings_of(pid)),
            "anonymous": int(re.search(r"Anonymous: *(\d+)", rollup)[1])}


def run_cycle(weft, whirl, number):
    sources = () if number % 25 == 9 else FUNCTIONS
    with attached(weft, whirl.pid, *sources, ending=(signal.SIGINT, signal.SIGTERM)[number % 2]):
        assert whirl.ask() == "running"
    info = weft.info()
    assert info["complete"] and info["calls"], f"cycle {number}"
    if number % 10 == 0:
        with start_recorder(weft, whirl.pid, *FUNCTIONS, "-d", f"{number % 7 + 1}ms") as recorder:
            recorder.await_detach()


@pytest.mark.parametrize("kind, flags, cycles", [
    ("gcc", "-O2", CYCLES),
    ("gcc", "-O0", CYCLES // 8),
    ("gcc", "-Os", CYCLES // 8),
    ("xray", "-O2", CYCLES // 8),
])
def test_cycles_leave_the_result_right_the_code_identical_and_the_memory_no_larger(
        weft, kind, flags, cycles):
    with running(weft, build(weft, "whirl", kind, [flags])) as whirl:
        assert whirl.ask() == "running"
        before = footprint_of(whirl.pid)
        with attached(weft, whirl.pid, *FUNCTIONS):
            assert whirl.ask() == "running"
            patched = code_of(whirl.pid)
        assert any(before.get(page, digest) != digest for page, digest in patched.items())
        assert SHAPES <= set(weft.calls())
        first = memory_of(whirl.pid)
        for number in range(1, cycles):
            run_cycle(weft, whirl, number)
            assert changes(before, footprint_of(whirl.pid)) == [], f"cycle {number}"
            now = memory_of(whirl.pid)
            assert all(now[name] <= first[name] for name in first), (number, first, now)
    assert whirl.heard.endswith("ok\n")


def seconds_taken(step):
    start = time.monotonic()
    step()
    return time.monotonic() - start


@pytest.mark.parametrize("phase", ["attaching", "recording", "detaching"])
def test_the_program_outlives_a_killed_recorder_and_the_next_attach_cleans_up(weft, phase):
    moments = random.Random(phase)
    with running(weft, build(weft, "whirl", "gcc")) as whirl:
        before = footprint_of(whirl.pid)
        with start_recorder(weft, whirl.pid, *FUNCTIONS) as recorder:
            lasts = {"attaching": seconds_taken(recorder.await_attach), "recording": 0.02,
                     "detaching": seconds_taken(recorder.detach)}
        for number in range(max(CYCLES // (25 if phase == "recording" else 8), 1)):
            # The next to attach may be killed too, while it cleans up.
            for _ in range(moments.randint(1, 2)):
                with start_recorder(weft, whirl.pid, *FUNCTIONS) as recorder:
                    if phase != "attaching":
                        recorder.await_attach()
                    if phase == "detaching":
                        recorder.process.send_signal(signal.SIGINT)
                    time.sleep(moments.uniform(0, lasts[phase]))
                assert whirl.ask() == "running"
            with attached(weft, whirl.pid, *FUNCTIONS, "-F", "tiny") as recorder:
                assert whirl.ask() == "running"
            assert set(weft.calls()) == {"tiny"}
            assert changes(before, footprint_of(whirl.pid)) == [], (number, recorder.heard)
    assert whirl.heard.endswith("ok\n")


def test_redis_under_load_fails_no_request(weft):
    need_tool(REDIS)
    with redis_under_load(weft.folder) as load:
        before = code_of(load.server.pid)
        for sources in [(), FUNCTIONS, FUNCTIONS]:
            with attached(weft, load.server.pid, *sources):
                load.longest_wait_ms()
            load.longest_wait_ms()
            assert {"processCommand", "incrCommand", "getCommand"} <= set(weft.calls())
            assert changes(before, code_of(load.server.pid)) == []
