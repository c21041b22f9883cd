"""--args shows the values that were passed, or says that it cannot."""
import json
import random
import re

import pytest

from harness import ROOT, Weft, need_tool, run
from judges import perfetto_tracks

TESTED_BUILDS = ["gcc", "clang", "padded", "pg", "xray"]
LEVELS = ["-O0", "-O2"]
PROGRAMS = ROOT / "tests/programs"
ABSENT = "absent"


class Flavour:
    """One compiler at one level of optimisation."""

    def __init__(self, build, level):
        self.build, self.level = build, level

    def record(self, weft, source, flags=(), options=("--args", "*")):
        if str(source).endswith((".c", ".cpp")):
            source = PROGRAMS / source
        program = weft.compile(source, self.build, ["-g", self.level, *flags])
        return weft.record(program, options=["--sources", "functions", *options])


@pytest.fixture(scope="module", params=[(b, level) for b in TESTED_BUILDS for level in LEVELS],
                ids="".join)
def flavour(request):
    return Flavour(*request.param)


@pytest.fixture(params=TESTED_BUILDS)
def optimised(request):
    return Flavour(request.param, "-O2")


def calls_in(events):
    """Return each call as its entry and exit merged, in the order of entry."""
    calls, stacks = [], {}
    for event in events:
        stack = stacks.setdefault(event["tid"], [])
        if event["type"] == "enter":
            stack.append(dict(event))
            calls.append(stack[-1])
        elif event["type"] == "exit":
            stack.pop().update(event)
    return calls


def plain_name(call):
    return re.split(r"[.(\[]| \[clone", call["name"])[0]


def values_of(weft, *options):
    """Map each function to the arguments and result of each of its calls."""
    found = {}
    for call in calls_in(weft.events(*options)):
        found.setdefault(plain_name(call), []).append(
            (call.get("args", ABSENT), call.get("result", ABSENT)))
    return found


def replayed(weft, *options):
    """Return replay's last column."""
    header, *lines = weft("replay", *options).stdout.splitlines()
    return [line[header.index("FUNCTION"):].strip() for line in lines]


def counting(names, first=1):
    return {name: number for number, name in enumerate(names, first)}


C_VALUES = {
    "narrow": (dict(a=-128, b=255, c=-32768, d=65535, e=-2**31, f=2**32 - 1), -128),
    "wide": (dict(least=-2**63, most=2**64 - 1), 2**64 - 1),
    "flags": (dict(yes=True, no=False, letter=ord("w")), True),
    "paint": (dict(named="GREEN", negative="BELOW", odd=5, mask="HIGHEST"), "BELOW"),
    "reals": (dict(single=0.1, precise=1e300 / 3, zero=-0.0, endless="-Infinity", nothing="NaN"),
              0.2),
    "pointers": (dict(address="0xfeedface12345678", null="0x0", bytes="0x10"),
                 "0xfeedface12345678"),
    "spilled": (dict(counting("abcdef"), g=-7, h="eight", i=-9), -9),
    "spilled_reals": ({**{name: float(n) for name, n in counting("abcdefgh").items()},
                       "i": 9.5, "whole": 10, "j": 11.25}, 11.25),
    "after_pair": (dict(before=1, pair=None, after=2), 2),
    "after_mixed": (dict(mixed=None, floats=None, whole=1, real=2.5), 1),
    "after_overlaid": (dict(either=None, bits=None, whole=4, real=2.5), 4),
    "after_crowded_pair": (dict(counting("abcde"), pair=None, f=6, g=7), 7),
    "after_memory": (dict(large=None, askew=None, aligned=None, **counting("abcdefg")), 7),
    "after_exotic": (dict(extended=None, plane=None, huge=None, whole=1, real=2.5), None),
    "returns_large": (dict(first=1, text="two"), None),
    "returns_pair": (dict(first=1, second=2), None),
    "variadic": ({"format": "%d", "...": None}, 5),
    "nothing": ({}, ABSENT),
    "reassigns": (dict(count=2), 162),
}


