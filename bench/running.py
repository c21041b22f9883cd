"""Programs that keep running while we talk to them, and weft attached to one. Tests use it too."""
import contextlib
import os
import re
import select
import signal
import subprocess
import time
from pathlib import Path
from typing import IO, Any, Self

from bench.measure import BenchError, Command

PATIENCE_S = 60


class Running:
    """A command in a session of its own, all of which ends with the `with` block."""

    def __init__(self, command: Command, **options: Any) -> None:
        self.name = Path(command[0]).name
        self.heard = ""
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        bufsize=0, start_new_session=True, **options)
        self.pid = self.process.pid
        assert self.process.stdin and self.process.stdout
        self.input: IO[bytes] = self.process.stdin
        self.output: IO[bytes] = self.process.stdout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.returncode is None:  # or else its number may be another's by now
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self.process.__exit__(None, None, None)

    def read_line(self) -> str:
        """Return the next line, or nothing at the end."""
        line = b""
        while not line.endswith(b"\n"):
            if not select.select([self.output], [], [], PATIENCE_S)[0]:
                raise BenchError(f"{self.name} has been silent for {PATIENCE_S} s:\n{self.heard}")
            if not (byte := self.output.read(1)):
                break
            line += byte
        self.heard += line.decode(errors="replace")
        return line.decode(errors="replace")

    def expect(self, pattern: str) -> re.Match[str]:
        """Read on to a line that matches."""
        while line := self.read_line():
            if match := re.search(pattern, line):
                return match
        raise BenchError(f"{self.name} exited with {self.process.wait(PATIENCE_S)} before it said "
                         f"'{pattern}':\n{self.heard[-2000:]}")

    def tell(self, line: str = "") -> None:
        with contextlib.suppress(BrokenPipeError):  # the next read tells how it ended
            self.input.write(f"{line}\n".encode())

    def ask(self, line: str = "") -> str:
        self.tell(line)
        return self.expect(".+")[0]

    def read_to_end(self) -> str:
        self.input.close()
        return "".join(iter(self.read_line, ""))

    def finish(self, status: int = 0) -> str:
        """Close its input, check how it exits, and return the rest of its output."""
        rest = self.read_to_end()
        if self.process.wait(PATIENCE_S) != status:
            raise BenchError(f"{self.name} exited with {self.process.returncode}:\n"
                             f"{self.heard[-2000:]}")
        return rest


class Attachment(Running):
    """`weft record -p`, whose methods return the pause that it reports, in milliseconds."""

    def __init__(self, weft: Path, pid: int, options: Command, **popen_options: Any) -> None:
        super().__init__([weft, "record", *options, "-p", str(pid)], stderr=subprocess.STDOUT,
                         **popen_options)

    def await_attach(self) -> float:
        return float(self.expect(r"^weft: attached to .* ([\d.]+) ms")[1])

    def await_detach(self) -> float:
        pause_ms = float(self.expect(r"^weft: detached from .* ([\d.]+) ms")[1])
        self.finish()
        return pause_ms

    def detach(self, number: int = signal.SIGINT) -> float:
        self.process.send_signal(number)
        return self.await_detach()


def cpu_seconds_so_far(pid: int) -> float:
    process_clock = ~pid << 3 | 2  # as clock_getcpuclockid(3) makes it
    return time.clock_gettime(process_clock)
