"""/api/timeline on real recordings, held against their exported events."""
import shutil
import struct
from bisect import bisect_left
from collections import defaultdict

import pytest

from harness import ROOT
from scripted import script
from viewing import Viewer

MERGED, CUT_END = 1, 4
CALLS, SUMMARY = 2, 11
GOLDENS = sorted((ROOT / "tests/golden").glob("*.weft"))

# Its calls need a summary, and range from nanoseconds to much of the run.
PROGRAM = """
#define TRACED __attribute__((noinline))
volatile long work;
TRACED void leaf(void) { work++; }
TRACED void branch(int n) { leaf(); if (n > 1) { branch(n - 1); branch(n - 2); } work++; }
TRACED void phase(int n) { branch(n); work++; }
int main(void) { for (int n = 0; n < 20; n++) phase(n); }
"""


def groups(numbers, size=4):
    return [tuple(numbers[i:i + size]) for i in range(0, len(numbers), size)]


def refined(viewer, **parameters):
    while (answer := viewer.get("timeline", **parameters))["refining"]:
        pass
    return answer


def calls_by_depth(weft, trace):
    rows = defaultdict(list)
    query = "select depth, start_ns, end_ns, name from calls order by start_ns, end_ns"
    for call in weft.json("sql", query, trace)["rows"]:
        rows[call["depth"]].append((call["start_ns"], call["end_ns"], call["name"]))
    return rows


def check_picture(answer, truth):
    """Return how many calls were wide enough to need their own item."""
    first, last = answer["from_ns"], answer["to_ns"]
    two_pixels = 2 * (last - first) / answer["width"]
    (thread,) = answer["threads"]
    wide = 0
    for depth, calls in truth.items():
        items = groups(thread["calls"][depth]) if depth < len(thread["calls"]) else []
        named = [(start, start + duration, answer["functions"][str(function)]["name"], flags)
                 for start, duration, function, flags in items]
        exact = {(start, name): (end, flags) for start, end, name, flags in named
                 if not flags & MERGED}
        for start, end, name in calls:
            if end - start >= two_pixels and end > first and start < last:
                drawn_end, flags = exact[start, name]
                assert drawn_end == end or (flags & CUT_END and last <= drawn_end <= end)
                wide += 1
        for start, end, name, _ in named:
            nearby = calls[bisect_left(calls, start - two_pixels - 1, key=lambda call: call[1]):
                           bisect_left(calls, end + two_pixels + 1, key=lambda call: call[0])]
            assert any(call[2] == name for call in nearby)
    return wide


def tags_of_large_chunks(trace):
    """Yield the section tags of each calls chunk that should have a summary."""
    data = trace.read_bytes()
    offset = 16
    while offset < len(data):
        kind, size, count = struct.unpack_from("<8xH6xII", data, offset)
        section, offset = offset + 96, offset + 96 + size
        tags = []
        while section < offset:
            tags.append(data[section])
            section += 10 + struct.unpack_from("<6xI", data, section)[0]
        if kind == CALLS and count >= 8192:
            yield tags


def check_zooms(weft, trace):
    assert {SUMMARY in tags for tags in tags_of_large_chunks(trace)} == {True}
    truth = calls_by_depth(weft, trace)
    ((first, last, _),) = truth[0]
    busy_moment = truth[10][len(truth[10]) // 2][0]
    wide = 0
    with Viewer(trace) as viewer:
        for share in 1, 7, 100, 5000:
            for width in 3, 40, 1600:
                span = (last - first) // share + 1
                start = max(busy_moment - span // 2, 0)
                answer = refined(viewer, from_=start, to=start + span, width=width)
                wide += check_picture(answer, truth)
    assert wide > 20


@pytest.fixture(scope="module")
def recorded(module_weft):
    module_weft.record(module_weft.compile(PROGRAM), options=["--sources", "functions"])
    return module_weft


def test_a_recording_is_drawn_truly_at_every_zoom(recorded):
    assert recorded.info()["complete"]
    check_zooms(recorded, recorded.trace)


def test_so_is_a_snapshot(weft, recorded):
    weft.record(recorded.folder / "program", options=["--sources", "functions", "--ring", "8M"])
    (snapshot,) = weft.folder.glob("*.weft")
    assert weft.info(snapshot)["complete"]
    check_zooms(weft, snapshot)


def test_a_damaged_chunk_shows_in_the_most_distant_view(weft, recorded):
    shutil.copy(recorded.trace, weft.trace)
    with weft.trace.open("r+b") as file:
        file.seek(weft.trace.stat().st_size // 2)
        file.write(b"damage")
    lost = weft.info()["lost"]
    with Viewer(weft.trace) as viewer:
        answer = refined(viewer, width=1)
    ((_, count, drawn_lost, label),) = groups(answer["threads"][0]["gaps"])
    assert (count, drawn_lost) == (1, lost)
    assert answer["labels"][label] == "a part of the file is damaged"


def test_an_idle_thread_is_drawn_in_a_trace_that_is_still_being_recorded(weft):
    second, blocked, end_chunk_size = 10**9, 2, 96
    script(weft, f"@10 main( @20 blocked thread:101 @30 work( @{5 * second} )")
    weft.trace.write_bytes(weft.trace.read_bytes()[:-end_chunk_size])
    settled = 5 * second - second // 2
    with Viewer(weft.trace) as viewer:
        for start in 0, 3 * second:
            idle = refined(viewer, from_=start, to=5 * second, width=100)["threads"][0]
            assert idle["calls"] == [[10, settled - 10, 0, CUT_END]]
            assert idle["states"] == [20, settled - 20, blocked, CUT_END]
            assert [gap[0] for gap in groups(idle["gaps"])] == [settled]


@pytest.mark.parametrize("golden", GOLDENS, ids=lambda path: path.name)
def test_every_point_of_a_golden_trace_is_counted(weft, golden):
    types = [event["type"] for event in weft.events(golden)]
    with Viewer(golden) as viewer:
        threads = refined(viewer, width=50)["threads"]

    def counted(track, size):
        return sum(group[1] for thread in threads for group in groups(thread[track], size))

    assert counted("gaps", 4) == types.count("gap")
    assert counted("marks", 3) == types.count("mark") + types.count("custom")
    assert counted("memory", 3) == types.count("memory")
    assert counted("samples", 2) == types.count("sample")
    assert counted("process", 3) == types.count("process")
    assert any(thread["calls"] or thread["kernel"] for thread in threads) == ("enter" in types)
