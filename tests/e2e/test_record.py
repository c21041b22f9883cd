"""What `weft record` writes, and how it treats the command and the user's files."""
import os
import select
import stat
import subprocess

import pytest

from harness import NOBODY, TIMEOUT_S, need_root, run
from programs import build, of_type, snippet


def test_the_exit_status_and_streams_are_the_programs(weft):
    result = weft.record("sh", "-c", "cat; echo no >&2; exit 3", input="yes\n", status=3)
    assert result.stdout == "yes\n"
    assert result.stderr.startswith("no\n")


def test_the_program_sees_nothing_of_weft(weft):
    script = "env; ls /proc/self/fd; ulimit -a; grep -E '^(Sig[BI]|Thr|Tracer)' /proc/self/status"
    alone = run(["sh", "-c", script], cwd=weft.folder)
    assert weft.record("sh", "-c", script).stdout == alone.stdout


def test_weft_holds_no_pipe_open_for_the_program(weft):
    ours, theirs = os.pipe()
    recorder = weft.start("record", "bash", "-c", f"exec >&- {theirs}>&-; read", pass_fds=[theirs],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    os.close(theirs)
    for pipe in (ours, recorder.stdout.fileno()):
        assert select.select([pipe], [], [], TIMEOUT_S)[0] and os.read(pipe, 1) == b""
    os.close(ours)
    recorder.communicate(b"\n")
    assert recorder.returncode == 0


def test_closed_streams_do_not_spoil_the_trace(weft):
    run(["sh", "-c", f"'{weft.path}' record -F absent -F main {build(weft, 'small')} <&- >&- 2>&-"],
        cwd=weft.folder)
    assert weft.info()["complete"] is True


def test_the_dashes_may_be_left_out(weft):
    assert weft("record", "echo", "-o", "x").stdout == "-o x\n"
    assert weft.trace.exists()


@pytest.mark.parametrize("command, status, said", [
    ("./absent", 127, "No such file"),
    ("no-such-command", 127, "No such file"),
    ("./plain", 126, "Permission denied"),
])
def test_a_command_that_cannot_run_leaves_the_old_trace(weft, command, status, said):
    (weft.folder / "plain").write_text("text")
    weft.trace.write_text("old")
    assert said in weft.record(command, status=status).stderr
    assert weft.trace.read_text() == "old"
    assert sorted(os.listdir(weft.folder)) == ["plain", "trace.weft"]


@pytest.mark.parametrize("options, said", [
    (["-o", "no/such/folder"], "No such file"),
    (["-o", "/dev/full"], "No space"),
    (["--sources", "disk"], "disk"),
    (["--on-full", "maybe"], "wait"),
    (["--user", "no-such-user"], "no user"),
])
def test_wefts_own_failure_is_125_and_runs_nothing(weft, options, said):
    assert said in weft.record("touch", "ran", options=options, status=125).stderr
    assert not (weft.folder / "ran").exists()


def test_the_program_is_not_taken_for_the_output(weft):
    program = build(weft, "small")
    assert "program itself" in weft.record(program, options=["-o", "small"], status=125).stderr
    run([program])


def test_a_cut_program_is_not_started(weft):
    program = build(weft, "small")
    os.truncate(program, 20000)
    assert "cut" in weft.record(program, status=125).stderr
    assert not weft.trace.exists()


def test_a_trace_is_private_and_the_old_one_is_kept(weft):
    weft.trace.write_text("old")
    weft.record(build(weft, "small"), umask=0)
    assert stat.S_IMODE(weft.trace.stat().st_mode) == 0o600
    assert (weft.folder / "trace.weft.old").read_text() == "old"


def test_a_planted_link_is_not_written_through(weft):
    victim = weft.folder / "victim"
    victim.write_text("precious")
    weft.trace.symlink_to(victim)
    weft.record(build(weft, "small"), status=None)
    assert victim.read_text() == "precious"


def test_under_sudo_the_command_and_the_trace_are_the_callers(weft):
    need_root()
    result = weft.record("id", "-u", env={"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)})
    assert result.stdout == f"{NOBODY}\n"
    assert weft.trace.stat().st_uid == NOBODY


def test_an_ordinary_user_can_record(unprivileged_weft):
    unprivileged_weft.record(build(unprivileged_weft, "small"))
    assert unprivileged_weft.calls() == {"main": 1, "small_work": 10}


@pytest.mark.parametrize("options, calls", [
    (["-F", "small_*"], {"small_work": 10}),
    (["-N", "small_*"], {"main": 1}),
    (["-F", "main", "-F", "small_work@small", "-N", "main"], {"small_work": 10}),
])
def test_functions_are_chosen(weft, options, calls):
    weft.record(build(weft, "small"), options=options)
    assert weft.calls() == calls


def test_a_pattern_that_matches_nothing_is_named(weft):
    result = weft.record(build(weft, "small"), options=["-F", "smal"])
    assert "-F 'smal' matched no" in result.stderr


def test_one_line_counts_what_is_not_traced(weft):
    program = build(weft, "small", "gcc")
    skipped = [row for row in weft.json("list", program)["functions"] if row["reason"]]
    assert weft.record(program).stderr == (
        f"weft: 2 functions traced, 0 at entry only, {len(skipped)} skipped; "
        "`weft info` says why\n")
    assert "no unwind information" in weft("info").stdout


def test_code_without_unwind_information_runs_untraced(weft):
    program = build(weft, "small", "gcc", flags=["-fno-asynchronous-unwind-tables"])
    assert "no function could be traced" in weft.record(program).stderr
    assert weft.calls() == {}


def test_names_and_lines_outlive_the_program(weft):
    program = build(weft, "small", flags=["-g"])
    run(["objcopy", "--only-keep-debug", program, "small.debug"], cwd=weft.folder)
    run(["objcopy", "--strip-all", "--add-gnu-debuglink=small.debug", program], cwd=weft.folder)
    weft.record(program)
    program.unlink()
    (weft.folder / "small.debug").unlink()
    row, = (row for row in weft.report() if row["name"] == "small_work")
    assert (os.path.basename(row["file"]), row["line"]) == ("small.c", 6)


@pytest.mark.parametrize("clock", ["auto", "system"])
def test_times_are_those_of_clock_monotonic(weft, clock):
    program = snippet(weft, """
        #include <time.h>
        static inline __attribute__((always_inline)) void print_time(void) {
            struct timespec now;
            clock_gettime(CLOCK_MONOTONIC, &now);
            printf("%ld\\n", now.tv_sec * 1000000000 + now.tv_nsec);
        }
        int main(void) {
            for (int i = 0; i < 100; i++) { print_time(); work(); print_time(); usleep(500); }
        }""")
    marks = [int(line) for line in weft.record(program, options=["--clock", clock]).stdout.split()]
    start = weft.info()["start_monotonic_ns"]
    entries = [event for event in of_type(weft.events(), "enter") if event["name"] == "work"]
    assert len(entries) == 100
    tolerance_ns = 1000
    for before, entry, after in zip(marks[::2], entries, marks[1::2]):
        assert before - tolerance_ns <= start + entry["time_ns"] <= after + tolerance_ns


def test_calls_keep_their_times_among_records(weft):
    """The program goes on writing while the recorder begins a round."""
    program = snippet(weft, """
        #include <time.h>
        #define NOW() ({ struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); \\
                         t.tv_sec * 1000000000 + t.tv_nsec; })
        __attribute__((noinline)) void spin(void) { for (long end = NOW() + 300; NOW() < end;); }
        __attribute__((noinline)) void valued(long n) { __asm__ volatile("" : : "r"(n)); }
        int main(void) {
            for (long i = 0; i < 200000; i++) { spin(); spin(); valued(i); }
        }""", flags=["-g"])
    weft.record(program, options=["--clock", "system", "--args", "valued"])
    row, = (row for row in weft.report() if row["name"] == "spin")
    assert row["calls"] == 400000 and row["min_ns"] >= 300


@pytest.mark.parametrize("batches, threads, calls", [(200, 10, 5), (2000, 1, 2), (1, 200, 20000)])
def test_many_threads_lose_nothing(weft, batches, threads, calls):
    weft.record(build(weft, "crowd"), batches, threads, calls)
    counts, info = weft.calls(), weft.info()
    assert (counts["member"], counts["step"]) == (batches * threads, batches * threads * calls)
    assert (info["lost"], info["gaps"], info["threads"]) == (0, [], batches * threads + 1)


def test_threads_past_the_limit_are_counted_as_lost(weft):
    weft.record(build(weft, "crowd"), 1, 2100, 3)
    info = weft.info()
    recorded = sum(event["type"] in ("enter", "exit") and event.get("how") != "unfinished"
                   for event in weft.events())
    assert info["lost"] > 0
    # An exit whose entry was lost is ignored, and only `member` is open for long.
    assert 0 <= 2 * (1 + 2100 * 4) - recorded - info["lost"] <= 2100 - 2000


def test_a_million_frames_lose_nothing(weft):
    weft.record(build(weft, "abyss"))
    row, = (row for row in weft.report() if row["name"] == "descend")
    assert row["calls"] == 1000000
    assert row["total_ns"] == row["max_ns"] == row["self_ns"]
    assert weft.info()["lost"] == 0


def test_threads_have_their_names(weft):
    weft.record(snippet(weft, """
        static void *run(void *unused) { pthread_setname_np(pthread_self(), "helper"); return 0; }
        int main(void) { pthread_t t; pthread_create(&t, 0, run, 0); return pthread_join(t, 0); }
        """))
    assert [thread["name"] for thread in weft.info()["thread_list"]] == ["program", "helper"]


def test_doctor_makes_a_trial_recording(unprivileged_weft):
    checks = {check["name"]: check for check in unprivileged_weft.json("doctor")["checks"]}
    assert checks["functions"]["works"] is True
    assert os.listdir(unprivileged_weft.folder) == ["weft"]


@pytest.mark.parametrize("rseq", [0, 1])
def test_a_storm_of_signals_loses_and_doubles_nothing(weft, rseq):
    result = weft.record(build(weft, "storm"), options=["-F", "in_*"],
                         env={"GLIBC_TUNABLES": f"glibc.pthread.rseq={rseq}"})
    begun, ended, handled = map(int, result.stdout.split())
    calls = weft.calls()
    assert ended <= calls["in_loop"] <= begun
    assert calls["in_handler"] == handled
    assert weft.info()["gaps"] == []
