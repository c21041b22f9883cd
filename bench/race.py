"""Sets every tracer against its own untraced program."""
import shutil
from collections.abc import Callable, Mapping
from functools import partial

from bench.context import Context
from bench.measure import Timing
from bench.tracers import Tracer


class Race:
    def __init__(self, context: Context, rows: int, copies: int) -> None:
        self.context = context
        self.rows = rows
        self.copies = copies
        self.calls: dict[str, int] = {}

    def record(self, tracer: Tracer) -> Timing:
        """Traces go at once, so that writing one back to disk cannot slow the next contender."""
        folders = [self.context.folder(tracer, copy) for copy in range(self.copies)]
        timing = tracer.record(self.rows, folders)
        for folder in folders:
            # uftrace takes many seconds to read its trace, so peers are checked only once.
            if tracer is self.context.weft or tracer.name not in self.calls:
                self.calls[tracer.name] = tracer.checked_calls(self.rows, folder)
            shutil.rmtree(folder)
        return timing

    def contenders(self) -> dict[str, Callable[[], Timing]]:
        runs: dict[str, Callable[[], Timing]] = {}
        for tracer in self.context.tracers:
            runs[f"without {tracer.name}"] = partial(tracer.run_untraced, self.rows, self.copies)
            runs[tracer.name] = partial(self.record, tracer)
        return runs

    def added(self, best: Mapping[str, Timing]) -> dict[str, Timing]:
        """Return what each tracer added to its program's time."""
        return {name: best[name] - best[f"without {name}"] for name in self.calls}
