"""The speed and memory of `report`. A call is two events."""
import shutil
from functools import partial

from bench.context import Context
from bench.measure import best_of, peak_memory_mb, timed
from bench.table import Row, divided
from bench.tracers import Uftrace, Weft


def measure(context: Context) -> list[Row]:
    """Report"""
    recordings: dict[str, Weft | Uftrace] = {
        "weft": context.weft,
        "uftrace": context.uftrace,
        "large": Weft(context.weft_path, "xray", runs=10),
    }
    events, commands = {}, {}
    for name, tracer in recordings.items():
        folder = context.scratch / name
        tracer.record(context.rows, [folder])
        events[name] = 2 * tracer.checked_calls(context.rows, folder)
        commands[name] = tracer.report_command(folder)

    best = best_of(context.rounds, "report",
                   {name: partial(timed, command) for name, command in commands.items()},
                   slow=["uftrace", "large"])
    speed = {name: events[name] / best[name].wall_ns * 1e3 for name in commands}
    memory = {name: peak_memory_mb(command, context.scratch) for name, command in commands.items()}
    for name in recordings:
        shutil.rmtree(context.scratch / name)

    relative = divided(speed, speed["uftrace"])
    larger = f"at {events['large'] / events['weft']:.1f} times the size"
    large_speed, large_memory = relative.pop("large"), memory.pop("large")
    del speed["large"]
    return [
        Row("million events a second", speed),
        Row("x uftrace's speed", relative, (">=", 15)),
        Row("peak memory, MB", memory, ("<=", 128)),
        Row(f"{larger}, x uftrace's speed above", {"weft": large_speed}, (">=", 15)),
        Row(f"{larger}, peak memory, MB", {"weft": large_memory}, ("<=", 128)),
    ]
