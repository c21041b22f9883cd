"""Samples and tallies in every reader, and what else sets an imported trace apart."""
import csv
import json
import random
from collections import Counter

import pytest
from ctf_judge import check_ctf_export
from judges import Pprof, perfetto_tracks
from scripted import script
from test_export import chrome_events, export
from test_kernel_call_readers import folded
from test_kernel_readers import info_lines
from test_replay import tree

IMPORTED = ("sources", "samples", "perf")
SAMPLES = """
    sample:main/parse/lex,cycles:u,40,cpu=2 @10 sample:main/walk/walk/walk,cycles:u,30
    @20 sample:main/walk/walk/clear_page@vmlinux,cycles:u,20 @25 sample:main/parse,cpu-clock,1000
    thread:101 @30 sample:walk/lex,cycles:u,10,truncated
"""
# As a decoder of branches writes them: in one stream, with many equal times.
DECODED = """
    schedule@vmlinux~0( ) main~0( @10 write( do_syscall_64@vmlinux( vfs_write@vmlinux( )
    syscall_exit_work@vmlinux( handler( ) ) @20 ) ) write( do_syscall_64@vmlinux( @30 ) )
    write( do_syscall_64@vmlinux( @930 ) ) gap:?
    thread:0/0 @5 do_idle@vmlinux( @50 ) thread:-1/-1 @7 tick@vmlinux( )
"""


@pytest.fixture
def known(weft):
    return script(weft, SAMPLES, IMPORTED)


@pytest.fixture
def decoded(weft):
    return script(weft, DECODED, ("sources", "pt", "intel-pt"))


def periods(weft, *options):
    return {row["name"]: (row["total_period"], row["self_period"])
            for row in weft.json("report", *options)["samples"]}


def test_jsonl_has_each_sample_with_its_stack(known):
    first, _, kernel, _, last = known.events()
    assert first == {
        "type": "sample", "time_ns": 0, "pid": 100, "tid": 100, "name": "lex", "module": "app",
        "ip": "0x401020", "counter": "cycles:u", "period": 40, "cpu": 2,
        "stack": [{"ip": hex(0x401020 - 16 * i), "name": name, "module": "app"}
                  for i, name in enumerate(["lex", "parse", "main"])]}
    assert kernel["kernel"] and last["truncated"] and last["cpu"] is None
    chosen = known.events("-N", "lex", "--counter", "cycles")
    assert [event["time_ns"] for event in chosen] == [10, 20]
    assert [frame["name"] for frame in known.events("-D", 2)[0]["stack"]] == ["parse", "main"]


def test_report_shows_one_counter_and_names_the_others(known):
    assert known("report").stdout == """\
TOTAL%  SELF%  SAMPLES  SELF  MODULE   FUNCTION
 90.00   0.00        3     0  app      main
 60.00  30.00        3     1  app      walk
 50.00  50.00        2     2  app      lex
 40.00   0.00        1     0  app      parse
 20.00  20.00        1     1  vmlinux  clear_page  [kernel]

100% is 4 samples of 'cycles:u', which stand for 100 events.
--counter shows the others: 'cpu-clock'.
1 stack is truncated, so the totals of outer functions may be too low.
"""
    report = known.json("report", "--sort", "self", "-n", 1)
    (row,) = report.pop("samples")
    assert report == {"complete": True, "lost": 0, "functions": [], "counter": "cycles:u",
                      "other_counters": ["cpu-clock"], "total_samples": 4, "total_period": 100,
                      "truncated_stacks": 1}
    assert (row["name"], row["self_percent"], row["total_samples"]) == ("lex", 50, 2)
    rows = list(csv.DictReader(known("report", "--format", "csv").stdout.splitlines()))
    assert rows[1]["total_percent"] == "60.00" and rows[1]["counter"] == "cycles:u"
    for name in "cpu-clock", 2:
        assert periods(known, "--counter", name) == {"main": (1000, 0), "parse": (1000, 1000)}
    assert "stands for 1.000 us" in known("report", "--counter", "cpu-clock").stdout


