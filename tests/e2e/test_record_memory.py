"""`--sources mem` by the timer, for real. Samples follow CPU time, so the load matters little."""
import re
import shutil
import signal
import subprocess
from collections import Counter

import pytest

from attaching import eventually, running
from bench.running import Running
from bench.workload_cache import workload
from guests import guest_step
from harness import ROOT, need_root

TOUCHER = ROOT / "tests/programs/toucher.c"
TIMER = ("--mem-route", "timer")
ALONE = ("--sources", "mem", *TIMER)
WITH_FUNCTIONS = ("--sources", "functions,mem", *TIMER)
NOTICE = "weft: memory is sampled by timer (CPU time, 701 times a second)\n"


@pytest.fixture(scope="module")
def toucher(module_weft):
    return module_weft.compile(TOUCHER, "gcc", ["-g"], name="toucher")


def accesses(weft, *trace):
    return [event for event in weft.events(*trace) if event["type"] == "memory"]


def report_on(weft, name, mode, options):
    weft.record(shutil.copy(workload(name, "gcc"), weft.folder), mode, options=options)
    report = weft.json("mem")
    assert report["complete"] and not report["lost"] and report["samples"] > 50
    return report


def verdicts(report):
    return [(line["sharing"], sorted(line["fields"])) for line in report["shared_lines"]]


# The workloads, as an ordinary user


def test_the_table_that_misses_comes_first(unprivileged_weft):
    first = report_on(unprivileged_weft, "memory", "gather", ALONE)["objects"][0]
    assert (first["name"], first["function"]) == ("huge_table", "gather")
    assert first["cost_percent"] > 85


@pytest.mark.parametrize("mode, expected", [
    ("false", [("false", ["counters.reads", "counters.writes"])]),
    ("true", [("true", ["counters.reads"])]),
    ("padded", []),
])
def test_sharing_gets_its_verdict(unprivileged_weft, mode, expected):
    report = report_on(unprivileged_weft, "memory", mode, ALONE)
    assert verdicts(report) == expected and report["objects"][0]["name"] == "counters"


def test_a_heap_block_is_named_by_its_call_site(unprivileged_weft):
    first = report_on(unprivileged_weft, "memory_heap", "gather", WITH_FUNCTIONS)["objects"][0]
    assert re.fullmatch(r"make_huge_table \(memory_heap.c:\d+\)", first["name"])
    assert (first["kind"], first["size"]) == ("heap", 8 << 24) and first["cost_percent"] > 85
    loads = [event for event in accesses(unprivileged_weft) if event["object"] == first["name"]]
    assert len({int(event["address"], 16) - event["offset"] for event in loads
                if event["address"]}) == 1


def test_sharing_on_the_heap_has_offsets_and_sits_inside_its_calls(unprivileged_weft):
    report = report_on(unprivileged_weft, "memory_heap", "false", WITH_FUNCTIONS)
    site = report["objects"][0]["name"]
    assert site.startswith("make_counters (")
    assert verdicts(report) == [("false", [f"{site}+0", f"{site}+8"])]
    stacks, inside = {}, Counter()
    for event in unprivileged_weft.events():
        stack = stacks.setdefault(event["tid"], [])
        if event["type"] == "enter":
            stack.append(event["name"])
        elif event["type"] == "exit":
            stack.pop()
        elif event["type"] == "memory" and event["function"] == "count_up":
            inside[stack[-1]] += 1
    assert list(inside) == ["count_up"] and len(stacks) == 2
    assert f"{site}+8" in unprivileged_weft("replay", "-F", "count_up").stdout


def test_alone_it_says_how_to_name_the_heap(weft):
    report = report_on(weft, "memory_heap", "gather", ALONE)
    assert report["objects"][0]["name"] == "[anon]"
    assert "--sources functions,mem" in weft("info").stdout


# What a sample says


