"""weft sql --engine spark://: with a stand-in for spark-submit, then on a real cluster."""
import csv
import io
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from bench import conda_tools
from harness import ROOT, WEFT, Weft, need, need_tool, run
from scripted import PROGRAM, script
from spark_cluster import PATIENCE_S, Cluster, wait_for

DRIVER = ROOT / "src/spark/driver"
sys.path.append(str(DRIVER))
from weft_answer import Failure, encode_rows, sized  # noqa: E402
from weft_tasks import Decoder, Trace  # noqa: E402

STAND_IN = """#!{python}
import decimal, json, os, subprocess, sys, time
sys.path.insert(0, ".")
from weft_answer import *
answer = Answer(open("answer", "wb"))
job = open("job", "rb").read().split(b"\\0")
{body}
"""
ONE_ROW = "answer.columns(['n']); answer.rows(encode_cell(7)); answer.end()"


def table(result):
    return list(csv.reader(io.StringIO(result.stdout, newline="")))


class StandIn:
    """A master that only listens, and a spark-submit that runs a test's few lines."""

    def __init__(self, weft, listener):
        self.weft = weft
        self.url = f"spark://127.0.0.1:{listener.getsockname()[1]}"
        self.home = weft.folder / "pyspark"
        self.submit = self.home / "bin/spark-submit"
        self.temporary = weft.folder / "tmp"
        self.submit.parent.mkdir(parents=True)
        self.temporary.mkdir()
        self.env = {"SPARK_HOME": str(self.home), "TMPDIR": str(self.temporary)}
        shutil.copy(ROOT / "tests/golden/v1.2-kernel.weft", weft.trace)
        self.does(ONE_ROW)

    def does(self, body):
        self.submit.write_text(STAND_IN.format(python=sys.executable, body=body))
        self.submit.chmod(0o755)

    def sql(self, *arguments, env=(), url=None, **options):
        result = self.weft("sql", "--engine", url or self.url, "--format", "csv",
                           *(arguments or ["SELECT 7 AS n"]), env={**self.env, **dict(env)},
                           **options)
        assert not list(self.temporary.iterdir())
        return result


@pytest.fixture
def spark(weft):
    with socket.create_server(("127.0.0.1", 0), backlog=100) as listener:
        yield StandIn(weft, listener)


@pytest.mark.parametrize("form", ["table", "json", "csv"])
def test_both_engines_print_alike(spark, form):
    spark.does(r"""
answer.columns(list("abcdefgh"))
for chunk in encode_rows([[None, True, -1 << 63, 0.1, decimal.Decimal("2.50"), decimal.Decimal(3),
                           '=é,"\n\x1b', b"\0\xff"]] * 2):
    answer.rows(chunk)
answer.end()""")
    row = """SELECT NULL AS a, 1 AS b, -9223372036854775808 AS c, 0.1 AS d, 2.5 AS e, 3 AS f,
             '=é,"\n\x1b' AS g, x'00ff' AS h"""
    query = f"{row} UNION ALL {row}"
    assert (spark.sql("--format", form, query).stdout
            == spark.weft("sql", "--format", form, query).stdout)


def test_the_query_the_paths_and_the_options_are_passed_as_data(spark):
    query, name = "SELECT '$(touch made)', \"`id`\"\n", os.fsdecode(b"a b;'\xff.weft")
    spark.weft.trace.rename(spark.weft.folder / name)
    spark.does("""
answer.columns(["hex", "argument"])
for chunk in encode_rows([["x" + word.hex(), " ".join(sys.argv)] for word in job]):
    answer.rows(chunk)
answer.end()""")
    rows = table(spark.sql("--from", "1us", "--to", "2us", "--tid", "100,101", "-F", "m*",
                           "-N", "x", "-D", "3", "-t", "5ns", "--wall-clock", query, name))[1:]
    words = [os.fsdecode(bytes.fromhex(row[0][1:])) for row in rows]
    pairs = list(zip(words[::2], words[1::2]))
    assert {("sql", query), ("trace", name), ("column", "calls self_ns bigint")} <= set(pairs)
    assert [value for key, value in pairs if key == "option"] == [
        "--from=1000ns", "--to=2000ns", "--tid=100", "--tid=101", "--function=m*", "--exclude=x",
        "--depth=3", "--least-duration=5ns", "--wall-clock"]
    assert "SELECT" not in rows[0][1] and "spark.driver.bindAddress=127.0.0.1" in rows[0][1]


