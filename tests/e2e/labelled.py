"""Large programs, each with the compiler's own account of where control can arrive.

The tests of labels, coverage and counts share these builds, as each takes up to a minute.
"""
import functools
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.workload_cache import SOURCES, SQLITE_SHA256, cached, compiler_version, unpack_sqlite
from harness import ROOT, need_tool

FIXED = ("-fno-pie", "-no-pie")
SQLITE_BUILDS = {
    "gcc-O0": ("gcc", "-O0"),
    "gcc-O2": ("gcc", "-O2"),
    "gcc-Os-fixed": ("gcc", "-Os", *FIXED),
    "clang-O0-fixed": ("clang", "-O0", *FIXED),
    "clang-O2": ("clang", "-O2"),
    "clang-Os-fixed": ("clang", "-Os", *FIXED),
}
CXX_BUILDS = {
    "g++-O0": ("g++", "-O0"),
    "g++-O2": ("g++", "-O2"),
    "g++-O2-fixed": ("g++", "-O2", *FIXED),
    "g++-Os": ("g++", "-Os"),
    "clang++-O0": ("clang++", "-O0"),
    "clang++-O2-fixed": ("clang++", "-O2", *FIXED),
    "clang++-Os": ("clang++", "-Os"),
}


@dataclass(frozen=True)
class Labelled:
    assembly: Path
    with_labels: Path
    program: Path  # the same bytes without the labels, which must not help weft


def made_by(name, command, *inputs):
    """Return the output of a command. Any file in it is from the cache, or is one of `inputs`."""
    words = [str(word) for word in command]
    key = [compiler_version(need_tool(words[0])), *words, *(file.read_text() for file in inputs)]
    return cached(name, key, lambda output: subprocess.check_call([*words, "-o", output]))


def labelled(name, compiler, source, objects=()):
    inputs = [compiler_version(need_tool(compiler[0])), *compiler, source.read_text()]
    assembly = cached(f"{name}.s", inputs, lambda output: subprocess.check_call(
        [*compiler, "-w", "-S", source, "-o", output]))
    with_labels = made_by(f"{name}.labels", [*compiler, "-w", "-pthread", "-Wa,-L", assembly,
                                             *objects, "-Wl,--discard-none", "-ldl", "-lm"])
    program = made_by(name, ["strip", "--discard-locals", with_labels])
    return Labelled(assembly, with_labels, program)


@functools.cache
def sqlite(build):
    need_tool("npm")
    source = cached("sqlite3.c", [SQLITE_SHA256], unpack_sqlite)
    header = cached("sqlite3.h", [SQLITE_SHA256], unpack_sqlite)
    compiler, driver = SQLITE_BUILDS[build], SOURCES / "sql.c"
    # The driver keeps no labels, as their names would clash with SQLite's.
    main = made_by("sql.o", [*compiler, "-w", f"-I{header.parent}", "-c", driver],
                   driver, SOURCES / "workload.h")
    return labelled(f"sql.{build}", compiler, source, [main])


@functools.cache
def cxx(build):
    return labelled(f"templates.{build}", CXX_BUILDS[build], ROOT / "tests/programs/templates.cpp")
