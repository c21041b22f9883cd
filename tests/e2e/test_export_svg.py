"""Flame graphs, as Python's XML parser reads them, against the sums of `folded`."""
import os
import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from harness import ROOT
from scripted import PROGRAM, script
from test_export import HOSTILE
from test_kernel_call_readers import PROGRAM as KERNEL_PROGRAM

SVG = "{http://www.w3.org/2000/svg}"
GOLDENS = sorted((ROOT / "tests/golden").glob("*.weft"))
ROW_HEIGHT = 18
MOST_FRAMES = 20_000


class Graph:
    """Finds each frame's stack from where it is drawn, and checks that the geometry is sound."""

    def __init__(self, weft, *options):
        self.bytes = weft("export", "--format", "svg", *options, text=False).stdout
        self.root = ElementTree.fromstring(self.bytes)
        self.heading = ["".join(line.itertext()) for line in self.root.find("*[@id='heading']")]
        self.totals = Counter()
        self.classes = {}
        frames = sorted(self.root.find("*[@id='frames']"), key=lambda frame: (
            int(frame.get("data-start")), int(frame.get("y"))))
        self.count = len(frames)
        self.whole = int(frames[0].get("data-total")) if frames else 0
        path = []
        for frame in frames:
            self.add(frame, path)

    def add(self, frame, path):
        start, total = int(frame.get("data-start")), int(frame.get("data-total"))
        depth = int(frame.get("y")) // ROW_HEIGHT
        name = frame.find(f"{SVG}title").text.split("\n")[0]
        assert depth <= len(path) and all(end <= start for _, end in path[depth:])
        assert not depth or start + total <= path[depth - 1][1]
        for attribute, amount in ("x", start), ("width", total):
            assert float(frame.get(attribute).removesuffix("%")) == pytest.approx(
                100 * amount / self.whole, abs=1e-4)
        assert frame.findtext(f"{SVG}text") in (name, None)
        path[depth:] = [(name, start + total)]
        self.totals[tuple(name for name, _ in path[1:])] += total
        self.classes[name] = frame.get("class")

    def dropped(self):
        found = re.search(r"too narrow to draw: ([\d,]+)", "\n".join(self.heading))
        return int(found[1].replace(",", "")) if found else 0


def folded_totals(weft, *options):
    totals = Counter()
    for line in weft("export", "--format", "folded", *options).stdout.splitlines():
        stack, amount = line.rsplit(" ", 1)
        names = stack.split(";")
        for depth in range(len(names) + 1):
            totals[tuple(names[:depth])] += int(amount)
    return totals


