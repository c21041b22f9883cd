"""Whatever a trace calls things, every reader shows it as text."""
import contextlib
import csv
import io
import json
import os
import pty
import re
import shutil
import tty
from xml.etree import ElementTree

import pytest

from harness import TIMEOUT_S
from scripted import script

# Without the spaces, commas and slashes that scripts and paths give a meaning.
EVIL = os.fsdecode(b"EVIL<script>&\x1b[2J\x1b]0;t\a\xc2\x9b1A\xe2\x80\xae\xe2\x81\xa6\x7f\xff\x9b")
ESCAPED = "".join(f"\\x{byte:02x}" for byte in os.fsencode(f"={EVIL}\r\t\n"))
LEADS = ["=", "+", "-", "@", "\t", "\r", " ="]
CONTROLS = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
WEFTS_OWN = re.compile(r"\x1b\[\d+m|\r\x1b\[K(weft: [\w ]+ \d+%\r)?")  # colours and progress
NAME = f"={EVIL}.weft"

PROGRAM = r"""
#include <pthread.h>
#include <unistd.h>
__attribute__((noinline)) int request(char *path) { return access(path, F_OK); }
int main(int argc, char **argv)
{
    pthread_setname_np(pthread_self(), "=EVIL\033[2J\r\a\xff");
    return request(argv[1]) + request(argv[1]) == 1;
}
"""


def write_scripted(weft, slow_ns):
    calls = " ".join(f"f{i}( +{slow_ns} )" for i in range(len(LEADS)))
    access = f"at=0x40,cycles=90,global=={EVIL},field=={EVIL},in=f0"
    script(weft, f"""
        running exec:/={EVIL} main( request( +5 ) request( +5 ) request( {calls}
        =m{EVIL}@={EVIL}( +{slow_ns} ) mark:"{ESCAPED}" +1 openat,-100,"{ESCAPED}",0[ +1 blocked
        +{slow_ns} woken:9/={EVIL} +1 running +1 ]=3 +1 custom:={EVIL},-{EVIL}="{ESCAPED}" +1
        sample:main/f0,={EVIL} mem:store,{access} mem:load,{access},heap=={EVIL} +1
        k:={EVIL}k( +5 k) ) off:f1 ) gap:3
        thread:102 {f"mem:store,{access},level=peer +10 " * 20}
        thread:101 +5 {f"mem:store,{access},level=peer +10 " * 20}""",
           ("sources", f"functions,sched,syscalls,mem,{EVIL}{slow_ns}"),
           *(("name", f"f{i}", lead + EVIL + "\n", EVIL, f"/src/{lead}{EVIL}.c")
             for i, lead in enumerate(LEADS)),
           ("first-thread", f"={EVIL}"), ("remark", f"={EVIL}"),
           ("skipped", f"={EVIL}s", f"={EVIL}"))


@pytest.fixture(scope="module")
def traces(module_weft):
    """NAME has every kind of name that a script can give, and `real` the rest."""
    weft = module_weft
    write_scripted(weft, 1000)
    weft.trace.rename(weft.folder / "quick")
    write_scripted(weft, 900_000_000)
    whole = weft.trace.read_bytes()
    (weft.folder / f"cut-off{NAME}").write_bytes(whole[:-20])
    (weft.folder / f"text{NAME}").write_text("no trace")
    weft.trace.rename(weft.folder / NAME)
    program = weft.compile(PROGRAM, "gcc", ["-D_GNU_SOURCE", "-pthread"])
    weft.record(shutil.copy(program, weft.folder / f"={EVIL}"), f"={EVIL}\r",
                options=["-o", "real", "--args", "request"], errors="replace")
    return weft


