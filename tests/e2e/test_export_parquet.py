"""Parquet files as DuckDB reads them, against `weft report` and `weft sql`."""
import json
import os
import pty
import random
import re
import resource
from collections import Counter

import pytest
from harness import ROOT, need, need_root, need_tool, run
from scripted import PROGRAM, script
from test_export import HOSTILE, SCRIPT

from bench import conda_tools
from bench.workload_cache import workload

TABLES = ["calls", "syscalls", "sched", "memory", "threads", "gaps", "traces"]
GOLDENS = sorted((ROOT / "tests/golden").glob("*.weft"))
GROUP_ROWS = 524_288
OFFLINE = "SET autoinstall_known_extensions = false; SET autoload_known_extensions = false;"
PARQUET = ("export", "--format", "parquet")
DIGEST = "SELECT count(*) AS rows, sum(hash(t))::TEXT AS sum FROM '{}' t"


@pytest.fixture(scope="module")
def duckdb():
    """Return a function that gives the rows of each query, run in weft's folder."""
    try:
        program = conda_tools.environment("duckdb") / "bin/duckdb"
    except conda_tools.Unavailable as reason:
        need(False, str(reason))

    def ask(weft, *queries):
        wrapped = [f"SELECT coalesce(to_json(list(q)), '[]') FROM ({query}) q;"
                   for query in queries]
        output = run([program, "-no-init", "-bail", "-list", "-noheader", "-c",
                      OFFLINE + "".join(wrapped)], cwd=weft.folder).stdout
        answers = [json.loads(line) for line in output.split("\n") if line]
        return answers if len(queries) > 1 else answers[0]
    return ask


@pytest.fixture(scope="module")
def long(module_weft):
    """Several row groups, from two threads."""
    module_weft.record(workload("fib", "xray"), 26, 2, options=["--sources", "functions"])
    module_weft(*PARQUET, "-o", "out")
    return module_weft


def bag(rows):
    """Booleans count as the integers that SQLite has for them."""
    return Counter(tuple(row.items()) for row in rows)


def sql(weft, query, *options):
    return weft.json("sql", query, *options)["rows"]


def check_against_sql(weft, duckdb, *options):
    """Export every table, compare every cell, and return the rows by table."""
    weft(*PARQUET, "-o", "out", *options)
    tables = dict(zip(TABLES, duckdb(weft, *[f"FROM 'out/{name}.parquet'" for name in TABLES])))
    for name, rows in tables.items():
        assert bag(rows) == bag(sql(weft, f"SELECT * FROM {name}", *options)), name
    return tables


def check_against_report(weft, duckdb, *options):
    calls, syscalls = duckdb(weft, """
        SELECT name, module, count(*) FILTER (NOT resumed) AS calls,
               coalesce(sum(self_ns), 0)::BIGINT AS self_ns
        FROM 'out/calls.parquet' GROUP BY ALL""", """
        SELECT name, count(*) AS calls, count(error) AS errors, sum(duration_ns)::BIGINT AS total_ns
        FROM 'out/syscalls.parquet' GROUP BY ALL""")
    assert calls
    for rows, wanted in ((calls, weft.report(*options)),
                         (syscalls, weft.json("report", "--by", "syscall", *options)["syscalls"])):
        assert bag(rows) == bag({key: row[key] for key in rows[0]} for row in wanted)
    return syscalls


def metadata(weft, duckdb, file):
    rows = duckdb(weft, f"SELECT decode(key) AS k, decode(value) AS v "
                        f"FROM parquet_kv_metadata('{file}')")
    return {row["k"]: row["v"] for row in rows}


def export_parts(weft, table, count, *options):
    for number in range(1, count + 1):
        weft(*PARQUET, "--table", table, "--part", f"{number}/{count}",
             "-o", f"{table}-{count}-{number}.parquet", *options)
    return f"{table}-{count}-*.parquet"


