"""The time that recording or printing adds to a system call, beside perf and strace."""
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from bench.context import Context
from bench.measure import BenchError, Command, Timing, best_of, output_of, timed
from bench.table import Row, divided
from bench.workload_cache import workload

CALLS = 1_000_000
SLOW_CALLS = 50_000  # for the peers that take tens of microseconds a call

# perf needs tracefs, which is mounted here for its own mount namespace alone.
WITH_TRACEFS = ["unshare", "--mount", "sh", "-c",
                'mount -t tracefs tracefs /sys/kernel/tracing 2>/dev/null; exec "$@"', "sh"]


class Contest:
    """Each contender is a command that the workload's own is appended to, and a number of calls."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.program = workload("syscalls", "gcc")
        self.output = context.scratch / "syscalls"

    def timer(self, tracer: Command, calls: int,
              count: Callable[[Path], int] | None) -> Callable[[], Timing]:
        def run() -> Timing:
            timing = timed([*tracer, self.program, str(calls)])
            if count and count(self.output) != calls:
                raise BenchError(f"weft has {count(self.output)} of {calls} system calls")
            self.output.unlink(missing_ok=True)
            return timing
        return run

    def added_ns(self, weft: Command, count: Callable[[Path], int],
                 peers: Mapping[str, tuple[Command, int]]) -> dict[str, float]:
        runs = {"none": self.timer([], CALLS, None), "weft": self.timer(weft, CALLS, count)}
        runs |= {name: self.timer(*peer, None) for name, peer in peers.items()}
        best = best_of(self.context.rounds, "syscalls", runs, slow=peers)
        ns = {name: timing.program_ns / (peers[name][1] if name in peers else CALLS)
              for name, timing in best.items()}
        untraced_ns = ns.pop("none")
        return {name: each - untraced_ns for name, each in ns.items()}


def recorded_calls(weft: Path, trace: Path) -> int:
    report = json.loads(output_of([weft, "report", "--by=syscall", "--format=json", trace]))
    return sum(row["calls"] for row in report["syscalls"] if row["name"] == "getppid")


def printed_calls(lines: Path) -> int:
    return lines.read_bytes().count(b" getppid() = ")


def recording(context: Context) -> list[Row]:
    """Added time per system call, recorded"""
    if os.geteuid():
        return []
    contest = Contest(context)
    perf: Command = [*WITH_TRACEFS, "perf", "record", "-q", "-e", "raw_syscalls:*",
                     "-o", contest.output]
    ns = contest.added_ns(
        [context.weft_path, "record", "--sources=syscalls,sched", "-o", contest.output],
        lambda trace: recorded_calls(context.weft_path, trace), {"perf": (perf, CALLS)})
    return [Row("ns", ns), Row("% of perf record's", divided(ns, ns["perf"] / 100), ("<=", 40))]


def printing(context: Context) -> list[Row]:
    """Added time per system call, printed to a file"""
    if os.geteuid():
        return []
    contest = Contest(context)
    ns = contest.added_ns([context.weft_path, "trace", "-o", contest.output], printed_calls, {
        "perf": ([*WITH_TRACEFS, "perf", "trace", "-o", contest.output], SLOW_CALLS),
        "strace": (["strace", "-o", contest.output], SLOW_CALLS),
    })
    return [Row("ns", ns),
            Row("% of perf trace's", divided(ns, ns["perf"] / 100), ("<=", 10)),
            Row("% of strace's", divided(ns, ns["strace"] / 100), ("<=", 10))]