@pytest.mark.parametrize("build, flags", [("gcc", ()), ("clang", ("-no-pie", "-fno-pie"))])
def test_each_shape_gives_what_can_be_known_and_no_more(weft, build, flags):
    (weft.folder / "mapped").write_bytes(bytes(8192))
    said = weft.record(weft.compile(TOUCHER, build, ["-g", *flags]), "global", "stack", "file",
                       "indexes", "pointers", "clear", "own", options=ALONE).stderr
    assert said == NOTICE
    events = accesses(weft)
    shapes = Counter((event["function"], event["op"], event["size"], event["object"],
                      event["address"] is not None) for event in events)
    assert {shape for shape, count in shapes.items() if count >= 15} == {
        ("add", "update", 8, "counter", True),
        ("add", "update", 8, "[stack]", True),
        ("add", "update", 8, str(weft.folder / "mapped"), True),
        ("follow_indexes", "load", 8, "indexes", False),
        ("follow_pointers", "load", 8, None, False),
        ("clear", "store", 1, "cleared", True),
        ("add_to_own", "update", 8, None, False)}
    assert {event["offset"] for event in events if event["object"] == "indexes"
            and not event["address"]} == {None}
    assert {event["offset"] for event in events if event["object_kind"] == "mapping"
            and event["function"] == "add"} == {513 * 8}
    assert "an object but no address" in weft("mem").stdout
    assert {event[name] for event in events
            for name in ("latency", "level", "tlb_miss", "physical", "l1_miss")} == {None}


def test_every_sample_is_an_access_or_is_counted(weft, toucher):
    weft.record(toucher, "compute", "global", options=(*ALONE, "--mem-frequency", "2000"))
    counts = weft.info()["tallies"]["timer"]
    assert counts.pop("samples") == sum(counts.values())
    assert counts["accesses"] == len(accesses(weft)) > 50 and counts["no_access"] > 50
    share = 100 * counts["accesses"] / sum(counts.values())
    assert f"user code, {share:.1f}% went to accesses" in weft("mem").stdout
    assert not any(event["function"] == "compute" for event in accesses(weft))


def test_wefts_own_code_is_not_blamed_on_the_program(weft, toucher):
    weft.record(toucher, "calls", options=WITH_FUNCTIONS)
    tallies = weft.info()["tallies"]
    assert tallies["memory"]["in_weft"] > tallies["timer"]["samples"] / 2
    assert "[unknown]" not in {row["name"] for row in weft.json("mem")["functions"]}


def test_children_and_their_programs_are_followed(weft, toucher):
    weft.record("sh", "-c", f"{toucher} fork global; exit 3", options=ALONE, status=3)
    events = weft.events()
    changes = [(event["what"], event["pid"]) for event in events if event["type"] == "process"]
    assert [what for what, _ in changes] == ["exec", "fork", "exec", "fork", *["exit"] * 3]
    assert {event["pid"] for event in events if event.get("object") == "counter"} == {changes[3][1]}


def test_beside_the_defaults_each_thread_and_exit_is_there_once(weft, toucher):
    weft.record(toucher, "fork", "global", options=("--sources", "+mem", *TIMER))
    events = weft.events()
    assert sum(event.get("what") == "exit" for event in events) == weft.info()["threads"] == 2
    assert sum(event.get("object") == "counter" for event in events) > 25


# Attaching and steering


def sampled(weft, pid):
    done = weft("ctl", pid, "status", "--format", "json", status=None)
    return 0 if done.returncode else int(re.search(r'"accesses": (\d+)', done.stdout)[1])


def test_a_running_process_is_sampled_for_a_while(unprivileged_weft, toucher):
    weft = unprivileged_weft
    with running(weft, shutil.copy(toucher, weft.folder), "spin") as program:
        with weft.start("record", *ALONE, "-p", program.pid, "-d", "1m") as recorder:
            eventually(lambda: sampled(weft, program.pid) > 20)
            recorder.send_signal(signal.SIGINT)
        assert recorder.returncode == 0
        assert weft.json("mem")["objects"][0]["name"] == "counter"
        weft("record", *ALONE, "-p", program.pid, "-d", "20ms")
        assert weft.info()["complete"]


