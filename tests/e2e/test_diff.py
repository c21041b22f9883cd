"""weft diff. Its statistics are tested in tests/unit/comparison_test.c."""
import csv
import json

import pytest

from harness import ROOT
from scripted import script

# Each loop is one chain of multiplications, which a shared core hardly slows if it is aligned.
PROGRAM = r"""
#define SPIN(rounds) for (long i = 0; i < (rounds); i++) { x *= x; __asm__ volatile("" : "+r"(x)); }
__attribute__((noinline)) long planted(unsigned long x) { SPIN(ROUNDS); return x; }
__attribute__((noinline)) long steady(unsigned long x) { SPIN(20000); return x; }
int main(void)
{
    for (long i = 0; i < 2000; i++)
        steady(planted(i));
}
"""


def pair(weft, old, new, old_details=(), new_details=()):
    script(weft, old, *old_details).trace.rename(weft.folder / "old")
    script(weft, new, *new_details).trace.rename(weft.folder / "new")


def verdicts(weft, *options, key="functions"):
    return {row["name"]: row["verdict"] for row in weft.json("diff", "old", "new", *options)[key]}


def loop(body):
    return f"main( {f'{body} ' * 100})"


@pytest.fixture(scope="module")
def recorded(module_weft):
    """Records again until the machine kept one speed. The benchmark has the rates for any runs."""
    weft = module_weft
    programs = {name: weft.compile(PROGRAM, "gcc", [f"-DROUNDS={rounds}", "-falign-loops=64"],
                                   name=f"app.{name}")
                for name, rounds in (("old", 20000), ("again", 20000), ("new", 24000))}
    for _ in range(40):
        for name, program in programs.items():
            weft.record(program, options=["-o", name])
        rows = [row for name in programs for row in weft.report(name) if row["name"] == "steady"]
        if max(row["p50_ns"] for row in rows) < 1.08 * min(row["min_ns"] for row in rows):
            break
    return weft


def test_a_planted_regression_fails_the_gate(recorded):
    result = recorded("diff", "old", "new", "--fail-over", "10", "--format", "json", status=3)
    [row] = json.loads(result.stdout)["functions"]
    assert (row["name"], row["module"], row["verdict"]) == ("planted", "app.new", "slower")
    assert "1 regression over 10%, led by 'planted'" in result.stderr


def test_two_runs_of_one_program_pass(recorded):
    assert recorded("diff", "old", "again", "--fail-over", "0").stdout.startswith("No change")


def test_plain_figures_are_the_reports(recorded):
    rows = {row["name"]: row for row in recorded.json("diff", "old", "new", "--all")["functions"]}
    for side in "old", "new":
        for row in recorded.report(side):
            for key in "calls", "total_ns", "self_ns", "p99_ns":
                assert rows[row["name"]][f"{side}_{key}"] == row[key]


@pytest.fixture
def changed(weft):
    pair(weft, loop("a( +50000 ) b( +90000 ) c( +9000 ) d( +9000 )"),
         loop("a( +60000 ) b( +45000 ) c( +9000 ) d( +9000 )"))
    return weft


def test_the_table(changed):
    assert changed("diff", "old", "new").stdout.splitlines() == [
        "VERDICT  CHANGE  NOISE  IMPACT     CALLS  TOTAL          SELF           "
        "P99             FUNCTION",
        "faster   -50%    6%     -4.500 ms  100    4.500 ms -50%  4.500 ms -50%  "
        "45.000 us -50%  b",
        "slower   +20%    6%     +1.000 ms  100    6.000 ms +20%  6.000 ms +20%  "
        "60.000 us +20%  a",
        "",
        "Compared 5 functions: 15.800 ms before and 12.300 ms after."]


def test_the_gate_is_on_regressions_over_its_percentage(changed):
    changed("diff", "old", "new", "--fail-over", "19.5%", status=3)
    changed("diff", "old", "new", "--fail-over", "19", "--limit", "0", status=3)
    changed("diff", "old", "new", "--fail-over", "21")
    changed("diff", "old", "new", "--fail-over", "1", "-N", "a")
    assert "nothing in common" in changed("diff", "old", "new", "--fail-over", "1", "-F", "x",
                                          status=1).stderr


def test_choosing_rows(changed):
    assert list(verdicts(changed, "--all")) == ["b", "a", "c", "d", "main"]
    assert verdicts(changed, "-F", "a") == {"a": "slower"}
    assert "(and 1 more)" in changed("diff", "old", "new", "-n", "1").stdout
    rows = csv.DictReader(changed("diff", "old", "new", "--format", "csv").stdout.splitlines())
    assert [(row["name"], row["change_percent"]) for row in rows] == [("b", "-50"), ("a", "20")]


def test_clones_and_renamed_modules_are_paired(weft):
    pair(weft, loop("f.isra.0@lib.so.1( +9000 ) g( +1000 g.part.0( +8000 ) )"),
         loop("f.constprop.1@lib.so.2( +9000 ) g( +9000 )"))
    rows = weft.json("diff", "old", "new", "--all")["functions"]
    assert sorted((row["name"], row["old_calls"], row["verdict"]) for row in rows) == [
        ("f", 100, "same"), ("g", 100, "same"), ("main", 1, "same")]


