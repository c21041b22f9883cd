"""Runs clang-tidy on the files named, on all cores, from the project's top folder.

It is most of the lint's time, so a file that has passed is not checked again until it, a header
that it includes, its flags, the checks or clang-tidy change.
"""
import hashlib
import json
import os
import platform
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft-tidy"


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def flags_from_meson() -> dict[str, list[str]]:
    """Without the compiler and what names files. Meson's paths start from build/."""
    found = {}
    for entry in json.loads(Path("build/compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        first = next(place for place, word in enumerate(words) if word.startswith("-"))
        found[entry["file"].removeprefix("../")] = [
            "-I" + os.path.relpath(Path("build", word[2:])) if word.startswith("-I") else word
            for word in words[first:words.index("-MD")]] + ["-Wno-unknown-warning-option"]
    return found


def flags_of_other(path: str) -> list[str]:
    """For the probe, BPF, and the programs that tests and benchmarks build."""
    flags = ["-D_GNU_SOURCE=", "-Isrc", "-Itests/unit"]
    if not path.endswith(".cpp"):
        flags += ["-std=gnu11"]
    if path.endswith(".bpf.c"):
        flags += ["-target", "bpf", "-g", "-DWITH_PATHS=1", "-Iinclude",
                  f"-Isrc/sources/{platform.machine()}", "-idirafter",
                  "/usr/include/" + output_of("cc", "-print-multiarch").strip()]
    return flags


@cache
def digest_of(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def stamp_of(path: str, flags: list[str], version: str) -> Path | None:
    """None if the file's headers cannot be listed, which clang-tidy will then explain."""
    rule = subprocess.run(["clang", "-M", "-w", *flags, path], capture_output=True, text=True)
    if rule.returncode:
        return None
    settings = [str(folder / ".clang-tidy") for folder in Path(path).parents
                if (folder / ".clang-tidy").exists()]
    inputs = shlex.split(rule.stdout.replace("\\\n", " "))[1:] + settings
    key = repr([version, flags, [(name, digest_of(name)) for name in inputs]])
    return PASSED / hashlib.sha256(key.replace(os.getcwd(), ".").encode()).hexdigest()


def check(path: str, flags: list[str], version: str) -> bool:
    stamp = stamp_of(path, flags, version)
    if stamp and stamp.exists():
        return True
    result = subprocess.run(["clang-tidy", "--quiet", path, "--", *flags], text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if result.returncode:
        print(result.stdout, end="", flush=True)
    elif stamp:
        stamp.touch()
    return result.returncode == 0


def main(paths: list[str]) -> int:
    known, version = flags_from_meson(), output_of("clang-tidy", "--version")
    os.environ["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"  # a tenth off the analyser's time
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(
            lambda path: check(path, known.get(path) or flags_of_other(path), version), paths))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
