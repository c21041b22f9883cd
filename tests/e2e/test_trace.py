"""`weft trace`, and the options that `record` shares with it, on real programs."""
import os
import re
import signal
import stat
import subprocess

import pytest

from harness import NOBODY, TIMEOUT_S, need_root
from live_lines import calls, names, parse, trace, wait_for_text

NESTED = """
#include <unistd.h>
__attribute__((noipa)) int inner(int i) { return getppid() + i; }
__attribute__((noipa)) int look(void) { return access("/no/such", F_OK) + 1; }
__attribute__((noipa)) int outer(int i) { return inner(i) + getuid(); }
int main(void)
{
    for (int i = 0; i < 5000; i++)
        outer(i);
    return look() != 0;
}
"""


@pytest.fixture(autouse=True)
def root():
    need_root()


@pytest.fixture
def note(weft):
    path = weft.folder / "note"
    path.write_text("0123456789" * 10)
    return path


@pytest.fixture
def cat():
    """A process to attach to, blocked in a read of its pipe."""
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0) as process:
        process.stdin.write(b"x")
        process.stdout.read(1)
        yield process


def texts(lines):
    return "\n".join(line.text for line in lines)


def test_lines_go_to_stderr_and_the_programs_output_is_its_own(weft, note):
    result = weft("trace", "cat", note)
    assert result.stdout == note.read_text()
    lines = parse(result.stderr)
    opened, = [line for line in calls(lines, "openat") if str(note) in line.text]
    assert opened.text == f'openat(dfd: CWD, filename: "{note}", flags: RDONLY) = 3'
    assert opened.thread == "cat"
    assert names(lines)[0] == "execve"
    assert re.fullmatch(r"exit_group\(\w+: 0\) = \?", lines[-2].text)
    assert lines[-1].text == "--- exited with 0 ---"


@pytest.mark.parametrize("command, status", [
    (["sh", "-c", "exit 42"], 42),
    (["sh", "-c", "kill -TERM $$"], 128 + signal.SIGTERM),
    (["/no/such"], 127),
    (["/etc/passwd"], 126),
])
def test_the_status_is_the_programs(weft, command, status):
    assert weft("trace", *command, status=None).returncode == status


def test_the_file_is_private_and_outlives_a_mistyped_command(weft):
    lines = trace(weft, "true")
    assert stat.S_IMODE((weft.folder / "lines").stat().st_mode) == 0o600
    assert trace(weft, "no-such-command", status=127) == lines
    assert os.listdir(weft.folder) == ["lines"]


@pytest.mark.parametrize("options", [["-e", "openat,close"], ["-f", "-e", "trace=openat,close"],
                                     ["-e", "openat", "-e", "close"]])
def test_calls_are_chosen_by_name(weft, options):
    everything = names(trace(weft, "true"))
    chosen = names(trace(weft, "true", options=options))
    assert chosen and chosen == [name for name in everything if name in ("openat", "close")]


def test_calls_are_chosen_by_class_and_negated(weft):
    everything = set(names(trace(weft, "true")))
    files = set(names(trace(weft, "true", options=["-e", "%file"])))
    assert {"execve", "openat"} <= files and "mmap" not in files
    assert set(names(trace(weft, "true", options=["-e", "!%file"]))) == everything - files


@pytest.mark.parametrize("options, size", [([], 32), (["-s", "5"], 5), (["-s", "4K"], 100)])
def test_buffers_are_cut_to_the_string_size(weft, note, options, size):
    write, = calls(trace(weft, "cat", note, options=options), "write")
    assert re.search(r'"(\d*)"', write.text)[1] == note.read_text()[:size]


def test_descriptors_get_their_paths(weft, note):
    assert str(note) not in texts(calls(trace(weft, "cat", note), "read"))
    assert f"3<{note}>" in texts(calls(trace(weft, "cat", note, options=["-y"]), "read"))


def test_failures_only(weft):
    failed = [line.text for line in calls(trace(weft, "cat", "/no/such", status=1))
              if ") = -1 E" in line.text]
    assert any("/no/such" in text for text in failed)
    lines = trace(weft, "cat", "/no/such", options=["-Z"], status=1)
    assert [line.text for line in calls(lines)] == failed


def test_least_duration(weft):
    lines = calls(trace(weft, "sleep", "0.06", options=["-t", "50ms"]))
    assert "clock_nanosleep" in names(lines)
    assert min(line.duration_ms for line in lines) >= 50


