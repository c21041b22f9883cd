"""Counts a program's calls with callgrind, which owes nothing to weft or to sleds."""
import functools
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bench.builds import BUILDS


def defined_symbols(program: Path) -> set[str]:
    lines = subprocess.check_output(["nm", "--defined-only", "--format=posix", program], text=True)
    return {line.split()[0] for line in lines.splitlines()}


@functools.cache
def runtime_symbols() -> set[str]:
    """Return the names that the C and XRay runtimes bring to every program. They have no sleds."""
    with tempfile.TemporaryDirectory() as folder:
        empty = Path(folder, "empty")
        subprocess.run([*BUILDS["xray"].command(), "-xc", "-", "-o", empty],
                       input=b"int main(void) { return 0; }", check=True)
        return defined_symbols(empty) - {"main"}


def read_profile(profile: Path, program: Path) -> Counter[str]:
    """Add up the calls into `program`. A callee's object is its caller's unless `cob` is given."""
    calls: Counter[str] = Counter()
    names: dict[str, str] = {}
    with profile.open() as lines:
        for line in lines:
            key, _, value = line.rstrip("\n").partition("=")
            if key in ("ob", "cob", "cfn"):
                names[key] = value
            elif key == "calls" and names.pop("cob", names["ob"]) == str(program):
                calls[names["cfn"]] += int(value.split()[0])
    return calls


def count_calls(program: Path, arguments: Sequence[str]) -> Counter[str]:
    """Return how often each of the program's own functions is entered, by a call or a tail call."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        copy, profile = folder / program.name, folder / "profile"
        # The code is the same. Some versions of valgrind give up on clang's DWARF 5.
        subprocess.check_call(["objcopy", "--strip-debug", program, copy])
        # Without --separate-recs=1, recursive calls go to names such as foo'2.
        subprocess.check_call(
            ["valgrind", "--quiet", "--tool=callgrind", "--separate-recs=1", "--demangle=no",
             "--compress-strings=no", f"--callgrind-out-file={profile}", copy, *arguments],
            stdout=subprocess.DEVNULL)
        own = defined_symbols(copy) - runtime_symbols()
        calls = read_profile(profile, copy)
    return Counter({function: count for function, count in calls.items() if function in own})
