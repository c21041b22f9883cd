"""System calls, scheduling and custom events in replay, info and the exports."""
import pytest
from judges import (Flow, Pprof, perfetto_tracks, perfetto_tracks_and_flows, speedscope,
                    speedscope_self_times)
from scripted import script
from test_export import START_MONOTONIC_NS, chrome_events, export, nonzero_times
from test_replay import tree

PROGRAM = """
    @5 running:1 @10 main( @20 load( @30 openat,-100,"/etc/app",0[ @50 ]=3
    @60 read,3</etc/app>,>"ab\\x00c"...,64[ @70 blocked @400 woken:101 @410 running:2 @420 ]=64
    @430 ) @440 access,!,4[ @445 ]=-14 @500 runnable @600 running @610 custom:mark,n=-7,t="x"
    @700 exit_group,0[ ]=?
    thread:101 @300 worker( @390 close,4[ @405 ] @450 )
"""
OPENAT = 'openat(dfd: CWD, filename: "/etc/app", flags: RDONLY) = 3'

# (calls, self time)
STACKS = {
    ("main",): (1, 275), ("main", "load"): (1, 30),
    ("main", "load", "sys_openat"): (1, 20), ("main", "load", "sys_read"): (1, 360),
    ("main", "sys_access"): (1, 5), ("main", "sys_exit_group"): (1, 0),
    ("worker",): (1, 135), ("worker", "sys_close"): (1, 15),
}
SLICES = [
    (("main",), 10, 700), (("main", "load"), 20, 430), (("main", "load", "openat"), 30, 50),
    (("main", "load", "read"), 60, 420), (("main", "access"), 440, 445),
    (("main", "mark"), 610, None), (("main", "exit_group"), 700, None),
]
STATES = [(("running",), 5, 70), (("blocked",), 70, 400), (("runnable",), 400, 410),
          (("running",), 410, 500), (("runnable",), 500, 600), (("running",), 600, 700)]


@pytest.fixture
def known(weft):
    return script(weft, PROGRAM, ("sources", "functions,syscalls,sched"))


def spans(track):
    return [(item.stack, item.start - START_MONOTONIC_NS,
             item.end and item.end - START_MONOTONIC_NS) for item in track.slices]


def info_lines(weft, *options):
    return [" ".join(line.split()) for line in weft("info", *options).stdout.splitlines()]


def test_replay_nests_system_calls_and_says_where_the_thread_waited(known):
    lines = tree(known, "--tid", 100)
    assert lines[:3] == ["main {", "  load {", "    " + OPENAT]
    assert lines[3].startswith("    read(fd: 3") and lines[3].endswith(
        "= 64  [blocked 330 ns, woken by thread-101/101; waited 10 ns for a CPU]")
    assert lines[5].endswith("= -1 EFAULT (Bad address)")
    assert lines[6:8] == ["  --- waited 100 ns for a CPU ---", '  mark(n: -7, t: "x")']
    assert lines[8].startswith("  exit_group(") and lines[8].endswith("= ?")
    assert "0.000000060      360 ns" in known("replay").stdout


def test_replay_keeps_a_wait_on_its_line_whatever_other_threads_do(weft):
    script(weft, "".join(f"thread:{tid} @5 getpid[ blocked +{tid} running ]={tid} "
                         for tid in (100, 101, 102)))
    assert tree(weft) == [f"getpid() = {tid}  [blocked {tid} ns]" for tid in (100, 101, 102)]


SLEEPS = """main( nap( +1 blocked +10 woken:timer running +1 blocked +30 woken:9/\x1bk +2 running
            +1 ) +1 )"""
SUM = "--- 2 times: blocked 40 ns, the longest woken by \\x1bk/9; waited 2 ns for a CPU ---"


@pytest.mark.parametrize("options, lines", [
    ([], ["main {", "  nap {", "    " + SUM, "  } nap", "} main"]),
    (["-D", 1], ["main {", "  " + SUM, "} main"]),
    (["-t", "43ns"], ["main {", "  nap", "} main"]),
    (["-F", "absent"], []),
])
def test_replay_sums_the_waits_between_two_lines(weft, options, lines):
    assert tree(script(weft, SLEEPS), *options) == lines


def test_replay_does_not_blame_a_stall_on_the_program(weft):
    script(weft, "f( +1 stall:100 @5 blocked @95 woken:9/weft @99 running @110 )")
    assert tree(weft) == ["f {", "  --- stall: waited for weft ---", "} f"]


def test_replay_clips_to_a_window_and_needs_no_functions(weft):
    script(weft, "getpid[ +10 blocked +90 running ]=7")
    assert tree(weft, "--from", "40ns", "--to", "60ns") == [
        "getpid() = 7  [already running]  [100 ns in all]  [blocked 20 ns]"]


def test_info_counts_them(known):
    info = known.info("-F", "load")
    wanted = {"syscalls": 5, "sched_changes": 6, "custom_events": 1, "events": 18, "calls": 3,
              "truncated_captures": 1, "unreadable_captures": 1, "selected_syscalls": 2,
              "format_version": "1.7"}
    assert {key: info[key] for key in wanted} == wanted
    assert {"Syscalls 5", "Scheduling 6 changes of state", "Custom 1 event",
            "Captures 1 truncated, 1 unreadable"} <= set(info_lines(known))


def test_info_shows_only_the_sources_that_were_on(weft):
    lines = info_lines(script(weft, "getpid[ +1 ]", ("sources", "syscalls,sched")), "-D", 1)
    assert {"Syscalls 1", "Scheduling 0 changes of state",
            "Selected 1 event, 1 system call"} <= set(lines)
    assert not [line for line in lines if line.startswith(("Calls", "Functions"))]


