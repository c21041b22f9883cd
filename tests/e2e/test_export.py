import fcntl
import gzip
import json
import os
import pty
import resource
import signal
import time
from collections import Counter, defaultdict
from decimal import Decimal

import pytest

import scripted
from harness import TIMEOUT_S
from judges import Pprof, perfetto_tracks, speedscope, speedscope_self_times

FORMATS = ["jsonl", "perfetto", "chrome", "folded", "pprof"]

# What trace_builder.c puts in every header.
START_MONOTONIC_NS = 5_000_000_000
START_REALTIME_NS = 1_700_000_000_000_000_000

# Every kind of event and of exit, on three threads of two processes.
SCRIPT = """
    @1001 main( @1100 parse( @1150 stall:500 @1700 ) @1800 parse( @1830 )tail
    @1900 throws( @1910 parse( @1925 )unwound @1930 )unwound @2000 brief( )untimed
    @2100 job( @2140 )switched @2200 job~40( @2260 ) @2300 gap:7 @6000000002 ) +1 exit:3
    thread:101 @1500 worker( @1510 parse( @1521 ) @1550 gap:? @1600 )unfinished
    thread:200/200 @1200 fork:100 @1250 exec:/bin/other @1300 signal:15 @1301 killed:15
"""
PARSE = ("parse", "json::parse(char const*)", "_ZN4json5parseEPKc", "/src/json.cpp")
P = PARSE[1]

# (calls, self time)
STACKS = {
    ("main",): (1, 6000000002 - 1001 - 500 - 130 - 30 - 100),
    ("main", P): (2, 130),
    ("main", "throws"): (1, 15),
    ("main", "throws", P): (1, 15),
    ("main", "brief"): (1, 0),
    ("main", "job"): (1, 100),
    ("worker",): (1, 89),
    ("worker", P): (1, 11),
}

# For each thread: (stack, start, end or None for an instant, arguments)
TIMELINES = {
    100: [
        (("main",), 1001, 6000000002, {}),
        (("main", P), 1100, 1700, {}),
        (("main", P, "[stall]"), 1150, 1650, {"duration_ns": 500}),
        (("main", P), 1800, 1830, {"how": "tail"}),
        (("main", "throws"), 1900, 1930, {"how": "unwound"}),
        (("main", "throws", P), 1910, 1925, {"how": "unwound"}),
        (("main", "brief"), 2000, None, {"how": "untimed"}),
        (("main", "job"), 2100, 2140, {"how": "switched"}),
        (("main", "job"), 2200, 2260, {"resumed": True}),
        (("main", "[gap]"), 2300, None, {"lost": 7, "reason": "scripted"}),
        (("[exit]",), 6000000003, None, {"what": "exit", "status": 3}),
    ],
    101: [
        (("worker",), 1500, 1600, {"how": "unfinished"}),
        (("worker", P), 1510, 1521, {}),
        (("worker", "[gap]"), 1550, None, {"reason": "scripted"}),
    ],
    200: [
        (("[fork]",), 1200, None, {"what": "fork", "parent_pid": 100}),
        (("[exec]",), 1250, None, {"what": "exec", "path": "/bin/other"}),
        (("[signal]",), 1300, None, {"what": "signal", "signal": 15}),
        (("[exit]",), 1301, None, {"what": "exit", "signal": 15}),
    ],
}

# Each name as bytes, as JSON gives it back, and as the other formats do.
HOSTILE = [
    (b'say "hi" \\', 'say "hi" \\', 'say "hi" \\'),
    (b"two\nlines 5\r", "two\nlines 5\r", "two\\nlines 5\\r"),
    (b"<[u8; 4] as T>::f", "<[u8; 4] as T>::f", "<[u8; 4] as T>::f"),
    (b"\x1b[2Jwiped", "\x1b[2Jwiped", "\\x1b[2Jwiped"),
    (b"cut\xff\xc3", "cut\ufffd\ufffd", "cut\\xff\\xc3"),
    ("gr\xfc\xdf\u2028\U0001f600".encode(), "gr\xfc\xdf\u2028\U0001f600",
     "gr\xfc\xdf\\u2028\U0001f600"),
    (b"w" * 20000, "w" * 20000, "w" * 20000),
]