def test_it_is_switched_and_kept_in_a_ring(weft, toucher):
    with running(weft, weft.path, "record", *ALONE, "--ring", "1M", toucher, "spin") as recorder:
        eventually(lambda: sampled(weft, recorder.pid) > 20)
        assert weft("ctl", recorder.pid, "disable", "mem").stdout == "disabled mem\n"
        status = weft.json("ctl", recorder.pid, "status")
        assert status["sources"] == [{"name": "mem", "enabled": False, "calls": None}]
        eventually(lambda: weft.json("ctl", recorder.pid, "status")["elapsed_ns"]
                   > status["elapsed_ns"] + 100_000_000)
        resumed = weft.json("ctl", recorder.pid, "status")
        weft("ctl", recorder.pid, "enable", "mem")
        eventually(lambda: sampled(weft, recorder.pid) > resumed["accesses"] + 20)
        snapshot = weft("ctl", recorder.pid, "snapshot").stdout.strip()
    gap, = (event for event in weft.events(snapshot) if event["type"] == "gap")
    assert gap["reason"] == "memory sampling was disabled by weft ctl"
    times = [event["time_ns"] for event in accesses(weft, snapshot) if event["line"]]
    assert min(times) < gap["time_ns"] and max(times) > resumed["elapsed_ns"]
    assert not [time for time in times if gap["time_ns"] < time < resumed["elapsed_ns"]]


def test_samples_that_find_the_ring_full_are_a_counted_gap(weft, toucher):
    weft.record("sh", "-c", f"kill -STOP $PPID; {toucher} {'global ' * 8}; kill -CONT $PPID; "
                f"{toucher} global global", options=(*ALONE, "--mem-frequency", "4000"))
    info = weft.info()
    assert info["lost"] > 100
    assert {gap["reason"] for gap in info["gaps"]} == {"perf's ring was full"}


def test_live_lines_come_as_it_runs_and_end_with_ctrl_c(weft, toucher):
    with running(weft, toucher, "spin") as program:
        address = program.heard.split()[1]
        with Running([weft.path, "trace", *ALONE, "-p", str(program.pid)],
                     stderr=subprocess.STDOUT, **weft.run_options) as tracer:
            tracer.expect(r"^COMM +TIME +PID +LATENCY +LADDR +PADDR")
            tracer.expect(rf"^toucher +[\d.]+ +{program.pid} +- +{address} +- .*add -> counter$")
            tracer.process.send_signal(signal.SIGINT)
            assert all(len(line.split()) >= 8 for line in tracer.finish().splitlines())


def test_live_lines_sit_among_those_of_other_sources(weft, toucher):
    need_root()
    said = weft("trace", "--sources", "+mem", *TIMER, toucher, "global").stderr
    assert "execve(" in said and re.search(r"update.* counter", said) and "LADDR" not in said


@guest_step(kernels=["6.12"], timeout_s=90)
def machine(weft, kernel):
    """QEMU takes interrupts only at branches, and in a repeated string instruction."""
    weft.compile(TOUCHER, "gcc", name="toucher")
    return f"./toucher {'clear ' * 600}& $WEFT record --sources mem -a -d 1s"


def test_every_process_is_sampled(machine):
    assert machine.status == 0
    assert any((event["comm"], event["object"]) == ("toucher", "cleared")
               for event in accesses(machine))


# Choosing


def test_doctor_and_info_name_the_route_that_is_picked(weft):
    route = re.fullmatch(r"(?s).*memory is sampled by ((\w+) .*)\n",
                         weft.record("true", options=("--sources", "mem")).stderr)
    check, = (check for check in weft.json("doctor")["checks"] if check["name"] == "mem")
    assert (check["works"], check["detail"]) == (True, route[1])
    assert re.search(rf" {route[2]} ", weft("info").stdout)


@pytest.mark.parametrize("options, complaint", [
    ("--mem-route fastest", "timer"),
    ("--mem-frequency 0", "more than 0"),
    ("--mem-frequency 10 --mem-period 256", "exclude each other"),
    ("--mem-latency 70000", "65535"),
    ("--sources sched --mem-branches", "--mem-branches needs the source mem"),
    ("--mem-route timer --mem-frequency 200000", "at most"),
    ("--mem-route timer --mem-period 4096", "give --mem-frequency"),
    ("--mem-route timer --mem-latency 50", "knows no latency"),
    ("--mem-route timer --mem-branches", "only Arm SPE"),
    ("--mem-route spe", "Arm SPE: this machine has no PMU arm_spe_0"),
])
def test_what_cannot_work_is_refused(weft, options, complaint):
    assert complaint in weft("record", *options.split(), "touch", "ran", status=125).stderr
    assert not list(weft.folder.iterdir())
