"""How each tracer records the SQLite workload and reads its own trace."""
import json
import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from bench import callgrind
from bench.measure import BenchError, Command, Timing, output_of, timed_together
from bench.workload_cache import cached, workload


def judged_calls(rows: int) -> int:
    """Return callgrind's count of all calls in the build with sleds."""
    program = workload("sql", "xray")

    def count(path: Path) -> None:
        path.write_text(str(callgrind.count_calls(program, [str(rows)]).total()))

    inputs = [str(program), str(rows), Path(callgrind.__file__).read_text()]
    return int(cached(f"sql.{rows}.callgrind", inputs, count).read_text())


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
    name = "weft"

    def __init__(self, path: Path) -> None:
        self.path = path
        self.program = workload("sql", "xray")

    def record_command(self, rows: int, folder: Path) -> Command:
        return [self.path, "record", "--sources", "functions", "-o", folder / "trace.weft", "--",
                self.program, str(rows)]

    def report_command(self, folder: Path) -> Command:
        return [self.path, "report", folder / "trace.weft"]

    def checked_calls(self, rows: int, folder: Path) -> int:
        info = json.loads(output_of([self.path, "info", "--format=json", folder / "trace.weft"]))
        if info["lost"] or not info["complete"]:
            raise BenchError(f"weft lost {info['lost']} events; complete: {info['complete']}")
        report = json.loads(output_of([*self.report_command(folder), "--format=json"]))
        calls: int = sum(row["calls"] for row in report["functions"])
        if calls != judged_calls(rows):
            raise BenchError(f"weft has {calls} calls where callgrind counts {judged_calls(rows)}")
        return calls


class Uftrace(Tracer):
    """Takes the padded build, as it crashes on the one with sleds."""

    name = "uftrace"

    def __init__(self) -> None:
        self.program = workload("sql", "padded")

    def record_command(self, rows: int, folder: Path) -> Command:
        return ["uftrace", "record", "-P", ".", "--no-libcall", "--no-event", "-d", folder / "data",
                self.program, str(rows)]

    def report_command(self, folder: Path) -> Command:
        return ["uftrace", "report", "--no-pager", "-d", folder / "data"]

    def checked_calls(self, rows: int, folder: Path) -> int:
        """gcc inlines differently, so only one function's count is known beforehand."""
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

    def record_command(self, rows: int, folder: Path) -> Command:
        buffers = judged_calls(rows) * self.BYTES_PER_CALL * 5 // 4 // self.BUFFER_SIZE + 2
        return ["env", f"XRAY_OPTIONS=xray_logfile_base='{folder}/'",
                f"XRAY_FDR_OPTIONS=buffer_size={self.BUFFER_SIZE} buffer_max={buffers} "
                "func_duration_threshold_us=0 grace_period_ms=0", self.program, str(rows)]

    def checked_calls(self, rows: int, folder: Path) -> int:
        if size_of(folder) < judged_calls(rows) * self.BYTES_PER_CALL:
            raise BenchError("XRay's log is too small to hold every call")
        return judged_calls(rows)

    def run_untraced(self, rows: int, copies: int) -> Timing:
        return timed_together([[workload("sql", "xray"), str(rows)]] * copies)