def check_against_folded(weft, *options):
    graph, wanted = Graph(weft, *options), folded_totals(weft, *options)
    assert graph.totals == {stack: total for stack, total in wanted.items()
                            if total >= wanted[()] // 12_000}
    assert graph.dropped() == len(wanted) - len(graph.totals)
    return graph


def test_widths_are_the_times_of_the_calls(weft):
    graph = Graph(script(weft, PROGRAM))
    assert graph.totals == {
        (): 1330, ("main",): 1000, ("main", "parse"): 200, ("main", "parse", "lex"): 50,
        ("main", "step"): 400, ("main", "step", "puts"): 30, ("worker",): 330,
        ("worker", "step"): 40}
    assert graph.heading[1:] == ["1.330 us, summed over threads, from 8 calls"]
    assert weft.info()["command"] == graph.heading[0]


@pytest.mark.parametrize("options", [["-F", "step"], ["-N", "lex"], ["-D", "1"], ["--tid", "101"],
                                     ["--from", "160ns", "--to", "420ns"], ["-t", "100ns"]])
def test_filters_apply_and_are_owned_up_to(weft, options):
    assert "chosen part" in check_against_folded(script(weft, PROGRAM), *options).heading[1]


@pytest.mark.parametrize("golden", GOLDENS, ids=lambda path: path.name)
def test_every_golden_trace_agrees_with_folded(weft, golden):
    check_against_folded(weft, golden)


def test_samples_are_of_one_counter(weft):
    script(weft, "main( +10 sample:main/a,cycles,7 sample:main/b,cycles,5 "
                 "sample:main/b,cpu-clock,2000 )")
    assert check_against_folded(weft).whole == 10
    assert Graph(weft, "--counter", "cycles").heading[1] == (
        "12 cycles, summed over threads, from 2 samples")
    assert check_against_folded(weft, "--counter", "cpu-clock").heading[1].startswith("2.000 us")
    check_against_folded(weft, "--samples")


def test_colours_tell_kinds_apart_and_follow_names(weft):
    graph = check_against_folded(script(weft, KERNEL_PROGRAM))
    assert [graph.classes[name][0] for name in ("main", "sys_write", "vfs_write")] == list("usk")
    assert "system call" in graph.heading[-1] and "kernel function" in graph.heading[-1]
    light, dark = graph.root.findtext(f"{SVG}style").split("prefers-color-scheme: dark")
    assert all(f".{name} " in light and f".{name} " in dark for name in graph.classes.values())
    other = Graph(script(weft, "first( +1 write_log( +1 main( +1 ) ) )"))
    assert all(other.classes[name] == graph.classes[name] for name in ("main", "write_log"))


def test_names_stay_text_and_nothing_outside_is_needed(weft):
    names = {raw: shown for raw, _, shown in HOSTILE if len(raw) < 400}
    names |= {text.encode(): text for text in (
        "</title><script>alert(1)</script>", "]]>&amp;<!--", "%s%n")}
    names |= {"\ufffe\uffff\ufffd".encode(): "\\ufffe\\uffff\ufffd",
              ("x" + "é" * 5000).encode(): "x" + "é" * 200 + "…"}
    graph = Graph(script(weft, " ".join(f"f{i}( +5 )" for i in range(len(names))),
                         *[("name", f"f{i}", raw) for i, raw in enumerate(names)]))
    assert set(graph.totals) == {(), *((shown,) for shown in names.values())}
    [code] = graph.root.iter(f"{SVG}script")
    assert code.text.strip() == (ROOT / "src/export/svg/flame.js").read_text().strip()
    assert not re.search(rb"href|url\(|@import|src=", graph.bytes)


def test_the_heading_says_what_the_trace_lacks(weft):
    script(weft, "main( +5 gap:7 +5 work( +5 ) off:work | +5 late( +5 ) )")
    os.truncate(weft.trace, weft.trace.stat().st_size - 1)
    heading = "\n".join(Graph(weft).heading)
    assert "events lost: 7" in heading and "the trace is incomplete" in heading
    assert "functions switched off during the recording: 1" in heading


def test_nothing_to_draw_is_said(weft):
    graph = Graph(script(weft, "@5 exit:0"))
    assert graph.count == 0 and "Nothing to draw" in graph.heading[1]


def test_narrow_frames_are_counted_and_stay_in_their_callers(weft):
    graph = check_against_folded(script(weft, "main( +1000000 a( +1 b( +1 ) ) c( +100 ) )"))
    assert graph.dropped() == 2 and graph.totals["main", "c"] == 100


def test_many_wide_frames_are_bounded_too(weft):
    script(weft, " ".join(f"f{i}( " + "r( " * 99 + f"+{1000 + i} " + ") " * 100
                          for i in range(250)))
    graph = Graph(weft)
    assert (graph.count, graph.dropped()) == (1 + MOST_FRAMES, 25_000 - MOST_FRAMES)
    assert ("f249",) in graph.totals and ("f0",) not in graph.totals


def test_a_deep_recursion_is_elided(weft):
    graph = check_against_folded(script(weft, "+1 r( " * 1010 + "+1 ) " * 1010))
    assert "[elided]" in graph.classes and "[elided] stands for the rest" in graph.heading[2]
