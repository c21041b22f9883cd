import csv
import io

import pytest
from scripted import PROGRAM, script


@pytest.fixture
def flawed(weft):
    return script(weft, PROGRAM + "thread:200/200 @700 gap:7 +1 gap:? +1 stall:50",
                  ("skipped", "asm_b", "no unwind information"),
                  ("entry-only", "tiny", "too short"),
                  ("skipped", "asm_a", "no unwind information"),
                  ("remark", "the clock is slow"))


def test_json(flawed):
    info = flawed.info()
    wanted = {
        "complete": True, "damage": None, "events": 19, "calls": 8, "lost": 7, "duration_ns": 1000,
        "unmeasured_gaps": 1, "stalls": 1, "stalled_ns": 50, "threads": 3, "processes": 2,
        "command": "app --flag", "clock": "tsc", "start_monotonic_ns": 5 * 10**9,
        "start_realtime_ns": 17 * 10**17, "file_size": flawed.trace.stat().st_size,
        "remarks": ["the clock is slow"], "selected_calls": None}
    assert {key: info[key] for key in wanted} == wanted
    assert info["bytes_per_call"] == pytest.approx(info["file_size"] / 8, abs=0.01)
    assert [(row["name"], row["called"]) for row in info["modules"]] == [
        ("app", 5), ("libc.so.6", 1)]
    assert info["thread_list"][1] == {"pid": 100, "tid": 101, "name": "thread-101"}
    assert [(gap["time_ns"], gap["tid"], gap["lost"], gap["reason"]) for gap in info["gaps"]] == [
        (700, 200, 7, "scripted"), (701, 200, None, "scripted")]
    assert [(row["name"], row["tracing"], row["reason"]) for row in info["omissions"]] == [
        ("tiny", "entry-only", "too short"), ("asm_a", "skipped", "no unwind information"),
        ("asm_b", "skipped", "no unwind information")]


def test_table_groups_omissions_unless_asked(flawed):
    lines = [" ".join(line.split()) for line in flawed("info").stdout.splitlines()]
    assert "Lost at least 7 events, in 2 gaps" in lines
    assert "Threads 3, in 2 processes" in lines
    assert lines[-2:] == ["2 skipped no unwind information asm_a", "1 entry-only too short tiny"]
    assert "asm_b" in flawed("info", "--all").stdout


def test_long_lists_are_cut_short_unless_asked(weft):
    script(weft, " ".join(f"thread:{tid} f( )" for tid in range(100, 130)))
    assert "(and 18 more; --all lists them)" in weft("info").stdout
    assert "thread-129" in weft("info", "--all").stdout


def test_csv_is_the_summary(flawed):
    [row] = csv.DictReader(io.StringIO(flawed("info", "--format", "csv").stdout))
    assert (row["complete"], row["calls"], row["damage"]) == ("true", "8", "")


def test_a_selection_is_counted_beside_the_whole(flawed):
    info = flawed.info("-F", "parse", "--tid", 100)
    assert (info["calls"], info["selected_calls"], info["selected_events"]) == (8, 2, 4)
