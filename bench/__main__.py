"""Measures weft beside its peers, on SQLite. Fails if a call goes unrecorded, not on a miss."""
import argparse
import inspect
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.context import Context
from bench.measure import BenchError, Rounds, core_count
from bench.suites import SUITES
from bench.table import print_rows

BUILD = Path(__file__).resolve().parents[1] / "build"


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SUITES, default=list(SUITES),
                        metavar="SUITE", help=f"of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--rounds", type=positive, default=15,
                        help="take the best of this many (default: %(default)s)")
    parser.add_argument("--peer-rounds", type=positive, default=3,
                        help="the same for the other tracers (default: %(default)s)")
    parser.add_argument("--rows", type=positive, default=50000,
                        help="the size of the SQLite table (default: %(default)s)")
    parser.add_argument("--weft", type=Path, default=BUILD / "weft", help="the program to measure")
    parser.add_argument("--scratch", type=Path, default=BUILD,
                        help="where traces are written: a disk, not tmpfs (default: build)")
    return parser.parse_args()


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M)
    return (f"{model[1] if model else platform.machine()}, {core_count()} cores, "
            f"Linux {platform.release()}")


def run_suites(arguments: argparse.Namespace) -> None:
    print(describe_machine())
    rounds = Rounds(arguments.rounds, min(arguments.peer_rounds, arguments.rounds))
    print(f"SQLite with {arguments.rows:,} rows, best of {rounds.quick} interleaved rounds, "
          f"{rounds.slow} for peers")
    with tempfile.TemporaryDirectory(prefix="bench-", dir=arguments.scratch) as scratch:
        context = Context(arguments.weft.resolve(), arguments.rows, rounds,
                          Path(scratch).resolve())
        for name in arguments.only:
            print_rows(inspect.getdoc(SUITES[name]) or name, SUITES[name](context))
    print("\nEach of weft's recordings lost nothing, and holds the calls that it must.")


if __name__ == "__main__":
    try:
        run_suites(parse_arguments())
    except (BenchError, OSError, subprocess.CalledProcessError) as problem:
        sys.exit(f"bench: {problem}")
