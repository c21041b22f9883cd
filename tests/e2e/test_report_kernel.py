"""System calls and scheduling in `weft report`."""
import csv
import io
import random

import pytest
from scripted import script

STATES = ("running_ns", "runnable_ns", "blocked_ns")

SERVER = """
    main( @100 load( @110 openat[ @130 ]=-2 @140 openat[ @180 ]=3
    @200 read,3[ @210 blocked @510 woken:interrupt @550 running @560 ]=9 @600 )
    @700 work( @720 runnable @820 running @900 ) @950 i386:5[ @955 ]=4 @1000 )
    thread:101 @50 idle( @60 futex[ @70 blocked @670 ]=?
"""


@pytest.fixture
def server(weft):
    return script(weft, SERVER)


def figures(rows, *keys):
    return {row["name"]: tuple(row[key] for key in keys) for row in rows}


def syscalls(weft, *options):
    return weft.json("report", "--by", "syscall", *options)["syscalls"]


def test_states(server):
    assert figures(server.report("--tid", 100), *STATES) == {
        "main": (560, 140, 300), "load": (160, 40, 300), "work": (100, 100, 0)}


def test_states_in_the_table(server):
    assert server("report", "--tid", 100, "--sort", "runnable").stdout == """\
CALLS     TOTAL    SELF       P50       P99       MAX  SELF%  RUN%  WAIT%  BLOCK%  FUNCTION
    1  1.000 us  300 ns  1.000 us  1.000 us  1.000 us  30.00    56     14      30  main
    1    200 ns  200 ns    200 ns    200 ns    200 ns  20.00    50     50       0  work
    1    500 ns  500 ns    500 ns    500 ns    500 ns  50.00    32      8      60  load
"""
    assert " MIN " in server("report", "--sort", "min").stdout


@pytest.mark.parametrize("options", [["-F", "load"], ["-D", 1], ["-N", "load"], ["-t", "300ns"]])
def test_filters_leave_states_alone(server, options):
    rows = figures(server.report(*options), *STATES)
    assert rows and rows.items() <= figures(server.report(), *STATES).items()


def test_states_in_a_window_that_opens_in_a_block(server):
    rows = server.report("--tid", 100, "--from", "400ns", "--to", "800ns")
    assert figures(rows, *STATES) == {
        "main": (170, 120, 110), "load": (50, 40, 110), "work": (20, 80, 0)}


def test_states_of_edges(server):
    rows = server.json("report", "--callees", "main")["callees"]
    assert figures(rows, *STATES) == {"load": (160, 40, 300), "work": (100, 100, 0)}


def test_a_state_ends_with_its_thread(weft):
    script(weft, "a( @10 blocked @20 ) thread:101 @30 b( @50 )")
    assert figures(weft.report(), *STATES) == {"a": (10, 0, 10), "b": (20, 0, 0)}


def test_a_block_in_a_stall_is_not_the_programs(weft):
    script(weft, "f( @110 blocked @190 woken:7/weft @195 running @100 stall:100 @230 )")
    assert figures(weft.report(), "total_ns", *STATES) == {"f": (130, 130, 0, 0)}


def test_a_thread_that_was_never_switched_ran(weft):
    script(weft, "f( @30 )", ("sources", "functions,sched"))
    assert figures(weft.report(), *STATES) == {"f": (30, 0, 0)}


def test_states_of_random_recursion(weft):
    chance = random.Random(4)
    words, stack, state = [], [], "running"
    expected = {name: dict.fromkeys(STATES, 0) for name in "abcd"}
    for _ in range(5000):
        if chance.random() < 0.2:
            state = chance.choice(["running", "running", "runnable", "blocked"])
            words.append(state)
        elif stack and chance.random() < 0.55:
            stack.pop()
            words.append(")")
        else:
            stack.append(chance.choice("abcd"))
            words.append(stack[-1] + "(")
        step = chance.randint(1, 50)
        words.append(f"+{step}")
        for name in set(stack):
            expected[name][state + "_ns"] += step
    script(weft, " ".join(words + [")"] * len(stack)))
    assert figures(weft.report(), "total_ns", *STATES) == {
        name: (sum(times.values()), *times.values()) for name, times in expected.items()}


def test_syscall_table(server):
    assert server("report", "--by", "syscall").stdout == """\
CALLS  ERRORS   TOTAL     MIN     P50     P99     MAX  TOTAL%  SYSCALL
    1       0  610 ns  610 ns  610 ns  610 ns  610 ns   58.94  futex    [unfinished]
    1       0  360 ns  360 ns  360 ns  360 ns  360 ns   34.78  read
    2       1   60 ns   20 ns   20 ns   40 ns   40 ns    5.80  openat
    1       0    5 ns    5 ns    5 ns    5 ns    5 ns    0.48  open     [32-bit]
"""


def test_syscall_json_and_csv(server):
    assert syscalls(server, "--sort", "errors", "-n", 1) == [{
        "name": "openat", "calls": 2, "errors": 1, "total_ns": 60, "min_ns": 20, "p50_ns": 20,
        "p99_ns": 40, "max_ns": 40, "unfinished": 0, "abi": "x86_64"}]
    text = server("report", "--by", "syscall", "--format", "csv").stdout
    assert list(csv.DictReader(io.StringIO(text))) == [
        {key: str(value) for key, value in row.items()} for row in syscalls(server)]


@pytest.mark.parametrize("options, names", [
    (["--sort", "name"], "futex open openat read"),
    (["-F", "load"], "read openat"),
    (["-N", "load"], "futex open"),
    (["--tid", 101], "futex"),
    (["-t", "100ns"], "futex read"),
])
def test_syscall_options(server, options, names):
    assert [row["name"] for row in syscalls(server, *options)] == names.split()


def test_a_window_clips_a_syscalls_total(server):
    rows = syscalls(server, "--tid", 100, "--from", "400ns", "--to", "800ns")
    assert figures(rows, "calls", "total_ns", "max_ns") == {"read": (0, 160, 360)}


@pytest.mark.parametrize("options, complaint", [
    (["--by", "syscall", "--sort", "self"], "errors"),
    (["--sort", "abi"], "self"),
    (["--by", "syscall", "--callers", "main"], "-F FUNCTION"),
])
def test_options_of_the_other_table(server, options, complaint):
    assert complaint in server("report", *options, status=2).stderr


def test_each_empty_table_says_why(weft):
    script(weft, "read[ @5 ]=1")
    assert "'weft report --by syscall' shows its 1 system call" in weft("report").stderr
    script(weft, "main( @5 )")
    assert "has no system calls" in weft("report", "--by", "syscall").stderr


def test_a_file_that_was_cut_off_stretches_no_state(weft):
    whole = script(weft, "f( @10 blocked @20 | running @30 g( @90 ) @100 )").trace.read_bytes()
    start = whole[16:24]
    last_states = whole.rindex(start + b"\6\0")
    assert whole.index(start + b"\6\0") < last_states > whole.rindex(start + b"\2\0")
    weft.trace.write_bytes(whole[:last_states])
    assert figures(weft.report(), "blocked_ns") == {"f": (1,), "g": (0,)}
    [gap] = [event for event in weft.events() if event["type"] == "gap"]
    assert (gap["time_ns"], gap["lost"]) == (11, None)
