"""The programs in tests/cases, and the header lines that say what their traces must hold.

    // calls: NAME N        NAME is entered exactly N times
    // caller: NAME PARENT  every call of NAME is directly inside PARENT
    // lasts: NAME LOW HIGH NAME's total time, in milliseconds
    // flags: ...           more compiler flags
    // plugin: yes          the file is also built with -DPLUGIN, and passed as argv[1]
    // except: BUILD (why)  the case does not apply to that build
"""
import re
from collections import defaultdict
from pathlib import Path

from harness import ROOT, need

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


def compile_case(weft, case, build):
    """Return the command that runs it."""
    flags = [flag for words in header(case, "flags") for flag in words]
    if "-mavx" in flags:
        need("avx" in Path("/proc/cpuinfo").read_text().split(), "needs AVX", installable=False)
    command = [weft.compile(case, build, flags)]
    if header(case, "plugin"):
        plugin_flags = [*flags, "-DPLUGIN", "-shared", "-fPIC"]
        command.append(weft.compile(case, build, plugin_flags, name="lib/plugin.so"))
    return command


def check_calls(weft, case):
    info = weft.info()
    assert (info["complete"], info["lost"]) == (True, 0)

    expected = {name: int(count) for name, count in header(case, "calls")}
    calls = weft.calls()
    assert expected and {name: calls.get(name, 0) for name in expected} == expected

    if header(case, "caller"):
        callers = callers_of(weft.events())
        for name, parent in header(case, "caller"):
            assert callers[name] == {parent}
