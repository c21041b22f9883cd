"""What `--sources mem` costs a program, by the route and at the rate that weft picks.

A program that waits for memory varies by a fifth from run to run, so these run as cpu_share.py's.
"""
import json
import re
import statistics

from bench.context import Context
from bench.measure import BenchError, Command, output_of
from bench.suites.cpu_share import Contender, ratio_of
from bench.table import Row
from bench.workload_cache import workload

SIZE_FACTOR = 20
TIMED: Command = ["time", "--format=cpu %U %S"]


def own_seconds(contender: Contender) -> float:
    times = re.search(r"^cpu (\S+) (\S+)$", contender.heard, re.M)
    if not times:
        raise BenchError(f"the workload was not timed:\n{contender.heard}")
    return float(times[1]) + float(times[2])


def added_percent(context: Context, tracer: Command, command: Command) -> list[float]:
    """Return the medians for the program alone, and with the tracer's own time."""
    rounds = []
    for _ in range(context.rounds.slow):
        with Contender([*tracer, *TIMED, *command]) as one, Contender([*TIMED, *command]) as other:
            whole = ratio_of(one, other)
            rounds.append((own_seconds(one) / own_seconds(other), whole))
    return [100 * (statistics.median(ratios) - 1) for ratios in zip(*rounds)]


def slowdown(context: Context, label: str, command: Command) -> list[Row]:
    trace = context.scratch / "sampling.weft"
    own, whole = added_percent(
        context, [context.weft_path, "record", "--sources", "mem", "-o", trace, "--"], command)
    report = json.loads(output_of([context.weft_path, "mem", "--format", "json", trace]))
    if not report["complete"] or report["lost"] or not report["samples"]:
        raise BenchError(f"the recording of {label} is incomplete, or has no samples")
    return [Row(f"{label}, by {report['routes'][0]['route']}", {"weft": own}, ("<=", 5)),
            Row("  with the recorder's time", {"weft": whole})]


def measure(context: Context) -> list[Row]:
    """CPU time added by sampling memory, %"""
    gather: Command = [workload("memory", "gcc"), "gather"]
    return [*slowdown(context, "loads that miss", gather),
            *slowdown(context, "SQLite", [workload("sql", "gcc"), str(context.rows * SIZE_FACTOR)]),
            Row("never sampled, as a control", {"weft": added_percent(context, [], gather)[0]})]