@pytest.mark.parametrize("dwarf", ["-gdwarf-4", "-gdwarf-5"])
def test_c_values_are_exact(weft, flavour, dwarf):
    assert flavour.record(weft, "values.c", [dwarf]).stdout == "ok\n"
    found = values_of(weft)
    # As text, which tells 1 from 1.0 and True, and keeps the order.
    assert {name: repr(found[name]) for name in C_VALUES} == {
        name: repr([call]) for name, call in C_VALUES.items()}


def test_cxx_values_are_exact(weft, flavour):
    this, number = flavour.record(weft, "values_classes.cpp", ["-std=c++17"]).stdout.split()
    found = values_of(weft)
    wanted = {
        "Counter::Counter": (dict(this=this, start=40), ABSENT),
        "Counter::add": (dict(this=this, amount=2, level="High"), 242),
        "Counter::split": (dict(this=this, at=3), None),
        "after_plain": (dict(plain=None, defaulted=None, after=1), 1),
        "after_hidden": (dict(destructs=None, holds=None, after=2), 2),
        "after_empty": ({"#1": None, "after": 3}, 3),
        "after_member_pointer": (dict(method=None, after=4), 4),
        "repeat": (dict(count=5, text="x"), None),
        "by_reference": (dict(number=number, twice=True), 42),
        "throws": (dict(code=6), None),
    }
    assert {name: found[name] for name in wanted} == {k: [v] for k, v in wanted.items()}
    ((numbers, total),) = found["double sum<int, double>"]
    assert (list(numbers.values()), total) == ([1, 2.5], 3.5)


SCALARS = ["signed char", "unsigned short", "int", "long", "float", "double"]


def random_program(seed):
    """Return C source with random signatures, and the arguments and result of each function."""
    pick = random.Random(seed)
    lines, structs, calls, wanted = ["volatile double sink; volatile int zero;"], [], [], {}
    for index in range(30):
        members = [f"{pick.choice(SCALARS + ['long double'] + structs[:5])} m{i}"
                   f"{pick.choice(['', '', '', '[2]'])};" for i in range(pick.randint(1, 3))]
        packed = "__attribute__((packed))" if pick.random() < 0.1 else ""
        structs.append(f"{pick.choice(['struct', 'struct', 'union'])} s{index}")
        lines.append(f"{structs[-1]} {{ {' '.join(members)} }} {packed}; {structs[-1]} v{index};")

    def choose():
        if pick.random() < 0.3:
            index = pick.randrange(len(structs))
            return structs[index], f"v{index}", None
        value = pick.randint(1, 120)
        return pick.choice(SCALARS), f"{value} + zero", value

    for index in range(150):
        parameters = {f"p{i}": choose() for i in range(pick.randint(1, 14))}
        result = choose()
        uses = [f"sink = {name};" if value else f"v{kind.split(' s')[1]} = {name};"
                for name, (kind, _, value) in parameters.items()]
        declared = ", ".join(f"{kind} {name}" for name, (kind, _, _) in parameters.items())
        lines.append(f"{pick.choice(['', 'static'])} __attribute__((noinline)) {result[0]} "
                     f"f{index}({declared}) {{ {' '.join(uses)} return {result[1]}; }}")
        calls.append(f"f{index}({', '.join(text for _, text, _ in parameters.values())});")
        wanted[f"f{index}"] = {name: value for name, (_, _, value)
                               in {**parameters, "result": result}.items()}
    return "\n".join([*lines, "int main(void) {", *calls, "}"]), wanted


@pytest.mark.parametrize("seed", [17, 34])  # these have packing that DWARF does not tell
def test_random_signatures_show_no_wrong_value(weft, flavour, seed):
    source, wanted = random_program(seed)
    flavour.record(weft, source)
    found = values_of(weft)
    pairs = [(name, key, shown, wanted[name][key]) for name in wanted
             for args, result in found[name] for key, shown in dict(args, result=result).items()]
    assert [pair for pair in pairs if pair[2] not in (None, pair[3])] == []
    known = [shown is not None for _, _, shown, value in pairs if value]
    assert sum(known) > len(known) * 2 / 3


