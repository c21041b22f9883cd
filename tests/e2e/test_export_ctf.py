"""`weft export --format ctf`, as babeltrace2 reads it."""
import os
import random
import re
import resource
import signal
import stat
import time

import pytest

from ctf_judge import FUNC_ENTRY, FUNC_EXIT, check_ctf_export, read_ctf
from harness import NOBODY, ROOT, TIMEOUT_S, need_root, run
from scripted import PROGRAM, script

EVERY_SOURCE = """
    @10 exec:/bin/app @100 main( @110 mark:"start" @120 save( @130 write,3</tmp/out>,"hello"...,9[
    @140 k:vfs_write,7( @150 k:checkpoint( k)untimed @160 blocked:1 @300 woken:101 @320 running:0
    @330 k)=-9 @340 ]=-9 @350 ) stall:30 @400 custom:opened,fd=3,name="x" @410 gap:7
    @420 running:0 @430 runnable:0 @440 running:1 @450 signal:10 @460 gap:? @500 ) @510 exit:3
    thread:101 @170 running:1 @180 worker( @290 futex,0,1,1[ @310 ]=1 @315 )
    interrupt:softirq/1 @200 k:net_rx( @210 k)=1
"""


def export(weft, *arguments, **options):
    return weft("export", "--format", "ctf", *arguments, **options)


def check(weft, text, *details, options=()):
    return check_ctf_export(script(weft, text, *details), weft.trace, *options)


def named(reading, name):
    return [event for event in reading.events if event.name == name]


def fields(reading, name):
    return [event.fields for event in named(reading, name)]


def test_every_source_has_lttngs_names_and_its_cpu(weft):
    events = check(weft, EVERY_SOURCE).events
    assert [(event.time, event.name) for event in events if event.domain == "ust"] == [
        (100, FUNC_ENTRY), (110, "lttng_ust_tracef:event"), (120, FUNC_ENTRY), (180, FUNC_ENTRY),
        (315, FUNC_EXIT), (350, FUNC_EXIT), (350, "weft:stall"), (410, "weft:gap"),
        (460, "weft:gap"), (500, FUNC_EXIT)]
    assert [(event.time, event.cpu, event.tid, event.name) for event in events
            if event.domain == "kernel" and "statedump" not in event.name] == [
        (10, 1, 0, "sched_switch"),  # inferred from where it first blocks
        (10, 1, 100, "sched_process_exec"), (130, 1, 100, "syscall_entry_write"),
        (140, 1, 100, "vfs_write_entry"), (150, 1, 100, "checkpoint"),
        (160, 1, 100, "sched_switch"), (170, 1, 0, "sched_switch"),
        (200, 1, 0, "net_rx_entry"), (210, 1, 0, "net_rx_return"),
        (290, 1, 101, "syscall_entry_futex"), (300, 1, 101, "sched_waking"),
        (310, 1, 101, "syscall_exit_futex"), (315, 1, 101, "sched_switch"),
        (320, 0, 0, "sched_switch"), (330, 0, 100, "vfs_write_return"),
        (340, 0, 100, "syscall_exit_write"), (400, 0, 100, "weft_bpf:opened"),
        (410, None, 100, "weft:gap"), (420, 0, 0, "sched_switch"), (430, 0, 100, "sched_switch"),
        (440, 1, 0, "sched_switch"), (450, 1, 100, "signal_deliver"),
        (460, None, 100, "weft:gap"), (510, None, 100, "sched_process_exit")]


def test_a_kernel_probe_has_hexadecimal_places_and_its_values(weft):
    reading = check(weft, EVERY_SOURCE)
    (entry,), (back,) = fields(reading, "vfs_write_entry"), fields(reading, "vfs_write_return")
    assert list(entry.values()) == [back["ip"], 0xffffffff8100002b, 7]
    assert back == {"ip": entry["ip"], "parent_ip": 0xffffffff8100002b, "ret": -9,
                    "ret_error": "EBADF"}
    export(weft, "-o", "out")
    text = run(["babeltrace2", weft.folder / "out/kernel"]).stdout
    assert f"{{ ip = 0x{entry['ip']:X}, parent_ip = 0xFFFFFFFF8100002B, ret = -9" in text


