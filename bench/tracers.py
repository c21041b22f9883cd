"""How each tracer records the SQLite workload and reads its own trace."""
import functools
import json
import shutil
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bench import callgrind
from bench.measure import BenchError, Command, Timing, output_of, timed_together
from bench.workload_cache import cached, workload


@functools.cache
def judged_calls(build: str, rows: int) -> Counter[str]:
    """Return callgrind's count of the calls of each function."""
    program = workload("sql", build)

    def count(path: Path) -> None:
        path.write_text(json.dumps(callgrind.count_calls(program, [str(rows)])))

    inputs = [str(program), str(rows), Path(callgrind.__file__).read_text()]
    return Counter(json.loads(cached(f"sql.{rows}.callgrind.json", inputs, count).read_text()))


def calls_in(weft: Path, trace: Path) -> Counter[str]:
    calls: Counter[str] = Counter()
    for row in json.loads(output_of([weft, "report", "--format=json", trace]))["functions"]:
        calls[row["name"]] += row["calls"]
    return calls


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


class Tracer(ABC):
    """Each recording has a folder to itself."""

    name: str
    program: Path

    @abstractmethod
    def record_command(self, rows: int, folder: Path) -> Command:
        """Return the command that records the workload into the folder."""

    @abstractmethod
    def checked_calls(self, rows: int, folder: Path) -> int:
        """Return how many calls the recording holds, or raise BenchError if it lacks any."""

    def record(self, rows: int, folders: Sequence[Path]) -> Timing:
        """Record once into each folder, all at the same time."""
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        return timed_together([self.record_command(rows, folder) for folder in folders])

    def run_untraced(self, rows: int, copies: int) -> Timing:
        return timed_together([[self.program, str(rows)]] * copies)


class Weft(Tracer):
    """Traces `functions`, or else all. With `runs`, one recording holds that many in a row."""

    name = "weft"

    def __init__(self, path: Path, build: str, functions: Sequence[str] = (),
                 runs: int = 1, sources: str | None = "functions",
                 options: Sequence[str] = ()) -> None:
        self.path = path
        self.build = build
        self.program = workload("sql", build)
        self.functions = functions
        self.runs = runs
        self.sources = sources
        self.options = options

    def record_command(self, rows: int, folder: Path) -> Command:
        # The shell that repeats the program is not to be traced.
        functions = self.functions or ["*"] * (self.runs > 1)
        choice = [f"-F{name}@{self.program.name}" for name in functions]
        repeat = ["sh", "-ec", '"$@";' * self.runs, "sh"] if self.runs > 1 else []
        sources = ["--sources", self.sources] if self.sources else []
        return [self.path, "record", *sources, *choice, *self.options, "-o", folder / "trace.weft",
                "--", *repeat, self.program, str(rows)]

    def report_command(self, folder: Path) -> Command:
        return [self.path, "report", folder / "trace.weft"]

    def lossless_calls(self, trace: Path) -> Counter[str]:
        info = json.loads(output_of([self.path, "info", "--format=json", trace]))
        if info["lost"] or not info["complete"]:
            raise BenchError(f"weft lost {info['lost']} events; complete: {info['complete']}")
        return calls_in(self.path, trace)

    def checked_calls(self, rows: int, folder: Path) -> int:
        calls = self.lossless_calls(folder / "trace.weft")
        judged = judged_calls(self.build, rows)
        for name in {*calls, *(self.functions or judged)} - callgrind.runtime_symbols():
            if calls[name] != judged[name] * self.runs:
                raise BenchError(f"weft has {calls[name]} calls of {name} where callgrind counts "
                                 f"{judged[name] * self.runs}")
        return calls.total()


class WeftWithRing(Weft):
    """Its one snapshot, at the end of main, shows that it recorded to the last."""

    def __init__(self, path: Path, build: str, size: str) -> None:
        super().__init__(path, build, options=["--ring", size, "--snapshot-on", "main>1us"])

    def checked_calls(self, rows: int, folder: Path) -> int:
        if self.lossless_calls(folder / "trace.1.weft")["sqlite3_close"] != 1:
            raise BenchError("weft's snapshot lacks the call of sqlite3_close")
        return judged_calls(self.build, rows).total()


class Uftrace(Tracer):
    name = "uftrace"

    def __init__(self, build: str) -> None:
        self.program = workload("sql", build)
        self.calls_by_rows: dict[int, int] = {}

    def record_command(self, rows: int, folder: Path) -> Command:
        return ["uftrace", "record", "-P", ".", "--no-libcall", "--no-event", "-d", folder / "data",
                self.program, str(rows)]

    def report_command(self, folder: Path) -> Command:
        return ["uftrace", "report", "--no-pager", "-d", folder / "data"]

    def checked_calls(self, rows: int, folder: Path) -> int:
        """Reading a trace takes uftrace many seconds, so only the first of each size is read."""
        if rows not in self.calls_by_rows:
            self.calls_by_rows[rows] = self.count_calls(rows, folder)
        return self.calls_by_rows[rows]

    def count_calls(self, rows: int, folder: Path) -> int:
        """It leaves some functions out, so only one function's count is checked."""
        lines = output_of([*self.report_command(folder), "-f", "call"]).splitlines()
        counts = [(words[1], int(words[0])) for words in map(str.split, lines)
                  if words and words[0].isdigit()]
        if rows and ("sqlite3_bind_int", rows) not in counts:
            raise BenchError(f"uftrace does not have {rows} calls of sqlite3_bind_int")
        return sum(count for _, count in counts)


class FlightRecorder(Tracer):
    """XRay's own runtime. It writes only at exit, so its buffers must hold the whole run."""

    name = "XRay"
    BYTES_PER_CALL = 16
    BUFFER_SIZE = 1 << 20

    def __init__(self) -> None:
        self.program = workload("sql", "xray", linked_with=["flight_recorder"])

    def calls(self, rows: int) -> int:
        return judged_calls("xray", rows).total()

    def record_command(self, rows: int, folder: Path) -> Command:
        buffers = self.calls(rows) * self.BYTES_PER_CALL * 5 // 4 // self.BUFFER_SIZE + 2
        return ["env", f"XRAY_OPTIONS=xray_logfile_base='{folder}/'",
                f"XRAY_FDR_OPTIONS=buffer_size={self.BUFFER_SIZE} buffer_max={buffers} "
                "func_duration_threshold_us=0 grace_period_ms=0", self.program, str(rows)]

    def checked_calls(self, rows: int, folder: Path) -> int:
        if size_of(folder) < self.calls(rows) * self.BYTES_PER_CALL:
            raise BenchError("XRay's log is too small to hold every call")
        return self.calls(rows)

    def run_untraced(self, rows: int, copies: int) -> Timing:
        return timed_together([[workload("sql", "xray"), str(rows)]] * copies)
