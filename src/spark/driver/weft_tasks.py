"""What runs on the executors: weft itself, on one trace or on one part of it."""
import functools
import importlib.util
import json
import os
import shutil
import socket
import subprocess
import tempfile
import zlib
from dataclasses import dataclass, field
from typing import IO, Any, Iterable, Iterator, Optional, Sequence

from weft_answer import Failure

BATCH_ROWS = 16384


@dataclass(frozen=True)
class Trace:
    path: str  # as typed
    size: int  # as the driver sees it


@dataclass
class Survey:
    """What reading the whole of a trace has shown."""

    trace: Trace
    messages: list[str]
    is_readable: bool
    is_complete: bool = False
    counts: dict[str, int] = field(default_factory=dict)  # named as by `weft info`
    asides: list[str] = field(default_factory=list)  # such as that a pattern matches nothing


@dataclass(frozen=True)
class Part:
    survey: Survey
    number: int  # from 1
    count: int


@dataclass(frozen=True)
class Slice:
    """Some chunks of a partition of the result, and what identifies the whole."""

    chunks: list[bytes]
    total: int
    checksum: int


def is_version(program: str, version: str) -> bool:
    try:
        answer = subprocess.run([program, "--version"], capture_output=True, check=False)
    except OSError:
        return False
    return answer.stdout.split() == [b"weft", version.encode()]


@functools.lru_cache(maxsize=None)
def find_weft(drivers_own: str, version: str) -> str:
    for program in (drivers_own, shutil.which("weft")):
        if program and is_version(program, version):
            return os.path.abspath(program)
    raise Failure(f"the Spark worker on {socket.gethostname()} has no weft {version} that runs",
                  f"install it on every worker, as {drivers_own} or in the worker's PATH")


def messages_in(stderr: bytes) -> list[str]:
    """Return weft's messages, without their remedies, which are indented."""
    lines = stderr.decode(errors="replace").split("\n")
    return [line.removeprefix("weft: ") for line in lines if line and not line.startswith(" ")]


def is_warning(message: str) -> bool:
    return message.startswith("warning: ")


@dataclass(frozen=True)
class Decoder:
    program: str
    version: str
    folder: str  # the driver's, from which relative paths start
    options: Sequence[str]

    def check_visible(self, trace: Trace) -> None:
        path = os.path.join(self.folder, trace.path)
        worker = f"the Spark worker on {socket.gethostname()}"
        try:
            with open(path, "rb") as file:
                size = os.fstat(file.fileno()).st_size
        except OSError as error:
            raise Failure(f"{worker} cannot read {path}: {error.strerror}",
                          "every worker must see the traces at the same paths, and its user must "
                          "be allowed to read them") from None
        if size != trace.size:
            raise Failure(f"{path} has {trace.size} bytes here, and {size} for {worker}",
                          "keep the traces on shared storage, and let their recordings end first")

    def run(self, arguments: Sequence[str], trace: Trace, out: IO[bytes]) -> tuple[int, list[str]]:
        """Return the exit status and the messages. `out` is ready to be read afterwards."""
        self.check_visible(trace)
        result = subprocess.run(
            [find_weft(self.program, self.version), *arguments, "--", trace.path],
            cwd=None if os.path.isabs(trace.path) else self.folder,
            stdin=subprocess.DEVNULL, stdout=out, stderr=subprocess.PIPE, check=False)
        out.seek(0)
        return result.returncode, messages_in(result.stderr)

    def survey(self, trace: Trace) -> Survey:
        """Check every chunk, as a query may stop early and would then miss some damage."""
        if not importlib.util.find_spec("pyarrow"):
            raise Failure(f"the Spark worker on {socket.gethostname()} has no pyarrow",
                          "install it for the workers' Python, or name another in PYSPARK_PYTHON")
        with scratch_file() as facts, scratch_file() as unused:
            # The smallest of tables brings out what weft has to say of the options.
            status, of_options = self.export("threads", "1/1", trace, unused)
            if status:
                return Survey(trace, of_options[-1:] or [ended_badly(trace, status)], False)
            status, messages = self.run(["info", "--format", "json"], trace, facts)
            if status:
                return Survey(trace, messages[-1:] or [ended_badly(trace, status)], False)
            info = json.load(facts)
        more = [text for text in of_options if text not in messages]
        return Survey(trace, messages + [text for text in more if is_warning(text)], True,
                      info["complete"], {key: n for key, n in info.items() if type(n) is int},
                      [text for text in more if not is_warning(text)])

    def export(self, table: str, part: str, trace: Trace, out: IO[bytes]) -> tuple[int, list[str]]:
        return self.run(["export", "--format", "parquet", "--table", table, "--part", part,
                         *self.options], trace, out)

    def decode(self, table: str, columns: list[str], part: Part) -> Iterator[Any]:
        """Yield Arrow batches. Parquet is read from its end, so the part goes through a file."""
        import pyarrow.parquet  # type: ignore[import]

        survey, trace = part.survey, part.survey.trace
        with scratch_file() as out:
            status, messages = self.export(table, f"{part.number}/{part.count}", trace, out)
            if status:
                raise Failure(f"cannot decode {trace.path}: {messages[-1]}" if messages
                              else ended_badly(trace, status))
            # Storage that falters looks like damage. Spark tries a task that fails again.
            news = [text for text in messages if is_warning(text) and text not in survey.messages]
            if news and survey.is_complete:
                raise Failure(f"{trace.path} was sound as the query began, but now: {news[0]}")
            yield from pyarrow.parquet.ParquetFile(out).iter_batches(BATCH_ROWS, columns=columns,
                                                                     use_threads=False)


def ended_badly(trace: Trace, status: int) -> str:
    how = f"signal {-status}" if status < 0 else f"status {status}"
    return f"weft ended with {how} on {socket.gethostname()} while it read {trace.path}"


def scratch_file() -> IO[bytes]:
    """Return a file that has no name, where the worker keeps Spark's own."""
    folder: Optional[str] = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or None
    return tempfile.TemporaryFile(dir=folder)


def slice_of(chunks: Iterable[bytes], wanted: range) -> list[Slice]:
    kept, total, checksum = [], 0, 0
    for chunk in chunks:
        if total in wanted:
            kept.append(chunk)
        total += 1
        checksum = zlib.crc32(chunk, checksum)
    return [Slice(kept, total, checksum)]
