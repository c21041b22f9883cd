"""Marks, partial functions, calls in progress and snapshots, in every reader."""
import csv

import pytest
from judges import Pprof, perfetto_tracks
from scripted import script
from test_export import START_MONOTONIC_NS, chrome_events, export
from test_kernel_readers import info_lines
from test_replay import tree

MARKED = r"""
    main( @100 request( @110 mark:"GET\x20/a" @200 ) @300 request( @310 mark:"GET\x20/b" @400 )
    @500 request( @510 mark:"say\x22\x1b[0m\xff"... @520 query( @530 mark:"" @1400 ) @1500 )
    @1600 )
"""
# lex is switched off inside the third request, where its call stays unfinished.
BUDGETED = """
    main( @100 request( @110 lex( @120 ) @200 ) @300 request( @310 lex( @320 ) @400 )
    @500 request( @510 lex( @1400 off:lex )unfinished @1500 ) @1600 )
"""
ATTACHED = """
    @50 main~0( request~0( @60 query( @70 ) @5050 )
    @6000 request( @6100 ) @6200 request( @6400 ) @6500 request( @6800 ) @7050 )
"""
DAY_3 = 3 * 86400 * 10**9
SNAPSHOT = f"@{DAY_3} beginning main~{DAY_3 - 5}( +1000 request( +2000 ) +1000"


def rows(weft, *options):
    return {row["name"]: row for row in weft.report(*options)}


def pick(row, *keys):
    return tuple(row[key] for key in keys)


def test_replay_shows_marks_inside_their_calls(weft):
    assert tree(script(weft, MARKED), "-t", "500ns") == [
        "main {", "  request {", r'    --- mark "say\"\x1b[0m\xff"... ---', "    query {",
        '      --- mark "" ---', "    } query", "  } request", "} main"]


def test_a_least_duration_shows_only_the_first_marks_of_each_call(weft):
    marks = " ".join(f'+1 mark:"{i}"' for i in range(20))
    script(weft, f'f( {marks} +1 g( +1 mark:"own" +500 ) {marks} +1 ) +1 f( +1 mark:"new" +500 )')
    assert [line.strip("- ") for line in tree(weft, "-t", "100ns")] == [
        "f {", *(f'mark "{i}"' for i in range(8)), "t leaves out further marks here",
        "g {", 'mark "own"', "} g", "} f", "f {", 'mark "new"', "} f"]
    assert sum("mark" in line for line in tree(weft)) == 42


def test_a_partial_function_may_have_been_switched_on_again(weft):
    script(weft, "f( +1 ) +1 off:f +1 f( +1 )")
    assert "while one was off" in weft("report").stdout
    assert "for as long as it was off" in weft("replay").stderr
    assert "while it was off" in weft("why", "f").stdout


def test_exports_and_info_have_every_mark(weft):
    marks = [event for event in script(weft, MARKED).events() if event["type"] == "mark"]
    assert marks[0] == {"type": "mark", "time_ns": 110, "pid": 100, "tid": 100, "text": "GET /a",
                        "truncated": False}
    assert [pick(mark, "text", "truncated") for mark in marks[2:]] == [
        ('say"\x1b[0m\ufffd', True), ("", False)]
    assert [pick(event, "ph", "name") for event in chrome_events(weft)
            if event.get("cat") == "mark"] == [
        ("i", "GET /a"), ("i", "GET /b"), ("i", 'say"\x1b[0m\ufffd'), ("i", "[mark]")]
    assert pick(weft.info(), "marks", "truncated_marks") == (4, 1)
    assert "Marks 4; 1 truncated" in info_lines(weft)
    assert export(weft, "folded").read_text().splitlines() == [
        "main 400", "main;request 320", "main;request;query 880"]


