"""Runs commands and keeps the best of interleaved rounds, since noise only ever adds time."""
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

# A download would spoil a figure, and no benchmark should reach another host.
os.environ.pop("DEBUGINFOD_URLS", None)


class BenchError(Exception):
    """A measurement cannot be trusted."""


@dataclass(frozen=True)
class Timing:
    wall_ns: int  # the whole command
    program_ns: int  # by the workload's own stopwatch, or 0 for other commands

    def __sub__(self, other: "Timing") -> "Timing":
        return Timing(self.wall_ns - other.wall_ns, self.program_ns - other.program_ns)


def output_of(command: Command) -> str:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        words = " ".join(map(str, command))
        raise BenchError(f"{words} exited with {result.returncode}: {result.stderr.strip()}")
    return result.stdout


def timed(command: Command) -> Timing:
    start = time.monotonic_ns()
    output = output_of(command)
    wall_ns = time.monotonic_ns() - start
    stopwatch = re.search(r"^result \S+ elapsed_ns (\d+)$", output, re.M)
    return Timing(wall_ns, int(stopwatch[1]) if stopwatch else 0)


def timed_together(commands: Sequence[Command]) -> Timing:
    """Run the commands at once, and return the slowest one's times."""
    with ThreadPoolExecutor(len(commands)) as pool:
        timings = list(pool.map(timed, commands))
    return Timing(max(t.wall_ns for t in timings), max(t.program_ns for t in timings))


def peak_memory_mb(command: Command, scratch: Path) -> float:
    """GNU time measures it: a child of Python would start with Python's own peak."""
    log = scratch / "peak"
    output_of(["time", "--format=%M", f"--output={log}", *command])
    return int(log.read_text()) * 1024 / 1e6


def core_count() -> int:
    return len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Rounds:
    """A slow spell of the machine can outlast several quick runs, but hardly all the slow ones."""

    quick: int
    slow: int

    def with_slow(self) -> set[int]:
        """Return the rounds that slow contenders join, which also spread out the quick ones."""
        slow = min(self.slow, self.quick)
        return {1 + (2 * turn + 1) * self.quick // (2 * slow) for turn in range(slow)}


def best_of(rounds: Rounds, label: str, contenders: Mapping[str, Callable[[], Timing]],
            slow: Collection[str] = ()) -> dict[str, Timing]:
    """Let the contenders take turns. Those named in `slow` sit out most rounds."""
    timings: dict[str, list[Timing]] = {name: [] for name in contenders}
    for number in range(1, rounds.quick + 1):
        if sys.stderr.isatty():
            print(f"{label}: round {number} of {rounds.quick}\033[K", end="\r", file=sys.stderr)
        for name, contender in contenders.items():
            if name not in slow or number in rounds.with_slow():
                timings[name].append(contender())
    if sys.stderr.isatty():
        print("\033[K", end="", file=sys.stderr)
    return {name: Timing(min(t.wall_ns for t in runs), min(t.program_ns for t in runs))
            for name, runs in timings.items()}
