"""`weft sql` on SQLite. tests/unit/tables_test.c checks the rows of random traces."""
import csv
import io
import json
import os
import re
import resource
import shutil
import signal
import subprocess

import pytest

from harness import ROOT, TIMEOUT_S, Weft, run
from scripted import PROGRAM, script

GOLDEN = sorted((ROOT / "tests/golden").glob("*.weft"))
TABLES = ["calls", "syscalls", "sched", "memory", "threads", "gaps", "traces"]
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
REPORT = """
    SELECT name, module, count(*) FILTER (WHERE NOT resumed) AS calls,
           sum(duration_ns * outermost) AS total_ns, sum(self_ns) AS self_ns,
           percentile(earlier_ns + duration_ns, 99)
               FILTER (WHERE how != 'switched' AND NOT in_progress) AS p99_ns
    FROM calls GROUP BY name, module"""


def objects(weft, query, *arguments):
    return weft.json("sql", query, *arguments)["rows"]


def rows(weft, query, *arguments):
    return [tuple(row.values()) for row in objects(weft, query, *arguments)]


def check_report(weft, *arguments):
    ours = objects(weft, REPORT, *arguments)
    keys = ["name", "module", "calls", "total_ns", "self_ns", "p99_ns"]
    theirs = [{key: row[key] for key in keys} for row in weft.report(*arguments)]
    assert ours == sorted(theirs, key=lambda row: (row["name"], row["module"]))
    return ours


@pytest.fixture(scope="module")
def fib(tmp_path_factory):
    """Some 170 chunks, all inside one call of main."""
    weft = Weft(tmp_path_factory.mktemp("fib"))
    program = weft.compile(ROOT / "bench/workloads/fib.c", "gcc", ["-pthread"])
    weft.record(program, 33, options=["--sources", "functions"])
    return weft


def test_calls(weft):
    script(weft, PROGRAM)
    assert weft("sql", "SELECT name, module, depth, start_ns, duration_ns, self_ns, caller "
                "FROM calls WHERE tid = 100 ORDER BY start_ns").stdout == """\
name   module     depth  start_ns  duration_ns  self_ns  caller
main   app            0         0         1000      400  NULL
parse  app            1       100          200      150  main
lex    app            2       150           50       50  parse
step   app            1       400          100       70  main
puts   libc.so.6      2       410           30       30  step
step   app            1       600          300      300  main
"""
    assert weft.json("sql", "SELECT * FROM calls")["columns"][:9] == [
        "trace", "pid", "tid", "name", "module", "depth", "start_ns", "duration_ns", "self_ns"]


def test_a_window_clips_calls_and_a_condition_does_not(weft):
    script(weft, PROGRAM)
    query = "SELECT name, start_ns, duration_ns, resumed, how FROM calls WHERE tid = 100"
    assert rows(weft, query, "--from", "550ns", "--to", "700ns") == [
        ("step", 600, 100, 0, "unfinished"), ("main", 550, 150, 1, "unfinished")]
    assert rows(weft, f"{query} AND start_ns BETWEEN 550 AND 700") == [
        ("step", 600, 300, 0, "return")]


@pytest.mark.parametrize("options", [[], ["--from", "30ns", "--to", "460ns"], ["-F", "work"],
                                     ["-N", "work"], ["-D", "2"], ["-t", "40ns"]], ids=" ".join)
def test_sums_are_those_of_the_report(weft, options):
    script(weft, """
        serve~0( +10 work( +5 work( +50 stall:100 once( )untimed +5 ) +5 k:vfs_read( +20 k) +5 )
        +5 task( +30 work( +9 )switched )switched +100 task~39( work~9( +60 ) +1 )tail +9 task( +7
        thread:101 +3 work( +700 )""")
    assert check_report(weft, *options)


