"""`weft why` on scripted traces, where every figure is exact."""
import os
import pty

import pytest
from scripted import script

USUAL = "request( +10 parse( +20 ) +10 lookup( +40 ) +20 ) +100 "
SCHED = ("sources", "functions,syscalls,sched")


def among_usual(weft, *odd_calls, after=""):
    """Three usual calls of 100 ns, the odd ones from 600 ns on, and three more."""
    return script(weft, USUAL * 3 + " +100 ".join(odd_calls) + " +100 " + USUAL * 3 + after, SCHED)


def in_lookup(extra):
    return f"request( +10 parse( +20 ) +10 lookup( +20 {extra} +20 ) +20 )"


def slowest(weft, *options, function="request"):
    return weft.json("why", function, *options)["slowest"]


def causes(call):
    return [(" ".join(cause["path"]), cause["state"], cause["excess_ns"])
            for cause in call["causes"]]


def repeats(cause):
    return [tuple(repeat.values()) for repeat in cause["repeated"]]


@pytest.fixture
def server(weft):
    return among_usual(
        weft,
        in_lookup("futex[ +10 blocked +4000 woken:101 +500 running +10 ]"),
        in_lookup("scan( +2000 )"),
        after="thread:101 compactor( @4000 compact( @4660 futex[ @4680 ]=1 @4690 ) ) ")


def test_text(server):
    lines = server("why", "request", env={"LC_ALL": "C"}).stdout.splitlines()
    assert lines.pop(8).strip().startswith("(uaddr: ")
    assert "\n".join(lines) == """\
request: 8 calls, median 100 ns, p99 4.620 us, slowest 4.620 us

  100 ns - 200 ns  6  ================================ median
         :
    2 us -   5 us  2  =========== #4 #5

Call #4 took 4.620 us, 46 times the median  (thread-100/100 at 0.000000600s)
    +4.000 us  blocked   request > lookup > futex
                         woken by thread-101/101 in compactor > compact > futex
      +500 ns  no CPU    request > lookup > futex

Call #5 took 2.100 us, 21 times the median  (thread-100/100 at 0.000005320s)
    +2.000 us  running   request > lookup > scan"""


def test_json(server):
    answer = server.json("why", "request")
    assert (answer["calls"], answer["median_ns"], answer["typical_calls"]) == (8, 100, 6)
    assert answer["histogram"] == [{"from_ns": 100, "to_ns": 200, "calls": 6},
                                   {"from_ns": 2000, "to_ns": 5000, "calls": 2}]
    assert [(call["call"], call["duration_ns"]) for call in answer["slowest"]] == [
        (4, 4620), (5, 2100), (1, 100), (2, 100), (3, 100)]
    assert [causes(call) for call in answer["slowest"]] == [
        [("request lookup futex", "blocked", 4000), ("request lookup futex", "runnable", 500)],
        [("request lookup scan", "running", 2000)], [], [], []]
    blocked, runnable = answer["slowest"][0]["causes"]
    assert runnable["woken_by"] is None
    assert (blocked["woken_by"]["tid"], blocked["woken_by"]["path"]) == (
        101, ["compactor", "compact", "futex"])


def test_colour_only_on_a_terminal(server):
    assert "\033" not in server("why", "request").stdout
    ours, theirs = pty.openpty()
    server("why", "request", "--no-pager", stdout=theirs,
           env={"TERM": "xterm", "NO_COLOR": "", "LC_ALL": "C.UTF-8"})
    text = os.read(ours, 1 << 16).decode(errors="replace")
    os.close(ours)
    os.close(theirs)
    assert "\033[31mblocked" in text and "█" in text


@pytest.mark.parametrize("options", [["--tid", 100], ["-F", "request"], ["-N", "compact"]])
def test_filters_do_not_hide_the_waker(server, options):
    assert slowest(server, *options) == slowest(server)


def test_a_hidden_callees_time_is_its_callers(server):
    assert causes(slowest(server, "-N", "scan")[1]) == [("request lookup", "running", 2000)]


