"""Counts a program's calls with callgrind, which owes nothing to weft or to sleds.

Callgrind sees a call in every arrival at a symbol. Two kinds are not calls to weft, and are told
apart by their addresses: a jump to a cold part, and a direct jump back to a function's own entry.
"""
import functools
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.binutils import Symbol, instructions, symbols
from bench.builds import BUILDS

COLD_SUFFIX = re.compile(r"\.cold(\.\d+)?$")


@dataclass(frozen=True)
class Edge:
    source: int | None  # None if it is in another file
    target: int
    name: str
    count: int


@functools.cache
def runtime_symbols() -> set[str]:
    """Return the names that the C and XRay runtimes bring to every program, also demangled."""
    with tempfile.TemporaryDirectory() as folder:
        empty = Path(folder, "empty")
        subprocess.run([*BUILDS["xray"].command(), "-xc", "-", "-o", empty],
                       input=b"int main(void) { return 0; }", check=True)
        names = {symbol.name for symbol in symbols(empty)} - {"main"}
    demangled = subprocess.check_output(["c++filt"], input="\n".join(names), text=True)
    return names | set(demangled.splitlines())


def read_profile(profile: Path, program: Path) -> Iterator[Edge]:
    """Yield the edges into `program`. A callee's object is its caller's unless `cob` is given."""
    names: dict[str, str] = {}
    with profile.open() as lines:
        for line in lines:
            key, _, value = line.rstrip("\n").partition("=")
            if key in ("ob", "cob", "cfn"):
                names[key] = value
            elif key == "calls" and names.pop("cob", names["ob"]) == str(program):
                count, target = value.split()
                source = int(next(lines).split()[0], 16)
                yield Edge(source if names["ob"] == str(program) else None, int(target, 16),
                           names["cfn"], int(count))


def find_edges(program: Path, arguments: Sequence[str]) -> list[Edge]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        copy, profile = folder / program.name, folder / "profile"
        # The code is the same. Some versions of valgrind give up on clang's DWARF 5.
        subprocess.check_call(["objcopy", "--strip-debug", program, copy])
        # Without --separate-recs=1, recursive calls go to names such as foo'2.
        subprocess.check_call(
            ["valgrind", "--quiet", "--tool=callgrind", "--separate-recs=1", "--demangle=no",
             "--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--compress-strings=no",
             f"--callgrind-out-file={profile}", copy, *arguments], stdout=subprocess.DEVNULL)
        return list(read_profile(profile, copy))


def jumps_to_own_entry(program: Path, code: Sequence[Symbol]) -> set[int]:
    entries = {symbol.name: symbol.address for symbol in code}
    jumps = {step.address: step.target for step in instructions(program) if not step.is_call}
    return {address for part in code if (entry := entries.get(COLD_SUFFIX.sub("", part.name)))
            for address in range(part.address, part.address + part.size)
            if jumps.get(address) == entry}


def count_calls(program: Path, arguments: Sequence[str]) -> Counter[str]:
    """Return how often each of the program's own functions is entered, by a call or a tail call."""
    code = [symbol for symbol in symbols(program)
            if symbol.is_code and symbol.name not in runtime_symbols()]
    entries = {symbol.address for symbol in code if not COLD_SUFFIX.search(symbol.name)}
    loops = jumps_to_own_entry(program, code)
    calls: Counter[str] = Counter()
    for edge in find_edges(program, arguments):
        if edge.target in entries and edge.source not in loops:
            calls[edge.name] += edge.count
    return calls
