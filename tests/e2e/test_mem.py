"""`weft mem`, and accesses to memory in the other readers."""
import csv
import random
from collections import Counter

import pytest
from ctf_judge import check_ctf_export
from harness import ROOT, need
from judges import perfetto_tracks
from scripted import script
from test_export import chrome_events, export
from test_kernel_readers import info_lines
from test_replay import tree

MEM = ("sources", "mem", "-")
TABLE = "at=0x1040,phys=0x9040,size=8,global=table,offset=64,in=gather:24"
HARDWARE = f"""
    main( @10 gather( @20 mem:load,{TABLE},cycles=300,level=dram,tlb=1,remote=0,cpu=3
    @30 mem:load,{TABLE},cycles=500,level=remote,tlb=0
    @35 mem:branch,to=0x40,mispredicted=1,cycles=9
    @40 ) @50 mem:load,at=0x2008,offset=8,global=stats,field=stats.hits,cycles=4,level=L1,in=main:7
    @60 mem:store,at=0x3010,offset=16,heap=make,in=memset @70 mem:load,at=0x4000,cycles=196 @80 )
"""
TIMER = """
    mem:load,via=timer,at=0x1000,global=table,in=gather
    +1 mem:load,via=timer,at=0x1040,global=table,in=gather
    +1 mem:store,via=timer,at=0x2000,stack=[stack],in=main +1 mem:none,via=timer,in=main
"""


def by_turns(*threads, rounds=10):
    """Each thread is its id and the access that it makes once in every round."""
    return " ".join(f"thread:{tid} @{10 * (turn * len(threads) + place)} mem:{access}"
                    for turn in range(rounds) for place, (tid, access) in enumerate(threads))


def counter(name, offset):
    return (f"update,at={0x5000 + offset},size=8,offset={offset},global=counters,"
            f"field=counters.{name},via=timer")


def shared_lines(weft, text):
    return script(weft, text, MEM).json("mem")["shared_lines"]


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


@pytest.fixture
def hardware(weft):
    return script(weft, HARDWARE, MEM)


def test_jsonl_has_every_detail_and_null_for_the_unknown(hardware):
    events = hardware.events()
    first, *_, store, _ = (event for event in events if event["type"] == "memory")
    assert first == {
        "type": "memory", "time_ns": 20, "pid": 100, "tid": 100, "comm": "thread-100",
        "cpu": 3, "ip": "0x401000", "function": "gather", "module": "app", "file": "/src/app.c",
        "line": 24, "op": "load", "address": "0x1040", "physical": "0x9040", "size": 8,
        "latency": 300, "level": "dram", "tlb_miss": True, "remote": False, "object": "table",
        "object_kind": "global", "offset": 64, "route": "spe",
        **dict.fromkeys("issue_latency translation_latency data_source l1_access l1_miss "
                        "llc_access llc_miss tlb_access modified locked field".split())}
    assert pick([store], "latency", "level", "physical", "tlb_miss", "line") == [(None,) * 5]
    assert pick([event for event in events if event["type"] == "branch"],
                "target", "mispredicted", "taken") == [("0x40", True, None)]


def test_info_counts_by_route(hardware):
    info = hardware.json("info", "-F", "gather")
    assert pick([info], "memory_samples", "branch_samples", "selected_memory_samples") == [
        (5, 1, 2)]
    assert pick(info["memory_routes"], "route", "samples", "branches") == [("spe", 5, 1)]
    assert "Memory 5 samples" in info_lines(hardware)


def test_samples_sit_inside_their_calls(hardware):
    assert "\n".join(tree(hardware)) + "\n" == """\
main {
  gather {
    --- load 0x1040 table+64 in gather: dram, 300 cycles, TLB miss ---
    --- load 0x1040 table+64 in gather: remote, 500 cycles ---
    --- branch to 0x40 in work: 9 cycles, mispredicted ---
  } gather
  --- load 0x2008 stats.hits in main: L1, 4 cycles ---
  --- store 0x3010 make+16 in memset ---
  --- load 0x4000 in work: 196 cycles ---
} main
"""


