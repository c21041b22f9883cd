"""The calls that Intel PT is decoded into, on streams that the generator makes of real programs."""
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

import pytest

from bench import binutils
from bench.pt.options import Options
from bench.pt.user import generate, generate_cached
from bench.workload_cache import SOURCES, libraries_of, workload
from function_cases import CASES, check_calls, compile_case
from harness import ROOT, need_tool, run
from labelled import cxx

CALLS = ROOT / "tests/programs/pt_calls.c"
THROWS = ROOT / "tests/programs/pt_throws.cpp"
BUSY = Options(interrupt_every=40, psb_bytes=256, migrate_every=20_000, keep_addresses=False)
UNBROKEN = replace(BUSY, psb_bytes=1 << 21, migrate_every=0)
CALM = Options(interrupt_every=3000, migrate_every=50_000, keep_addresses=False)
OVERFLOW = "the CPU's PT buffer overflowed"

PROGRAMS = {
    "sqlite": lambda: [workload("sql", "gcc"), "20"],
    "lua": lambda: [workload("lua", "gcc"), "300"],
    "c++": lambda: [cxx("g++-O2").program, "briefly"],
}

UNFIT_CASES = {
    "abrupt_exit": "counts calls in children",
    "daemon_fds": "closes the generator's files",
    "durations": "spins by the host's clock",
    "errno_kept": "counts calls in children",
    "no_new_files": "leaves the generator no files",
    "raw_clone": "counts calls in children",
    "spawn_children": "calls exec",
}

# "f(" is a call, "f~(" one that is resumed, and ")" a return, or the exit that it names.
SCENES = {
    "tails": "hop( )tail leaf( ) hop_far( )tail leaf( ) leaf( )",
    "linkage": " ".join(["outside( leaf( ) )"] * 2
                        + ["hop_out( )tail outside_too( )tail leaf( )"] * 2),
    "computed": "leaf( )",
    "chilly": "leaf( ) seldom( ) leaf( ) hop( )tail leaf( )",
    "levels": "level( level( level( level( )unwound )unwound leaf( ) ) )",
    "signals": "outer_handler( inner_handler( leaf( ) ) leaf( ) ) leaf( )",
    "escapes": "outer_handler( inner_handler( leaf( ) )unwound )unwound leaf( )",
    "pending": "inner_handler( leaf( ) ) inner_handler( leaf( ) ) leaf( )",
    "coroutines": "wake( first_body( pause_first( second_body( )switched )switched )switched ) "
                  "wake( first_body~( pause_first~( ) leaf( ) ) ) "
                  "wake( second_body~( hop( )tail leaf( ) ) )",
    "wrapped": "transfer( wrapped_body( transfer( ) )switched ) "
               "transfer( ) wrapped_body~( leaf( ) transfer( ) )switched leaf( )",
}
INNERMOST_LEVEL = "level( level( level( level( leaf( ) ) ) )unwound )unwound"
THROWING_SCENES = {
    "levels": "level( level( level( level( )unwound )unwound leaf( ) ) )",
    "guards": "guarded( leaf( ) guarded( leaf( ) leaf( ) )unwound leaf( ) )unwound leaf( )",
}
PLAIN = "-fcf-protection=none"
BUILDS = {
    "lazy": ("gcc", "-Wl,-z,lazy"),
    "bound": ("gcc", "-Wl,-z,now,-z,ibtplt", "-fcf-protection=full"),
    "no-plt": ("clang", "-fno-plt"),
    "thunk": ("gcc", PLAIN, "-mindirect-branch=thunk", "-mfunction-return=thunk"),
    "inline": ("gcc", PLAIN, "-mindirect-branch=thunk-inline", "-mfunction-return=thunk-inline"),
    "retpoline": ("clang", "-mretpoline"),
}


@pytest.fixture(autouse=True)
def qemu():
    need_tool("qemu-x86_64")


def decode(weft, command, options):
    recording = generate(command, Path(mkdtemp(dir=weft.folder)), options, timeout_s=60)
    weft("import", recording.perf_data)
    return recording


def compile_library(weft, build="gcc", flags=(), version=1):
    return weft.compile(CALLS, build, [*flags, f"-DLIBRARY={version}", "-shared", "-fPIC"],
                        name="liboutside.so")


