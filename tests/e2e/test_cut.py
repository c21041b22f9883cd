"""weft cut, judged by what the other commands say of its output."""
import resource
import signal
import socket

import pytest
from harness import ROOT, WEFT, need_root, need_tool, run
from scripted import PROGRAM, script

GOLDEN = sorted((ROOT / "tests/golden").glob("*.weft"))
VIEWS = [("report", "--by", "function"), ("report", "--by", "syscall"),
         ("report", "--by", "sample"), ("mem",)]
# They describe the whole file, whatever the window.
OF_THE_FILE = ("lost", "other_counters")

EDGES = """
    main( running @10 read,3,>"data",64[ @12 blocked @80 woken:101 @85 running @90 ]=4
    @95 stall:20 work( mem:load,at=0x80,global=z,in=z mem:load,at=0x40,global=a,in=a
    @130 mem:load,at=0x40,global=a,in=a mem:load,at=0x80,global=z,in=z sample:main/work
    @150 ) @160 write,1,"x",1[ k:vfs_write( @190 k)=-9 ]=-9 @200 )
    thread:101 worker( running @199 ) thread:102 blocked @300 running
"""

# System call 15 is rt_sigreturn.
SECRETS = """
    main( @1 openat,3</SECRET>,"SECRET",0[ @2 ]=-2 @3 15[ @4 ]=0x5ec2e7
    @5 write,1,"SECRET",6[ k:vfs_write,7( @8 k)=-9 ]=-9 mark:"SECRET" custom:hit,who=SECRET
    exec:/SECRET/next sample:main/vfs_write@vmlinux
    mem:load,at=0xffffffff8badf00d,phys=0x5ec2e7000,mapping=/SECRET,in=main @20 )
"""

READS_A_FILE = r"""
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>
__attribute__((noinline)) int load(const char *path)
{
    char text[16];
    int fd = open(path, O_RDONLY), size = read(fd, text, sizeof(text));
    return close(fd) + size;
}
static void *work(void *path)
{
    for (int i = 0; i < 200; i++)
        load(path);
    return path;
}
int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_create(&thread, 0, work, argv[1]);
    work(argv[1]);
    return pthread_join(thread, 0);
}
"""


def view(weft, *arguments):
    if weft(*arguments, status=None).returncode:
        return None
    return {key: value for key, value in weft.json(*arguments).items() if key not in OF_THE_FILE}


def check_cut(weft, source, *options):
    weft("cut", *options, "-o", "cut.weft", source)
    assert weft.events("cut.weft") == weft.events(*options, source) != []
    for command in VIEWS:
        assert view(weft, *command, "cut.weft") == view(weft, *command, *options, source)


def middle(weft, source):
    times = sorted(event["time_ns"] for event in weft.events(source))
    return "--from", f"{times[len(times) // 4]}ns", "--to", f"{times[len(times) * 3 // 4] + 1}ns"


def everything_shown(weft, trace):
    """Return the output of every reader as one string."""
    commands = [("info", "--all"), ("info", "--format", "json"), ("replay",), ("why", "main"),
                *((*command, "--format", "json") for command in VIEWS),
                *(("export", "--format", name) for name in ("jsonl", "chrome", "folded", "svg"))]
    shown = [weft(*command, trace, status=None) for command in commands]
    weft("export", "--format", "perfetto", "-o", f"{trace}.perfetto", trace)
    weft("export", "--format", "ctf", "-o", f"{trace}.ctf", trace)
    files = [weft.folder / f"{trace}.perfetto", *(weft.folder / f"{trace}.ctf").rglob("*")]
    return "".join([result.stdout + result.stderr for result in shown] +
                   [path.read_bytes().decode("latin-1") for path in files if path.is_file()])


@pytest.mark.parametrize("golden", GOLDEN, ids=lambda path: path.name)
def test_a_window_of_a_golden_file(weft, golden):
    check_cut(weft, golden, *middle(weft, golden))


