"""The time that recording adds to each call, by the program's stopwatch and by the wall clock."""
from bench.context import Context
from bench.measure import Timing, core_count, output_of
from bench.race import Race
from bench.table import Row, divided
from bench.tracers import Uftrace, Weft
from bench.workload_cache import workload

FLOOR_CALLS = 1000  # a Timing holds whole nanoseconds


def time_floor() -> Timing:
    ns = round(float(output_of([workload("floor", "gcc")])) * FLOOR_CALLS)
    return Timing(ns, ns)


def measure(race: Race, most_floors: float, most_of_uftrace: float | None) -> list[Row]:
    best = race.run("overhead", floor=time_floor)
    floor_ns = best["floor"].wall_ns / FLOOR_CALLS
    added = race.added(best)
    clocks = {
        "in the program": {name: t.program_ns / race.calls[name] for name, t in added.items()},
        "whole command": {name: t.wall_ns / race.calls[name] for name, t in added.items()},
    }
    rows = [Row("calls recorded, millions", divided(race.calls, 1e6))]
    for clock, ns in clocks.items():
        rows += [
            Row(f"{clock}, ns", ns),
            Row(f"{clock}, x the floor of {floor_ns:.1f} ns", divided(ns, floor_ns),
                ("<=", most_floors)),
            Row(f"{clock}, % of uftrace's", divided(ns, ns["uftrace"] / 100),
                ("<=", most_of_uftrace) if most_of_uftrace else None),
        ]
    return rows


def with_cores_to_spare(context: Context) -> list[Row]:
    """Added time per call, lossless, to disk"""
    race = Race(context, context.tracers, context.rows)
    return measure(race, most_floors=1.25, most_of_uftrace=30)


def with_every_core_busy(context: Context) -> list[Row]:
    """The same with one recording on each core"""
    race = Race(context, context.tracers, context.rows, copies=core_count())
    return measure(race, most_floors=2, most_of_uftrace=None)


def unmodified(context: Context) -> list[Row]:
    """Added time per call in gcc's plain build"""
    race = Race(context, [Weft(context.weft_path, "gcc"), Uftrace("gcc")], context.rows)
    return measure(race, most_floors=1.35, most_of_uftrace=30)


def with_few_functions(context: Context) -> list[Row]:
    """The plain build with -F fill -F run_query"""
    weft = Weft(context.weft_path, "gcc", functions=["fill", "run_query"])
    best = Race(context, [weft], context.rows).run("few")
    return [Row("in the program, x its untraced time",
                {"weft": best["weft"].program_ns / best["without weft"].program_ns}, ("<=", 1.02))]