def test_perfetto_draws_a_mark_as_an_instant(weft):
    track, = perfetto_tracks(export(script(weft, MARKED), "perfetto", "--to", "250ns"))
    mark, = [item for item in track.slices if item.category == "mark"]
    assert (mark.stack, mark.start - START_MONOTONIC_NS, mark.end, mark.arguments) == (
        ("main", "request", "GET /a"), 110, None, {"text": "GET /a", "truncated": False})


def test_why_labels_a_slow_call_with_its_marks(weft):
    slowest = script(weft, MARKED).json("why", "request")["slowest"]
    assert [[mark["time_ns"] for mark in call["marks"]] for call in slowest] == [
        [510, 530], [110], [310]]
    text = weft("why", "request").stdout
    assert r'  mark "say\"\x1b[0m\xff"... after 10 ns' in text.splitlines()
    assert "GET" not in text


def test_why_counts_the_marks_that_it_leaves_out(weft):
    script(weft, "f( " + " ".join(f'+1 mark:"{i}"' for i in range(100)) + " +1 )")
    call, = weft.json("why", "f")["slowest"]
    assert call["mark_count"] == 100
    assert [mark["text"] for mark in call["marks"]] == [str(i) for i in range(32)]
    assert '  mark "4" after 5 ns\n  (and 95 more marks)\n' in weft("why", "f").stdout


def test_report_marks_partial_rows(weft):
    assert {name: pick(row, "partial", "partial_reason")
            for name, row in rows(script(weft, BUDGETED)).items()} == {
        "main": (False, None), "request": (False, None), "lex": (True, "scripted")}
    text = weft("report").stdout
    marked, = [line for line in text.splitlines() if "[partial: scripted]" in line]
    assert " lex " in marked
    assert "1 function was switched off" in text and "callers' self time" in text
    heading, *lines = csv.reader(weft("report", "--format", "csv").stdout.splitlines())
    assert heading[-6:-2] == ["entry_only", "in_progress", "partial", "partial_reason"]
    assert [line[-4:-2] for line in lines if line[0] == "lex"] == [["true", "scripted"]]
    # It has no row here, but its time is in others'.
    assert "switched off" in weft("report", "--from", "1450ns").stdout


def test_an_edge_is_partial_if_either_end_is(weft):
    script(weft, "a( b( c( +1 ) ) d( +1 ) off:b )")
    assert {row["name"]: row["partial"] for row in weft.json("report", "--callees", "*")["callees"]
            } == {"b": True, "c": True, "d": False}


@pytest.mark.parametrize("command", [["report"], ["replay"], ["why", "lex"], ["why", "request"],
                                     ["export", "--format", "folded"]])
def test_a_window_is_partial_only_past_the_switch(weft, command):
    def warns(end):
        result = weft(*command, "--to", end)
        return "scripted" in result.stdout + result.stderr

    script(weft, BUDGETED)
    assert (warns("1400ns"), warns("1401ns")) == (False, True)


def test_info_lists_partial_functions_from_their_first_switch(weft):
    info = script(weft, "a( b( @9 off:b @7 off:a @5 off:b @10 ) )").info()
    assert info["partial_functions"] == 2
    assert info["partial_list"] == [
        {"time_ns": 5, "reason": "scripted", "module": "app", "name": "b"},
        {"time_ns": 7, "reason": "scripted", "module": "app", "name": "a"}]
    assert {"Partial 2 functions were switched off during the recording",
            "0.000000005 scripted app b"} <= set(info_lines(weft))
    assert "2 functions were switched off" in weft("replay").stderr


def test_why_says_which_function_is_partial(weft):
    keys = "partial", "partial_function", "partial_reason"
    answer = script(weft, BUDGETED).json("why", "request")
    assert pick(answer, *keys) == (False, None, None)
    assert pick(answer["slowest"][0]["causes"][0], *keys) == (True, "lex", "scripted")
    assert pick(weft.json("why", "l*"), *keys) == (True, "lex", "scripted")
    assert "'lex' was scripted at 0.000001400s" in weft(
        "why", "lex", "--from", "1450ns", status=1).stderr