def test_jsonl(known):
    events = {(event.pop("type"), event.pop("time_ns")): event
              for event in known.events("--tid", 100)}
    ids = {"pid": 100, "tid": 100}
    assert events["syscall", 30] == {
        **ids, "name": "openat", "args": {"dfd": "CWD", "filename": "/etc/app", "flags": "RDONLY"},
        "result": 3, "duration_ns": 20}
    assert events["syscall", 60] == {
        **ids, "name": "read", "args": {"fd": 3, "buf": "ab\0c", "count": 64}, "result": 64,
        "arg_marks": {"buf": "truncated"}, "arg_paths": {"fd": "/etc/app"}, "duration_ns": 360}
    failed = events["syscall", 440]
    assert (failed["result"], failed["error"], failed["arg_marks"]) == (
        -14, "EFAULT", {"filename": "unreadable"})
    assert events["syscall", 700]["result"] is None
    assert events["sched", 410] == {
        **ids, "state": "running", "cpu": 2, "waker_tid": None, "waker_kind": None}
    assert events["sched", 400] == {**ids, "state": "runnable", "cpu": 0, "waker_tid": 101,
                                    "waker_kind": "thread", "waker_name": "thread-101"}
    assert events["custom", 610] == {**ids, "name": "mark", "args": {"n": -7, "t": "x"}}


def test_jsonl_marks_what_a_window_cuts(known):
    call, state = known.events("--tid", 100, "--from", "100ns", "--to", "200ns")[2:4]
    assert (call["time_ns"], call["duration_ns"], call["resumed"], call["how"]) == (
        100, 100, True, "unfinished")
    assert (state["time_ns"], state["state"], state["resumed"]) == (100, "blocked", True)


def test_perfetto(known):
    (calls, states, worker), flows = perfetto_tracks_and_flows(export(known, "perfetto"))
    assert (spans(calls), spans(states), states.name) == (SLICES, STATES, "state")
    assert spans(worker) == [(("worker",), 300, 450), (("worker", "close"), 390, 405)]
    assert flows == [Flow(START_MONOTONIC_NS + 400, 101, 100)]
    assert (calls.slices[3].category, calls.slices[3].arguments) == ("syscall", {
        "args": {"fd": 3, "buf": "ab\\x00c", "count": 64}, "arg_marks": {"buf": "truncated"},
        "arg_paths": {"fd": "/etc/app"}, "result": 64, "duration_ns": 360})
    assert calls.slices[4].arguments["result"] == -14
    assert calls.slices[5].arguments == {"args": {"n": -7, "t": "x"}}
    assert states.slices[2].arguments["waker_tid"] == 101
    assert perfetto_tracks_and_flows(export(known, "perfetto", "--tid", 100))[1] == []


def test_chrome(known):
    def read_back(profile, origin):
        return [(tuple(name.split(" {")[0] for name in call["stack"]),
                 origin + round(call["start"] * 1000), origin + round(call["end"] * 1000))
                for call in profile["calls"]]

    profiles = {profile["name"].split(", ")[1]: profile
                for profile in speedscope(export(known, "chrome"))}
    assert read_back(profiles["thread-100 (tid 100)"], 10) == [item for item in SLICES if item[2]]
    assert read_back(profiles["state of thread-100/100 (tid 1000000100)"], 5) == STATES
    assert [(event["ph"], event["tid"], event["ts"] * 1000, event["id"])
            for event in chrome_events(known) if "id" in event] == [
        ("s", 101, 400, 1), ("f", 1000000100, 400, 1)]


def test_profiles_have_system_calls_as_leaves(known):
    assert Pprof(export(known, "pprof")).stacks == STACKS
    assert speedscope_self_times(export(known, "folded")) == nonzero_times(STACKS)
    assert Pprof(export(known, "pprof", "-F", "load", "-D", 1)).stacks == {("load",): (1, 410)}


def test_a_system_call_that_outlasts_its_caller_still_nests(weft):
    script(weft, "old( +10 execve[ +2 signal:17 +3 )unfinished +20 ] +1 new( +1 )")
    (track,) = perfetto_tracks(export(weft, "perfetto"))
    assert spans(track) == [(("old",), 0, 15), (("old", "execve"), 10, 15),
                            (("old", "execve", "[signal]"), 12, None), (("new",), 36, 37)]
    assert track.slices[1].arguments["duration_ns"] == 25
    assert speedscope_self_times(export(weft, "folded")) == {
        ("old",): 10, ("old", "sys_execve"): 5, ("new",): 1}


def test_a_state_ends_at_a_gap(weft):
    script(weft, "blocked +10 gap:3 +10 running +5 exit:0")
    assert spans(perfetto_tracks(export(weft, "perfetto"))[1]) == [
        (("blocked",), 0, 10), (("running",), 20, 25)]
    assert tree(weft)[0] == "--- blocked 10 ns ---"


def test_hostile_strings_stay_text(weft):
    script(weft, b'access,"\\x22\\x0a\\x1b\\xff",0[ +1 ] +1 custom:\x1b"\xff,k\x1b="\\x1b",n=1-2 '
                 b'+1 woken:9/\x1b" +1 running')
    call, custom, woken, _ = weft.events()
    assert call["args"]["filename"] == '"\n\x1b\ufffd'
    assert (custom["name"], custom["args"]) == ('\x1b"\ufffd', {r"k\x1b": "\x1b", "n": "1-2"})
    assert woken["waker_name"] == '\x1b"'
    assert custom["name"] in [event["name"] for event in chrome_events(weft)]
    call, custom = perfetto_tracks(export(weft, "perfetto"))[0].slices
    assert call.arguments["args"]["filename"] == '"\\n\\x1b\\xff'
    assert custom.stack == ('\\x1b"\\xff',)
    assert all(line.isascii() and line.isprintable() for line in tree(weft))
