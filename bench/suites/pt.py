"""Decoding Intel PT, on streams that the generator makes of SQLite."""
import resource
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from bench.context import Context
from bench.measure import (BenchError, Command, Rounds, Timing, best_of, core_count, output_of,
                           peak_memory_mb)
from bench.pt import judges
from bench.pt.options import Options
from bench.pt.recording import Recording
from bench.pt.user import generate_cached
from bench.table import Row, divided
from bench.workload_cache import workload

ROWS = 30_000
LEAST_BYTES = 20e6


def cpu_ns() -> int:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return int((usage.ru_utime + usage.ru_stime) * 1e9)


def runner(command: Command) -> Callable[[], Timing]:
    """The second time is that on all CPUs. The output goes nowhere."""
    def run() -> Timing:
        start, used = time.monotonic_ns(), cpu_ns()
        output_of(["sh", "-c", 'exec "$@" >/dev/null', "sh", *command])
        return Timing(time.monotonic_ns() - start, cpu_ns() - used)
    return run


def stream_of(rows: int, cyc: bool = False) -> Recording:
    recording = generate_cached([workload("sql", "gcc"), str(rows)],
                                Options(keep_addresses=False, interrupt_every=1_000_000, cyc=cyc))
    if recording.size < LEAST_BYTES:
        raise BenchError(f"a stream of {recording.size} bytes is too short to judge by")
    return recording


def importing(context: Context, recording: Recording, *options: str) -> list[str | Path]:
    return [context.weft_path, "import", recording.perf_data, "-o", context.scratch / "pt.weft",
            *options]


def speeds(recording: Recording, best: Mapping[str, Timing], **names: str) -> dict[str, float]:
    return {column: recording.count / best[name].program_ns * 1e3 for column, name in names.items()}


def on_cores(context: Context, recording: Recording) -> dict[str, Callable[[], Timing]]:
    return {"all cores": runner(importing(context, recording, "--jobs", "2")),
            "one core": runner(importing(context, recording, "--jobs", "1"))}


def scaling(label: str, best: Mapping[str, Timing]) -> list[Row]:
    gain = best["one core"].wall_ns / best["all cores"].wall_ns
    return [Row(label, {"weft": gain}, (">=", 1.7))] if core_count() > 1 else []


def compare(context: Context, recording: Recording, label: str) -> list[Row]:
    decoding: Command = [
        context.weft_path.parent / "bench/pt_flow", "count", recording.perf_data]
    stream, = recording.streams
    if int(output_of(decoding)) != recording.count:
        raise BenchError(f"weft decodes other than the {recording.count} instructions that ran")
    best = best_of(context.rounds, "pt", {
        **on_cores(context, recording),
        "decoding": runner(decoding),
        "libipt": runner(judges.libipt_command("blocks", recording, stream)),
        "perf": runner(judges.perf_command(recording, "--itrace=cr")),
    }, slow=["libipt", "perf"])
    whole = speeds(recording, best, weft="all cores", perf="perf")
    alone = speeds(recording, best, weft="decoding", libipt="libipt")
    rows = [
        Row(f"{label}: the stream, MB", {"weft": recording.size / 1e6}),
        Row("to a trace, million instructions a CPU second", whole),
        Row("to a trace, x perf's speed", divided(whole, whole["perf"]), (">=", 15)),
        Row("decoding alone, the same", alone),
        Row("decoding alone, x libipt's speed", divided(alone, alone["libipt"]), (">=", 5)),
    ]
    return rows + scaling("two cores, x one", best)


def measure(context: Context) -> list[Row]:
    """Intel PT of SQLite"""
    usual, large = stream_of(ROWS), stream_of(10 * ROWS)
    rows = compare(context, usual, "MTC") + compare(context, stream_of(ROWS, cyc=True), "CYC")
    memory = [peak_memory_mb(importing(context, each), context.scratch) for each in (usual, large)]
    few = Rounds(context.rounds.slow, context.rounds.slow)
    return rows + [
        *scaling(f"two cores, x one, on {large.size / 1e6:.0f} MB",
                 best_of(few, "pt", on_cores(context, large))),
        Row("peak memory, MB", {"weft": memory[0]}),
        Row(f"at {large.size / usual.size:.1f} times the size, x that",
            {"weft": memory[1] / memory[0]}, ("<=", 1.25)),
    ]