def test_a_recording_with_system_calls(weft, duckdb):
    need_root()
    weft.record(workload("requests", "gcc"), 60, options=["--sources", "functions,syscalls,sched"])
    tables = check_against_sql(weft, duckdb, "trace.weft")
    assert tables["sched"] and check_against_report(weft, duckdb)
    assert {row["trace"] for row in tables["calls"]} == {"trace.weft"}


@pytest.mark.parametrize("golden", GOLDENS, ids=lambda path: path.name)
def test_every_golden_trace(weft, duckdb, golden):
    tables = check_against_sql(weft, duckdb, golden)
    if "memory" in golden.name:
        assert len(tables["memory"]) == weft.json("mem", golden)["samples"] > 0


@pytest.mark.parametrize("options", [[], ["-F", "step"], ["-N", "lex"], ["--tid", "101"],
                                     ["--from", "160ns", "--to", "420ns"], ["--wall-clock"]])
def test_filters_apply(weft, duckdb, options):
    check_against_sql(script(weft, PROGRAM), duckdb, *options)
    if "--from" not in options:  # report counts a call that the window found open
        check_against_report(weft, duckdb, *options)
    assert metadata(weft, duckdb, "out/calls.parquet")["weft.filtered"] == (
        "false" if options in ([], ["--wall-clock"]) else "true")


def test_names_of_any_bytes_become_utf8(weft, duckdb):
    calls = " ".join(f"f{i}( +5 )" for i in range(len(HOSTILE)))
    script(weft, calls + r' openat,3,"\xff\x22"[ +1 ]=3',
           *[("name", f"f{i}", raw) for i, (raw, _, _) in enumerate(HOSTILE)],
           ("first-thread", b"\xff\n"))
    path = weft.trace.rename(weft.folder / os.fsdecode(b"odd\xff'.weft"))
    weft.run_options["errors"] = "replace"
    tables = check_against_sql(weft, duckdb, path.name)
    assert [row["name"] for row in tables["calls"]] == [shown for _, _, shown in HOSTILE]
    assert tables["threads"][0]["trace"] == "odd\\xff'.weft"


def test_nulls_runs_and_extremes_across_pages(weft, duckdb):
    chance = random.Random(1)
    words = []
    while len(words) < 10_000:
        result = chance.choice(["?", -2, 0, 2**63 - 1, 1 - 2**63, None])
        for _ in range(chance.choice([1, 1, 1, 30, 700])):
            number = chance.getrandbits(chance.randrange(1, 63)) if result is None else result
            words.append(f"8,3,{len(words) % 900}[ +{chance.randrange(9)} ]={number} +1")
    rows = check_against_sql(script(weft, " ".join(words)), duckdb)["syscalls"]
    results = [row["result"] for row in rows if row["result"] is not None]
    assert len(results) < len(rows) == len(words)
    assert duckdb(weft, """
        SELECT stats_min_value::BIGINT AS least, stats_max_value::BIGINT AS most, stats_null_count
        FROM parquet_metadata('out/syscalls.parquet') WHERE path_in_schema = 'result'""") == [
            {"least": min(results), "most": max(results),
             "stats_null_count": len(rows) - len(results)}]


def test_empty_tables_keep_their_columns(weft, duckdb):
    assert check_against_sql(script(weft, "@5 exit:0"), duckdb)["calls"] == []
    types = {row["column_name"]: row["column_type"]
             for row in duckdb(weft, "DESCRIBE 'out/calls.parquet'")}
    assert types.items() >= {"name": "VARCHAR", "self_ns": "BIGINT", "resumed": "BOOLEAN"}.items()


