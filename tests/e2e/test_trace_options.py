"""The options that `record` and `trace` share, and their conflicts. Little of this needs root."""
import pwd
import re

import pytest

from harness import NOBODY, ROOT, need_root
from live_lines import trace


@pytest.mark.parametrize("command", ["record", "trace"])
@pytest.mark.parametrize("arguments, complaint", [
    ("", "needs a command to run"),
    ("--sources syscalls --mem-period 256 true", "--mem-period needs the source mem"),
    ("--sources syscalls, true", "'' is not one of"),
    ("--sources functions -e openat true", "-e needs the source syscalls"),
    ("--sources functions -s 8 true", "-s needs the source syscalls"),
    ("--sources functions -y true", "-y needs the source syscalls"),
    ("--sources functions --bpf x.o true", "--bpf needs the source syscalls"),
    ("--sources syscalls -F main true", "-F needs the source functions"),
    ("--sources sched --args main true", "--args needs the source functions"),
    ("-e no_such_call true", "no_such_call"),
    ("-e open* true", "-e takes only whole names and classes"),
    ("-e /^open true", "-e takes only whole names and classes"),
    ("-e signal=none true", "-e only chooses system calls"),
    ("-s 4097 true", "at most 4096 bytes"),
    ("-d 0 true", "more than 0"),
    ("-p 0", "not a process id"),
    # No process has this id, so that a check which fails attaches to nothing.
    ("-p 2000000000 true", "not both"),
    ("-p 2000000000 -p 2000000001", "one process only"),
    ("-p 2000000000 -u nobody", "-u needs a command"),
    ("-p 2000000000 -F main", "there is no process"),
])
def test_a_conflict_is_one_error(weft, command, arguments, complaint):
    result = weft(command, *arguments.split(), status=125)
    assert complaint in result.stderr
    assert result.stderr.count("weft: ") == 1
    assert list(weft.folder.iterdir()) == []


@pytest.mark.parametrize("option", ["-Z", "-c"])
def test_some_of_traces_options_need_system_calls(weft, option):
    result = weft("trace", "--sources", "functions", option, "true", status=125)
    assert f"{option} needs the source syscalls" in result.stderr


def test_the_output_is_never_the_program(weft):
    program = weft.compile("int main(void) { return 0; }", "gcc")
    before = program.read_bytes()
    assert "the program itself" in weft("trace", "-o", program, program, status=125).stderr
    assert program.read_bytes() == before


def test_functions_are_printed_without_root(unprivileged_weft):
    program = unprivileged_weft.compile("""
        __attribute__((noipa)) int twice(int x) { return 2 * x; }
        int main(void) { return twice(20) + 2; }""", "gcc", ["-g"])
    lines = trace(unprivileged_weft, program, status=42, options=[
        "--sources", "functions", "-F", "main", "--args", "twice"])
    text = "\n".join("  " * line.depth + line.text for line in lines)
    assert text.replace(" {\n  } twice", " {}").splitlines()[-4:] == [
        "main {", "  twice(x: 20) {} = 40", "} main", "--- exited with 42 ---"]


@pytest.mark.parametrize("arguments", ["trace", "record -e openat", "record --sources +syscalls"])
def test_a_source_that_is_asked_for_must_run(unprivileged_weft, arguments):
    result = unprivileged_weft(*arguments.split(), "echo", "ran", status=125)
    assert "CAP_" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("option", ["-t", "-tt", "-ttt", "-T", "-fT"])
def test_straces_options_for_times_are_explained(weft, option):
    result = weft("trace", option, "ls", status=125)
    assert "times and durations are always shown; -t takes a least duration" in result.stderr


def test_the_manual_lists_every_class(weft):
    classes = re.findall(r"%\w+", weft("trace", "-e", "nope", "true", status=125).stderr)
    rows = re.findall(r"^\|.*", (ROOT / "docs/man/weft-trace.1.scd").read_text(), re.M)
    assert "%file" in classes
    assert re.findall(r"%\w+", " ".join(rows)) == classes


@pytest.fixture
def root_without_sudo(monkeypatch):
    need_root()
    monkeypatch.delenv("SUDO_UID", raising=False)
    monkeypatch.delenv("SUDO_GID", raising=False)


@pytest.mark.parametrize("command", ["record", "trace"])
@pytest.mark.parametrize("env, complaint", [
    ({"SUDO_UID": "12x", "SUDO_GID": "1"}, "SUDO_UID is '12x'"),
    ({"SUDO_UID": "4294967295", "SUDO_GID": "1"}, "SUDO_UID is '4294967295'"),
    ({"SUDO_UID": "1", "SUDO_GID": ""}, "SUDO_GID is ''"),
    ({"SUDO_GID": "1"}, "SUDO_UID is not set"),
    ({"SUDO_UID": "2000000000"}, "not in the password database"),
])
def test_an_unclear_sudo_caller_runs_nothing(weft, root_without_sudo, command, env, complaint):
    result = weft(command, "echo", "ran", env=env, status=125)
    assert complaint in result.stderr
    assert result.stdout == ""


def test_without_sudo_gid_the_group_is_the_users_own(weft, root_without_sudo):
    group = pwd.getpwuid(NOBODY).pw_gid
    result = weft.record("sh", "-c", "id -u; id -g", env={"SUDO_UID": str(NOBODY)})
    assert result.stdout.split() == [str(NOBODY), str(group)]
    assert (weft.trace.stat().st_uid, weft.trace.stat().st_gid) == (NOBODY, group)