def test_replay_and_jsonl_tell_calls_in_progress_from_coroutines(weft):
    script(weft, "main~0( +1 wait~0( +1 ) job~1( +1 ) +1 )")
    assert tree(weft) == ["main {  [already in progress]", "  wait  [already in progress]",
                          "  job  [resumed]  [2 ns in all]", "} main  [start unknown]"]
    assert tree(weft, "--from", "2ns")[-1] == "} main  [at least 4 ns in all]"
    assert [(event["name"], event.get("resumed"), event.get("in_progress"))
            for event in weft.events()] == [
        ("main", True, True), ("wait", True, True), ("wait", None, True), ("job", True, None),
        ("job", None, None), ("main", None, True)]


@pytest.mark.parametrize("options", [[], ["-t", "20ns"], ["-F", "request"]])
def test_report_times_a_call_in_progress_but_does_not_count_it(weft, options):
    row = rows(script(weft, ATTACHED), *options)["request"]
    assert pick(row, "calls", "in_progress", "unfinished", "total_ns", "self_ns", "min_ns",
                "max_ns") == (3, 1, 0, 5600, 5590, 100, 300)


def test_a_function_that_was_only_in_progress_has_a_row_and_is_a_caller(weft):
    row = rows(script(weft, ATTACHED))["main"]
    assert pick(row, "calls", "in_progress", "total_ns", "p50_ns") == (0, 1, 7000, None)
    assert weft("report", "-n", "1").stdout.splitlines()[1].endswith("[1 already in progress]")
    assert export(weft, "folded").read_text().splitlines() == [
        "main 1400", "main;request 5590", "main;request;query 10"]


def test_a_call_in_progress_may_be_switched_out(weft):
    found = rows(script(weft, "gone~0( +5 )switched back~0( +5 )switched +1 back~5( +1 )"))
    assert pick(found["gone"], "calls", "unfinished") == (0, 1)
    assert pick(found["back"], "calls", "unfinished") == (0, 0)


def test_why_keeps_a_call_in_progress_out_of_the_median(weft):
    answer = script(weft, ATTACHED).json("why", "request")
    assert pick(answer, "calls", "in_progress", "began_earlier", "median_ns", "p99_ns") == (
        4, 1, 0, 200, 300)
    assert [pick(call, "call", "in_progress") for call in answer["slowest"][:2]] == [
        (None, True), (3, False)]
    assert "A call that was already in progress took at least 5.000 us" in weft(
        "why", "request").stdout


def test_a_snapshot_lasts_from_its_beginning(weft):
    assert pick(script(weft, SNAPSHOT).info(), "beginning_ns", "duration_ns") == (DAY_3, 4000)
    assert "Duration 4.000 us" in info_lines(weft)
    assert weft("replay").stdout.splitlines()[:3] == [
        "            TIME    DURATION  THREAD          FUNCTION",
        "259200.000000000              thread-100/100  main {  [already running]",
        "259200.000001000    2.000 us  thread-100/100    request"]
    assert [event["time_ns"] - DAY_3 for event in weft.events("--from", "259200.000001001s")] == [
        1001, 1001, 3000, 3000]
    assert [event["ts"] * 1000 - DAY_3 for event in chrome_events(weft) if "ts" in event] == [
        0, 1000, 3000, 3000]
    for window in ["--to", "2s"], ["--from", "73h"]:
        assert "keeps 259200.000000s to 259200.000004s" in weft("replay", *window).stderr


def test_pprof_has_a_snapshots_period_and_its_partial_functions(weft):
    header = Pprof(export(script(weft, SNAPSHOT + " ) +1 off:request +1"), "pprof")).header
    assert "Duration: 4.00" in header
    assert "functions switched off during the recording: 1" in header


def test_a_call_that_is_resumed_as_the_trace_begins_was_already_running(weft):
    assert tree(script(weft, "main~70( +5 )")) == ["main  [already running]  [75 ns in all]"]
