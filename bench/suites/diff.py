"""How often `weft diff` is right about single runs of a tenth of a second."""
import json
from pathlib import Path

from bench.context import Context
from bench.measure import output_of
from bench.table import Row
from bench.workload_cache import workload

KINDS = ["multiply", "sort", "format", "chase"]  # as regress.c numbers them
STEPS = 2000
TRIES = 40


def record(context: Context, name: str, *planted: str) -> Path:
    trace = context.scratch / f"{name}.weft"
    output_of([context.weft_path, "record", "-o", trace, "--", workload("regress", "gcc"),
               str(STEPS), *planted])
    return trace


def verdicts(context: Context, old: Path, new: Path) -> dict[str, str]:
    answer = json.loads(output_of([context.weft_path, "diff", "--format=json", old, new]))
    return {row["name"]: row["verdict"] for row in answer["functions"]}


def measure(context: Context) -> list[Row]:
    """Right answers of diff, %"""
    found = dict.fromkeys(KINDS, 0)
    quiet = quiet_but_for_memory = 0
    for _ in range(TRIES):
        old = record(context, "old")
        alarms = verdicts(context, old, record(context, "again"))
        quiet += not alarms
        quiet_but_for_memory += set(alarms) <= {"chase"}
        for number, kind in enumerate(KINDS):
            changes = verdicts(context, old, record(context, "new", str(number)))
            found[kind] += changes.get(kind) == "slower"
    counts = {f"a fifth more work in {kind} is found": count for kind, count in found.items()}
    counts |= {"a second run is no change": quiet,
               "  apart from chase, which waits for memory": quiet_but_for_memory}
    return [Row(label, {"weft": 100 * count / TRIES}) for label, count in counts.items()]