@pytest.mark.parametrize("golden", GOLDEN, ids=lambda path: path.name)
def test_redaction_keeps_counts_and_times(weft, golden):
    def figures(trace):
        rows = weft.report(trace) + weft.json("report", "--by", "syscall", trace)["syscalls"]
        return [{key: value for key, value in row.items() if key != "file"} for row in rows]

    weft("cut", "--redact", "-o", "cut.weft", golden)
    assert figures("cut.weft") == figures(golden)
    assert len(weft.events("cut.weft")) == len(weft.events(golden))


@pytest.mark.parametrize("options", [
    "--from 20ns --to 70ns", "--from 100ns --to 110ns", "--from 80ns --to 170ns",
    "--from 120ns", "--tid 100"])
def test_what_is_open_at_the_edges(weft, options):
    check_cut(script(weft, EDGES), weft.trace, *options.split())


@pytest.mark.parametrize("query", [
    "select tid, name, start_ns, duration_ns, resumed, in_progress, unfinished from syscalls",
    "select tid, state, start_ns, duration_ns, resumed from sched"])
def test_tables_know_the_edges(weft, query):
    window = "--from", "20ns", "--to", "70ns"
    script(weft, EDGES)("cut", *window, "-o", "cut.weft")
    assert weft("sql", query, "cut.weft").stdout == weft("sql", *window, query).stdout != ""


def test_a_state_lasts_to_the_end_of_the_window(weft):
    window = "--from", "20ns", "--to", "70ns"
    script(weft, EDGES)("cut", *window, "-o", "cut.weft")
    assert (weft("export", "--format", "chrome", "cut.weft").stdout ==
            weft("export", "--format", "chrome", *window).stdout)


def test_a_cut_says_what_it_is(weft):
    script(weft, PROGRAM + " @460 gap:4", ("remark", "of the source"), ("skipped", "tiny", "short"))
    result = weft("cut", "--from", "160ns", "--to", "420ns", "--tid", "100", "-o", "cut.weft")
    assert result.stderr.startswith("weft: kept 10 events of 1 thread, from 0.000000160s to "
                                    "0.000000420s, in cut.weft (")
    info = weft.info("cut.weft")
    assert info["remarks"] == [
        "of the source", "this is a cut, made by: weft cut --from 160ns --to 420ns --tid 100",
        "gaps of its source that lie outside the cut: 1"]
    assert (info["beginning_ns"], info["duration_ns"], info["complete"]) == (160, 260, True)
    assert info["omissions"] == weft.info()["omissions"] != []
    assert (weft.folder / "cut.weft").stat().st_mode & 0o777 == 0o600


def test_a_cut_by_function_owns_up_to_its_self_times(weft):
    script(weft, PROGRAM)("cut", "-t", "150ns", "-o", "cut.weft")
    rows = {row["name"]: row for row in weft.report("cut.weft")}
    assert ({name: (row["calls"], row["total_ns"]) for name, row in rows.items()} ==
            {row["name"]: (row["calls"], row["total_ns"]) for row in weft.report("-t", "150ns")})
    assert [name for name, row in rows.items() if row["partial"]] == ["step"]
    assert "self times include the callees" in weft("report", "cut.weft").stderr


@pytest.mark.parametrize("command", [
    ["report"], ["info"], ["replay"], ["why", "step"], ["export", "--format", "svg"],
    ["sql", "SELECT count(*) FROM calls"], ["sql", "SELECT count(*) FROM calls", "trace.weft"]])
def test_a_thinned_function_is_not_said_to_be_switched_off(weft, command):
    script(weft, "main( step( +10 ) step( +500 ) )")("cut", "-t", "150ns", "-o", "cut.weft")
    result = weft(*command, "cut.weft")
    shown = result.stdout + result.stderr
    assert "thinned by weft cut" in shown and " off" not in shown.replace(" offset", "")


def test_a_cut_of_a_cut_off_file_stays_incomplete(weft):
    script(weft, PROGRAM + " |")
    weft.trace.write_bytes(weft.trace.read_bytes()[:-10])
    check_cut(weft, weft.trace, "--from", "160ns")
    assert "cut from a damaged trace" in weft("report", "cut.weft").stderr


