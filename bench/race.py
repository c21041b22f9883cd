"""Sets every tracer against its own untraced program."""
import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from bench.context import Context
from bench.measure import Timing, best_of
from bench.tracers import Tracer, Weft


class Race:
    def __init__(self, context: Context, tracers: Sequence[Tracer], rows: int,
                 copies: int = 1) -> None:
        self.context = context
        self.tracers = tracers
        self.rows = rows
        self.copies = copies
        self.calls: dict[str, int] = {}

    def record(self, tracer: Tracer) -> Timing:
        """Traces go at once, so that writing one back to disk cannot slow the next contender."""
        folders = [self.context.folder(tracer, copy) for copy in range(self.copies)]
        timing = tracer.record(self.rows, folders)
        for folder in folders:
            self.calls[tracer.name] = tracer.checked_calls(self.rows, folder)
            shutil.rmtree(folder)
        return timing

    def run(self, label: str, **more: Callable[[], Timing]) -> dict[str, Timing]:
        """Return the best time of each tracer, of "without TRACER" and of each of `more`."""
        runs = dict(more)
        for tracer in self.tracers:
            runs[f"without {tracer.name}"] = partial(tracer.run_untraced, self.rows, self.copies)
            runs[tracer.name] = partial(self.record, tracer)
        peers = [tracer.name for tracer in self.tracers if not isinstance(tracer, Weft)]
        return best_of(self.context.rounds, label, runs,
                       slow=[*peers, *(f"without {name}" for name in peers)])

    def added(self, best: Mapping[str, Timing]) -> dict[str, Timing]:
        """Return what each tracer added to its program's time."""
        return {name: best[name] - best[f"without {name}"] for name in self.calls}