def test_options_choose_parts_of_stacks(known):
    assert periods(known, "-F", "walk") == {
        "walk": (60, 30), "lex": (10, 10), "clear_page": (20, 20)}
    assert periods(known, "-N", "walk") == {"main": (90, 0), "parse": (40, 0), "lex": (40, 40)}
    assert periods(known, "-F", "walk", "-D", 1) == {"walk": (60, 0)}
    assert periods(known, "--from", "21ns") == periods(known, "--tid", 101) == {
        "walk": (10, 0), "lex": (10, 10)}
    assert periods(known, "--callers", "walk") == {"main": (50, 0), "walk": (50, 30), None: (10, 0)}
    assert periods(known, "--callees", "main") == {"parse": (40, 0), "walk": (50, 0)}
    assert "no duration" in known("report", "-t", "1ms").stderr


def test_random_stacks_add_up_alike_in_report_and_folded(weft):
    rng = random.Random(1)
    samples = [(tuple(rng.choices("abcde", k=rng.randint(1, 6))), rng.randint(1, 99))
               for _ in range(300)]
    script(weft, " ".join(f"+1 sample:{'/'.join(stack)},{period}" for stack, period in samples))
    wanted = Counter()
    for stack, period in samples:
        if "a" in stack and "b" not in stack[:stack.index("a")]:
            inner = stack[stack.index("a"):]
            kept = inner[:min(3, (*inner, "b").index("b"))]
            wanted[kept + ("[filtered]",) * (kept != inner)] += period
    options = "-F", "a", "-N", "b", "-D", 3
    assert folded(weft, *options) == wanted
    assert periods(weft, *options) == {
        name: (sum(period for stack, period in wanted.items() if name in stack),
               sum(period for stack, period in wanted.items() if name == stack[-1]))
        for name in "acde"}


def test_a_trace_with_calls_too_shows_samples_on_request(weft):
    script(weft, "main( @5 sample:main/inlined,7 @10 )")
    assert weft.calls() == {"main": 1} and "--by sample" in weft("report").stderr
    assert periods(weft, "--by", "sample") == {"main": (7, 0), "inlined": (7, 7)}
    assert folded(weft) == {("main",): 10}
    assert folded(weft, "--samples") == {("main", "inlined"): 7}
    assert tree(weft) == ["main {", "  --- sample of cycles: inlined < main ---", "} main"]
    assert tree(weft, "-t", "1ns") == ["main"]
    assert weft.info()["functions_called"] == 1
    assert weft.json("why", "main")["median_ns"] == 10


@pytest.mark.parametrize("command, status, words", [
    (["why", "main"], 1, "needs calls"),
    (["report", "--counter", "cyc"], 1, "samples of 'cycles:u', 'cpu-clock'"),
    (["report", "--sort", "p99"], 2, "--sort"),
    (["report", "--by", "syscall", "--counter", "cycles"], 2, "--by sample"),
    (["export", "--format", "jsonl", "--samples"], 2, "folded and pprof"),
    (["replay", "--wall-clock"], 1, "does not say when it began"),
])
def test_refusals_say_why(known, command, status, words):
    result = known(*command, status=status)
    assert words in result.stderr and not result.stdout


def test_asking_for_samples_that_are_not_there(decoded):
    assert "has no samples" in decoded("report", "--by", "sample", status=1).stderr
    assert "has no samples" in decoded("export", "--format", "folded", "--samples", status=1).stderr


def test_profiles_keep_counters_apart(known):
    cycles = {("main", "parse", "lex"): 40, ("main", "walk", "walk", "walk"): 30,
              ("main", "walk", "walk", "clear_page"): 20, ("[truncated]", "walk", "lex"): 10}
    assert folded(known) == cycles
    assert "'cpu-clock'" in known("export", "--format", "folded").stderr
    assert folded(known, "--counter", "cpu-clock") == {("main", "parse"): 1000}
    profile = Pprof(export(known, "pprof"))
    assert profile.sample_types == "cycles:u/count[dflt] cpu-clock/nanoseconds"
    assert profile.stacks == {("main", "parse"): (0, 1000),
                              **{stack: (period, 0) for stack, period in cycles.items()}}
    assert "Time:" not in profile.header


