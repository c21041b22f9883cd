"""What report, replay and info have in common."""
import contextlib
import csv
import io
import os
import pty

import pytest
from scripted import PROGRAM, script

HOSTILE_NAMES = ["\x1b[2Jclear", "=cmd|'/c'!A0", 'a"b,c\\', "back\rover", "\u202eright", "%n%s"]
BAD_UTF8 = os.fsdecode(b"bad\xff\x9b")


@pytest.fixture(params=["report", "replay", "info"])
def reader(request):
    return request.param


@pytest.fixture
def program(weft):
    return script(weft, PROGRAM)


def on_terminal(weft, *arguments, **env):
    """Return what reaches a terminal on stdout."""
    ours, theirs = pty.openpty()
    weft(*arguments, stdout=theirs, env={"TERM": "xterm", "NO_COLOR": "", "PAGER": "", **env})
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # EIO marks the end
        while part := os.read(ours, 1 << 16):
            shown += part
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")


def test_ways_to_name_the_trace(program, reader):
    default = program(reader)
    assert default.stdout and not default.stderr
    program.trace.rename(program.folder / "other.weft")
    wanted = default.stdout.replace("trace.weft", "other.weft")
    assert program(reader, "other.weft").stdout == wanted
    assert program(reader, "-i", "other.weft").stdout == wanted


def test_bad_input(weft, reader):
    assert "weft record" in weft(reader, status=1).stderr
    weft.trace.write_text("This is some text, and no trace at all.\n" * 9)
    result = weft(reader, status=1)
    assert result.stderr.count("weft: ") == 1 and not result.stdout


@pytest.mark.parametrize("arguments", [
    ["--from", "5"], ["--from", "2s", "--to", "1s"], ["--tid", "1,"], ["--tid", "x"], ["-D", "0"],
    ["-t", "-1s"], ["-i", "a", "b"], ["a", "b"], ["--format", "xml"], ["--sort", "colour"],
    ["--by", "mood"], ["--callers", "main", "--callees", "main"],
], ids=" ".join)
def test_bad_usage(program, arguments):
    result = program("report", *arguments, status=2)
    assert result.stderr.count("weft: ") == 1 and not result.stdout


@pytest.mark.parametrize("option, value", [
    ("-F", "absent"), ("-N", "main@libc"), ("--tid", "7"), ("--from", "1h")])
def test_a_choice_of_nothing_gets_a_notice(program, reader, option, value):
    assert program(reader, option, value).stderr.startswith(f"weft: {option} ")


def test_gaps_get_a_warning(weft, reader):
    script(weft, "main( +1 gap:1200 +1 )")
    assert "lost 1,200 events, in 1 gap" in weft(reader).stderr
    assert weft.json("report")["lost"] == 1200


def test_a_cut_trace_is_read_with_a_warning(weft, reader):
    script(weft, "early( +1 ) | " * 50 + "late( +1 )")
    weft.trace.write_bytes(weft.trace.read_bytes()[:weft.trace.stat().st_size // 2])
    assert "is incomplete" in weft(reader).stderr
    assert weft.info()["complete"] is weft.json("report")["complete"] is False
    assert list(weft.calls()) == ["early"]


def test_damage_found_while_reading_gets_a_warning(weft, reader):
    script(weft, " ".join(f"f( +{n * n * 7919 % 251} )" for n in range(20_000)) + " ".join(
        f" g( +{n**3 % 65521} )" for n in range(20_000)))
    data = bytearray(weft.trace.read_bytes())
    data[len(data) // 2] ^= 0xFF
    weft.trace.write_bytes(data)
    assert "is incomplete" in weft(reader).stderr
    assert weft.info()["complete"] is weft.json("report")["complete"] is False


def test_an_empty_trace(weft, reader):
    assert script(weft, "")(reader).stdout
    assert weft.report() == []


@pytest.fixture
def hostile(weft):
    names = [*HOSTILE_NAMES, BAD_UTF8]
    return script(weft, " ".join(f"{name}@{name}( +1 exec:{name} +1 )" for name in names),
                  *[(kind, name, name, 1) for name in names for kind in ("skipped", "remark")],
                  *[("locate", f"{name}@{name}", name, 1) for name in names])


@pytest.mark.parametrize("arguments", [
    ["report", "--source"], ["report", "--callers", "*"], ["replay"], ["info"], ["info", "--all"],
], ids=" ".join)
def test_hostile_names_stay_text(hostile, arguments):
    text = hostile(*arguments, text=False).stdout.decode()
    assert "[2Jclear" in text and "%n%s" in text
    assert text.replace("\n", "").isprintable()


def test_hostile_names_in_json_and_csv(hostile):
    assert set(HOSTILE_NAMES) < {row["name"] for row in hostile.report()}
    assert set(HOSTILE_NAMES) < set(hostile.info()["remarks"])
    rows = list(csv.DictReader(io.StringIO(hostile("report", "--format", "csv").stdout)))
    assert [row["calls"] for row in rows] == ["1"] * (len(HOSTILE_NAMES) + 1)
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_a_closed_pipe_ends_quietly(program, reader):
    read_end, write_end = os.pipe()
    os.close(read_end)
    assert not program(reader, stdout=write_end).stderr
    os.close(write_end)


def test_a_full_disk_is_an_error(program, reader):
    with open("/dev/full", "w") as full:
        assert "No space left" in program(reader, stdout=full, status=1).stderr


def test_colour_only_on_a_terminal(program, reader):
    plain = program(reader).stdout
    assert "\x1b" not in plain
    assert "\x1b[1m" in on_terminal(program, reader)
    assert on_terminal(program, reader, NO_COLOR="1") == plain
    assert on_terminal(program, reader, TERM="dumb") == plain


def test_pager_only_on_a_terminal(program, reader):
    pager = "sed 's/^/paged /'"
    assert on_terminal(program, reader, PAGER=pager).startswith("paged ")
    assert "paged" not in on_terminal(program, reader, "--no-pager", PAGER=pager)
    assert "paged" not in program(reader, env={"PAGER": pager}).stdout


def test_a_missing_pager_loses_nothing(program, reader):
    shown = on_terminal(program, reader, PAGER="no-such-pager -x", NO_COLOR="1")
    assert shown == program(reader).stdout


def test_leaving_the_pager_early_is_no_error(weft):
    script(weft, "f( +1 ) " * 20_000)
    assert on_terminal(weft, "replay", PAGER="head -n 1").count("\n") == 1


@pytest.mark.parametrize("command, status", [
    (["why"], 1), (["report", "--callers"], 1), (["report", "--callees"], 1),
    (["report", "-F"], 0), (["replay", "-F"], 0), (["replay", "-N"], 0),
    (["export", "--format", "jsonl", "-F"], 0),
])
def test_a_name_that_is_no_called_function_is_explained(weft, command, status):
    script(weft, "main( +9 ) thread:101 work( +1 futex[ +5 ] +1 )", ("skipped", "odd", "too short"))
    told = weft(*command, "futex", status=status).stderr
    assert "'futex' is a system call" in told and "report --by syscall" in told
    assert "'odd' was not traced: too short" in weft(*command, "odd", status=status).stderr
    assert "'read' matches no function" in weft(*command, "read", status=status).stderr