@pytest.fixture
def write_trace(weft):
    def write(text, functions=(), first_thread="leader"):
        scripted.script(weft, text, *[("name", *function) for function in functions],
                        ("first-thread", first_thread))
    return write


@pytest.fixture
def known(write_trace):
    write_trace(SCRIPT, [PARSE])


@pytest.fixture
def hostile(write_trace):
    write_trace(" ".join(f"+5 f{i}( +{i + 1} )" for i in range(len(HOSTILE))),
                [(f"f{i}", name, f"f{i}", "/src/f.c") for i, (name, _, _) in enumerate(HOSTILE)],
                first_thread=b'"\n\xff')


def export(weft, format, *options):
    weft("export", "--format", format, "-o", f"out.{format}", *options)
    return weft.folder / f"out.{format}"


def nonzero_times(stacks):
    return {stack: self_ns for stack, (_, self_ns) in stacks.items() if self_ns}


def sum_by_function(pairs):
    sums = Counter()
    for stack, value in pairs:
        sums[stack[-1]] += value
    return dict(+sums)


def reported(weft, column, *options):
    return sum_by_function(([row["name"]], row[column] or 0) for row in weft.report(*options))


def chrome_events(weft, *options):
    return json.loads(export(weft, "chrome", *options).read_text(),
                      parse_float=Decimal)["traceEvents"]


