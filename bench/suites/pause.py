"""How long attaching and detaching hold a busy program up."""
import shutil
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import TypeAlias

from bench.context import Context
from bench.measure import BenchError
from bench.redis_load import REDIS, redis_under_load
from bench.running import Attachment, Running
from bench.table import Row
from bench.tracers import calls_in
from bench.workload_cache import workload

ENDLESS_ROWS = 1 << 30
STAY_S = 0.1
CONTROL = "no attach"

Pauses: TypeAlias = dict[str, float]  # in milliseconds


def visit(context: Context, pid: int, longest_ms: Callable[[], float]) -> Pauses:
    """`longest_ms` gives the longest hold-up that was noticed since it was last called."""
    trace = context.scratch / "pause.weft"
    longest_ms()
    time.sleep(STAY_S)
    pauses = {CONTROL: longest_ms()}
    with Attachment(context.weft_path, pid, ["-o", trace]) as recorder:
        pauses["attach, reported"] = recorder.await_attach()
        pauses["attach, noticed"] = longest_ms()
        time.sleep(STAY_S)
        longest_ms()
        pauses["detach, reported"] = recorder.detach()
        pauses["detach, noticed"] = longest_ms()
    if not calls_in(context.weft_path, trace).total():
        raise BenchError("weft recorded no call while it was attached")
    trace.unlink()
    return pauses


def visit_sqlite(context: Context) -> Pauses:
    program = workload("sql", "gcc", linked_with=["pause_watch"])
    with Running([program, str(ENDLESS_ROWS)]) as sql:
        pauses = visit(context, sql.pid, lambda: int(sql.ask().split()[1]) / 1e6)
        sql.finish()
    return pauses


def visit_redis(context: Context) -> Pauses:
    with redis_under_load(context.scratch) as load:
        return visit(context, load.server.pid, load.longest_wait_ms)


def rows_of(context: Context, name: str, one_visit: Callable[[Context], Mapping[str, float]],
            target: tuple[str, float] | None) -> list[Row]:
    rounds = defaultdict(list)
    for _ in range(context.rounds.quick):
        for measure, ms in one_visit(context).items():
            rounds[measure].append(ms)
    return [Row(f"{name}: {measure}", {"weft": max(ms), "median": statistics.median(ms)},
                None if measure == CONTROL else target) for measure, ms in rounds.items()]


def measure(context: Context) -> list[Row]:
    """The longest pause of all rounds, ms"""
    if not shutil.which(REDIS):
        raise BenchError("redis is missing: install the package redis-tools")
    return [*rows_of(context, "SQLite", visit_sqlite, ("<", 20)),
            *rows_of(context, "redis", visit_redis, None)]
