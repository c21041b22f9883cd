"""What a recording costs before the first call and after the last."""
from bench.context import Context
from bench.race import Race
from bench.table import Row
from bench.tracers import Weft


def measure(context: Context) -> list[Row]:
    """Start-up and shut-down on SQLite"""
    race = Race(context, context.tracers, rows=1)
    added = race.added(race.run("startup"))
    by_default = Race(context, [Weft(context.weft_path, "xray", sources=None)], rows=1)
    with_kernel = by_default.added(by_default.run("startup"))
    return [Row(measure, {name: timing.wall_ns / 1e6 for name, timing in timings.items()},
                ("<", 100))
            for measure, timings in [("added to a run of one row, ms", added),
                                     ("the same with every default source, ms", with_kernel)]]