def test_system_calls_have_their_arguments(weft):
    reading = check(weft, """
        openat,-100,"/etc/passwd",524288[ +1 ]=3 +1 read,3</etc/passwd>,>"root\\x00"...,64[ +1 ]=9
        +1 access,!,4[ ]=-14 +1 5,3,0[ ] +1 i386:20[ ]=100 +1 999,1,2,3,4,5,6[ ]=-38
        +1 close,who="me",n=-2[ ] +1 exit_group,1[ ]=?""")
    found = {event.name: event.fields for event in reading.events}
    buffer, path = found["syscall_entry_read"]["buf"], found["syscall_entry_access"]["filename"]
    del found["lttng_statedump_process_state"]
    assert found == {
        "syscall_entry_openat": {"dfd": -100, "filename": "/etc/passwd", "flags": os.O_CLOEXEC},
        "syscall_exit_openat": {"ret": 3},
        "syscall_entry_read": {"fd": 3, "fd_path": "/etc/passwd", "buf": buffer, "count": 64},
        "syscall_exit_read": {"ret": 9, "buf": buffer, "buf_text": "root\\x00",
                              "buf_mark": "truncated"},
        "syscall_entry_access": {"filename": path, "filename_mark": "unreadable", "mode": 4},
        "syscall_exit_access": {"ret": -14, "ret_error": "EFAULT"},
        "syscall_entry_newfstat": {"fd": 3, "statbuf": 0},
        "syscall_exit_newfstat": {"ret": 0, "statbuf": 0},
        "compat_syscall_entry_getpid": {}, "compat_syscall_exit_getpid": {"ret": 100},
        "syscall_entry_unknown": {"id": 999, "args": [1, 2, 3, 4, 5, 6]},
        "syscall_exit_unknown": {"id": 999, "ret": -38, "args": [1, 2, 3, 4, 5, 6],
                                 "ret_error": "ENOSYS"},
        "syscall_entry_close": {"who": "me", "n": -2}, "syscall_exit_close": {"ret": 0},
        "syscall_entry_exit_group": {"error_code": 1}}
    assert {event.cpu for event in reading.events} == {None}


def test_a_child_leaves_the_call_of_the_thread_that_forked_it(weft):
    reading = check(weft, """
        @1 running:0 @2 futex,0,0,0[ @90 ] thread:101 @5 running:1 @10 58[ @50 ]=200
        thread:200/200 @20 fork:100 @21 woken:101 @30 running:2 @40 exit:0""")
    (fork,) = named(reading, "sched_process_fork")
    assert (fork.cpu, fork.fields["parent_tid"], fork.fields["child_tid"]) == (1, 101, 200)
    assert [(event.time, event.cpu, event.fields) for event in
            named(reading, "syscall_exit_vfork")] == [
        (30, 2, {"ret": 0, "weft_inferred": 1}), (50, 1, {"ret": 200})]


@pytest.mark.parametrize("options", [
    "--from 145ns --to 325ns", "--from 305ns", "--tid 101", "-F save", "-N save", "-D 1",
    "-t 150ns", "--wall-clock", "--from 1s"])
def test_options_choose_as_in_other_formats(weft, options):
    reading = check(weft, EVERY_SOURCE, options=options.split())
    assert bool(reading.events) == (options != "--from 1s")


def test_long_pauses_do_not_wrap(weft):
    pauses = [2**32 - 1, 2**32, 2**32 + 1, 0, 1, 2**33 + 5, 10 * 10**9, 86400 * 10**9]
    reading = check(weft, "running:3 " + " ".join(
        f"f( +{pause} ) getpid[ +{pause} ]" for pause in pauses))
    assert named(reading, "syscall_exit_getpid")[-1].time == 2 * sum(pauses)


@pytest.mark.parametrize("words, domain", [("f( )", "ust"), ("getpid[ ]", "kernel")])
def test_gaps_are_discarded_events_or_a_discarded_packet(weft, words, domain):
    reading = check(weft, f"@1 gap:3 @2 {words} @3 gap:? @4 gap:? @5 gap:5000000000 @6 gap:1")
    assert reading.losses == [(1, 3), (3, None), (4, None), (5, 5000000000), (6, 1)]
    export(weft, "-o", "out")
    assert "discarded 3 events" in run(["babeltrace2", weft.folder / "out" / domain]).stderr
    # Trace Compass stops at a packet with no event.
    messages = run(["babeltrace2", weft.folder / "out" / domain, "-c", "sink.text.details", "-p",
                    "compact=yes,with-metadata=no"]).stdout
    packets = re.findall("Packet beginning(.*?)Packet end", messages, re.S)
    assert len(packets) > 5 and all("Event" in packet for packet in packets)


