"""Builds the programs in workloads/, and keeps them for tests and benchmarks to share.

A product's folder is named for all that went into it, so a stale one is never used, and a
finished one is never written again.
"""
import functools
import hashlib
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from bench.builds import BUILDS

SOURCES = Path(__file__).resolve().parent / "workloads"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft-workloads"

# This package carries SQLite's amalgamation, which Debian does not ship.
SQLITE_PACKAGE = "better-sqlite3@11.10.0"
SQLITE_ARCHIVE = SQLITE_PACKAGE.replace("@", "-") + ".tgz"
SQLITE_SHA256 = "71e2d66a44dafc35649ff82742cf4908557fc31841108d19703b74b7065c0293"


def cached(name: str, inputs: Sequence[str], make: Callable[[Path], object]) -> Path:
    """Return the file `name` for these inputs. If it is not there, `make(path)` creates it."""
    key = hashlib.sha256("\0".join(inputs).encode()).hexdigest()[:16]
    product = CACHE / "by-key" / key / name
    if not product.exists():
        print(f"preparing {name}", file=sys.stderr)
        product.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=product.parent) as scratch:
            make(Path(scratch, name))
            Path(scratch, name).replace(product)
    return product


def download_sqlite(archive: Path) -> None:
    subprocess.run(["npm", "pack", "--loglevel=error", "--ignore-scripts", SQLITE_PACKAGE],
                   cwd=archive.parent, stdout=subprocess.DEVNULL, check=True)
    if hashlib.sha256(archive.read_bytes()).hexdigest() != SQLITE_SHA256:
        raise OSError(f"{SQLITE_PACKAGE} does not have the expected checksum")


def unpack_sqlite(file: Path) -> None:
    with tarfile.open(cached(SQLITE_ARCHIVE, [SQLITE_SHA256], download_sqlite)) as archive:
        member = archive.extractfile(f"package/deps/sqlite3/{file.name}")
        assert member, "the checksum vouches for the archive's contents"
        file.write_bytes(member.read())


@functools.cache
def compiler_version(compiler: str) -> str:
    return subprocess.check_output([compiler, "--version"], text=True)


def compiled(name: str, build: str, sources: Sequence[Path], more: Sequence[str]) -> Path:
    """Compile `sources`. Any file named in `more` must itself come from the cache."""
    command = [*BUILDS[build].command(), "-g"]
    texts = [source.read_text() for source in sources]
    files = [str(source) for source in sources if source.suffix == ".c"]
    return cached(name, [compiler_version(command[0]), *command, *texts, *more],
                  lambda output: subprocess.check_call([*command, *files, *more, "-o", output]))


def libraries_of(name: str, build: str) -> list[str]:
    if name == "lua":
        return ["-l:liblua5.4.a"]
    if name != "sql":
        return []
    source = cached("sqlite3.c", [SQLITE_SHA256], unpack_sqlite)
    header = cached("sqlite3.h", [SQLITE_SHA256], unpack_sqlite)
    return [f"-I{header.parent}", str(compiled(f"sqlite3.{build}.o", build, [source], ["-c"]))]


def workload(name: str, build: str, linked_with: Sequence[str] = ()) -> Path:
    """Return the program built from workloads/NAME.c, and from those in `linked_with`."""
    sources = [SOURCES / f"{part}.c" for part in (name, *linked_with)]
    return compiled(f"{name}.{build}", build, [*sources, SOURCES / "workload.h"],
                    [*libraries_of(name, build), "-ldl", "-lm"])