def test_timelines_have_samples_as_instants(known):
    first = perfetto_tracks(export(known, "perfetto"))[0].slices[0]
    assert (first.stack, first.category, first.end) == (("lex",), "sample", None)
    assert first.arguments["stack"] == ["lex", "parse", "main"]
    instants = [event["args"]["stack"] for event in chrome_events(known) if event["ph"] == "i"]
    assert instants == [event["stack"] for event in known.events()]
    check_ctf_export(known, known.trace)


def test_replay_shortens_deep_stacks(known):
    assert tree(known)[2::2] == [
        "--- sample of cycles:u: clear_page [kernel] < walk < walk < main ---",
        "--- sample of cycles:u: lex < walk < [truncated] ---"]
    script(known, "sample:" + "/".join("abcdefghijk"))
    assert tree(known) == ["--- sample of cycles: k < j < i < h < g < f < e < d < [3 more] ---"]
    assert tree(known, "-D", 2) == ["--- sample of cycles: [filtered] < b < a ---"]


def test_info_counts_samples_by_counter(known):
    info = known.info("--tid", 101)
    assert (info["samples"], info["truncated_stacks"], info["selected_samples"]) == (5, 1, 1)
    assert [(each["name"], each["samples"], each["period"]) for each in info["counters"]] == [
        ("cycles:u", 4, 100), ("cpu-clock", 1, 1000)]
    assert (info["pt"], info["tallies"], info["start_realtime_ns"]) == (None, {}, None)
    assert {"Samples 5; 1 stack truncated", "4 100 1 cycles:u", "SEEN PATH",
            "Started unknown (the recording's clock 5.000000000)"} <= set(info_lines(known))


def test_tallies_nest_and_take_no_other_key(weft):
    def no_repeats(pairs):
        assert len(dict(pairs)) == len(pairs)
        return dict(pairs)

    script(weft, """tally:pt.packets.tip=1 tally:pt.packets.tip_pge=2 tally:pt.errors | tally:pt=3
                    tally:pt.packets.tip=1000 tally:complete=4 tally:pt_x.a=5 tally:pt_x.a.b=6""")
    info = json.loads(weft("info", "--format", "json").stdout, object_pairs_hook=no_repeats)
    assert info["pt"] == {"(own)": 3, "errors": 0, "packets": {"tip": 1001, "tip_pge": 2}}
    assert info["tallies"] == {"complete": 4, "pt_x": {"a": {"(own)": 5, "b": 6}}}
    assert info["complete"] is True
    assert {"1,001 TIP the target of a branch", "2 TIP.PGE tracing goes on", "Flow lost never",
            "complete 4; pt 3", "pt_x.a (own) 5; b 6"} <= set(info_lines(weft))


def test_decoded_kernel_calls_show_as_the_kernels(decoded):
    kernel = {"schedule", "do_syscall_64", "vfs_write", "syscall_exit_work", "do_idle", "tick"}
    assert {row["name"] for row in decoded.report() if row["kernel"]} == kernel
    assert {event["name"] for event in decoded.events() if "kernel" in event} == kernel
    assert {line.split()[0] for line in tree(decoded) if "[kernel]" in line} == kernel
    assert {each.stack[-1] for track in perfetto_tracks(export(decoded, "perfetto"))
            for each in track.slices if "kernel" in each.arguments} == kernel
    assert decoded.info()["kernel_calls"] == 7
    assert "write > do_syscall_64 [kernel]" in decoded("why", "write").stdout
    assert decoded.json("why", "write")["slowest"][0]["causes"][0]["kernel"]
    assert folded(decoded)["main", "write", "do_syscall_64"] == 920
    check_ctf_export(decoded, decoded.trace)


def test_idle_and_unknown_threads_are_no_interrupts(decoded):
    info = decoded.info()
    assert [thread["tid"] for thread in info["thread_list"]] == [100, 0, -1]
    assert info["threads"] == 3
    assert not any("context" in event for event in decoded.events())
    assert tree(decoded, "--tid", "-1") == ["tick  [kernel]"]
    assert "thread-0/0" in decoded("replay").stdout
    assert "[interrupts]" not in str(chrome_events(decoded))


def test_times_that_count_instructions_say_so(weft):
    script(weft, "main( @10 )", ("sources", "pt", "instructions"))
    assert "count instructions" in weft("report").stderr
    assert Pprof(export(weft, "pprof")).sample_types == "calls/count instructions/count[dflt]"