def test_replay_writes_values_much_as_c_does(weft, optimised):
    optimised.record(weft, "values.c")
    lines = replayed(weft)
    for line in [
        "flags(yes: true, no: false, letter: 'w') = true",
        "paint(named: GREEN, negative: BELOW, odd: 5, mask: HIGHEST) = BELOW",
        "reals(single: 0.1, precise: 3.3333333333333335e+299, zero: -0.0, endless: -Infinity, "
        "nothing: NaN) = 0.2",
        "pointers(address: 0xfeedface12345678, null: NULL, bytes: 0x10) = 0xfeedface12345678",
        'returns_large(first: 1, text: "two") = ?',
        "after_pair(before: 1, pair: ?, after: 2) = 2",
        "nothing()", "main() {", "} main = 0",
    ]:
        assert line in lines


FULL = "x" * 128


def test_strings_are_bounded_and_never_fault(weft, flavour):
    guard = flavour.record(weft, "values_strings.c", options=["--args", "take*"]).stdout.strip()
    calls = calls_in(weft.events())
    taken = [call for call in calls if call["name"] == "take"]
    found = {call["args"]["label"]: (call["args"]["text"], call.get("arg_marks", {}).get("text"))
             for call in taken}
    assert found == {
        "empty": ("", None),
        "null": ("0x0", "null"),
        "like null": ("0x0", None),
        "unmapped": ("0x10", "unreadable"),
        "kernel": ("0xffffffff81000000", "unreadable"),
        "non-canonical": ("0x8000000000000000", "unreadable"),
        "last": ("0xffffffffffffffff", "unreadable"),
        "protected": (guard, "unreadable"),
        "crossing": ("two pages", None),
        "at the edge": ("edge", None),
        "unterminated": ("no end", "truncated"),
        "just fits": (FULL, None),
        "too long": (FULL, "truncated"),
        "odd": ('\033[31m"\\\n\ufffd\xe9', None),
    }
    assert [(call["result"], call.get("result_mark")) for call in taken] == list(found.values())

    (five,) = [call for call in calls if call["name"] == "take_five"]
    assert five["args"] == dict(a=FULL, b=FULL, c=FULL, d=FULL, e="")
    assert five["arg_marks"] == {"e": "truncated"}

    info = weft.info()
    assert (info["values"], info["truncated_strings"], info["unreadable_strings"],
            info["unread_values"]) == (14 * 3 + 5, 5, 10, 0)
    assert "47; 5 truncated, 10 unreadable, 0 unread" in weft("info").stdout


@pytest.fixture(scope="module")
def strings(tmp_path_factory):
    weft = Weft(tmp_path_factory.mktemp("strings"))
    Flavour(TESTED_BUILDS[0], "-O2").record(weft, "values_strings.c", options=["--args", "take"])
    return weft


def test_replay_marks_strings_and_keeps_them_text(strings):
    lines = replayed(strings)
    for label, text in [("null", "NULL"), ("unmapped", "0x10 [unreadable]"),
                        ("unterminated", '"no end"...'), ("too long", f'"{FULL}"...'),
                        ("odd", r'"\x1b[31m\"\\\n\xff' + '\xe9"')]:
        assert f'take(label: "{label}", text: {text}) = {text}' in lines


def test_chrome_has_the_values_of_jsonl(strings):
    keys = ("args", "arg_marks", "result", "result_mark")
    wanted = [(key, call[key]) for call in calls_in(strings.events()) for key in keys
              if key in call]
    events = json.loads(strings("export", "--format", "chrome").stdout)["traceEvents"]
    assert [item for event in events for item in event.get("args", {}).items()
            if item[0] in keys] == wanted
    assert len(wanted) > 28


def perfetto_arguments(weft):
    weft("export", "--format", "perfetto", "-o", "out.pftrace")
    (track,) = perfetto_tracks(weft.folder / "out.pftrace")
    return [(item.stack[-1], item.arguments) for item in track.slices]


