"""`weft why` finds the causes that were planted in real programs.

A busy machine adds slow calls and causes of its own, so these look among more than the first.
"""
import shutil

import pytest

from bench.workload_cache import workload
from harness import ROOT, need, need_root, need_tool


def record(weft, source, program):
    weft.record(program)
    need(source in weft.info()["sources"], f"{source} cannot be recorded here", installable=False)
    return weft


def cause_of(weft, number, state):
    """Return the heaviest cause in a state, for one call of `request`."""
    calls = {call["call"]: call for call in weft.json("why", "request", "-n", 100)["slowest"]}
    return next(cause for cause in calls[number]["causes"] if cause["state"] == state)


@pytest.fixture(scope="module")
def requests(module_weft):
    """A kernel may leave out a few wake-ups. If these two were among them, it records again."""
    need_root()
    for _ in range(3):
        record(module_weft, "syscalls", workload("requests", "gcc"))
        if "did not report" not in str(module_weft.info()["remarks"]) or all(
                cause_of(module_weft, call, "blocked")["woken_by"] for call in (1000, 1500)):
            break
    return module_weft


def test_extra_work(requests):
    assert cause_of(requests, 500, "running")["path"] == ["request", "lookup", "scan_table"]


def test_a_sleep(requests):
    cause = cause_of(requests, 1000, "blocked")
    assert cause["path"] == ["request", "write_log", "clock_nanosleep"]
    assert cause["excess_ns"] > 20_000_000 and cause["woken_by"]["kind"] == "timer"


def test_a_lock_and_its_holder(requests):
    cause = cause_of(requests, 1500, "blocked")
    assert cause["path"] == ["request", "lookup", "futex"]
    assert cause["woken_by"]["thread"] == "compactor"
    assert cause["woken_by"]["path"][-2:] == ["compact", "futex"]


def test_the_report_agrees(requests):
    rows = {row["name"]: row for row in requests.report()}
    for row in rows.values():
        if row["total_ns"] is not None:
            assert row["running_ns"] + row["runnable_ns"] + row["blocked_ns"] == row["total_ns"]
    assert rows["write_log"]["blocked_ns"] > 20_000_000
    [sleep] = requests.json("report", "--by", "syscall", "-F", "write_log")["syscalls"]
    assert (sleep["name"], sleep["calls"]) == ("clock_nanosleep", 1)
    assert 30_000_000 <= sleep["total_ns"] <= rows["write_log"]["total_ns"]


def test_without_privilege_a_block_has_no_waker(unprivileged_weft):
    program = shutil.copy(workload("requests", "gcc"), unprivileged_weft.folder)
    cause = cause_of(record(unprivileged_weft, "sched", program), 1500, "blocked")
    assert (cause["path"], cause["woken_by"]) == (["request", "lookup"], None)


def test_a_table_scan(weft):
    need_tool("npm")
    rows = 100_000
    weft.record(workload("sql", "gcc"), rows)
    # Only a call that was kept from its CPU may be slower.
    call = next(call for call in weft.json("why", "run_query", "-n", 20)["slowest"]
                if call["call"] == 138 or call["causes"][0]["state"] != "runnable")
    assert call["call"] == 138
    [step] = [repeat for cause in call["causes"] for repeat in cause["repeated"]
              if repeat["name"].startswith("sqlite3BtreeNext")
              and cause["path"] == ["run_query", "sqlite3_step", "sqlite3VdbeExec"]]
    assert step["calls"] >= rows and step["typical_calls"] < 10


def test_recorded_coroutines_are_joined(weft):
    weft.record(weft.compile(ROOT / "tests/cases/coroutines.c"))
    rows = [row for row in weft.report() if row["total_ns"] is not None]
    assert rows
    for row in rows:
        answer = weft.json("why", row["name"])
        assert (answer["calls"], answer["began_earlier"]) == (row["calls"], 0)