def strip(program):
    """Return the names that its functions had, by those that they get."""
    names = {f"{program.name}+{symbol.address:#x}": symbol.name
             for symbol in binutils.symbols(program)}
    run(["strip", program])
    return names


def scenes_of(events, names, is_shown):
    """Tell what each function that `main` calls does in the program and its library."""
    scenes, stack = defaultdict(list), []
    for event in events:
        if event["type"] not in ("enter", "exit"):
            continue
        name = names.get(event["name"], event["name"])
        if event["type"] == "exit":
            assert stack.pop() == name
            word = ")" + event["how"].replace("return", "")
        else:
            word = name + "~" * event.get("resumed", False) + "("
        if "main" in stack[:-1] and is_shown(name, event["module"]):
            scenes[stack[stack.index("main") + 1]].append(word)
        if event["type"] == "enter":
            stack.append(name)
    return {name: " ".join(words) for name, words in scenes.items()}


def decode_scenes(weft, program, options, names, is_shown):
    decode(weft, [program], options)
    events = weft.events()
    assert not [event for event in events if event["type"] == "gap"]
    return scenes_of(events, names, is_shown)


@pytest.mark.parametrize("case", [each for each in CASES if each.stem not in UNFIT_CASES],
                         ids=lambda case: case.stem)
def test_case(weft, case):
    assert decode(weft, compile_case(weft, case, "gcc"), CALM).output == "ok\n"

    check_calls(weft, case)
    assert weft.info()["pt"]["errors"] == 0


@pytest.mark.parametrize("is_stripped", [False, True], ids=["named", "stripped"])
@pytest.mark.parametrize("build", BUILDS)
def test_scenes(weft, build, is_stripped):
    compiler, *flags = BUILDS[build]
    program = weft.compile(CALLS, compiler, [*flags, compile_library(weft, compiler, flags)])
    names = strip(program) if is_stripped else {}

    def is_shown(name, file):
        return file in ("program", "liboutside.so") and name != "prepare"

    whole, broken = (decode_scenes(weft, program, options, names, is_shown)
                     for options in (UNBROKEN, BUSY))

    assert whole == SCENES
    # Only later returns tell which level a longjmp reaches, and a switch or a cut can hide them.
    assert broken["levels"] in (SCENES["levels"], INNERMOST_LEVEL)
    assert {**broken, "levels": SCENES["levels"]} == SCENES


@pytest.mark.parametrize("compiler, is_stripped", [("gcc", False), ("gcc", True), ("clang", True)])
def test_exceptions(weft, compiler, is_stripped):
    """Linked statically, a stripped program has no name for the unwinder either."""
    program = weft.compile(THROWS, compiler, ["-static"])

    scenes = decode_scenes(weft, program, CALM, strip(program) if is_stripped else {},
                           lambda name, _: name.startswith(("level", "guard", "leaf")))

    assert scenes == THROWING_SCENES


@pytest.mark.parametrize("name, witness, count", [("lua", "luaB_error", 1000), ("c++", "main", 1)])
def test_counts_equal_those_of_patching(weft, name, witness, count):
    command = PROGRAMS[name]()
    weft.record(*command)
    patched = weft.calls()
    listed = {each["name"] for each in weft.json("list", command[0])["functions"]
              if each["tracing"] != "skipped"}

    weft("import", generate_cached(command, CALM).perf_data)

    found = Counter()
    for row in weft.report():
        if row["module"] == command[0].name and row["name"] in listed:
            found[row["name"]] += row["calls"]
    assert len(patched) > 100 and patched[witness] == count
    # Lua seeds its hashes with the time, so that its tables' collisions differ from run to run.
    assert {name for name in found | Counter(patched) if found[name] != patched.get(name)
            and not name.startswith("mainposition")} == set()
    assert weft.info()["pt"]["errors"] == 0


def stacks_of(events):
    """Yield each call's entry with the names of the open calls, its own the last."""
    stack = []
    for event in events:
        if event["type"] == "enter":
            stack.append(event["name"])
            yield event, tuple(stack)
        elif event["type"] == "exit":
            stack.pop()


def gap_reasons(events):
    return Counter(event["reason"] for event in events if event["type"] == "gap")


def false_stacks(events, true_events):
    """Return the stack of each call, if that is not the inner end of one that ever was."""
    true = {stack[start:] for stack in {stack for _, stack in stacks_of(true_events)}
            for start in range(len(stack))}
    return [stack for _, stack in stacks_of(events) if stack not in true]