def test_a_missing_trace_is_named_and_the_others_are_used(spark):
    result = spark.sql("SELECT 7 AS n", "trace.weft", "absent.weft", status=1)
    assert table(result) == [["n"], ["7"]] and "cannot open absent.weft" in result.stderr


def test_a_failure_is_one_error_and_the_log_is_shown_only_on_request(spark):
    spark.does("print('INFO chatter', flush=True); answer.fail(Failure('no \\x1b', 'mend it'))")
    assert spark.sql(status=1).stderr.split() == ["weft:", "no", "\\x1b", "mend", "it"]
    assert "chatter" in spark.sql(status=1, env={"WEFT_SPARK_LOG": "1"}).stderr


def test_an_answer_that_stops_is_no_result(spark):
    spark.does("answer.columns(['n']); answer.rows(encode_cell(7)); sys.exit('out of heap')")
    assert "Spark ended before it had answered: out of heap" in spark.sql(status=1).stderr


def test_a_garbled_answer_never_crashes_weft(spark):
    sound = (sized(b"C", b"a\0b\0") + sized(b"W", b"careful\0")
             + sized(b"R", *encode_rows([[1, "text"], [None, 0.5]])) + sized(b"E", b""))
    garbled = spark.weft.folder / "garbled"
    spark.submit.write_text(f"#!/bin/sh\nexec cat '{garbled}' > answer\n")
    garbled.write_bytes(sound)
    assert table(spark.sql()) == [["a", "b"], ["1", "text"], ["", "0.5"]]
    chance = random.Random(1)
    for _ in range(30):
        at = chance.randrange(len(sound))
        garbled.write_bytes(sound[:at])
        spark.sql(status=1)
        garbled.write_bytes(sound[:at] + chance.randbytes(1) + sound[at + 1:])
        assert spark.sql(status=None, errors="replace").returncode in (0, 1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_driver_and_its_folder_end_with_weft(spark, number):
    spark.does("""
child = subprocess.Popen(["sleep", "600"])
answer.problem(f"pids {os.getpid()} {child.pid}")
child.wait()""")
    with spark.weft.start("sql", "--engine", spark.url, "SELECT 1", stderr=subprocess.PIPE,
                          text=True, env={**os.environ, **spark.env}) as weft:
        pids = weft.stderr.readline().split()[-2:]
        assert all(Path("/proc", pid).exists() for pid in pids)
        weft.send_signal(number)
    assert weft.returncode == -number
    wait_for(lambda: not list(spark.temporary.iterdir()), "the folder to go", 60)
    assert not any(Path("/proc", pid).exists() for pid in pids)


def test_spark_is_found_in_three_ways_or_said_to_be_missing(spark):
    nowhere = {"SPARK_HOME": "", "PATH": str(spark.temporary), "PYSPARK_PYTHON": "absent"}
    for way in ({"SPARK_HOME": "pyspark"}, {"PATH": "pyspark/bin"},
                {"PYSPARK_PYTHON": sys.executable, "PYTHONPATH": str(spark.weft.folder)}):
        (spark.home / "__init__.py").touch()
        assert table(spark.sql(env={**nowhere, **way})) == [["n"], ["7"]]
    assert "Spark is not installed" in spark.sql(env=nowhere, status=1).stderr
    assert "has no bin/spark-submit" in spark.sql(env={"SPARK_HOME": "tmp"}, status=1).stderr


def test_a_master_that_is_not_there_is_told_before_spark_starts(spark):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert (f"no Spark master answers at spark://{place}: Connection refused"
                in spark.sql(url=f"spark://{place}", status=1).stderr)
        assert table(spark.sql(url=spark.url.replace("//", f"//{place},"))) == [["n"], ["7"]]


def test_a_malformed_address_is_bad_usage(spark):
    for url in ("spark://", "spark://127.0.0.1", "spark://127.0.0.1:65536", spark.url + ","):
        assert "spark://HOST:PORT" in spark.sql(url=url, status=2).stderr


def test_a_task_says_what_its_worker_lacks(weft, monkeypatch):
    version = weft("--version").stdout.split()[1]
    trace = Trace("v1.weft", (ROOT / "tests/golden/v1.weft").stat().st_size)

    def failure(program, trace):
        decoder = Decoder(program, version, str(ROOT / "tests/golden"), [])
        with open(weft.folder / "out", "w+b") as out:
            try:
                assert decoder.run(["info"], trace, out)[0] == 0
            except Failure as raised:
                return Failure.within(f"Traceback:\nFailure: {raised}\n\tat Java").message

    monkeypatch.setenv("PATH", str(weft.folder))
    assert failure(str(WEFT), trace) is None
    assert f"has no weft {version}" in failure("/absent/weft", trace)
    assert "cannot read" in failure(str(WEFT), Trace("absent.weft", 1))
    assert "has 1 bytes here" in failure(str(WEFT), Trace(trace.path, 1))
    (weft.folder / "weft").symlink_to(WEFT)
    assert failure("/absent/weft", trace) is None


# Each query on the real cluster starts three JVMs, so one query checks many things.

TRACES = ["busy.weft", "./more/small é.weft", str(ROOT / "tests/golden/v1.4-kernel-calls.weft"),
          "cut.weft", "flipped.weft"]


def busy_thread(tid):
    chance = random.Random(tid)
    rounds = "".join(
        f"""step( +{chance.randrange(99)} puts@libc.so.6( +3 write,1,0,{i}[ blocked +7 woken:timer
        +2 running +1 ]={i} ) mem:load,at={i * 64},cycles={i % 300} +{i % 5} )
        {"|" * (i % 500 == 0)} """ for i in range(6000))
    return f"thread:{tid} running main( {rounds} )"


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    weft = Weft(tmp_path_factory.mktemp("fleet"))
    (weft.folder / "more").mkdir()
    script(weft, PROGRAM + " gap:7").trace.rename(weft.folder / TRACES[1])
    busy = script(weft, busy_thread(100) + " " + busy_thread(101)).trace.read_bytes()
    weft.trace.rename(weft.folder / "busy.weft")
    middle = len(busy) // 2
    (weft.folder / "cut.weft").write_bytes(busy[:middle])
    (weft.folder / "flipped.weft").write_bytes(busy[:middle] + b"flip" + busy[middle + 4:])
    (weft.folder / "text.weft").write_text("This is not a trace, though it is long enough to be.")
    return weft


@pytest.fixture(scope="module")
def cluster(fleet, tmp_path_factory):
    need_tool("java")
    try:
        environment = conda_tools.environment("spark")
    except conda_tools.Unavailable as reason:
        need(False, str(reason))
    cluster = Cluster(environment, tmp_path_factory.mktemp("spark"))
    try:
        cluster.start_master()
        cluster.start_workers("one", "two")
        yield cluster
    finally:
        cluster.stop()


def on_spark(fleet, cluster, *arguments, **options):
    before = sorted(fleet.folder.iterdir())
    result = fleet("sql", "--engine", cluster.url, "--format", "csv", *arguments, env=cluster.env,
                   timeout=PATIENCE_S, **options)
    assert sorted(fleet.folder.iterdir()) == before
    return result


TOTALS = """
    SELECT 'calls' AS kind, trace, name, count(*) AS n, sum(self_ns) AS total
    FROM calls WHERE NOT resumed GROUP BY trace, name
    UNION ALL SELECT 'syscalls', trace, name, count(*), sum(duration_ns)
    FROM syscalls GROUP BY trace, name
    UNION ALL SELECT 'sched', trace, state, count(*), sum(duration_ns)
    FROM sched GROUP BY trace, state
    UNION ALL SELECT 'memory', trace, op, count(*), sum(latency) FROM memory GROUP BY trace, op
    LIMIT 1000
"""


def test_spark_sqlite_and_report_agree_and_both_workers_decode(fleet, cluster):
    result = on_spark(fleet, cluster, TOTALS, *TRACES, "text.weft", status=1)
    rows = table(result)
    assert sorted(rows) == sorted(table(fleet("sql", "--format", "csv", TOTALS, *TRACES)))
    assert {row[1] for row in rows[1:]} == set(TRACES)

    totals = {tuple(row[:3]): (int(row[3]), int(row[4] or 0)) for row in rows[1:]}
    for trace in TRACES[:2]:
        assert {key[2]: value for key, value in totals.items() if key[:2] == ("calls", trace)} == {
            row["name"]: (row["calls"], row["self_ns"]) for row in fleet.report(trace)}
    assert totals["syscalls", "busy.weft", "write"] == (12000, 12000 * 10)
    assert totals["sched", "busy.weft", "blocked"] == (12000, 12000 * 7)
    assert totals["memory", "busy.weft", "load"] == (12000, 2 * sum(i % 300 for i in range(6000)))

    for told in ("cut.weft is incomplete", "flipped.weft is incomplete", "small é.weft lost 7",
                 "text.weft is not a weft trace"):
        assert result.stderr.count(told) == 1, result.stderr
    assert "busy.weft" not in result.stderr
    assert cluster.workers_that_decoded() == {"one", "two"}


def test_many_rows_come_in_order_with_their_types(fleet, cluster):
    query = """SELECT trace, tid, start_ns, name, resumed, NULL AS absent, 2.50 AS fixed,
                      duration_ns / 4e0 AS quarter, '=é,"\n\x1b' AS odd
               FROM calls ORDER BY trace, tid, start_ns, name;"""
    arguments = ["--from", "1us", "-N", "puts", query, "busy.weft", "flipped.weft"]
    result = on_spark(fleet, cluster, *arguments)
    assert len(table(result)) > 20000
    assert table(result) == table(fleet("sql", "--format", "csv", *arguments))
    assert "flipped.weft is incomplete" in result.stderr


PLANNER = """
import json, sys
from weft_driver import *
spark = pyspark.sql.SparkSession.builder.master("local").config(
    map={"spark.ui.enabled": False, "spark.eventLog.enabled": False}).getOrCreate()
configure(spark.conf)
columns = [Column("calls", name, "bigint") for name in "abc"]
def plan(sql):
    try:
        check_is_query(spark, sql)
        check_percentile(spark, sql)
        return [c.name for c in Tables(spark, Job("", sql, 0, None, [], columns)).needed_columns()]
    except Exception as error:
        return f"{explain(error).message} ({explain(error).remedy})"
print(json.dumps([plan(sql) for sql in sys.argv[1:]]))
"""


def test_planning_finds_the_columns_and_refuses_mistakes_and_writes(weft, cluster):
    columns = {
        "SELECT count(*) FROM calls; -- all": [],
        "SELECT a FROM CALLS WHERE a > (SELECT max(c) FROM calls)": ["a", "c"],
        "SELECT count(*) FROM (SELECT DISTINCT * FROM calls)": ["a", "b", "c"],
        """SELECT percentile_disc(0.99) WITHIN GROUP (ORDER BY b) AS percentile, 'percentile(a, 1)'
           FROM calls -- percentile(a, 1)""": ["b"],
    }
    errors = {
        "SELEC 1": "Syntax error at or near 'SELEC'",
        "SELECT d FROM calls": "`d` cannot be resolved",
        "SELECT percentile(a, 99) FROM calls": "percentile_disc(0.99)",
        "SELECT (SELECT `Percentile` /* max */ (a, 1) FROM calls)": "percentile_disc(0.99)",
        "DROP VIEW calls": "is not a query",
        "FROM calls INSERT OVERWRITE DIRECTORY 'out' USING csv SELECT a": "is not a query",
    }
    plans = json.loads(run([cluster.env["PYSPARK_PYTHON"], "-B", "-c", PLANNER, *columns, *errors],
                           env={**cluster.env, "PYTHONPATH": str(DRIVER)}, cwd=weft.folder,
                           timeout=PATIENCE_S).stdout)
    assert plans[:len(columns)] == list(columns.values())
    for plan, expected in zip(plans[len(columns):], errors.values()):
        assert expected in plan and "\n" not in plan
    assert not (weft.folder / "out").exists()