def test_no_reader_shows_a_secret(weft):
    script(weft, SECRETS, ("remark", "SECRET"), ("locate", "main", "/SECRET/main.c", "1"))
    weft("cut", "--redact", "-o", "cut.weft")
    before, after = everything_shown(weft, "trace.weft"), everything_shown(weft, "cut.weft")
    for secret in ("SECRET", "8badf00d", "ffffffff81", "5ec2e7", str(0x5EC2E7)):
        assert secret in before
        assert secret not in after
    assert "it is redacted" in weft("info", "cut.weft").stdout


def test_what_is_redacted_shows_as_missing(weft):
    script(weft, SECRETS)("cut", "--redact", "-o", "cut.weft")
    events = {(event["type"], event.get("name")): event for event in weft.events("cut.weft")}
    assert events["syscall", "write"]["args"] == {"fd": 1, "buf": "[redacted]", "count": 6}
    assert events["syscall", "rt_sigreturn"]["result"] is None
    assert events["custom", "hit"]["args"] == {"who": "[redacted]"}
    assert events["mark", None]["text"] == events["process", None]["path"] == "[redacted]"
    entry, exit_ = events["enter", "vfs_write"], events["exit", "vfs_write"]
    assert [entry["ip"], entry["parent_ip"], *entry["args"].values()] == [None] * 3
    assert exit_["error"] == "EBADF"
    sample = events["sample", "vfs_write"]
    assert sample["ip"] is sample["stack"][0]["ip"] is None
    assert events["memory", None]["address"] is events["memory", None]["physical"] is None


def test_a_real_recording(weft):
    need_root()
    (weft.folder / "SECRET.txt").write_text("SECRET words")
    program = weft.compile(READS_A_FILE, flags=["-g", "-pthread"], name="SECRET/program")
    weft.record(program, "SECRET.txt", options=["--args", "load", "-s", "32"])
    check_cut(weft, weft.trace, *middle(weft, weft.trace))
    weft("cut", "--redact", "-o", "safe.weft")
    assert "SECRET words" in everything_shown(weft, "trace.weft")
    assert "SECRET" not in everything_shown(weft, "safe.weft")
    assert weft.info()["host"] == socket.gethostname()
    info = weft.info("safe.weft")
    assert (info["command"], info["host"]) == ("program [redacted]", "[redacted]")


@pytest.mark.parametrize("options, status, message", [
    ("", 2, "no file is named"),
    ("-o cut.weft --from 5ns --to 5ns", 2, "--to must be later"),
    ("-o cut.weft --from 1s", 1, "choose nothing"),
    ("-o cut.weft --tid 7", 1, "choose nothing"),
    ("-o cut.weft -F nowhere", 1, "choose nothing"),
    ("-o ./trace.weft", 1, "the trace that is being cut"),
    ("-o missing/cut.weft", 1, "missing/cut.weft"),
    ("-o /dev/full", 1, "No space left")])
def test_a_refusal_changes_no_file(weft, options, status, message):
    script(weft, EDGES)
    (weft.folder / "cut.weft").write_text("earlier")
    before = {path: path.read_bytes() for path in weft.folder.iterdir()}
    assert message in weft("cut", *options.split(), status=status).stderr
    assert {path: path.read_bytes() for path in weft.folder.iterdir()} == before


def test_an_existing_output_is_kept_unless_that_would_replace_the_input(weft):
    script(weft, PROGRAM)("cut", "-o", "cut.weft")
    first = (weft.folder / "cut.weft").read_bytes()
    weft("cut", "--tid", "101", "-o", "cut.weft")
    assert "being cut" in weft("cut", "-o", "cut.weft", "cut.weft.old", status=1).stderr
    assert (weft.folder / "cut.weft.old").read_bytes() == first


def test_a_failed_write_leaves_no_file(weft):
    def limit_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    result = script(weft, EDGES)("cut", "-o", "cut.weft", status=1, preexec_fn=limit_size)
    assert "File too large" in result.stderr
    assert list(weft.folder.iterdir()) == [weft.trace]


def test_an_interruption_leaves_no_file(weft):
    script(weft, EDGES)
    command = [need_tool("strace"), "-e", "trace=write", "-e", "inject=write:signal=INT:when=2",
               WEFT, "cut", "-o", "cut.weft"]
    assert run(command, cwd=weft.folder, status=None).returncode == -signal.SIGINT
    assert list(weft.folder.iterdir()) == [weft.trace]
