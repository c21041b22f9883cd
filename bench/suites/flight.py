"""The time that the flight recorder adds to each call."""
from bench.context import Context
from bench.race import Race
from bench.suites.overhead import FLOOR_CALLS, time_floor
from bench.table import Row
from bench.tracers import WeftWithRing


def measure(context: Context) -> list[Row]:
    """Added time per call with --ring 4M"""
    race = Race(context, [WeftWithRing(context.weft_path, "xray", "4M")], context.rows)
    best = race.run("flight", floor=time_floor)
    floor_ns = best["floor"].wall_ns / FLOOR_CALLS
    added = race.added(best)["weft"]
    rows = []
    for clock, total_ns in {"in the program": added.program_ns,
                            "whole command": added.wall_ns}.items():
        ns = total_ns / race.calls["weft"]
        rows += [Row(f"{clock}, ns", {"weft": ns}),
                 Row(f"{clock}, x the floor of {floor_ns:.1f} ns", {"weft": ns / floor_ns},
                     ("<=", 1.1))]
    return rows