def test_the_summary_agrees_with_the_lines(weft):
    weft("trace", "-c", "-o", "lines", "cat", "/no/such", status=1)
    text, table = (weft.folder / "lines").read_text().split("\n\n")
    lines = calls(parse(text + "\n"))
    counted = {name: calls(lines, name) for name in names(lines)} | {"(all)": lines}
    assert {row[-1]: (int(row[0]), int(row[1])) for row in map(str.split, table.splitlines()[1:])} \
        == {name: (len(own), texts(own).count(") = -1 E")) for name, own in counted.items()}


def test_the_command_runs_as_another_user(weft):
    lines = trace(weft, "id", "-u", options=["-u", "nobody"], cwd=weft.folder)
    assert {line.text for line in calls(lines, "geteuid")} == {f"geteuid() = {NOBODY}"}


def test_signals_forks_execs_and_exits_have_lines_of_their_own(weft):
    lines = trace(weft, "sh", "-c", "trap : USR1; kill -USR1 $$; sh -c 'kill -KILL $$'; exit 3",
                  status=3)
    parent, child = dict.fromkeys(line.tid for line in lines)

    def life(tid):
        return [re.sub(r"/\S*/", "", line.text).strip("- ") for line in lines
                if line.tid == tid and line.text.startswith("---")]

    assert [event for event in life(parent) if "CHLD" not in event] == [
        "exec sh", "received SIGUSR1", "exited with 3"]
    assert [event for event in life(child) if "received" not in event] == [
        f"forked from {parent}", "exec sh", "killed by SIGKILL"]


def test_a_threads_name_is_escaped(weft):
    lines = trace(weft, weft.compile(r"""
        #include <sys/prctl.h>
        #include <unistd.h>
        int main(void) { prctl(PR_SET_NAME, "a\nb\033c\xff"); return !getppid(); }""", "gcc"))
    assert calls(lines, "getppid")[0].thread == r"a\nb\x1bc\xff"


def test_a_blocked_call_appears_while_it_is_blocked(weft):
    with weft.start("trace", "-o", "lines", "-e", "read", "cat", stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL) as tracer:
        wait_for_text(weft.folder / "lines", " read(fd: 0,")
        blocked = parse((weft.folder / "lines").read_text())[-1]
        tracer.communicate(b"at last", TIMEOUT_S)
    assert blocked.text.endswith(") ...")
    lines = parse((weft.folder / "lines").read_text())
    whole = lines[lines.index(blocked) + 1]
    assert lines.count(blocked) == 1
    assert whole.start_ms == blocked.start_ms
    assert re.fullmatch(r'read\(fd: 0, buf: "at last", .*\) = 7', whole.text)


def test_attaching_follows_a_process_to_its_end(weft, cat):
    with weft.start("trace", "-o", "lines", "-p", cat.pid) as tracer:
        try:
            wait_for_text(weft.folder / "lines", " read(fd: 0,")
            cat.communicate(b"hello", TIMEOUT_S)
            assert tracer.wait(TIMEOUT_S) == 0
        finally:
            tracer.kill()
    lines = parse((weft.folder / "lines").read_text())
    assert {(line.thread, line.tid) for line in lines} == {("cat", cat.pid)}
    assert calls(lines)[0].text.endswith("= 5 [began earlier]")
    assert '"hello"' in calls(lines, "write")[0].text
    assert lines[-1].text == "--- exited with 0 ---"


def test_a_time_limit_detaches_and_leaves_the_process_running(weft, cat):
    lines = parse(weft("trace", "-d", "200ms", "-p", cat.pid).stderr)
    assert " = ?" in calls(lines, "read")[-1].text
    assert cat.communicate(b"still here", TIMEOUT_S)[0] == b"still here"


def test_scheduling_is_shown_only_if_it_is_named(weft):
    assert "--- blocked" not in texts(trace(weft, "sleep", "0.01"))
    text = texts(trace(weft, "sleep", "0.01", options=["--sources", "+sched"]))
    assert re.search(r"--- blocked ---\n--- runnable, woken by a timer ---\n--- running on CPU \d",
                     text)
    assert "clock_nanosleep(" in text


