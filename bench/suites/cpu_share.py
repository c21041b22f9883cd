"""CPU time, the recorder's included, over that of the untraced program.

Both run at once on one core, so that whatever slows the machine slows them alike.
"""
import contextlib
import os
import re
import shutil
import statistics
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench.context import Context
from bench.measure import BenchError, Command, output_of
from bench.running import Attachment, Running, cpu_seconds_so_far
from bench.table import Row
from bench.tracers import Tracer, Weft, calls_in
from bench.workload_cache import workload

SIZE_FACTOR = 60  # three million rows by default
QUERIES = 201


class Contender(Running):
    def __init__(self, command: Command) -> None:
        core = max(os.sched_getaffinity(0))
        super().__init__(["taskset", "--cpu-list", str(core), *command], stderr=subprocess.STDOUT)
        self.program_pid = self.pid
        self.uncounted_s = 0.0

    def await_program(self) -> None:
        self.program_pid = int(self.expect(r"^waiting (\d+)")[1])

    def go_ahead(self) -> None:
        self.uncounted_s = sum(map(cpu_seconds_so_far, {self.pid, self.program_pid}))
        self.tell()

    def outcome(self) -> tuple[str, float]:
        """Return the workload's result, and the CPU time of the command and its children."""
        _, status, usage = os.wait4(self.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        result = re.search(r"^result (\S+)", self.finish(), re.M)
        if not result:
            raise BenchError(f"the workload gave no result:\n{self.heard}")
        return result[1], usage.ru_utime + usage.ru_stime - self.uncounted_s


def ratio_of(traced: Contender, untraced: Contender) -> float:
    (result, traced_s), (right_result, untraced_s) = traced.outcome(), untraced.outcome()
    if result != right_result:
        raise BenchError(f"the workload's result is {result}, and untraced {right_result}")
    return traced_s / untraced_s


def median_of(context: Context, measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(context.rounds.slow))


@contextlib.contextmanager
def new_folder(context: Context) -> Iterator[Path]:
    folder = context.scratch / "cpu-share"
    folder.mkdir()
    yield folder
    shutil.rmtree(folder)


def whole_command(context: Context, tracer: Tracer, rows: int) -> float:
    with (new_folder(context) as folder,
          Contender(tracer.record_command(rows, folder)) as traced,
          Contender([tracer.program, str(rows)]) as untraced):
        ratio = ratio_of(traced, untraced)
        if not isinstance(tracer, Weft):
            tracer.checked_calls(rows, folder)
        elif (queries := calls_in(tracer.path, folder / "trace.weft")["run_query"]) != QUERIES:
            raise BenchError(f"weft has {queries} of {QUERIES} calls of run_query")
    return ratio


def within_budget(context: Context) -> list[Row]:
    """CPU time with --budget 10, x untraced"""
    size = context.rows * SIZE_FACTOR
    rows = []
    for build, label in {"gcc": "the plain build", "xray": "with sleds"}.items():
        weft = Weft(context.weft_path, build, sources=None, options=["--budget", "10"])
        ratio = median_of(context, partial(whole_command, context, weft, size))
        rows.append(Row(f"{size:,} rows, {label}", {"weft": ratio}, ("<=", 1.15)))
    peer = median_of(context, partial(whole_command, context, context.uftrace, context.rows))
    return [*rows, Row(f"{context.rows:,} rows, every call", {"uftrace": peer})]


def after_switch(context: Context, launcher: Command, switch: Callable[[int], object]) -> float:
    """Only what follows `switch(PID)` counts."""
    command: Command = [workload("sql", "gcc", linked_with=["go_ahead"]),
                        str(context.rows * SIZE_FACTOR)]
    with Contender([*launcher, *command]) as traced, Contender(command) as untraced:
        traced.await_program()
        untraced.await_program()
        switch(traced.program_pid)
        traced.go_ahead()
        untraced.go_ahead()
        return ratio_of(traced, untraced)


def disabled(context: Context) -> float:
    with new_folder(context) as folder:
        trace = folder / "trace.weft"
        ratio = after_switch(context, [context.weft_path, "record", "-o", trace, "--"],
                             lambda pid: output_of([context.weft_path, "ctl", str(pid), "disable"]))
        if calls_in(context.weft_path, trace)["run_query"]:
            raise BenchError("weft recorded calls while it was disabled")
    return ratio


def detached(context: Context) -> float:
    def visit(pid: int) -> None:
        with (new_folder(context) as folder,
              Attachment(context.weft_path, pid, ["-o", folder / "trace.weft"]) as recorder):
            recorder.await_attach()
            recorder.detach()

    return after_switch(context, [], visit)


def idle(context: Context) -> list[Row]:
    """CPU time when switched off, x untraced"""
    noise = median_of(context, partial(after_switch, context, [], lambda _: None))
    return [Row("disabled by weft ctl", {"weft": median_of(context, partial(disabled, context))},
                ("<=", 1.01)),
            Row("after an attach and a detach",
                {"weft": median_of(context, partial(detached, context))}, ("<=", 1.01)),
            Row("never traced, as a control", {"weft": noise})]