@pytest.mark.parametrize("trace", GOLDEN, ids=lambda path: path.name)
def test_tables_hold_the_events(weft, trace):
    check_report(weft, trace)
    events = weft.events(trace)
    for table, kind, time, keys in [
        ("syscalls", "syscall", "start_ns", ["name", "duration_ns", "result", "error", "args"]),
        ("sched", "sched", "start_ns", ["state", "cpu", "waker_tid", "waker_kind", "waker_name"]),
        ("memory", "memory", "time_ns", ["ip", "address", "physical", "op", "latency", "level",
                                         "tlb_miss", "function", "object", "field"]),
        ("gaps", "gap", "time_ns", ["lost", "reason"]),
    ]:
        ours = objects(weft, f"SELECT *, {time} AS at FROM {table} ORDER BY at, tid", trace)
        theirs = sorted((event for event in events if event["type"] == kind),
                        key=lambda event: (event["time_ns"], event["tid"]))
        assert [(row["at"], row["tid"], *(json.loads(row[key]) if key == "args" else row[key]
                                          for key in keys)) for row in ours] == [
            (event["time_ns"], event["tid"], *map(event.get, keys)) for event in theirs]
    info = weft.info(trace)
    threads = "SELECT count(*) FROM threads WHERE name NOT LIKE '%irq/%'"
    assert rows(weft, f"SELECT complete, events, lost, duration_ns, ({threads}) FROM traces",
                trace) == [
        tuple(info[key] for key in ["complete", "events", "lost", "duration_ns", "threads"])]


def test_states_and_system_calls(weft):
    script(weft, """running main( @10 load( @20 read,3,0,8[ @30 blocked @80 woken:timer @85 running
                    @90 ]=-5 ) @100 gap:4 @150 running @200 )""")
    assert rows(weft, "SELECT state, start_ns, duration_ns FROM sched") == [
        ("running", 0, 30), ("blocked", 30, 50), ("runnable", 80, 5), ("running", 85, 15),
        ("running", 150, 50)]
    assert rows(weft, "SELECT function, error, json_extract(args, '$.fd') FROM syscalls") == [
        ("load", "EIO", 3)]
    assert rows(weft, "SELECT name FROM syscalls", "-N", "load") == []
    assert "trace.weft lost 4 events" in weft("sql", "SELECT 1").stderr


def bytes_read(weft, *arguments):
    """A shell's counts include those of the children that it has waited for."""
    output = run(["sh", "-ec", '"$@"; cat /proc/$$/io', "sh", weft.path, "sql", "--format=csv",
                  *arguments], cwd=weft.folder).stdout
    return output.splitlines()[1], int(re.search(r"rchar: (\d+)", output)[1])


@pytest.mark.parametrize("place", [0, 0.5])
def test_a_window_reads_little_of_the_file(fib, place):
    # By the place of a row, since the program may have waited for a CPU at any time.
    [(start,), (end,)] = (rows(fib, f"SELECT start_ns FROM calls LIMIT 1 OFFSET {offset}")[0]
                          for offset in (int(place * 11e6), int((place + 0.01) * 11e6)))
    sums = "SELECT count(*) || ' ' || sum(duration_ns) || ' ' || sum(self_ns) FROM calls"
    within = f"start_ns BETWEEN {start} AND {end}"
    _, at_least = bytes_read(fib, "SELECT 1")
    size = fib.trace.stat().st_size

    _, clipped = bytes_read(fib, sums, "--from", f"{start}ns", "--to", f"{end}ns")
    _, counted = bytes_read(fib, f"SELECT count(*) FROM calls WHERE {within}")
    assert max(clipped, counted) - at_least < 0.04 * size

    # The first calls end all over the file, and each end costs a chunk or two.
    result, summed = bytes_read(fib, f"{sums} WHERE {within}")
    assert summed - at_least < (0.2 if place == 0 else 0.1) * size
    whole, everything = bytes_read(fib, f"{sums} WHERE +{within}")
    assert (result, everything > 0.9 * size) == (whole, True)


def test_a_limit_and_other_tables_read_little(fib):
    _, at_least = bytes_read(fib, "SELECT 1")
    for query in ["SELECT * FROM calls LIMIT 3", "SELECT count(*) FROM calls WHERE tid = 1",
                  "SELECT count(*) FROM syscalls, threads"]:
        assert bytes_read(fib, query)[1] - at_least < 0.02 * fib.trace.stat().st_size