def test_system_calls_lie_inside_their_functions(weft):
    lines = trace(weft, weft.compile(NESTED, "gcc"),
                  options=["-F", "outer", "-F", "inner", "-e", "getppid,getuid"])
    shape = [(line.depth, re.sub(r" = \d+", "", line.text)) for line in lines
             if not line.text.startswith("---")]
    assert shape == 5000 * [(0, "outer {"), (1, "inner {"), (2, "getppid()"), (1, "} inner"),
                            (1, "getuid()"), (0, "} outer")]


def test_a_failure_comes_with_the_calls_around_it(weft):
    lines = trace(weft, weft.compile(NESTED, "gcc"), options=["-Z", "-N", "_*"])
    shape = [(line.depth, line.text.split("(")[0]) for line in lines]
    assert shape[shape.index((0, "main {")):-1] == [
        (0, "main {"), (1, "look {"), (2, "access"), (1, "} look"), (0, "} main")]


def test_every_call_of_a_storm_is_printed_or_counted(weft):
    program = weft.compile("""
        #include <unistd.h>
        int main(void) { for (int i = 0; i < 300000; i++) getppid(); }""", "gcc")
    weft("trace", "-e", "getppid", "-o", "lines", program)
    text = (weft.folder / "lines").read_text()
    lost = sum(int(n.replace(",", "")) for n in re.findall(r"gap, ([\d,]+) events? lost", text))
    assert text.count(" getppid() = ") + lost == 300000


def test_a_full_disk_is_said_once_and_harms_nothing(weft):
    result = weft("trace", "-o", "/dev/full", "sh", "-c", "sleep 0.1; echo done", status=125)
    assert result.stdout == "done\n"
    assert result.stderr.count("\n") == result.stderr.count("No space left on device") == 1


def test_a_closed_pipe_harms_nothing(weft):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        result = weft("trace", "sh", "-c", "sleep 0.1; echo done", stderr=pipe, status=125)
    assert result.stdout == "done\n"


def test_nothing_is_lost_to_a_full_pipe_that_does_not_block(weft):
    program = weft.compile("""
        #include <fcntl.h>
        #include <unistd.h>
        int main(void)
        {
            fcntl(2, F_SETPIPE_SZ, 4096);
            fcntl(2, F_SETFL, O_NONBLOCK);
            for (int i = 0; i < 5000; i++)
                getppid();
        }""", "gcc", ["-D_GNU_SOURCE"])
    assert len(calls(parse(weft("trace", program).stderr), "getppid")) == 5000


def test_lines_stay_whole_beside_the_programs_own(weft):
    script = "i=0; while [ $i -lt 5000 ]; do echo own >&2; i=$((i + 1)); done"
    mixed = weft("trace", "sh", "-c", script).stderr.splitlines(keepends=True)
    assert mixed.count("own\n") == 5000
    assert len(calls(parse("".join(line for line in mixed if line != "own\n")), "write")) == 5000


def recorded(weft, kind):
    return [event for event in weft.events() if event["type"] == kind]


@pytest.mark.parametrize("options, kinds", [
    ([], {"enter", "syscall", "sched"}),
    (["--sources", "+sched"], {"enter", "syscall", "sched"}),
    (["--sources", "syscalls"], {"syscall"}),
    (["--sources", "functions,+sched"], {"enter", "sched"}),
])
def test_record_takes_the_chosen_sources(weft, options, kinds):
    weft.record("sleep", "0.01", options=options)
    assert {event["type"] for event in weft.events()} & {"enter", "syscall", "sched"} == kinds


def test_record_keeps_buffers_and_descriptors_paths_only_on_request(weft, note):
    weft.record("cat", note, options=["-e", "read,write"])
    assert {event["name"] for event in recorded(weft, "syscall")} == {"read", "write"}
    assert not re.search(f"01234|{note}", str(recorded(weft, "syscall")))
    weft.record("cat", note, options=["-e", "read", "-s", "5", "-y"])
    text = str(recorded(weft, "syscall"))
    assert "01234" in text and "012345" not in text and str(note) in text


def test_record_attaches_without_functions(weft, cat):
    weft("record", "--sources", "syscalls", "-d", "50ms", "-p", cat.pid)
    assert {event["pid"] for event in recorded(weft, "syscall")} == {cat.pid}
    assert recorded(weft, "enter") == []


def test_a_missing_bpf_object_is_named_before_the_program_runs(weft):
    result = weft("trace", "--bpf", "missing.o", "echo", "ran", status=125)
    assert "missing.o" in result.stderr
    assert result.stdout == ""