def test_perfetto_marks_strings_and_keeps_them_text(strings):
    found = [arguments for _, arguments in perfetto_arguments(strings)]
    odd = r'\x1b[31m"\\n\xff' + "\xe9"
    assert {"args": {"label": "odd", "text": odd}, "result": odd} in found
    assert {"args": {"label": "unmapped", "text": 16}, "arg_marks": {"text": "unreadable"},
            "result": 16, "result_mark": "unreadable"} in found


def test_perfetto_has_typed_values(weft, optimised):
    optimised.record(weft, "values.c")
    found = dict(perfetto_arguments(weft))
    for name in ["narrow", "wide", "flags", "paint", "spilled", "spilled_reals"]:
        assert found[name] == dict(zip(["args", "result"], C_VALUES[name]))
    assert found["after_pair"]["args"] == dict(before=1, pair="[unknown]", after=2)


def test_a_changed_convention_shows_no_wrong_value(weft, flavour):
    point = flavour.record(weft, "values_optimised.c").stdout.strip()
    found = values_of(weft)
    for i in range(2):
        passed = {
            "drops_first": dict(unused=10 + i, kept=20 + i, last=30 + i, result=31 + i),
            "takes_constant": dict(constant=7, varying=20 + i, result=7 * (20 + i)),
            "reads_member": dict(point=point, scale=2 + i, result=(50 + i) * (2 + i)),
            "result_ignored": dict(value=60 + i, result=180 + 3 * i),
            "result_constant": dict(value=70 + i, result=77),
            "swaps": dict(unused=10 + i, low=20 + i, high=30 + i, result=10),
            "overwrites": dict(unused=10 + i, target=20 + i, source=30 + i, result=30 + i),
            "shifts": dict(target=20 + i, source=30 + i, result=61 + 2 * i),
            "ignores_first": dict(unused=80 + i, kept=90 + i, result=90 + i),
            "foreign": dict(a=10 + i, b=4, c=2.5, result=8 + i),
        }
        shown = {name: dict(found[name][i][0], result=found[name][i][1]) for name in passed}
        assert shown == {name: {key: None if shown[name][key] is None else value
                                for key, value in values.items()}
                         for name, values in passed.items()}
        for name, key in [("drops_first", "kept"), ("drops_first", "last"),
                          ("takes_constant", "varying"), ("reads_member", "scale"),
                          ("result_ignored", "value"), ("ignores_first", "kept")]:
            assert shown[name][key] == passed[name][key]
        if flavour.level == "-O0":
            assert {**shown, "foreign": None} == {**passed, "foreign": None}


def test_values_with_no_known_place_are_counted(weft, optimised):
    result = optimised.record(weft, "values_optimised.c", options=["--args", "drops_first*"])
    unknown = [value for args, returned in values_of(weft)["drops_first"][:1]
               for value in [*args.values(), returned] if value is None]
    (remark,) = weft.info()["remarks"]
    assert f"{len(unknown)} of the 4 arguments and results" in remark and remark in result.stderr


TAIL = """
volatile int sink;
__attribute__((noinline)) int callee(int n) { sink = n; return n * 2; }
__attribute__((noinline)) int jumps(int n) { return callee(n + 1); }
int main(void) { sink = jumps(sink + 4); return 0; }
"""


def test_a_tail_call_has_no_result(weft, optimised):
    optimised.record(weft, TAIL)
    found = values_of(weft)
    assert (found["jumps"], found["callee"]) == ([({"n": 4}, None)], [({"n": 5}, 10)])
    assert "jumps(n: 4) = ?  [tail call]" in replayed(weft)


def test_args_adds_to_the_choice_and_touches_no_other_function(weft, optimised):
    optimised.record(weft, TAIL, options=["-F", "jumps", "--args", "callee"])
    assert values_of(weft) == {"jumps": [(ABSENT, ABSENT)], "callee": [({"n": 5}, 10)]}