def test_row_groups_have_true_bounds(long, duckdb):
    check_against_report(long, duckdb)
    for column in ("start_ns", "tid", "name", "outermost"):
        stated, found = duckdb(long, f"""
            SELECT row_group_id AS id, row_group_num_rows AS rows, stats_min_value AS least,
                   stats_max_value AS most
            FROM parquet_metadata('out/calls.parquet') WHERE path_in_schema = '{column}'""", f"""
            SELECT file_row_number // {GROUP_ROWS} AS id, count(*) AS rows,
                   min({column})::TEXT AS least, max({column})::TEXT AS most
            FROM read_parquet('out/calls.parquet', file_row_number = true) GROUP BY id""")
        assert bag(stated) == bag(found) and len(found) == 2


def test_parts_share_out_a_long_table_evenly(long, duckdb):
    parts = export_parts(long, "calls", 5)
    whole, together, shares = duckdb(long, DIGEST.format("out/calls.parquet"), DIGEST.format(parts),
                                     f"SELECT num_rows FROM parquet_file_metadata('{parts}')")
    assert together == whole
    assert all(0.1 < share["num_rows"] / whole[0]["rows"] < 0.3 for share in shares)


def test_a_part_reads_its_share_of_the_file(long):
    for number in (1, 4, 8):
        run([need_tool("strace"), "-o", "reads", "-P", long.trace, "-e", "trace=read,pread64",
             long.path, *PARQUET, "--table", "calls", "--part", f"{number}/8", "-o", "/dev/null"],
            cwd=long.folder, env={"ASAN_OPTIONS": "detect_leaks=0"})
        sizes = re.findall(r"= (\d+)$", (long.folder / "reads").read_text(), re.MULTILINE)
        assert 0 < sum(map(int, sizes)) < long.trace.stat().st_size / 2


@pytest.mark.parametrize("options", [[], ["--from", "300ns", "--to", "2000ns", "-N", "f1"]])
def test_parts_of_every_table_hold_each_row_once(weft, duckdb, options):
    def thread(tid):
        return f"thread:{tid} main( " + " ".join(
            f"+{tid % 7} f{i % 3}( read[ +5 blocked | +5 running ]=1 | stall:2 gap:{i} +9 ) | "
            for i in range(tid % 100 * 40)) + " )"

    script(weft, " ".join(map(thread, (101, 100, 103))))
    weft(*PARQUET, "-o", "out", *options)
    for table in TABLES:
        whole, together = duckdb(weft, DIGEST.format(f"out/{table}.parquet"),
                                 DIGEST.format(export_parts(weft, table, 7, *options)))
        assert together == whole and (whole[0]["rows"] or table == "memory"), table


def test_metadata_says_what_the_trace_lacks(weft, duckdb):
    script(weft, SCRIPT)(*PARQUET, "--table", "sched", "--part", "2/3", "-o", "one")
    assert metadata(weft, duckdb, "one") == {
        "weft.table": "sched", "weft.part": "2/3", "weft.trace": "trace.weft",
        "weft.filtered": "false", "weft.complete": "true", "weft.gaps": "2", "weft.lost": "7",
        "weft.warning.1": "gaps in the trace: 2; events lost: at least 7"}


def damage_chunks(weft, *numbers):
    """Spoil the last byte of each, and return the place of the last."""
    content = bytearray(weft.trace.read_bytes())
    starts = [found.start() for found in re.finditer(b"\xf7wc\xc1", content)]
    for number in numbers:
        content[starts[number] - 1] ^= 1
    weft.trace.write_bytes(content)
    return starts[numbers[-1]] - 1


@pytest.mark.parametrize("damaged", [[20], [20, 21, 27], [9, 31, 44]], ids=str)
@pytest.mark.parametrize("outer, options", [(0, []), (0, ["--wall-clock", "--from", "1us"]),
                                            (0, ["-N", "leaf"]), (70, [])])