def test_limit(server):
    assert [call["call"] for call in slowest(server, "-n", 1)] == [4]


@pytest.mark.parametrize("word, kind, thread, words", [
    ("woken:timer", "timer", None, "woken by a timer"),
    ("woken:interrupt", "interrupt", None, "woken by an interrupt"),
    ("woken:7/sshd", "thread", "sshd", "woken by sshd/7, which was not traced"),
])
def test_other_wakers(weft, word, kind, thread, words):
    among_usual(weft, in_lookup(f"read[ +1 blocked +900 {word} +1 running +1 ]"))
    waker = slowest(weft)[0]["causes"][0]["woken_by"]
    assert (waker["kind"], waker["thread"], waker["path"]) == (kind, thread, [])
    assert words in weft("why", "request").stdout


def test_the_longest_syscall_shows_its_arguments(weft):
    path = "/slow" * 40
    among_usual(weft, in_lookup(f'access,"/quick"[ +9 ] +1 access,"{path}"[ +900 ]'))
    assert slowest(weft)[0]["causes"][0]["syscall"].startswith(f'access(filename: "{path}"')
    assert f'  (filename: "{path[:60]}...)\n' in weft("why", "request").stdout


def test_the_longest_of_several_waits_names_the_waker(weft):
    among_usual(weft, in_lookup(" ".join(
        f"read[ +1 blocked +{length} woken:{waker} +1 running +1 ]"
        for length, waker in [(300, "interrupt"), (500, "timer"), (200, "interrupt")])))
    assert causes(slowest(weft)[0]) == [("request lookup read", "blocked", 1000)]
    assert "its longest wait, 500 ns, was ended by a timer" in weft("why", "request").stdout


def test_what_the_trace_lacks_is_null(weft):
    script(weft, USUAL * 3 + in_lookup("+1 blocked +899 running"), ("sources", "functions,sched"))
    call = slowest(weft)[0]
    assert causes(call) == [("request lookup", "blocked", 899)]
    assert call["causes"][0]["woken_by"] is None
    assert "has no system calls" in weft("why", "request").stdout

    script(weft, USUAL * 3 + in_lookup("+900"))
    assert causes(slowest(weft)[0]) == [("request lookup", None, 900)]
    assert "    +900 ns  request > lookup\nThe trace has no sch" in weft("why", "request").stdout


def test_a_stall_is_not_the_programs(weft):
    stall = "@710 futex[ @720 blocked @9000 woken:7/weft @9100 running @9200 ] @700 stall:9000"
    among_usual(weft, in_lookup(stall + " +60"))
    call = slowest(weft)[0]
    assert (call["duration_ns"], causes(call)) == (200, [("request lookup", "running", 100)])


@pytest.mark.parametrize("waker, others, stalled_ns, told", [
    ("101", "@1000 stall:3000", 3000, True),
    ("101", "@1000 stall:2000 thread:102 @1500 stall:100 @2500 stall:1000", 2500, True),
    ("101", "@100 stall:1600 @4200 stall:9000", 1500, True),
    ("101", "@100 stall:9000", 4000, True),
    ("101", "@1000 stall:100", 100, False),
    ("101", "@100 stall:590 @4700 stall:900", 0, False),
    ("timer", "@1000 stall:3000", 0, False),
])
def test_waiting_for_a_stalled_thread_is_told(weft, waker, others, stalled_ns, told):
    among_usual(weft, in_lookup(f"futex[ @700 blocked @4700 woken:{waker} +1 running +1 ]"),
                after=f"thread:101 {others}")
    assert [call["others_stalled_ns"] for call in slowest(weft, "-n", 2)] == [stalled_ns, 0]
    assert slowest(weft, "--tid", 100) == slowest(weft)
    text = weft("why", "request").stdout
    assert ("is weft's doing" in text, "-F '*@PROGRAM'" in text) == (told, told)


