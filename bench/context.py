"""What a suite is given."""
import functools
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.measure import BenchError, Rounds
from bench.tracers import FlightRecorder, Tracer, Uftrace, Weft


@dataclass
class Context:
    weft_path: Path
    rows: int
    rounds: Rounds
    scratch: Path

    def folder(self, tracer: Tracer, copy: int = 0) -> Path:
        return self.scratch / f"{tracer.name}-{copy}"

    def works(self, peer: Tracer) -> bool:
        try:
            peer.record(1, [self.folder(peer)])
            peer.checked_calls(1, self.folder(peer))
        except (BenchError, OSError) as problem:
            print(f"{peer.name} is left out: {problem}", file=sys.stderr)
            return False
        finally:
            shutil.rmtree(self.folder(peer), ignore_errors=True)
        return True

    @functools.cached_property
    def weft(self) -> Weft:
        return Weft(self.weft_path, "xray")

    @functools.cached_property
    def uftrace(self) -> Uftrace:
        """Takes the padded build, as it crashes on the one with sleds."""
        return Uftrace("padded")

    @functools.cached_property
    def tracers(self) -> list[Tracer]:
        """Some targets are shares of uftrace's figures, so only XRay may be left out."""
        xray = FlightRecorder()
        return [self.weft, self.uftrace, *([xray] if self.works(xray) else [])]
