"""A suite is a function from a Context to rows, and its docstring is their title."""
from collections.abc import Callable

from bench.context import Context
from bench.suites import (cpu_share, diff, flight, kernel, mem, overhead, pause, planning, pt,
                          report, sampling, size, sql, startup, syscalls, view, xray)
from bench.table import Row

SUITES: dict[str, Callable[[Context], list[Row]]] = {
    "overhead": overhead.with_cores_to_spare,
    "busy": overhead.with_every_core_busy,
    "unmodified": overhead.unmodified,
    "few": overhead.with_few_functions,
    "planning": planning.measure,
    "size": size.measure,
    "report": report.measure,
    "startup": startup.measure,
    "syscalls": syscalls.recording,
    "live": syscalls.printing,
    "flight": flight.measure,
    "budget": cpu_share.within_budget,
    "idle": cpu_share.idle,
    "pause": pause.measure,
    "xray": xray.measure,
    "kernel": kernel.measure,
    "pt": pt.measure,
    "mem": mem.measure,
    "sampling": sampling.measure,
    "sql": sql.measure,
    "diff": diff.measure,
    "view": view.measure,
}