def test_a_recording_sums_as_in_the_report(fib):
    assert check_report(fib, "-D", "19")


def test_many_traces_are_not_all_open(weft):
    script(weft, PROGRAM)
    names = [f"{number}.weft" for number in range(200)]
    for name in names:
        os.link(weft.trace, weft.folder / name)
    result = weft("sql", "--format=csv", "SELECT count(DISTINCT trace), count(*) FROM calls "
                  "JOIN threads USING (trace, tid)", "-i", names[0], "-i", names[1], *names[2:],
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)))
    assert (result.stdout.splitlines()[1], result.stderr) == ("200,1600", "")


def test_bad_traces_are_named(weft):
    script(weft, "a( +5 ) | b( +5 ) | c( +5 )")
    whole = weft.trace.read_bytes()
    (weft.folder / "cut").write_bytes(whole[:-20])
    (weft.folder / "text").write_text("no trace at all")
    query = "SELECT trace, count(*) FROM calls GROUP BY trace"

    result = weft("sql", "--format=csv", query, "trace.weft", "cut")
    assert result.stdout.splitlines()[1:] == ["cut,3", "trace.weft,3"]
    assert result.stderr.count("cut is incomplete") == 1
    assert rows(weft, "SELECT complete, damage IS NULL FROM traces", "trace.weft", "cut") == [
        (1, 1), (0, 0)]

    # Even by a query that never comes to them.
    result = weft("sql", "SELECT name FROM calls LIMIT 1", "trace.weft", "text", "cut", "absent",
                  status=1)
    assert result.stdout == "name\na\n"
    for part in ["text is not a weft trace", "cannot open absent", "cut is incomplete", "2 of 4"]:
        assert result.stderr.count(part) == 1
    assert weft("sql", query, "text", status=1).stdout == ""