def test_jsonl_has_every_event_in_time_order(weft, known):
    def event(kind, time_ns, tid=100, **fields):
        return {"type": kind, "time_ns": time_ns, "pid": tid // 100 * 100, "tid": tid, **fields}

    events = weft.events()
    parse = {"name": P, "module": "libnamed.so"}
    assert events[:9] == [
        event("enter", 1001, name="main", module="app"),
        event("enter", 1100, **parse),
        event("stall", 1150, duration_ns=500),
        event("process", 1200, 200, what="fork", parent_pid=100),
        event("process", 1250, 200, what="exec", path="/bin/other"),
        event("process", 1300, 200, what="signal", signal=15),
        event("process", 1301, 200, what="exit", status=None, signal=15),
        event("enter", 1500, 101, name="worker", module="app"),
        event("enter", 1510, 101, **parse),
    ]
    for expected in [
        event("gap", 1550, 101, lost=None, reason="scripted"),
        event("exit", 1700, **parse, how="return", duration_ns=100),
        event("exit", 2000, name="brief", module="app", how="untimed", duration_ns=None),
        event("enter", 2200, name="job", module="app", resumed=True),
        event("gap", 2300, lost=7, reason="scripted"),
        event("process", 6000000003, what="exit", status=3, signal=None),
    ]:
        assert expected in events
    assert [event["how"] for event in events if event["type"] == "exit"] == [
        "return", "unfinished", "return", "tail", "unwound", "unwound", "untimed", "switched",
        "return", "return"]
    times = [event["time_ns"] for event in events]
    assert times == sorted(times) and len(times) == 28


def test_perfetto_has_the_known_timeline(weft, known):
    tracks = perfetto_tracks(export(weft, "perfetto"))
    assert [track[:4] for track in tracks] == [
        (100, 100, "leader", "leader"), (100, 101, "leader", "thread-101"),
        (200, 200, "thread-200", "thread-200")]
    assert {track.tid: [(stack, start - START_MONOTONIC_NS, end and end - START_MONOTONIC_NS, more)
                        for stack, start, end, _, more, _ in track.slices]
            for track in tracks} == TIMELINES
    assert {(item.category, item.location) for track in tracks for item in track.slices
            if item.stack[-1] in (P, "main", "[gap]")} == {
        ("libnamed.so", ("/src/json.cpp", 10)), ("app", None), ("weft", None)}


def test_perfetto_names_a_function_once_and_keeps_events_small(weft, write_trace):
    write_trace("+40 repeated( +40 ) " * 1000)
    content = export(weft, "perfetto").read_bytes()
    assert content.count(b"repeated") == 1
    assert len(content) < 2000 * 15


def test_speedscope_reads_the_known_timeline_from_chrome(weft, known):
    profiles = speedscope(export(weft, "chrome"))
    assert [profile["name"] for profile in profiles] == [
        "leader (pid 100), leader (tid 100)", "leader (pid 100), thread-101 (tid 101)"]
    for profile, timeline in zip(profiles, TIMELINES.values()):
        # speedscope draws no instants, adds arguments to names, and starts each thread at 0.
        origin = timeline[0][1]
        assert [(tuple(name.split(" {")[0] for name in call["stack"]),
                 origin + round(call["start"] * 1000), origin + round(call["end"] * 1000))
                for call in profile["calls"]] == [item[:3] for item in timeline if item[2]]


def test_chrome_has_exact_times_and_all_arguments(weft, known):
    found, expected = defaultdict(dict), defaultdict(dict)
    for event in chrome_events(weft):
        if event["ph"] != "M":
            known_values = {k: v for k, v in event.get("args", {}).items() if v is not None}
            found[event["tid"], event["ts"] * 1000, event["ph"], event["name"]].update(known_values)
    for tid, timeline in TIMELINES.items():
        for stack, start, end, arguments in timeline:
            first = expected[tid, start, "B" if end else "i", stack[-1]]
            last = expected[tid, end, "E", stack[-1]] if end else first
            (last if "how" in arguments else first).update(arguments)
    assert found == expected


def test_a_stall_stays_inside_a_window_that_cuts_it(weft, known):
    (track,) = perfetto_tracks(export(weft, "perfetto", "--tid", 100, "--to", "1400ns"))
    assert [(item.stack[-1], item.end - START_MONOTONIC_NS) for item in track.slices] == [
        ("main", 1400), (P, 1400), ("[stall]", 1400)]


def test_wall_clock_counts_from_the_epoch(weft, known):
    first = START_REALTIME_NS + 1001
    assert weft.events("--wall-clock")[0]["time_ns"] == first
    assert perfetto_tracks(export(weft, "perfetto", "--wall-clock"))[0].slices[0].start == first
    assert chrome_events(weft, "--wall-clock")[2]["ts"] * 1000 == first


@pytest.mark.parametrize("format", ["folded", "pprof"])
def test_speedscope_reads_the_known_stacks(weft, known, format):
    assert speedscope_self_times(export(weft, format)) == nonzero_times(STACKS)


def test_pprof_reads_the_known_stacks_and_their_sources(weft, known):
    profile = Pprof(export(weft, "pprof"))
    assert profile.stacks == STACKS
    assert profile.sample_types.split() == ["calls/count", "time/nanoseconds[dflt]"]
    assert (P, PARSE[2], "/src/json.cpp", 10, 0x500,
            "0x0/0x501/0x0 /lib/libnamed.so 0123abcd [FN][FL][LN]") in profile.frames.values()
    for line in ["Comment: app --flag", "Comment: gaps in the trace: 2; events lost: at least 7",
                 "Duration: 6.00"]:
        assert line in profile.header
    assert "of 9 total" in profile("-top", "-sample_index=calls")


@pytest.mark.parametrize("options", [
    "", "--from 1400ns --to 2230ns", "--tid 101", "-F throws", "-N json::parse", "-D 1", "-t 31ns"])
def test_profiles_agree_with_the_report(weft, known, options):
    options = options.split()
    stacks = Pprof(export(weft, "pprof", *options)).stacks
    assert speedscope_self_times(export(weft, "folded", *options)) == nonzero_times(stacks)

    self_times = sum_by_function(nonzero_times(stacks).items())
    self_times.pop("[filtered]", None)
    totals = [([name], self_ns) for stack, (_, self_ns) in stacks.items()
              for name in set(stack) - {"[filtered]"}]
    assert self_times == reported(weft, "self_ns", *options)
    assert sum_by_function(totals) == reported(weft, "total_ns", *options)
    assert (sum_by_function((stack, calls) for stack, (calls, _) in stacks.items())
            == reported(weft, "calls", *options))


def test_hostile_names_survive_json(weft, hostile):
    names = [name for _, name, _ in HOSTILE]
    assert [event["name"] for event in weft.events()[::2]] == names
    (profile,) = speedscope(export(weft, "chrome"))
    assert [call["stack"] for call in profile["calls"]] == [[name] for name in names]
    assert profile["name"].startswith('"\n\ufffd (pid 100)')


def test_hostile_names_stay_text_in_the_other_formats(weft, hostile):
    times = {(name,): i + 1 for i, (_, _, name) in enumerate(HOSTILE)}
    (track,) = perfetto_tracks(export(weft, "perfetto"))
    assert {item.stack: item.end - item.start for item in track.slices} == times
    assert track.name == '"\\n\\xff'
    assert nonzero_times(Pprof(export(weft, "pprof")).stacks) == times
    assert speedscope_self_times(export(weft, "folded")) == {
        (name.replace(";", ":"),): ns for (name,), ns in times.items()}


def test_a_million_frames_make_a_small_profile_that_says_so(weft, write_trace):
    depth = 1_000_000
    write_trace("+1 r( " * (depth - 1) + "+1 last( " + "+1 ) " * depth)
    remark = "first 1000 callers, and [elided] stands for the rest; calls affected: 998,999"

    folded = weft("export", "--format", "folded")
    assert remark in folded.stderr
    assert folded.stdout.splitlines() == [
        *(";".join("r" * length) + " 2" for length in range(1, 1002)),
        "r;" * 1000 + f"[elided];r {2 * (depth - 1002)}", "r;" * 1000 + "[elided];last 1"]

    profile = Pprof(export(weft, "pprof"))
    assert remark in profile.header
    assert (sum_by_function((stack, calls) for stack, (calls, _) in profile.stacks.items())
            == {"r": depth - 1, "last": 1})
    assert export(weft, "perfetto").stat().st_size < 2 * depth * 15


def test_a_profile_longer_than_one_block_is_whole(weft, write_trace):
    names = [f"f{i}" for i in range(200)]
    write_trace(" ".join(f"{outer}( " + "".join(f"{inner}( +1 ) " for inner in names) + ")"
                         for outer in names))
    path = export(weft, "pprof")
    assert len(gzip.decompress(path.read_bytes())) > 256 * 1024
    assert nonzero_times(Pprof(path).stacks) == {(a, b): 1 for a in names for b in names}


def test_an_empty_choice_is_still_well_formed(weft, known):
    nothing = ["--tid", 999]
    assert weft.events(*nothing) == []
    assert chrome_events(weft, *nothing) == []
    assert perfetto_tracks(export(weft, "perfetto", *nothing)) == []
    assert export(weft, "folded", *nothing).read_text() == ""
    assert Pprof(export(weft, "pprof", *nothing)).stacks == {}


def test_a_cut_trace_is_exported_with_a_warning(weft, write_trace):
    write_trace("first( +5 ) | second( +5 )")
    os.truncate(weft.trace, weft.trace.stat().st_size - 10)
    result = weft("export", "--format", "chrome")
    assert "incomplete" in result.stderr
    assert json.loads(result.stdout)["otherData"]["damage"] in result.stderr
    profile = Pprof(export(weft, "pprof"))
    assert "the trace is incomplete" in profile.header
    assert profile.stacks[("first",)] == (1, 5)


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_is_private_and_equals_standard_output(weft, known, format):
    (weft.folder / f"out.{format}").write_text("older")
    path = export(weft, format)
    assert path.stat().st_mode & 0o777 == 0o600
    assert path.read_bytes() == weft("export", "--format", format, text=False).stdout


@pytest.mark.parametrize("format", FORMATS)
def test_a_failed_write_is_reported_and_overwrites_nothing(weft, known, format):
    def allow_ten_bytes():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    (weft.folder / "out").write_text("older")
    result = weft("export", "--format", format, "-o", "out", status=1, preexec_fn=allow_ten_bytes)
    assert "cannot write to out: File too large" in result.stderr
    assert (weft.folder / "out").read_text() == "older"
    assert sorted(os.listdir(weft.folder)) == ["out", "trace.weft"]

    with open("/dev/full", "wb") as full:
        result = weft("export", "--format", format, status=1, stdout=full)
    assert "cannot write to standard output: No space left" in result.stderr


def test_an_interrupted_export_leaves_nothing_behind(weft, write_trace):
    # The remark on depth comes before the file is finished, and waits on this full pipe.
    write_trace("+1 r( " * 1010 + "+1 ) " * 1010)
    unread, full = os.pipe()
    os.write(full, bytes(fcntl.fcntl(full, fcntl.F_GETPIPE_SZ)))
    child = weft.start("export", "--format", "folded", "-o", "out", stderr=full)
    deadline = time.monotonic() + TIMEOUT_S
    try:
        while not any(path.stat().st_size for path in weft.folder.glob(".*")):
            assert time.monotonic() < deadline
            time.sleep(0.01)
    finally:
        child.terminate()
    assert child.wait(TIMEOUT_S) == -signal.SIGTERM
    assert os.listdir(weft.folder) == ["trace.weft"]
    os.close(unread)
    os.close(full)


def test_the_trace_is_never_the_output(weft, known):
    content = weft.trace.read_bytes()
    (weft.folder / "link").symlink_to(weft.trace)
    for arguments in (["-o", "./trace.weft"], ["-o", "trace.weft", "link"], ["-o", "link"], []):
        with weft.trace.open("ab") as trace:
            result = weft("export", "--format", "jsonl", *arguments, status=1, stdout=trace)
        assert "is the trace being read" in result.stderr
    assert weft.trace.read_bytes() == content


def test_a_terminal_gets_text_but_no_binary(weft, known):
    with_terminal, terminal = pty.openpty()
    for format in ("perfetto", "pprof"):
        result = weft("export", "--format", format, status=1, stdout=terminal)
        assert f"{format} is a binary format" in result.stderr and "-o" in result.stderr
    weft("export", "--format", "folded", stdout=terminal)
    assert os.read(with_terminal, 4) == b"main"
    os.close(terminal)
    os.close(with_terminal)


@pytest.mark.parametrize("arguments", [[], ["--format", "xml"]])
def test_a_missing_or_unknown_format_lists_the_known_ones(weft, arguments):
    assert ", ".join(FORMATS) in weft("export", *arguments, status=2).stderr


RECORDED = """
#include <pthread.h>
volatile int sink;
__attribute__((noinline)) int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) + sink; }
__attribute__((noinline)) void *worker(void *unused) { sink = fib(8) * 0; return unused; }
int main(void)
{
    pthread_t thread;
    pthread_create(&thread, 0, worker, 0);
    pthread_join(thread, 0);
    return fib(10) != 55;
}
"""


def with_syscalls_in_callers(times):
    callers = [([name for name in stack if not name.startswith("sys_")], self_ns)
               for stack, self_ns in times.items()]
    return sum_by_function((stack, self_ns) for stack, self_ns in callers if stack)


def test_every_format_of_a_recording_agrees_with_the_report(weft):
    weft.record(weft.compile(RECORDED, flags=["-O0", "-g"]))
    calls, self_times = reported(weft, "calls"), reported(weft, "self_ns")
    assert calls == {"main": 1, "worker": 1, "fib": 177 + 67}

    assert Counter(event["name"] for event in weft.events() if event["type"] == "enter") == calls
    assert Counter(event["name"] for event in chrome_events(weft)
                   if event["ph"] in "Bi" and event["cat"] == "program") == calls
    assert Counter(item.stack[-1] for track in perfetto_tracks(export(weft, "perfetto"))
                   for item in track.slices if item.category == "program") == calls
    assert with_syscalls_in_callers(speedscope_self_times(export(weft, "folded"))) == self_times

    profile = Pprof(export(weft, "pprof"))
    assert with_syscalls_in_callers(nonzero_times(profile.stacks)) == self_times
    assert profile.stacks["main", "fib", "fib"][0] == 2
    fib = next(frame for frame in profile.frames.values() if frame.name == "fib")
    assert (os.path.basename(fib.file), fib.line) == ("program.c", 4)