@pytest.mark.parametrize("seed", range(3))
def test_random_traces_of_many_threads_and_packets(weft, seed):
    chance = random.Random(seed)
    pieces = ["read,1,0,2[ T blocked:C T woken:timer T running:C T ]", "f( T g@libg.so( T )tail )",
              "h( T write,1,0,2[ T k:vfs_write( T k)=2 T ]=2 T )", "runnable:C T running:C",
              "blocked:C T woken:999/other T running:C", 'mark:"m"', "stall:4", "custom:c,n=1",
              "signal:2"] * 5 + ["gap:2", "gap:?"]
    words = [word for tid in range(100, 130) for word in
             (f"thread:{tid}", *" T ".join(chance.choices(pieces, k=100)).split())]
    reading = check(weft, " ".join(
        f"+{chance.choice([1, 2, 50, 1000])}" if word == "T" else
        word.replace(":C", f":{chance.randrange(3)}") for word in words))
    assert {event.cpu for event in reading.events} == {None, 0, 1, 2}


def test_hostile_names_stay_text(weft):
    hostile = b'a"; }; /* \\ \n\x1b[2J\xff\xc3\xa9'
    shown = 'a"; }; /* \\ \\n\\x1b[2J\\xff\u00e9'
    word = "".join(f"\\x{byte:02x}" for byte in hostile)
    raw = os.fsdecode(b'";}\x1b\xff')
    reading = check(weft, f"""
        odd( ) mark:"{word}" k:a"b\\( k) custom:{raw},{raw}=1
        custom:sched_switch,struct=1,__a=2,_a=3,a=4,a=5,Bool=6,9=7,=8,a.b=9,a_b=10,uint8_t=11""",
                    ("name", "odd", hostile, "odd", "odd.c"), ("first-thread", hostile))
    assert list(reading.symbols.values()) == [shown]
    assert {event.procname for event in reading.events} == {shown}
    assert fields(reading, "lttng_ust_tracef:event") == [{"msg": shown}]
    assert fields(reading, 'weft_bpf:";}\\x1b\\xff') == [{"____x1b_xff": 1}]
    assert named(reading, 'a"b\\_entry')
    (repeats,) = fields(reading, "weft_bpf:sched_switch")
    assert list(repeats.values()) == list(range(1, 12))


def test_empty_text_stays_empty(weft):
    reading = check(weft, '+1 mark:"some" +1 mark:"" ' * 100, ("first-thread", ""))
    assert [event.fields["msg"] for event in reading.events if event.domain == "ust"] == \
        ["some", ""] * 100
    assert {event.procname for event in reading.events} == {"[unnamed]"}


@pytest.mark.parametrize("path", sorted((ROOT / "tests/golden").glob("*.weft")),
                         ids=lambda path: path.stem)
def test_traces_of_every_version(weft, path):
    assert check_ctf_export(weft, path).events


def test_more_kinds_of_event_than_a_short_id_holds(weft):
    reading = check(weft, " ".join(f"+1 custom:e{i}" for i in range(65540)))
    assert reading.events[-1].name == "weft_bpf:e65539"


def test_too_many_kinds_of_event_are_refused(weft):
    script(weft, " ".join(f"custom:e{i}" for i in range(250000)))
    assert "limit of 250000 kinds of event" in export(weft, "-o", "out", status=1).stderr
    assert os.listdir(weft.folder) == ["trace.weft"]


def test_more_cpus_than_descriptors(weft):
    script(weft, " ".join(f"+1 running:{cpu} +1 blocked:{cpu}" for cpu in range(100)))
    export(weft, "-o", "out",
           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20)))
    assert {event.cpu for event in read_ctf(weft.folder / "out").events} == {None, *range(100)}


VALUES = """
    #include <stdbool.h>
    #include <sys/wait.h>
    #include <unistd.h>
    #include <weft/weft.h>
    enum mode { LOOSE, EXACT };
    double find(const char *key, const char *hint, enum mode mode, float scale, int addr, bool b)
    {
        return scale * addr;
    }
    int main(void)
    {
        weft_mark("begin");
        find("key", 0, EXACT, 1.5, -3, true);
        if (!fork())
            execl("/bin/sleep", "sleep", "0.01", NULL);
        return wait(NULL) < 0;
    }"""


def record_values(weft, *options):
    program = weft.compile(VALUES, build="gcc", flags=["-O0", "-g", f"-I{ROOT}/include"])
    weft.record(program, options=["--args", "find", *options])
    return check_ctf_export(weft, weft.trace)


