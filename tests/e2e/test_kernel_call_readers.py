"""Kernel functions in replay, report, why, info and the exports."""
import random

import pytest
from judges import Pprof, perfetto_tracks
from scripted import script
from test_export import chrome_events, export
from test_kernel_readers import info_lines, spans
from test_replay import tree

PROGRAM = """
    main( @100 write_log( @2000 write,1,0,5[ @2100 k:vfs_write,5( @2200 k:find_block@ext4(
    @2300 blocked @5300 woken:timer running @5400 k)=-2 @5500 k:point( k)untimed @5600 k)=5
    @5700 k:fput( @5750 k)=0 @5800 ]=5 @8000 ) @10000 k:fault( @10300 k)=0 @12000 )
    interrupt:softirq/1 @300 k:net_rx( @400 k)=0
    interrupt:irq/0 @350 k:tick( @360 k)=0
"""
WRITE = ("main", "write_log", "sys_write")
STACKS = {
    ("main",): (1, 3800), ("main", "write_log"): (1, 4100), WRITE: (1, 250),
    (*WRITE, "vfs_write"): (1, 300), (*WRITE, "vfs_write", "find_block"): (1, 3200),
    (*WRITE, "vfs_write", "point"): (1, 0), (*WRITE, "fput"): (1, 50), ("main", "fault"): (1, 300),
    ("net_rx",): (1, 100), ("tick",): (1, 10),
}


@pytest.fixture
def known(weft):
    return script(weft, PROGRAM, ("sources", "functions,syscalls,sched"))


def outline(weft, *options):
    """Return each line's indentation and first word."""
    return [line.split("(")[0].split(" =")[0].removesuffix(" {")
            for line in tree(weft, *options) if line.strip()[0] not in "}-"]


def folded(weft, *options):
    lines = weft("export", "--format", "folded", *options).stdout.splitlines()
    return {tuple(stack.split(";")): int(time) for stack, time in map(str.split, lines)}


def test_replay_indents_them_under_their_system_call(known):
    assert tree(known, "--tid", 100) == [
        "main {",
        "  write_log {",
        "    write(fd: 1, buf: NULL, count: 5) = 5",
        "      vfs_write(count: 5) {",
        "        find_block {",
        "          --- blocked 3.000 us, woken by a timer ---",
        "        } find_block = -2 ENOENT (No such file or directory)",
        "        point  [entry only]",
        "      } vfs_write = 5",
        "      fput = 0",
        "  } write_log",
        "  fault = 0",
        "} main",
    ]
    threads = {line.split()[3] for line in known("replay", "--tid", 0).stdout.splitlines()[1:]}
    assert threads == {"softirq/1", "irq/0"}


@pytest.mark.parametrize("options, lines", [
    (["-F", "vfs_*@vmlinux"], ["vfs_write", "  find_block", "  point  [entry only]"]),
    (["-N", "*@vmlinux"], ["main", "  write_log", "    write"]),
    (["-D", 3], ["main", "  write_log", "    write", "  fault"]),
    (["-D", 4], ["main", "  write_log", "    write", "      vfs_write", "      fput", "  fault"]),
    (["-t", "3300ns"], ["main", "  write_log", "    write", "      vfs_write"]),
])
def test_filters_choose_them(known, options, lines):
    assert outline(known, "--tid", 100, *options) == lines


def test_a_wait_returns_to_the_system_call_when_its_kernel_calls_are_hidden(known):
    assert tree(known, "-N", "*@vmlinux")[2].endswith("[blocked 3.000 us, woken by a timer]")


def test_report_marks_them_and_counts_their_errors(known):
    rows = {row["name"]: row for row in known.json("report")["functions"]}
    assert sum(row["self_ns"] or 0 for row in rows.values()) == 12000 + 100 + 10
    assert [(rows[name]["kernel"], rows[name]["errors"], rows[name]["blocked_ns"])
            for name in ("main", "vfs_write", "find_block")] == [
        (False, None, 3000), (True, 0, 3000), (True, 1, 3000)]
    first = known("report", "--sort", "errors").stdout.splitlines()[1]
    assert first.split()[-4:] == ["find_block", "[kernel]", "[1", "failed]"]
    (edge,) = known.json("report", "--callers", "find_block")["callers"]
    assert (edge["name"], edge["errors"]) == ("vfs_write", 1)


def test_why_follows_a_block_into_the_kernel_and_back_to_its_waker(weft):
    def request(wait):
        return (f"request( +2000 write[ +10 k:vfs_write( +10 k:lock( blocked +{wait} woken:101 "
                "running +10 k)=0 k)=1 +10 ]=1 +2000 ) ")

    script(weft, request(90000) + request(100) * 5 +
           "thread:101 worker( @91000 close[ +10 k:unlock( @93000 k)=0 +10 ] +2000 )",
           ("sources", "functions,syscalls,sched"))
    (cause,) = weft.json("why", "request")["slowest"][0]["causes"]
    assert (cause["path"], cause["state"], cause["excess_ns"]) == (
        ["request", "write", "vfs_write", "lock"], "blocked", 89900)
    assert cause["woken_by"]["path"] == ["worker", "close", "unlock"]
    assert weft.json("why", "vfs_write")["slowest"][0]["causes"][0]["path"] == ["vfs_write", "lock"]


