import csv
import io

import pytest
from scripted import PROGRAM, script

TIMES = ("total_ns", "self_ns", "min_ns", "p50_ns", "p99_ns", "max_ns")


@pytest.fixture
def program(weft):
    return script(weft, PROGRAM, ("locate", "step", "/src/app/step.c", 42))


def figures(rows, *keys):
    return [(row["name"], *(row[key] for key in keys)) for row in rows]


def test_table(program):
    assert program("report").stdout == """\
CALLS     TOTAL    SELF       MIN       P50       P99       MAX  SELF%  FUNCTION
    1  1.000 us  400 ns  1.000 us  1.000 us  1.000 us  1.000 us  30.08  main
    3    440 ns  410 ns     40 ns    100 ns    300 ns    300 ns  30.83  step
    1    330 ns  290 ns    330 ns    330 ns    330 ns    330 ns  21.80  worker
    1    200 ns  150 ns    200 ns    200 ns    200 ns    200 ns  11.28  parse
    1     50 ns   50 ns     50 ns     50 ns     50 ns     50 ns   3.76  lex
    1     30 ns   30 ns     30 ns     30 ns     30 ns     30 ns   2.26  puts
"""


def test_json(program):
    report = program.json("report", "--by", "function")
    assert (report["complete"], report["lost"]) == (True, 0)
    assert report["functions"][1] == {
        "name": "step", "module": "app", "calls": 3, "total_ns": 440, "self_ns": 410, "min_ns": 40,
        "p50_ns": 100, "p99_ns": 300, "max_ns": 300, "unfinished": 0, "entry_only": 0,
        "file": "/src/app/step.c", "line": 42,
        "in_progress": 0, "partial": False, "partial_reason": None,
        "kernel": False, "errors": None,
        "running_ns": None, "runnable_ns": None, "blocked_ns": None}


def test_csv_holds_what_json_does(program):
    rows = csv.DictReader(io.StringIO(program("report", "--format", "csv").stdout))
    words = {"None": "", "False": "false"}
    assert list(rows) == [{key: words.get(str(value), str(value)) for key, value in row.items()}
                          for row in program.report()]


def test_source_in_the_table(program):
    line = program("report", "--source").stdout.splitlines()[2]
    assert line.split()[-3:] == ["app", "step.c:42", "step"]


@pytest.mark.parametrize("column, order", [
    ("self", "step main worker parse lex puts"),
    ("self_ns", "step main worker parse lex puts"),
    ("calls", "step lex main parse puts worker"),
    ("min", "main worker parse lex step puts"),
    ("p50", "main worker parse step lex puts"),
    ("max", "main worker step parse lex puts"),
    ("name", "lex main parse puts step worker"),
    ("module", "lex main parse step worker puts"),
    ("file", "step lex main parse puts worker"),
])
def test_sort(program, column, order):
    assert [row["name"] for row in program.report("--sort", column)] == order.split()


def test_limit_says_what_it_leaves_out(program):
    assert figures(program.report("-n", 2)) == [("main",), ("step",)]
    assert program("report", "-n", 2).stdout.endswith("  step\n(and 4 more)\n")


def test_callers(program):
    rows = program.json("report", "--callers", "step")["callers"]
    assert figures(rows, "callee", "calls", "total_ns", "self_ns") == [
        ("main", "step", 2, 400, 370), ("worker", "step", 1, 40, 40)]
    assert figures(program.json("report", "--callers", "main")["callers"], "calls") == [(None, 1)]
    assert "(no traced caller)  main" in program("report", "--callers", "main").stdout


def test_callees(program):
    rows = program.json("report", "--callees", "main")["callees"]
    assert figures(rows, "caller", "calls", "total_ns") == [
        ("step", "main", 2, 400), ("parse", "main", 1, 200)]


def test_callees_of_an_entry_only_function(weft):
    script(weft, "main( +1 tiny( )untimed +1 leaf( +5 ) )", ("entry-only", "tiny", "odd stack"))
    told = weft("report", "--callees", "tiny").stderr
    assert "only the entries of 'tiny' were traced (odd stack)" in told
    assert not weft("report", "--callees", "leaf").stderr
    assert not weft("report", "--callees", "*").stderr


def test_callers_of_nothing(program):
    result = program("report", "--callers", "stp", status=1)
    assert "'stp' matches no function" in result.stderr and not result.stdout


@pytest.mark.parametrize("options, names", [
    (["-F", "parse"], "parse lex"),
    (["-F", "*@libc"], "puts"),
    (["-N", "parse", "-N", "puts"], "main step worker"),
    (["-F", "parse", "-N", "lex"], "parse"),
    (["-D", "1"], "main worker"),
    (["-F", "parse", "-D", "1"], "parse"),
    (["-t", "330ns"], "main worker"),
])
def test_filters_leave_times_alone(program, options, names):
    whole = {row["name"]: row for row in program.report()}
    assert program.report(*options) == [whole[name] for name in names.split()]


def test_threads(program):
    assert program.calls("--tid", 101) == {"worker": 1, "step": 1}
    assert program.calls("--tid", "100,101") == program.calls()


def test_window(program):
    options = ("--tid", 100, "--from", "350ns", "--to", "700ns")
    assert figures(program.report(*options), "calls", "total_ns", "self_ns", "unfinished") == [
        ("main", 0, 350, 150, 1), ("step", 2, 200, 170, 1), ("puts", 1, 30, 30, 0)]
    assert "main      [1 unfinished] [began earlier]" in program("report", *options).stdout


def test_odd_calls(weft):
    script(weft, """main( @10 co( @30 )switched tiny( )untimed
                    @100 co~20( stall:5000 +5 ) +15""")
    assert figures(weft.report(), "calls", *TIMES) == [
        ("main", 1, 105, 80, 105, 105, 105, 105), ("co", 1, 25, 25, 25, 25, 25, 25),
        ("tiny", 1, *[None] * 6)]
    main, _, tiny = weft("report").stdout.splitlines()[1:]
    assert main.endswith("[unfinished]")
    assert tiny.split() == ["1", *"-" * 7, "tiny", "[entry", "only]"]


def test_namesakes_are_told_apart(weft):
    script(weft, "init@a.so( +9 ) init@b.so( +5 )")
    assert [line.split()[-2:] for line in weft("report").stdout.splitlines()[1:]] == [
        ["init", "[a.so]"], ["init", "[b.so]"]]