def test_timelines_have_an_instant_for_each(hardware):
    instants = [event for event in chrome_events(hardware) if event.get("cat") == "memory"]
    assert pick(instants, "name") == [
        ("table",), ("table",), ("stats.hits",), ("make",), ("[memory]",)]
    assert instants[0]["args"]["latency"] == 300
    track, = perfetto_tracks(export(hardware, "perfetto"))
    assert [each.stack for each in track.slices if each.category == "memory"][1:3] == [
        ("main", "gather", "table"), ("main", "stats.hits")]
    check_ctf_export(hardware, hardware.trace)


@pytest.mark.parametrize("options, times", [
    (["-F", "gather"], [20, 30]), (["-N", "gather"], [50, 60, 70]), (["-D", "2"], [50, 60, 70]),
    (["-F", "memset"], [60]), (["-F", "main", "-N", "memset"], [20, 30, 50, 70]),
    (["-t", "1ns"], []),
    (["--from", "30ns", "--to", "60ns"], [30, 50])])
def test_filters_choose_by_the_open_calls_and_the_own_function(hardware, options, times):
    assert [event["time_ns"] for event in hardware.events(*options)
            if event["type"] == "memory"] == times
    assert hardware.json("mem", *options)["samples"] == len(times)


def test_latency_is_the_cost_where_it_is_known(hardware):
    report = hardware.json("mem")
    assert pick([report], "samples", "cost", "cost_unit", "samples_without_cost") == [
        (5, 1000, "cycles", 1)]
    assert pick(report["objects"], "name", "kind", "cost", "cost_percent", "mean_latency",
                "function") == [
        ("table", "global", 800, 80, 400, "gather"), ("stats", "global", 4, 0.4, 4, "main"),
        ("make", "heap", 0, 0, None, "memset")]
    assert [pick(row["fields"], "name", "offset") for row in report["objects"]] == [
        [], [("stats.hits", 8)], [("make+16", 16)]]
    assert pick(report["lines"][:2], "function", "line", "object") == [
        ("gather", 24, "table"), ("work", None, None)]
    assert pick(report["levels"], "level", "samples") == [
        ("remote", 1), ("dram", 1), (None, 2), ("L1", 1)]
    assert pick(report["latency_histogram"], "from_cycles", "to_cycles", "samples") == [
        (4, 8, 1), (128, 256, 1), (256, 512, 2)]
    assert pick([report], "tlb_hits", "tlb_misses", "local_samples", "remote_samples") == [
        (1, 1, 2, 1)]
    assert pick(report["numa"], "name", "remote_cost", "remote_percent") == [
        ("table", 500, 50), ("stats", 0, 0)]


def test_a_timer_costs_time_and_knows_nothing_of_caches(weft):
    report = script(weft, TIMER, MEM).json("mem")
    assert pick([report], "cost", "cost_unit", "samples_without_address", "tlb_misses") == [
        (4_000_000, "ns", 1, None)]
    assert pick(report["objects"], "name", "cost_percent") == [("table", 50), ("[stack]", 25)]
    assert pick(report["functions"], "name", "cost_percent") == [("gather", 50), ("main", 50)]
    assert set(report["left_out"]) == {"levels", "latency_histogram", "numa"}
    assert report["levels"] == []
    assert weft.json("mem", "-F", "gather")["samples"] == 2
    assert weft("mem").stdout == """\
4 samples by timer (scripted).
Cost is CPU time: 4.000 ms in all.
1 sample has no address: in the total and in the code, but in no data.
No cache levels, latencies, TLB misses or NUMA nodes: a timer cannot see them; \
that takes Arm SPE, Intel PEBS or AMD IBS.

Data
  COST%      TIME  SAMPLES  KIND    DATA     COSTLIEST IN
  50.00  2.000 ms        2  global  table    gather
  25.00  1.000 ms        1  stack   [stack]  main

Functions
  COST%      TIME  SAMPLES  FUNCTION  COSTLIEST DATA
  50.00  2.000 ms        2  gather    table
  50.00  2.000 ms        2  main      [stack]

No cache line was seen to be shared.
"""


@pytest.mark.parametrize("text, cost, unit, note", [
    ("mem:load,at=1 mem:store,at=2", 2, "samples", "number of samples"),
    ("mem:load,via=timer +1 mem:load,cycles=7", 1_000_000, "ns", "1 sample has no CPU time"),
    ("mem:load,cycles=7 +1 mem:load,via=timer", 7, "cycles", "1 sample has no latency"),
    ("mem:load,via=filtered,cycles=40", 40, "cycles", "not of all accesses")])