def test_info_counts_them_and_takes_no_interrupt_for_a_process(known):
    info = known.info()
    assert [info[key] for key in ("calls", "kernel_calls", "threads", "processes")] == [9, 7, 1, 1]
    assert info["events"] == len(known.events())
    assert "In kernel 7 of those calls" in info_lines(known)


def test_jsonl_has_places_results_and_errors(known):
    entry, exit = [event for event in known.events() if event.get("name") == "find_block"]
    place = {"module": "ext4", "ip": "0xffffffff81001030", "parent_ip": "0xffffffff8100002b",
             "parent": "ksys_write+0x2b"}
    assert entry.items() >= place.items() and "args" not in entry
    assert exit.items() >= {**place, "result": "0xfffffffffffffffe", "error": "ENOENT"}.items()
    assert {event["context"] for event in known.events("--tid", 0)} == {"softirq/1", "irq/0"}
    resumed = known.events("--from", "2250ns", "-F", "find_block")[0]
    assert (resumed["resumed"], resumed["ip"], resumed["parent_ip"]) == (True, None, None)


def test_profiles_nest_them(known):
    assert Pprof(export(known, "pprof")).stacks == STACKS
    assert folded(known) == {stack: time for stack, (_, time) in STACKS.items() if time}
    assert folded(known, "-t", "3300ns").items() >= {
        WRITE: 250, (*WRITE, "[filtered]"): 50, (*WRITE, "vfs_write", "[filtered]"): 3200}.items()
    assert folded(known, "-N", "*@vmlinux").items() >= {
        WRITE: 250, (*WRITE, "[filtered]"): 3550}.items()


def test_timelines_nest_them_and_keep_interrupts_apart(known):
    thread, _, *interrupts = perfetto_tracks(export(known, "perfetto"))
    write = ("main", "write_log", "write")
    assert spans(thread)[2:7] == [
        (write, 2000, 5800), ((*write, "vfs_write"), 2100, 5600),
        ((*write, "vfs_write", "find_block"), 2200, 5400),
        ((*write, "vfs_write", "point"), 5500, None), ((*write, "fput"), 5700, 5750)]
    assert thread.slices[4].arguments.items() >= {
        "parent_ip": 0xffffffff8100002b, "parent": "ksys_write+0x2b", "error": "ENOENT"}.items()
    assert [(track.name, len(track.slices)) for track in interrupts] == [
        ("softirq/1", 1), ("irq/0", 1)]
    events = chrome_events(known)
    assert len({event["tid"] for event in events if event["name"] in ("net_rx", "tick")}) == 2


def test_calls_that_straddle_an_edge_of_a_system_call_do_not_cut_it(weft):
    script(weft, "main( @2000 k:before( @2100 getpid[ @2150 k)=0 @2200 k:within( @2300 k)=0 "
                 "@2400 k:after( @2500 ]=1 @2600 k)=0 @5000 )")
    assert spans(perfetto_tracks(export(weft, "perfetto"))[0])[1:] == [
        (("main", "before"), 2000, 2150), (("main", "getpid"), 2150, 2600),
        (("main", "getpid", "within"), 2200, 2300), (("main", "getpid", "after"), 2400, 2600)]
    assert outline(weft, "-N", "before") == ["main", "  getpid", "    within", "    after"]


def tangle(seed):
    """Return a script whose kernel calls overlap its calls and system calls in any way."""
    generator = random.Random(seed)
    words, user, kernel, in_syscall = ["main( +2000"], 0, 0, False
    for _ in range(300):
        words.append(f"+{generator.choice([0, 5, 300, 3000])}")
        choice = generator.randrange(10)
        if choice < 2 and not in_syscall:
            step = generator.choice([1, -1]) if user else 1
            words.append("f(" if step > 0 else ")")
            user += step
        elif choice < 4:
            words.append("]" if in_syscall else "getpid[")
            in_syscall = not in_syscall
        elif choice < 5:
            words.append(generator.choice(["blocked", "running", "custom:c"]))
        else:
            step = generator.choice([1, -1, -1]) if kernel else 1
            words.append(f"k:k{kernel}(" if step > 0 else "k)=0")
            kernel += step
    return " ".join([*words, *["]"] * in_syscall, *["k)=0"] * kernel, *[")"] * user, "+2000 )"])


@pytest.mark.parametrize("seed", range(8))
def test_any_overlap_keeps_sums_and_brackets(weft, seed):
    script(weft, tangle(seed), ("sources", "functions,syscalls,sched"))
    total = weft.json("report")["functions"][0]["total_ns"]
    for options in [[], ["-t", "1us"], ["-D", 3], ["-N", "k1"], ["-N", "k0", "-t", "200ns"]]:
        assert sum(folded(weft, *options).values()) == total, options
        open_names, time = [], 0
        for event in chrome_events(weft, *options):
            if event["tid"] != 100 or event["ph"] not in "BE":
                continue
            assert event["ts"] >= time
            time = event["ts"]
            if event["ph"] == "B":
                open_names.append(event["name"])
            else:
                assert open_names.pop() == event["name"]
        assert not open_names
        assert weft.json("why", "main", *options)["slowest"][0]["duration_ns"] == total
        assert tree(weft, *options)[-1] == "} main"
