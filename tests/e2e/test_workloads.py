"""Real programs under weft, with counts that come from elsewhere."""
from collections import Counter

import pytest

from bench.binutils import symbols
from bench.callgrind import count_calls, runtime_symbols
from bench.workload_cache import SOURCES, workload
from harness import need_tool, run
from labelled import FIXED, SQLITE_BUILDS, cxx, sqlite

# Lua seeds its hashes, and the pivots of its sort, with addresses and the time. The seed is the one
# use of luaS_hash outside its own file.
FIXED_SEEDS = """
unsigned __wrap_luaS_hash(void) { return 1; }
long __wrap_time(void) { return 1; }
long __wrap_clock(void) { return 1; }
"""


def check_counts(weft, program, *arguments, may_skip=()):
    """Compare weft's count of every function with callgrind's, and return the counts.

    A function whose name starts with one of `may_skip` may be absent, if weft lists it as skipped.
    """
    need_tool("valgrind")
    # A function may have several symbols, and weft shows one of them, demangled.
    addresses = {symbol.name: symbol.address for symbol in symbols(program)}
    listed = {int(function["address"], 16): function
              for function in weft.json("list", program)["functions"]}
    runtime = {each["name"] for each in listed.values() if each["symbol"] in runtime_symbols()}
    judged = Counter()
    for symbol, count in count_calls(program, arguments).items():
        function = listed[addresses[symbol]]
        if not (function["tracing"] == "skipped" and function["name"].startswith(may_skip)):
            judged[function["name"]] += count

    weft.record(program, *arguments)

    calls = {name: count for name, count in weft.calls().items() if name not in runtime}
    assert calls == dict(judged)
    assert weft.info()["lost"] == 0
    print(f"{program.name}: {sum(calls.values())} calls of {len(calls)} functions")
    return calls


@pytest.mark.parametrize("build", ["xray", *SQLITE_BUILDS])
def test_sqlite_counts_equal_callgrinds(weft, build):
    """An in-memory database with given row ids takes the same path on every run."""
    need_tool("npm")
    program = workload("sql", build) if build == "xray" else sqlite(build).program
    # With -Os this function is one byte, with no padding after it, and no jump is that short.
    may_skip = ("sqlite3WalkWinDefnDummyCallback",) if "-Os" in build else ()

    calls = check_counts(weft, program, "5000", may_skip=may_skip)

    assert len(calls) > 300 and calls["sqlite3_bind_int"] == 5000


def test_lua_counts_equal_callgrinds(weft):
    """Lua caches strings by their address, so that is fixed too."""
    seeds = weft.compile(FIXED_SEEDS, "gcc", ["-c"], name="seeds.o")
    program = weft.compile(SOURCES / "lua.c", "gcc", [
        *FIXED, seeds, "-l:liblua5.4.a", "-Wl,--wrap=luaS_hash,--wrap=time,--wrap=clock"])

    calls = check_counts(weft, program)

    assert len(calls) > 200 and calls["luaB_pcall"] == calls["luaB_error"] == 1000


@pytest.mark.parametrize("build", ["g++-O2", "clang++-O2-fixed"])
def test_cxx_counts_equal_callgrinds(weft, build):
    """Unlike the others, this program throws, and runs its cold parts."""
    # These jump to addresses that they calculate, which leaves little that is safe to patch.
    may_skip = ("unsigned int skip<",)

    assert len(check_counts(weft, cxx(build).program, may_skip=may_skip)) > 150


@pytest.mark.parametrize("name, arguments, expected", [
    ("fib", [25, 3], {"fib": 3 * 242785}),
    ("lua", [], {"main": 1}),
    ("memory", ["padded"], {"count_up": 2}),
    ("requests", [600], {"request": 600, "parse": 60000, "scan_table": 1}),
])
def test_a_workload_gives_the_same_result_when_traced(weft, name, arguments, expected):
    command = [workload(name, "xray"), *arguments]

    traced = weft.record(*command).stdout

    assert traced.split()[:2] == run(command).stdout.split()[:2]
    calls = weft.calls()
    assert {function: calls.get(function) for function in expected} == expected
