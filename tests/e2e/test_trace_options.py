"""The options that `record` and `trace` share, and their conflicts. None of this needs root."""
import pytest

from live_lines import trace

NOT_YET = "is not supported yet"


@pytest.mark.parametrize("command", ["record", "trace"])
@pytest.mark.parametrize("arguments, complaint", [
    ("", "needs a command to run"),
    ("--sources pt true", "cannot record the source 'pt'"),
    ("--sources +mem true", "cannot record the source 'mem'"),
    ("--sources syscalls, true", "'' is not one of"),
    ("--sources functions -e openat true", "-e needs the source syscalls"),
    ("--sources functions -s 8 true", "-s needs the source syscalls"),
    ("--sources functions -y true", "-y needs the source syscalls"),
    ("--sources functions --bpf x.o true", "--bpf needs the source syscalls"),
    ("--sources syscalls -F main true", "-F needs the source functions"),
    ("--sources sched --args main true", "--args needs the source functions"),
    ("-e no_such_call true", "no_such_call"),
    ("-s 4097 true", "at most 4096 bytes"),
    ("-d 0 true", "more than 0"),
    ("-p 0", "not a process id"),
    # No process has this id, so that a check which fails attaches to nothing.
    ("-p 2000000000 true", "not both"),
    ("-p 2000000000 -p 2000000001", "one process only"),
    ("-p 2000000000 -u nobody", "-u needs a command"),
    ("-p 2000000000 -F main", NOT_YET),
    ("-p 2000000000 --sources +functions", NOT_YET),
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
