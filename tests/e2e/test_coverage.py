"""The share of real programs' functions whose entry and every exit can be patched."""
from pathlib import Path

import pytest

from bench.binutils import symbols
from bench.callgrind import COLD_SUFFIX
from bench.workload_cache import workload
from harness import need, need_tool, run
from labelled import SQLITE_BUILDS, sqlite

START_UP = {"_start", "_init", "_fini", "frame_dummy", "register_tm_clones", "deregister_tm_clones",
            "__do_global_dtors_aux", "_dl_relocate_static_pie"}


def named_functions(file):
    return {symbol.address for symbol in symbols(file) + symbols(file, "--dynamic")
            if symbol.is_code and symbol.size and not COLD_SUFFIX.search(symbol.name)}


def check_coverage(weft, file, percent):
    listed = weft.json("list", file)["functions"]
    # Leaving hard functions out of the list must not pass for coverage.
    assert named_functions(file) - {int(function["address"], 16) for function in listed} == set()

    functions = [function for function in listed if function["symbol"] not in START_UP]
    lacking = [f"{function['address']} {function['name']}: {function['reason']}"
               for function in functions if function["tracing"] != "full"]
    full = len(functions) - len(lacking)
    print(f"{file.name}: {full} of {len(functions)}, {full / len(functions):.2%}")
    assert 100 * full >= percent * len(functions), "\n".join(lacking)


@pytest.mark.parametrize("build", SQLITE_BUILDS)
def test_sqlite(weft, build):
    check_coverage(weft, sqlite(build).program, 97 if "-Os" in build else 99)


def test_lua(weft):
    check_coverage(weft, workload("lua", "gcc"), 99)


@pytest.mark.parametrize("name, percent", [("libstdc++.so.6", 99), ("libc.so.6", 97)])
def test_library(weft, name, percent):
    library = run([need_tool("g++"), f"-print-file-name={name}"]).stdout.strip()
    check_coverage(weft, Path(library), percent)


def test_python(weft):
    """On Debian 12 this is python3.11: stripped, at a fixed address, and laid out by profile."""
    python = Path("/usr/bin/python3").resolve()
    need(python.exists(), "python3 is not installed")
    check_coverage(weft, python, 97)
