"""From Arm SPE to a report, on made-up accesses to SQLite's code and data."""
import json
import re
from functools import partial

from bench import spe
from bench.context import Context
from bench.measure import BenchError, Command, Timing, best_of, output_of, peak_memory_mb, timed
from bench.table import Row
from bench.workload_cache import workload

RECORDS_A_ROW = 20


def timed_in_turn(commands: list[Command]) -> Timing:
    return Timing(sum(timed(command).wall_ns for command in commands), 0)


def require(count: int, tool: str, found: int) -> None:
    if found != count:
        raise BenchError(f"{tool} counts {found} where the recording has {count}")


def count_in(report: Command, label: str) -> int:
    match = re.search(rf"{label}\s*:\s*(\d+)", output_of(report))
    return int(match[1]) if match else 0


def measure(context: Context) -> list[Row]:
    """Memory"""
    data, trace = context.scratch / "spe.data", context.scratch / "spe.weft"
    records = context.rows * RECORDS_A_ROW
    truth = spe.generate(data, workload("sql", "gcc"), records)
    accesses = sum(truth.accesses.values())
    commands: dict[str, list[Command]] = {
        "weft": [[context.weft_path, "import", data, "-o", trace],
                 [context.weft_path, "mem", trace]],
        "perf mem": [["perf", "mem", "report", "-i", data, "--sort", "mem,sym", "--stdio"]],
        "perf c2c": [["perf", "c2c", "report", "-i", data, "--stdio"]],
    }
    best = best_of(context.rounds, "mem",
                   {name: partial(timed_in_turn, each) for name, each in commands.items()},
                   slow=["perf mem", "perf c2c"])
    memory = {name: max(peak_memory_mb(command, context.scratch) for command in each)
              for name, each in commands.items()}
    require(accesses, "weft",
            json.loads(output_of([context.weft_path, "mem", "--format", "json", trace]))["samples"])
    require(accesses, "perf c2c", count_in(commands["perf c2c"][0], "Total records"))
    require(truth.latency_sum, "perf mem",
            count_in(commands["perf mem"][0], "event 'memory'\n# Total weight"))

    speed = {name: records / best[name].wall_ns * 1e3 for name in commands}
    return [
        Row(f"million records a second, of {records:,}", speed),
        *(Row(f"x {peer}'s speed", {"weft": speed["weft"] / speed[peer]}, (">=", 10))
          for peer in ("perf mem", "perf c2c")),
        Row("peak memory, MB", memory, ("<", 200)),
    ]
