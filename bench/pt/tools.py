"""Builds the parts that are written in C, on demand."""
import subprocess
from collections.abc import Sequence
from pathlib import Path

from bench.workload_cache import cached, compiler_version

HERE = Path(__file__).resolve().parent
COMMAND = ["gcc", "-std=gnu11", "-O2", "-g", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror",
           "-Wno-unused-parameter"]


def built(name: str, sources: Sequence[Path], flags: Sequence[str]) -> Path:
    files = [source for source in sources if source.suffix == ".c"]
    texts = [source.read_text() for source in sources]
    return cached(name, [compiler_version("gcc"), *COMMAND, *flags, *texts],
                  lambda output: subprocess.check_call([*COMMAND, *files, *flags, "-o", output]))


def plugin() -> Path:
    return built("pt-plugin.so", sorted(HERE.glob("plugin/*.[ch]")),
                 ["-shared", "-fPIC", "-flto", "-fvisibility=hidden", "-lipt", "-lZydis"])


def libipt_judge() -> Path:
    return built("libipt_judge", [HERE / "libipt_judge.c"], ["-lipt"])


def guest_driver() -> Path:
    # libipt's judge has one address space, so this keeps clear of other static programs.
    return built("guest_driver", [HERE / "guest_driver.c", HERE / "plugin/markers.h"],
                 ["-static", "-Wl,-Ttext-segment=0x10000000"])
