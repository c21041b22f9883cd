"""Traces each program in tests/cases, and compares the trace with the program's header lines.

    // calls: NAME N        NAME is entered exactly N times
    // caller: NAME PARENT  every call of NAME is directly inside PARENT
    // lasts: NAME LOW HIGH NAME's total time, in milliseconds
    // flags: ...           more compiler flags
    // plugin: yes          the file is also built with -DPLUGIN, and passed as argv[1]
    // except: BUILD (why)  the case does not apply to that build
"""
import re
import time
from collections import defaultdict
from pathlib import Path

import pytest

from harness import ROOT, need

TESTED_BUILDS = ["gcc", "clang", "padded", "pg", "xray"]
CASES = sorted(path for path in (ROOT / "tests/cases").iterdir() if path.suffix in (".c", ".cpp"))


def header(case, key):
    """Return the words of each of the case's lines that have this key."""
    return [line.split() for line in re.findall(rf"^// {key}: (.*)$", case.read_text(), re.M)]


def applies(case, build):
    return all(words[0] != build for words in header(case, "except"))


def callers_of(events):
    """Map each function to its callers, checking that exits match entries like brackets."""
    stacks = defaultdict(list)
    callers = defaultdict(set)
    for event in events:
        stack = stacks[event["tid"]]
        if event["type"] == "enter":
            callers[event["name"]].add(stack[-1] if stack else None)
            stack.append(event["name"])
        elif event["type"] == "exit":
            assert stack and stack.pop() == event["name"]
    assert not any(stacks.values())
    return callers


def record_case(weft, case, build):
    """Return how many milliseconds the recording took."""
    flags = [flag for words in header(case, "flags") for flag in words]
    if "-mavx" in flags:
        need("avx" in Path("/proc/cpuinfo").read_text().split(), "needs AVX", installable=False)
    command, options = [weft.compile(case, build, flags)], []
    if header(case, "plugin"):
        plugin_flags = [*flags, "-DPLUGIN", "-shared", "-fPIC"]
        command.append(weft.compile(case, build, plugin_flags, name="lib/plugin.so"))
        options = ["-F", "*", "-F", "*@plugin.so"]
    start = time.monotonic()
    assert weft.record(*command, options=options).stdout == "ok\n"
    return (time.monotonic() - start) * 1e3


@pytest.mark.parametrize("case, build", [
    pytest.param(case, build, id=f"{case.stem}-{build}")
    for build in TESTED_BUILDS for case in CASES if applies(case, build)])
def test_case(weft, case, build):
    recording_ms = record_case(weft, case, build)

    info = weft.info()
    assert (info["complete"], info["lost"]) == (True, 0)

    expected = {name: int(count) for name, count in header(case, "calls")}
    calls = weft.calls()
    assert expected and {name: calls.get(name, 0) for name in expected} == expected

    if header(case, "caller"):
        callers = callers_of(weft.events())
        for name, parent in header(case, "caller"):
            assert callers[name] == {parent}

    # A busy machine can stretch any call, but only by as much as it stretches the whole run.
    lasts = header(case, "lasts")
    stretch_ms = recording_ms - sum(int(low) for _, low, _ in lasts)
    for name, low, high in lasts:
        total_ms = sum(row["total_ns"] for row in weft.report() if row["name"] == name) / 1e6
        assert int(low) <= total_ms <= max(int(high), int(low) + stretch_ms)