@pytest.mark.parametrize("flag", ["-g0", "-g1"])
def test_missing_debug_information_is_named(weft, optimised, flag):
    result = optimised.record(weft, TAIL, [flag], ["--args", "callee"])
    assert "no values for callee in program, for lack of DWARF; build it with -g" in result.stderr
    assert values_of(weft)["callee"] == [(ABSENT, ABSENT)]
    assert any("lack of DWARF" in remark for remark in weft.info()["remarks"])


def test_a_separate_debug_file_serves(weft, optimised):
    program = weft.compile(TAIL, optimised.build, ["-g"])
    objcopy = need_tool("objcopy")
    run([objcopy, "--only-keep-debug", program, "program.debug"], cwd=weft.folder)
    run([objcopy, "--strip-all", "--add-gnu-debuglink=program.debug", program], cwd=weft.folder)
    weft.record(program, options=["--args", "callee"])
    assert values_of(weft)["callee"] == [({"n": 5}, 10)]


def test_a_library_has_values(weft, optimised):
    library = weft.compile("int sink; int twice(int n) { return sink = n * 2; }", optimised.build,
                           ["-g", "-shared", "-fPIC"], name="libtwice.so")
    optimised.record(weft, "int twice(int); int main(void) { return twice(21) - 42; }", [library],
                     ["--args", "twice@libtwice"])
    assert values_of(weft)["twice"] == [({"n": 21}, 42)]


def test_a_pattern_that_matches_nothing_is_named(weft, optimised):
    result = optimised.record(weft, TAIL, options=["--args", "calee"])
    assert "--args 'calee' matched no function" in result.stderr


def test_values_past_the_sixteenth_are_unknown(weft, optimised):
    names = [f"p{i}" for i in range(18)]
    optimised.record(weft, f"""
        __attribute__((noinline)) int many({", ".join(f"int {name}" for name in names)})
        {{ return {" + ".join(names)}; }}
        int (*volatile call)({", ".join(["int"] * 18)}) = many;
        int main(void) {{ return call({", ".join(map(str, range(18)))}) != 153; }}""")
    assert values_of(weft)["many"] == [(dict(counting(names, 0), p16=None, p17=None), 153)]


SANDBOXED = """
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
const char *volatile sink;
__attribute__((noinline)) void take(const char *text, int number) { sink = text + number; }
int main(void)
{
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT))
        return 2;
    take((const char *)16, 1);
    return syscall(SYS_exit, 0);
}
"""


def test_strings_are_not_read_under_seccomp(weft, optimised):
    optimised.record(weft, SANDBOXED, options=["--args", "take"])
    (call,) = [call for call in calls_in(weft.events()) if call["name"] == "take"]
    assert (call["args"], call["arg_marks"]) == ({"text": "0x10", "number": 1}, {"text": "unread"})
    assert weft.info()["unread_values"] == 1


BUSY = """
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
volatile long sink;
__attribute__((noinline)) long echo(long number, const char *text) { sink = *text; return ~number; }
static void say(long number) { char text[24]; sprintf(text, "%ld", number); echo(number, text); }
static void on_alarm(int signal) { sink = echo(-1, "-1"); }
static void *work(void *unused) { for (long i = 0; i < 20000; i++) say(i); return unused; }
int main(void)
{
    pthread_t thread;
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 300 }, { 0, 300 } }, 0);
    pthread_create(&thread, 0, work, 0);
    work(0);
    pthread_join(thread, 0);
    return setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, 0);
}
"""


def test_values_stay_with_their_calls_among_threads_signals_and_filters(weft, optimised):
    optimised.record(weft, BUSY, options=["--args", "echo"])
    for options in [(), ("-F", "echo"), ("-t", "1ns")]:
        calls = values_of(weft, *options)["echo"]
        assert all(args["text"] == str(args["number"]) == str(~result) for args, result in calls)
        assert sorted(~result for _, result in calls if result) == sorted([*range(20000)] * 2)
    shown = re.findall(r'echo\(number: (\d+), text: "\1"\)', weft("replay", "-t", "1ns").stdout)
    assert len(shown) == 40000
