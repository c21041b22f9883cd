"""Runs `weft trace` and takes its lines apart."""
import re
import time
from collections import namedtuple

from harness import TIMEOUT_S

LINE = re.compile(r" *(\d+\.\d{3}) \((?: *(\d+\.\d{3}) ms| {9})\): (?:(.*?)/(\d+)|-) ( *)(.*)")

Line = namedtuple("Line", "start_ms duration_ms thread tid depth text")


def parse(text):
    """Return the lines, each of which must be whole and in the documented form."""
    assert text == "" or text.endswith("\n")
    lines = []
    for line in text.splitlines():
        match = LINE.fullmatch(line)
        assert match, line
        start, duration, thread, tid, indent, words = match.groups()
        lines.append(Line(float(start), duration and float(duration), thread, tid and int(tid),
                          len(indent) // 2, words))
    return lines


def trace(weft, *command, options=(), **run_options):
    weft("trace", "-o", "lines", *options, "--", *command, **run_options)
    return parse((weft.folder / "lines").read_text())


def calls(lines, name=r"\w+"):
    """Return the complete lines of system calls."""
    return [line for line in lines if re.match(rf"(?:{name})\(.*\) = ", line.text)]


def names(lines):
    return [line.text.split("(")[0] for line in calls(lines)]


def wait_for_text(path, part):
    deadline = time.monotonic() + TIMEOUT_S
    while not (path.exists() and part in path.read_text()):
        assert time.monotonic() < deadline, f"{part!r} never came"
        time.sleep(0.02)