def test_units_are_never_added_and_the_page_says_what_counts(weft, text, cost, unit, note):
    assert pick([script(weft, text, MEM).json("mem")], "cost", "cost_unit") == [(cost, unit)]
    assert note in weft("mem").stdout


def test_any_samples_add_up(weft):
    chance = random.Random(1)
    samples = [(f"g{chance.randrange(30)}", f"f{chance.randrange(9)}", chance.randrange(1, 5),
                chance.randrange(900)) for _ in range(2000)]
    report = script(weft, " ".join(
        f"thread:{chance.randrange(1, 4)} +1 "
        f"mem:load,at=8,global={data},in={function}:{line},cycles={cycles}"
        for data, function, line, cycles in samples), MEM).json("mem")
    for rows, keys, part in [("objects", ["name"], slice(0, 1)),
                             ("functions", ["name"], slice(1, 2)),
                             ("lines", ["function", "line"], slice(1, 3))]:
        sums = Counter()
        for sample in samples:
            sums[sample[part]] += sample[3]
        costs = [row["cost"] for row in report[rows]]
        assert dict(zip(pick(report[rows], *keys), costs)) == sums
        assert costs == sorted(costs, reverse=True)


def test_sharing_names_fields_and_threads(weft):
    line, = shared_lines(weft, by_turns((1, counter("reads", 0)), (2, counter("writes", 8))))
    assert pick([line], "address", "sharing", "true_cost") == [("0x5000", "false", 0)]
    assert sorted(line["fields"]) == ["counters.reads", "counters.writes"]
    assert sorted(pick(line["accesses"], "tid", "offset", "access")) == [
        (1, 0, "read-write"), (2, 8, "read-write")]
    assert "Put those fields 64 bytes apart" in weft("mem").stdout
    assert weft.json("mem", "--tid", "1")["shared_lines"] == []

    line, = shared_lines(weft, by_turns((1, counter("reads", 0)), (2, counter("reads", 0))))
    assert pick([line], "sharing", "fields", "false_cost") == [("true", ["counters.reads"], 0)]
    assert shared_lines(weft, by_turns((1, counter("reads", 0)), (2, counter("far", 64)))) == []


def test_a_line_with_both_kinds_goes_by_cost_and_shows_both(weft):
    line, = shared_lines(weft, by_turns((1, "store,at=0x40,cycles=10"),
                                        (2, "store,at=0x40,cycles=10"),
                                        (3, "load,at=0x48,cycles=80,heap=make,offset=24"),
                                        rounds=500))
    assert (line["sharing"], line["fields"]) == ("false", ["make+24", "0x40"])
    assert "false (20% true)" in weft("mem", "--by", "sharing").stdout


@pytest.mark.parametrize("first, second, count", [
    (("1/1", "at=0x40"), ("2/2", "at=0x48"), 0),
    (("1/1", "at=0x40,phys=0x9040"), ("2/2", "at=0x7048,phys=0x9048"), 1),
    (("1/1", "at=0x40,phys=0x9040"), ("2/2", "at=0x48,phys=0x8048"), 0),
    (("1/1", "at=0x40,phys=0x9040"), ("1/2", "at=0x48"), 1),
    (("1/1", "at=0xffff800000000040"), ("2/2", "at=0xffff800000000048"), 1),
    (("-1/-1", "at=0x40,phys=0x40,cpu=0"), ("-1/-1", "at=0x48,phys=0x48,cpu=1"), 1),
    (("-1/-1", "at=0x40,cpu=0"), ("-1/-1", "at=0x48,cpu=1"), 0)])
def test_a_line_is_one_only_in_one_memory(weft, first, second, count):
    assert len(shared_lines(weft, by_turns(*((tid, f"store,{where}")
                                             for tid, where in (first, second))))) == count


def test_a_vast_list_of_lines_says_where_it_stops(weft):
    turn = " ".join(f"mem:store,at={64 * line}" for line in range(10_001))
    script(weft, " ".join(f"thread:{1 + time % 2} @{time} {turn}" for time in range(8)), MEM)
    report = weft.json("mem")
    assert len(report["shared_lines"]) == 10_000
    assert "first 10,000 of 10,001" in report["notes"][0]


@pytest.mark.parametrize("cycles, verdict, advises_padding", [
    (1, "true (<1% false)", False), (100, "true (9% false)", False),
    (500, "true (33% false)", True)])