def callers_and_callees(events):
    return {stack[-2:] for _, stack in stacks_of(events) if len(stack) > 1}


def timeless_lua(weft):
    """It does the same in each run."""
    return weft.compile("long time(long *now) { return 0; }", "gcc",
                        [SOURCES / "lua.c", *libraries_of("lua", "gcc")])


def names_after(events, key, value):
    """Return the functions that were called after the last event with this value."""
    last = max(place for place, event in enumerate(events) if event.get(key) == value)
    return {event["name"] for event in events[last:]
            if event["type"] == "enter" and not event.get("resumed")}


@pytest.mark.parametrize("name", PROGRAMS)
def test_stacks_after_overflows(weft, name):
    """The outer calls are a guess, which a function that is open twice can mislead."""
    command = [timeless_lua(weft), "300"] if name == "lua" else PROGRAMS[name]()
    decode(weft, command, CALM)
    true_events = weft.events()

    recording = decode(weft, command, replace(CALM, overflow_every=400_000))

    events = weft.events()
    overflows = sum(len(stream.overflows) for stream in recording.streams)
    assert overflows >= 10 and gap_reasons(events) == {OVERFLOW: overflows}
    assert callers_and_callees(events) <= callers_and_callees(true_events)
    assert len(false_stacks(events, true_events)) < len(true_events) / 100
    mains = [event for event in events if event.get("name") == "main"]
    assert mains[-2].get("resumed")
    if mains[-1]["how"] != "return":
        # The last overflow must then have taken that return, so all that follows came after it.
        assert names_after(events, "type", "gap") <= names_after(true_events, "name", "main")


def test_every_stack_is_true_where_no_function_is_open_twice(weft):
    program = weft.compile("""
        #include <stdio.h>
        #define WHOLE __attribute__((noipa))
        char text[99];
        WHOLE int leaf(int n) { return snprintf(text, sizeof(text), "%d %s", n, "x") + 1; }
        WHOLE int left(int n) { return leaf(n) + 1; }
        WHOLE int right(int n) { return leaf(n) + leaf(-n); }
        WHOLE int main() { for (int n = 0; n < 3000; n++) n % 3 ? left(n) : right(n); }
        """, "gcc", ["-static"])
    decode(weft, [program], CALM)
    true_events = weft.events()

    decode(weft, [program], replace(CALM, overflow_every=100_000, cpus=1))

    events = weft.events()
    assert gap_reasons(events)[OVERFLOW] > 20 and false_stacks(events, true_events) == []
    roots = Counter(stack[0] for _, stack in stacks_of(events) if stack[-1] == "leaf")
    assert roots["_start"] > 0.8 * roots.total()


@pytest.mark.parametrize("compression", [True, False], ids=["compressed", "plain"])
@pytest.mark.parametrize("fault, cause", [("gone", "was not found"), ("rebuilt", "build id")])
def test_a_library_that_is_not_the_recorded_one(weft, fault, cause, compression):
    library = compile_library(weft)
    recording = decode(weft, [weft.compile(CALLS, "gcc", [library])],
                       replace(CALM, return_compression=compression))
    true_events = weft.events()
    library.unlink()
    if fault == "rebuilt":
        compile_library(weft, version=2)

    weft("import", recording.perf_data)

    events = weft.events()
    reason, = gap_reasons(events)
    assert str(library) in reason and cause in reason
    known = [event for event in events if event.get("module") != library.name]
    assert false_stacks(known, [event for event in true_events
                                if event.get("module") != library.name]) == []
    assert ("main", "wrapped", "leaf") in {stack[-3:] for _, stack in stacks_of(events)}


def test_with_no_code_at_all_there_are_still_packets_and_time(weft):
    program = weft.compile(ROOT / "tests/cases/long_jumps.c", "gcc", ["-static"])
    recording = decode(weft, [program], BUSY)
    whole = weft.info()["pt"]
    program.unlink()

    weft("import", recording.perf_data)

    found = weft.info()["pt"]
    assert found["instructions"] == 0 and found["packets"]["tnt"] > 1000
    for key in "bytes", "packets", "first_ns", "last_ns":
        assert found[key] == whole[key]
    assert gap_reasons(weft.events()) == {f"{program} was not found": 1}
