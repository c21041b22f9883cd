"""What a recording costs before the first call and after the last."""
from bench.context import Context
from bench.measure import best_of
from bench.race import Race
from bench.table import Row


def measure(context: Context) -> list[Row]:
    """Start-up and shut-down on SQLite"""
    race = Race(context, rows=1, copies=1)
    added = race.added(best_of(context.rounds, "startup", race.contenders()))
    return [Row("added to a run of one row, ms",
                {name: timing.wall_ns / 1e6 for name, timing in added.items()}, ("<", 100))]