def on_terminal(weft, arguments):
    """Return what reaches a terminal, on stdout and stderr."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    child = weft.start(*arguments, stdout=theirs, stderr=theirs,
                       env={"TERM": "xterm", "PAGER": ""})
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # EIO marks the end
        while part := os.read(ours, 1 << 16):
            shown += part
    os.close(ours)
    child.wait(TIMEOUT_S)
    return shown.decode()


def check_csv(text):
    rows = list(csv.reader(io.StringIO(text)))
    assert len({len(row) for row in rows}) == 1
    assert [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))
            and not re.fullmatch(r"-[\d.]+", cell)] == []


def check_svg(text):
    assert not any("EVIL" in (script.text or "") or len(script)
                   for script in ElementTree.fromstring(text).iterfind(".//{*}script"))


CHECKS = {"csv": check_csv, "json": json.loads, "chrome": json.loads, "svg": check_svg,
          "jsonl": lambda text: [json.loads(line) for line in text.split("\n")[:-1]]}


def assert_stays_text(weft, arguments, status=0):
    result = weft(*arguments, text=False, status=status)
    out, err = result.stdout.decode(), result.stderr.decode()
    assert CONTROLS.findall(out + err) == []
    assert CONTROLS.findall(WEFTS_OWN.sub("", on_terminal(weft, arguments))) == []
    if "--format" in arguments:
        CHECKS.get(arguments[arguments.index("--format") + 1], str)(out)
    return out, err


def in_formats(command, formats="table json csv"):
    return [[*command, "--format", name] for name in formats.split()]


TABLES = ["calls", "syscalls", "sched", "memory", "threads", "traces"]
OF_BOTH = [
    *in_formats(["report", "--source"]),
    *in_formats(["info", "--all"]),
    *in_formats(["export"], "jsonl chrome"),
    *in_formats(["why", "request"], "text json"),
    *in_formats(["sql", "SELECT * FROM calls"]),
]
OF_SCRIPTED = [
    ["replay"], ["replay", "--by-thread"],
    *in_formats(["report", "--callees", "request"]),
    *in_formats(["report", "--by", "sample", "--source"]),
    *in_formats(["mem"], "table json"),
    *(command for by in ("object", "function", "line", "sharing")
      for command in in_formats(["mem", "--by", by])),
    *in_formats(["diff", "quick", "--all"]),
    *(command for table in TABLES[1:] for command in in_formats(["sql", f"SELECT * FROM {table}"])),
    *in_formats(["sql", f'SELECT name AS "={EVIL}", CAST(name AS BLOB) FROM calls']),
    *in_formats(["export"], "folded svg"),
    *in_formats(["export", "--samples"], "folded svg"),
]


def label(value):
    return re.sub(r"[^\w*-]+", "_", " ".join(value), flags=re.A)[:60]


@pytest.mark.parametrize("command", OF_BOTH + OF_SCRIPTED, ids=label)
def test_output_stays_text(traces, command):
    out, _ = assert_stays_text(traces, [*command, NAME])
    assert "EVIL" in out
    if command in OF_BOTH:
        assert_stays_text(traces, [*command, "real"])


def test_a_real_command_and_its_arguments_stay_text(traces):
    assert re.search("^Command .*EVIL.*EVIL", assert_stays_text(traces, ["info", "real"])[0], re.M)
    assert "EVIL" in assert_stays_text(traces, ["replay", "real"])[0]


@pytest.mark.parametrize("command, status", [
    *(([*reader, f"{kind}{NAME}"], status)
      for reader in (["report"], ["replay"], ["why", "request"], ["mem"], ["diff", "quick"],
                     ["sql", "SELECT 1 FROM calls"], ["export", "--format", "folded"])
      for kind, status in (("cut-off", 0), ("text", 1))),
    (["info", f"missing{NAME}"], 1),
    (["report", "-F", f"no{EVIL}", NAME], 0),
    (["report", "--counter", "none", NAME], 1),
    (["why", "*EVIL*", NAME], None),
    (["why", "=EVIL*s", NAME], 1),
    (["sql", f'SELECT * FROM "{EVIL}"', NAME], None),
    (["cut", "-o", f"part{NAME}", "-F", f"no{EVIL}", NAME], None),
    (["cut", "--redact", "-o", f"safe{NAME}", NAME], 0),
    (["cut", "-o", f"{EVIL}/none", NAME], 1),
    (["export", "--format", "ctf", "-o", f"{EVIL}/none", NAME], 1),
    (["import", f"text{NAME}"], 1),
], ids=lambda value: label(value) if isinstance(value, list) else "")
def test_messages_stay_text(traces, command, status):
    assert "EVIL" in assert_stays_text(traces, command, status)[1]


@pytest.mark.parametrize("name", ["perfetto", "pprof", "parquet", "ctf"])
def test_no_binary_format_reaches_a_terminal(traces, name):
    shown = on_terminal(traces, ["export", "--format", name, NAME])
    assert shown.startswith("weft: ") and not CONTROLS.search(shown)
