"""The size of a recording, with all that the tracer writes beside the events."""
import shutil

from bench.context import Context
from bench.table import Row
from bench.tracers import size_of


def measure(context: Context) -> list[Row]:
    """File size"""
    per_call = {}
    for tracer in context.tracers:
        folder = context.folder(tracer)
        tracer.record(context.rows, [folder])
        per_call[tracer.name] = size_of(folder) / tracer.checked_calls(context.rows, folder)
        shutil.rmtree(folder)
    return [Row("bytes a call", per_call, ("<=", 2))]