def test_others_stalls_count_only_while_the_call_is_blocked(weft):
    wait = "futex[ +1 blocked +400 woken:101 +1 running +1 ] "
    among_usual(weft, in_lookup(wait + "+5000 " + wait), after="thread:101 @100 stall:9000")
    assert "Up to 800 ns of its waiting" in weft("why", "request").stdout


def test_a_loop_is_one_cause(weft):
    def query(rows):
        return "request( +5 run( " + "+3 next( +2 move( +4 ) ) column( +5 ) " * rows + ") ) "

    script(weft, query(1) * 5 + query(1001) + query(1), SCHED)
    call = slowest(weft)[0]
    assert causes(call) == [("request run", "running", 14000)]
    assert call["causes"][0]["subtree"]
    assert repeats(call["causes"][0]) == [("next", 1001, 1, 6000), ("column", 1001, 1, 5000)]
    assert "1,001 calls of next, typically 1 (+6.000 us)" in weft("why", "request").stdout


def test_a_callee_that_outweighs_its_loop_is_the_cause(weft):
    among_usual(weft, in_lookup("+1 log( +1 write[ +50 ] +1 ) " * 100))
    call = slowest(weft)[0]
    assert causes(call)[0] == ("request lookup log write", "running", 5000)
    assert repeats(call["causes"][0]) == [("log", 100, 0, 5000)]


def test_a_long_path_loses_its_middle_only_in_text(weft):
    names = [f"a_rather_long_name_{i}" for i in range(6)]
    among_usual(weft, in_lookup("( ".join(names) + "( +900 " + ") " * 6))
    assert slowest(weft)[0]["causes"][0]["path"] == ["request", "lookup", *names]
    assert f" request > ... > {names[4]} > {names[5]}\n" in weft("why", "request").stdout


def test_crumbs_add_up_in_their_caller(weft):
    among_usual(weft, in_lookup(" ".join(f"part{i}( +10 )" for i in range(50)) + " big( +500 )"))
    assert sorted(causes(slowest(weft)[0])) == [
        ("request lookup", "running", 500), ("request lookup big", "running", 500)]


def test_recursion_belongs_to_the_outermost_call(weft):
    def walk(depth):
        return "walk( +10 visit( " * depth + ") ) " * depth

    script(weft, walk(2) * 3 + walk(50_000), SCHED)
    answer = weft.json("why", "walk")
    assert (answer["calls"], answer["median_ns"]) == (4, 20)
    assert causes(answer["slowest"][0]) == [("walk", "running", 499_980)]
    assert repeats(answer["slowest"][0]["causes"][0]) == [("walk", 50_000, 2, 499_980)]


def test_calls_are_numbered_by_entry_over_all_threads(weft):
    script(weft, "@10 f( @20 ) @40 f( @50 ) thread:101 @5 f( @15 ) @30 f( @900 )")
    assert [(call["call"], call["tid"]) for call in slowest(weft, function="f")] == [
        (3, 101), (1, 101), (2, 100), (4, 100)]


def test_a_glob_compares_different_functions(weft):
    script(weft, "on_get( +5 io( +10 ) ) " * 3 + "on_put( +5 io( +110 ) )", SCHED)
    assert causes(slowest(weft, function="on_*")[0]) == [("on_put io", "running", 100)]


def test_a_coroutines_parts_are_one_call(weft):
    among_usual(weft, "request( +10 parse( +20 ) +10 lookup( +15 )switched )switched",
                after="thread:101 @5000 request~55( lookup~15( +525 ) +20 )")
    answer = weft.json("why", "request")
    call = answer["slowest"][0]
    assert (answer["calls"], call["call"], call["duration_ns"]) == (7, 4, 600)
    assert causes(call) == [("request lookup", "running", 500)] and not call["unfinished"]


def test_a_coroutine_that_never_comes_back_is_unfinished(weft):
    among_usual(weft, "request( +700 )switched")
    assert (slowest(weft)[0]["duration_ns"], slowest(weft)[0]["unfinished"]) == (700, True)