def test_statics_of_one_name_are_told_apart_by_file(weft):
    names = [("name", "x", "init", "init", "/old/x.c"), ("name", "y", "init", "init", "/old/y.c")]
    moved = [(*name[:4], name[4].replace("old", "new")) for name in reversed(names)]
    pair(weft, loop("x( +9000 ) y( +50000 )"), loop("x( +9000 ) y( +70000 )"), names, moved)
    [row] = weft.json("diff", "old", "new")["functions"]
    assert (row["name"], row["file"], row["change_percent"]) == ("init", "y.c", 40)
    assert "init (y.c)" in weft("diff", "old", "new").stdout


@pytest.mark.parametrize("new, details, note", [
    ("f( +1000 g( +50000 ) ) off:g " + loop("f( +51000 )"), [], "partial"),
    (loop("f( +51000 )"), [("skipped", "g", "too short")], "traced in only one"),
    (loop("f( +1000 g( )untimed +50000 )"), [("entry-only", "g", "odd")], "entry only"),
])
def test_what_was_traced_differently_is_flagged_and_no_change(weft, new, details, note):
    pair(weft, loop("f( +1000 g( +50000 ) )"), new, (), details)
    assert "1 function could not be compared" in weft("diff", "old", "new",
                                                      "--fail-over", "0").stdout
    rows = {row["name"]: row for row in weft.json("diff", "old", "new", "--all")["functions"]}
    assert (rows["g"]["verdict"], rows["g"]["note"]) == ("not compared", note)
    assert (rows["f"]["verdict"], rows["f"]["note"]) == ("same", "with unpaired callees")


def test_differing_sources_and_gaps_are_told(weft):
    pair(weft, loop("f( +9000 )"), loop("f( +9000 )") + " gap:3", [("sources", "functions,pt")])
    warnings = weft("diff", "old", "new").stderr
    assert "sources differ" in warnings and "new lost 3 events" in warnings
    assert "numbers of calls are not judged" in warnings


@pytest.mark.parametrize("options", ["--to 2ms", "--from 8ms", "-t 20us", "-F f", "--tid 101"])
def test_what_a_cut_left_out_is_no_change(weft, options):
    text = loop("f( +90000 ) g( +10000 )") + " thread:101 " + loop("h( +90000 )")
    script(weft, text).trace.rename(weft.folder / "new")
    weft("cut", *options.split(), "-o", "old", "new")
    result = weft("diff", "old", "new", "--fail-over", "0")
    assert result.stdout.startswith("No change") and "calls are not judged" in result.stderr
    weft("cut", "--redact", "-o", "old", "new")
    assert weft.json("diff", "old", "new")["counts_compared"]


def test_two_cuts_by_function_have_their_counts_judged(weft):
    pair(weft, loop("f( +90000 ) g( +10000 )"), loop("f( +90000 ) f( +90000 ) g( +10000 )"))
    for name in "old", "new":
        weft("cut", "-F", "f", "-o", f"{name}.cut", name)
    result = weft("diff", "old.cut", "new.cut", "--fail-over", "10", status=3)
    assert "more calls" in result.stdout and "both traces are cuts" in result.stderr


def test_few_calls_in_a_part_of_a_run_are_not_called_the_same(weft):
    pair(weft, "f( +100000000 ) gap:3", "f( +900000000 )")
    assert verdicts(weft, "--all") == {"f": "not compared"}


def test_a_call_that_the_window_clips_is_not_judged(weft):
    body = "f( +90000 ) g( +10000 ) " * 20
    pair(weft, f"@190 g( +9811 ) {body}", f"@1 g( +19999 ) {body}")
    assert verdicts(weft, "--from", "10us") == {}


def test_system_calls(weft):
    rest = "getpid[ +5000 ] +9 close,1[ +5000 ] +9"
    pair(weft, loop(f"read,0[ +20000 ] +9 write,1[ +9000 ] +9 {rest}"),
         loop("read,0[ +30000 ] +9 write,1[ +9000 runnable +70000 running ] +9 "
              f"fsync,1[ +9000 ] +9 {rest}"),
         [("sources", "syscalls,sched")], [("sources", "syscalls,sched")])
    assert verdicts(weft, "--by", "syscall", key="syscalls") == {"read": "slower", "fsync": "new"}


@pytest.mark.parametrize("text, options, words", [
    ("sample:main/work", [], "only samples"),
    ("read,0[ +5 ]", [], "--by syscall compares"),
    ("", [], "no function calls"),
    ("f( +5 )", ["--by", "syscall"], "no system calls"),
])
def test_a_trace_without_the_calls_is_refused(weft, text, options, words):
    pair(weft, text, text)
    assert words in weft("diff", "old", "new", *options, status=1).stderr


@pytest.mark.parametrize("arguments", [[], ["a"], ["a", "b", "c"], ["-i", "a", "b", "c"],
                                       ["a", "b", "--fail-over", "-1"],
                                       ["a", "b", "--fail-over", "1e3"]])
def test_bad_usage(weft, arguments):
    weft("diff", *arguments, status=2)


@pytest.mark.parametrize("golden", sorted((ROOT / "tests/golden").glob("*.weft")),
                         ids=lambda path: path.name)
def test_any_trace_equals_itself_and_its_cut_off_copy(weft, golden):
    whole = golden.read_bytes()
    weft.trace.write_bytes(whole[:-len(whole) // 8])
    for other in golden, weft.trace:
        for by in "function", "syscall":
            result = weft("diff", golden, other, "--by", by, status=None)
            # A few calls in a part of a run cannot be compared.
            assert result.stdout.startswith(("No change", "Compared 0 ")) or \
                " has no " in result.stderr or "only samples" in result.stderr