def test_a_damaged_chunk_is_a_gap(fib, weft):
    damaged = bytearray(fib.trace.read_bytes())
    damaged[len(damaged) // 2:len(damaged) // 2 + 200] = bytes(200)
    weft.trace.write_bytes(damaged)
    assert "trace.weft is incomplete" in weft("sql", "SELECT 1 FROM calls WHERE name = ''").stderr
    assert rows(weft, "SELECT sum(lost) FROM gaps") == [(weft.info()["lost"],)]
    assert check_report(weft, "-D", "9")


def test_values_in_each_format(weft):
    script(weft, PROGRAM)
    query = ("SELECT NULL AS n, -9223372036854775808 AS i, 0.1 + 0.2 AS r, 2.0 AS r, -1e999 AS f, "
             "x'00ff' AS b, '' AS e, '=1+1' || char(0, 27) AS \"=\x1b\"")
    assert weft("sql", "--format=csv", query).stdout.splitlines() == [
        "n,i,r,r,f,b,e,\"'=\\x1b\"",
        ",-9223372036854775808,0.30000000000000004,2.0,\"'-inf\",x'00ff',\"\",\"'=1+1\\x00\\x1b\""]
    assert objects(weft, query) == [{"n": None, "i": -2**63, "r": 0.1 + 0.2, "r:2": 2.0,
                                     "f": "-inf", "b": "x'00ff'", "e": "", "=\x1b": "=1+1\0\x1b"}]
    assert weft("sql", query).stdout.split()[7:] == [
        "=\\x1b", "NULL", str(-2**63), str(0.1 + 0.2), "2.0", "-inf", "x'00ff'", "=1+1\\x00\\x1b"]
    assert weft.json("sql", "SELECT 1 AS a WHERE 0") == {"columns": ["a"], "rows": []}
    assert weft("sql", f"{ENDLESS} LIMIT 2500").stdout.split() == ["i", *map(str, range(1, 2501))]


def test_names_are_printable(weft):
    script(weft, "odd( +5 )", ("name", "odd", b"=a\x1b\xff\xc3\xa9", "odd", "odd.c"))
    name = "=a\\x1b\\xffé"
    assert rows(weft, f"SELECT name FROM calls WHERE name = '{name}'") == [(name,)]
    text = weft("sql", "--format=csv", "SELECT name FROM calls").stdout
    assert list(csv.reader(io.StringIO(text)))[1] == [f"'{name}"]


@pytest.mark.parametrize("query, message", [
    ("SELECT * FROM call", "no such table: call\n      the tables are " + ", ".join(TABLES)),
    ("SELECT nmae FROM sched", "no such column: nmae\n      sched has trace, pid, tid, state, "),
    ("SELECT * FROM \"\x1b[2J\"", "no such table: \\x1b[2J"),
    ("SELEKT", "syntax error"),
    (" -- nothing", "the query is empty"),
    ("SELECT 1; SELECT 2", "more than one statement"),
    ("SELECT ?", "has a parameter"),
    ("SELECT percentile(self_ns, 0.5) FROM calls", "a whole P from 0 to 100"),
    ("SELECT percentile(name, 50) FROM calls", "a whole X"),
    ("SELECT load_extension('./library')", "not authorized"),
    *((query, "does more than read") for query in [
        "ATTACH 'new.db' AS other", "VACUUM INTO 'new.db'", "CREATE TABLE t(a)",
        "DELETE FROM calls", "DROP TABLE calls", "PRAGMA temp_store_directory = '.'", "BEGIN"]),
])
def test_bad_queries(weft, query, message):
    script(weft, PROGRAM)
    result = weft("sql", "--format=json", "--", query, status=1)
    assert message in result.stderr
    assert (result.stdout, result.stderr.count("weft:")) == ("", 1)
    assert os.listdir(weft.folder) == ["trace.weft"]


def test_a_late_error_leaves_json_open(weft):
    script(weft, PROGRAM)
    result = weft("sql", "--format=json", f"SELECT json(iif(i < 3, i, '[')) FROM ({ENDLESS})",
                  status=1)
    assert "malformed JSON" in result.stderr
    with pytest.raises(json.JSONDecodeError):
        json.loads(result.stdout)


@pytest.mark.parametrize("arguments", [[], ["SELECT 1", "--engine", "duckdb"],
                                       ["a.weft"], ["a.weft", "SELECT 1"],
                                       ["SELECT 1", "--from", "2s", "--to", "1s"]], ids=" ".join)
def test_bad_usage(weft, arguments):
    assert weft("sql", *arguments, status=2).stderr.startswith("weft: ")


@pytest.mark.parametrize("form", ["table", "json", "csv"])
def test_an_endless_query_can_be_stopped(weft, form):
    script(weft, PROGRAM)
    for stop, status in [(lambda child: child.stdout.close(), 0),
                         (lambda child: child.send_signal(signal.SIGINT), -signal.SIGINT)]:
        with weft.start("sql", "--format", form, ENDLESS, stdout=subprocess.PIPE) as child:
            try:
                assert child.stdout.readline()
                stop(child)
                assert child.wait(TIMEOUT_S) == status
            finally:
                child.kill()
    with open("/dev/full", "w") as full:
        result = weft("sql", "--format", form, ENDLESS, stdout=full, status=1)
    assert "No space left" in result.stderr


def test_the_manual_has_every_column_and_its_examples_run(weft):
    shutil.copy(ROOT / "tests/golden/v1.2-kernel.weft", weft.trace)
    manual = (ROOT / "docs/sql.md").read_text()
    page = (ROOT / "docs/man/weft-sql.1.scd").read_text()
    for table in TABLES:
        section = re.search(rf"### `{table}`.*?\n##", manual, re.S)[0]
        for column in objects(weft, f"PRAGMA table_info({table})")[3 if table != "traces" else 1:]:
            assert f"`{column['name']}`" in section
            assert f"*{column['name']}*" in page
    examples = re.findall(r"```sql\n(.*?)```", manual, re.S)
    assert len(examples) > 4
    for example in examples:
        weft("sql", "--", example)