def test_no_two_parts_hold_a_call_that_spans_damage(weft, duckdb, damaged, outer, options):
    chunk = "+1 leaf( +1 ) " * 200 + "+1 | "
    script(weft, "".join(f"f{i}( +1 " for i in range(outer)) + "main( +1 long( " + chunk * 12 +
           "inner( " + chunk * 24 + ") " + chunk * 4 + ") +1 late( " + chunk * 12 + ") +1 )" +
           " +1 )" * outer)
    damage_chunks(weft, *damaged)
    assert "is incomplete" in weft(*PARQUET, "-o", "out", *options).stderr
    for count in (3, 7):
        parts = export_parts(weft, "calls", count, *options)
        twice, lacking, extra = duckdb(weft, f"""
            WITH long AS (FROM '{parts}' WHERE name != 'leaf')
            SELECT a.name FROM long a JOIN long b USING (name)
            WHERE a.start_ns < b.start_ns AND b.start_ns < a.end_ns""", f"""
            SELECT name FROM 'out/calls.parquet' w ANTI JOIN '{parts}' p
            ON p.name = w.name AND p.start_ns <= w.start_ns AND p.end_ns >= w.end_ns
            WHERE w.name != 'leaf'""", f"""
            SELECT (SELECT count(*) FROM '{parts}' WHERE NOT resumed) - count(*) AS calls
            FROM 'out/calls.parquet' WHERE NOT resumed""")
        assert (twice, lacking, extra) == ([], [], [{"calls": 0}])


@pytest.mark.parametrize("is_cut_off", [False, True])
def test_damage_is_named_in_every_file(weft, duckdb, is_cut_off):
    script(weft, "main( " + "+5 a( +5 ) | " * 40 + ")")
    place = damage_chunks(weft, 20)
    if is_cut_off:
        os.truncate(weft.trace, place)
    assert "is incomplete" in weft(*PARQUET, "-o", "first").stderr
    assert metadata(weft, duckdb, "first/threads.parquet")["weft.complete"] == "false"
    assert check_against_sql(weft, duckdb)["calls"]


def test_a_table_is_the_same_in_a_pipe_a_file_and_the_private_folder(weft):
    script(weft, PROGRAM)(*PARQUET, "-o", "out")
    weft(*PARQUET, "--table", "calls", "-o", "one")
    folder = weft.folder / "out"
    assert sorted(os.listdir(folder)) == sorted(f"{name}.parquet" for name in TABLES)
    assert [path.stat().st_mode & 0o777 for path in (folder, folder / "calls.parquet")] == [
        0o700, 0o600]
    assert (weft(*PARQUET, "--table", "calls", text=False).stdout ==
            (weft.folder / "one").read_bytes() == (folder / "calls.parquet").read_bytes())


def test_a_failure_overwrites_nothing_and_leaves_nothing(weft):
    script(weft, PROGRAM)
    (weft.folder / "taken").mkdir()
    (weft.folder / "taken/calls.parquet").write_text("older")
    assert "taken" in weft(*PARQUET, "-o", "taken", status=1).stderr
    assert "File too large" in weft(*PARQUET, "-o", "new", status=1, preexec_fn=lambda: (
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))).stderr
    assert sorted(os.listdir(weft.folder)) == ["taken", "trace.weft"]
    assert (weft.folder / "taken/calls.parquet").read_text() == "older"
    controller, terminal = pty.openpty()
    assert "terminal" in weft(*PARQUET, "--table", "calls", stdout=terminal, status=1).stderr
    os.close(controller)
    os.close(terminal)


@pytest.mark.parametrize("arguments, words", [
    ([], "--table"), (["--table", "call"], "calls"), (["--part", "1/2"], "--table calls"),
    (["--part", "0/2"], "from 1"), (["--part", "3/2"], "from 1"), (["--part", "2"], "K/N"),
    (["--part", "1/x"], "'x'"), (["--table", "calls", "--samples"], "no table of samples"),
    (["--format", "jsonl", "--table", "calls"], "for parquet")])
def test_bad_usage(weft, arguments, words):
    assert words in weft(*PARQUET, *arguments, status=2).stderr
