"""What `--sources mem` costs a program, by the route and at the rate that weft picks."""
import json
from functools import partial

from bench.context import Context
from bench.measure import BenchError, Command, best_of, output_of, timed
from bench.table import Row
from bench.workload_cache import workload

SIZE_FACTOR = 10


def slowdown(context: Context, label: str, command: Command) -> list[Row]:
    trace = context.scratch / "sampling.weft"
    record: Command = [context.weft_path, "record", "--sources", "mem", "-o", trace, "--"]
    best = best_of(context.rounds, f"sampling: {label}",
                   {"plain": partial(timed, command), "weft": partial(timed, [*record, *command])})
    report = json.loads(output_of([context.weft_path, "mem", "--format", "json", trace]))
    if not report["complete"] or report["lost"] or not report["samples"]:
        raise BenchError(f"the recording of {label} is incomplete, or has no samples")
    added = best["weft"] - best["plain"]
    return [Row(f"{label}, by {report['routes'][0]['route']}",
                {"weft": 100 * added.program_ns / best["plain"].program_ns}, ("<=", 5)),
            Row("  the whole command", {"weft": 100 * added.wall_ns / best["plain"].wall_ns})]


def measure(context: Context) -> list[Row]:
    """Time added by sampling memory, %"""
    memory = workload("memory", "gcc")
    return [*slowdown(context, "loads that miss", [memory, "gather"]),
            *slowdown(context, "two busy threads", [memory, "padded"]),
            *slowdown(context, "SQLite", [workload("sql", "gcc"), str(context.rows * SIZE_FACTOR)])]