def test_a_recording_has_its_values_and_addresses(weft):
    reading = record_values(weft, "--sources", "functions")
    (address,) = [address for address, name in reading.symbols.items() if name == "find"]
    assert f"{address:016x} T find" in run(["nm", weft.folder / "program"]).stdout
    assert [event.fields for event in reading.events if event.fields.get("addr") == address] == [
        {"addr": address, "key": "key", "hint": 0, "hint_mark": "null", "mode": "EXACT",
         "scale": 1.5, "addr_7": -3, "b": 1},
        {"addr": address, "ret": -4.5}]


def test_a_recording_of_the_kernels_sources(weft):
    need_root()
    reading = record_values(weft, "--sources", "functions,syscalls,sched",
                            "--bpf", weft.compile_bpf(ROOT / "examples/openat.bpf.c"))
    assert {"sched_switch", "sched_waking", "sched_process_fork", "sched_process_exec",
            "sched_process_exit", "lttng_ust_tracef:event"} <= {e.name for e in reading.events}
    assert named(reading, "syscall_entry_execve")[-1].fields["filename"] == "/bin/sleep"
    (sleep,) = named(reading, "syscall_entry_clock_nanosleep")
    assert sleep.cpu is not None
    assert sleep.fields["rqtp_text"] == "{tv_sec: 0, tv_nsec: 10000000}"


def rights(folder):
    return {(path.is_dir(), stat.S_IMODE(path.stat().st_mode), path.stat().st_uid)
            for path in (folder, *folder.rglob("*"))}


@pytest.mark.parametrize("umask", [0, 0o277])
def test_the_directory_is_private(unprivileged_weft, umask):
    weft = script(unprivileged_weft, EVERY_SOURCE)
    export(weft, "-o", "out/", umask=umask)
    owner = weft.folder.stat().st_uid
    assert rights(weft.folder / "out") == {(True, 0o700, owner), (False, 0o600, owner)}


def test_the_directory_belongs_to_who_ran_sudo(weft):
    need_root()
    export(script(weft, EVERY_SOURCE), "-o", "out", env={"SUDO_UID": str(NOBODY), "SUDO_GID": "0"})
    assert rights(weft.folder / "out") == {(True, 0o700, NOBODY), (False, 0o600, NOBODY)}


def test_only_an_empty_directory_is_replaced(weft):
    script(weft, PROGRAM)
    for name in "empty", "full":
        (weft.folder / name).mkdir()
    for name in "file", "full/.kept":
        (weft.folder / name).write_text("kept")
    (weft.folder / "link").symlink_to("empty")
    (weft.folder / "dangling").symlink_to("nowhere")
    before = sorted(weft.folder.rglob("*"))
    for name in "full", "file", "link", "link/", "dangling", ".", "-", "/dev/stdout":
        assert "name a new or empty directory" in export(weft, "-o", name, status=1).stderr
    assert "cannot create no/out: No such" in export(weft, "-o", "no/out", status=1).stderr
    assert "as in -o trace.ctf" in export(weft, status=2).stderr
    assert sorted(weft.folder.rglob("*")) == before
    export(weft, "-o", "empty")
    assert sorted(os.listdir(weft.folder / "empty")) == ["kernel", "symbols.txt", "ust"]


def test_a_full_disk_leaves_nothing_behind(weft):
    script(weft, "+1 f( +1 ) " * 10000)
    result = export(weft, "-o", "out", status=1,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000)))
    assert "cannot write to out: File too large" in result.stderr and "make room" in result.stderr
    assert os.listdir(weft.folder) == ["trace.weft"]


def test_an_interrupted_export_leaves_nothing_behind(weft):
    weft.record(weft.compile("void f(void) {} int main(void) { for (int i = 1e7; i--;) f(); }",
                             build="gcc", flags=["-O0"]),
                options=["--sources", "functions"])
    child = weft.start("export", "--format", "ctf", "-o", "out")
    deadline = time.monotonic() + TIMEOUT_S
    try:
        while not any(weft.folder.glob(".weft-*/ust/channel0")):
            assert time.monotonic() < deadline and child.poll() is None
    finally:
        child.terminate()
    assert child.wait(TIMEOUT_S) == -signal.SIGTERM
    assert sorted(os.listdir(weft.folder)) == ["program", "program.c", "trace.weft"]
