"""What a recording costs before the first call and after the last."""
from bench.context import Context
from bench.race import Race
from bench.table import Row


def measure(context: Context) -> list[Row]:
    """Start-up and shut-down on SQLite"""
    race = Race(context, context.tracers, rows=1)
    added = race.added(race.run("startup"))
    return [Row("added to a run of one row, ms",
                {name: timing.wall_ns / 1e6 for name, timing in added.items()}, ("<", 100))]