def test_a_call_that_hangs(weft):
    script(weft, USUAL + "request( +40 lookup( +10 futex[ +10 blocked +9000 ]=? exit:0", SCHED)
    answer = weft.json("why", "request")
    assert (answer["median_ns"], answer["unfinished"]) == (100, 1)
    assert causes(answer["slowest"][0]) == [("request lookup futex", "blocked", 9000)]
    assert "Call #2 took at least 9.060 us" in weft("why", "request").stdout


def test_a_call_that_began_before_the_window(server):
    call = slowest(server, "--from", "1us")[0]
    assert (call["call"], call["duration_ns"]) == (None, 4220)
    assert causes(call)[0] == ("request lookup futex", "blocked", 3670)
    assert "A call that began earlier took at" in server("why", "request", "--from", "1us").stdout


def test_a_single_call_is_broken_down(weft):
    script(weft, USUAL, SCHED)
    assert causes(slowest(weft)[0]) == [
        ("request", "running", 40), ("request lookup", "running", 40),
        ("request parse", "running", 20)]
    assert "no typical call to compare with" in weft("why", "request").stdout


def test_even_calls(weft):
    script(weft, USUAL * 9)
    assert weft("why", "request").stdout.endswith("No call was notably slower than the median.\n")


def test_a_gap_is_told(weft):
    among_usual(weft, in_lookup("+400 gap:3 +400"), in_lookup("+300"))
    assert [call["gap"] for call in slowest(weft, "-n", 2)] == [True, False]
    result = weft("why", "request")
    assert result.stdout.count("Events were lost") == 1 and "lost 3 events" in result.stderr


def test_many_calls(weft):
    calls = [f"f( g( +{100 + i % 3} ) )" for i in range(30_000)]
    calls[23_455] = "f( g( +101 ) h( +7000 ) )"
    script(weft, " ".join(calls), SCHED)
    call = slowest(weft, function="f")[0]
    assert (call["call"], causes(call)) == (23_456, [("f h", "running", 7000)])


def test_too_many_paths_are_told(weft):
    inner = " ".join(f"g{i}( +1 )" for i in range(520))
    script(weft, "f( " + " ".join(f"h{i}( {inner} )" for i in range(520)) + " )")
    assert "too many call paths" in weft("why", "f").stderr
    assert causes(slowest(weft, function="f")[0]) == [("f", None, 520 * 520)]


def test_names_stay_text(weft):
    name = "evil\033[2J\"\n"
    script(weft, "f( +1 ) f( +1 ) f( odd( +90 ) )", ("name", "odd", name))
    assert slowest(weft, function="f")[0]["causes"][0]["path"] == ["f", name]
    assert "\033" not in weft("why", "f").stdout + weft("why", "evi", status=1).stderr


@pytest.mark.parametrize("arguments, status, complaint", [
    (["reqest"], 1, "did you mean 'request'?"),
    (["LOOK"], 1, "did you mean 'lookup'?"),
    (["nothing_like_it"], 1, "'weft report' lists them"),
    (["tiny"], 1, "only the entries of 'tiny' were traced"),
    (["odd"], 1, "'odd' was not traced: too short"),
    (["parse", "--from", "150ns"], 1, "no call of 'parse' is in the part that was read"),
    (["request", "missing.weft"], 1, "missing.weft"),
    (["request", "-n", 0], 2, "1 or more"),
    (["trace.weft", "request"], 2, "try: weft why 'request' 'trace.weft'"),
    ([], 2, "name a function"),
])
def test_errors(weft, arguments, status, complaint):
    script(weft, USUAL + "tiny( )untimed", ("skipped", "odd", "too short"))
    result = weft("why", *arguments, status=status)
    assert complaint in result.stderr and not result.stdout


def test_a_trace_may_be_named_after_the_function(server):
    server.trace.rename(server.trace.with_name("request"))
    assert server.json("why", "request", "request")["calls"] == 8
