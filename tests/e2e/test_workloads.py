"""Real programs under weft, with counts that come from elsewhere."""
import pytest

from bench.callgrind import count_calls
from bench.workload_cache import workload
from harness import need_tool, run


def test_sqlite_counts_equal_callgrinds(weft):
    """An in-memory database with given row ids takes the same path on every run."""
    need_tool("valgrind")
    need_tool("npm")
    program = workload("sql", "xray")
    judged = count_calls(program, ["5000"])
    assert len(judged) > 300 and judged["sqlite3_bind_int"] == 5000

    weft.record(program, 5000)

    assert weft.calls() == dict(judged)
    assert weft.info()["lost"] == 0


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
