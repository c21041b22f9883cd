"""The speed of `sql`, and how much of a trace it reads for a window."""
import json
import re
import shutil
from functools import partial
from pathlib import Path

from bench.context import Context
from bench.measure import BenchError, best_of, output_of, peak_memory_mb, timed
from bench.table import Row
from bench.tracers import Weft

GROUPED = "SELECT name, count(*) AS calls, sum(self_ns) FROM calls GROUP BY name"
SUMMED = "SELECT count(*), sum(duration_ns) FROM calls"
WINDOWS = 10


def percent_read(weft: Path, trace: Path, *arguments: str) -> float:
    """A shell's counts include those of the children that it has waited for."""
    output = output_of(["sh", "-ec", '"$@" >/dev/null; cat /proc/$$/io', "sh", weft, "sql",
                        *arguments, trace])
    return 100 * int(re.findall(r"rchar: (\d+)", output)[0]) / trace.stat().st_size


def window_rows(weft: Path, trace: Path) -> list[Row]:
    duration_ns = json.loads(output_of([weft, "info", "--format=json", trace]))["duration_ns"]
    starts = [duration_ns * number // WINDOWS for number in range(WINDOWS)]
    windows = [(start, start + duration_ns // 100) for start in starts]
    read = {
        "--from and --to": [percent_read(weft, trace, SUMMED, f"--from={start}ns", f"--to={end}ns")
                            for start, end in windows],
        "WHERE": [percent_read(weft, trace, f"{SUMMED} WHERE start_ns BETWEEN {start} AND {end}")
                  for start, end in windows],
    }
    return [Row(f"% read for 1% windows, with {how}", {"weft": sum(shares) / WINDOWS}, ("<=", 2))
            for how, shares in read.items()]


def measure(context: Context) -> list[Row]:
    """SQL"""
    weft, folder = context.weft_path, context.scratch / "sql"
    trace = folder / "trace.weft"
    tracer = Weft(weft, "xray", runs=3)
    tracer.record(context.rows, [folder])
    calls = tracer.checked_calls(context.rows, folder)
    command: list[str | Path] = [weft, "sql", "--format=json", GROUPED, trace]
    counted = sum(row["calls"] for row in json.loads(output_of(command))["rows"])
    if counted != calls:
        raise BenchError(f"sql has {counted} calls where report has {calls}")

    best = best_of(context.rounds, "sql", {"weft": partial(timed, command)}, slow=["weft"])
    rows = [
        Row("GROUP BY name, million rows a second", {"weft": calls / best["weft"].wall_ns * 1e3}),
        Row("peak memory, MB", {"weft": peak_memory_mb(command, context.scratch)}),
        *window_rows(weft, trace),
    ]
    shutil.rmtree(folder)
    return rows