def test_advice_is_only_for_a_kind_of_sharing_that_matters(weft, cycles, verdict, advises_padding):
    lock = "store,at=0x40,cycles=500"
    turns = by_turns((1, lock), (2, lock), (3, f"load,at=0x50,cycles={cycles}"), rounds=500)
    text = script(weft, turns, MEM)("mem").stdout
    assert verdict in text and "True sharing:" in text
    assert ("bytes apart" in text) == advises_padding


def has_note(weft, words):
    return any(words in note for note in weft.json("mem")["notes"])


@pytest.mark.parametrize("second, where, is_blind", [
    ("2/2", "at=0x40", True), ("1/2", "at=0x40", False), ("2/2", "at=0x40,phys=0x9040", False),
    ("2/2", "at=0xffff800000000040", False)])
def test_it_says_when_sharing_between_processes_is_out_of_sight(weft, second, where, is_blind):
    script(weft, by_turns(("1/1", f"store,{where}"), (second, f"store,{where}")), MEM)
    assert has_note(weft, "between processes") == is_blind


@pytest.mark.parametrize("mapping, sources, has_hint", [
    ("[heap]", "mem", True), ("[anon]", "syscalls,mem", True), ("[heap]", "functions,mem", False),
    ("/srv/index.db", "mem", False)])
def test_it_tells_how_to_name_heap_blocks(weft, mapping, sources, has_hint):
    script(weft, f"mem:load,at=0x40,mapping={mapping}", ("sources", sources, "-"))
    assert has_note(weft, "--sources mem,functions") == has_hint


@pytest.mark.parametrize("text, explains", [
    ("mem:load,via=timer +1 mem:load,via=timer,at=8", True), (TIMER, False),
    ("mem:load,cycles=7", False)])
def test_it_explains_why_many_of_a_timers_samples_have_no_address(weft, text, explains):
    assert has_note(script(weft, text, MEM), "p = p->next") == explains


@pytest.mark.parametrize("name", ["folded", "pprof", "chrome"])
def test_a_profile_says_that_it_leaves_them_out(hardware, tmp_path, name):
    remarks = hardware("export", "--format", name, "-o", tmp_path / "exported").stderr
    assert (f"{name} leaves out the 5 memory samples" in remarks) == (name != "chrome")


def test_the_synthetic_recording_has_its_one_falsely_shared_line(weft):
    recording = ROOT.parent / "shared/recordings/memory/synthetic-share.perf.data"
    need(recording.exists(), "the shared recordings are absent", installable=False)
    weft("import", recording)
    assert pick(weft.json("mem")["shared_lines"], "address", "sharing") == [("0x600000", "false")]


@pytest.mark.parametrize("by, key, rows", [
    ("object", "objects", 5), ("function", "functions", 4), ("line", "lines", 4),
    ("level", "levels", 4),
    ("numa", "numa", 2), ("sharing", "shared_lines", 0)])
def test_each_table_comes_alone_in_every_format(hardware, by, key, rows):
    report = hardware.json("mem", "--by", by, "--limit", "1")
    assert set(report) & {"objects", "functions", "lines", "levels", "numa",
                          "shared_lines"} == {key}
    assert len(report[key]) == min(rows, 1)
    header, *body = csv.reader(hardware("mem", "--by", by, "--format", "csv").stdout.splitlines())
    assert [len(row) for row in body] == [len(header)] * rows
    assert hardware("mem", "--by", by).stdout.count("COST%") == min(rows, 1)


@pytest.mark.parametrize("command", ["mem", "mem --format csv", "mem --by sharing --format csv",
                                     "replay"])
def test_names_stay_text(weft, command):
    access = "store,at=0x40,global==\x1b[2J,field==\x1b[2J"
    text = script(weft, by_turns((1, access), (2, access)), MEM)(*command.split()).stdout
    assert "[2J" in text and "\x1b" not in text
    assert not any(cell.startswith("=") for row in csv.reader(text.splitlines()) for cell in row)


def test_a_trace_without_them_is_an_error_with_a_remedy(weft):
    assert "weft record --sources mem" in script(weft, "main( )")("mem", status=1).stderr
    assert script(weft, "mem:branch")("mem").stdout == "No samples of memory were taken.\n"
    assert weft.json("mem")["objects"] == []
