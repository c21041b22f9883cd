"""--budget drops hot and tiny functions, keeps the others whole, and says which is which."""
import pytest

from attaching import FUNCTIONS, attached, running

ROUNDS = 300
TURNS = 20000
PROGRAM = f"""
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#define TRACED __attribute__((noipa))
static volatile long total;
TRACED void tiny(void) {{ total++; }}
TRACED void small(void) {{ total += 2; }}
TRACED void rare(void) {{ total += 3; }}
TRACED void turn(void) {{ tiny(); small(); }}
TRACED void request(void)
{{
    for (int i = 0; i < {TURNS}; i++)
        turn();
    rare();
}}
int main(int argc, char **argv)
{{
    if (argc > 1 && argv[1][0] == 'w' && (puts("ready"), fflush(stdout), getchar() == EOF))
        return 1;
    int is_child = argc > 1 && argv[1][0] == 'f' && !fork();
    for (int i = 0; i < {ROUNDS}; i++)
        request();
    if (!is_child) {{
        wait(NULL);
        printf("%ld\\n", total);
        fflush(stdout);
    }}
    return argc > 1 && argv[1][0] == 'w' && getchar() != EOF;
}}
"""
TOTAL = str(ROUNDS * (3 * TURNS + 3))


@pytest.fixture
def program(weft):
    return weft.compile(PROGRAM, "gcc")


def rows_of(weft):
    return {row["name"]: row for row in weft.report()}


def dropped(rows):
    return {name for name, row in rows.items() if row["partial"]}


@pytest.mark.parametrize("mode, processes", [("alone", 1), ("fork", 2)])
def test_hot_functions_go_and_the_others_stay_whole(weft, program, mode, processes):
    result = weft.record(program, mode, options=["--budget", "10"])

    assert result.stdout.strip() == TOTAL
    assert "--budget dropped 3 functions" in result.stderr
    rows = rows_of(weft)
    assert dropped(rows) == {"tiny", "small", "turn"}
    assert rows["tiny"]["partial_reason"] == "dropped by --budget"
    assert 0 < rows["tiny"]["calls"] < ROUNDS * TURNS / 2
    assert rows["request"]["calls"] == rows["rare"]["calls"] == processes * ROUNDS
    assert {event["how"] for event in weft.events("-t", "0") if event["type"] == "exit"} <= {
        "return", "tail", "unfinished"}
    assert weft.info()["lost"] == 0


@pytest.mark.parametrize("options", [["-F", "*", "-F", "tiny"],
                                     ["--ring", "64M", "--snapshot-on", "tin?>1h"]])
def test_a_function_that_is_named_stays(weft, program, options):
    weft.record(program, options=["--budget", "10", *options])

    rows = rows_of(weft)
    assert dropped(rows) == {"small", "turn"}
    assert rows["tiny"]["calls"] == ROUNDS * TURNS
    assert "--budget was exceeded" in weft("info").stdout


def test_a_program_within_its_budget_keeps_everything(weft):
    program = weft.compile("""
        static volatile long total;
        __attribute__((noipa)) void work(void) { for (int i = 0; i < 10000; i++) total++; }
        int main(void) { for (int i = 0; i < 40000; i++) work(); }""", "gcc")

    weft.record(program, options=["--budget", "25"])

    assert not dropped(rows_of(weft))
    assert weft.calls() == {"main": 1, "work": 40000}


def test_it_works_on_an_attached_program(weft, program):
    with running(weft, program, "wait") as started:
        with attached(weft, started.pid, *FUNCTIONS, "--budget", "5%", "--on-full", "wait"):
            assert started.ask("") == TOTAL

    rows = rows_of(weft)
    assert dropped(rows) == {"tiny", "small", "turn"}
    assert rows["request"]["calls"] == ROUNDS


@pytest.mark.parametrize("text", ["0", "-5", "ten", "5%%", "nan", "1e9", ""])
def test_a_bad_percentage_is_refused(weft, text):
    error = weft("record", f"--budget={text}", "true", status=125).stderr

    assert "is not a percentage" in error
    assert not weft.trace.exists()
